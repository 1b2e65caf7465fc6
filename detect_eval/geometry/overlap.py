"""How much pairs of shapes overlap: by the kernels for masks and convex shapes, and otherwise by Shapely."""

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.masks import Masks
from detect_eval.geometry.candidates import CandidateSearch
from detect_eval.geometry.prepared import Prepared
from detect_eval.kernels.convex import CONVEX, DEFERRED, MOST_CLIPPING_STEPS, SCRATCH_SHAPE, intersect_pairs
from detect_eval.kernels.runs import intersect_masks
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


def inclusive_overlaps(a: Prepared, rows_a: Ints, b: Prepared, rows_b: Ints) -> Floats:
    """The IoU of each pair, where two boxes include their far corners as whole pixels, as in Pascal VOC."""
    boxed = a.shapes.has_box[rows_a] & b.shapes.has_box[rows_b]
    ious = np.empty(len(rows_a))
    ious[~boxed] = overlaps(a, rows_a[~boxed], b, rows_b[~boxed])

    def pixels(near: Floats, far: Floats) -> Floats:
        sides = np.maximum(far - near + 1, 0)
        return sides[:, 0] * sides[:, 1]

    near_a, far_a = np.hsplit(a.solids.envelope[rows_a[boxed]], 2)
    near_b, far_b = np.hsplit(b.solids.envelope[rows_b[boxed]], 2)
    shared = pixels(np.maximum(near_a, near_b), np.minimum(far_a, far_b))
    ious[boxed] = shared / (pixels(near_a, far_a) + pixels(near_b, far_b) - shared)
    return ious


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
    if a.masks is not None and b.masks is not None:
        return _shared_pixels(a.masks, rows_a, b.masks, rows_b)
    kernel = intersect_pairs.for_work(_work(a, rows_a, b, rows_b))

    def run(start: int, stop: int) -> None:
        piece = slice(start, stop)
        kernel(a.solids, rows_a[piece], b.solids, rows_b[piece], np.empty(SCRATCH_SHAPE), shared[piece])

    spread(run, len(shared), least=_PAIRS_FOR_A_THREAD)
    deferred = np.flatnonzero(shared == DEFERRED)
    if len(deferred):
        shared[deferred] = _by_shapely(a, rows_a[deferred], b, rows_b[deferred])
    return shared


def _shared_pixels(a: Masks, rows_a: Ints, b: Masks, rows_b: Ints) -> Floats:
    shared = np.empty(len(rows_a))
    kernel = intersect_masks.for_work(int(a.bound_counts[rows_a].sum() + b.bound_counts[rows_b].sum()) // 2)

    def run(start: int, stop: int) -> None:
        kernel(a.runs, rows_a[start:stop], b.runs, rows_b[start:stop], shared[start:stop])

    spread(run, len(shared), least=_PAIRS_FOR_A_THREAD)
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
