"""Finds where the LRP error of each class is least."""

from typing import NamedTuple

from detect_eval.arrays import Bools, Counts, Floats, Ints
from detect_eval.kernels.runtime import Kernel


class Judged(NamedTuple):
    """The predictions of each class, best first. One that is neither a hit nor an alarm is ignored."""

    starts: Ints
    image: Ints
    hit: Bools
    alarm: Bools
    iou: Floats  # 0 but for a hit


class Optimum(NamedTuple):
    """For each class. They start as those of no predictions."""

    error: Floats
    place: Ints  # of the last prediction that it keeps
    tp: Ints
    fp: Ints
    looseness: Floats  # the sum of 1 - IoU
    has_hits: Bools  # at any score


@Kernel
def least_lrp(ranked: Judged, times: Counts, objects: Ints, tau: float, out: Optimum) -> None:
    """Write the first minimum of each class with objects. A prediction counts as many ``times`` as its image does."""
    for label in range(len(objects)):
        tp, fp, total, least = 0, 0, 0.0, 2.0
        for place in range(ranked.starts[label], ranked.starts[label + 1] if objects[label] else 0):
            for _ in range(times[ranked.image[place]]):
                tp, fp, total = tp + int(ranked.hit[place]), fp + int(ranked.alarm[place]), total + ranked.iou[place]
                error = ((tp - total) / (1 - tau) + fp + (objects[label] - tp)) / (objects[label] + fp)
                if error < least:
                    least = out.error[label] = error
                    out.place[label], out.tp[label], out.fp[label], out.looseness[label] = place, tp, fp, tp - total
        out.has_hits[label] = tp > 0
