"""Turns shapes into the nearest that a format has."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.geometry.contours import as_one_ring, outline_of
from detect_eval.data.shapes import Outlines, Shapes
from detect_eval.errors import counted


@dataclass(frozen=True)
class ShapeKinds:
    """What a format has beside boxes."""

    quads: bool = False
    rings: bool = False  # of any number of points
    parts: bool = False
    masks: bool = False
    both: bool = False  # a box and an outline in one record


def fitted_shapes(shapes: Shapes, kinds: ShapeKinds) -> tuple[Shapes, list[str]]:
    """The shapes, and for each loss a sentence that follows the format's name."""
    losses = []

    def note(rows: Ints, loss: str) -> bool:
        if len(rows):
            losses.append(loss.format(counted(len(rows), "shape")))
        return bool(len(rows))

    if not kinds.both:
        cure = " For the outline, give --geometry polygon." * (kinds.quads or kinds.rings)
        rows = np.flatnonzero(shapes.has_box & (shapes.has_outline | shapes.has_mask))
        note(rows, f"has one shape an object: {{}} with a box and an outline written as the box.{cure}")
        shapes = shapes.preferring_boxes()
    if not (kinds.quads or kinds.rings):
        note(
            np.flatnonzero(~shapes.has_box), "has only upright boxes: {} written as the box around the outline or mask."
        )
        return shapes.as_boxes(), losses

    rows = np.flatnonzero(shapes.has_mask & (not kinds.masks))
    if note(rows, "has no masks: {} written as the border of the pixels."):
        borders = [outline_of(shapes, row) for row in rows.tolist()]
        shapes = replace(shapes, outlines=shapes.outlines.replacing(rows, borders), masks=None)

    outlines = shapes.outlines
    if not kinds.rings:
        note(np.flatnonzero(shapes.has_box), "has no boxes: {} written as a quad, to which voc.* adds no pixel.")
        rows = np.flatnonzero(
            shapes.has_outline & ((np.diff(outlines.vertex_starts) != 4) | (outlines.ring_counts > 1))
        )
        if note(rows, "has only quads: {} written as the smallest rotated rectangle around the outline."):
            from detect_eval.data.geometry.with_shapely import rectangles_around

            outlines = outlines.replacing(rows, [Outlines.from_polygons(rectangles_around(outlines.take(rows)))])
    else:
        with_holes = np.unique(ragged.owners(outlines.record_starts)[outlines.is_hole])
        rows, lacks = (
            (with_holes, "holes") if kinds.parts else (np.flatnonzero(outlines.ring_counts > 1), "holes or parts")
        )
        if note(rows, f"has no {lacks}: {{}} written with the rings joined by lines of no width."):
            joined = [_joined(outlines.take(np.array([row])), keeps_parts=kinds.parts) for row in rows.tolist()]
            outlines = outlines.replacing(rows, joined)
    return replace(shapes, outlines=outlines), losses


def three_or_more(ring: Floats) -> Floats:
    """The ring with its last point repeated, as four numbers would be taken for a box."""
    return ring[np.minimum(np.arange(max(len(ring), 3)), len(ring) - 1)]


def _joined(record: Outlines, *, keeps_parts: bool) -> Outlines:
    from detect_eval.data.geometry.with_shapely import tidied

    tidy = tidied(Shapes.from_outlines(record))
    rings, is_hole = tidy.rings(0), tidy.is_hole
    if not rings:
        return Outlines.from_parts(record.rings(0)[:1])
    starts = [*np.flatnonzero(~is_hole).tolist(), len(rings)] if keeps_parts else [0, len(rings)]
    return Outlines.from_parts([as_one_ring(rings[a:b], is_hole[a:b]) for a, b in pairwise(starts)])
