"""The matching of the Pascal VOC protocol, in which a prediction has no second choice."""

from dataclasses import dataclass

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data.ordering import ranked
from detect_eval.kernels.precision import Ranked
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import reaches


@dataclass(frozen=True)
class VocOutcomes:
    """The class of each object that is not difficult, and the outcomes of the predictions."""

    object_label: Ints
    ranked: Ranked


def match_voc(matcher: Matcher, tau: float, *, strict: bool) -> VocOutcomes:
    truth, predictions = matcher.paired.truth, matcher.paired.predictions
    found = matcher.finder.inclusive(least=tau)
    found = found.where(reaches(found.overlap, tau, strict=strict))
    # Of equal IoUs the first object wins.
    order = np.lexsort((found.truth, -found.overlap, found.prediction))
    best = order[np.diff(found.prediction[order], prepend=-1) > 0]
    target = np.full(len(predictions), -1)
    target[found.prediction[best]] = found.truth[best]

    rows, starts = ranked(predictions.score, predictions.label, max(len(predictions.classes), 1))
    target = target[rows]
    # -1 picks the False at the end.
    difficult = np.append(truth.is_region, False)[target]
    claims = np.flatnonzero((target >= 0) & ~difficult)
    hits = np.zeros(len(rows), bool)
    hits[claims[np.unique(target[claims], return_index=True)[1]]] = True
    outcomes = hits.astype(np.int64), (~hits & ~difficult).astype(np.int64), np.zeros(len(rows), np.int64)
    return VocOutcomes(truth.label[~truth.is_region], Ranked(starts, *outcomes))
