"""Curves over the score for many classes at once, from their predictions in ranked order."""

import math
from typing import NamedTuple

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.kernels.bits import as_int
from detect_eval.kernels.runtime import Kernel


class Curve(NamedTuple):
    """How many hits and false alarms pass each threshold. The thresholds fall, and nothing passes the first.

    It may be several curves, end to end.
    """

    threshold: Floats
    hits: Ints
    alarms: Ints
    starts: Ints


class Scored(NamedTuple):
    """The predictions of each class, best first."""

    starts: Ints
    score: Floats
    is_hit: Bools
    is_alarm: Bools


@Kernel
def count_down(ranked: Scored, has_floor: int, out: Curve) -> None:
    """Write each class's curve, with a point at each distinct score, and with ``has_floor`` one below them all."""
    point = 0
    for label in range(len(ranked.starts) - 1):
        hits = alarms = 0
        out.starts[label], out.threshold[point], out.hits[point], out.alarms[point] = point, math.inf, 0, 0
        for row in range(ranked.starts[label], ranked.starts[label + 1]):
            hits, alarms = hits + as_int(ranked.is_hit[row]), alarms + as_int(ranked.is_alarm[row])
            point += int(ranked.score[row] != out.threshold[point])
            out.threshold[point], out.hits[point], out.alarms[point] = ranked.score[row] + 0.0, hits, alarms
        if has_floor:
            point += 1
            out.threshold[point], out.hits[point], out.alarms[point] = -math.inf, hits, alarms
        point += 1
    out.starts[len(ranked.starts) - 1] = point


@Kernel
def mark_tops(
    ranked: Scored, image: Ints, object_starts: Ints, object_image: Ints, seen: Ints, is_top: Bools, held: Ints
) -> None:
    """Mark each class's best false alarm in each image that has no object of it, and count the images that have one.

    The objects come by class. ``seen`` starts as -1 for each image, and ``held`` as 0 for each class.
    """
    for label in range(len(held)):
        for own in object_image[object_starts[label] : object_starts[label + 1]]:
            held[label] += int(seen[own] != label)
            seen[own] = label
        for row in range(ranked.starts[label], ranked.starts[label + 1]):
            is_top[row] = ranked.is_alarm[row] and seen[image[row]] != label
            if is_top[row]:
                seen[image[row]] = label
