"""Turns columns of raw values into arrays, or into an error that names the record.

Whole columns are converted at once. They are walked value by value only to find a fault.
"""

import json
import unicodedata
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NoReturn

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints, Objects
from detect_eval.data import ragged
from detect_eval.data.outlines import Outlines
from detect_eval.data.refs import Ref, coded
from detect_eval.data.shapes import LARGEST_COORDINATE, Shapes
from detect_eval.data.table import NO_CLASS
from detect_eval.errors import InputError, quote
from detect_eval.frozen import frozen

_FLAG_WORDS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}
_NUMBER_TYPES = {int, float, str}

Ids = tuple[list[int | str | None], Ints]  # the distinct ones in order of first use, and each record's place among them
Labels = tuple[tuple[Ref, ...], Ints]  # the classes, and each record's place among them or NO_CLASS


def as_flag(value: object) -> bool | None:
    """True or false as people write them, or None for anything else."""
    if isinstance(value, str):
        return _FLAG_WORDS.get(value.strip().lower())
    return bool(value) if isinstance(value, int | float) and value in (0, 1) else None


def as_id(value: object) -> int | str | None:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, int | str) and not isinstance(value, bool) else None


def as_name(text: str) -> str:
    """Text in one Unicode form, since systems differ on whether an accent is a character of its own."""
    return unicodedata.normalize("NFC", text)


def as_texts(column: Objects | None, count: int) -> Objects:
    """The values of an attribute as text, so that 7, 7.0 and "7" are one. Empty where there is none."""
    if column is None:
        return np.full(count, "", object)
    values = column.tolist()
    is_plain = set(map(type, values)) <= {str} and unicodedata.is_normalized("NFC", "\n".join(values))
    return column.astype(object) if is_plain else np.asarray(np.frompyfunc(_as_text, 1, 1)(column))


def _as_text(value: object) -> str:
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
    if value is None or value != value:
        return ""
    return as_name(str(value if as_id(value) is None else as_id(value)))


def folded(text: str) -> str:
    """Text without the differences of letter case, width and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def letters_of(text: str) -> str:
    return "".join(filter(str.isalnum, folded(text)))


def known_sizes(widths: Floats, heights: Floats) -> Floats:
    """Tools write 0, -1 or nothing for a size that they do not know."""
    sizes = np.stack([widths, heights], axis=1)
    sizes[~((widths >= 1) & (heights >= 1))] = np.nan
    return sizes


def _is_number(value: Any) -> bool:
    try:
        return type(value) in _NUMBER_TYPES and abs(float(value)) <= LARGEST_COORDINATE
    except (ValueError, OverflowError):
        return False


@frozen
class Converter:
    """Converts the columns of one list of records. None in a column means that the record lacks the field."""

    locate: Callable[[int], str]

    def fail(self, row: int, problem: str) -> NoReturn:
        raise InputError(f"{self.locate(row)}: {problem}")

    def require(self, values: Sequence[Any], good: Callable[[Any], bool], problem: str) -> None:
        """Fail at the first value that is not good. ``{}`` in the problem stands for it."""
        for row, value in enumerate(values):
            if not good(value):
                self.fail(row, problem.replace("{}", quote(value)))

    def within(self, row_of: Callable[[int], int]) -> "Converter":
        """A converter for items that belong to these records."""
        return Converter(lambda item: self.locate(row_of(item)))

    def over(self, starts: Ints) -> "Converter":
        """The same where each record has a list of items, and these are the starts of the lists."""
        return self.within(lambda item: ragged.owner(starts, item))

    def finite(self, values: Sequence[Any], field: str) -> Floats:
        if set(map(type, values)) <= _NUMBER_TYPES:
            try:
                numbers = np.fromiter(map(float, values), np.float64, len(values))
            except (ValueError, OverflowError):
                pass
            else:
                if (np.abs(numbers) <= LARGEST_COORDINATE).all():
                    return numbers
        row = next(row for row, value in enumerate(values) if not _is_number(value))
        found = "no value" if values[row] is None else quote(values[row])
        self.fail(row, f"{field} has {found} where a finite number is needed. Correct or remove the record.")

    def lists(self, lists: Sequence[Sequence[Any]], field: str) -> tuple[Floats, Ints]:
        """The finite numbers of a list for each record, and where each list starts."""
        starts = ragged.starts_of(list(map(len, lists)))
        return self.over(starts).finite(list(chain.from_iterable(lists)), field), starts

    def tuples(self, values: Sequence[Any], length: int, field: str, cure: str) -> Floats:
        """From a list of so many numbers for each record."""
        if not (set(map(type, values)) <= {list} and set(map(len, values)) <= {length}):
            self.require(values, lambda value: type(value) is list and len(value) == length, f"{field} is {{}}. {cure}")
        by_number = self.within(lambda item: item // length)
        return by_number.finite(list(chain.from_iterable(values)), field).reshape(-1, length)

    def numbers(self, values: Sequence[Any], field: str) -> Floats:
        """Finite numbers, with NaN where there is none."""
        rows, given = _present(values)
        numbers = np.full(len(values), np.nan)
        numbers[rows] = self.within(rows.item).finite(given, field)
        return numbers

    def sizes(self, widths: Sequence[Any], heights: Sequence[Any]) -> Floats:
        sides = [
            self.numbers([None if value == "" else value for value in values], field)
            for values, field in ((widths, "width"), (heights, "height"))
        ]
        return known_sizes(*sides)

    def flags(self, values: Sequence[Any], field: str) -> Bools:
        rows, given = _present(values)
        parsed = list(map(as_flag, given))
        if None in parsed:
            item = parsed.index(None)
            self.fail(rows[item], f"{field} is {quote(given[item])}. Write true or false, or 1 or 0.")
        flags = np.zeros(len(values), bool)
        flags[rows] = parsed
        return flags

    def boxes(self, values: Sequence[Any], field: str, *, xywh: bool, may_be_backwards: bool = False) -> Floats:
        rows, given = _present(values)
        boxes = np.full((len(values), 4), np.nan)
        boxes[rows] = self.within(rows.item).tuples(given, 4, field, "Give 4 numbers.")
        if may_be_backwards:
            starts, ends = boxes[:, :2], boxes[:, 2:]
            lowest = np.minimum(starts, starts + ends if xywh else ends)
            boxes = np.hstack([lowest, np.abs(ends) if xywh else np.maximum(starts, ends)])
        self.check_sides(Shapes.from_boxes(boxes, xywh=xywh), field)
        return boxes

    def in_format(self, numbers: Floats, box_format: str, field: str = "the box", *, copy: bool = True) -> Shapes:
        """From rows of four numbers."""
        self.check_sides(Shapes.from_boxes(numbers, xywh=box_format != "xyxy"), field)
        return Shapes.in_format(numbers, box_format, copy=copy)

    def check_sides(self, shapes: Shapes, field: str) -> None:
        for sides, name in zip(shapes.box_sides(), ("width", "height"), strict=True):
            for row in np.flatnonzero(sides < 0)[:1]:
                order = "x, y, width, height" if shapes.is_xywh[row] else "left, top, right, bottom"
                box = shapes.boxes[row].tolist()
                self.fail(row, f"{field} {box} has a negative {name}. Its numbers must be {order}.")

    def outlines(self, values: Sequence[Any], field: str) -> Outlines:
        """From a list of rings for each record. A ring is x y x y ..., or a list of [x, y]."""
        rows, given = _present(values)
        if not given:
            return Outlines.none(len(values))
        ring_counts = np.zeros(len(values), np.int64)
        ring_counts[rows] = list(map(len, given))
        record_starts = ragged.starts_of(ring_counts)
        by_ring = self.over(record_starts)
        rings = list(chain.from_iterable(given))
        by_ring.require(rings, _is_ring, f"{field} has {{}} where points are needed, each with one x and one y.")
        rings = [list(chain.from_iterable(ring)) if type(ring[0]) is list else ring for ring in rings]
        numbers, starts = by_ring.lists(rings, field)
        return Outlines(numbers.reshape(-1, 2), starts // 2, np.zeros(len(rings), bool), record_starts)

    def ids(self, values: Sequence[Any], field: str) -> Ids:
        if not set(map(type, values)) <= {int, str, type(None)}:
            problem = f"{field} is {{}}. Give text or a whole number."
            self.require(values, lambda value: value is None or as_id(value) is not None, problem)
            values = list(map(as_id, values))
        return (list(values), np.arange(len(values))) if len(set(values)) == len(values) else coded(values)

    def labels(self, values: Sequence[Any], field: str) -> Labels:
        """Text is a name and a whole number is an id."""
        distinct, places = self.ids(values, field)
        refs = [Ref(as_name(value.strip())) if isinstance(value, str) else Ref(None, value) for value in distinct]
        return index_classes([None if ref in (Ref(""), Ref(None)) else ref for ref in refs], places)

    def classes(self, names: Sequence[Any] | None, ids: Sequence[Any]) -> Labels:
        """The same from a column of ids, and perhaps one of their names."""
        return classes_of(self.ids(ids, "category_id"), None if names is None else self.labels(names, "the class"))


def classes_of(ids: Ids, names: Labels | None) -> Labels:
    distinct, places = ids
    if names is None:
        return index_classes([None if value is None else Ref(None, value) for value in distinct], places)
    named, labels = names
    texts = [None, *(ref.text for ref in named)]
    pairs, places = np.unique((labels - NO_CLASS) * len(distinct) + places, return_inverse=True)
    refs = [Ref(texts[pair // len(distinct)], distinct[pair % len(distinct)]) for pair in pairs.tolist()]
    return index_classes([None if ref == Ref(None) else ref for ref in refs], places)


def index_classes(refs: Sequence[Ref | None], places: Ints) -> Labels:
    """The distinct classes, and for each of the places in ``refs`` its class or NO_CLASS."""
    index = {ref: label for label, ref in enumerate(dict.fromkeys(ref for ref in refs if ref is not None))}
    labels = np.array([NO_CLASS if ref is None else index[ref] for ref in refs], np.int64)
    return tuple(index), places if len(index) == len(refs) and places.min(initial=0) >= 0 else labels[places]


def _present(values: Sequence[Any]) -> tuple[Ints, Sequence[Any]]:
    absent = values.count(None)
    if absent == 0:
        return np.arange(len(values)), values
    rows = [] if absent == len(values) else [row for row, value in enumerate(values) if value is not None]
    return np.array(rows, np.int64), [values[row] for row in rows]


def _is_ring(ring: Any) -> bool:
    if type(ring) is not list or not ring:
        return False
    if type(ring[0]) is list:
        return set(map(type, ring)) == {list} and set(map(len, ring)) == {2}
    return len(ring) % 2 == 0
