"""The values of a detector's settings: as the command line spells them, as a library needs them, and in a name."""

import ast
import math
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from enum import Enum
from numbers import Integral, Real
from typing import Any

from detect_eval.adapters.values import plain
from detect_eval.data.symbologies import symbology_of
from detect_eval.data.values import letters_of
from detect_eval.errors import InputError, option, quote

Convert = Callable[[Any], Any]  # raises a ValueError that says what the value must be

_WORDS = {"true": True, "false": False, "none": None, "null": None}
_SWITCHES = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_PIECE = re.compile(r"""(?<!\w)(?:"[^"]*"|'[^']*')|.""", re.DOTALL)


class Written(str):
    """A value from the command line, whose type is not yet known."""


def from_flags(flags: Iterable[str]) -> dict[str, Any]:
    """From each NAME=VALUE,VALUE. A name with several values has them as a list."""
    values: dict[str, list[Written]] = {}
    for flag in flags:
        name, _, text = flag.partition("=")
        own = _split(text)
        if not name.strip() or not all(own):
            raise InputError(f"{option('set')} is {quote(flag)}. Give NAME=VALUE, or NAME=VALUE,VALUE for a run each.")
        values.setdefault(name.strip(), []).extend(map(Written, own))
    return {name: own if len(own) > 1 else own[0] for name, own in values.items()}


def _split(text: str) -> list[str]:
    """At the commas that are in neither brackets nor quotes."""
    values, depth = [""], 0
    for piece in _PIECE.findall(text):
        depth += (piece in "([{") - (piece in ")]}")
        if piece == "," and depth <= 0:
            values.append("")
        else:
            values[-1] += piece
    return [value.strip() for value in values]


def converted(value: Any, convert: Convert) -> list[Any]:
    """For a setting that takes no list, [A,B] is two values, as in Python."""
    try:
        return [convert(value)]
    except ValueError:
        if not (isinstance(value, Written) and value[0] + value[-1] == "[]" and all(items := _split(value[1:-1]))):
            raise
    return [convert(Written(item)) for item in items]


def literal(text: str) -> Any:
    """A size, a word such as true, or what Python would read. Anything else is text."""
    if sides := re.fullmatch(r"(\d+)[x×](\d+)", text):
        return int(sides[1]), int(sides[2])
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return ast.literal_eval(text)
    return str(text)


def in_a_name(value: Any) -> str:
    value = plain(value)
    if not isinstance(value, list):
        return str(value)
    return ("x" if len(value) == 2 and all(type(item) is int for item in value) else "+").join(map(in_a_name, value))


def switch(value: Any) -> bool:
    if (known := _SWITCHES.get(str(value).lower())) is None:
        raise ValueError("true or false")
    return known


def _read(value: Any) -> Any:
    return plain(literal(value) if isinstance(value, str) else value)


def _is_a(kind: type, value: Any) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def number(wanted: str, holds: Callable[[float], bool]) -> Convert:
    def convert(given: Any) -> float:
        value = _read(given)
        if not (_is_a(Real, value) and abs(value) < math.inf and holds(value)):
            raise ValueError(f"a number {wanted}")
        return float(value)

    return convert


def count(given: Any) -> int:
    value = _read(given)
    if not (_is_a(Integral, value) and 0 <= value < 2**31):
        raise ValueError("a whole number from 0 up")
    return int(value)


def size(given: Any) -> tuple[int, int]:
    """One number is the side of a square."""
    value = _read(given)
    try:
        width, height = map(count, value if isinstance(value, list) else [value] * 2)
    except ValueError:
        raise ValueError("a width and a height in pixels, such as 30x30") from None
    return width, height


def member_of(kind: type[Enum]) -> Convert:
    members: Mapping[str, Enum] = {name: own for name, own in kind.__members__.items() if name != "NONE"}
    by_name = {letters_of(name): own for name, own in members.items()}
    by_symbology = {symbology_of(name): own for name, own in reversed(by_name.items()) if symbology_of(name)}

    def convert(value: Any) -> Enum:
        if isinstance(value, kind):
            return value
        member = by_name.get(letters_of(str(value).rpartition(".")[2]), by_symbology.get(symbology_of(str(value))))
        if member is None:
            raise ValueError(f"one of {', '.join(members)}")
        return member

    return convert


def several(convert: Convert) -> Convert:
    """A value that is itself a list, such as the formats to look for."""

    def convert_each(value: Any) -> tuple[Any, ...]:
        if isinstance(value, str):
            value = [item.strip(" '\"") for item in re.split(r"[+|,]", value.strip("()[] ,"))]
        try:
            return tuple(map(convert, (list(value) if isinstance(value, Iterable) else [value]) or [None]))
        except ValueError as error:
            raise ValueError(f"{error}; or several, joined by +") from None

    return convert_each


def like(default: Any, annotation: Any) -> Convert:
    """For a keyword of a user's function. Only text from the command line is changed."""

    def is_a(*kinds: type) -> bool:
        return type(default) in kinds or any(annotation is kind or annotation == kind.__name__ for kind in kinds)

    def convert(given: Any) -> Any:
        if not isinstance(given, Written):
            return given
        value = literal(given)
        if given[0] in "'\"" or (value is None and not is_a(str)):
            return value
        if isinstance(default, Enum):
            return member_of(type(default))(given)
        if is_a(bool):
            return switch(given)
        if is_a(int, float) and isinstance(value, str):
            try:
                return float(value)
            except ValueError:
                raise ValueError("a number, or text in quotes of its own") from None
        return str(given) if is_a(str) else value

    return convert
