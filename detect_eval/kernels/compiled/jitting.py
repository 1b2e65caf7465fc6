"""A kernel through Numba's public ``njit``, which is slower to start and to run than our own machine code.

It compiles copies of the kernel and its helpers, so that nothing which ``compiling`` has told Numba about them applies.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np

from detect_eval.kernels import bits
from detect_eval.kernels.compiled.arguments import callees
from detect_eval.kernels.compiled.cache import sources


def jitted(kernel: Callable[..., Any], arguments: tuple[Any, ...], *, is_cached: bool) -> tuple[Any, Path | None]:
    """Compiled for the types of the arguments, and the folder in which Numba has cached it."""
    types = tuple(map(numba.typeof, arguments))
    if is_cached:
        with suppress(Exception):  # no folder can be written, or an entry is damaged
            dispatcher = _njit(kernel, cache=True)
            dispatcher.compile(types)
            return dispatcher, Path(dispatcher.stats.cache_path)
    dispatcher = _njit(kernel)
    if hasattr(dispatcher, "compile"):  # under NUMBA_DISABLE_JIT it is the function itself
        dispatcher.compile(types)
    return dispatcher, None


@cache
def _njit(function: Callable[..., Any], **options: bool) -> Any:
    helpers = {name: _njit(_PORTABLE.get(callee, callee)) for name, callee in callees(function).items()}
    copy = FunctionType(function.__code__, function.__globals__ | helpers, argdefs=function.__defaults__)
    # Numba's cache watches only the kernel's own file, and goes by this name.
    copy.__qualname__ = f"{function.__name__}_{sources().hex()[:16]}"
    return numba.njit(nogil=True, error_model="numpy", **options)(copy)


def _lowest_bit(mask: int) -> int:
    place = 0
    while place < 64 and not np.int64(mask) >> place & 1:
        place += 1
    return place


def _word_at(text: Any, place: int) -> Any:
    word = np.int64(0)
    for byte in range(bits.WORD):
        word |= np.int64(text[place + byte]) << 8 * byte
    return word


def _put_word(text: Any, place: int, word: int) -> None:
    for byte in range(bits.WORD):
        text[place + byte] = word >> 8 * byte & 0xFF


def _zero_bytes(text: Any, place: int) -> Any:
    marks = np.int64(0)
    for byte in range(bits.BLOCK):
        marks |= np.int64(text[place + byte] == 0) << byte
    return marks


def _equal_bytes(a: Any, in_a: int, b: Any, in_b: int) -> Any:
    marks = np.int64(0)
    for byte in range(bits.BLOCK):
        marks |= np.int64(a[in_a + byte] == b[in_b + byte]) << byte
    return marks


def _low_product(a: int, b: int) -> Any:
    return np.int64(np.uint64(a) * np.uint64(b))


def _as_int(number: Any) -> Any:
    return np.int64(number)


_PORTABLE: dict[Callable[..., Any], Callable[..., Any]] = {
    bits.lowest_bit: _lowest_bit,
    bits.word_at: _word_at,
    bits.put_word: _put_word,
    bits.zero_bytes: _zero_bytes,
    bits.equal_bytes: _equal_bytes,
    bits.low_product: _low_product,
    bits.as_int: _as_int,
}
