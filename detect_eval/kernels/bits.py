"""What kernels need of the processor and Python lacks. Compiled, each function is an instruction or a few."""

from typing import SupportsInt

import numpy as np

from detect_eval.arrays import Bytes

WORD, BLOCK = 8, 64  # bytes


def lowest_bit(mask: int) -> int:
    """The place of the lowest bit that is set, or 64 if none is."""
    return (int(mask) & -int(mask)).bit_length() - 1 if mask else 64


def word_at(text: Bytes, place: int) -> int:
    """Eight bytes as a signed number, the first of them lowest."""
    return int(text[place : place + WORD].view("<i8")[0])


def put_word(text: Bytes, place: int, word: int) -> None:
    """The reverse, of its low 64 bits."""
    text[place : place + WORD].view("<u8")[0] = word & 0xFFFF_FFFF_FFFF_FFFF


def zero_bytes(text: Bytes, place: int) -> int:
    """A bit for each of the 64 bytes from here on, the first lowest, as a signed number."""
    return int(np.packbits(text[place : place + BLOCK] == 0, bitorder="little").view("<i8")[0])


def equal_bytes(a: Bytes, in_a: int, b: Bytes, in_b: int) -> int:
    """Likewise."""
    return int(np.packbits(a[in_a : in_a + BLOCK] == b[in_b : in_b + BLOCK], bitorder="little").view("<i8")[0])


def byte_at(text: Bytes, place: int) -> int:
    """Seven more bytes must follow. Unlike an index, the place is not tested for being negative."""
    return word_at(text, place) & 0xFF


def low_product(a: int, b: int) -> int:
    """Only its low 64 bits are right. Compiled, a plain product that overflows is undefined."""
    return a * b


def as_int(number: SupportsInt) -> int:
    """As 64 bits with a sign. Numba's ``int`` leaves a byte unsigned, and sums of those can turn into floats."""
    return int(number)
