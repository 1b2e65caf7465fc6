"""Tells the arguments of ``add`` and ``add_batch`` by what they are, since those that are left out shift the others."""

from collections.abc import Iterable, Mapping
from typing import Any

from detect_eval.adapters.values import kind_of
from detect_eval.errors import InputError, counted
from detect_eval.evaluation.streaming.naming import is_a_name, stated_frame
from detect_eval.formats.held import Loaded

NOT_GIVEN: Any = object()
# The keywords of torchmetrics and torchvision, as ours.
_SIDES = {"preds": "predictions", "target": "truths", "targets": "truths"}


def of_an_image(name: Any, truth: Any, predictions: Any, *, is_a_frame: bool, has_truth: bool) -> tuple[Any, Any, Any]:
    """Its name or None, its truth and its predictions. A frame's sides may stand in the place of its name."""
    if name is NOT_GIVEN:
        name = None
    elif type(name) is not str and not is_a_name(name) and (is_a_frame or stated_frame(name)):
        given = [side for side in (truth, predictions) if side is not NOT_GIVEN]
        if len(given) == (0 if has_truth else 1):
            name, truth, predictions = None, name, given[0] if given else NOT_GIVEN
    return name, *_sides(truth, predictions, "add(name, ", has_truth)


def of_a_batch(
    names: Any, truths: Any, predictions: Any, keywords: Mapping[str, Any], *, has_truth: bool
) -> tuple[list[Any] | None, list[Any], list[Any]]:
    """The same as lists of one length."""
    given = {"truths": truths, "predictions": predictions}
    for keyword, side in keywords.items():
        if given.get(_SIDES.get(keyword, "")) is not NOT_GIVEN:
            raise TypeError(f"add_batch() got an unexpected keyword argument {keyword!r}")
        given[_SIDES[keyword]] = side
    names, truths, predictions = _in_place(names, given["truths"], given["predictions"], has_truth)
    truths, predictions = _sides(truths, predictions, "add_batch(names, ", has_truth)
    predictions = _items(predictions, "predictions")
    count = len(predictions)
    truths = [None] * count if has_truth else _items(truths, "truths")
    if len(truths) != count or (names is not None and len(names) != count):
        parts = [] if names is None else [counted(len(names), "name")]
        parts += [] if has_truth else [counted(len(truths), "truth")]
        found = f"{', '.join(parts)} and the predictions of {counted(count, 'image')}"
        raise InputError(f"The batch has {found}. Give one of each for every image.")
    return names, truths, predictions


def _in_place(names: Any, truths: Any, predictions: Any, has_truth: bool) -> tuple[list[Any] | None, Any, Any]:
    has_all = truths is not NOT_GIVEN and predictions is not NOT_GIVEN
    first = None if names is None else _items(names, "names" if has_all else "names or predictions")
    if first is not None and (has_all or any(map(is_a_name, first)) or (has_truth and not first)):
        return first, truths, predictions
    if first is not None:
        truths, predictions = (truths, first) if predictions is NOT_GIVEN else (first, predictions)
    if not has_truth and (truths is NOT_GIVEN or predictions is NOT_GIVEN):
        raise InputError("Call add_batch(predictions, targets), or add_batch(names, truths, predictions).")
    return None, truths, predictions


def _sides(truth: Any, predictions: Any, call: str, has_truth: bool) -> tuple[Any, Any]:
    if not has_truth:
        if truth is NOT_GIVEN or predictions is NOT_GIVEN:
            raise InputError(f"Call {call}truth, predictions), or give Evaluator(truth) all the labels up front.")
        return truth, predictions
    if predictions is NOT_GIVEN:
        truth, predictions = None, truth
    if predictions is NOT_GIVEN or not (truth is None or truth is NOT_GIVEN):
        raise InputError(f"This evaluator has the truth already. Call {call}predictions).")
    return None, predictions


def _items(batch: Any, noun: str) -> list[Any]:
    if (
        isinstance(batch, str | bytes | Mapping | Loaded)
        or not isinstance(batch, Iterable)
        or not getattr(batch, "ndim", 1)
    ):
        raise InputError(f"The batch's {noun} are {kind_of(batch)}. Give a list with an item for each image.")
    return list(batch)
