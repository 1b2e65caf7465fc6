"""Objects and false alarms as they are listed: each with its image, its class and its place."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from detect_eval.analysis.snapshot import Snapshot
from detect_eval.arrays import Bools, Floats, Ints, Objects
from detect_eval.data.ordering import sorted_by
from detect_eval.data.refs import objects_of
from detect_eval.metrics.section import Section


@dataclass(frozen=True)
class Located(Section):
    image: str
    label: str | None
    xyxy: tuple[float, ...]  # NaN where only texts are matched


Kind = TypeVar("Kind", bound=Located, covariant=True)


class Listed(Sequence[Kind]):
    """A column for each field. There can be as many as predictions, so an item is made only when it is read."""

    def __init__(self, kind: type[Kind], columns: Mapping[str, NDArray[Any]], origins: Ints | None = None) -> None:
        self._kind, self.columns = kind, columns
        self.origins = np.arange(len(self)) if origins is None else origins  # each one's place before any sorting

    @classmethod
    def of(cls, kind: type[Kind], items: Sequence[Kind]) -> "Listed[Kind]":
        if isinstance(items, Listed):
            return items
        columns = {field.name: objects_of([getattr(item, field.name) for item in items]) for field in fields(kind)}
        return cls(kind, columns | {"xyxy": np.array(columns["xyxy"].tolist()).reshape(-1, 4)})

    def __len__(self) -> int:
        return len(self.columns["image"])

    @overload
    def __getitem__(self, rows: int) -> Kind: ...
    @overload
    def __getitem__(self, rows: slice | Ints | Bools) -> "Listed[Kind]": ...
    def __getitem__(self, rows: int | slice | Ints | Bools) -> "Kind | Listed[Kind]":
        if isinstance(rows, int):
            return next(iter(self[np.array([rows])]))
        return Listed(self._kind, {name: column[rows] for name, column in self.columns.items()}, self.origins[rows])

    def __iter__(self) -> Iterator[Kind]:
        images, labels, places, *others = (column.tolist() for column in self.columns.values())
        return map(self._kind, images, labels, map(tuple, places), *others)


def texts_at(run: Snapshot, rows: Ints, *, of_objects: bool) -> Objects:
    """None where there is none."""
    if run.texts is None:
        return np.full(len(rows), None)
    texts = (run.texts.expected if of_objects else run.texts.predicted)[rows]
    return np.where(texts == "", np.array(None), texts)


def located(
    kind: type[Kind], run: Snapshot, image: Ints, label: Ints, places: Floats, *others: NDArray[Any]
) -> Listed[Kind]:
    """One for each row, by image and place. ``others`` are the columns of the kind's own fields."""
    places = places.round(run.decimals) + 0.0  # which turns -0 into 0
    # NO_CLASS is -1, which picks the entry at the end.
    shown = np.full_like(places, np.nan) if run.by_text else places
    columns = objects_of(run.images)[image], objects_of([*run.classes, None])[label], shown, *others
    items = Listed(kind, {field.name: column for field, column in zip(fields(kind), columns, strict=True)})
    return items[
        sorted_by(run.image_ranks[image], len(run.images), *places.T, last=lambda rows: map(repr, items[rows]))
    ]
