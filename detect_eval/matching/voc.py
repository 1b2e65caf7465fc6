"""The matching of the Pascal VOC protocol, in which a prediction has no second choice."""

import numpy as np

from detect_eval.data.ordering import ranked
from detect_eval.data.plan import Paired
from detect_eval.kernels.boxes import Pairs
from detect_eval.kernels.precision import Ranked
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import reaches


def voc_claims(matcher: Matcher, *, tau: float, strict: bool) -> Pairs:
    """The predictions that claim an object, each with that object. Only this step needs shapes."""
    found = matcher.finder.inclusive(least=tau)
    found = found.where(reaches(found.overlap, tau, strict=strict))
    # Of equal IoUs the first object wins.
    firsts = np.flatnonzero(np.diff(found.prediction, prepend=-1))
    best = np.repeat(np.maximum.reduceat(found.overlap, firsts), np.diff(firsts, append=len(found.truth)))
    rivals = np.where(found.overlap == best, found.truth, len(matcher.paired.truth))
    return Pairs(found.prediction[firsts], np.minimum.reduceat(rivals, firsts))


def rank_voc(paired: Paired, claimed: Pairs) -> Ranked:
    truth, predictions = paired.truth, paired.predictions
    rows, starts = ranked(predictions.score, predictions.label, max(len(predictions.classes), 1))
    target = np.full(len(predictions), -1)
    target[claimed.a] = claimed.b
    claims = np.flatnonzero((target >= 0)[rows])
    target = target[rows[claims]]
    winner = np.full(len(truth), len(rows))
    np.minimum.at(winner, target, claims)
    hits, alarms = np.zeros(len(rows), np.int64), np.ones(len(rows), np.int64)
    hits[claims] = (winner[target] == claims) & ~truth.is_region[target]
    alarms[claims] = (winner[target] != claims) & ~truth.is_region[target]
    return Ranked(starts, hits, alarms, np.zeros(len(rows), np.int32))
