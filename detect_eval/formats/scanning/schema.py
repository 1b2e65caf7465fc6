"""The fields that a reader wants as columns."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detect_eval.data import ragged
from detect_eval.kernels.bits import WORD
from detect_eval.kernels.scanner import records as kinds
from detect_eval.kernels.scanner.values import NO_TOKEN


class Unscannable(Exception):
    """The file is one for the plain reader."""


@dataclass(frozen=True)
class Field:
    key: str  # of at most 14 letters
    kind: int
    blank: tuple[float, ...]  # its cells in a record that lacks it
    nested: "Schema | None" = None  # for the objects that it holds

    @staticmethod
    def number(key: str) -> "Field":
        return Field(key, kinds.NUMBER, (math.nan,))

    @staticmethod
    def numbers(key: str, count: int, *, may_be_empty: bool = False) -> "Field":
        return Field(key, kinds.TUPLE_OR_EMPTY if may_be_empty else kinds.TUPLE, (math.nan,) * count)

    @staticmethod
    def token(key: str) -> "Field":
        """Any value, best one that many records share."""
        return Field(key, kinds.TOKEN, (NO_TOKEN,))

    @staticmethod
    def lists(key: str, nested: "Schema | None" = None) -> "Field":
        return Field(key, kinds.LIST, (0, 0, 0), nested)

    @staticmethod
    def unused(key: str) -> "Field":
        return Field(key, kinds.UNUSED, (0,))


@dataclass(frozen=True, eq=False)
class Schema:
    """The fields are tried in this order, so the usual ones should be first. Other members become attributes."""

    fields: Sequence[Field]
    is_single: bool = False  # as the value of a field: one object, and not a list of them

    @cached_property
    def packed(self) -> kinds.Fields:
        keys = [json.dumps(field.key).encode() for field in self.fields]
        words = b"".join(part.ljust(2 * WORD, b"\0") for key in keys for part in (key, b"\xff" * len(key)))
        return kinds.Fields(
            np.frombuffer(words, "<i8").astype(np.int64).reshape(len(keys), 4),
            np.array(list(map(len, keys)), np.int64),
            np.array([field.kind for field in self.fields], np.int64),
            1 + ragged.starts_of([len(field.blank) for field in self.fields]),
            np.array([0, *(cell for field in self.fields for cell in field.blank)], np.float64),
        )

    def cells_of(self, field: int) -> slice:
        return slice(*self.packed.cells[field : field + 2])
