"""The lines around a shape, for drawing it or for a format that has no masks."""

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.masks import Masks
from detect_eval.data.outlines import Outlines
from detect_eval.data.shapes import Shapes


def rings_of(shapes: Shapes, row: int) -> list[Floats]:
    """One record's outline, or the borders of its mask, or else the corners of its box. The rings are copies."""
    return outline_of(shapes, row).rings(0)


def outlines_of(shapes: Shapes, rows: Ints) -> Outlines:
    """The same for many, which is far quicker for those that are no masks."""
    chosen = shapes.take(rows)
    outlines, masks = chosen.as_outlines(), np.flatnonzero(chosen.has_mask)
    return outlines.replacing(masks, [outline_of(chosen, row) for row in masks.tolist()]) if len(masks) else outlines


def outline_of(shapes: Shapes, row: int) -> Outlines:
    record = shapes.take(np.array([row]))
    if record.masks is not None and record.has_mask[0] and record.masks.area[0]:
        from detect_eval.data.geometry.with_shapely import outline_around

        return outline_around(_boxes(record.masks))
    return record.as_outlines()


def as_one_ring(rings: list[Floats], is_hole: Bools) -> Floats:
    """Parts and holes, joined by lines of no width between their nearest vertices. It encloses the same area."""
    rings = [ring if _is_clockwise(ring) != hole else ring[::-1] for ring, hole in zip(rings, is_hole, strict=True)]
    joined, others = rings[0], rings[1:]
    gaps = [_gap(joined, ring) for ring in others]
    while others:
        # The nearest ring first, so that no line crosses a ring that is still to come.
        nearest = min(range(len(others)), key=lambda place: gaps[place][0])
        ring, (_, start, theirs) = others.pop(nearest), gaps.pop(nearest)
        ours = int((joined == start).all(axis=1).argmax())
        joined = np.concatenate([joined[: ours + 1], ring[theirs:], ring[: theirs + 1], joined[ours:]])
        gaps = [min(gap, _gap(ring, other), key=lambda gap: gap[0]) for gap, other in zip(gaps, others, strict=True)]
    return joined


def _gap(ours: Floats, theirs: Floats) -> tuple[float, Floats, int]:
    """The squared distance between the nearest vertices, ours itself, and the place of theirs."""
    distances = np.subtract.outer(ours[:, 0], theirs[:, 0]) ** 2 + np.subtract.outer(ours[:, 1], theirs[:, 1]) ** 2
    our, their = divmod(int(distances.argmin()), len(theirs))
    return distances[our, their], ours[our], their


def _is_clockwise(ring: Floats) -> bool:
    x, y = (ring - ring[0]).T
    return bool(x @ np.roll(y, -1) >= y @ np.roll(x, -1))


def _boxes(mask: Masks) -> Floats:
    """A stretch of pixels is the end of one column, any number of whole ones, and the start of another."""
    height = mask.sizes[0, 1]
    (x1, x2), (y1, y2) = np.divmod(mask.stretches(0).T, height)
    top, bottom, wraps = np.zeros_like(x1), np.full_like(x1, height), x2 > x1
    pieces = [(x1, y1, x1 + 1, np.where(wraps, bottom, y2)), (x1 + 1, top, x2, bottom), (x2, top, x2 + 1, y2 * wraps)]
    boxes: Floats = np.concatenate([np.stack(piece, axis=1) for piece in pieces]).astype(np.float64)
    boxes = boxes[(boxes[:, 2:] > boxes[:, :2]).all(axis=1)]
    # Equal neighbours become one box, or a wide rectangle would be a union of thousands.
    boxes = boxes[np.lexsort(boxes.T[[0, 1, 3]])]
    is_first = np.append(True, (boxes[1:, [0, 1, 3]] != boxes[:-1, [2, 1, 3]]).any(axis=1))
    boxes[is_first, 2] = boxes[np.roll(is_first, -1), 2]
    return boxes.compress(is_first, axis=0)
