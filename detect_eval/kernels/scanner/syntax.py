"""Checks JSON values and finds their ends.

The text is followed by ``PADDING`` zeros. No value may hold a zero, so every loop stops there, and every look ahead
stays within the array.
"""

from detect_eval.arrays import Bytes
from detect_eval.kernels.bits import byte_at, lowest_bit, word_at
from detect_eval.kernels.scanner.numbers import FAILED, MINUS, NINE, ZERO, decimal_at

PADDING = 32

QUOTE, BACKSLASH, COMMA, COLON, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT = b'"\\,:[]{}'
_SPACE, _TAB, _RETURN, _NEWLINE, _LOWER_A, _LOWER_F, _LOWER_U = b" \t\r\nafu"
_ESCAPED = tuple(b'"\\/bfnrt')
_NULL, _TRUE, _FALSE = (int.from_bytes(word, "little") for word in (b"null", b"true", b"false"))
_DEEPEST = 60

# Strings are searched seven bytes at a time, as the eighth would overflow.
STRIDE = 7
ONES = 0x01010101010101


def past_blanks(text: Bytes, place: int) -> int:
    while byte_at(text, place) <= _SPACE:
        byte = byte_at(text, place)
        if byte != _SPACE and byte != _NEWLINE and byte != _RETURN and byte != _TAB:
            break
        place += 1
    return place


def is_null(text: Bytes, place: int) -> bool:
    return word_at(text, place) & 0xFFFFFFFF == _NULL


def bytes_below(word: int, limit: int) -> int:
    """The top bit of the first byte that is below the limit, and perhaps of some after it."""
    return (word - ONES * limit) & ~word & ONES * 0x80


def past_plain_characters(text: Bytes, place: int) -> int:
    """The next quote, backslash or control character."""
    while True:
        word = word_at(text, place) & ONES * 0xFF
        ends = bytes_below(word ^ ONES * QUOTE, 1) | bytes_below(word ^ ONES * BACKSLASH, 1)
        ends |= bytes_below(word, _SPACE)
        if ends:
            return place + (lowest_bit(ends) >> 3)
        place += STRIDE


def _past_escape(text: Bytes, place: int) -> int:
    letter = byte_at(text, place + 1)
    if letter != _LOWER_U:
        for allowed in _ESCAPED:
            if letter == allowed:
                return place + 2
        return FAILED
    for digit in range(place + 2, place + 6):
        if not (ZERO <= byte_at(text, digit) <= NINE or _LOWER_A <= byte_at(text, digit) | 32 <= _LOWER_F):
            return FAILED
    return place + 6


def past_string(text: Bytes, place: int) -> int:
    if byte_at(text, place) != QUOTE:
        return FAILED
    place += 1
    while place != FAILED:
        place = past_plain_characters(text, place)
        if byte_at(text, place) == QUOTE:
            return place + 1
        place = _past_escape(text, place) if byte_at(text, place) == BACKSLASH else FAILED
    return FAILED


def _is_spaced(text: Bytes, place: int, mark: int) -> bool:
    """Whether the mark is here with one space after it, as Python writes JSON."""
    return word_at(text, place) & 0xFFFF == mark | _SPACE << 8 and byte_at(text, place + 2) > _SPACE


def past_colon(text: Bytes, place: int) -> int:
    """From the end of a key to the start of its value."""
    if place == FAILED:
        return FAILED
    if _is_spaced(text, place, COLON):
        return place + 2
    place = past_blanks(text, place)
    return past_blanks(text, place + 1) if byte_at(text, place) == COLON else FAILED


def next_item(text: Bytes, place: int, closer: int) -> tuple[int, bool]:
    """From the end of an item: the start of the next and True, or else the end of its list or object and False."""
    if place == FAILED:
        return FAILED, False
    if _is_spaced(text, place, COMMA):
        return place + 2, True
    place = past_blanks(text, place)
    if byte_at(text, place) == COMMA:
        return past_blanks(text, place + 1), True
    return (place + 1 if byte_at(text, place) == closer else FAILED), False


def first_item(text: Bytes, place: int, closer: int) -> tuple[int, bool]:
    """The same from the opening bracket."""
    place = past_blanks(text, place + 1)
    return (place + 1, False) if byte_at(text, place) == closer else (place, True)


def _past_scalar(text: Bytes, place: int) -> int:
    if byte_at(text, place) == QUOTE:
        return past_string(text, place)
    if is_null(text, place) or word_at(text, place) & 0xFFFFFFFF == _TRUE:
        return place + 4
    if word_at(text, place) & 0xFFFFFFFFFF == _FALSE:
        return place + 5
    return decimal_at(text, place + int(byte_at(text, place) == MINUS))[0]


def past_value(text: Bytes, place: int) -> int:
    """``in_object`` has a bit for each list or object that is open, the innermost lowest."""
    depth = in_object = 0
    while True:
        if in_object & 1:
            place = past_colon(text, past_string(text, place))
        if place == FAILED or depth == _DEEPEST:
            return FAILED
        is_object = byte_at(text, place) == OPEN_OBJECT
        if is_object or byte_at(text, place) == OPEN_LIST:
            place, has_more = first_item(text, place, CLOSE_OBJECT if is_object else CLOSE_LIST)
            if has_more:
                depth, in_object = depth + 1, in_object << 1 | int(is_object)
        else:
            place, has_more = _past_scalar(text, place), False
        while not has_more:
            if depth == 0:
                return place
            place, has_more = next_item(text, place, CLOSE_OBJECT if in_object & 1 else CLOSE_LIST)
            if not has_more:
                depth, in_object = depth - 1, in_object >> 1
