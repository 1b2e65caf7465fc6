"""Writes the value of one field into its cells, and into the streams that hold what has no fixed size."""

from typing import NamedTuple

from detect_eval.arrays import Bytes, Floats, Ints
from detect_eval.kernels.bits import byte_at, word_at
from detect_eval.kernels.scanner.numbers import FAILED, ZERO, more_digits, number_at
from detect_eval.kernels.scanner.syntax import (
    BACKSLASH,
    CLOSE_LIST,
    CLOSE_OBJECT,
    COMMA,
    OPEN_LIST,
    QUOTE,
    first_item,
    next_item,
    past_blanks,
    past_plain_characters,
)

# The places of the counters.
ROWS, NUMBERS, LENGTHS, CHARACTERS, TOKENS, OTHERS, MENTIONED, HAS_ENDED, HAS_STOPPED = range(9)
COUNTERS = 9

# The cells of a list: how many numbers or characters, how many lists within it, its form, and where its numbers start.
SIZE, INNER, FORM, START = range(4)
# A form above 0 is the position of an object, or of a list of them.
ABSENT, OF_NUMBERS, OF_CHARACTERS = 0, -1, -2

NO_TOKEN = -1
_EXACT = 1 << 53
_LESS, _GREATER = b"<>"
_ESCAPED_LESS, _ESCAPED_GREATER = (int.from_bytes(escape, "little") for escape in (rb"\u003c", rb"\u003e"))
_LOWER_CASE = 32 << 40  # of an escape's last letter


class Streams(NamedTuple):
    """Each has room for all that the text could hold, except the tokens', which is checked."""

    counters: Ints
    numbers: Floats
    lengths: Ints  # of the lists within lists
    characters: Bytes
    others: Bytes  # the members that no field takes, as JSON objects with a comma after each
    tokens: Bytes  # the distinct values and keys, likewise
    token_starts: Ints
    first_as_key: Ints  # the position, or 0 for a token that is no key
    slots: Ints  # a hash table of the tokens, each plus 1


def copy_text(text: Bytes, first: int, last: int, target: Bytes, place: int) -> int:
    source, out = text[first:last], target[place : place + last - first]
    for offset in range(len(source)):
        out[offset] = source[offset]
    return place + last - first


def _is_token(text: Bytes, first: int, last: int, streams: Streams, token: int) -> bool:
    start = streams.token_starts[token]
    if streams.token_starts[token + 1] - start - 1 != last - first:
        return False
    differences = 0
    for offset in range(last - first):
        differences |= byte_at(streams.tokens, start + offset) ^ byte_at(text, first + offset)
    return differences == 0


def token_of(text: Bytes, first: int, last: int, streams: Streams) -> int:
    """The number of this text among the distinct ones, or FAILED if there is no room for another."""
    mixed, mask, count = 0, len(streams.slots) - 1, int(streams.counters[TOKENS])
    for place in range(first, last):
        mixed = (mixed ^ byte_at(text, place)) * 16_777_619 & 0xFFFFFFFF
    slot = (mixed ^ mixed >> 15) & mask
    while streams.slots[slot]:
        if _is_token(text, first, last, streams, streams.slots[slot] - 1):
            return int(streams.slots[slot] - 1)
        slot = slot + 1 & mask
    if count == len(streams.first_as_key):
        return FAILED
    end = copy_text(text, first, last, streams.tokens, streams.token_starts[count])
    streams.tokens[end], streams.token_starts[count + 1], streams.first_as_key[count] = COMMA, end + 1, 0
    streams.slots[slot] = streams.counters[TOKENS] = count + 1
    return count


def whole_number_at(text: Bytes, start: int) -> tuple[int, int]:
    """Where it ends, and its value, if it is plain digits that a float holds exactly and its member ends with it."""
    place, value, _ = more_digits(text, start, 0)
    is_whole = (place == start + 1) | ((place > start) & (byte_at(text, start) != ZERO))
    is_last = (byte_at(text, place) == COMMA) | (byte_at(text, place) == CLOSE_OBJECT) | (byte_at(text, place) <= 32)
    return (place if is_whole & is_last & (value <= _EXACT) else FAILED), value


def numbers_at(text: Bytes, place: int, out: Floats, first: int, room: int) -> tuple[int, int]:
    """Write a list of at most ``room`` numbers. Returns its end and its length."""
    if byte_at(text, place) != OPEN_LIST:
        return FAILED, 0
    count = 0
    place, has_more = first_item(text, place, CLOSE_LIST)
    while has_more:
        if count == room:
            return FAILED, 0
        place, out[first + count] = number_at(text, place)
        place, has_more = next_item(text, place, CLOSE_LIST)
        count += 1
    return place, count


def lists_at(text: Bytes, start: int, streams: Streams) -> tuple[int, int, int]:
    """Write a list of numbers, or of such lists. Returns its end, and how many numbers and inner lists it has."""
    inside = past_blanks(text, start + 1)
    is_nested = byte_at(text, inside) == OPEN_LIST
    place, has_more, size, inner = inside if is_nested else start, True, 0, 0
    while has_more:
        first = streams.counters[NUMBERS] + size
        place, count = numbers_at(text, place, streams.numbers, first, len(streams.numbers) - first)
        size, has_more = size + count, False
        if is_nested:
            streams.lengths[streams.counters[LENGTHS] + inner] = count
            place, has_more = next_item(text, place, CLOSE_LIST)
            inner += 1
    streams.counters[NUMBERS] += size
    streams.counters[LENGTHS] += inner
    return place, size, inner


def _escaped_character(text: Bytes, place: int) -> tuple[int, int]:
    """Where the escape ends, and what it stands for. Packed runs have the backslash, and Go escapes ``<`` and ``>``."""
    if byte_at(text, place + 1) == BACKSLASH:
        return place + 2, BACKSLASH
    escape = word_at(text, place) & 0xFFFFFFFFFFFF | _LOWER_CASE
    if escape in (_ESCAPED_LESS, _ESCAPED_GREATER):
        return place + 6, _LESS if escape == _ESCAPED_LESS else _GREATER
    return FAILED, 0


def characters_at(text: Bytes, place: int, streams: Streams) -> tuple[int, int]:
    """Write a string of packed runs. Returns its end and its length."""
    written = begun = int(streams.counters[CHARACTERS])
    place += 1
    while place != FAILED:
        end = past_plain_characters(text, place)
        written = copy_text(text, place, end, streams.characters, written)
        if byte_at(text, end) != BACKSLASH:
            streams.counters[CHARACTERS] = written
            return (end + 1 if byte_at(text, end) == QUOTE else FAILED), written - begun
        place, streams.characters[written] = _escaped_character(text, end)
        written += 1
    return FAILED, 0
