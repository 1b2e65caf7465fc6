"""Splits lines into cells at blanks, semicolons, bars and commas, and reads their numbers in the same pass.

Quotes count for nothing. Where commas are decimal ones, only a comma before a space or at the end of a line separates.
"""

from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Bytes, Counts, Floats, Ints
from detect_eval.kernels.bits import as_int, byte_at, lowest_bit, word_at
from detect_eval.kernels.runtime import Kernel
from detect_eval.kernels.scanner.numbers import NINE, ZERO
from detect_eval.kernels.scanner.syntax import COMMA, ONES, QUOTE, STRIDE, bytes_below
from detect_eval.kernels.text.cells import (
    BLANKS,
    MARKED,
    NEWLINE,
    RETURN,
    SPACE,
    UNREAD,
    WORD,
    blank_width,
    number_in_cell,
    usual_number_in_cell,
)

FEWEST_APART = 4  # the numbers of a line that comes apart without its commas
_TAB, _CTRL_Z, _HASH, _SLASH, _BACKTICK = b"\t\x1a#/`"
_BYTE_ORDER_MARK = 0xBFBBEF

# What each byte is. The letters are those of exponents, nan and infinity.
_SEPARATOR, _WIDE, _OF_NUMBERS, _OF_WORDS = range(4)
_ROLES = np.full(256, _OF_WORDS, np.uint8)
_ROLES[list(f"{BLANKS};|".encode())] = _SEPARATOR
_ROLES[list(b'0123456789+-.,"eEnNaAiIfFtTyY')] = _OF_NUMBERS
_ROLES[128:] = _WIDE


class Split(NamedTuple):
    """The lines that have cells."""

    file_ends: Ints  # into the lines
    begins: Ints  # into the text of the line's own file
    numbers: Counts  # within that file, from 1
    counts: Ints  # of cells
    values: Floats  # of each cell
    kinds: Bytes


class Chosen(NamedTuple):
    """Lines to copy from."""

    begins: Ints  # into the text
    at_commas: Bools


def _line_end(text: Bytes, place: int) -> int:
    while True:
        found = bytes_below(word_at(text, place) & ONES * 0xFF, RETURN + 1)
        if not found:
            place += STRIDE
            continue
        place += lowest_bit(found) >> 3
        if byte_at(text, place) == NEWLINE or byte_at(text, place) == RETURN:
            return place
        place += 1


def _next_line(text: Bytes, end: int) -> int:
    return end + 1 + int(word_at(text, end) & 0xFFFF == RETURN | NEWLINE << 8)


def _is_margin(byte: int) -> bool:
    return (byte == SPACE) | (byte == _TAB) | (byte == _CTRL_Z)


def _line_at(text: Bytes, first: int) -> tuple[int, int, int]:
    """Its two ends, and where the next starts. Joining files leaves byte-order marks, and DOS leaves a Ctrl-Z."""
    last = end = _line_end(text, first)
    while _is_margin(byte_at(text, first)) or word_at(text, first) & 0xFFFFFF == _BYTE_ORDER_MARK:
        first += 1 if _is_margin(byte_at(text, first)) else 3
    while last > first:
        if _is_margin(byte_at(text, last - 1)):
            last -= 1
        elif last - first >= 3 and word_at(text, last - 3) & 0xFFFFFF == _BYTE_ORDER_MARK:
            last -= 3
        else:
            break
    return first, last, _next_line(text, end)


def _separator_width(text: Bytes, place: int, last: int, at_commas: bool) -> int:
    byte = byte_at(text, place)
    if _ROLES[byte] == _SEPARATOR:
        return 1
    if byte == COMMA:
        return int(at_commas or place + 1 == last or byte_at(text, place + 1) == SPACE)
    return blank_width(text, place) if _ROLES[byte] == _WIDE else 0


def _cell_start(text: Bytes, place: int, last: int, at_commas: bool) -> int:
    while place < last:
        width = _separator_width(text, place, last, at_commas) + int(byte_at(text, place) == QUOTE)
        if not width:
            break
        place += width
    return place


def _cell_end(text: Bytes, place: int, last: int, at_commas: bool) -> tuple[int, bool]:
    """And whether a byte up to there is one that no number has."""
    is_word = False
    while place < last and not _separator_width(text, place, last, at_commas):
        is_word |= as_int(_ROLES[byte_at(text, place)]) == _OF_WORDS
        place += 1
    return place, is_word


def _may_come_apart(text: Bytes, place: int, stop: int) -> bool:
    """Whether any line has enough cells that could be numbers, even if its commas are decimal ones."""
    while place < stop:
        first, last, place = _line_at(text, place)
        count, first = 0, _cell_start(text, first, last, False)
        while first < last:
            first, is_word = _cell_end(text, first, last, False)
            count, first = count + int(not is_word), _cell_start(text, first, last, False)
        if count >= FEWEST_APART:
            return True
    return False


@Kernel
def doubt_commas(text: Bytes, file_starts: Ints, at_commas: Bools) -> None:
    """Takes ``at_commas`` from each file whose commas may be decimal ones."""
    for file in range(len(at_commas)):
        if at_commas[file] and _may_come_apart(text, int(file_starts[file]), int(file_starts[file + 1])):
            at_commas[file] = False


def _usual_numbers(text: Bytes, place: int, separator: int, values: Floats, kinds: Bytes, cell: int) -> tuple[int, int]:
    """Reads on while one space or separator follows each. Gives where it stopped, and the next free cell."""
    while True:
        end, value, kind = usual_number_in_cell(text, place)
        if value != value:
            return place, cell
        byte = byte_at(text, end)
        values[cell], kinds[cell] = value, kind
        if (byte != SPACE) & (byte != separator):
            return (end, cell + 1) if (byte == NEWLINE) | (byte == RETURN) else (place, cell)
        place, cell = end + 1, cell + 1


def _split_line(text: Bytes, place: int, last: int, at_commas: bool, values: Floats, kinds: Bytes, cell: int) -> int:
    """The next free cell."""
    while True:
        place = _cell_start(text, place, last, at_commas)
        if place >= last:
            return cell
        place, value, kind = number_in_cell(text, place, not at_commas)
        if byte_at(text, place) == SPACE:
            place += 1
        elif place < last:
            end = place + int(byte_at(text, place) == QUOTE)
            place, is_word = _cell_end(text, end, last, at_commas)
            if place > end:
                value, kind = np.nan, WORD if is_word else UNREAD
        values[cell], kinds[cell] = value, kind
        cell += 1


@Kernel
def split_rows(text: Bytes, file_starts: Ints, at_commas: Bools, split: Split) -> int:
    """How many cells there are."""
    row = cell = 0
    for file in range(len(at_commas)):
        place, number, commas = int(file_starts[file]), 0, bool(at_commas[file])
        while place < file_starts[file + 1]:
            first, number = place, number + 1
            rest, end = _usual_numbers(text, place, COMMA if commas else _TAB, split.values, split.kinds, cell)
            if byte_at(text, rest) == NEWLINE or byte_at(text, rest) == RETURN:
                place = _next_line(text, rest)
            else:
                first, last, place = _line_at(text, place)
                end = _split_line(text, max(first, rest), last, commas, split.values, split.kinds, end)
            if end > cell:
                mark = byte_at(text, first)
                if (mark == _HASH) | (mark == _SLASH) | (mark == _BACKTICK):
                    split.kinds[cell] = MARKED
                split.begins[row], split.numbers[row], split.counts[row] = first - file_starts[file], number, end - cell
                row, cell = row + 1, end
        split.file_ends[file] = row
    return cell


@Kernel
def copy_cells(text: Bytes, lines: Chosen, firsts: Ints, stops: Ints, copy: Bytes, starts: Ints) -> None:
    """Some cells of each line, with a space between them and a newline after them. A line's items come in order."""
    written = place = last = cell = 0
    for item in range(len(firsts)):
        at_commas, starts[item] = bool(lines.at_commas[item]), written
        if item == 0 or lines.begins[item] != lines.begins[item - 1]:
            place, last, _ = _line_at(text, int(lines.begins[item]))
            cell = 0
        while cell < stops[item]:
            first = _cell_start(text, place, last, at_commas)
            place, _ = _cell_end(text, first, last, at_commas)
            if cell >= firsts[item]:
                for byte in range(first, place):
                    copy[written] = text[byte]
                    written += int(byte_at(text, byte) != QUOTE)
                copy[written] = SPACE
                written += 1
            cell += 1
        written += int(written == starts[item])
        copy[written - 1] = NEWLINE
    starts[len(firsts)] = written


@Kernel
def copy_lines(text: Bytes, lines: Chosen, masked: Ints, copy: Bytes, starts: Ints) -> None:
    """Each as it is written, but with a 0 for each run of digits in its first ``masked`` cells."""
    written = 0
    for item in range(len(masked)):
        at_commas, starts[item] = bool(lines.at_commas[item]), written
        first, last, _ = _line_at(text, int(lines.begins[item]))
        shown, was_digit = first, False
        for _ in range(masked[item]):
            shown = _cell_end(text, _cell_start(text, shown, last, at_commas), last, at_commas)[0]
        for place in range(first, last):
            is_digit = place < shown and ZERO <= byte_at(text, place) <= NINE
            copy[written] = ZERO if is_digit else byte_at(text, place)
            written, was_digit = written + int(not (is_digit and was_digit)), is_digit
        copy[written] = NEWLINE
        written += 1
    starts[len(masked)] = written
