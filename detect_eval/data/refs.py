"""How files refer to images and classes: by name, by id, or both."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from detect_eval.arrays import Bools, Ints, Objects
from detect_eval.frozen import frozen_entity

Key = TypeVar("Key", bound=Hashable)

UNKNOWN, AMBIGUOUS = -1, -2


def places_of(keys: Iterable[Key]) -> dict[Key, int]:
    """Each key's place in the list, or AMBIGUOUS if it has several."""
    listed = list(keys)
    places = dict(zip(listed, range(len(listed)), strict=True))
    if len(places) < len(listed):
        places.update((key, AMBIGUOUS) for key, uses in Counter(listed).items() if uses > 1)
    return places


def coded(keys: Collection[Key]) -> tuple[list[Key], Ints]:
    """The distinct ones in order of first use, and the place of each key among them."""
    places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    return list(places), np.fromiter(map(places.__getitem__, keys), np.int64, len(keys))


class Ref(NamedTuple):
    name: str | None
    id: int | str | None = None

    @property
    def text(self) -> str:
        return str(self.id) if self.name is None else self.name


def objects_of(values: Sequence[Any]) -> Objects:
    return np.fromiter(values, object, len(values))


@frozen_entity
class Refs:
    """Many of them as two columns, as a data set can have a million images."""

    names: Objects
    ids: Objects

    @staticmethod
    def of(refs: Iterable[Ref]) -> "Refs":
        if isinstance(refs, Refs):
            return refs
        listed = list(refs)
        return Refs(objects_of([ref.name for ref in listed]), objects_of([ref.id for ref in listed]))

    @staticmethod
    def of_ids(ids: Sequence[int | str | None]) -> "Refs":
        return Refs(np.full(len(ids), None), objects_of(ids))

    @staticmethod
    def concatenate(parts: Sequence["Refs"]) -> "Refs":
        filled = [part for part in parts if len(part)] or parts[:1]
        if len(filled) == 1:
            return filled[0]
        return Refs(np.concatenate([part.names for part in filled]), np.concatenate([part.ids for part in filled]))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, row: int | np.integer[Any]) -> Ref:
        return Ref(self.names[row], self.ids[row])

    def __iter__(self) -> Iterator[Ref]:
        return map(Ref, self.names, self.ids)

    def take(self, rows: Ints) -> "Refs":
        taken = Refs(self.names[rows], self.ids[rows])
        if (numbers := vars(self).get("numbers")) is not None:
            vars(taken)["numbers"] = numbers[rows]
        return taken

    def where(self, keep: Bools) -> "Refs":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def places_by_id(self, wanted: "Refs") -> Ints:
        """Where the id of each wanted one is among these, or UNKNOWN, or AMBIGUOUS. 7 and "7" are one id."""
        if self.numbers is None or wanted.numbers is None or not (len(self) and self.have_distinct_ids):
            places = places_of(None if value is None else str(value) for value in self.ids)
            return np.array([UNKNOWN if id is None else places.get(str(id), UNKNOWN) for id in wanted.ids], np.int64)
        order, asked = np.argsort(self.numbers), np.argsort(wanted.numbers)
        found = np.empty(len(wanted), np.int64)
        found[asked] = order[np.searchsorted(self.numbers[order], wanted.numbers[asked]).clip(max=len(self) - 1)]
        return np.where(self.numbers[found] == wanted.numbers, found, UNKNOWN)

    @cached_property
    def is_named(self) -> Bools:
        return np.asarray(np.not_equal(self.names, np.array(None)))

    @cached_property
    def texts(self) -> Objects:
        """Each name, or else the id."""
        if self.is_named.all():
            return self.names
        texts, bare = self.names.copy(), ~self.is_named
        texts[bare] = objects_of(list(map(str, self.ids[bare])))
        return texts

    @cached_property
    def numbers(self) -> Ints | None:
        """The ids, if all are whole numbers of a usual size."""
        with suppress(OverflowError):
            if set(map(type, self.ids)) <= {int}:
                return self.ids.astype(np.int64)
        return None

    def id_ranks(self) -> Ints:
        """The place of each id in the COCO API's order: as numbers if all are, else as text. All 0 if one lacks it."""
        ids = self.ids
        if self.numbers is not None:
            return np.unique(self.numbers, return_inverse=True)[1]
        if None in ids:
            return np.zeros(len(ids), np.int64)
        keys = ids if set(map(type, ids)) == {int} else objects_of(list(map(str, ids)))
        return np.unique(keys, return_inverse=True)[1]

    @cached_property
    def have_distinct_ids(self) -> bool:
        if self.numbers is not None:
            return bool(np.diff(np.sort(self.numbers)).all())
        return len(set(map(str, self.ids))) == len(self)
