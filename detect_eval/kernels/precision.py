"""Precision down a ranked list, as COCO and Pascal VOC trace it: with a point for each record."""

from typing import NamedTuple

from detect_eval.arrays import Counts, FloatGrid, Floats, IntGrid, Ints
from detect_eval.kernels.bits import lowest_bit
from detect_eval.kernels.runtime import Kernel


class Ranked(NamedTuple):
    """The predictions of each class, best first. A bit of a record is its outcome at one threshold."""

    starts: Ints
    hits: Ints
    alarms: Ints
    rank: Counts  # how many of its image and class come before it

    def take(self, rows: Ints) -> "Ranked":
        """The rows must not fall."""
        return Ranked(rows.searchsorted(self.starts), self.hits[rows], self.alarms[rows], self.rank[rows])


class Selection(NamedTuple):
    first_bit: int
    levels: int  # the number of bits
    cap: int  # on the rank
    padding: float  # added to the number of predictions


class Points(NamedTuple):
    """The places on each class's curve."""

    starts: Ints
    needed: Ints  # the fewest hits for each, rising from 1


class Traced(NamedTuple):
    """A row for each threshold. They start as 0."""

    precision: FloatGrid  # for each point, the highest with the hits that it needs or more
    found: IntGrid  # for each class


def _place_hits(points: Points, label: int, point_of: Ints) -> int:
    """For each number of hits, the last point that it reaches. Returns the highest such number."""
    last, most = points.starts[label + 1] - 1, 0
    for point in range(points.starts[label], last + 1):
        for hits in range(points.needed[point], points.needed[min(point + 1, last)] + int(point == last)):
            point_of[hits], most = point, hits
    return most


def _make_falling(precision: Floats, first: int, last: int) -> None:
    for point in range(last - 2, first - 1, -1):
        precision[point] = max(precision[point], precision[point + 1])


@Kernel
def trace_precision(
    ranked: Ranked, selection: Selection, points: Points, labels: Ints, point_of: Ints, tally: IntGrid, out: Traced
) -> None:
    """Trace these classes. ``point_of`` is longer than any has objects, and ``tally`` has two rows of levels."""
    every = (1 << selection.levels) - 1
    found, passed_over = tally[0], tally[1]
    for label in labels:
        most = _place_hits(points, label, point_of)  # an edited evalImgs can have more hits than objects
        for level in range(selection.levels):
            found[level] = passed_over[level] = 0
        # Most records count at every threshold or at none, so only the exceptions are tallied by threshold.
        seen = 0
        for row in range(ranked.starts[label], ranked.starts[label + 1]):
            chosen = every if ranked.rank[row] < selection.cap else 0
            hits = ranked.hits[row] >> selection.first_bit & chosen
            counted = hits | ranked.alarms[row] >> selection.first_bit & chosen
            seen += int(counted != 0)
            ignored = every & ~counted if counted else 0
            while ignored:
                passed_over[lowest_bit(ignored)] += 1
                ignored &= ignored - 1
            while hits:
                level, hits = lowest_bit(hits), hits & (hits - 1)
                count = found[level] = found[level] + 1
                point, precision = point_of[min(count, most)], count / (seen - passed_over[level] + selection.padding)
                out.precision[level, point] = max(out.precision[level, point], precision)
        for level in range(selection.levels):
            out.found[level, label] = found[level]
            _make_falling(out.precision[level], points.starts[label], points.starts[label + 1])
