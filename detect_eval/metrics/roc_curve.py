"""The ROC of two samples, whether of matched IoU or of scores."""

import math
from dataclasses import dataclass, field

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data.options import checked_share
from detect_eval.matching.outcomes import Sample
from detect_eval.metrics.curve import Curve, last_within, ratio, trace
from detect_eval.metrics.section import Measurement, Section, Share


@dataclass(frozen=True, eq=False)
class Roc(Section):
    """The curve runs from (0, 0) to (1, 1) as the threshold falls. It is empty where undefined."""

    auc: Share
    tpr: Floats = field(repr=False)
    fpr: Floats = field(repr=False)

    def tpr_at(self, fpr: float) -> float:
        """The highest TPR that a threshold gives with an FPR of at most ``fpr``."""
        return last_within(self.fpr, checked_share("fpr", fpr), self.tpr)


@dataclass(frozen=True, eq=False)
class ScoreRoc(Roc):
    best_threshold: Measurement
    threshold: Floats = field(repr=False)


def roc_of_curve(curve: Curve) -> ScoreRoc:
    """Every positive and every negative must pass the curve's last threshold."""
    threshold, hits, alarms = curve
    positives, negatives = int(hits[-1]), int(alarms[-1])
    if not positives or not negatives:
        return ScoreRoc(math.nan, np.empty(0), np.empty(0), math.nan, np.empty(0))
    # Trapezoids on whole counts are the Mann-Whitney statistic, with ties counting a half.
    wins = np.sum(np.diff(alarms) * (hits[1:] + hits[:-1]).astype(np.float64)) / 2
    # TPR - FPR in whole numbers, so that equal leads are equal and the highest threshold wins.
    lead = hits * negatives - alarms * positives
    best = float(threshold[lead.argmax()]) if lead.max() > 0 else math.nan
    return ScoreRoc(
        float(wins) / (positives * negatives), ratio(hits, positives), ratio(alarms, negatives), best, threshold
    )


def roc_of_samples(positives: Sample, negatives: Sample, floor: float = -math.inf, tie: float = 0.0) -> ScoreRoc:
    """``floor`` is the value of those that a sample only counts."""
    curve = trace(positives.above_floor, negatives.above_floor, also_at=[floor], tie=tie)
    for passing, sample in ((curve.hits, positives), (curve.alarms, negatives)):
        passing *= sample.copies
        passing[-1] = sample.size
    return roc_of_curve(curve)
