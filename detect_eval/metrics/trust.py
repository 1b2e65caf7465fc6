"""How far each prediction can be believed, whatever the scale of the scores. It is learnt from the labels."""

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.matching.backend import Rows
from detect_eval.matching.disputes import top_scores
from detect_eval.metrics.metric import Evaluated, why_unscored

_MOST_A_LABEL, _FEW, _MOST_LEVELS = 3, 10, 500
_BETA = 6


def trust_in(run: Evaluated) -> Floats:
    """About the share of the predictions with such a score that find a label, of any class. 0 for the weak ones."""
    score = run.paired.predictions.score
    score = np.zeros(len(score)) if why_unscored(run) else score
    labels, trust = int(np.count_nonzero(~run.paired.truth.is_region)), np.zeros(len(score))
    if not len(score):
        return trust
    # Further down, most predictions are wrong for want of labels, so those need no search.
    rest = max(len(score) - _MOST_A_LABEL * (labels + _FEW), 0)
    tried = np.where(score >= np.partition(score, rest)[rest], score, np.nan)
    top, on_region = run.backend.map(
        "Weighing the scores", top_scores, (Rows.OBJECTS, Rows.PREDICTIONS), (Rows.PREDICTIONS, tried)
    )
    hits, counted = np.sort(top[top > -np.inf]), np.sort(tried[~np.isnan(tried) & ~on_region])
    if not len(counted):
        return trust
    counted = counted[counted >= _least_confident(counted, hits, labels, score.min(initial=0))]
    if not len(counted):
        return trust
    rows = np.flatnonzero(score >= counted[0])
    levels = np.unique(counted[np.linspace(0, len(counted) - 1, _MOST_LEVELS).round().astype(np.int64)])
    trust[rows] = np.interp(score[rows], levels, _hit_rates(levels, counted, hits))
    return trust


def _least_confident(scores: Floats, hits: Floats, labels: int, start: float) -> float:
    """The score with the best F-beta, which leans far to recall. Both arrays rise, on a scale from ``start``."""
    levels = np.unique(hits) if len(hits) else scores[-1:]
    found, kept = len(hits) - hits.searchsorted(levels), len(scores) - scores.searchsorted(levels)
    best = float(levels[np.argmax(found / (_BETA**2 * labels + kept))])
    # A few false alarms just under it are too few to show that such scores are weak.
    least = scores.item(max(int(scores.searchsorted(best)) - _FEW, 0))
    # Less than halfway to a usual hit's score is weak, however often it happens to be right.
    return max(least, (start + float(np.median(hits if len(hits) else levels))) / 2)


def _hit_rates(levels: Floats, scores: Floats, hits: Floats) -> Floats:
    """Among the neighbours of each level, and never falling as the score rises."""
    reach, first, last = max(_FEW, len(hits) // 10), scores.searchsorted(levels), scores.searchsorted(levels, "right")
    low, high = scores[np.maximum(first - reach, 0)], scores[np.minimum(last + reach, len(scores)) - 1]
    found, size = (own.searchsorted(high, "right") - own.searchsorted(low) for own in (hits, scores))
    rates = np.maximum.accumulate((np.minimum(found, size) + 1) / (size + 2))
    # Where the rate is level, the higher score still comes first.
    ranked: Floats = rates * (0.75 + 0.25 * last / len(scores))
    return ranked
