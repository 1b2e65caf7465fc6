"""Precision, recall and F1 at every IoU threshold, and the exact areas under them."""

import math
from dataclasses import dataclass, field

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.matching.outcomes import Outcomes
from detect_eval.metrics.counts import ratios
from detect_eval.metrics.curve import count_reaching, thresholds
from detect_eval.metrics.section import Section

SHOWN_TAUS = (0.1, 0.25, 0.5, 0.75, 0.9)  # in the summary

_CURVES = ("precision", "recall", "f1")


@dataclass(frozen=True, eq=False)
class Sweep(Section):
    """``tau`` rises from 0 to 1 through every threshold at which a curve steps."""

    f1_auc: float
    recall_auc: float
    precision_auc: float
    tau: Floats = field(repr=False)
    precision: Floats = field(repr=False)
    recall: Floats = field(repr=False)
    f1: Floats = field(repr=False)


def sweep_thresholds(outcomes: Outcomes, *, strict: bool) -> Sweep:
    predictions, objects = outcomes.predictions, int(np.count_nonzero(~outcomes.objects.ignored))
    return sweep_of(predictions.iou, predictions.cover, len(predictions.iou), objects, strict=strict)


def sweep_of(iou: Floats, cover: Floats, predictions: int, objects: int, *, strict: bool = False) -> Sweep:
    """``iou`` and ``cover`` need not list the predictions that overlap nothing."""
    # A prediction is left out while the threshold is above its IoU but not above its cover.
    sheltered = (cover > 0) & (cover >= iou)
    matched, covers, under_cover = map(np.sort, (iou[iou > 0], cover[sheltered], iou[sheltered & (iou > 0)]))
    tau = thresholds(matched, covers, np.array([0.0, 1.0]))

    def curves(*, strict: bool) -> dict[str, Floats]:
        tp = count_reaching(matched, tau, strict=strict)
        left_out = count_reaching(covers, tau) - count_reaching(under_cover, tau, strict=strict)
        return ratios(tp, predictions - tp - left_out, objects - tp)

    # Each value holds from the threshold before it, and a single point has no area, so strictness does not matter.
    steps = curves(strict=False)
    wholes = {"precision": predictions, "recall": objects, "f1": predictions + objects}
    areas = {name: float(np.nansum(steps[name][1:] * np.diff(tau))) if wholes[name] else math.nan for name in _CURVES}
    points = curves(strict=True) if strict else steps
    return Sweep(areas["f1"], areas["recall"], areas["precision"], tau, *(points[name] for name in _CURVES))
