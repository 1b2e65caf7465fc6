"""Sorts shapes into boxes, convex polygons and the rest, and measures them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detect_eval.arrays import Bools, Ints, Objects
from detect_eval.data import ragged
from detect_eval.data.masks import Masks
from detect_eval.data.shapes import Outlines, Shapes
from detect_eval.geometry.raster import as_masks
from detect_eval.kernels.convex import BOX, EMPTY, GENERAL, Solids, tidy_rings

_WORK_PER_VERTEX = 8


@dataclass(frozen=True)
class Prepared:
    shapes: Shapes
    solids: Solids
    fingerprint: Ints  # tells apart outlines that share an envelope
    repaired: Bools
    general_rows: Ints
    general_geometries: Objects
    masks: Masks | None = None  # if these are compared, the solids hold only envelopes and areas

    def geometries(self, rows: Ints) -> Objects:
        """The rows as Shapely geometries."""
        from detect_eval.geometry import general

        distinct, places = np.unique(rows, return_inverse=True)
        built = self.solids.kind[distinct] == GENERAL
        geometries = np.empty(len(distinct), object)
        geometries[built] = self.general_geometries[np.searchsorted(self.general_rows, distinct[built])]
        geometries[~built] = general.build(self.shapes.take(distinct[~built]))[0]
        return geometries[places]


def prepare(shapes: Shapes) -> Prepared:
    """Each record must have a box or an outline, not both, and no mask."""
    outlines = shapes.outlines
    widths, heights = shapes.box_sides()
    area = np.where(shapes.has_box, widths * heights, 0.0)
    ring_counts, vertex_starts = outlines.ring_counts, outlines.vertex_starts
    solids = Solids(
        kind=np.where(ring_counts > 0, GENERAL, np.where(area > 0, BOX, EMPTY)),
        envelope=shapes.envelopes(),
        area=area,
        first_vertex=vertex_starts[:-1],
        vertex_count=np.where(ring_counts > 0, np.diff(vertex_starts), 4),
        vertices=np.empty_like(outlines.vertices),
    )
    single = np.flatnonzero(ring_counts == 1)
    if len(single):
        tidy_rings.for_work(_WORK_PER_VERTEX * len(outlines.vertices))(outlines.vertices, single, solids)

    general_rows = np.flatnonzero(solids.kind == GENERAL)
    geometries: Objects = np.empty(0, object)
    repaired = np.zeros(len(shapes), bool)
    if len(general_rows):
        from detect_eval.geometry import general

        geometries, repaired[general_rows] = general.build(shapes.take(general_rows))
        area[general_rows] = general.areas(geometries)
        solids.kind[general_rows[area[general_rows] == 0]] = EMPTY
    return Prepared(shapes, solids, _fingerprints(outlines), repaired, general_rows, geometries)


def prepare_masks(shapes: Shapes, sizes: Ints) -> Prepared:
    """The shapes as pixels, each on an image of its width and height."""
    masks = as_masks(shapes, sizes)
    nothing = np.empty(0, np.int64)
    solids = Solids(nothing, masks.envelope, masks.area, nothing, nothing, np.empty((0, 2)))
    return Prepared(shapes, solids, masks.fingerprint, np.zeros(len(shapes), bool), nothing, np.empty(0, object), masks)


def hashed(seeds: Ints, columns: Iterable[ArrayLike]) -> NDArray[np.uint64]:
    """A hash of each row."""
    mixed = seeds.astype(np.uint64)
    for column in columns:
        # Adding 0 turns -0 into 0.
        bits = (np.asarray(column, np.float64) + 0.0).view(np.uint64)
        mixed = (mixed ^ bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return mixed


def _fingerprints(outlines: Outlines) -> Ints:
    """A hash of each record's vertices and their order, never negative; 0 for a box."""
    starts = outlines.vertex_starts
    if not len(outlines.vertices):
        return np.zeros(len(starts) - 1, np.int64)
    mixed = hashed(np.arange(starts[-1]) - starts[ragged.owners(starts)], outlines.vertices.T)
    totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(mixed)])
    return (np.diff(totals[starts]) >> np.uint64(2)).astype(np.int64)
