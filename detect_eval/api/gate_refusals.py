"""Runs that a gate would pass without having judged the detector."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from detect_eval.analysis.figures import counts_false_alarms, is_a_mean_of_classes
from detect_eval.api.result import Result
from detect_eval.data.bounds import Limit
from detect_eval.errors import InputError, refuse_doubts

# A tree of these may hold both sides. Their truth has a flag where a result has its score.
_BENCHMARKS = ("mot", "visdrone")
# A detector may well be exact on a made-up scene, but not on objects of so many sizes.
_MANY_SIZES = 25
# Conversion rounds, and a shape without area fits nothing.
_EXACT_IOU, _NEARLY_ALL = 0.999, 0.98


def refuse_idle_gate(result: Result, rules: Sequence[Limit]) -> None:
    predictions = result._paired.predictions
    if _are_one_file(result):
        raise InputError(
            f"{predictions.source} is the truth too, so no detector would be judged. Give the detector's output as the "
            "predictions."
        )
    refuse_doubts(_doubts(result, rules), as_written=result._plan.settings.as_written)
    if classes := _classes_not_judged(result):
        for rule in (rule for rule in rules if is_a_mean_of_classes(rule.figure)):
            raise InputError(
                f"--require {rule} is on an average over classes, but the truth has {classes:,} and the predictions "
                f"have none ({predictions.source}). Add their classes, or give --class-agnostic to judge without."
            )


def _doubts(result: Result, rules: Sequence[Limit]) -> Iterator[str]:
    truth, predictions = result._paired.truth, result._paired.predictions
    if _is_a_copy(result):
        yield (
            f"{predictions.source} looks like a copy of the truth: it repeats the truth's shapes exactly. "
            "Give the detector's output as the predictions."
        )
    if truth.is_region.all() and not any(counts_false_alarms(rule.figure) for rule in rules):
        yield (
            f"{truth.source} has no objects, so nothing could be missed. Check the labels, or for images of background "
            "give a rule on false alarms, such as --require 'fp<=0'."
        )


def _are_one_file(result: Result) -> bool:
    (truth, predictions), format = result._sources, result._paired.truth.format
    with suppress(OSError):
        if format != "label-studio" and Path(truth).samefile(predictions):  # its tasks hold both sides
            return format not in _BENCHMARKS or _is_exact(result)
    return False


def _is_a_copy(result: Result) -> bool:
    """In any order and format. Scores that the truth could not have given are a detector's."""
    truth, predictions = result._paired.truth, result._paired.predictions
    has_own_scores = predictions.has_scores and not truth.has_scores and predictions.format not in _BENCHMARKS
    if has_own_scores or len(truth) < _MANY_SIZES or not _is_exact(result):
        return False
    if not result._has_shapes:  # a cluster sends back no sizes
        return True
    places = truth.shapes.envelopes()
    return len(np.unique((places[:, 2:] - places[:, :2]).round(6), axis=0)) >= _MANY_SIZES


def _is_exact(result: Result) -> bool:
    if not result._has_shapes and "counts" not in result._sections:  # the cluster has matched nothing
        return False
    ious = result._judged[0].objects.iou[~result._paired.truth.is_region]
    return bool(len(ious)) and bool((ious >= _EXACT_IOU).mean() >= _NEARLY_ALL)


def _classes_not_judged(result: Result) -> int:
    """Those of the truth, if it has several and only the predictions' lack of them has them ignored."""
    settings = result._plan.settings
    if result._plan.classes.names or settings.class_agnostic:
        return 0
    names = {(settings.class_map or {}).get(ref.text, ref.text) for ref in result._given_truth.used_classes}
    return len(names) if len(names) > 1 else 0
