"""The small files that name classes: a class map, and a list of names for bare ids."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from detect_eval.data.values import as_id, as_name
from detect_eval.errors import InputError, quote
from detect_eval.formats.parsing.source import Source

PathLike = str | os.PathLike[str]
ClassMap = PathLike | Mapping[str, str]
ClassNames = PathLike | Sequence[str] | Mapping[Any, str]


def read_class_map(given: ClassMap) -> dict[str, str]:
    where, value = "--class-map", given
    if isinstance(given, str | os.PathLike):
        source = Source(Path(given))
        where, value = source.name, source.json
    if not isinstance(value, Mapping):
        raise InputError(f'{where}: a class map is a JSON object from name to name, such as {{"QRCode": "qr"}}.')
    return _as_names(value, where)


def read_class_names(given: ClassNames, flag: str) -> dict[str, str]:
    """From id, as text, to name. A list, or a text file with one name a line, counts from 0."""
    where = flag
    value: Any = given
    if isinstance(given, str | os.PathLike):
        source = Source(Path(given))
        where, value = source.name, source.json if source.is_json else _lines(source)
    names = _as_names(value if isinstance(value, Mapping) else dict(enumerate(value)), where)
    if not names:
        raise InputError(f"{where} names no class. Write one name a line, in the order of their ids from 0.")
    return names


def _lines(source: Source) -> list[str]:
    lines = [line.strip() for line in source.text.rstrip().splitlines()]
    if "" in lines:
        raise InputError(
            f"{source.name}, line {lines.index('') + 1}: the line is blank, so the ids of the later names are "
            "ambiguous. Remove it, or write a name for the unused id."
        )
    return lines


def _as_names(pairs: Mapping[Any, Any], where: str) -> dict[str, str]:
    for key, name in pairs.items():
        if as_id(name) is None or not str(name).strip():
            raise InputError(f"{where}: {quote(key)} has {quote(name)} where a class name is needed.")
    return {as_name(str(key).strip()): as_name(str(name).strip()) for key, name in pairs.items()}
