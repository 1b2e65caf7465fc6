"""A list of JSON objects, read column by column."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from detect_eval.arrays import Floats, Ints, Objects
from detect_eval.data import ragged
from detect_eval.data.values import Converter
from detect_eval.errors import quote
from detect_eval.formats.parsing.source import Source

SCORE_FIELDS = ("score", "confidence", "conf", "probability", "prob")


def _folded(key: str) -> str:
    return key.strip().lower()


def keys_of(value: Any) -> set[str]:
    """The keys of a JSON object in lower case; none for any other value."""
    return set(map(_folded, value)) if isinstance(value, dict) else set()


def field_of(value: Any, field: str) -> Any:
    """The field of a JSON object in any letter case, or None."""
    if not isinstance(value, dict):
        return None
    return (
        value[field] if field in value else next((item for key, item in value.items() if _folded(key) == field), None)
    )


class Records:
    """A field is found in any letter case, or ``Label`` would pass for an attribute and change the figures unseen."""

    def __init__(self, rows: list[Any], locate: Callable[[int], str]) -> None:
        self.rows = rows
        self.convert = Converter(locate)
        if not set(map(type, rows)) <= {dict}:
            self.convert.require(rows, lambda row: type(row) is dict, "expected a JSON object here, and found {}.")
        self._keys = list(dict.fromkeys(chain.from_iterable(rows)))
        self._read: set[str] = set()

    @staticmethod
    def listed_in(source: Source) -> "Records":
        """Those of one JSON array, or of JSON Lines."""
        if isinstance(source.first_json, list):
            return Records(source.json, lambda row: f"{source.name}, record {row + 1}")
        offsets, rows = [offset for offset, _ in source.json_values], [value for _, value in source.json_values]
        return Records(rows, lambda row: f"{source.name}, line {source.line_at(offsets[row])}")

    def __len__(self) -> int:
        return len(self.rows)

    def has(self, field: str) -> bool:
        return field in map(_folded, self._keys)

    def column(self, field: str) -> list[Any]:
        """None where a record lacks the field."""
        spellings = [key for key in self._keys if _folded(key) == field]
        self._read.update(spellings)
        if not spellings:
            return [None] * len(self.rows)
        key, *others = sorted(spellings, key=lambda key: key != field)
        column = [row.get(key) for row in self.rows]
        for other in others:
            column = [row.get(other) if value is None else value for value, row in zip(column, self.rows, strict=True)]
        return column

    def required(self, field: str) -> list[Any]:
        column = self.column(field)
        if None in column:
            self.convert.fail(column.index(None), f"{quote(field)} is missing. Add it, or remove the record.")
        return column

    def choices(self, field: str, known: Sequence[str], noun: str, default: str | None = None) -> list[str]:
        """Words in any letter case."""
        given = self.required(field) if default is None else [value or default for value in self.column(field)]
        words = [_folded(word) if isinstance(word, str) else word for word in given]
        self.convert.require(words, known.__contains__, f"the {field} is {{}}. {noun} are: {', '.join(known)}.")
        return words

    def scores(self) -> Floats:
        """From the first of the usual fields for a score that any record has."""
        field = next(filter(self.has, SCORE_FIELDS), "score")
        return self.convert.numbers(self.column(field), field)

    def children(self, lists: list[Any], field: str, noun: str) -> tuple["Records", Ints]:
        """The records in each record's list, and the record that each belongs to."""
        self.convert.require(lists, lambda value: value is None or type(value) is list, f"{field} is {{}}, not a list.")
        starts = ragged.starts_of([len(items or ()) for items in lists])

        def locate(item: int) -> str:
            parent = ragged.owner(starts, item)
            return f"{self.convert.locate(parent)}, {noun} {item - starts[parent] + 1}"

        return Records(list(chain.from_iterable(filter(None, lists))), locate), ragged.owners(starts)

    def attributes(self, without: Iterable[str] = ()) -> dict[str, Objects]:
        """The fields that have not been read as columns."""
        skipped = self._read.union(without)
        return {
            key: np.fromiter((row.get(key) for row in self.rows), object, len(self.rows))
            for key in self._keys
            if key not in skipped
        }

    def nested_attributes(self, field: str) -> dict[str, Objects]:
        """The fields of the object that each record holds under this one."""
        if not self.has(field):
            return {}
        nested = [value if isinstance(value, dict) else {} for value in self.column(field)]
        return Records(nested, self.convert.locate).attributes()
