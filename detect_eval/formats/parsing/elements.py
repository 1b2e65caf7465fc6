"""XML elements by tag, in any letter case and namespace."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from detect_eval.arrays import Bools, Ints, Objects
from detect_eval.data.refs import objects_of
from detect_eval.formats.parsing.records import Records


def tag_of(element: Element) -> str:
    return _folded(element.tag)


def children(element: Element, tag: str) -> list[Element]:
    return [child for child in element if tag_of(child) == tag]


def attributes(element: Element) -> dict[str, str]:
    return {key.lower(): value for key, value in element.attrib.items()}


def texts(element: Element) -> dict[str, str | None]:
    """The text of each child that has no children itself, with None for an empty one."""
    return {tag_of(child): (child.text or "").strip() or None for child in element if not len(child)}


class Children:
    """Those of many elements, as columns."""

    def __init__(self, parents: Sequence[Element]) -> None:
        self.elements: list[Element] = []
        for parent in parents:
            self.elements += parent[:]
        self.parent = np.repeat(np.arange(len(parents)), _lengths(parents))
        self.has_children = _lengths(self.elements) > 0
        written = [element.tag for element in self.elements]
        folded = {tag: _folded(tag) for tag in dict.fromkeys(written)}
        self._tags = {tag: code for code, tag in enumerate(dict.fromkeys(folded.values()))}
        codes = {tag: self._tags[own] for tag, own in folded.items()}
        self._codes = np.fromiter(map(codes.__getitem__, written), np.int64, len(written))

    def called(self, tag: str) -> Bools:
        return np.asarray(self._codes == self._tags.get(tag, -1))

    def where(self, keep: Bools) -> list[Element]:
        return list(compress(self.elements, keep.tolist()))

    def below(self, keep: Bools) -> "Children":
        return Children(self.where(keep))

    def firsts(self, tag: str) -> Bools:
        """The first so called in each parent."""
        rows, chosen = np.flatnonzero(self.called(tag)), np.zeros(len(self.parent), bool)
        chosen[rows[np.diff(self.parent[rows], prepend=-1) > 0]] = True
        return chosen

    def texts(self) -> "Fields":
        """As ``texts`` gives them for each parent."""
        leaves = ~self.has_children
        found = [(text.strip() or None) if (text := leaf.text) else None for leaf in self.where(leaves)]
        return Fields(list(self._tags), self._codes[leaves], self.parent[leaves], objects_of(found))


class Fields(NamedTuple):
    """Values, each with its key and its record."""

    keys: list[str]
    key: Ints
    record: Ints
    value: Objects

    def of(self, records: Ints) -> "Fields":
        """For the records that theirs belong to."""
        return self._replace(record=records[self.record])

    def over(self, defaults: "Fields") -> "Fields":
        keys = {key: code for code, key in enumerate(dict.fromkeys([*defaults.keys, *self.keys]))}
        key = np.concatenate([np.array([keys[key] for key in own.keys], np.int64)[own.key] for own in (defaults, self)])
        record, value = np.concatenate([defaults.record, self.record]), np.concatenate([defaults.value, self.value])
        order = np.argsort(record, kind="stable")
        return Fields(list(keys), key[order], record[order], value[order])


class FieldRecords(Records):
    """Of a key that a record has twice, the last value counts."""

    def __init__(self, fields: Fields, count: int, locate: Callable[[int], str]) -> None:
        super().__init__([], locate)
        self._fields, self._count = fields, count
        self._codes = {fields.keys[code]: code for code in dict.fromkeys(fields.key.tolist())}
        self._keys = list(self._codes)

    def __len__(self) -> int:
        return self._count

    def attribute(self, key: str) -> Objects:
        column, chosen = np.full(self._count, None), self._fields.key == self._codes[key]
        column[self._fields.record[chosen]] = self._fields.value[chosen]
        return column

    def _values(self, key: str) -> list[Any]:
        return list(self.attribute(key).tolist())


def _lengths(elements: Sequence[Element]) -> Ints:
    return np.fromiter(map(len, elements), np.int64, len(elements))


def _folded(tag: str) -> str:
    return tag.rpartition("}")[2].lower()
