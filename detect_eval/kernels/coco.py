"""COCO's matching, under all of its thresholds and ranges of size at once. Each is one bit of an integer."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Bools, Bytes, Counts, FloatGrid, Floats, IntGrid, Ints
from detect_eval.kernels.bits import as_int
from detect_eval.kernels.runtime import Kernel

THRESHOLD_COUNT, RANGE_COUNT = 10, 4
# Bit 10·a + t stands for range a at threshold t.
_EVERY_THRESHOLD = (1 << THRESHOLD_COUNT) - 1
_FIRST_OF_EACH_RANGE = 1 | 1 << 10 | 1 << 20 | 1 << 30
_EVERYTHING = _EVERY_THRESHOLD * _FIRST_OF_EACH_RANGE


class WithinCap(NamedTuple):
    rows: Ints  # those within the cap: by image, those of a class together, and best first
    rank: Counts  # how many of its image and class come before each prediction


class Candidates(NamedTuple):
    """The pairs that reach the lowest threshold, those of each prediction together."""

    prediction: Ints
    truth: Ints
    overlap: Floats
    ends: Ints  # for each prediction where its pairs end, or 0
    reached: NDArray[np.int16]  # bit t: whether the pair reaches threshold t
    won: Ints  # the bits under which each pair is matched; empty if that is not wanted


class Detections(NamedTuple):
    label: Ints
    ranges: Bytes  # bit a: whether its area is in range a
    hits: Ints  # the bits under which it takes an object that counts
    alarms: Ints  # and those under which it takes none, and is in range


class Objects(NamedTuple):
    ranges: Bytes  # in which it counts
    crowd: Bools
    tie_break: Ints
    taken: Ints
    taken_for: Counts  # a region with no class is free again for the next class


@Kernel
def mark_ranges(area: Floats, ends: FloatGrid, ranges: Bytes) -> None:
    """Set bit a where the area is from ``ends[a, 0]`` to ``ends[a, 1]``."""
    last = len(ends) - 1
    lowest = ends[0, 0], ends[min(1, last), 0], ends[min(2, last), 0], ends[last, 0]
    highest = ends[0, 1], ends[min(1, last), 1], ends[min(2, last), 1], ends[last, 1]
    for row in range(len(area)):
        own, bits = area[row], 0
        for bit in range(RANGE_COUNT):
            bits |= int((lowest[bit] <= own) & (own <= highest[bit])) << bit
        ranges[row] = bits & (1 << len(ends)) - 1


@Kernel
def keep_within_cap(label: Ints, cap: int, by_score: Ints, starts: Ints, scratch: IntGrid, out: WithinCap) -> None:
    """From the rows by image and best first. The images' ``starts`` become those among the rows that are kept.

    ``scratch`` has two rows of zeros, one a class.
    """
    seen, slots, rows, rank = scratch[0], scratch[1], out.rows, out.rank
    kept = first = 0
    for image in range(len(starts) - 1):
        own = by_score[first : starts[image + 1]]
        for row in own:
            rank[row] = seen[label[row]]
            seen[label[row]] += 1
        for row in own:
            if rank[row] == 0:
                slots[label[row]], kept, seen[label[row]] = kept, kept + min(seen[label[row]], cap), 0
            if rank[row] < cap:
                rows[slots[label[row]] + rank[row]] = row
        first, starts[image + 1] = starts[image + 1], kept


@Kernel
def index_candidates(thresholds: Floats, pairs: Candidates) -> None:
    for pair in range(len(pairs.overlap)):
        reached = 0
        for level in range(THRESHOLD_COUNT):
            reached |= int(pairs.overlap[pair] >= thresholds[level]) << level
        pairs.reached[pair], pairs.ends[pairs.prediction[pair]] = reached, pair + 1


def _as_bits(ranges: int) -> int:
    return ((ranges & 1) | (ranges & 2) << 9 | (ranges & 4) << 18 | (ranges & 8) << 27) * _EVERY_THRESHOLD


def _is_better(pairs: Candidates, objects: Objects, pair: int, other: int) -> bool:
    """Of equal IoUs the last object wins."""
    ours, theirs = pairs.truth[pair], pairs.truth[other]
    if pairs.overlap[pair] != pairs.overlap[other]:
        return bool(pairs.overlap[pair] > pairs.overlap[other])
    if objects.tie_break[ours] != objects.tie_break[theirs]:
        return bool(objects.tie_break[ours] > objects.tie_break[theirs])
    return bool(ours > theirs)


def _match_best(pairs: Candidates, objects: Objects, first: int, last: int, wanted: int, of_the_ignored: bool) -> int:
    """Under each of the wanted bits, take the best object that is free. Returns the bits that got one."""
    served, contenders = 0, 2
    while contenders > 1:
        best, best_bits, contenders = -1, 0, 0
        for pair in range(first, last):
            gt = pairs.truth[pair]
            counted = _as_bits(as_int(objects.ranges[gt]))
            reached = as_int(pairs.reached[pair]) * _FIRST_OF_EACH_RANGE
            won = reached & (~counted if of_the_ignored else counted) & ~objects.taken[gt] & wanted & ~served
            contenders += int(won != 0)
            if won and (best < 0 or _is_better(pairs, objects, pair, best)):
                best, best_bits = pair, won
        served |= best_bits
        if best_bits and len(pairs.won):
            pairs.won[best] |= best_bits
        if best_bits and not objects.crowd[pairs.truth[best]]:
            objects.taken[pairs.truth[best]] |= best_bits
    return served


@Kernel
def match_detections(rows: Ints, pairs: Candidates, objects: Objects, out: Detections) -> None:
    """Write the outcomes of these predictions, which are of whole images, by class and best first."""
    for row in rows:
        first = last = pairs.ends[row]
        while first > 0 and pairs.prediction[first - 1] == row:
            first -= 1
            gt = pairs.truth[first]
            if objects.taken_for[gt] != out.label[row]:
                objects.taken_for[gt], objects.taken[gt] = out.label[row], 0
        hits = ignored = 0
        if first < last:
            hits = _match_best(pairs, objects, first, last, _EVERYTHING, False)
            ignored = _match_best(pairs, objects, first, last, ~hits, True)
        out.hits[row], out.alarms[row] = hits, _as_bits(as_int(out.ranges[row])) & ~(hits | ignored)
