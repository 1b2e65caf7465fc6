"""Precision against recall over a score, and the best threshold on such a curve."""

from collections.abc import Mapping
from dataclasses import field

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.goals import Goal
from detect_eval.frozen import frozen_entity
from detect_eval.kernels.curves import Curve
from detect_eval.metrics.curve import at_each_point, ratio
from detect_eval.metrics.section import Section, Share


@frozen_entity
class PrecisionRecall(Section):
    """One point for each distinct score, from the highest down. ``ap`` sums each rise in recall times its precision."""

    ap: Share
    threshold: Floats = field(repr=False)
    precision: Floats = field(repr=False)
    recall: Floats = field(repr=False)


def precision_recall(curve: Curve, positives: int) -> PrecisionRecall:
    precision, recall = ratio(curve.hits, curve.hits + curve.alarms), ratio(curve.hits, positives)
    area = float(average_precisions(curve, precision, recall)[0])
    return PrecisionRecall(area, curve.threshold[1:], precision[1:], recall[1:])


def average_precisions(curve: Curve, precision: Floats, recall: Floats) -> Floats:
    """Of each curve, from the figures at its points."""
    steps, firsts = np.diff(recall) * precision[1:], curve.starts[:-1]
    steps[np.isnan(steps)] = 0
    return np.where(np.isnan(recall[firsts]), np.nan, ragged.sums(steps, firsts, np.diff(curve.starts) - 1))


def best_points(curve: Curve, figures: Mapping[str, Floats], goal: Goal) -> Ints:
    """Those that let something through and keep the limits, the best first. Without limits, only the best and its ties.

    Ties go to the higher F1, so that the best precision is not bought with less recall than it need be, and then to
    the higher threshold. Those of several curves come curve by curve.
    """
    values = figures[goal.best]
    is_kept = (curve.hits + curve.alarms > 0) & ~np.isnan(values) & goal.is_kept_by(figures)
    if not goal.limits:
        is_kept &= values == at_each_point(curve, np.maximum.reduceat(np.where(is_kept, values, 0), curve.starts[:-1]))
    points = np.flatnonzero(is_kept)
    return points[np.lexsort((-figures["f1"][points], -values[points], curve.starts.searchsorted(points, "right")))]
