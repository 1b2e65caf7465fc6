"""The matching of the Pascal VOC protocol, in which a prediction has no second choice."""

from dataclasses import dataclass

import numpy as np

from detect_eval.arrays import Bools, Ints
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import reaches


@dataclass(frozen=True)
class VocOutcomes:
    """The class of each object that is not difficult, then one row a prediction, by class and best first."""

    object_label: Ints
    label: Ints
    hits: Bools
    alarms: Bools


def match_voc(matcher: Matcher, tau: float, *, strict: bool) -> VocOutcomes:
    truth, predictions = matcher.paired.truth, matcher.paired.predictions
    found = matcher.finder.inclusive()
    found = found.where(reaches(found.overlap, tau, strict=strict))
    # Of equal IoUs the first object wins.
    order = np.lexsort((found.truth, -found.overlap, found.prediction))
    best = order[np.diff(found.prediction[order], prepend=-1) > 0]
    target = np.full(len(predictions), -1)
    target[found.prediction[best]] = found.truth[best]

    ranked = np.lexsort((-predictions.score, predictions.label))
    target = target[ranked]
    # -1 picks the False at the end.
    difficult = np.append(truth.is_region, False)[target]
    claims = np.flatnonzero((target >= 0) & ~difficult)
    hits = np.zeros(len(ranked), bool)
    hits[claims[np.unique(target[claims], return_index=True)[1]]] = True
    return VocOutcomes(truth.label[~truth.is_region], predictions.label[ranked], hits, ~hits & ~difficult)
