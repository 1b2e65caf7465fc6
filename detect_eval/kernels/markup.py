"""Lists the elements of plain XML: tags in ASCII, with at most one attribute, and text between them."""

from typing import NamedTuple

from detect_eval.arrays import Bytes, Ints
from detect_eval.kernels.runtime import Kernel

UNUSUAL = -1

_OPEN, _CLOSE, _SLASH, _EQUALS, _QUOTE, _APOSTROPHE, _BRACKET = b"<>/=\"']"
_SPACE, _TAB, _NEWLINE, _RETURN, _UNDERSCORE, _HYPHEN, _POINT, _ZERO, _NINE, _A, _X, _Z = b" \t\n\r_-.09axz"
_LOWER_CASE = 32


class Listed(NamedTuple):
    parent: Ints  # of each element, or -1
    tag: Ints  # into the names
    name_starts: Ints  # where each tag is first written, with 0 after the last
    leaves: Bytes  # the text of each element that has no children, each ended by a zero byte


def _is_blank(byte: int) -> bool:
    return byte in (_SPACE, _NEWLINE, _TAB, _RETURN)


def _past_blanks(text: Bytes, at: int) -> int:
    while _is_blank(text[at]):
        at += 1
    return at


def _starts_a_name(byte: int) -> bool:
    return _A <= byte | _LOWER_CASE <= _Z or byte == _UNDERSCORE


def _is_in_a_name(byte: int) -> bool:
    return _starts_a_name(byte) or _ZERO <= byte <= _NINE or _HYPHEN <= byte <= _POINT


def _past_name(text: Bytes, at: int, known: int) -> int:
    """If it is the name that is written at ``known``."""
    while _is_in_a_name(text[known]):
        if text[at] != text[known]:
            return UNUSUAL
        at, known = at + 1, known + 1
    return UNUSUAL if _is_in_a_name(text[at]) else at


def _tag_at(text: Bytes, at: int, name_starts: Ints) -> int:
    for tag in range(len(name_starts) - 1):
        if name_starts[tag] == 0:
            name_starts[tag] = at
        if _past_name(text, at, name_starts[tag]) != UNUSUAL:
            return tag
    return UNUSUAL


def _past_attribute(text: Bytes, at: int) -> int:
    """A second could repeat the first, and one that starts with x could be xmlns."""
    if not _starts_a_name(text[at]) or text[at] == _X:
        return UNUSUAL
    at = _past_name(text, at, at)
    if text[at] != _EQUALS or (text[at + 1] != _QUOTE and text[at + 1] != _APOSTROPHE):
        return UNUSUAL
    end = at + 2
    while text[end] != text[at + 1]:
        if text[end] < _SPACE or text[end] == _OPEN:
            return UNUSUAL
        end += 1
    return _past_blanks(text, end + 1)


def _past_text(text: Bytes, at: int) -> int:
    while text[at] != _OPEN:
        if (text[at] < _SPACE and not _is_blank(text[at])) or (text[at] == _BRACKET and text[at + 1] == _BRACKET):
            return UNUSUAL
        at += 1
    return at


@Kernel
def list_elements(text: Bytes, deepest: int, out: Listed) -> int:
    """Of documents that each end in a zero byte. Return their count of elements, or UNUSUAL for any doubt or fault."""
    at, count, filled, depth, current = 0, 0, 0, 0, -1
    while at < len(text):
        start = at
        at = _past_text(text, at) if depth else _past_blanks(text, at)
        if at == UNUSUAL or text[at] != _OPEN:
            return UNUSUAL
        is_ended = text[at + 1] == _SLASH
        if is_ended:
            if depth == 0:
                return UNUSUAL
            end, at = at, _past_name(text, at + 2, out.name_starts[out.tag[current]])
        else:
            tag = _tag_at(text, at + 1, out.name_starts) if _starts_a_name(text[at + 1]) else UNUSUAL
            if tag == UNUSUAL or depth >= deepest or count == len(out.tag):
                return UNUSUAL
            out.parent[count], out.tag[count] = current, tag
            current, count, depth, end = count, count + 1, depth + 1, start
            at = _past_blanks(text, _past_name(text, at + 1, at + 1))
            if text[at] != _CLOSE and text[at] != _SLASH:
                at = _past_attribute(text, at)
            if at != UNUSUAL and text[at] == _SLASH:
                is_ended, at = True, at + 1
        if at == UNUSUAL or text[at] != _CLOSE:
            return UNUSUAL
        at += 1
        if not is_ended:
            continue
        if current == count - 1:
            for place in range(start, end):
                out.leaves[filled + place - start] = text[place]
            out.leaves[filled + end - start] = 0
            filled += end - start + 1
        current, depth = out.parent[current], depth - 1
        if depth == 0:
            at = _past_blanks(text, at) + 1
            if text[at - 1] != 0:
                return UNUSUAL
    return count
