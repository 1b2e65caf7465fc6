"""Checks the scores, classes, flags and attributes that go with one image's shapes."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from detect_eval.adapters.packed import Columns, Packed
from detect_eval.adapters.poses import with_keypoints
from detect_eval.adapters.values import BY_OBJECT, MAPPINGS, are_finite, as_array, as_floats, kind_of, one_a_row, plain
from detect_eval.arrays import Floats
from detect_eval.data.refs import Ref
from detect_eval.data.values import as_name
from detect_eval.errors import InputError


def described(
    columns: Columns,
    *,
    scores: Any = None,
    labels: Any = None,
    names: Any = None,
    ignore: Any = None,
    crowd: Any = None,
    areas: Any = None,
    keypoints: Any = None,
    attributes: Mapping[str, Any] | None = None,
    size: tuple[float, float] | None = None,
) -> Packed:
    """``names`` go with ``labels`` that are ids: one for each row, or a mapping from id to name."""
    columns = columns if keypoints is None else with_keypoints(columns, keypoints)
    rows = columns["rows"]
    if scores is not None:
        columns["score"] = _numbers(scores, rows, "scores").tobytes()
    if labels is not None or names is not None:
        columns["label"], columns["classes"] = _labels(labels, names, rows)
    if ignore is not None:
        columns["ignore"] = _flags(ignore, rows, "ignore")
    if crowd is not None:
        columns["crowd"] = _flags(crowd, rows, "crowd")
    if areas is not None:
        stated = _numbers(areas, rows, "area")
        if np.count_nonzero(is_unstated := stated <= 0.0):  # torchmetrics has 0 for the shape's own
            stated = np.where(is_unstated, np.nan, stated)
        columns["area"] = stated.tobytes()
    if attributes is not None and not isinstance(attributes, MAPPINGS):
        raise InputError(f"attributes is {kind_of(attributes)}. Give a dict from each name to its values.")
    if attributes and rows:
        columns["attributes"] = tuple((str(key), one_for_each(column, rows, key)) for key, column in attributes.items())
    return Packed(**columns, size=size)


def _numbers(given: Any, rows: int, field: str) -> Floats:
    numbers = one_a_row(as_floats(given, field), rows, field)
    if not are_finite(numbers):
        BY_OBJECT.finite(numbers.tolist(), field)
    return numbers


def _flags(given: Any, rows: int, field: str) -> bytes:
    flags = as_array(given)
    flags = one_a_row(flags, rows, field) if flags.ndim else flags.repeat(rows)
    if flags.dtype.kind in "biuf":
        if not (count := np.count_nonzero(flags)):
            return b""
        if np.count_nonzero(are_set := flags == 1) == count:
            return bytes(are_set.tobytes())
    return BY_OBJECT.flags(plain(flags), field).tobytes()


def one_for_each(given: Any, rows: int, field: str) -> tuple[Any, ...]:
    """A single value serves all."""
    values = plain(given)
    if not isinstance(values, list):
        return (values,) * rows
    if len(values) != rows:
        raise InputError(f"{field} has {len(values)} values, and needs {rows}. Give one for each, or one for all.")
    return tuple(values)


def _labels(labels: Any, names: Any, rows: int) -> tuple[bytes, tuple[Ref, ...]]:
    if labels is None:
        labels, names = names, None
    ids = _whole_numbers(labels, rows)
    if ids is not None and names is None:
        return ids.tobytes(), ()
    if ids is not None and isinstance(names, Mapping):
        classes, is_in_order = _defined(tuple(names.items()))
        if is_in_order and (not rows or 0 <= ids.min() <= ids.max() < len(classes)):
            return ids.tobytes(), classes
        names = list(map(names.get, ids.tolist()))
    given = one_for_each(labels, rows, "labels") if ids is None else ids.tolist()
    if names is None:
        classes, places = BY_OBJECT.labels(given, "the label")
    else:
        classes, places = BY_OBJECT.classes(one_for_each(names, rows, "the names"), given)
    return places.tobytes() if classes else b"", tuple(map(_shared, classes))


def _whole_numbers(labels: Any, rows: int) -> Any:
    """None for labels of another kind."""
    array = as_array(labels)
    kind = array.dtype.kind
    if kind not in "iuf":
        return None
    array = one_a_row(array, rows, "labels") if array.ndim else array.repeat(rows)
    if kind == "f" and not ((np.abs(array, dtype=np.float64) < 2**53) & (array == array.round())).all():
        return None
    return np.asarray(array, np.int64)


@lru_cache(maxsize=8)
def _defined(names: tuple[tuple[Any, Any], ...]) -> tuple[tuple[Ref, ...], bool]:
    """One tuple for all the images of a model, and whether its ids count from 0."""
    classes = tuple(Ref(as_name(str(name).strip()), number) for number, name in names)
    return classes, [ref.id for ref in classes] == list(range(len(classes)))


@lru_cache(maxsize=4096)
def _shared(ref: Ref) -> Ref:
    """So that images do not each keep a copy of a name."""
    return ref
