"""The fields that a reader wants as columns."""

import json
import math
from collections.abc import Sequence

import numpy as np

from detect_eval.data import ragged
from detect_eval.frozen import frozen, frozen_entity
from detect_eval.kernels.bits import WORD
from detect_eval.kernels.scanner import records as kinds
from detect_eval.kernels.scanner.values import NO_TOKEN


class Unscannable(Exception):
    """The file is one for the plain reader."""


@frozen
class Field:
    key: str  # of at most 14 letters
    kind: int
    blank: float  # its cells in a record that lacks it
    width: int = 1  # how many cells it has
    nested: "Schema | None" = None  # for the objects that it holds

    @staticmethod
    def number(key: str) -> "Field":
        return Field(key, kinds.NUMBER, math.nan)

    @staticmethod
    def numbers(key: str, count: int, *, may_be_empty: bool = False) -> "Field":
        return Field(key, kinds.TUPLE_OR_EMPTY if may_be_empty else kinds.TUPLE, math.nan, count)

    @staticmethod
    def token(key: str) -> "Field":
        """Any value, best one that many records share."""
        return Field(key, kinds.TOKEN, NO_TOKEN)

    @staticmethod
    def lists(key: str, nested: "Schema | None" = None) -> "Field":
        return Field(key, kinds.LIST, 0, 4, nested)

    @staticmethod
    def unused(key: str) -> "Field":
        return Field(key, kinds.UNUSED, 0)


@frozen_entity
class Schema:
    """The fields are tried in this order, so the usual ones should be first. Other members become attributes."""

    fields: Sequence[Field]
    is_single: bool = False  # as the value of a field: one object, and not a list of them

    def cells_for(self, rows: int) -> kinds.Cells:
        """The table of fields has one more row, which stands for the start of a record."""
        table = np.zeros((len(self.fields) + 1, kinds.FACTS), np.int64)
        for facts, field in zip(table, self.fields, strict=False):
            key = json.dumps(field.key).encode()
            words = np.frombuffer(b"".join(part.ljust(2 * WORD, b"\0") for part in (key, b"\xff" * len(key))), "<i8")
            facts[: len(words) + 3] = *words, len(key), field.kind, field.width
        table[:, kinds.FIRST] = rows * ragged.starts_of([field.width for field in self.fields])
        blank = np.array([field.blank for field in self.fields], np.float64)
        return kinds.Cells(table.ravel(), blank, np.empty(table[-1, kinds.FIRST]), np.empty(rows, bool))
