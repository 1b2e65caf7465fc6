"""How far figures would move on another sample of as many images."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from detect_eval import progress
from detect_eval.analysis.examiner import Examiner
from detect_eval.arrays import Floats, Ints
from detect_eval.data.plan import Plan
from detect_eval.errors import counted
from detect_eval.kernels.precision import Ranked
from detect_eval.matching.coco import CocoOutcomes
from detect_eval.matching.outcomes import Decisions, Outcomes
from detect_eval.metrics.coco import average_precisions_of
from detect_eval.metrics.counts import plain, ratios, tally
from detect_eval.metrics.section import Section
from detect_eval.metrics.sweep import sweep_of

# Gives figures by name, from how many times each image was drawn.
Statistic = Callable[[Ints], Mapping[str, float]]

RESAMPLES = 1000

_FEW_IMAGES = 30
_PERCENTILES = (2.5, 97.5)
_MOST_SHAPES, _FEWER_RESAMPLES = 100_000, 200


@dataclass(frozen=True)
class Interval(Section):
    """A value, and its 95% interval."""

    value: float
    low: float
    high: float


def interval_of(values: Floats) -> Interval:
    """From the value and its resamples. Those in which it is undefined are left out."""
    value, resamples = float(values[0]), values[1:][~np.isnan(values[1:])]
    return Interval(value, *(np.percentile(resamples, _PERCENTILES).tolist() if len(resamples) else [math.nan] * 2))


def resampled(
    statistics: Sequence[Statistic], own_images: Ints, images: int, *, resamples: int, seed: int, title: str
) -> dict[str, Floats]:
    """Each figure as it is, and then in each resample. A seed draws the same images for every run, which pairs them.

    ``own_images`` has the place of each of this run's images among those of all runs.
    """
    rng, rows = np.random.default_rng(seed), []
    # One image has no spread to measure.
    for turn in progress.track(f"Resampling {title}", range(1 + resamples * (images > 1))):
        drawn = np.bincount(rng.integers(images, size=images), minlength=images) if turn else np.ones(images, np.int64)
        rows.append({name: value for statistic in statistics for name, value in statistic(drawn[own_images]).items()})
    return {name: np.array([row[name] for row in rows], np.float64) for name in rows[0]}


def resamples_for(shapes: int) -> int:
    """Each resample of a large set takes long, and its intervals are narrow anyway."""
    return RESAMPLES if shapes <= _MOST_SHAPES else _FEWER_RESAMPLES


def few_images(images: int) -> str:
    """A warning, or nothing if there are enough."""
    effect = "the intervals tend to be too narrow" if images > 1 else "there are no intervals"
    return f"With only {counted(images, 'image')}, {effect}." if images < _FEW_IMAGES else ""


def headline_statistics(
    examiner: Examiner, judged: tuple[Outcomes, Decisions], plan: Plan, *, with_coco: bool
) -> list[Statistic]:
    paired, cap = examiner.paired, plan.settings.max_dets
    images = len(paired.truth.images)
    statistics = [_counts_statistic(*judged, images), _sweep_statistic(examiner.nested, images)]
    if with_coco:
        statistics.append(_coco_statistic(examiner.coco(cap), paired.predictions.image, cap, plan.classes.defined))
    return statistics


def _counts_statistic(outcomes: Outcomes, decisions: Decisions, images: int) -> Statistic:
    by_image = np.array(tally(outcomes.objects.image, outcomes.predictions.image, decisions, images))

    def statistic(times: Ints) -> dict[str, float]:
        tp, fp, fn = (by_image @ times).tolist()
        return {"tp": tp, "fp": fp, "fn": fn, **plain(ratios(tp, fp, fn))}

    return statistic


def _sweep_statistic(nested: Outcomes, images: int) -> Statistic:
    side, objects = nested.predictions, nested.objects
    totals = np.array([np.bincount(image, minlength=images) for image in (side.image, objects.image[~objects.ignored])])
    overlapping = np.flatnonzero((side.iou > 0) | (side.cover > 0))
    image, iou, cover = side.image[overlapping], side.iou[overlapping], side.cover[overlapping]

    def statistic(times: Ints) -> dict[str, float]:
        predictions, objects = (totals @ times).tolist()
        sweep = sweep_of(iou.repeat(times[image]), cover.repeat(times[image]), predictions, objects)
        return {f"sweep.{name}": getattr(sweep, name) for name in ("f1_auc", "recall_auc", "precision_auc")}

    return statistic


def _coco_statistic(outcomes: CocoOutcomes, predicted_image: Ints, cap: int, defined: Sequence[int]) -> Statistic:
    starts, hits, alarms, turn = outcomes.ranked
    image, counts = predicted_image[outcomes.rows], outcomes.object_ranges & 1 > 0
    object_image, object_label = outcomes.object_image[counts], outcomes.object_label[counts]

    def statistic(times: Ints) -> dict[str, float]:
        drawn = np.arange(len(image)).repeat(times[image])
        ranked = Ranked(np.searchsorted(drawn, starts), hits[drawn], alarms[drawn], turn[drawn])
        objects = np.bincount(object_label.repeat(times[object_image]), minlength=len(starts) - 1)
        return {f"coco.{name}": value for name, value in average_precisions_of(ranked, cap, objects, defined).items()}

    return statistic
