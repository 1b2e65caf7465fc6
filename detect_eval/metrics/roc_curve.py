"""The ROC of two samples, whether of matched IoU or of scores."""

import math
from dataclasses import field

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data import ragged
from detect_eval.data.options import checked_share
from detect_eval.frozen import frozen_entity
from detect_eval.kernels.curves import Curve
from detect_eval.matching.outcomes import Sample
from detect_eval.metrics.curve import at_each_point, last_within, ratio, trace
from detect_eval.metrics.section import Measurement, Section, Share


@frozen_entity
class Roc(Section):
    """The curve runs from (0, 0) to (1, 1) as the threshold falls. It is empty where undefined."""

    auc: Share
    tpr: Floats = field(repr=False)
    fpr: Floats = field(repr=False)

    def tpr_at(self, fpr: float) -> float:
        """The highest TPR that a threshold gives with an FPR of at most ``fpr``."""
        return last_within(self.fpr, checked_share("fpr", fpr), self.tpr)


@frozen_entity
class ScoreRoc(Roc):
    best_threshold: Measurement
    threshold: Floats = field(repr=False)


def roc_of_curve(curve: Curve) -> ScoreRoc:
    """Every positive and every negative must pass the curve's last threshold."""
    threshold, hits, alarms, _ = curve
    if not hits[-1] or not alarms[-1]:
        return ScoreRoc(math.nan, np.empty(0), np.empty(0), math.nan, np.empty(0))
    (area,), (best,) = areas_and_best_thresholds(curve)
    return ScoreRoc(float(area), ratio(hits, hits[-1]), ratio(alarms, alarms[-1]), float(best), threshold)


def areas_and_best_thresholds(curve: Curve) -> tuple[Floats, Floats]:
    """Likewise, of each curve."""
    threshold, hits, alarms, starts = curve
    firsts, positives, negatives = starts[:-1], hits[starts[1:] - 1], alarms[starts[1:] - 1]
    # Trapezoids on whole counts are the Mann-Whitney statistic, with ties counting a half.
    wins = ragged.sums(np.diff(alarms) * (hits[1:] + hits[:-1]).astype(np.float64), firsts, np.diff(starts) - 1) / 2
    # TPR - FPR in whole numbers, so that equal leads are equal and the highest threshold wins.
    lead = hits * at_each_point(curve, negatives) - alarms * at_each_point(curve, positives)
    most = np.maximum.reduceat(lead, firsts)
    tops = np.flatnonzero(lead == at_each_point(curve, most))
    return ratio(wins, positives * negatives), np.where(most > 0, threshold[tops[tops.searchsorted(firsts)]], np.nan)


def roc_of_samples(positives: Sample, negatives: Sample, floor: float = -math.inf, tie: float = 0.0) -> ScoreRoc:
    """``floor`` is the value of those that a sample only counts."""
    curve = trace(positives.above_floor, negatives.above_floor, also_at=[floor], tie=tie)
    for passing, sample in ((curve.hits, positives), (curve.alarms, negatives)):
        passing *= sample.copies
        passing[-1] = sample.size
    return roc_of_curve(curve)
