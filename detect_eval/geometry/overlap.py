"""How much pairs of shapes overlap: by the kernels where both are convex, and otherwise by Shapely."""

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.geometry.candidates import CandidateSearch
from detect_eval.geometry.prepared import Prepared
from detect_eval.kernels.convex import CONVEX, DEFERRED, MOST_CLIPPING_STEPS, SCRATCH_SHAPE, intersect_pairs
from detect_eval.kernels.threads import spread

_PAIRS_FOR_A_THREAD = 10_000
_WORK_PER_PAIR, _WORK_PER_CLIPPING_STEP = 5, 3


def overlaps(a: Prepared, rows_a: Ints, b: Prepared, rows_b: Ints, share_of_a: Bools | None = None) -> Floats:
    """The IoU of each pair, or for those in ``share_of_a`` the share of a's area that b covers."""
    shared = _intersection_areas(a, rows_a, b, rows_b)
    area_a = a.solids.area[rows_a]
    whole = area_a + b.solids.area[rows_b] - shared
    if share_of_a is not None:
        whole = np.where(share_of_a, area_a, whole)
    # Rounding can leave the part a little larger than the whole.
    np.maximum(whole, shared, out=whole)
    return np.divide(shared, whole, out=shared, where=shared > 0)


def iou_matrix(a: Prepared, b: Prepared) -> Floats:
    zeros_a, zeros_b = np.zeros(len(a.shapes), np.int64), np.zeros(len(b.shapes), np.int64)
    rows_a, rows_b = CandidateSearch(b.solids.envelope, zeros_b, zeros_b, 1).find(a.solids.envelope, zeros_a, zeros_a)
    matrix = np.zeros((len(a.shapes), len(b.shapes)))
    matrix[rows_a, rows_b] = overlaps(a, rows_a, b, rows_b)
    return matrix


def _intersection_areas(a: Prepared, rows_a: Ints, b: Prepared, rows_b: Ints) -> Floats:
    shared = np.empty(len(rows_a))
    if not len(shared):
        return shared
    kernel = intersect_pairs.for_work(_work(a, rows_a, b, rows_b))

    def run(start: int, stop: int) -> None:
        piece = slice(start, stop)
        kernel(a.solids, rows_a[piece], b.solids, rows_b[piece], np.empty(SCRATCH_SHAPE), shared[piece])

    spread(run, len(shared), least=_PAIRS_FOR_A_THREAD)
    deferred = np.flatnonzero(shared == DEFERRED)
    if len(deferred):
        shared[deferred] = _by_shapely(a, rows_a[deferred], b, rows_b[deferred])
    return shared


def _work(a: Prepared, rows_a: Ints, b: Prepared, rows_b: Ints) -> int:
    work = _WORK_PER_PAIR * len(rows_a)
    if len(a.solids.vertices) or len(b.solids.vertices):
        steps = a.solids.vertex_count[rows_a] * b.solids.vertex_count[rows_b]
        clipped = np.maximum(a.solids.kind[rows_a], b.solids.kind[rows_b]) == CONVEX
        work += _WORK_PER_CLIPPING_STEP * int(steps[clipped & (steps <= MOST_CLIPPING_STEPS)].sum())
    return work


def _by_shapely(a: Prepared, rows_a: Ints, b: Prepared, rows_b: Ints) -> Floats:
    from detect_eval.geometry import general

    first, second = a.geometries(rows_a), b.geometries(rows_b)
    # A fixed order makes the result symmetric to the last digit.
    swap = a.fingerprint[rows_a] > b.fingerprint[rows_b]
    return general.intersection_areas(np.where(swap, second, first), np.where(swap, first, second))
