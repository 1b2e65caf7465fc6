"""The number that a cell holds, and one code for all the cells of the same text."""

import numpy as np

from detect_eval.arrays import Bools, Bytes, Floats, Ints
from detect_eval.kernels.bits import byte_at, word_at
from detect_eval.kernels.runtime import Kernel
from detect_eval.kernels.scanner.numbers import (
    FAILED,
    LARGEST,
    LOWER_E,
    MINUS,
    NINE,
    PLUS,
    POINT,
    ZERO,
    eight_digits,
    exponent_at,
    more_digits,
    nearest_float,
    usual_number_at,
)
from detect_eval.kernels.scanner.syntax import COMMA

# The kinds of cell, from the plainest.
INDEX = 0  # digits that are just how Python prints their value
DIGITS = 1
UNPOINTED = 2  # with a sign or an exponent
POINTED = 3
WITH_COMMA = 4  # in place of the point
UNUSABLE = 5  # nan, inf, or too large
UNREAD = 6  # only Python can tell
WORD = 7
MARKED = 8  # a word that may start a comment

SPACE, RETURN, NEWLINE = b" \r\n"
_EXACT_DIGITS = 15

# What str.split() and str.strip() take for blank.
BLANKS = " \t\n\v\f\r\x1c\x1d\x1e\x1f"
WIDE_BLANKS = "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_IS_BLANK = np.array([chr(byte) in BLANKS for byte in range(256)])
_WIDE_BLANKS = np.array([int.from_bytes(blank.encode(), "little") for blank in WIDE_BLANKS], np.int64)


def blank_width(text: Bytes, place: int) -> int:
    """In bytes, and 0 for any other character."""
    word = word_at(text, place)
    if word & 0xC0 != 0xC0:
        return 1 if _IS_BLANK[word & 0xFF] else 0
    width = 3 if word & 0x20 else 2
    for blank in _WIDE_BLANKS:
        if word & (1 << 8 * width) - 1 == blank:
            return width
    return 0


def usual_number_in_cell(text: Bytes, start: int) -> tuple[int, float, int]:
    """Where the number that the cell starts with ends, its value and its kind. The value is NaN unless it is short."""
    end, value = usual_number_at(text, start)
    return end, value, INDEX if end == start + eight_digits(text, start)[0] else POINTED


def number_in_cell(text: Bytes, start: int, takes_commas: bool) -> tuple[int, float, int]:
    """The same for any number."""
    sign = byte_at(text, start)
    first = start + int((sign == MINUS) | (sign == PLUS))
    place, mantissa, dropped = more_digits(text, first, 0)
    digits, exponent, mark = place - first, dropped, byte_at(text, place)
    if mark == POINT or (takes_commas and mark == COMMA and ZERO <= byte_at(text, place + 1) <= NINE):
        kind, first = POINTED if mark == POINT else WITH_COMMA, place + 1
        place, mantissa, more = more_digits(text, first, mantissa)
        digits, exponent, dropped = digits + place - first, exponent - (place - first - more), dropped + more
    elif first > start:
        kind = UNPOINTED
    else:
        kind = INDEX if (digits == 1) | ((sign != ZERO) & (digits <= _EXACT_DIGITS)) else DIGITS
    if byte_at(text, place) | 32 == LOWER_E:
        place, stated = exponent_at(text, place + 1)
        kind, exponent = max(kind, UNPOINTED), exponent + stated
    value = nearest_float(mantissa, exponent, dropped > 0)
    if digits == 0 or place == FAILED or not value <= LARGEST:
        return start, np.nan, UNREAD
    return place, -value if sign == MINUS else value, kind


@Kernel
def read_cells(text: Bytes, starts: Ints, cells: Ints, values: Floats, kinds: Bytes) -> None:
    """Of the chosen cells, each of which ends in a newline just before the next one starts."""
    for item in range(len(cells)):
        start, last = int(starts[cells[item]]), starts[cells[item] + 1] - 1
        end, value, kind = usual_number_in_cell(text, start)
        if end != last or value != value:
            end, value, kind = number_in_cell(text, start, True)
        values[item], kinds[item] = value, kind if end == last else UNREAD


@Kernel
def split_cells(
    text: Bytes, starts: Ints, cells: Ints, is_mark: Bools, parts: Bytes, part_starts: Ints, counts: Ints
) -> None:
    """Copies the parts that blanks and marks leave of the chosen cells, as cells of their own."""
    written = part = part_starts[0] = 0
    for item in range(len(cells)):
        place, stop, first = int(starts[cells[item]]), int(starts[cells[item] + 1]), part
        while place < stop:
            width = 1 if is_mark[byte_at(text, place)] else blank_width(text, place)
            if not width:
                parts[written] = text[place]
                written += 1
            elif written > part_starts[part]:
                parts[written] = NEWLINE
                written, part = written + 1, part + 1
                part_starts[part] = written
            place += max(width, 1)
        counts[item] = part - first


def _four_bytes(text: Bytes, place: int, stop: int) -> int:
    return word_at(text, place) & (1 << 8 * min(stop - place, 4)) - 1


def _are_alike(text: Bytes, starts: Ints, cell: int, other: int) -> bool:
    start, stop, shift = int(starts[cell]), int(starts[cell + 1]), int(starts[other] - starts[cell])
    if stop + shift != starts[other + 1]:
        return False
    while start < stop and _four_bytes(text, start, stop) == _four_bytes(text, start + shift, stop + shift):
        start += 4
    return start >= stop


@Kernel
def code_cells(text: Bytes, starts: Ints, cells: Ints, seed: int, slots: Ints, codes: Ints, firsts: Ints) -> int:
    """How many texts there are. ``firsts`` gets the first cell of each. ``slots`` is a hash table of codes plus 1."""
    count, mask = 0, len(slots) - 1
    for item in range(len(cells)):
        cell, mixed = int(cells[item]), seed
        stop = int(starts[cell + 1])
        for place in range(int(starts[cell]), stop, 4):
            mixed = (mixed ^ _four_bytes(text, place, stop)) * 0x2545F491
            mixed = (mixed ^ mixed >> 29) & 0xFFFFFFFF
        slot = mixed & mask
        while slots[slot] and not _are_alike(text, starts, cell, int(firsts[slots[slot] - 1])):
            slot = slot + 1 & mask
        if not slots[slot]:
            firsts[count] = cell
            count += 1
            slots[slot] = count
        codes[item] = slots[slot] - 1
    return count
