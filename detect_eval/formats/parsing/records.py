"""A list of JSON objects, read column by column."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple, NoReturn

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints, Objects
from detect_eval.data import ragged
from detect_eval.data.attributes import Attributes
from detect_eval.data.capacity import ATTRIBUTES
from detect_eval.data.outlines import Outlines
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Table
from detect_eval.data.values import Converter, Ids, Labels
from detect_eval.errors import quote
from detect_eval.formats.parsing.source import Source

SCORE_FIELDS = ("score", "confidence", "conf", "probability", "prob")
# Of tracks. The scanner takes them as columns and forgets their order, so they are always the last attributes.
ID_FIELDS = ("track", "track_id", "tracker_id", "instance_id")


def folded_key(key: str) -> str:
    return key.strip().lower()


def keys_of(value: Any) -> set[str]:
    """The keys of a JSON object in lower case; none for any other value."""
    return set(map(folded_key, value)) if isinstance(value, dict) else set()


def field_of(value: Any, field: str) -> Any:
    """The field of a JSON object in any letter case, or None."""
    if not isinstance(value, dict):
        return None
    return (
        value[field]
        if field in value
        else next((item for key, item in value.items() if folded_key(key) == field), None)
    )


class Encoded(NamedTuple):
    """A column as ``values[places]``, so that a value which many records share need be converted only once."""

    values: list[Any]
    places: Ints | slice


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
    def whole(source: Source) -> "Records":
        """The file's one JSON object."""
        return Records([source.json], lambda _: source.name)

    @staticmethod
    def listed_in(source: Source) -> "Records":
        """Those of one JSON array, or of JSON Lines."""
        if isinstance(source.first_json, list):
            return Records(source.json, lambda row: f"{source.name}, record {row + 1}")
        offsets, rows = [offset for offset, _ in source.json_values], [value for _, value in source.json_values]
        lines = cache(lambda: source.lines_at(offsets))
        return Records(rows, lambda row: f"{source.name}, line {lines()[row]}")

    def __len__(self) -> int:
        return len(self.rows)

    def keys_in(self, row: int) -> list[str]:
        return list(self.rows[row])

    def has(self, field: str) -> bool:
        return field in map(folded_key, self._keys)

    def column(self, field: str) -> list[Any]:
        """None where a record lacks the field."""
        spellings = [key for key in self._keys if folded_key(key) == field]
        self._read.update(spellings)
        if not spellings:
            return [None] * len(self)
        key, *others = sorted(spellings, key=lambda key: key != field)
        column = self._values(key)
        for other in others:
            column = [own if value is None else value for value, own in zip(column, self._values(other), strict=True)]
        return column

    def encoded(self, field: str) -> Encoded:
        return Encoded(self.column(field), slice(None))

    def numbers(self, field: str) -> Floats:
        return self.convert.numbers(self.column(field), field)

    def sizes(self, prefix: str = "") -> Floats:
        return self.convert.sizes(self.column(f"{prefix}width"), self.column(f"{prefix}height"))

    def tuples(self, field: str, length: int, cure: str) -> Floats:
        return self.convert.tuples(self.required(field), length, field, cure)

    def outlines(self, field: str) -> Outlines:
        """From one ring a record."""
        return self.convert.outlines([None if ring is None else [ring] for ring in self.column(field)], field)

    def flags(self, field: str) -> Bools:
        if not self.has(field):
            return np.zeros(len(self), bool)
        values, places = self.encoded(field)
        return self.convert.flags(values, field)[places]

    def ids(self, field: str) -> Ids:
        values, places = self.encoded(field)
        distinct, used = self.convert.ids(values, field)
        # Values that were distinct already keep their places.
        return distinct, places if isinstance(places, np.ndarray) and len(distinct) == len(values) else used[places]

    def labels(self, field: str, noun: str = "") -> Labels:
        values, places = self.encoded(field)
        classes, labels = self.convert.labels(values, noun or field)
        return classes, labels[places]

    def boxes(self, field: str, *, xywh: bool, may_be_empty: bool = False, may_be_backwards: bool = False) -> Floats:
        given = [None if box == [] else box for box in self.column(field)] if may_be_empty else self.column(field)
        return self.convert.boxes(given, field, xywh=xywh, may_be_backwards=may_be_backwards)

    def required(self, field: str) -> list[Any]:
        column = self.column(field)
        if None in column:
            self.fail_for_lack_of(field, column.index(None))
        return column

    def fail_for_lack_of(self, field: str, row: int) -> NoReturn:
        self.convert.fail(row, f"{quote(field)} is missing. Add it, or remove the record.")

    def choices(self, field: str, known: Sequence[str], noun: str, default: str | None = None) -> list[str]:
        """Words in any letter case."""
        given = self.required(field) if default is None else [value or default for value in self.column(field)]
        words = [folded_key(word) if isinstance(word, str) else word for word in given]
        self.convert.require(words, known.__contains__, f"the {field} is {{}}. {noun} are: {', '.join(known)}.")
        return words

    def scores(self) -> Floats:
        """From the first of the usual fields for a score that any record has."""
        return self.numbers(next(filter(self.has, SCORE_FIELDS), "score"))

    def children(self, field: str, noun: str, lists: list[Any] | None = None) -> tuple["Records", Ints]:
        """The records listed under the field, or in the lists that stand for it, and the record that each is in."""
        lists = self.column(field) if lists is None else lists
        self.convert.require(lists, lambda value: value is None or type(value) is list, f"{field} is {{}}, not a list.")
        starts = ragged.starts_of([len(items or ()) for items in lists])

        def locate(item: int) -> str:
            parent = ragged.owner(starts, item)
            return f"{self.convert.locate(parent)}, {noun} {item - starts[parent] + 1}"

        return Records(list(chain.from_iterable(filter(None, lists))), locate), ragged.owners(starts)

    def attribute(self, key: str) -> Objects:
        return np.fromiter((row.get(key) for row in self.rows), object, len(self.rows))

    def attributes(self, without: Iterable[str] = ()) -> Attributes:
        """The fields that have not been read as columns."""
        return {key: self.attribute(key) for key in self._unread(without)}

    def nested_attributes(self, field: str) -> Attributes:
        """The fields of the object that each record holds under this one."""
        if not self.has(field):
            return {}
        nested = [value if isinstance(value, dict) else {} for value in self.column(field)]
        return Records(nested, self.convert.locate).attributes()

    def table(self, source: str, images: Images, image: Ints, shapes: Shapes, labels: Labels, **columns: Any) -> Table:
        """Unless they are given, the scores are from the usual field, and the attributes are all that is unread."""
        if "score" not in columns:
            columns["score"] = self.scores()
        if "attributes" not in columns:
            columns["attributes"] = self.attributes()
        return Table.of(source, images, image, shapes, classes=labels[0], label=labels[1], **columns)

    def _values(self, key: str) -> list[Any]:
        return [row.get(key) for row in self.rows]

    def _unread(self, without: Iterable[str]) -> list[str]:
        skipped = self._read.union(without)
        keys = [key for key in self._keys if key not in skipped and key not in ID_FIELDS]
        keys += [key for key in ID_FIELDS if key in self._keys and key not in skipped]
        if len(keys) > ATTRIBUTES.most:  # each gets a column as long as the file
            raise ATTRIBUTES.refusal(
                f"{self.convert.locate(0)} and later records have {len(keys):,} kinds of attribute"
            )
        return keys
