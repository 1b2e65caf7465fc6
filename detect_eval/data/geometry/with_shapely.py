"""Repairs, unions and what else the kernels leave. All use of Shapely is here, and it is imported on demand."""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from detect_eval.arrays import Bools, Floats, Ints, Objects
from detect_eval.data import ragged
from detect_eval.data.geometry import tangles
from detect_eval.data.outlines import Outlines
from detect_eval.data.shapes import Shapes
from detect_eval.errors import InputError
from detect_eval.kernels.threads import spread

_SHAPES_FOR_A_THREAD = 200
_POLYGON, _MULTIPOLYGON = int(shapely.GeometryType.POLYGON), int(shapely.GeometryType.MULTIPOLYGON)


def build(shapes: Shapes, rows: Ints) -> tuple[Objects, Bools]:
    """A valid geometry for each of these records, and whether it had to be repaired."""
    shapes = shapes.take(rows)
    geometries: Objects = np.full(len(shapes), shapely.Polygon(), object)
    repaired = np.zeros(len(shapes), bool)
    boxed = np.flatnonzero(shapes.has_box)
    geometries[boxed] = shapely.box(*shapes.take(boxed).envelopes().T)

    parts, owner = _polygons(shapes.outlines)
    tangles.check_spikes(_traced(parts), rows[owner])
    broken = np.flatnonzero(~shapely.is_valid(parts))
    if len(broken):
        tangles.check_crossings(_traced(parts[broken]), rows[owner[broken]])
        parts[broken] = _repair(parts[broken])
        repaired[owner[broken[shapely.area(parts[broken]) > 0]]] = True

    # Parts may overlap, which a multipolygon forbids. Records with equally many are united together.
    part_counts = np.bincount(owner, minlength=len(shapes))
    for count in np.unique(part_counts[owner]):
        alike = parts[part_counts[owner] == count].reshape(-1, count)
        geometries[part_counts == count] = alike[:, 0] if count == 1 else shapely.union_all(alike, axis=1)
    return geometries, repaired


def _polygons(outlines: Outlines) -> tuple[Objects, Ints]:
    """Each shell with its holes, and the record that it belongs to. Rings of under three points enclose nothing."""
    is_shell = ~outlines.is_hole
    shell_of = np.cumsum(is_shell) - 1
    encloses = np.diff(outlines.ring_starts) >= 3
    kept = np.flatnonzero(encloses & encloses[is_shell][shell_of])
    if not len(kept):
        return np.empty(0, object), np.empty(0, np.int64)
    starts, vertices = ragged.take(outlines.ring_starts, kept)
    rings = shapely.linearrings(outlines.vertices[vertices], indices=ragged.owners(starts))
    polygons = shapely.polygons(np.asarray(rings), indices=np.cumsum(is_shell[kept]) - 1)
    return np.asarray(polygons), ragged.owners(outlines.record_starts)[kept[is_shell[kept]]]


def _traced(geometries: Objects) -> tangles.Traced:
    def sides(place: int) -> Floats:
        rings = shapely.get_rings(shapely.get_parts(geometries[place]))
        points, ring = shapely.get_coordinates(rings, return_index=True)
        return np.asarray(np.stack([points[:-1], points[1:]], axis=1)[ring[:-1] == ring[1:]])

    left, top, right, bottom = shapely.bounds(geometries).T
    around = 2 * (right - left + bottom - top)
    lengths = np.divide(shapely.length(geometries), around, out=np.zeros(len(around)), where=around > 0)
    return tangles.Traced(shapely.get_num_coordinates(geometries).astype(np.int64), lengths, sides)


def _repair(polygons: Objects) -> Objects:
    """``make_valid`` keeps every lobe, but may leave lines and points beside them."""
    valid = spread(
        lambda start, stop: shapely.make_valid(polygons[start:stop]), len(polygons), least=_SHAPES_FOR_A_THREAD
    )
    members, owner = shapely.get_parts(np.concatenate(valid), return_index=True)
    pieces, member = shapely.get_parts(members, return_index=True)
    has_area = shapely.get_type_id(pieces) == _POLYGON
    repaired: Objects = np.full(len(polygons), shapely.Polygon(), object)
    if has_area.any():
        shapely.multipolygons(pieces[has_area], indices=owner[member[has_area]], out=repaired)
    return repaired


def areas(geometries: Objects) -> Floats:
    return np.asarray(shapely.area(geometries), np.float64)


def intersection_areas(a: Objects, b: Objects, rows: Ints) -> Floats:
    """``rows`` has the record to blame for each pair."""
    others, shared = np.flatnonzero(~shapely.equals_exact(a, b)), areas(a)
    tangles.check_pairs(_traced(a[others]), _traced(b[others]), rows[others])

    def run(start: int, stop: int) -> Floats:
        return areas(shapely.intersection(a[others[start:stop]], b[others[start:stop]]))

    shared[others] = np.concatenate(spread(run, len(others), least=_SHAPES_FOR_A_THREAD))
    # A shape must have an IoU of exactly 1 with its copy, whatever order the areas were summed in.
    larger = np.maximum(areas(a), areas(b))
    close = others[shared[others] > larger[others] * (1 - 1e-6)]
    copies = close[shapely.equals(a[close], b[close])]
    shared[copies] = larger[copies]
    return shared


def outline_around(boxes: Floats) -> Outlines:
    """One record: the borders of the union of the xyxy boxes, those of its holes too."""
    return _open_rings(np.array([shapely.simplify(shapely.union_all(shapely.box(*boxes.T)), 0)]))


def tidied(shapes: Shapes) -> Outlines:
    """The same areas, in parts that do not overlap. A shape of no area gets no ring."""
    return _open_rings(build(shapes, np.arange(len(shapes)))[0])


def rectangles_around(outlines: Outlines) -> Floats:
    """The corners of the smallest rotated rectangle around each record, as (N, 4, 2)."""
    points = shapely.multipoints(outlines.vertices, indices=ragged.owners(outlines.vertex_starts))
    with np.errstate(all="ignore"):  # GEOS divides by the length of a side that is upright
        corners, record = shapely.get_coordinates(shapely.oriented_envelope(points), return_index=True)
    # Around points in a row it is a line, or a point, whose last corner then repeats.
    starts = ragged.starts_of(np.bincount(record))
    rectangles: Floats = corners[np.minimum(starts[:-1, None] + np.arange(4), starts[1:, None] - 1)]
    return rectangles


def _open_rings(geometries: Objects) -> Outlines:
    """Without the last point of each ring, which repeats the first."""
    closed = closed_rings(geometries)
    vertices = np.delete(closed.vertices, closed.ring_starts[1:] - 1, axis=0)
    return replace(closed, vertices=vertices, ring_starts=closed.ring_starts - np.arange(len(closed.ring_starts)))


def outlines_of(geometries: Any, name: str) -> Outlines:
    """The rings of a user's Shapely polygons and multipolygons."""
    if (
        not shapely.is_geometry(geometries).all()
        or not np.isin(shapely.get_type_id(geometries), (_POLYGON, _MULTIPOLYGON)).all()
        or shapely.is_empty(geometries).any()
    ):
        raise InputError(f"{name} must hold only Shapely polygons or multipolygons, none of them empty.")
    return closed_rings(geometries)


def hull_of(points: Floats) -> Floats:
    """The corners of the convex outline around the points, each once."""
    hull = shapely.MultiPoint(points).convex_hull
    corners: Floats = shapely.get_coordinates(hull)
    return corners[:-1] if isinstance(hull, shapely.Polygon) else corners


def closed_rings(geometries: Objects) -> Outlines:
    polygons, record = shapely.get_parts(geometries, return_index=True)
    rings, polygon = shapely.get_rings(polygons, return_index=True)
    return Outlines(
        shapely.get_coordinates(rings),
        ragged.starts_of(shapely.get_num_coordinates(rings)),
        np.diff(polygon, prepend=-1) == 0,
        ragged.starts_of(np.bincount(record[polygon], minlength=len(geometries))),
    )
