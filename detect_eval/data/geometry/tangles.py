"""Refuses the outlines on which Shapely would take minutes, as it cannot be stopped once it has begun.

Its time goes with the pairs of sides whose boxes overlap, and that of a repair with the square of the crossings.
Counting those would take as long, so for a large outline they are estimated from a sample of its sides.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.capacity import ALL_CROSSINGS, CLOSE_SIDES, CROSSINGS, CROSSINGS_OF_TWO, WINDINGS, Capacity

_SAMPLED_SIDES, _PAIRS_AT_A_TIME, _SCAN_LINES = 500, 1 << 20, 32
_FEW_VERTICES, _MANY_VERTICES, _USUAL_LENGTH = 16, 1_000, 2
# Only what a polygon has beyond these counts towards a sum, so no set is refused for its size.
_USUAL_CLOSE_SIDES, _USUAL_LOOPS, _USUAL_WINDINGS = 50, 1_000, 2
_MOST_SMALL_LOOPS = 5_000


class Traced(NamedTuple):
    """Polygons. Only the few that may be tangled are asked for their sides."""

    vertices: Ints
    lengths: Floats  # as multiples of the way around their boxes
    sides: Callable[[int], Floats]  # the two ends of each, as (N, 2, 2)

    @property
    def may_be_tangled(self) -> Bools:
        return self.vertices > np.where(self.lengths > _USUAL_LENGTH, _FEW_VERTICES, _MANY_VERTICES)


class _Sum:
    """Of what some polygons have beyond the usual."""

    def __init__(self, limit: Capacity, problem: str) -> None:
        self._limit, self._problem, self._left = limit, problem, float(limit.most)

    def add(self, parts: Iterable[float], usual: int, row: int) -> float:
        """The parts are those of one polygon or pair, and are taken only until they are too many."""
        total = 0.0
        for total in accumulate(parts):
            if total - usual > self._left:
                others = ", with those before it" * (total - usual <= self._limit.most)
                raise self._limit.refusal(self._problem + others, int(row))
        self._left -= max(total - usual, 0)
        return total


def check_spikes(polygons: Traced, rows: Ints) -> None:
    """Before they are tested for validity."""
    close = _Sum(CLOSE_SIDES, "the polygon has too many long sides that lie close together")
    for place in np.flatnonzero(polygons.may_be_tangled & (polygons.vertices > 2 * _USUAL_CLOSE_SIDES)).tolist():
        sides = polygons.sides(place)
        close.add(_close_sides(sides), _USUAL_CLOSE_SIDES * len(sides), rows[place])


def check_crossings(polygons: Traced, rows: Ints) -> None:
    """Before they are repaired. Small loops are quick, but not a scribble, nor a spiral, which goes layer by layer."""
    problem = "the polygon crosses itself too often to be repaired"
    crossings = _Sum(ALL_CROSSINGS, problem)
    windings = _Sum(WINDINGS, "the polygon winds around itself too often to be repaired")
    for place in np.flatnonzero(polygons.may_be_tangled).tolist():
        count = len(sides := polygons.sides(place))
        parts = (twice / 2 for twice in _crossings(sides, sides))
        own = _Sum(CROSSINGS, problem).add(parts, min(count, _MOST_SMALL_LOOPS), rows[place])
        crossings.add([own], min(count, _USUAL_LOOPS), rows[place])
        if count > _MANY_VERTICES:
            windings.add([_windings(sides) * count], _USUAL_WINDINGS * count, rows[place])


def check_pairs(a: Traced, b: Traced, rows: Ints) -> None:
    """Before they are intersected."""
    close = _Sum(CLOSE_SIDES, "the polygon and one that it overlaps have too many long sides that lie close together")
    crossings = _Sum(CROSSINGS_OF_TWO, "the polygon crosses another too often to be compared")
    are_large = a.vertices + b.vertices > 2 * _USUAL_CLOSE_SIDES
    for place in np.flatnonzero((a.may_be_tangled | b.may_be_tangled) & are_large).tolist():
        ours, theirs = a.sides(place), b.sides(place)
        count = len(both := np.concatenate([ours, theirs]))
        close.add(_close_sides(both), _USUAL_CLOSE_SIDES * count, rows[place])
        crossings.add(_crossings(ours, theirs), count, rows[place])


def _sampled_pairs(ours: Floats, theirs: Floats) -> Iterator[tuple[Ints, Ints, float]]:
    """Those whose boxes overlap, for some of our sides, a few at a time, and how many pairs each stands for."""
    (left, top), (right, bottom) = theirs.min(axis=1).T.copy(), theirs.max(axis=1).T.copy()
    sample = np.random.default_rng(0).permutation(len(ours))[:_SAMPLED_SIDES]
    for rows in np.array_split(sample, len(sample) * len(theirs) // _PAIRS_AT_A_TIME + 1):
        near, far = ours[rows].min(axis=1).T[..., None], ours[rows].max(axis=1).T[..., None]
        meet = (near[0] <= right) & (far[0] >= left) & (near[1] <= bottom) & (far[1] >= top)
        own, other = np.divmod(np.flatnonzero(meet), len(theirs))
        yield rows[own], other, len(ours) / max(len(sample), 1)


def _close_sides(sides: Floats) -> Iterator[float]:
    return (len(own) * weight / 2 for own, _, weight in _sampled_pairs(sides, sides))


def _crossings(ours: Floats, theirs: Floats) -> Iterator[float]:
    for own, other, weight in _sampled_pairs(ours, theirs):
        a, b = ours[own], theirs[other]
        yield weight * int(np.count_nonzero(_straddle(a, b) & _straddle(b, a)))


def _straddle(sides: Floats, lines: Floats) -> Bools:
    """Whether the ends of each side lie left and right of its line."""
    along, ends = lines[:, 1:] - lines[:, :1], sides - lines[:, :1]
    turns = np.sign(along[..., 0] * ends[..., 1] - along[..., 1] * ends[..., 0])
    return np.asarray(turns[:, 0] * turns[:, 1] < 0)


def _windings(sides: Floats) -> int:
    """The most times that the outline goes around a point, on some level lines."""
    (x, y), (next_x, next_y), most = sides[:, 0].T, sides[:, 1].T, 0
    for level in np.quantile(y, np.linspace(0, 1, _SCAN_LINES)):
        met = np.flatnonzero((y > level) != (next_y > level))
        rise = next_y[met] - y[met]
        order = np.argsort(x[met] + (level - y[met]) / rise * (next_x[met] - x[met]))
        most = max(most, int(np.abs(np.sign(rise)[order].cumsum()).max(initial=0)))
    return most
