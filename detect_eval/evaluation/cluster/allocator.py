"""Lets a worker reuse the memory that it frees, for as long as our tasks follow one another.

Dask starts workers with ``MALLOC_TRIM_THRESHOLD_`` set, under which glibc gets every array anew from the system. Our
tasks would spend half of their time on page faults.
"""

import ctypes
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# The parameters of mallopt.
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3
_WHILE_BUSY = {_TRIM_THRESHOLD: 128 << 20, _TOP_PAD: 64 << 20, _MMAP_THRESHOLD: 32 << 20}
_VARIABLES = {
    _TRIM_THRESHOLD: "MALLOC_TRIM_THRESHOLD_",
    _TOP_PAD: "MALLOC_TOP_PAD_",
    _MMAP_THRESHOLD: "MALLOC_MMAP_THRESHOLD_",
}
_GLIBCS_DEFAULT = 128 << 10
_SECONDS_OF_REST = 2

_lock = threading.Lock()
_timers: list[threading.Timer] = []


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Soon after the last task, the worker has its own settings again and gives back what is free."""
    own = {key: os.environ.get(name, str(_GLIBCS_DEFAULT)) for key, name in _VARIABLES.items()}
    is_set = _VARIABLES[_TRIM_THRESHOLD] in os.environ and all(map(str.isdecimal, own.values()))
    if not is_set or platform.libc_ver()[0] != "glibc":
        yield
        return
    _set(_WHILE_BUSY)
    try:
        yield
    finally:
        timer = threading.Timer(_SECONDS_OF_REST, _restore, [{key: int(value) for key, value in own.items()}])
        timer.daemon = True
        with _lock:
            _cancel()
            _timers.append(timer)
            timer.start()


def _set(settings: dict[int, int]) -> None:
    with _lock:
        _cancel()
        for key, value in settings.items():
            ctypes.CDLL(None).mallopt(key, value)


def _cancel() -> None:
    while _timers:
        _timers.pop().cancel()


def _restore(settings: dict[int, int]) -> None:
    _set(settings)
    ctypes.CDLL(None).malloc_trim(0)
