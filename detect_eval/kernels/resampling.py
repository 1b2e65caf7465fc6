"""Curves of a resample of the images, from records that were put in order once.

A record counts as many ``times`` as its image was drawn, which gives the very numbers that repeating it would.
"""

from typing import Annotated, NamedTuple

from detect_eval.arrays import Bytes, Counts, FloatGrid, Floats, IntGrid, Ints, Places
from detect_eval.kernels.bits import as_int
from detect_eval.kernels.runtime import Kernel


class Steps(NamedTuple):
    """The thresholds above 0 at which a sweep can step, rising, and what it loses once past each."""

    tau: Floats
    is_higher: Bytes  # than the one before
    image: Places
    hits: Counts
    left_out: Counts  # predictions that a region shelters


class SweepCounts(NamedTuple):
    objects: int
    predictions: int
    hits: int  # just above a threshold of 0
    left_out: int


class Peaks(NamedTuple):
    """The hits that no other follows at once, as only there can precision peak. Each has places in the totals."""

    starts: Ints  # by threshold, and within that by class. The last of a class comes first
    seen: Places
    found: Places
    passed_over: Places


class Ranking(NamedTuple):
    """Lists of records end to end, so that one running total counts in all. The others say where each list starts."""

    image: Places
    objects: Ints  # by class
    seen: Ints  # by class, the predictions, best first
    found: IntGrid  # by threshold and class, the hits among those
    passed_over: IntGrid  # likewise those that are ignored
    peaks: Peaks


class Room(NamedTuple):
    totals: Places  # of the records before each
    point_of: Bytes  # for each number of hits
    highest: Floats  # for each point; it starts as 0, and ends so


@Kernel
def sweep_strips(steps: Steps, times: Counts, whole: SweepCounts, kept: Annotated[Counts, 2], out: FloatGrid) -> int:
    """Write the area under F1, recall and precision between each two thresholds. Returns how many there are."""
    places, found, counted = kept[0], kept[1], kept[2]
    count, is_new, hits, made = 0, 0, whole.hits, whole.predictions - whole.left_out
    for step in range(len(steps.tau)):
        # Each step writes, and only a new threshold is kept, since a branch would often be guessed wrong.
        place, weight = max(count, 0), as_int(times[steps.image[step]])
        places[place], found[place], counted[place] = step, hits, made
        is_new |= as_int(steps.is_higher[step])
        is_kept = is_new & as_int(weight > 0)
        count, is_new = place + is_kept, is_new ^ is_kept
        hits, made = hits - weight * as_int(steps.hits[step]), made + weight * as_int(steps.left_out[step])
    f1, recall, precision, last = out[0], out[1], out[2], 0.0
    for strip in range(count):
        tau = steps.tau[places[strip]]
        f1[strip], last = tau - last, tau
    objects = float(whole.objects)
    for strip in range(count):
        width, right, predictions = f1[strip], float(found[strip]), float(counted[strip])
        f1[strip] = 2 * right / max(predictions + objects, 1.0) * width
        recall[strip] = right / max(objects, 1.0) * width
        precision[strip] = right / max(predictions, 1.0) * width
    return count


def _place_hits(objects: int, recalls: Floats, point_of: Bytes) -> None:
    """For each number of hits, the last point whose recall it reaches."""
    point = 0
    for hits in range(objects + 1):
        while point + 1 < len(recalls) and recalls[point + 1] <= hits / max(objects, 1):
            point += 1
        point_of[hits] = point


def _climb(ranking: Ranking, level: int, label: int, padding: float, room: Room) -> None:
    """Up from the last peak, write the highest precision so far at the last point that each reaches."""
    totals, peaks, own = room.totals, ranking.peaks, level * len(ranking.seen) + label
    found_before, highest = totals[ranking.found[level, label]], 0.0
    before = as_int(totals[ranking.seen[label]]) - as_int(totals[ranking.passed_over[level, label]])
    first, last = peaks.starts[own], peaks.starts[own + 1]
    seen, found, passed_over = peaks.seen[first:last], peaks.found[first:last], peaks.passed_over[first:last]
    for peak in range(len(seen)):
        hits = totals[found[peak]] - found_before
        made = as_int(totals[seen[peak]]) - as_int(totals[passed_over[peak]]) - before
        highest = max(highest, as_int(hits) / (made + padding))
        room.highest[room.point_of[hits]] = highest


@Kernel
def resample_precision(
    ranking: Ranking,
    labels: Ints,
    times: Counts,
    recalls: Floats,
    padding: float,
    room: Room,
    out: Annotated[Floats, 3],
) -> None:
    """Write the interpolated precision by threshold, recall and class, or -1 for a class without objects."""
    total, after = 0, room.totals[1:]
    for record in range(len(ranking.image)):
        total += as_int(times[ranking.image[record]])
        after[record] = total
    for column in range(len(labels)):
        label = labels[column]
        objects = as_int(room.totals[ranking.objects[label + 1]] - room.totals[ranking.objects[label]])
        _place_hits(objects, recalls, room.point_of)
        for level in range(len(out)):
            _climb(ranking, level, label, padding, room)
            highest = 0.0
            for point in range(len(recalls) - 1, -1, -1):
                highest, room.highest[point] = max(highest, room.highest[point]), 0.0
                out[level, point, column] = highest if objects else -1.0
