"""Groups of images: which rows of the tables each has, and how their answers are joined."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Bools, Ints
from detect_eval.data import ragged
from detect_eval.data.merging import stacked
from detect_eval.data.plan import Paired
from detect_eval.data.table import Table
from detect_eval.frozen import frozen


class Rows(Enum):
    """What an array has a row for, which says how it is cut into groups and joined again."""

    OBJECTS = auto()
    PREDICTIONS = auto()
    IMAGES = auto()
    ANY = auto()  # joined end to end
    OF_OBJECTS = auto()  # likewise, and its values are rows of objects
    OF_PREDICTIONS = auto()


# Of a tuple, that of each member or one for all.
Gives: TypeAlias = "Rows | tuple[Gives, ...]"
Column = tuple[Rows, NDArray[Any]]


@frozen
class Groups:
    """A group keeps its records in the order of the whole table."""

    rows: Mapping[Rows, list[NDArray[Any]]]

    @staticmethod
    def of(paired: Paired, of_image: Ints, count: int) -> "Groups":
        owners = {
            Rows.OBJECTS: of_image[paired.truth.image],
            Rows.PREDICTIONS: of_image[paired.predictions.image],
            Rows.IMAGES: of_image,
        }
        return Groups({rows: _narrowed(ragged.groups(owner, count)) for rows, owner in owners.items()})

    def above(self, kept: Bools) -> tuple["Groups", list[Bools]]:
        """With only these predictions; and which of its own each group keeps."""
        rows, places = self.rows[Rows.PREDICTIONS], np.cumsum(kept) - 1
        left = [places[own[kept[own]]] for own in rows]
        return Groups({**self.rows, Rows.PREDICTIONS: _narrowed(left)}), [kept[own] for own in rows]

    def own(self, place: int, columns: Sequence[Column]) -> list[NDArray[Any]]:
        return [column[self.rows[rows][place]] for rows, column in columns]

    def joined(self, parts: Sequence[Any], gives: Gives) -> Any:
        first = parts[0]
        if isinstance(first, tuple):
            layout = gives if isinstance(gives, tuple) else [gives] * len(first)
            return getattr(first, "_make", tuple)(map(self.joined, zip(*parts, strict=True), layout))
        if isinstance(first, Table):
            return stacked(parts, first)
        if gives in (Rows.OF_OBJECTS, Rows.OF_PREDICTIONS):
            rows = self.rows[Rows.OBJECTS if gives is Rows.OF_OBJECTS else Rows.PREDICTIONS]
            return np.concatenate(list(map(np.take, rows, parts)), dtype=np.int64)
        if gives is Rows.ANY:
            return np.concatenate(parts)
        whole = np.empty((sum(map(len, parts)), *first.shape[1:]), np.result_type(*parts))
        for own, part in zip(self.rows[cast("Rows", gives)], parts, strict=True):
            whole[own] = part
        return whole


def _narrowed(groups: list[Ints]) -> list[NDArray[Any]]:
    """A cluster's client holds these for every record."""
    kind = np.int32 if sum(map(len, groups)) < 2**31 else np.int64
    return [rows.astype(kind) for rows in groups]
