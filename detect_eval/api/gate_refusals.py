"""Runs that a gate would pass without having judged the detector."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from detect_eval.analysis.figures import counts_false_alarms, is_a_mean_of_classes
from detect_eval.api.result import Result
from detect_eval.data.bounds import Limit
from detect_eval.errors import InputError, counted, refuse_doubts

# One file of these holds labels and predictions.
_WITH_BOTH_SIDES = ("label-studio", "mot", "visdrone")
# A detector may well be exact on a made-up scene, but not on objects of so many sizes.
_MANY_SIZES = 25


def refuse_idle_gate(result: Result, rules: Sequence[Limit]) -> None:
    truth, predictions = result._paired.truth, result._paired.predictions
    as_written = result._plan.settings.as_written
    if _are_one_file(result):
        raise InputError(
            f"{predictions.source} is the truth too, so no detector would be judged. Give the detector's output as the "
            "predictions."
        )
    if not as_written and _is_a_copy(result):
        doubt = (
            f"{predictions.source} looks like a copy of the truth: it has no scores, and the same "
            f"{counted(len(truth), 'shape')} in the same order. Give the detector's output as the predictions."
        )
        refuse_doubts([doubt], as_written=as_written)
    if truth.is_region.all() and not any(counts_false_alarms(rule.figure) for rule in rules):
        doubt = (
            f"{truth.source} has no objects, so nothing could be missed. Check the labels, or for images of background "
            "give a rule on false alarms, such as --require 'fp<=0'."
        )
        refuse_doubts([doubt], as_written=as_written)
    if classes := _classes_not_judged(result):
        for rule in (rule for rule in rules if is_a_mean_of_classes(rule.figure)):
            raise InputError(
                f"--require {rule} is on an average over classes, but the truth has {classes:,} and the predictions "
                f"have none ({predictions.source}). Add their classes, or give --class-agnostic to judge without."
            )


def _are_one_file(result: Result) -> bool:
    truth, predictions = result._sources
    with suppress(OSError):
        return result._paired.truth.format not in _WITH_BOTH_SIDES and Path(truth).samefile(predictions)
    return False


def _is_a_copy(result: Result) -> bool:
    truth, predictions = result._paired.truth, result._paired.predictions
    if len(truth) < _MANY_SIZES or predictions.has_scores or truth.format != predictions.format:
        return False
    if not np.array_equal(truth.image, predictions.image):
        return False
    if not result._has_shapes:  # a cluster sends back only how well they fit
        return bool((result._judged[0].objects.iou[~truth.is_region] == 1).all())
    places = truth.shapes.envelopes()
    is_exact = np.array_equal(places, predictions.shapes.envelopes())
    return is_exact and len(np.unique((places[:, 2:] - places[:, :2]).round(6), axis=0)) >= _MANY_SIZES


def _classes_not_judged(result: Result) -> int:
    """Those of the truth, if it has several and only the predictions' lack of them has them ignored."""
    settings = result._plan.settings
    if result._plan.classes.names or settings.class_agnostic:
        return 0
    names = {(settings.class_map or {}).get(ref.text, ref.text) for ref in result._given_truth.used_classes}
    return len(names) if len(names) > 1 else 0
