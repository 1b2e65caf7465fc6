"""JSON as ``json.dumps`` indents it. That takes a microsecond for each token, and this takes a column at a time."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

# No text of a number or of a string holds a line break.
_on_lines = json.JSONEncoder(allow_nan=False, separators=("\n", ": ")).encode


def json_text(report: Mapping[str, Any]) -> str:
    (text,) = _texts([report], "\n")
    return text + "\n"


def _texts(values: Sequence[Any], margin: str) -> Iterable[str]:
    """Of one value or more, which stand at the same depth."""
    kinds, inner = set(map(type, values)), margin + " "
    if not any(issubclass(kind, dict | list | tuple) for kind in kinds):
        return _on_lines(values)[1:-1].split("\n")
    first = values[0]
    if len(values) > 1:
        if kinds != {dict} or not first or len(set(map(tuple, values))) > 1:
            return [text for value in values for text in _texts([value], margin)]
        template = _enclosed("{}", [key.replace("%", "%%") + "%s" for key in _keys(first)], margin)
        columns = (_texts([value[key] for value in values], inner) for key in first)
        return map(template.__mod__, zip(*columns, strict=True))
    if not first:
        return [_on_lines(first)]
    if isinstance(first, dict):
        return [_enclosed("{}", map(str.__add__, _keys(first), _texts(list(first.values()), inner)), margin)]
    return [_enclosed("[]", _texts(first, inner), margin)]


def _keys(members: Mapping[Any, Any]) -> list[str]:
    """Each with its colon."""
    return (_on_lines(dict.fromkeys(members, 0))[1:-2]).split("0\n")


def _enclosed(brackets: str, members: Iterable[str], margin: str) -> str:
    return f"{brackets[0]}{margin} {f',{margin} '.join(members)}{margin}{brackets[1]}"
