"""Hits, false alarms and misses at one threshold: pooled, by class and by image."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from detect_eval.arrays import Floats, Ints
from detect_eval.matching.outcomes import Outcomes, Verdicts
from detect_eval.metrics.curve import json_number, ratio


def ratios(tp: ArrayLike, fp: ArrayLike, fn: ArrayLike) -> dict[str, Floats]:
    predictions, objects = np.add(tp, fp), np.add(tp, fn)
    return {
        "precision": ratio(tp, predictions),
        "recall": ratio(tp, objects),
        "f1": ratio(np.multiply(2, tp), predictions + objects),
        "accuracy": ratio(tp, predictions + fn),
    }


@dataclass(frozen=True)
class Averages:
    """Ratios averaged over the classes, with 0/0 counted as 0."""

    precision: float
    recall: float
    f1: float
    accuracy: float

    def to_dict(self) -> dict[str, Any]:
        return {name: json_number(value) for name, value in asdict(self).items()}


@dataclass(frozen=True)
class Counts:
    """Counts and their ratios. A ratio of 0/0 is NaN."""

    tp: int
    fp: int
    fn: int
    precision: float
    recall: float
    f1: float
    accuracy: float

    def to_dict(self) -> dict[str, Any]:
        return {name: json_number(getattr(self, name)) for name in Counts.__dataclass_fields__}


@dataclass(frozen=True)
class PooledCounts(Counts):
    """The counts of all classes together, with those of each class and their averages."""

    classes: Mapping[str, Counts] = field(repr=False)
    micro: Counts = field(repr=False)
    macro: Averages = field(repr=False)
    weighted: Averages = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            **super().to_dict(),
            "classes": {name: counts.to_dict() for name, counts in self.classes.items()},
            **{name: getattr(self, name).to_dict() for name in ("micro", "macro", "weighted")},
        }


def count(outcomes: Outcomes, verdicts: Verdicts, class_names: Sequence[str]) -> PooledCounts:
    """Without class names everything is one class, which ``classes`` does not list."""
    tp, fp, fn = _tally(outcomes.objects.label, outcomes.predictions.label, verdicts, max(len(class_names), 1))
    present = np.flatnonzero(tp + fp + fn)
    tp, fp, fn = tp[present], fp[present], fn[present]
    micro = _counts(tp.sum(), fp.sum(), fn.sum())
    by_class = zip(present.tolist(), tp, fp, fn, strict=True) if class_names else ()
    class_ratios = ratios(tp, fp, fn)
    return PooledCounts(
        **asdict(micro),
        classes={class_names[label]: _counts(*tally) for label, *tally in by_class},
        micro=micro,
        macro=_average(class_ratios, np.ones_like(tp)),
        weighted=_average(class_ratios, tp + fn),
    )


@dataclass(frozen=True)
class ImageCounts:
    """Each image's counts, the worst image first."""

    image: Ints
    tp: Ints
    fp: Ints
    fn: Ints


def rank_images(outcomes: Outcomes, verdicts: Verdicts, image_count: int) -> ImageCounts:
    """By most errors, then most misses, then the loosest hits, then name."""
    objects = outcomes.objects
    tp, fp, fn = _tally(objects.image, outcomes.predictions.image, verdicts, image_count)
    slack = np.bincount(objects.image[verdicts.found], 1 - objects.iou[verdicts.found], image_count)
    # Rounded, or the order of the sum, and so of the files, could decide a tie.
    order = np.lexsort((-slack.round(9), -fn, -(fp + fn)))
    return ImageCounts(order, tp[order], fp[order], fn[order])


def _tally(of_objects: Ints, of_predictions: Ints, verdicts: Verdicts, groups: int) -> tuple[Ints, Ints, Ints]:
    return (
        np.bincount(of_objects[verdicts.found], minlength=groups),
        np.bincount(of_predictions[verdicts.false_alarm], minlength=groups),
        np.bincount(of_objects[verdicts.missed], minlength=groups),
    )


def _counts(tp: int, fp: int, fn: int) -> Counts:
    return Counts(int(tp), int(fp), int(fn), **{name: float(value) for name, value in ratios(tp, fp, fn).items()})


def _average(by_class: dict[str, Floats], weights: Ints) -> Averages:
    if not len(weights):
        return Averages(**dict.fromkeys(by_class, math.nan))
    total = max(int(weights.sum()), 1)
    return Averages(**{name: float(np.nansum(values * weights)) / total for name, values in by_class.items()})
