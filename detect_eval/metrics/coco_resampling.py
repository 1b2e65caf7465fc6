"""COCO's precision in resamples of the images, over all sizes."""

from collections.abc import Iterator

import numpy as np

from detect_eval.arrays import Counts, Floats, Ints
from detect_eval.data.ordering import grouped
from detect_eval.kernels.resampling import Ranking, Room, resample_precision
from detect_eval.metrics.coco_curves import PADDING, Curves


def ranking_of(curves: Curves, image: Ints, object_image: Ints, object_label: Ints) -> Ranking:
    """``image`` is that of each ranked prediction. The objects are those that count."""
    (ranked,), every = curves.ranked, (1 << len(curves.params.thresholds)) - 1
    rows = np.flatnonzero((ranked.hits | ranked.alarms) & every)
    starts, hits, alarms = rows.searchsorted(ranked.starts), ranked.hits[rows] & every, ranked.alarms[rows] & every
    listed = np.flatnonzero((hits != 0) | (alarms != every))
    by_class, object_starts = grouped(object_label, len(starts) - 1)
    return Ranking(
        starts,
        image[rows].astype(np.uint32),
        listed.searchsorted(starts),
        listed.astype(np.uint32),
        hits[listed],
        every & ~(hits[listed] | alarms[listed]),
        object_starts,
        object_image[by_class].astype(np.uint32),
    )


def precisions(curves: Curves, ranking: Ranking, resamples: Counts) -> Iterator[Floats]:
    """Each resample's array by threshold, recall and class, with -1 for no object. The next one overwrites it."""
    levels, recalls = len(curves.params.thresholds), np.array(curves.params.recalls)
    labels, most = np.array(curves.classes, np.int64), np.diff(ranking.object_starts).max() * resamples.max(initial=0)
    room = Room(
        np.empty(len(ranking.image), np.int64),
        np.empty(len(ranking.row), np.uint32),
        np.empty(most + 1, np.uint32),
        np.empty((2, levels), np.int64),
        np.empty((len(recalls), levels)),
    )
    precision = np.empty((levels, len(recalls), len(labels)))
    for times in resamples:
        resample_precision(ranking, labels, times, recalls, PADDING, room, precision)
        yield precision
