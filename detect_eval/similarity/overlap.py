"""How much pairs of shapes overlap: by the kernels for boxes, masks and convex shapes, and otherwise by Shapely."""

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.masks import Masks
from detect_eval.data.shapes import corners_of
from detect_eval.kernels.boxes import (
    Pairs,
    divide_by_unions,
    intersect_boxes,
    overlap_every_box,
    overlap_inclusively,
)
from detect_eval.kernels.convex import CONVEX, DEFERRED, GENERAL, MOST_CLIPPING_STEPS, SCRATCH_SHAPE, intersect_pairs
from detect_eval.kernels.runs import intersect_masks
from detect_eval.kernels.runtime import runs_compiled
from detect_eval.kernels.search import Queries
from detect_eval.kernels.threads import spread
from detect_eval.similarity.prepared import Prepared
from detect_eval.similarity.search import CandidateSearch

_PAIRS_FOR_A_THREAD, _BOX_PAIRS_FOR_A_THREAD = 5_000, 200_000
_WORK_PER_PAIR, _WORK_PER_CLIPPING_STEP = 5, 3
_SAMPLED_PAIRS = 1000


def overlaps(a: Prepared, b: Prepared, pairs: Pairs, crowds: Bools | None = None) -> Floats:
    """The IoU of each pair, or where b is one of the ``crowds``, the share of a's area that it covers."""
    return _as_overlaps(a, b, pairs, _intersection_areas(a, b, pairs), crowds)


def most_overlaps(a: Prepared, b: Prepared, pairs: Pairs, crowds: Bools) -> Floats:
    """A quick upper bound on the same, from the envelopes and the areas."""
    shared = np.minimum(_between_envelopes(a, b, pairs), np.minimum(a.area[pairs.a], b.area[pairs.b]))
    return _as_overlaps(a, b, pairs, shared, crowds) * (1 + 1e-6)


def inclusive_overlaps(a: Prepared, b: Prepared, pairs: Pairs) -> Floats:
    """The IoU of each pair, where two boxes include their far corners as whole pixels, as in Pascal VOC."""
    ious = np.empty(len(pairs.a))
    overlap_inclusively.for_work(_WORK_PER_PAIR * len(ious))(a.envelopes, b.envelopes, pairs, ious)
    others = np.flatnonzero(~(a.shapes.has_box[pairs.a] & b.shapes.has_box[pairs.b]))
    ious[others] = overlaps(a, b, taken(pairs, others))
    return ious


def unguarded_overlaps(a: Prepared, b: Prepared, pairs: Pairs, crowds: Bools) -> Floats:
    """``overlaps`` as the COCO API rounds them, which can leave a box a hair off 1 with its copy or in a crowd."""
    if not (a.are_boxes and b.are_boxes):
        return overlaps(a, b, pairs, crowds)
    ours, theirs = a.corners(pairs.a), b.corners(pairs.b)
    sides = np.maximum(np.minimum(ours[:, 2:], theirs[:, 2:]) - np.maximum(ours[:, :2], theirs[:, :2]), 0)
    shared: Floats = sides[:, 0] * sides[:, 1]
    whole = np.where(crowds[pairs.b], a.area[pairs.a], a.area[pairs.a] + b.area[pairs.b] - shared)
    return np.divide(shared, whole, out=shared, where=shared > 0)


def iou_matrix(a: Prepared, b: Prepared) -> Floats:
    rows, columns = len(a.area), len(b.area)
    if a.are_boxes and b.are_boxes:
        matrix, sides = np.empty((rows, columns)), corners_of(b.envelopes).T.copy()
        kernel = overlap_every_box.for_work(_WORK_PER_PAIR * matrix.size)
        least = _BOX_PAIRS_FOR_A_THREAD // (columns + 1) + 1
        spread(lambda start, stop: kernel(a.measured, sides, b.area, start, stop, matrix), rows, least=least)
        return matrix

    def fill(pairs: Pairs) -> None:
        matrix[pairs] = overlaps(a, b, pairs)

    matrix, zeros_a, zeros_b = np.zeros((rows, columns)), np.zeros(rows, np.int64), np.zeros(columns, np.int64)
    runs_compiled(_matrix_work(a, b))  # or the search would run as plain Python just before the clipping is compiled
    queries = Queries(a.envelopes, zeros_a, zeros_a, 0.0)
    CandidateSearch(b.envelopes, zeros_b, zeros_b, 1).find(queries, np.arange(rows), fill)
    return matrix


def need_shapely(a: Prepared, b: Prepared, pairs: Pairs) -> Bools:
    kinds, steps = _kinds_and_steps(a, b, pairs)
    slow: Bools = (kinds == GENERAL) | (steps > MOST_CLIPPING_STEPS)
    return slow


def taken(pairs: Pairs, rows: Ints | slice) -> Pairs:
    return Pairs(pairs.a[rows], pairs.b[rows])


def _as_overlaps(a: Prepared, b: Prepared, pairs: Pairs, shared: Floats, crowds: Bools | None) -> Floats:
    if len(shared):
        is_crowd = np.zeros(len(b.area), bool) if crowds is None else crowds
        divide_by_unions.for_work(len(shared))(a.area, b.area, is_crowd, pairs, shared)
    return shared


def _intersection_areas(a: Prepared, b: Prepared, pairs: Pairs) -> Floats:
    if not len(pairs.a):
        return np.empty(0)
    if a.masks is not None and b.masks is not None:
        return _shared_pixels(a.masks, b.masks, pairs)
    return _between_envelopes(a, b, pairs) if a.are_boxes and b.are_boxes else _between_solids(a, b, pairs)


def _between_envelopes(a: Prepared, b: Prepared, pairs: Pairs) -> Floats:
    shared = np.empty(len(pairs.a))
    intersect_boxes.for_work(_WORK_PER_PAIR * len(shared))(a.measured, b.measured, pairs, shared)
    return shared


def _between_solids(a: Prepared, b: Prepared, pairs: Pairs) -> Floats:
    shared, ours, theirs = np.empty(len(pairs.a)), a.solids, b.solids
    stride = len(shared) // _SAMPLED_PAIRS + 1
    kernel = intersect_pairs.for_work(stride * _work(a, b, taken(pairs, slice(None, None, stride))))

    def run(start: int, stop: int) -> None:
        kernel(ours, theirs, taken(pairs, slice(start, stop)), np.empty(SCRATCH_SHAPE), shared[start:stop])

    spread(run, len(shared), least=_PAIRS_FOR_A_THREAD)
    deferred = np.flatnonzero(shared == DEFERRED)
    if len(deferred):
        shared[deferred] = _by_shapely(a, b, taken(pairs, deferred))
    return shared


def _shared_pixels(a: Masks, b: Masks, pairs: Pairs) -> Floats:
    shared = np.empty(len(pairs.a))
    kernel = intersect_masks.for_work((a.bounds_in(pairs.a) + b.bounds_in(pairs.b)) // 2)

    def run(start: int, stop: int) -> None:
        kernel(a.runs, pairs.a[start:stop], b.runs, pairs.b[start:stop], shared[start:stop])

    spread(run, len(shared), least=_PAIRS_FOR_A_THREAD)
    return shared


def _kinds_and_steps(a: Prepared, b: Prepared, pairs: Pairs) -> tuple[Ints, Ints]:
    """The harder kind of each pair's two, and the steps that clipping it would take."""
    kinds = np.maximum(a.solids.kind[pairs.a], b.solids.kind[pairs.b])
    return kinds, a.solids.vertex_count[pairs.a] * b.solids.vertex_count[pairs.b]


def _work(a: Prepared, b: Prepared, pairs: Pairs) -> int:
    kinds, steps = _kinds_and_steps(a, b, pairs)
    clipped = (kinds == CONVEX) & (steps <= MOST_CLIPPING_STEPS)
    return _WORK_PER_PAIR * len(steps) + _WORK_PER_CLIPPING_STEP * int(steps[clipped].sum())


def _matrix_work(a: Prepared, b: Prepared) -> int:
    size = len(a.area) * len(b.area)
    stride = size // _SAMPLED_PAIRS + 1
    sample = Pairs(*np.divmod(np.arange(0, size, stride), max(len(b.area), 1)))
    return stride * _work(a, b, taken(sample, np.flatnonzero(_between_envelopes(a, b, sample))))


def _by_shapely(a: Prepared, b: Prepared, pairs: Pairs) -> Floats:
    from detect_eval.data.geometry import with_shapely

    first, second = a.geometries(pairs.a), b.geometries(pairs.b)
    # A fixed order makes the result symmetric to the last digit.
    swap = a.fingerprint[pairs.a] > b.fingerprint[pairs.b]
    return with_shapely.intersection_areas(np.where(swap, second, first), np.where(swap, first, second))
