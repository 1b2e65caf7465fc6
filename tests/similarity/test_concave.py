"""The sweep over concave outlines, against Shapely."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import detect_eval as de
from detect_eval.data.geometry import with_shapely
from detect_eval.data.outlines import Outlines
from detect_eval.data.shapes import Shapes
from detect_eval.kernels.boxes import Pairs
from detect_eval.kernels.runtime import Runtime
from detect_eval.similarity.polygons import POLYGONS

import naive

SEEDS = st.integers(0, 2**32)
THRESHOLDS = np.append(np.linspace(0, 1, 21), [0.37, 1 / 3])


def dented(rng, size=10, most=30):
    turn = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(4, most)))
    ring = np.stack([np.cos(turn), np.sin(turn)], axis=1) * rng.uniform(0.3, 1, (len(turn), 1))
    return (size * (ring + rng.uniform(0, 1.5, 2)))[:: rng.choice([1, -1])]


def cells(rng):
    """A union of the cells of a grid, with all their corners."""
    corners = rng.integers(0, 4, (7, 2))
    parts = shapely.get_parts(shapely.union_all(shapely.box(*corners.T, *(corners + 1).T)))
    return [shapely.get_coordinates(part.exterior) for part in parts]


# Each gives the parts of a shape.
KINDS = {
    "dented": lambda rng: [dented(rng)],
    "in parts": lambda rng: [dented(rng, rng.choice([1, 10]), 8) + rng.choice([0, 5, 25], 2) for _ in range(3)],
    "on a grid": lambda rng: [dented(rng, 4, 10).round()],
    "on a grid of tenths": lambda rng: [dented(rng, 4, 10).round() / 10],
    "scribbles": lambda rng: [rng.integers(0, 4, (rng.integers(2, 8), 2)) * 1.0 for _ in range(rng.integers(1, 3))],
    "cells": cells,
    "turned cells": lambda rng: [ring @ [[0.8, 0.6], [-0.6, 0.8]] for ring in cells(rng)],
}


def prepared(shapes):
    return POLYGONS.prepare(Shapes.from_outlines(Outlines.concatenate(list(map(Outlines.from_parts, shapes)))))


def united(parts):
    return shapely.union_all([naive.geometry({"points": ring}) for ring in parts if len(ring) > 2])


@settings(max_examples=12)
@given(seed=SEEDS, offset=st.sampled_from([0, 0, -1e6, 1e9]))
@pytest.mark.parametrize("kind", KINDS)
def test_areas_repairs_and_ious_are_those_of_shapely(kind, seed, offset, jit):
    rng = np.random.default_rng(seed)
    shapes = [[ring + offset for ring in KINDS[kind](rng)] for _ in range(6)]
    with Runtime(jit).in_use():
        ours = prepared(shapes)
        ious = POLYGONS.matrix(ours, ours)
    geometries, rounding = np.array(list(map(united, shapes))), 1e-12 + 1e-14 * abs(offset)
    down = geometries[:, None].copy()  # Shapely 2.0 fails on an array beside a view of it
    area, shared = shapely.area(geometries), shapely.area(shapely.intersection(down, geometries))
    np.testing.assert_allclose(ours.area, area, atol=100 * rounding)
    np.testing.assert_allclose(ious, shared / np.maximum(area[:, None] + area - shared, 1e-300), atol=10 * rounding)
    assert np.array_equal(ious, ious.T)
    assert np.array_equal(np.diag(ious), ours.area > 0)
    assert np.array_equal(ours.repaired, with_shapely.build(ours.shapes, np.arange(len(shapes)))[1])


@settings(max_examples=20)
@given(seed=SEEDS, is_crowd=st.booleans())
@pytest.mark.parametrize("kind", ["on a grid", "on a grid of tenths", "cells", "turned cells"])
def test_a_tie_at_a_threshold_falls_as_with_shapely(kind, seed, is_crowd):
    rng = np.random.default_rng(seed)
    shapes = prepared([KINDS[kind](rng) for _ in range(12)])
    (geometries, _), concave = with_shapely.build(shapes.shapes, np.arange(12)), shapes.solids.kind == 3
    a, b = np.nonzero(concave[:, None] & concave & (shapes.fingerprint[:, None] < shapes.fingerprint))
    ours = POLYGONS.score(shapes, shapes, Pairs(a, b), np.full(12, is_crowd))
    area, shared = shapely.area(geometries), shapely.area(shapely.intersection(geometries[a], geometries[b]))
    theirs = shared / (area[a] if is_crowd else area[a] + area[b] - shared)
    inner = THRESHOLDS[(THRESHOLDS > 0) & (THRESHOLDS < 1)]
    assert np.array_equal(np.sign(ours[:, None] - inner), np.sign(theirs[:, None] - inner))
    assert not ours[theirs == 0].any()


def test_equal_shapes_inside_one_object_tie():
    small = np.array([[0, 0], [3, 1], [1, 1], [1, 4]])
    large = [[-7, -9], [31, -5], [29, 12], [60, 13], [23, 37], [-11, 29]]
    assert len(set(de.iou([np.add(small, [x, 2 * x]) for x in range(8)], [large]).ravel())) == 1


def test_outlines_in_general_position_need_no_shapely(monkeypatch):
    monkeypatch.delattr(with_shapely, "build")
    turn, rng = np.linspace(0, 2 * np.pi, 20, endpoint=False), np.random.default_rng(0)
    rings = np.stack([np.cos(turn), np.sin(turn)], axis=1) * rng.uniform(0.5, 1, (30, 20, 1))
    shapes = prepared([[ring, ring + 5] for ring in rings])
    assert POLYGONS.matrix(shapes, shapes).min() > 0


def test_combs_with_too_many_teeth_for_the_sweep():
    teeth = np.arange(1500.0)
    comb = np.vstack([np.stack([teeth % 2 * 100 + 1, teeth], axis=1), [[0, 1499], [0, 0]]])
    one, other = shapely.Polygon(comb), shapely.Polygon(comb + 0.123)
    assert de.iou([comb], [comb + 0.123]) == pytest.approx(naive.iou(one, other), abs=1e-12)
