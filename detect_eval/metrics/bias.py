"""How predictions typically sit on their objects."""

import math
from functools import partial

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.frozen import frozen
from detect_eval.kernels.boxes import Pairs
from detect_eval.matching.backend import Rows
from detect_eval.matching.error_kinds import LEAST_NEAR
from detect_eval.matching.matcher import Matcher
from detect_eval.metrics.metric import Evaluated, Metric
from detect_eval.metrics.section import Measurement, Section, Size


@frozen
class Bias(Section):
    """Medians over the pairs, of the boxes around their shapes, or around the points that are labelled.

    A shift is a share of the object's width or height, to the right or down. A scale is the prediction's side over the
    object's, and ``scale`` is the geometric mean of the two sides.
    """

    pairs: Size
    shift_x: Measurement
    shift_y: Measurement
    scale_x: Measurement
    scale_y: Measurement
    scale: Measurement


def _offsets(matcher: Matcher, *, rule: str, tau: float, strict: bool) -> Floats:
    """Two shifts and two scales for each pair. Those below the threshold count too, or it would hide the bias."""
    prediction, truth, iou = matcher.pairs(rule=rule, tau=tau, strict=strict)
    near, finder = iou >= min(tau, LEAST_NEAR), matcher.finder
    pairs = Pairs(prediction[near], truth[near])
    ours, theirs = matcher.similarity.like_corners(finder.predicted_shapes, finder.truth_shapes, pairs)
    sides, moved = theirs[:, 2:] - theirs[:, :2], ours - theirs
    return np.hstack([(moved[:, :2] + moved[:, 2:]) / 2 / sides, (ours[:, 2:] - ours[:, :2]) / sides])


def _bias(run: Evaluated) -> Bias:
    settings = run.plan.settings
    measure = partial(_offsets, rule=settings.match, tau=settings.iou, strict=settings.strict)
    offsets = run.backend.map("Measuring the pairs", measure, Rows.ANY)
    columns = [*offsets.T, np.sqrt(offsets[:, 2] * offsets[:, 3])]
    return Bias(len(offsets), *(float(np.median(column)) if len(column) else math.nan for column in columns))


BIAS = Metric("bias", _bias, Bias, explains=True, follows_the_cut=True)
