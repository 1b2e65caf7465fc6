"""The matching of the Pascal VOC protocol, in which a prediction has no second choice."""

from dataclasses import dataclass

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data.ordering import ranked
from detect_eval.data.plan import Paired
from detect_eval.kernels.precision import Ranked
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import reaches


@dataclass(frozen=True)
class VocOutcomes:
    """The class of each object that is not difficult, and the outcomes of the predictions."""

    object_label: Ints
    ranked: Ranked


def voc_targets(matcher: Matcher, tau: float, *, strict: bool) -> Ints:
    """The object that each prediction claims, or -1. Only this step needs shapes."""
    truth, predictions = matcher.paired.truth, matcher.paired.predictions
    found = matcher.finder.inclusive(least=tau)
    found = found.where(reaches(found.overlap, tau, strict=strict))
    # Of equal IoUs the first object wins.
    firsts = np.flatnonzero(np.diff(found.prediction, prepend=-1))
    best = np.repeat(np.maximum.reduceat(found.overlap, firsts), np.diff(firsts, append=len(found.truth)))
    target = np.full(len(predictions), -1)
    target[found.prediction[firsts]] = np.minimum.reduceat(
        np.where(found.overlap == best, found.truth, len(truth)), firsts
    )
    return target


def rank_voc(paired: Paired, target: Ints) -> VocOutcomes:
    truth, predictions = paired.truth, paired.predictions
    rows, starts = ranked(predictions.score, predictions.label, max(len(predictions.classes), 1))
    claims = np.flatnonzero((target >= 0)[rows])
    target = target[rows[claims]]
    winner = np.full(len(truth), len(rows))
    np.minimum.at(winner, target, claims)
    hits, alarms = np.zeros(len(rows), np.int64), np.ones(len(rows), np.int64)
    hits[claims] = (winner[target] == claims) & ~truth.is_region[target]
    alarms[claims] = (winner[target] != claims) & ~truth.is_region[target]
    return VocOutcomes(truth.label[~truth.is_region], Ranked(starts, hits, alarms, np.zeros(len(rows), np.int32)))
