"""JSON as ``json.dumps`` indents it. That takes a microsecond for each token, and this takes a column at a time."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

# No text of a number or of a string holds a line break.
_on_lines = json.JSONEncoder(allow_nan=False, separators=("\n", ": ")).encode


def json_text(report: Mapping[str, Any]) -> str:
    return "".join(chain(_pieces(report, "\n"), "\n"))


def _pieces(value: Any, margin: str) -> Iterator[str]:
    if not value or not isinstance(value, dict | list | tuple):
        return iter([_on_lines(value)])
    if isinstance(value, dict):
        members, leads, closing = list(value.values()), [_leads("{", margin), iter(_keys(value))], "}"
    else:
        members, leads, closing = list(value), [_leads("[", margin)], "]"
    if columns := _columns(members, margin + " "):
        return chain(chain.from_iterable(zip(*leads, *columns, strict=False)), [margin + closing])
    each = (chain(lead, _pieces(member, margin + " ")) for member, *lead in zip(members, *leads, strict=False))
    return chain(chain.from_iterable(each), [margin + closing])


def _columns(values: Sequence[Any], margin: str) -> list[Iterable[str]]:
    """The first piece of each value, then the second, and so on. Empty unless the values are alike."""
    kinds, first = set(map(type, values)), values[0]
    if not any(issubclass(kind, dict | list | tuple) for kind in kinds):
        return [_singles(values, kinds)]
    if kinds != {dict} or len(values) < 2 or not first or len(set(map(tuple, values))) > 1:
        return []
    columns: list[Iterable[str]] = []
    for key, lead, text in zip(first, _leads("{", margin), _keys(first), strict=False):
        members = [value[key] for value in values]
        own = _columns(members, margin + " ") or [["".join(_pieces(member, margin + " ")) for member in members]]
        columns += repeat(lead + text), *own
    return [*columns, repeat(margin + "}")]


def _singles(values: Sequence[Any], kinds: set[type]) -> list[str]:
    # Floats are slow to write, and ratios of small counts repeat. As keys, 1 and 1.0 would be one, as the zeros are.
    if float not in kinds or not kinds <= {float, type(None)}:
        return _on_lines(values)[1:-1].split("\n")
    distinct = list(set(values))
    texts = dict(zip(distinct, _on_lines(distinct)[1:-1].split("\n"), strict=True))
    return [repr(value) if value == 0 else texts[value] for value in values]


def _leads(opening: str, margin: str) -> Iterator[str]:
    """What comes before each member."""
    return chain([f"{opening}{margin} "], repeat(f",{margin} "))


def _keys(members: Mapping[Any, Any]) -> list[str]:
    """Each with its colon."""
    return _on_lines(dict.fromkeys(members, 0))[1:-2].split("0\n")
