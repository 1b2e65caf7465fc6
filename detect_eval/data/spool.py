"""Bytes that wait in a temporary file once they are many, and are an array all the same."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np

from detect_eval.arrays import Bytes
from detect_eval.errors import InputError

MOST_IN_MEMORY = 1 << 20


@contextmanager
def spool(where: str) -> Iterator[IO[bytes]]:
    """The file has no name, and the system removes it with the last array that needs it."""
    from tempfile import SpooledTemporaryFile

    try:
        with SpooledTemporaryFile(MOST_IN_MEMORY) as file:
            yield file
    except OSError as error:
        raise InputError(
            f"The masks of {where} cannot be kept in a temporary file: {error.strerror}. Make room, or name another "
            "folder with the environment variable TMPDIR."
        ) from None


def spooled(file: IO[bytes]) -> Bytes:
    """All that was written."""
    size = file.tell()
    file.seek(0)
    if size <= MOST_IN_MEMORY:
        return np.frombuffer(bytearray(file.read()), np.uint8)
    return np.ndarray(size, np.uint8, mmap.mmap(file.fileno(), size))


def let_go(array: Bytes) -> None:
    """What was read of a spooled array leaves the process's memory again."""
    if isinstance(array.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        array.base.madvise(mmap.MADV_DONTNEED)
