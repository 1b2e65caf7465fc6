"""Frames that are counted from 0, where the tracker has no row for its first frame to show that."""

import math

import numpy as np

from detect_eval.data import ragged
from detect_eval.data.video import video_of
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.misreadings.fit import TAU
from detect_eval.matching.overlaps import OverlapFinder, greatest
from detect_eval.similarity.boxes import BOXES

_MOST_PREDICTIONS, _STANDARD_DEVIATIONS, _PLAIN_GAIN = 50_000, 3.5, 0.2


def doubted_counting(run: Evaluation) -> list[str]:
    """No sequence has a prediction in its last frame, and the boxes run ahead of their objects. A tracker may lag."""
    truth, predictions = run.paired.truth, run.paired.predictions
    if (video := video_of(truth.images)) is None:
        return []
    order, is_run = video.in_time, ragged.holding(predictions.image, len(truth.images))
    goes_on = (np.diff(video.sequence[order]) == 0) & (np.diff(video.frame[order]) == 1)
    is_last = np.append(np.diff(video.sequence[order]) != 0, True)
    moments = np.flatnonzero(goes_on & is_run[order[:-1]])
    if is_run[order[is_last]].any() or not is_last[moments + 1].any():
        return []

    cut_short = int(is_last[moments + 1].sum())
    moments = moments[:: len(predictions) // _MOST_PREDICTIONS + 1]
    images = np.union1d(order[moments], order[moments + 1])
    sample, later = run.sample(images), np.full(len(images), -1)
    later[images.searchsorted(order[moments])] = images.searchsorted(order[moments + 1])
    sample = sample.keeping(later[sample.predictions.image] >= 0)
    finder, own = OverlapFinder(sample, BOXES), sample.predictions.image
    found = (finder.against(image, least=TAU) for image in (own, later[own]))
    now, then = (greatest(pairs.prediction, pairs.overlap, len(own)) for pairs in found)
    gains = then - now
    is_beyond_chance = gains.sum() > _STANDARD_DEVIATIONS * math.sqrt((gains**2).sum())
    is_plain = np.count_nonzero(gains) > 1 and gains.min() >= 0 and gains.mean() > _PLAIN_GAIN
    # Several sequences seldom all end just one frame early.
    if not (is_beyond_chance or is_plain or (cut_short == len(video.names) > 1 and gains.sum() > 0)):
        return []
    return [
        f"{predictions.source} seems to count its frames one lower than {truth.source}, as from 0. It ends one frame "
        f"early, and of the {len(own):,} boxes tried, the mean IoU is {now.mean():.3f} in their own frame and "
        f"{then.mean():.3f} in the next. Add 1 to every frame."
    ]
