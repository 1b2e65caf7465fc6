"""The IoU of polygons, with each other and with boxes: by the kernels if they are convex, and otherwise by Shapely."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from detect_eval.arrays import Floats, Ints, Objects, hashed
from detect_eval.data import ragged
from detect_eval.data.capacity import VERTICES
from detect_eval.data.shapes import Outlines, Shapes
from detect_eval.kernels.boxes import Boxes, Pairs
from detect_eval.kernels.convex import (
    BOX,
    DEFERRED,
    EMPTY,
    GENERAL,
    MOST_CLIPPING_STEPS,
    SCRATCH_SHAPE,
    Solids,
    intersect_pairs,
    tidy_rings,
)
from detect_eval.kernels.threads import spread
from detect_eval.similarity.boxes import BOXES
from detect_eval.similarity.measure import PAIRS_FOR_A_THREAD, Iou, Prepared, between_envelopes, taken


@dataclass(frozen=True)
class Polygons(Prepared):
    outlined: Solids | None = None  # None if all are boxes
    general_rows: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    general_geometries: Objects = field(default_factory=lambda: np.empty(0, object))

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


class PolygonIou(Iou[Polygons]):
    name, plural, form, has_slow_pairs = "polygon", "polygons", "polygon", True

    def prepare(self, shapes: Shapes, canvases: Ints | None = None) -> Polygons:
        """Each record must have a box or an outline, not both, and no mask."""
        boxes, outlines = Prepared.of_boxes(shapes), shapes.outlines
        if shapes.are_boxes:
            return Polygons(**vars(boxes))

        area, repaired = np.where(shapes.has_box, boxes.area, 0), boxes.repaired
        solids = _solids(shapes, boxes.envelopes, area)
        for large in np.flatnonzero(solids.vertex_count > VERTICES.most)[:1]:
            raise VERTICES.refusal(f"the shape has {solids.vertex_count[large]:,} vertices", int(large))
        single = np.flatnonzero(outlines.ring_counts == 1)
        if len(single):
            tidy_rings(outlines.vertices, single, solids)

        general = np.flatnonzero(solids.kind == GENERAL)
        geometries: Objects = np.empty(0, object)
        if len(general):
            from detect_eval.data.geometry import with_shapely

            geometries, repaired[general] = with_shapely.build(shapes, general)
            area[general] = with_shapely.areas(geometries)
            solids.kind[general[area[general] == 0]] = EMPTY
        return Polygons(shapes, boxes.envelopes, area, _fingerprints(outlines), repaired, solids, general, geometries)

    def intersect(self, a: Polygons, b: Polygons, pairs: Pairs) -> Floats:
        return _between_solids(a, b, pairs) if a.outlined or b.outlined else between_envelopes(a, b, pairs)

    def score_inclusively(self, a: Polygons, b: Polygons, pairs: Pairs) -> Floats:
        ious = BOXES.score_inclusively(a, b, pairs)
        others = np.flatnonzero(~(a.shapes.has_box[pairs.a] & b.shapes.has_box[pairs.b]))
        ious[others] = self.score(a, b, taken(pairs, others))
        return ious

    def slow_pairs(self, a: Polygons, b: Polygons, pairs: Pairs) -> int:
        kinds, steps = _kinds_and_steps(a, b, pairs)
        return int(np.count_nonzero((kinds == GENERAL) | (steps > MOST_CLIPPING_STEPS)))

    def matrix(self, a: Polygons, b: Polygons) -> Floats:
        if not (a.outlined or b.outlined):
            return BOXES.matrix(a, b)
        return super().matrix(a, b)


POLYGONS = PolygonIou()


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


def _fingerprints(outlines: Outlines) -> Ints:
    """A hash of each record's vertices and their order, never negative; 0 for a box."""
    starts = outlines.vertex_starts
    mixed = hashed(np.arange(starts[-1]) - starts[ragged.owners(starts)], outlines.vertices.T)
    totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(mixed)])
    return (np.diff(totals[starts]) >> np.uint64(2)).astype(np.int64)


def _between_solids(a: Polygons, b: Polygons, pairs: Pairs) -> Floats:
    shared, ours, theirs = np.empty(len(pairs.a)), a.solids, b.solids

    def run(start: int, stop: int) -> None:
        intersect_pairs(ours, theirs, taken(pairs, slice(start, stop)), np.empty(SCRATCH_SHAPE), shared[start:stop])

    spread(run, len(shared), least=PAIRS_FOR_A_THREAD)
    deferred = np.flatnonzero(shared == DEFERRED)
    if len(deferred):
        shared[deferred] = _by_shapely(a, b, taken(pairs, deferred))
    return shared


def _kinds_and_steps(a: Polygons, b: Polygons, pairs: Pairs) -> tuple[Ints, Ints]:
    """The harder kind of each pair's two, and the steps that clipping it would take."""
    kinds = np.maximum(a.solids.kind[pairs.a], b.solids.kind[pairs.b])
    return kinds, a.solids.vertex_count[pairs.a] * b.solids.vertex_count[pairs.b]


def _by_shapely(a: Polygons, b: Polygons, pairs: Pairs) -> Floats:
    from detect_eval.data.geometry import with_shapely

    first, second = a.geometries(pairs.a), b.geometries(pairs.b)
    # A fixed order makes the result symmetric to the last digit.
    swap = a.fingerprint[pairs.a] > b.fingerprint[pairs.b]
    return with_shapely.intersection_areas(np.where(swap, second, first), np.where(swap, first, second))
