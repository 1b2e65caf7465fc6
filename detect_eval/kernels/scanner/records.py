"""Turns JSON objects into rows of cells. The scan stops before a record that is not valid, usual and whole."""

from typing import NamedTuple

from detect_eval.arrays import Bytes, FloatGrid, Floats, IntGrid, Ints
from detect_eval.kernels.bits import WORD, byte_at, word_at
from detect_eval.kernels.runtime import Kernel
from detect_eval.kernels.scanner.numbers import FAILED, number_at
from detect_eval.kernels.scanner.syntax import (
    CLOSE_LIST,
    CLOSE_OBJECT,
    COMMA,
    OPEN_LIST,
    OPEN_OBJECT,
    QUOTE,
    first_item,
    is_null,
    next_item,
    past_blanks,
    past_colon,
    past_string,
    past_value,
)
from detect_eval.kernels.scanner.values import (
    FORM,
    HAS_ENDED,
    HAS_STOPPED,
    INNER,
    MENTIONED,
    NO_TOKEN,
    OF_CHARACTERS,
    OF_NUMBERS,
    OTHERS,
    ROWS,
    SIZE,
    Streams,
    characters_at,
    copy_text,
    lists_at,
    numbers_at,
    token_of,
    whole_number_at,
)

# What a field holds:
NUMBER = 0
TUPLE, TUPLE_OR_EMPTY = 1, 2  # as many numbers as it has cells
TOKEN = 3  # anything: a whole number from 0 as itself, and any other value as NO_TOKEN - 1 - its token
LIST = 4  # numbers, lists of numbers, a string, or objects for a scan of their own
UNUSED = 5  # a whole number, which is dropped

# The cell that says whether a record has other members.
HAS_OTHERS = 0
_UNKNOWN = -1


class Fields(NamedTuple):
    keys: IntGrid  # a row each: the two words of the key in its quotes, and the masks of their bytes
    key_length: Ints
    kind: Ints
    cells: Ints  # where each field's begin in a row, and after them the row's length
    blank: Floats  # a row in which every field is absent


def _field_at(text: Bytes, place: int, fields: Fields) -> int:
    head, tail, keys = word_at(text, place), word_at(text, place + WORD), fields.keys
    for field in range(len(fields.kind)):
        if head & keys[field, 2] == keys[field, 0] and tail & keys[field, 3] == keys[field, 1]:
            return field
    return _UNKNOWN


def _usual_value(text: Bytes, place: int, kind: int, cells: Floats, streams: Streams) -> int:
    """Write a value that is of numbers or characters, and return its end. Any other is left: that returns its start."""
    if kind == NUMBER:
        place, cells[0] = number_at(text, place)
    elif TUPLE <= kind <= TUPLE_OR_EMPTY:
        place, count = numbers_at(text, place, cells, 0, len(cells))
        if count != len(cells) and (count != 0 or kind == TUPLE):
            return FAILED
    elif kind != LIST:
        end, cells[0] = whole_number_at(text, place)
        return place if end == FAILED else end
    elif byte_at(text, place) == QUOTE:
        place, cells[SIZE] = characters_at(text, place, streams)
        cells[FORM] = OF_CHARACTERS
    elif byte_at(text, place) == OPEN_LIST and byte_at(text, past_blanks(text, place + 1)) != OPEN_OBJECT:
        place, cells[SIZE], cells[INNER] = lists_at(text, place, streams)
        cells[FORM] = OF_NUMBERS
    return place


def _other_value(text: Bytes, key: int, start: int, kind: int, cells: Floats, streams: Streams) -> int:
    """Keep a value as a token, or by its position. If no field takes it, its key becomes a token instead."""
    end = past_value(text, start)
    if end == FAILED:
        return FAILED
    if kind == LIST:
        cells[FORM] = start
        return end
    first, last = (start, end) if kind == TOKEN else (key, past_string(text, key))
    token = token_of(text, first, last, streams)
    if token == FAILED:
        return FAILED
    if kind == TOKEN:
        cells[0] = NO_TOKEN - 1 - token
    elif not streams.first_as_key[token]:
        streams.first_as_key[token] = key
    return end


def _scan_record(text: Bytes, place: int, fields: Fields, rows: FloatGrid, streams: Streams) -> int:
    """Fill the next row, which the caller is to count. Returns the record's end."""
    counters = streams.counters
    if byte_at(text, place) != OPEN_OBJECT or counters[ROWS] == len(rows):
        return FAILED
    row, seen, others = rows[counters[ROWS]], 0, counters[OTHERS]
    for cell in range(len(row)):
        row[cell] = fields.blank[cell]
    place, has_more = first_item(text, place, CLOSE_OBJECT)
    while has_more:
        key, field = place, _field_at(text, place, fields)
        if field == _UNKNOWN:
            kind, cells, start = UNUSED, row[HAS_OTHERS:], past_colon(text, past_string(text, key))
        else:
            kind, cells = fields.kind[field], row[fields.cells[field] : fields.cells[field + 1]]
            start = FAILED if seen >> field & 1 else past_colon(text, key + fields.key_length[field])
            seen |= 1 << field
        if start == FAILED:
            return FAILED
        place = start
        if field != _UNKNOWN:
            place = start + 4 if is_null(text, start) else _usual_value(text, start, kind, cells, streams)
        if place == start:
            place = _other_value(text, key, start, kind, cells, streams)
            if kind == UNUSED and place != FAILED:
                streams.others[others] = COMMA if row[HAS_OTHERS] else OPEN_OBJECT
                others, row[HAS_OTHERS] = copy_text(text, key, place, streams.others, others + 1), 1
        place, has_more = next_item(text, place, CLOSE_OBJECT)
    counters[MENTIONED] |= seen
    if row[HAS_OTHERS]:
        streams.others[others], streams.others[others + 1], counters[OTHERS] = CLOSE_OBJECT, COMMA, others + 2
    return place


@Kernel
def scan_records(
    text: Bytes, stretches: IntGrid, in_lines: int, fields: Fields, rows: FloatGrid, streams: Streams, counts: Ints
) -> int:
    """Scan each stretch: from the record at its first position, to the end of their list or to the second position.

    Records ``in_lines`` follow each other with no commas. Writes how many each stretch has. Returns where the last
    left off: before a record, unless its list has ended.
    """
    place, counters = 0, streams.counters
    for stretch in range(len(counts)):
        place, stop, has_more = past_blanks(text, stretches[stretch, 0]), stretches[stretch, 1], True
        counts[stretch] = 0
        while has_more and place < stop:
            others = counters[OTHERS]
            end = _scan_record(text, place, fields, rows, streams)
            if in_lines and end != FAILED:
                end = past_blanks(text, end)
            elif not in_lines:
                end, has_more = next_item(text, end, CLOSE_LIST)
            if end == FAILED:
                counters[OTHERS], counters[HAS_STOPPED] = others, 1
                return place
            place = end
            counters[ROWS] += 1
            counts[stretch] += 1
        counters[HAS_ENDED] = int(not has_more)
    return place


@Kernel
def number_distinct(codes: Ints, slots: Ints, distinct: Ints, places: Ints) -> int:
    """Write the distinct codes in order of first use, and each one's place. Returns how many, or FAILED if too many."""
    count, mask = 0, len(slots) - 1
    for row in range(len(codes)):
        code = codes[row]
        slot = ((code ^ code >> 27) & 0x3FFFFFFF) * 0x9E3779B1 >> 24 & mask
        while slots[slot] and distinct[slots[slot] - 1] != code:
            slot = slot + 1 & mask
        if not slots[slot]:
            if count == len(distinct):
                return FAILED
            distinct[count], slots[slot], count = code, count + 1, count + 1
        places[row] = slots[slot] - 1
    return count
