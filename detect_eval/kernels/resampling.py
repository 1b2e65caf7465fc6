"""Curves of a resample of the images, from records that were put in order once.

A record counts as many ``times`` as its image was drawn, which gives the very numbers that repeating it would.
"""

from typing import Annotated, NamedTuple

from detect_eval.arrays import Counts, FloatGrid, Floats, IntGrid, Ints, Places
from detect_eval.kernels.bits import as_int, lowest_bit
from detect_eval.kernels.runtime import Kernel

ALWAYS = -1  # as the image of a step that every resample has


class Steps(NamedTuple):
    """The thresholds above 0 at which a sweep can step, rising, and what it loses once past each."""

    tau: Floats
    image: Counts
    hits: Counts
    left_out: Counts  # predictions that a region shelters


class Ranking(NamedTuple):
    """The predictions of each class, best first. Most are false alarms at every threshold; the others are listed."""

    starts: Ints
    image: Places
    listed_starts: Ints
    row: Places
    hits: Ints  # a bit for each threshold
    ignored: Ints
    object_starts: Ints
    object_image: Places


class Room(NamedTuple):
    """What tracing one class needs."""

    seen: Ints  # for each prediction of all classes, how many of its class there are up to it
    drawn: Places  # the listed ones that were drawn
    point_of: Places  # for each number of hits
    tally: IntGrid  # two rows of thresholds
    peaks: FloatGrid  # by point and threshold


def _weight(steps: Steps, step: int, times: Counts) -> int:
    return 1 if steps.image[step] == ALWAYS else as_int(times[steps.image[step]])


@Kernel
def sweep_strips(steps: Steps, times: Counts, predictions: int, objects: int, strips: FloatGrid) -> int:
    """Write the area under F1, recall and precision between each two thresholds. Returns how many there are."""
    hits, left_out = 0, 0
    for step in range(len(steps.tau)):
        weight = _weight(steps, step, times)
        hits, left_out = hits + weight * steps.hits[step], left_out + weight * steps.left_out[step]
    widths, found, counted = strips[0], strips[1], strips[2]
    count, last = 0, 0.0
    for step in range(len(steps.tau)):
        weight = _weight(steps, step, times)
        # Each step writes, and only a new threshold is kept, since a branch would often be guessed wrong.
        widths[count], found[count], counted[count] = steps.tau[step] - last, hits, predictions - left_out
        tau = steps.tau[step] * as_int(weight > 0)
        count += as_int(tau > last)
        last = max(last, tau)
        hits, left_out = hits - weight * steps.hits[step], left_out - weight * steps.left_out[step]
    for strip in range(count):
        width, right, made = widths[strip], found[strip], counted[strip]
        widths[strip] = 2 * right / max(made + objects, 1.0) * width
        found[strip] = right / max(objects, 1) * width
        counted[strip] = right / max(made, 1.0) * width
    return count


def _place_hits(objects: int, recalls: Floats, point_of: Places) -> None:
    """For each number of hits, the last point whose recall it reaches."""
    point = 0
    for hits in range(1, objects + 1):
        while point + 1 < len(recalls) and recalls[point + 1] <= hits / objects:
            point += 1
        point_of[hits] = point


def _find_peaks(ranking: Ranking, label: int, times: Counts, padding: float, room: Room) -> None:
    first, last = ranking.listed_starts[label], ranking.listed_starts[label + 1]
    if first == last:
        return
    start, stop = ranking.starts[label], as_int(ranking.row[last - 1]) + 1
    seen, images, running = 0, ranking.image[start:stop], room.seen[start:stop]
    for row in range(len(images)):
        seen += as_int(times[images[row]])
        running[row] = seen
    count = 0
    for listed in range(first, last):
        room.drawn[count] = listed
        count += as_int(times[ranking.image[ranking.row[listed]]] > 0)
    found, passed_over = room.tally[0], room.tally[1]
    for place in room.drawn[:count]:
        record = ranking.row[place]
        weight, seen = as_int(times[ranking.image[record]]), as_int(room.seen[record])
        hits, ignored = as_int(ranking.hits[place]), as_int(ranking.ignored[place])
        while ignored:
            passed_over[lowest_bit(ignored)] += weight
            ignored &= ignored - 1
        # Of a hit's copies the last has the highest precision, and reaches every point that the others do.
        while hits:
            level, hits = lowest_bit(hits), hits & (hits - 1)
            right = found[level] = found[level] + weight
            point, precision = room.point_of[right], right / (seen - passed_over[level] + padding)
            room.peaks[point, level] = max(room.peaks[point, level], precision)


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
    for column in range(len(labels)):
        label, objects = labels[column], 0
        for image in ranking.object_image[ranking.object_starts[label] : ranking.object_starts[label + 1]]:
            objects += as_int(times[image])
        for level in range(len(out)):
            room.tally[0, level] = room.tally[1, level] = 0
        for point in range(len(recalls)):
            for level in range(len(out)):
                room.peaks[point, level] = 0.0 if objects else -1.0
        _place_hits(objects, recalls, room.point_of)
        _find_peaks(ranking, label, times, padding, room)
        for level in range(len(out)):
            highest = -1.0
            for point in range(len(recalls) - 1, -1, -1):
                out[level, point, column] = highest = max(highest, room.peaks[point, level])
