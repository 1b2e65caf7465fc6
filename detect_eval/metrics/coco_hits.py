"""COCO's verdict on each prediction at one threshold, with its IoU. LRP and calibration are made of these."""

from functools import partial

import numpy as np

from detect_eval.arrays import Bools, Counts, Floats, Ints
from detect_eval.data.checked_classes import NO_EXCUSE
from detect_eval.data.settings import USUAL_CAP
from detect_eval.frozen import frozen
from detect_eval.kernels.lrp import Judged
from detect_eval.matching.backend import Rows
from detect_eval.matching.coco import image_ranks, least_overlap, match, measured, ranking, within_cap
from detect_eval.matching.coco_params import AREAS, CocoParams
from detect_eval.matching.matcher import Matcher
from detect_eval.metrics.metric import Evaluated, once

TAU = 0.5


@frozen
class Hits:
    ranked: Judged  # the predictions within the cap, but for those that the truth cannot call false
    score: Floats  # likewise
    object_image: Ints  # of the objects that count
    object_label: Ints

    def objects(self, times: Counts) -> Ints:
        """Of each class, if each image is there so many times."""
        classes = len(self.ranked.starts) - 1
        return np.bincount(self.object_label, times[self.object_image], classes).astype(np.int64)


@once
def hits_at(run: Evaluated, tau: float) -> Hits:
    truth, predictions = run.paired.truth, run.paired.predictions
    cap = run.plan.settings.max_dets or USUAL_CAP
    judge = partial(_judge, params=CocoParams(thresholds=[tau], ranges=AREAS[:1], caps=[cap]))
    counts, kept, hit, alarm, iou = run.backend.map("Matching for COCO", judge, (Rows.OBJECTS, *[Rows.PREDICTIONS] * 4))
    rows, starts = ranking(run.paired, np.flatnonzero(kept), image_ranks(truth.images))
    ranked = Judged(starts, predictions.image[rows], hit[rows], alarm[rows], iou[rows])
    return Hits(ranked, predictions.score[rows], truth.image[counts], truth.label[counts])


def _judge(matcher: Matcher, params: CocoParams) -> tuple[Bools, Bools, Bools, Bools, Floats]:
    """Whether each object counts; whether each prediction is judged, a hit, and an alarm; and its IoU."""
    predictions, ties, (cap,) = matcher.paired.predictions, matcher.paired.class_id_ranks, params.caps
    order, rank = within_cap(predictions, cap, None if ties is None else ties[1])
    found = matcher.reaching(least_overlap(params), order.order)
    matches = match(measured(matcher.finder), found, order, rank, params, with_pairs=True)
    kept, won = rank < cap, found.where(matches.won[0] & 1 > 0)
    hit, alarm, iou = kept & (matches.hits[0] & 1 > 0), kept & (matches.alarms[0] & 1 > 0), np.zeros(len(rank))
    iou[won.prediction] = won.overlap * hit[won.prediction]
    if predictions.excuse is not None:
        kept &= hit | (predictions.excuse == NO_EXCUSE)
    return matches.counts(params, 0), kept, hit, alarm, iou
