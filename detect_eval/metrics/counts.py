"""Hits, false alarms and misses at one threshold: pooled, by class and by image."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from detect_eval.arrays import Floats, Ints
from detect_eval.frozen import frozen
from detect_eval.matching.outcomes import Decisions, Outcomes
from detect_eval.metrics.curve import ratio
from detect_eval.metrics.metric import Draws, Evaluated, Metric, Statistic, matched, once
from detect_eval.metrics.section import EVERY_CLASS, ByClass, ClassMean, FalseAlarms, Hits, Misses, Section, Share


def ratios(tp: ArrayLike, fp: ArrayLike, fn: ArrayLike) -> dict[str, Floats]:
    predictions, objects = np.add(tp, fp), np.add(tp, fn)
    return {
        "precision": ratio(tp, predictions),
        "recall": ratio(tp, objects),
        "f1": ratio(np.multiply(2, tp), predictions + objects),
        "accuracy": ratio(tp, predictions + fn),
    }


def fbeta(tp: ArrayLike, fp: ArrayLike, fn: ArrayLike, beta: float) -> Floats:
    """F1 with a miss weighing as much as beta² false alarms."""
    weight = beta**2
    return ratio(np.multiply(1 + weight, tp), weight * np.add(tp, fn) + np.add(tp, fp))


def plain(figures: Mapping[str, Any], place: int = 0) -> dict[str, Any]:
    """One entry of each array, or each single number, as Python's own."""
    return {name: values.item(place) for name, values in figures.items()}


@frozen
class Averages(Section):
    """Ratios averaged over the classes, with 0/0 counted as 0."""

    precision: ClassMean
    recall: ClassMean
    f1: ClassMean
    accuracy: ClassMean


@frozen
class Counts(Section):
    """Counts and their ratios. A ratio of 0/0 is NaN."""

    tp: Hits
    fp: FalseAlarms
    fn: Misses
    precision: Share
    recall: Share
    f1: Share
    accuracy: Share


@frozen
class PooledCounts(Counts):
    """The counts of all classes together, with those of each class and their averages."""

    classes: Mapping[str, Counts] = field(repr=False)
    micro: Counts = field(repr=False)
    macro: Averages = field(repr=False)
    weighted: Averages = field(repr=False)


def count(outcomes: Outcomes, decisions: Decisions, class_names: Sequence[str]) -> PooledCounts:
    """Without class names everything is one class, which ``classes`` does not list."""
    of_objects, of_predictions = outcomes.objects.label, outcomes.predictions.label
    if not class_names:
        of_objects, of_predictions = np.zeros_like(of_objects), np.zeros_like(of_predictions)
    tp, fp, fn = tally(of_objects, of_predictions, decisions, max(len(class_names), 1))
    present = np.flatnonzero(tp + fp + fn)
    tp, fp, fn = tp[present], fp[present], fn[present]
    pooled, class_ratios = ratios(tp.sum(), fp.sum(), fn.sum()), ratios(tp, fp, fn)
    micro = Counts(int(tp.sum()), int(fp.sum()), int(fn.sum()), **plain(pooled))
    by_class = {"tp": tp, "fp": fp, "fn": fn, **class_ratios}
    names = [class_names[label] for label in present.tolist()] if class_names else []
    return PooledCounts(
        **asdict(micro),
        classes=ByClass.of(Counts, names, by_class),
        micro=micro,
        macro=Averages(**average(class_ratios, np.ones_like(tp))),
        weighted=Averages(**average(class_ratios, tp + fn)),
    )


@frozen
class ImageCounts:
    """Each image's counts, the worst image first."""

    image: Ints
    tp: Ints
    fp: Ints
    fn: Ints


def tally(of_objects: Ints, of_predictions: Ints, decisions: Decisions, groups: int) -> tuple[Ints, Ints, Ints]:
    return (
        np.bincount(of_objects[decisions.found], minlength=groups),
        np.bincount(of_predictions[decisions.false_alarm], minlength=groups),
        np.bincount(of_objects[decisions.missed], minlength=groups),
    )


def average(by_class: Mapping[str, Floats], weights: Ints) -> dict[str, float]:
    if not len(weights):
        return dict.fromkeys(by_class, math.nan)
    total = max(int(weights.sum()), 1)
    return {name: float(np.nansum(values * weights)) / total for name, values in by_class.items()}


@once
def counts_at(run: Evaluated, tau: float) -> PooledCounts:
    return count(*run.at(tau), run.plan.classes.names)


@once
def worst_images(run: Evaluated) -> ImageCounts:
    """By most errors, then most misses, then the loosest hits, then name."""
    (outcomes, decisions), images = matched(run), len(run.paired.truth.images)
    objects = outcomes.objects
    tp, fp, fn = tally(objects.image, outcomes.predictions.image, decisions, images)
    slack = np.bincount(objects.image[decisions.found], 1 - objects.iou[decisions.found], images)
    # Rounded, or the order of the sum, and so of the files, could decide a tie.
    order = np.lexsort((-slack.round(9), -fn, -(fp + fn)))
    return ImageCounts(order, tp[order], fp[order], fn[order])


def _counts(run: Evaluated) -> PooledCounts:
    return count(*matched(run), run.plan.classes.names)


def _at_the_top(_: Evaluated, counts: PooledCounts) -> dict[str, Any]:
    return counts.to_dict()


def _statistic(run: Evaluated, of_classes: str) -> Statistic:
    (outcomes, decisions), images = matched(run), len(run.paired.truth.images)
    objects, predictions = outcomes.objects, outcomes.predictions
    by_image = np.array(tally(objects.image, predictions.image, decisions, images))
    marked = (objects, decisions.found), (predictions, decisions.false_alarm), (objects, decisions.missed)
    shapes = [(side.image[marks], side.label[marks]) for side, marks in marked if of_classes.startswith(EVERY_CLASS)]

    def statistic(resamples: Draws) -> dict[str, Any]:
        tp, fp, fn = by_image @ resamples.T
        figures = {"tp": tp, "fp": fp, "fn": fn, **ratios(tp, fp, fn)}
        if shapes:
            labels = len(run.plan.classes.names)
            by_class = ([np.bincount(label, times[image], labels) for times in resamples] for image, label in shapes)
            figures[of_classes] = ratios(*by_class)[of_classes.removeprefix(EVERY_CLASS)]
        return figures

    return statistic


COUNTS = Metric(
    "counts",
    _counts,
    PooledCounts,
    needs_shapes=False,
    headlines=("precision", "recall", "f1"),
    tolerances={"fp": 0.0},
    statistic=_statistic,
    to_json=_at_the_top,
    follows_the_cut=True,
)
