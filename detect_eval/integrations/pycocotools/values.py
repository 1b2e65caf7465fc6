"""The fields of records as frameworks fill them: with NumPy's numbers, tensors, tuples and bytes too."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from operator import index, itemgetter
from typing import Any

import numpy as np

from detect_eval.adapters.values import PLAIN, plain
from detect_eval.arrays import Bools, Floats
from detect_eval.data.shapes import LARGEST_COORDINATE
from detect_eval.data.values import Converter
from detect_eval.errors import quote

Record = dict[str, Any]

_WHOLE = {int, np.int64, np.int32}


def listed(given: Any) -> list[Any]:
    """One id or name, or any collection of them."""
    if type(given) is list and set(map(type, given)) <= _WHOLE:
        return list(map(index, given))
    is_loose = isinstance(given, Iterable) and not isinstance(given, str | bytes) and not hasattr(given, "shape")
    given = plain(list(given) if is_loose else given)
    return given if isinstance(given, list) else [given]


def by_place(noun: str) -> Converter:
    return Converter(lambda row: f"{noun} {row + 1}")


def by_id(records: Sequence[Record], noun: str) -> Converter:
    def locate(row: int) -> str:
        own, image = (quote(plain(records[row].get(field))) for field in ("id", "image_id"))
        return f"image {image}, {noun} with id {own}"

    return Converter(locate)


def required(records: Sequence[Any], field: str, convert: Converter) -> list[Any]:
    with suppress(KeyError, TypeError, IndexError):
        return list(map(itemgetter(field), records))
    convert.require(records, lambda record: isinstance(record, Mapping), "expected a dict here, and found {}.")
    row = next(row for row, record in enumerate(records) if field not in record)
    convert.fail(row, f"{quote(field)} is missing. Add it, or remove the record.")


def keys(records: Sequence[Any], field: str, convert: Converter) -> list[Any]:
    """Ids to look up by. They are made plain, since a tensor hashes by its address and would never be found."""
    ids = required(records, field, convert)
    if (kinds := set(map(type, ids))) <= PLAIN:
        return ids
    ids = list(map(index, ids)) if kinds <= _WHOLE else plain(ids)
    if not set(map(type, ids)) <= PLAIN:
        convert.require(ids, lambda key: isinstance(key, Hashable), f"{field} is {{}}. Give text or a whole number.")
    return ids


def is_packed(segmentation: Any) -> bool:
    return isinstance(segmentation, Mapping) and isinstance(segmentation.get("counts"), str | bytes)


def numbers(values: Sequence[Any], field: str, convert: Converter) -> Floats:
    with suppress(TypeError, ValueError, OverflowError):
        array = np.fromiter(values, np.float64, len(values))
        if (np.abs(array) <= LARGEST_COORDINATE).all():
            return array
    return convert.finite(plain(values), field)


def flags(records: Sequence[Record], field: str, convert: Converter) -> Bools:
    return convert.flags(plain([record.get(field) for record in records]), field)


def boxes(values: Sequence[Any], convert: Converter) -> Floats:
    if not (set(map(type, values)) <= {list} and set(map(len, values)) <= {4}):
        values = plain(values)
        convert.require(values, lambda box: type(box) is list and len(box) == 4, "bbox is {}. Give [x, y, w, h].")
    return numbers(list(chain.from_iterable(values)), "bbox", convert.within(lambda item: item // 4)).reshape(-1, 4)
