"""The fields that no figure needs. A reader may leave them unparsed until somebody looks."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from detect_eval.arrays import Objects

Attributes = Mapping[str, Objects]


class Deferred(Attributes):
    def __init__(self, keys: Sequence[str], make: Callable[[str], Objects]) -> None:
        self._columns: dict[str, Objects | None] = dict.fromkeys(keys)
        self._make = make

    def __getitem__(self, key: str) -> Objects:
        column = self._columns[key]
        if column is None:
            column = self._columns[key] = self._make(key)
        return column

    def __contains__(self, key: object) -> bool:
        return key in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (list(self.items()),)


def changed(attributes: Attributes, change: Callable[[Objects], Objects]) -> Attributes:
    """With the same change to each column."""
    if isinstance(attributes, Deferred):
        return Deferred(list(attributes), lambda key: change(attributes[key]))
    return {key: change(column) for key, column in attributes.items()}


def only(attributes: Attributes, keys: Collection[str]) -> Attributes:
    return {key: attributes[key] for key in attributes if key in keys}
