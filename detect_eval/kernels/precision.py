"""Precision down a ranked list, as COCO and Pascal VOC trace it: with a point for each record.

The list is held as planes of bits, one for each threshold, so that a word of records is counted at once.
"""

from typing import NamedTuple

from detect_eval.arrays import FloatGrid, Floats, IntGrid, Ints
from detect_eval.kernels.bits import as_int
from detect_eval.kernels.runtime import Kernel

# One more bit marks a word's end, and the last is its sign.
RECORDS_A_WORD, WORD_BITS = 62, 64


class Planes(NamedTuple):
    """The predictions of each class, best first. Each threshold has a row of words, and each record a bit in it."""

    starts: Ints
    hits: IntGrid
    alarms: IntGrid


class Points(NamedTuple):
    """The places on each class's curve."""

    starts: Ints
    needed: Ints  # the fewest hits for each, rising from 1


class Traced(NamedTuple):
    """A row for each threshold. They start as 0."""

    precision: FloatGrid  # for each point, the highest with the hits that it needs or more
    found: IntGrid  # for each class


def _swap_corners(square: Ints, side: int, mask: int) -> None:
    for first in range(0, WORD_BITS, 2 * side):
        for row in range(first, first + side):
            moved = (square[row] >> side ^ square[row + side]) & mask
            square[row] ^= moved << side
            square[row + side] ^= moved


@Kernel
def split_into_planes(records: Ints, start: int, stop: int, square: Ints, planes: IntGrid) -> None:
    """Write these words, so that plane b has bit b of each record. ``square`` has a word for each bit of one."""
    for word in range(start, stop):
        own = records[word * RECORDS_A_WORD : (word + 1) * RECORDS_A_WORD]
        for row in range(len(own)):
            square[row] = own[row]
        for row in range(len(own), WORD_BITS):
            square[row] = 0
        _swap_corners(square, 32, 0x00000000FFFFFFFF)
        _swap_corners(square, 16, 0x0000FFFF0000FFFF)
        _swap_corners(square, 8, 0x00FF00FF00FF00FF)
        _swap_corners(square, 4, 0x0F0F0F0F0F0F0F0F)
        _swap_corners(square, 2, 0x3333333333333333)
        _swap_corners(square, 1, 0x5555555555555555)
        for plane in range(len(planes)):
            planes[plane, word] = square[plane]


def _count(bits: int) -> int:
    bits -= bits >> 1 & 0x5555555555555555
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333)
    return (bits + (bits >> 4) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56 & 0x7F


def _before(record: int) -> int:
    """The bits of a word's records before this one, which may lie outside it."""
    return (1 << min(max(record, 0), RECORDS_A_WORD)) - 1


def _place_hits(points: Points, label: int, point_of: Ints) -> int:
    """For each number of hits, the last point that it reaches. Returns the highest such number."""
    last, most = points.starts[label + 1] - 1, 0
    for point in range(points.starts[label], last + 1):
        for hits in range(points.needed[point], points.needed[min(point + 1, last)] + int(point == last)):
            point_of[hits], most = point, hits
    return most


def _trace(planes: Planes, level: int, label: int, padding: float, point_of: Ints, precision: Floats) -> int:
    """Returns the number of hits."""
    first, last = as_int(planes.starts[label]), as_int(planes.starts[label + 1])
    found, wrong, most = 0, 0, len(point_of) - 1  # an edited evalImgs can have more hits than objects
    for word in range(first // RECORDS_A_WORD, (last + RECORDS_A_WORD - 1) // RECORDS_A_WORD):
        own = _before(last - word * RECORDS_A_WORD) & ~_before(first - word * RECORDS_A_WORD)
        hits = as_int(planes.hits[level, word]) & own
        alarms = as_int(planes.alarms[level, word]) & own & ~hits
        count = found + _count(hits)
        # Most words cannot beat what their last point has, even with all their hits first.
        if hits and count / (count + wrong + padding) > precision[point_of[min(count, most)]]:
            # Precision peaks just before the first alarm after a hit, to which the sum carries, or at the word's end.
            stops = alarms | 1 << RECORDS_A_WORD
            peaks = (hits + ~stops) & stops
            while peaks:
                earlier = (peaks & -peaks) - 1
                right = found + _count(hits & earlier)
                point, peak = point_of[min(right, most)], right / (right + wrong + _count(alarms & earlier) + padding)
                precision[point] = max(precision[point], peak)
                peaks &= peaks - 1
        found, wrong = count, wrong + _count(alarms)
    return found


@Kernel
def trace_precision(planes: Planes, padding: float, points: Points, labels: Ints, point_of: Ints, out: Traced) -> None:
    """Trace these classes. ``padding`` is added to the divisor, and ``point_of`` is longer than any has objects."""
    for label in labels:
        most = _place_hits(points, label, point_of)
        for level in range(len(planes.hits)):
            precision = out.precision[level]
            out.found[level, label] = _trace(planes, level, label, padding, point_of[: most + 1], precision)
            for point in range(points.starts[label + 1] - 2, points.starts[label] - 1, -1):
                precision[point] = max(precision[point], precision[point + 1])
