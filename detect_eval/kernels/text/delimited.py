"""Splits CSV as Python's reader does with ``skipinitialspace``, and strips each cell."""

from detect_eval.arrays import Bytes, Ints
from detect_eval.kernels.bits import as_int, byte_at
from detect_eval.kernels.runtime import Kernel
from detect_eval.kernels.scanner.syntax import QUOTE
from detect_eval.kernels.text.cells import NEWLINE, RETURN, SPACE, blank_width


def _unquoted(text: Bytes, place: int, length: int, written: int, joins_lines: bool) -> tuple[int, int, int]:
    """From after an opening quote: the place after the closing one, the end of the copy, and the lines that ended."""
    lines = 0
    while place < length:
        byte = byte_at(text, place)
        place += 1
        if byte == QUOTE:
            if byte_at(text, place) != QUOTE:
                break
            place += 1
        lines += int(byte == NEWLINE or (byte == RETURN and byte_at(text, place) != NEWLINE))
        text[written] = byte
        written += int(byte != NEWLINE or not joins_lines)
    return place, written, lines


def _stripped(text: Bytes, first: int, last: int) -> int:
    """Moves the cell up to ``first`` without the blanks around it, and gives its new end."""
    place = written = end = first
    while place < last:
        width = blank_width(text, place)
        if width and end == first:
            place += width
            continue
        for _ in range(max(width, 1)):
            text[written] = text[place]
            place, written = place + 1, written + 1
        end = end if width else written
    return end


def _is_plain(byte: int) -> bool:
    return SPACE < byte < 128


@Kernel
def split_delimited(text: Bytes, length: int, separator: int, starts: Ints, row_starts: Ints, lines: Ints) -> int:
    """How many rows are not blank. Their cells replace the text, each with a newline after it.

    ``lines`` gets the line on which each row starts; and after them that of a row whose quote is never closed, or 0.
    """
    place = written = cell = row = 0
    line, starts[0], row_starts[0] = 1, 0, 0
    while place < length:
        lines[row], byte = line, separator
        while byte == separator:
            while byte_at(text, place) == SPACE:
                place += 1
            if byte_at(text, place) == QUOTE:
                place, written, ended = _unquoted(text, place + 1, length, written, separator == SPACE)
                line += ended
                if place == length:
                    return row
            byte = byte_at(text, place)
            while byte != separator and byte != NEWLINE and byte != RETURN:
                text[written] = byte
                place, written = place + 1, written + 1
                byte = as_int(text[place])
            first = int(starts[cell])
            if written > first and not (_is_plain(as_int(text[first])) and _is_plain(as_int(text[written - 1]))):
                written = _stripped(text, first, written)
            text[written] = NEWLINE
            place, written, cell = place + 1, written + 1, cell + 1
            starts[cell] = written
        place, line = place + int(byte == RETURN and byte_at(text, place) == NEWLINE), line + 1
        if written - starts[row_starts[row]] > cell - row_starts[row]:
            row += 1
            row_starts[row] = cell
        else:
            cell = int(row_starts[row])
            written = int(starts[cell])
    lines[row] = 0
    return row
