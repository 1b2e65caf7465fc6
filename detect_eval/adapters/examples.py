"""A classifier's labels and scores, from arrays, lists, dicts or data frames."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.adapters.values import as_array
from detect_eval.arrays import Floats
from detect_eval.data.classifier.labels import LabelColumn, spelling
from detect_eval.data.classifier.score_columns import Scores
from detect_eval.data.shapes import LARGEST_COORDINATE
from detect_eval.data.values import Converter
from detect_eval.errors import InputError, quote


def columns_of_examples(truth: Any, score: Any, pred: Any) -> tuple[LabelColumn, LabelColumn | Scores]:
    labels = _labels(truth, "truth")
    given = _scores(score) if pred is None else _labels(pred, "pred")
    name, count = ("score", len(given.values)) if isinstance(given, Scores) else ("pred", len(given.places))
    if count != len(labels.places):
        raise InputError(f"truth has {len(labels.places):,} examples and {name} has {count:,}. Give one for each.")
    return labels, given


def _array(given: Any, name: str) -> NDArray[Any]:
    try:
        # NumPy would turn the numbers in a list that also has text, NaN too, into text.
        array = np.asarray(given, object) if isinstance(given, list | tuple) else as_array(given)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} cannot be read as an array ({error}). Give a list or a NumPy array.") from None
    if array.ndim == 0 or not array.size:
        found = "empty" if array.ndim else quote(given)
        raise InputError(f"{name} is {found}. Give a list or an array, with an entry for each example.")
    return array


def _labels(given: Any, name: str) -> LabelColumn:
    array = _array(given, name)
    if array.size != len(array):
        raise InputError(f"{name} has the shape {array.shape}. Give one label for each example, such as the argmax.")
    try:
        return LabelColumn.of(array.ravel(), name, Converter(lambda row: f"{name}[{row}]"))
    except TypeError:
        raise InputError(f"{name} holds lists. Give one label for each example: a number or a word.") from None


def _scores(given: Any) -> Scores:
    if not hasattr(given, "columns") and not isinstance(given, Mapping):
        values = _numbers(given, "score")
        if values.ndim > 2:
            raise InputError(f"score has the shape {values.shape}. Give a row for each example, and a column a class.")
        name = getattr(given, "name", None) if hasattr(given, "iloc") else None  # of a pandas Series
        return Scores(values.reshape(len(values), -1), [name] if isinstance(name, str) else None)
    keys = list(given)
    columns = [_numbers(given[key], f"score[{quote(key)}]") for key in keys]
    if len(keys) < 2 or len({column.shape for column in columns}) > 1 or columns[0].ndim > 1:
        raise InputError("score must have two classes or more, each with one score for each example.")
    return Scores(np.stack(columns, axis=1), list(map(spelling, keys)))


def _numbers(given: Any, name: str) -> Floats:
    array = _array(given, name)
    try:
        values = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold numbers, equally many for each example ({error}).") from None
    for place in np.argwhere(~(np.abs(values) <= LARGEST_COORDINATE))[:1]:
        raise InputError(f"{name}{place.tolist()} is {values[tuple(place)]}, where a finite number is needed.")
    return values
