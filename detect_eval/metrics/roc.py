"""The ROC of two samples of matched IoU."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data.settings import checked_share
from detect_eval.matching.luck import RocSamples
from detect_eval.matching.outcomes import Sample
from detect_eval.metrics.curve import count_reaching, json_curves, json_number, ratio, thresholds

# Dividing by the image's size moves an IoU's last digits. That must not turn a tie into a win or a loss.
_TIE = 1e-12


@dataclass(frozen=True, eq=False)
class Roc:
    """``tau`` falls from infinity to 0, so the curve runs from (0, 0) to (1, 1). It is empty where undefined."""

    auc: float
    best_tau: float
    normalised: bool = field(repr=False)
    tau: Floats = field(repr=False)
    tpr: Floats = field(repr=False)
    fpr: Floats = field(repr=False)

    def tpr_at(self, fpr: float) -> float:
        """The highest TPR that a threshold gives with an FPR of at most ``fpr``."""
        allowed = self.tpr[self.fpr <= checked_share("fpr", fpr)]
        return float(allowed[-1]) if len(allowed) else math.nan

    def to_dict(self) -> dict[str, Any]:
        figures = {"auc": json_number(self.auc), "best_tau": json_number(self.best_tau), "normalised": self.normalised}
        return figures | json_curves(tau=self.tau, tpr=self.tpr, fpr=self.fpr)


def trace_roc(samples: RocSamples) -> Roc:
    positives, negatives = samples.positives, samples.negatives
    if not positives.size or not negatives.size:
        return Roc(math.nan, math.nan, samples.normalised, np.empty(0), np.empty(0), np.empty(0))
    rising = thresholds(positives.above_zero, negatives.above_zero, np.array([0.0, np.inf]), tolerance=_TIE)
    hits, alarms = _reaching(positives, rising)[::-1], _reaching(negatives, rising)[::-1]
    tau = rising[::-1]

    # Trapezoids on whole counts are the Mann-Whitney statistic, with ties counting a half.
    wins = np.sum(np.diff(alarms) * (hits[1:] + hits[:-1]).astype(np.float64)) / 2
    # TPR - FPR in whole numbers, so that equal leads are equal and the highest threshold wins.
    lead = hits * negatives.size - alarms * positives.size
    return Roc(
        auc=float(wins) / (positives.size * negatives.size),
        best_tau=float(tau[lead.argmax()]) if lead.max() > 0 else math.nan,
        normalised=samples.normalised,
        tau=tau,
        tpr=ratio(hits, positives.size),
        fpr=ratio(alarms, negatives.size),
    )


def _reaching(sample: Sample, rising: Floats) -> Ints:
    counts = count_reaching(sample.above_zero, rising)
    counts[0] = sample.size
    return counts
