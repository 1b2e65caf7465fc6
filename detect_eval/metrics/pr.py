"""Precision against recall over a score, and the best threshold on such a curve."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data.goals import Goal
from detect_eval.metrics.curve import Curve, ratio
from detect_eval.metrics.section import Section, Share


@dataclass(frozen=True, eq=False)
class PrecisionRecall(Section):
    """One point for each distinct score, from the highest down. ``ap`` sums each rise in recall times its precision."""

    ap: Share
    threshold: Floats = field(repr=False)
    precision: Floats = field(repr=False)
    recall: Floats = field(repr=False)


def precision_recall(curve: Curve, positives: int) -> PrecisionRecall:
    precision, recall = ratio(curve.hits, curve.hits + curve.alarms)[1:], ratio(curve.hits, positives)
    area = float(np.nansum(np.diff(recall) * precision)) if positives else math.nan
    return PrecisionRecall(area, curve.threshold[1:], precision, recall[1:])


def best_points(curve: Curve, figures: Mapping[str, Floats], goal: Goal) -> Ints:
    """Those that let something through and keep the limits, the best first. Without limits, only the best and its ties.

    Ties go to the higher F1, so that the best precision is not bought with less recall than it need be, and then to
    the higher threshold.
    """
    values = figures[goal.best]
    points = np.flatnonzero((curve.hits + curve.alarms > 0) & ~np.isnan(values) & goal.is_kept_by(figures))
    if not goal.limits:
        points = points[values[points] == values[points].max(initial=0)]
    return points[np.lexsort((-figures["f1"][points], -values[points]))]
