"""Scanned columns in the guise of ``Records``, so that one reader serves both."""

import json
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Bools, Bytes, Floats, Ints, Objects, all_zero, no_numbers
from detect_eval.data import ragged
from detect_eval.data.attributes import Attributes, Deferred
from detect_eval.data.outlines import Outlines
from detect_eval.data.refs import objects_of
from detect_eval.data.shapes import Shapes
from detect_eval.data.values import Converter, known_sizes
from detect_eval.formats.parsing.records import Encoded, Records, folded_key
from detect_eval.formats.parsing.source import paused_gc
from detect_eval.formats.scanning.columns import Columns, no_streams
from detect_eval.formats.scanning.schema import Unscannable
from detect_eval.frozen import frozen
from detect_eval.kernels.scanner import records as kinds
from detect_eval.kernels.scanner.numbers import FAILED
from detect_eval.kernels.scanner.values import ABSENT, NO_TOKEN, OF_NUMBERS

_FIRST_ROOM = 1 << 12


def _give_up(_: int) -> str:
    """Locating a record is the first step of every error."""
    raise Unscannable


@frozen
class Lists:
    """A field whose values have no fixed size. The first three columns have a row for each record."""

    size: Ints  # of its numbers or characters
    inner: Ints  # how many lists it holds
    form: Ints
    numbers: Floats
    lengths: Ints  # of the inner lists
    characters: Bytes

    @property
    def are_points(self) -> Bools:
        """The records that hold lists of two numbers, and no other."""
        others = ragged.starts_of(self.lengths != 2)[ragged.starts_of(self.inner)]
        return np.asarray((self.inner > 0) & (np.diff(others) == 0))

    def outlines(self, is_one_ring: Bools) -> Outlines:
        """In the other records each inner list is a ring, unless it is empty."""
        if not len(self.numbers):
            return Outlines.none(len(self.size))
        listed = np.where(is_one_ring, 1, self.inner)
        lengths = np.repeat(self.size, listed)
        lengths[np.repeat(~is_one_ring, listed)] = self.lengths[np.repeat(~is_one_ring, self.inner)]
        if (lengths % 2).any():
            raise Unscannable
        record_starts = ragged.starts_of(lengths > 0)[ragged.starts_of(listed)]
        ring_starts = ragged.starts_of(lengths[lengths > 0] // 2)
        return Outlines(self.numbers.reshape(-1, 2), ring_starts, np.zeros(len(ring_starts) - 1, bool), record_starts)


class _Others:
    """The members that the schema has no field for. They are parsed only if asked for."""

    def __init__(self, pieces: list[tuple[Ints, str]], count: int) -> None:
        self._pieces, self._count = pieces, count

    @cached_property
    def records(self) -> Records:
        rows = np.full(self._count, {}, object)
        with paused_gc():
            for places, text in self._pieces:
                rows[places] = objects_of(json.loads(f"[{text}]"))
        return Records(rows.tolist(), _give_up)

    def attribute(self, key: str) -> Objects:
        return self.records.attribute(key)


def _attribute(scanned: Mapping[str, Encoded], others: _Others, key: str) -> Objects:
    return objects_of(scanned[key].values)[scanned[key].places] if key in scanned else others.attribute(key)


class ScannedRecords(Records):
    def __init__(self, columns: Columns) -> None:
        self.convert = Converter(_give_up)
        self._columns, self._fields = columns, columns.schema.fields
        self._scanned = {self._fields[field].key: field for field in columns.cells}
        self._keys, self._read = [*self._scanned, *columns.other_keys], set()
        self._others = _Others(columns.others, columns.length)

    def __len__(self) -> int:
        return self._columns.length

    def keys_in(self, row: int) -> list[str]:
        raise Unscannable

    def column(self, field: str) -> list[Any]:
        values, places = self.encoded(field)
        column: list[Any] = objects_of(values)[places].tolist()
        return column

    def encoded(self, field: str) -> Encoded:
        cells = self._cells(field, kinds.TOKEN)
        if cells is None:
            if not self.has(field):
                return Encoded([None], all_zero(len(self)))
            return self._others.records.encoded(field)
        codes, places = _distinct(cells.ravel())
        values, listed = codes.astype(object), codes <= NO_TOKEN
        values[listed] = objects_of([None, *self._columns.tokens])[NO_TOKEN - codes[listed]] if listed.any() else None
        return Encoded(values.tolist(), places)

    def numbers(self, field: str) -> Floats:
        cells = self._cells(field, kinds.NUMBER)
        if cells is None:
            return super().numbers(field) if self.has(field) else no_numbers(len(self))
        return cells.ravel()

    def sizes(self, prefix: str = "") -> Floats:
        return super().sizes(prefix) if prefix else known_sizes(self.numbers("width"), self.numbers("height"))

    def tuples(self, field: str, length: int, cure: str = "") -> Floats:
        """NaN where a record lacks the field."""
        cells = self._cells(field, kinds.TUPLE, kinds.TUPLE_OR_EMPTY)
        if cells is None and self.has(field):
            raise Unscannable
        return np.full((len(self), length), np.nan) if cells is None else cells

    def boxes(self, field: str, *, xywh: bool, may_be_empty: bool = False, may_be_backwards: bool = False) -> Floats:
        """A negative side is left to the plain reader."""
        boxes = self.tuples(field, 4)
        if self.has(field):
            self.convert.check_sides(Shapes.from_boxes(boxes, xywh=xywh), field)
        return boxes

    def outlines(self, field: str) -> Outlines:
        lists = self.lists(field)
        is_ring = (lists.form == OF_NUMBERS) & (lists.size > 0) & ((lists.inner == 0) | lists.are_points)
        if not (is_ring | (lists.form == ABSENT)).all():
            raise Unscannable
        return lists.outlines(np.ones(len(self), bool))

    def lists(self, field: str) -> Lists:
        cells, columns = self._cells(field, kinds.LIST), self._columns
        if cells is None and self.has(field):
            raise Unscannable
        size, inner, form = np.zeros((3, len(self)), np.int64) if cells is None else cells.T
        streams = no_streams() if cells is None else columns.streams[self._scanned[field]]
        return Lists(size, inner, form, *(stream.finished() for stream in streams))

    def nested(self, field: str) -> tuple["ScannedRecords", Ints]:
        """The records within the field, and how many there are in each value whose form is above 0."""
        place = [known.key for known in self._fields].index(field)
        schema = self._fields[place].nested
        assert schema is not None
        counts = np.concatenate([np.empty(0, np.int64), *self._columns.nested_counts[place]])
        return ScannedRecords(self._columns.nested.get(place) or Columns(schema)), counts

    def attributes(self, without: Iterable[str] = ()) -> Attributes:
        keys = self._unread(without)
        scanned = {key: self.encoded(key) for key in keys if key in self._scanned}
        return Deferred(keys, partial(_attribute, scanned, self._others)) if keys else {}

    def _cells(self, field: str, *wanted: int) -> NDArray[Any] | None:
        """None where the field is absent or among the other members, as it is in another letter case."""
        spellings = [key for key in self._keys if folded_key(key) == field]
        self._read.update(spellings)
        if field not in self._scanned:
            return None
        if len(spellings) > 1 or self._fields[self._scanned[field]].kind not in wanted:
            raise Unscannable
        return self._columns.cells[self._scanned[field]].finished()


def _distinct(codes: Ints) -> tuple[Ints, Ints]:
    """In order of first use, and each one's place among them."""
    room, places = _FIRST_ROOM, np.empty(len(codes), np.int64)
    while True:
        distinct = np.empty(room, np.int64)
        if (count := kinds.number_distinct(codes, np.zeros(2 * room, np.int64), distinct, places)) != FAILED:
            return distinct[:count], places
        room *= 32
