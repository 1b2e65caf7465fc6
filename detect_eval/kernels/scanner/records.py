"""Turns JSON objects into columns of cells. The scan stops before a record that is not valid, usual and whole."""

from typing import NamedTuple

from detect_eval.arrays import Bools, Bytes, Floats, IntGrid, Ints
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
    NUMBERS,
    OF_CHARACTERS,
    OF_NUMBERS,
    OTHERS,
    ROWS,
    SIZE,
    START,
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

_UNKNOWN = -1


# The table of fields has a row of these for each.
_HEAD, _TAIL, _HEAD_MASK, _TAIL_MASK = range(4)  # the two words of the key in its quotes, and the masks of their bytes
_KEY_LENGTH, _KIND, _WIDTH = range(4, 7)  # the last is how many cells it has for a record
_FOLLOWER = 7  # the field that last came after it
FIRST, FILLED = 8, 9  # where its cells begin, and how far they are written
FACTS = 16


class Cells(NamedTuple):
    """Each field has its cells together, record after record. A gap is filled when the field next has a value."""

    fields: Ints
    blank: Floats  # what each field's cells hold where it is absent
    cells: Floats
    has_others: Bools  # for each record, whether it has other members


def _facts(field: int) -> int:
    """Masked, so that the compiler knows that no index counts from the end."""
    return (field & 63) * FACTS


def _is_key(head: int, tail: int, fields: Ints, field: int) -> bool:
    at = _facts(field)
    return bool(
        (head & fields[at + _HEAD_MASK] == fields[at + _HEAD]) & (tail & fields[at + _TAIL_MASK] == fields[at + _TAIL])
    )


def _field_at(text: Bytes, place: int, out: Cells, previous: int) -> int:
    head, tail, fields = word_at(text, place), word_at(text, place + WORD), out.fields
    if _is_key(head, tail, fields, fields[_facts(previous) + _FOLLOWER]):
        return int(fields[_facts(previous) + _FOLLOWER])
    for field in range(len(out.blank)):
        if _is_key(head, tail, fields, field):
            fields[_facts(previous) + _FOLLOWER] = field
            return field
    return _UNKNOWN


def _open_cells(out: Cells, field: int, row: int) -> int:
    """Where the field's cells for this record begin, once those before them are filled."""
    fields, at = out.fields, _facts(field)
    first = fields[at + FIRST] + row * fields[at + _WIDTH]
    while fields[at + FILLED] < first:
        out.cells[fields[at + FILLED]] = out.blank[field]
        fields[at + FILLED] += 1
    fields[at + FILLED] = first + fields[at + _WIDTH]
    return int(max(first, 0))


def _usual_value(text: Bytes, place: int, field: int, cell: int, out: Cells, streams: Streams) -> int:
    """Write a value that is of numbers or characters, and return its end. Any other is left: that returns its start."""
    kind, cells = out.fields[_facts(field) + _KIND], out.cells
    if kind in (TOKEN, UNUSED):
        end, cells[cell] = whole_number_at(text, place)
        return place if end == FAILED else end
    if kind == NUMBER:
        place, cells[cell] = number_at(text, place)
    elif kind != LIST:
        width = out.fields[_facts(field) + _WIDTH]
        place, count = numbers_at(text, place, cells, cell, width)
        if count != width:
            out.fields[_facts(field) + FILLED] = cell
            return FAILED if count or kind == TUPLE else place
    elif byte_at(text, place) == QUOTE:
        place, cells[cell + SIZE] = characters_at(text, place, streams)
        cells[cell + INNER], cells[cell + FORM] = 0, OF_CHARACTERS
    elif byte_at(text, place) == OPEN_LIST and byte_at(text, past_blanks(text, place + 1)) != OPEN_OBJECT:
        cells[cell + START] = streams.counters[NUMBERS]
        place, cells[cell + SIZE], cells[cell + INNER] = lists_at(text, place, streams)
        cells[cell + FORM] = OF_NUMBERS
    return place


def _other_value(text: Bytes, key: int, start: int, kind: int, cell: int, cells: Floats, streams: Streams) -> int:
    """Keep a value as a token, or by its position. If no field takes it, its key becomes a token instead."""
    end = past_value(text, start)
    if end == FAILED:
        return FAILED
    if kind == LIST:
        cells[cell + SIZE], cells[cell + INNER], cells[cell + FORM] = 0, 0, start
        return end
    first, last = (start, end) if kind == TOKEN else (key, past_string(text, key))
    token = token_of(text, first, last, streams)
    if token == FAILED:
        return FAILED
    if kind == TOKEN:
        cells[cell] = NO_TOKEN - 1 - token
    elif not streams.first_as_key[token]:
        streams.first_as_key[token] = key
    return end


def _scan_record(text: Bytes, place: int, out: Cells, streams: Streams) -> int:
    """Fill the next row, which the caller is to count. Returns the record's end."""
    counters = streams.counters
    row, others = counters[ROWS], counters[OTHERS]
    if byte_at(text, place) != OPEN_OBJECT or row == len(out.has_others):
        return FAILED
    seen, previous = 0, len(out.blank)
    place, has_more = first_item(text, place, CLOSE_OBJECT)
    while has_more:
        key, field, cell = place, _field_at(text, place, out, previous), 0
        if field == _UNKNOWN:
            place = start = past_colon(text, past_string(text, key))
            if start == FAILED:
                return FAILED
        else:
            start = past_colon(text, key + out.fields[_facts(field) + _KEY_LENGTH])
            if start == FAILED or seen >> field & 1:
                return FAILED
            seen, previous, place = seen | 1 << field, field, start + 4
            if not is_null(text, start):
                cell = _open_cells(out, field, row)
                place = _usual_value(text, start, field, cell, out, streams)
        if place == start:
            kind = UNUSED if field == _UNKNOWN else out.fields[_facts(field) + _KIND]
            place = _other_value(text, key, start, kind, cell, out.cells, streams)
            if kind == UNUSED and place != FAILED:
                streams.others[others] = COMMA if others > counters[OTHERS] else OPEN_OBJECT
                others = copy_text(text, key, place, streams.others, others + 1)
        place, has_more = next_item(text, place, CLOSE_OBJECT)
    counters[MENTIONED] |= seen
    out.has_others[row] = others > counters[OTHERS]
    if others > counters[OTHERS]:
        streams.others[others], streams.others[others + 1], counters[OTHERS] = CLOSE_OBJECT, COMMA, others + 2
    return place


@Kernel
def scan_records(text: Bytes, stretches: IntGrid, in_lines: int, out: Cells, streams: Streams, counts: Ints) -> int:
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
            end = _scan_record(text, place, out, streams)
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


@Kernel
def copy_lists(numbers: Floats, starts: Ints, sizes: Ints, out: Floats) -> None:
    """One after another: those of one field, from a stream that holds several."""
    written = 0
    for row in range(len(starts)):
        own, room = numbers[starts[row] : starts[row] + sizes[row]], out[written : written + sizes[row]]
        for place in range(len(own)):
            room[place] = own[place]
        written += len(own)
