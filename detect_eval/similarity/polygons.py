"""The IoU of polygons, with each other and with boxes: by the kernels, and by Shapely where they are in doubt."""

from dataclasses import field
from functools import cached_property

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints, Objects, hashed
from detect_eval.data import ragged
from detect_eval.data.capacity import VERTICES
from detect_eval.data.outlines import Outlines
from detect_eval.data.shapes import Shapes
from detect_eval.frozen import frozen
from detect_eval.kernels.boxes import Boxes, Pairs, divide_by_unions
from detect_eval.kernels.concave import EDGE_NUMBERS, Outlined, Rings, Sweep, intersect_outlines, measure_outlines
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
from detect_eval.similarity.measure import PAIRS_FOR_A_THREAD, Iou, Prepared, taken

_OUTLINES_FOR_A_THREAD = 1_000


@frozen
class Polygons(Prepared):
    outlined: Solids | None = None  # None if all are boxes
    built_rows: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # those that Shapely had to look at
    built: Objects = field(default_factory=lambda: np.empty(0, object))

    @cached_property
    def solids(self) -> Solids:
        """Boxes need this form only to meet outlines."""
        return _solids(self.shapes, self.envelopes, self.area) if self.outlined is None else self.outlined

    @cached_property
    def mended(self) -> Outlined:
        """With Shapely's rings for the shapes that it has built."""
        rings = _rings(self.shapes.outlines)
        if len(self.built):
            from detect_eval.data.geometry import with_shapely

            first, last, others = rings.first.copy(), rings.last.copy(), with_shapely.closed_rings(self.built)
            starts = len(rings.is_hole) + others.record_starts
            first[self.built_rows], last[self.built_rows] = starts[:-1], starts[1:]
            rings = _rings(Outlines.concatenate([self.shapes.outlines, others]))._replace(first=first, last=last)
        return Outlined(rings, self.envelopes, self.area, np.ascontiguousarray(self.fingerprint))

    def geometries(self, rows: Ints) -> tuple[Objects, Floats]:
        """The rows as Shapely geometries, and their areas. It sums the parts of a shape in an order of its own."""
        from detect_eval.data.geometry import with_shapely

        distinct, places = np.unique(rows, return_inverse=True)
        is_built = np.isin(distinct, self.built_rows)
        geometries = np.empty(len(distinct), object)
        geometries[is_built] = self.built[np.searchsorted(self.built_rows, distinct[is_built])]
        geometries[~is_built] = with_shapely.build(self.shapes, distinct[~is_built])[0]
        area = np.where(self.solids.kind[distinct] == GENERAL, with_shapely.areas(geometries), self.area[distinct])
        return geometries[places], area[places]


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
        single, rings = np.flatnonzero(outlines.ring_counts == 1), _rings(outlines)
        if len(single):
            tidy_rings(outlines.vertices, single, solids)

        general = np.flatnonzero(solids.kind == GENERAL)

        def measure(start: int, stop: int) -> None:
            measure_outlines(rings, general[start:stop], _room(rings, general[start:stop]), area)

        if len(general):
            spread(measure, len(general), least=_OUTLINES_FOR_A_THREAD)
        doubted = general[area[general] == DEFERRED]
        geometries: Objects = np.empty(0, object)
        if len(doubted):
            from detect_eval.data.geometry import with_shapely

            geometries, repaired[doubted] = with_shapely.build(shapes, doubted)
            area[doubted] = with_shapely.areas(geometries)
            solids.kind[doubted[area[doubted] == 0]] = EMPTY
        return Polygons(shapes, boxes.envelopes, area, _fingerprints(outlines), repaired, solids, doubted, geometries)

    def intersect(self, a: Polygons, b: Polygons, pairs: Pairs) -> Floats:
        return self.score_and_intersect(a, b, pairs, np.zeros(len(b.area), bool))[1]

    def score(self, a: Polygons, b: Polygons, pairs: Pairs, crowds: Bools | None = None) -> Floats:
        return self.score_and_intersect(a, b, pairs, np.zeros(len(b.area), bool) if crowds is None else crowds)[0]

    def score_and_intersect(self, a: Polygons, b: Polygons, pairs: Pairs, crowds: Bools) -> tuple[Floats, Floats]:
        if not (a.outlined or b.outlined) or not len(pairs.a):
            return BOXES.score_and_intersect(a, b, pairs, crowds)
        shared = _by_the_kernels(a, b, pairs, crowds)
        ious, deferred = shared.copy(), np.flatnonzero(shared == DEFERRED)
        divide_by_unions(a.area, b.area, crowds, pairs, ious)
        if len(deferred):
            ious[deferred], shared[deferred] = _by_shapely(a, b, taken(pairs, deferred), crowds)
        return ious, shared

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


def _rings(outlines: Outlines) -> Rings:
    starts = np.ascontiguousarray(outlines.record_starts)
    return Rings(
        np.ascontiguousarray(outlines.vertices), outlines.ring_starts, outlines.is_hole, starts[:-1], starts[1:]
    )


def _room(rings: Rings, rows: Ints) -> Sweep:
    edges = int((rings.starts[rings.last[rows]] - rings.starts[rings.first[rows]]).max(initial=2))
    return Sweep(np.empty((edges, EDGE_NUMBERS)), np.empty(edges), np.empty(edges, np.int64))


def _by_the_kernels(a: Polygons, b: Polygons, pairs: Pairs, crowds: Bools) -> Floats:
    shared, solids = np.empty(len(pairs.a)), (a.solids, b.solids)

    def clip(start: int, stop: int) -> None:
        intersect_pairs(*solids, taken(pairs, slice(start, stop)), np.empty(SCRATCH_SHAPE), shared[start:stop])

    def sweep(start: int, stop: int) -> None:
        own = taken(pairs, slice(start, stop))
        rooms = _room(ours.rings, own.a), _room(theirs.rings, own.b)
        intersect_outlines(ours, theirs, own, crowds, *rooms, shared[start:stop])

    spread(clip, len(shared), least=PAIRS_FOR_A_THREAD)
    if (shared == DEFERRED).any():
        ours, theirs = a.mended, b.mended
        spread(sweep, len(shared), least=_OUTLINES_FOR_A_THREAD)
    return shared


def _kinds_and_steps(a: Polygons, b: Polygons, pairs: Pairs) -> tuple[Ints, Ints]:
    """The harder kind of each pair's two, and the steps that clipping it would take."""
    kinds = np.maximum(a.solids.kind[pairs.a], b.solids.kind[pairs.b])
    return kinds, a.solids.vertex_count[pairs.a] * b.solids.vertex_count[pairs.b]


def _by_shapely(a: Polygons, b: Polygons, pairs: Pairs, crowds: Bools) -> tuple[Floats, Floats]:
    from detect_eval.data.geometry import with_shapely

    (first, ours), (second, theirs), rows = a.geometries(pairs.a), b.geometries(pairs.b), np.arange(len(pairs.a))
    # A fixed order makes the result symmetric to the last digit.
    swap = a.fingerprint[pairs.a] > b.fingerprint[pairs.b]
    shared = with_shapely.intersection_areas(np.where(swap, second, first), np.where(swap, first, second), pairs.a)
    ious = shared.copy()
    divide_by_unions(ours, theirs, crowds[pairs.b], Pairs(rows, rows), ious)
    return ious, shared
