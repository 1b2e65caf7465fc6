"""How predictions typically sit on their objects."""

import math
from dataclasses import dataclass

import numpy as np

from detect_eval.analysis.causes import LEAST_NEAR
from detect_eval.arrays import Floats
from detect_eval.matching.matcher import Matcher
from detect_eval.metrics.section import Section


@dataclass(frozen=True)
class Bias(Section):
    """Medians over the pairs, of the boxes around their shapes.

    A shift is a share of the object's width or height, to the right or down. A scale is the prediction's side over the
    object's, and ``scale`` is the geometric mean of the two sides.
    """

    pairs: int
    shift_x: float
    shift_y: float
    scale_x: float
    scale_y: float
    scale: float


def offsets(rule: str, tau: float, strict: bool, matcher: Matcher) -> Floats:
    """Two shifts and two scales for each pair. Those below the threshold count too, or it would hide the bias."""
    side = matcher.under(rule, tau, strict=strict).objects
    rows = np.flatnonzero((side.iou > 0) & (side.iou >= min(tau, LEAST_NEAR)))
    ours = matcher.finder.predicted_shapes.corners(matcher.paired.predictions.rows_at(side.partner[rows]))
    theirs = matcher.finder.truth_shapes.corners(rows)
    sides, moved = theirs[:, 2:] - theirs[:, :2], ours - theirs
    return np.hstack([(moved[:, :2] + moved[:, 2:]) / 2 / sides, (ours[:, 2:] - ours[:, :2]) / sides])


def bias(offsets: Floats) -> Bias:
    columns = [*offsets.T, np.sqrt(offsets[:, 2] * offsets[:, 3])]
    return Bias(len(offsets), *(float(np.median(column)) if len(column) else math.nan for column in columns))
