"""The interpolated precision that the APs of COCO and Pascal VOC are made of."""

from collections.abc import Sequence

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.kernels.precision import Points, Ranked, Selection, Traced, trace_precision
from detect_eval.kernels.threads import spread_groups

_ROWS_FOR_A_THREAD = 50_000


def at_recalls(ranked: Ranked, selection: Selection, objects: Ints, recalls: Sequence[float]) -> tuple[Floats, Ints]:
    """By threshold, class and recall, the highest precision with that recall or more; and the hits, without the last.

    The recalls rise from 0 to 1 or beyond. Precision is NaN for a class without objects.
    """
    hits = _hits_needed(objects, recalls)
    points = Points(len(recalls) * np.arange(len(objects) + 1), np.maximum(hits, 1).ravel())
    traced = _trace(ranked, selection, points)
    precision = traced.precision.reshape(selection.levels, len(objects), len(recalls))
    precision[:, objects == 0] = np.nan
    return precision, traced.found


def scores_at_recalls(
    ranked: Ranked, selection: Selection, objects: Ints, recalls: Sequence[float], score: Floats
) -> Floats:
    """Likewise the score of the hit that brings each recall, or 0. At a recall of 0 it is the class's best."""

    def of_nth(rows: Ints, nth: Ints | int) -> Floats:
        starts = np.searchsorted(rows, ranked.starts)[:, None]
        places = starts[:-1] + nth
        return np.append(score[rows], 0)[np.where(places < starts[1:], places, -1)]

    needed, within_cap = _hits_needed(objects, recalls), ranked.rank < selection.cap
    rows = np.flatnonzero(within_cap & (ranked.hits != 0))
    hits = ranked.hits[rows] >> selection.first_bit
    by_level = [of_nth(rows[hits >> level & 1 > 0], needed - 1) for level in range(selection.levels)]
    scores = np.where(needed > 0, by_level, of_nth(np.flatnonzero(within_cap), 0))
    scores[:, objects == 0] = np.nan
    return scores


def _hits_needed(objects: Ints, points: Sequence[float]) -> Ints:
    """By class and recall, the fewest hits whose recall, as it rounds, reaches that one."""
    counts, recalls = np.maximum(objects, 1)[:, None], np.array(points)
    hits: Ints = np.ceil(recalls * counts).astype(np.int64)
    hits -= (hits - 1) / counts >= recalls
    hits += hits / counts < recalls
    return hits


def at_every_hit(ranked: Ranked, selection: Selection, objects: Ints) -> tuple[Floats, Ints]:
    """The same with a column for each object, class after class: the highest precision once so many are found."""
    starts = ragged.starts_of(objects)
    return _trace(ranked, selection, Points(starts, np.arange(1, starts[-1] + 1) - starts[ragged.owners(starts)]))


def _trace(ranked: Ranked, selection: Selection, points: Points) -> Traced:
    levels, labels = selection.levels, np.arange(len(points.starts) - 1)
    traced = Traced(np.zeros((levels, len(points.needed))), np.zeros((levels, len(labels)), np.int64))
    most = int(points.needed.max(initial=0))

    def run(first: int, last: int) -> None:
        scratch = np.empty(most + 1, np.int64), np.empty((2, levels), np.int64)
        trace_precision(ranked, selection, points, labels[first:last], *scratch, traced)

    spread_groups(run, ranked.starts, least=_ROWS_FOR_A_THREAD)
    return traced
