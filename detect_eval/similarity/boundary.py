"""Boundary IoU (Cheng et al., 2021): the lesser of the masks' IoU and that of the bands inside their outlines."""

from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.masks import Masks
from detect_eval.data.plan import Paired
from detect_eval.data.shape_choice import SIZED_MASK
from detect_eval.kernels.boundary import trace_boundaries
from detect_eval.kernels.boxes import Pairs
from detect_eval.kernels.runs import Runs, intersect_masks
from detect_eval.similarity.boxes import BOXES
from detect_eval.similarity.masks import MaskIou, Rasters, in_batches
from detect_eval.similarity.measure import Similarity, taken

_SHARE_OF_THE_DIAGONAL = 0.02
_PAIRS_FOR_A_THREAD = 500


class BoundaryIou(MaskIou):
    name, plural, form = "boundary", "boundaries of masks", SIZED_MASK

    def under(self, paired: Paired) -> Similarity[Any]:
        """Where a step has put boxes in the place of masks, they are scored as boxes."""
        return BOXES if paired.canvases is None else self

    def score(self, a: Rasters, b: Rasters, pairs: Pairs, crowds: Bools | None = None) -> Floats:
        return _lowered(super().score(a, b, pairs, crowds), a.masks, b.masks, pairs, crowds)

    def score_and_intersect(self, a: Rasters, b: Rasters, pairs: Pairs, crowds: Bools) -> tuple[Floats, Floats]:
        ious, shared = super().score_and_intersect(a, b, pairs, crowds)
        return _lowered(ious, a.masks, b.masks, pairs, crowds), shared

    def may_reach(self, a: Rasters, b: Rasters, pairs: Pairs, crowds: Bools, least: float) -> Pairs:
        pairs = super().may_reach(a, b, pairs, crowds, least)
        return taken(pairs, np.flatnonzero(super().score(a, b, pairs, crowds) >= least))


BOUNDARY = BoundaryIou()


def _lowered(ious: Floats, a: Masks, b: Masks, pairs: Pairs, crowds: Bools | None) -> Floats:
    """The masks' own, in place. A crowd's outline means nothing, so its share stays."""
    rows = np.flatnonzero(ious > 0)
    rows = rows if crowds is None else rows[~crowds[pairs.b[rows]]]

    def lower(batch: slice) -> None:
        own = rows[batch]
        (ours, i, our_area), (theirs, j, their_area) = _boundaries(a, pairs.a[own]), _boundaries(b, pairs.b[own])
        intersect_masks(ours, i, theirs, j, shared := np.empty(len(own)))
        ious[own] = np.minimum(ious[own], shared / (our_area[i] + their_area[j] - shared))

    in_batches(lower, a, b, taken(pairs, rows), least=_PAIRS_FOR_A_THREAD)
    return ious


def _boundaries(masks: Masks, rows: Ints) -> tuple[Runs, Ints, Floats]:
    """Of each of these masks once; the place of each row among them; and their areas."""
    distinct, places = np.unique(rows, return_inverse=True)
    runs, (widths, heights) = masks.runs(distinct), masks.sizes[distinct].T.astype(np.int64, order="C")
    distances = np.maximum(np.rint(_SHARE_OF_THE_DIAGONAL * np.sqrt(widths**2 + heights**2)), 1).astype(np.int64)
    # Eroded stretches lie over twice the distance apart, so a column has few.
    left, top, right, bottom = masks.envelope[distinct].T.astype(np.int64)
    room = 2 * (right - left) * ((bottom - top + 1) // (2 * distances + 2))
    bounds, area = np.empty(len(runs.bounds) + room.sum(), np.int32), np.empty(len(distinct))
    boundaries = Runs(bounds, np.empty_like(runs.first), np.empty_like(runs.first))
    trace_boundaries(runs, heights, distances, np.empty((2, room.max()), np.int32), boundaries, area)
    return boundaries, places, area
