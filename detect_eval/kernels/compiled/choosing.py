"""Calls a kernel in the quickest way that works: as our own machine code, through Numba's ``njit``, or as Python."""

import functools
import os
import threading
from collections.abc import Callable
from typing import Any

from detect_eval import progress
from detect_eval.errors import quote
from detect_eval.kernels.compiled import cache
from detect_eval.kernels.compiled.arguments import example, signature_of, unified
from detect_eval.kernels.compiled.loading import loaded
from detect_eval.kernels.compiled.targets import this_platform, this_target

_COMPILING = "Compiling the kernels, once; later runs start at once"
# Under these a kernel is left to Numba, which can raise from it, or not compile it.
_DEBUGGING = ("NUMBA_BOUNDSCHECK", "NUMBA_DISABLE_JIT")

_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)

_NO_MACHINE_CODE = "This Numba or llvmlite cannot make detect-eval's own machine code ({}), so the kernels use njit."
_NO_NUMBA = "Numba cannot compile the kernels ({}), so they run as plain Python."
# Each is told once.
_failures: set[str] = set()


def quickest(kernel: Callable[..., Any]) -> Callable[..., Any]:
    with _lock:  # or each thread that comes would compile it
        return _chosen(kernel)


@functools.cache
def _chosen(kernel: Callable[..., Any]) -> Callable[..., Any]:
    is_debugged = any(os.environ.get(name, "0") not in ("", "0") for name in _DEBUGGING)
    if not is_debugged and _NO_MACHINE_CODE not in _failures:
        try:
            return _machine_code(kernel)
        except Exception as error:  # private parts can change in any way
            _tell(_NO_MACHINE_CODE, error)
    signature = signature_of(kernel)
    try:
        from detect_eval.kernels.compiled.jitting import jitted

        with progress.aside(_COMPILING):
            dispatcher, folder = jitted(kernel, example(signature), is_cached=not is_debugged)
    except Exception as error:
        _tell(_NO_NUMBA, error)
        return kernel
    if not is_debugged:
        cache.places[kernel] = folder
    return lambda *arguments: dispatcher(*unified(arguments, signature))


def _machine_code(kernel: Callable[..., Any]) -> Callable[..., int]:
    """Only making it needs Numba, whose import takes longer than most jobs."""
    found = cache.read(cache.entry_name(kernel, this_platform()), [cache.SHIPPED])
    found = found or cache.read(cache.entry_name(kernel, this_target()), cache.folders())
    if found:
        entry, cache.places[kernel] = loaded(found[0], kernel), found[1]
        return entry
    with progress.aside(_COMPILING):
        from detect_eval.kernels.compiled.compiling import machine_code
        from detect_eval.kernels.compiled.probe import check_machine_code

        check_machine_code()
        (code,) = machine_code(kernel, [this_target()])
    entry = loaded(code, kernel)
    cache.places[kernel] = cache.write(cache.entry_name(kernel, this_target()), code, cache.folders())
    return entry


def _tell(failure: str, error: Exception) -> None:
    if failure not in _failures:
        _failures.add(failure)
        cause = f"{type(error).__name__}: {quote(str(error))}"
        progress.tell(f"{failure.format(cause)} That is slower, and gives the same figures.")
