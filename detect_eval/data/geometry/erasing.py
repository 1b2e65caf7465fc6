"""Paints background over shapes."""

from dataclasses import replace

import numpy as np

from detect_eval.arrays import Bools, Ints
from detect_eval.data import ragged
from detect_eval.data.geometry.raster import as_masks
from detect_eval.data.masks import Masks, united
from detect_eval.data.shapes import Shapes


def erased(shapes: Shapes, is_eraser: Bools, size: Ints) -> Shapes:
    """Each outline or mask without what later erasers cover, on one image. Boxes stay whole.

    A shape that loses some pixels becomes a mask. One that would lose them all was not meant to be erased.
    """
    masks = as_masks(shapes, np.full((len(shapes), 2), size))
    covered, rests = np.empty((0, 2), np.int64), {}
    for row in reversed(range(len(shapes))):
        if is_eraser[row]:
            covered = _union(covered, masks.stretches(row))
        elif len(covered) and not shapes.has_box[row]:
            rest = _gaps(_union(_gaps(masks.stretches(row), size), covered), size)
            if 0 < np.diff(rest).sum() < masks.area[row]:
                rests[row] = rest
    if not rests:
        return shapes
    cut = Masks.from_stretches(list(rests.values()), np.full((len(rests), 2), size))
    others = replace(Shapes.from_boxes(np.full((len(rests), 4), np.nan)), masks=cut)
    return Shapes.concatenate([shapes, others]).take(ragged.replacing(len(shapes), np.array(list(rests))))


def _union(ours: Ints, theirs: Ints) -> Ints:
    return united(*np.concatenate([ours, theirs]).T)


def _gaps(stretches: Ints, size: Ints) -> Ints:
    gaps: Ints = np.concatenate([[0], stretches.ravel(), [size.prod()]]).reshape(-1, 2)
    return gaps[gaps[:, 0] < gaps[:, 1]]
