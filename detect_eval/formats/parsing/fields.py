"""Records whose fields are texts that come in one long list, as those of XML do."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from detect_eval.arrays import Ints, Objects
from detect_eval.data.refs import objects_of
from detect_eval.formats.parsing.records import Records


class Fields(NamedTuple):
    """Texts as written, each with its key and its record."""

    keys: list[str]
    key: Ints
    record: Ints
    value: Objects

    def of(self, records: Ints) -> "Fields":
        """For the records that theirs belong to."""
        return self._replace(record=records[self.record])

    def has(self, key: str) -> bool:
        return key in self.keys and self.keys.index(key) in self.key

    def over(self, defaults: "Fields") -> "Fields":
        keys = {key: code for code, key in enumerate(dict.fromkeys([*defaults.keys, *self.keys]))}
        key = np.concatenate([np.array([keys[key] for key in own.keys], np.int64)[own.key] for own in (defaults, self)])
        record, value = np.concatenate([defaults.record, self.record]), np.concatenate([defaults.value, self.value])
        order = np.argsort(record, kind="stable")
        return Fields(list(keys), key[order], record[order], value[order])


class FieldRecords(Records):
    """An empty text is None. Of a key that a record has twice, the last text counts."""

    def __init__(self, fields: Fields, count: int, locate: Callable[[int], str]) -> None:
        super().__init__([], locate)
        self._fields, self._count = fields, count
        firsts = np.full(len(fields.keys), len(fields.key))
        firsts[fields.key[::-1]] = np.arange(len(fields.key))[::-1]
        self._codes = {fields.keys[code]: code for code in fields.key[np.sort(firsts[firsts < len(fields.key)])]}
        self._keys = list(self._codes)

    def __len__(self) -> int:
        return self._count

    def attribute(self, key: str) -> Objects:
        return objects_of(self._values(key))

    def _values(self, key: str) -> list[Any]:
        column, chosen = np.full(self._count, None), self._fields.key == self._codes[key]
        column[self._fields.record[chosen]] = self._fields.value[chosen]
        return [(text and text.strip()) or None for text in column.tolist()]
