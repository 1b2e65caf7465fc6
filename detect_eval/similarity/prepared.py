"""Sorts shapes into boxes, convex polygons and the rest, and measures them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detect_eval.arrays import Bools, Floats, Ints, Objects, all_zero
from detect_eval.data import ragged
from detect_eval.data.capacity import VERTICES
from detect_eval.data.geometry.raster import as_masks
from detect_eval.data.masks import Masks
from detect_eval.data.shapes import Outlines, Shapes, corners_of
from detect_eval.kernels.boxes import Boxes, Measured, measure_boxes
from detect_eval.kernels.convex import BOX, EMPTY, GENERAL, Solids, tidy_rings

_WORK_PER_BOX, _WORK_PER_VERTEX = 1, 8


@dataclass(frozen=True)
class Prepared:
    shapes: Shapes
    envelopes: Boxes
    area: Floats
    fingerprint: Ints  # tells apart outlines that share an envelope
    repaired: Bools
    masks: Masks | None = None  # if these are what is compared
    outlined: Solids | None = None  # if there are outlines, and they are what is compared
    general_rows: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    general_geometries: Objects = field(default_factory=lambda: np.empty(0, object))

    @property
    def measured(self) -> Measured:
        return Measured(self.envelopes, self.area)

    @property
    def are_boxes(self) -> bool:
        return self.masks is None and self.outlined is None

    def corners(self, rows: Ints) -> Floats:
        """The envelopes of the rows, as xyxy."""
        return corners_of(Boxes(self.envelopes.numbers.take(rows, axis=0), self.envelopes.is_xywh[rows]))

    @cached_property
    def solids(self) -> Solids:
        """Boxes need this form only to meet outlines."""
        return _solids(self.shapes, self.envelopes, self.area) if self.outlined is None else self.outlined

    def geometries(self, rows: Ints) -> Objects:
        """The rows as Shapely geometries."""
        from detect_eval.data.geometry import with_shapely

        distinct, places = np.unique(rows, return_inverse=True)
        built = self.solids.kind[distinct] == GENERAL
        geometries = np.empty(len(distinct), object)
        geometries[built] = self.general_geometries[np.searchsorted(self.general_rows, distinct[built])]
        geometries[~built] = with_shapely.build(self.shapes, distinct[~built])[0]
        return geometries[places]


def prepare(shapes: Shapes) -> Prepared:
    """Each record must have a box or an outline, not both, and no mask."""
    count, outlines, envelopes = len(shapes), shapes.outlines, shapes.around()
    area, repaired = np.empty(count), np.zeros(count, bool)
    measure_boxes.for_work(_WORK_PER_BOX * count)(Boxes(shapes.boxes, shapes.is_xywh), area)
    if shapes.are_boxes:
        return Prepared(shapes, envelopes, area, all_zero(count), repaired)

    area[~shapes.has_box] = 0
    solids = _solids(shapes, envelopes, area)
    for large in np.flatnonzero(solids.vertex_count > VERTICES.most)[:1]:
        raise VERTICES.refusal(f"the shape has {solids.vertex_count[large]:,} vertices", int(large))
    single = np.flatnonzero(outlines.ring_counts == 1)
    if len(single):
        tidy_rings.for_work(_WORK_PER_VERTEX * len(outlines.vertices))(outlines.vertices, single, solids)

    general_rows = np.flatnonzero(solids.kind == GENERAL)
    geometries: Objects = np.empty(0, object)
    if len(general_rows):
        from detect_eval.data.geometry import with_shapely

        geometries, repaired[general_rows] = with_shapely.build(shapes, general_rows)
        area[general_rows] = with_shapely.areas(geometries)
        solids.kind[general_rows[area[general_rows] == 0]] = EMPTY
    return Prepared(shapes, envelopes, area, _fingerprints(outlines), repaired, None, solids, general_rows, geometries)


def prepare_masks(shapes: Shapes, sizes: Ints) -> Prepared:
    """The shapes as pixels, each on an image of its width and height."""
    masks, nowhere = as_masks(shapes, sizes), np.zeros(len(shapes), bool)
    return Prepared(shapes, Boxes(masks.envelope, nowhere), masks.area, masks.fingerprint, nowhere, masks)


def _solids(shapes: Shapes, envelopes: Boxes, area: Floats) -> Solids:
    """Before their rings are tidied."""
    outlined, vertex_starts = shapes.has_outline, shapes.outlines.vertex_starts
    return Solids(
        kind=np.where(outlined, GENERAL, np.where(area > 0, BOX, EMPTY)),
        envelopes=envelopes,
        area=area,
        first_vertex=vertex_starts[:-1],
        vertex_count=np.where(outlined, np.diff(vertex_starts), 4),
        vertices=np.empty(shapes.outlines.vertices.shape),
    )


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
    mixed = hashed(np.arange(starts[-1]) - starts[ragged.owners(starts)], outlines.vertices.T)
    totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(mixed)])
    return (np.diff(totals[starts]) >> np.uint64(2)).astype(np.int64)
