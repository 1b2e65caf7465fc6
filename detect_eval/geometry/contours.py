"""The lines around a shape, for drawing it."""

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data.masks import Masks
from detect_eval.data.shapes import Shapes


def rings_of(shapes: Shapes, row: int) -> list[Floats]:
    """One record's outline, or the borders of its mask, or else the corners of its box. The rings are copies."""
    record = shapes.take(np.array([row]))
    if record.masks is not None and record.has_mask[0] and record.masks.area[0]:
        from detect_eval.geometry.general import rings_around

        return rings_around(_boxes(record.masks))
    return record.as_outlines().rings(0)


def _boxes(mask: Masks) -> Floats:
    """A stretch of pixels is the end of one column, any number of whole ones, and the start of another."""
    height = mask.sizes[0, 1]
    (x1, x2), (y1, y2) = np.divmod(mask.stretches(0).T, height)
    top, bottom, wraps = np.zeros_like(x1), np.full_like(x1, height), x2 > x1
    pieces = [(x1, y1, x1 + 1, np.where(wraps, bottom, y2)), (x1 + 1, top, x2, bottom), (x2, top, x2 + 1, y2 * wraps)]
    boxes: Floats = np.concatenate([np.stack(piece, axis=1) for piece in pieces]).astype(np.float64)
    return boxes[(boxes[:, 2:] > boxes[:, :2]).all(axis=1)]
