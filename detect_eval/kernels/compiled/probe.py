"""Tries our way to machine code on a small kernel, since a change in Numba could alter answers and raise nothing."""

from functools import cache
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bytes, FloatGrid
from detect_eval.kernels.bits import as_int, equal_bytes, low_product, lowest_bit, put_word, word_at, zero_bytes
from detect_eval.kernels.compiled.compiling import machine_code
from detect_eval.kernels.compiled.loading import loaded
from detect_eval.kernels.compiled.targets import this_target


class _Sample(NamedTuple):
    text: Bytes
    place: int
    scale: float


def _probe(sample: _Sample, grid: FloatGrid) -> int:
    """Uses each kind of argument, and each function of ``bits``."""
    text, place, scale = sample
    rows, columns = grid.shape
    grid[1, 2] = scale * rows + columns
    grid[0][1] = lowest_bit(place << 40) - as_int(text[2]) + len(text)
    grid[0, 2] = low_product(word_at(text, place), 1 << 32 | 1) >> 32 & 0xFFFF
    put_word(text, 20, 0xFF00_0000)
    grid[1, 0], grid[1, 1] = zero_bytes(text, 1), equal_bytes(text, 2, text, 1)
    return word_at(text, place)


@cache
def check_machine_code() -> None:
    sample = _Sample(np.arange(180, 250, dtype=np.uint8), 3, 0.25)
    # With room behind it, where code that has the wrong shape or strides can do no harm.
    ours, expected = np.zeros((2, 64, 3))
    (code,) = machine_code(_probe, [this_target()])
    answer = loaded(code, _probe)(sample, ours[:2])
    if answer != _probe(sample, expected[:2]) or not np.array_equal(ours, expected):
        raise ArithmeticError("a trial kernel gave a wrong answer")
