import math
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

import detect_eval as de
from detect_eval.adapters.pairwise import shapes_of
from detect_eval.data.plan import Paired
from detect_eval.data.refs import Ref
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Table
from detect_eval.kernels import convex
from detect_eval.kernels.runtime import Runtime
from detect_eval.matching.overlaps import OverlapFinder
from detect_eval.similarity.boxes import BOXES
from detect_eval.similarity.polygons import POLYGONS

import naive
from helpers import rotated

pytestmark = pytest.mark.filterwarnings("ignore:.*crosses itself")

SQUARE = [[0, 0], [2, 0], [2, 2], [0, 2]]
seeds = st.integers(0, 2**32)
angles = st.floats(-7, 7) | st.sampled_from([0, math.pi / 4, math.pi / 2, math.pi])
sides = st.floats(0.5, 2000)


def by_shapely(a, b):
    a, b = ([naive.geometry({"points": ring}) for ring in side] for side in (a, b))
    return np.array([[naive.iou(one, other) for other in b] for one in a])


def random_convex(rng):
    return shapely.get_coordinates(shapely.MultiPoint(rng.uniform(0, 10, (rng.integers(3, 12), 2))).convex_hull)[:-1]


@given(seed=seeds)
def test_boxes_equal_pycocotools_to_the_last_digit(seed, jit):
    a, b = np.random.default_rng(seed).uniform(0, 50, (2, 12, 4)).round(2)
    ours = iou_matrix_of_xywh(a, b, jit)
    assert np.array_equal(ours, coco_mask.iou(a, b, [0] * len(b)))


def iou_matrix_of_xywh(a, b, jit):

    with Runtime(jit).in_use():
        return POLYGONS.matrix(*(POLYGONS.prepare(Shapes.from_boxes(side, xywh=True)) for side in (a, b)))


def test_an_xywh_box_equals_itself_although_its_far_side_rounds(jit):
    boxes = np.random.default_rng(0).uniform(0.1, 500, (200, 4))
    assert (np.diag(iou_matrix_of_xywh(boxes, boxes, jit)) == 1).all()


@given(seed=seeds)
def test_convex_polygons_in_any_winding_with_repeated_and_collinear_points(seed, jit):
    rng = np.random.default_rng(seed)
    clean = [random_convex(rng) for _ in range(6)]
    messy = []
    for ring in clean:
        ring = np.vstack([ring[0], ring[0], (ring[0] + ring[1]) / 2, ring[1:], ring[0]])
        messy.append(np.roll(ring[:: rng.choice([1, -1])], rng.integers(5), axis=0))
    np.testing.assert_allclose(de.iou(messy[:3], messy[3:], jit=jit), by_shapely(clean[:3], clean[3:]), atol=1e-12)


@given(seed=seeds, on_grid=st.booleans())
def test_any_rings_agree_with_shapely_and_are_symmetric(seed, on_grid, jit):
    rng = np.random.default_rng(seed)
    rings = [rng.uniform(0, 5, (rng.integers(3, 8), 2)) for _ in range(8)]
    rings = [ring.round() for ring in rings] if on_grid else rings
    ours = de.iou(rings[:4], rings[4:], jit=jit)
    np.testing.assert_allclose(ours, by_shapely(rings[:4], rings[4:]), atol=1e-12)
    assert np.array_equal(ours, de.iou(rings[4:], rings[:4], jit=jit).T)
    assert ((ours >= 0) & (ours <= 1)).all()


@given(seed=seeds)
def test_the_kernel_finds_the_rings_that_shapely_calls_convex(seed, jit):

    rings = np.random.default_rng(seed).uniform(0, 5, (30, 5, 2))
    polygons = shapely.polygons(rings)
    expected = shapely.is_valid(polygons) & np.isclose(
        shapely.area(polygons), shapely.area(shapely.convex_hull(polygons)), rtol=1e-12
    )
    with Runtime(jit).in_use():
        assert np.array_equal(POLYGONS.prepare(shapes_of(rings, "a")).solids.kind == convex.CONVEX, expected)


@given(width=sides, height=sides, angle=angles, centre=st.sampled_from([0, 1e3, 1e6, -1e6]), start=st.integers(0, 3))
def test_a_rotated_box_equals_itself(width, height, angle, centre, start, jit):
    quad = rotated(centre, centre, width, height, angle)
    assert de.iou([quad], [quad, np.roll(quad, start, axis=0), quad[::-1]], jit=jit).tolist() == [[1, 1, 1]]


@given(angle=angles, centre=st.sampled_from([0, 1e6]))
def test_a_concave_shape_equals_itself(angle, centre, jit):
    arrow = rotated(centre, centre, 30, 20, angle)
    arrow = np.vstack([arrow, [centre, centre]])
    assert de.iou([arrow], [arrow, arrow[::-1]], jit=jit).tolist() == [[1, 1]]


@given(seed=seeds, angle=angles, centre=st.sampled_from([0, 1e6]))
def test_long_boxes_a_few_float32_steps_apart(seed, angle, centre, jit):
    quad = rotated(700, 900, 1500, 4, angle)
    near = quad + np.random.default_rng(seed).integers(-3, 4, (4, 2)) * 2.0**-14
    expected = by_shapely([quad], [near])
    np.testing.assert_allclose(de.iou([quad + centre], [near + centre], jit=jit), expected, atol=1e-8)


@given(angle=angles, gap=st.sampled_from([1e-6, 1, 1e5]))
def test_shapes_that_are_apart_get_exactly_zero(angle, gap, jit):
    step = (10 + gap) * np.array([math.cos(angle), math.sin(angle)])
    assert de.iou([rotated(0, 0, 10, 300, angle)], [rotated(*step, 10, 300, angle)], jit=jit) == 0


@given(seed=seeds)
def test_quads_that_share_an_edge_get_exactly_zero(seed, jit):
    rng = np.random.default_rng(seed)
    a, b, c, d = rotated(*rng.uniform(5, 500, 5))
    assert de.iou([[a, b, c, d]], [[b, b + (b - a), c + (c - d), c]], jit=jit) == 0


def test_whole_numbers_give_exact_thresholds(jit):
    slanted = [[0, 0], [30, 0], [37, 9], [7, 9]]
    assert de.iou([slanted], [np.add(slanted, [10, 0])], jit=jit) == 0.5


def test_holes_parts_boxes_and_rings_mix(jit):
    frame = shapely.box(0, 0, 6, 6).difference(shapely.box(2, 2, 4, 4))
    two_parts = shapely.MultiPolygon([shapely.box(0, 0, 1, 1), shapely.box(5, 5, 6, 6)])
    ours = de.iou([frame, two_parts], [[2, 2, 4, 4], SQUARE, shapely.box(0, 0, 6, 6)], jit=jit)
    np.testing.assert_allclose(ours, [[0, 4 / 32, 32 / 36], [0, 1 / 5, 2 / 36]], atol=1e-15)


def test_a_bow_tie_keeps_both_lobes_with_a_warning():
    with pytest.warns(de.DetectEvalWarning, match=r"a\[0\] crosses itself") as raised:
        assert de.iou([[[0, 0], [2, 2], [2, 0], [0, 2]]], [SQUARE]) == 0.5
    assert [warning.filename for warning in raised] == [__file__]


def test_a_five_pointed_star_is_not_taken_for_convex(jit):
    star = [[math.cos(0.8 * math.pi * k), math.sin(0.8 * math.pi * k)] for k in range(5)]
    np.testing.assert_allclose(de.iou([star], [SQUARE], jit=jit), by_shapely([star], [SQUARE]), atol=1e-15)


def test_convex_shapes_of_many_vertices(jit):
    turn = np.linspace(0, 2 * np.pi, 5000, endpoint=False)
    disc = np.stack([np.cos(turn), np.sin(turn)], axis=1)
    others = [disc + 0.5, SQUARE]
    np.testing.assert_allclose(de.iou([disc], others, jit=jit), by_shapely([disc], others), atol=1e-12)


def test_shapes_of_no_area_overlap_nothing(jit):
    flat = [[1, 1, 1, 5], [[0, 0], [1, 1], [2, 2]], [[1, 1]], [[0, 0], [2, 2]]]
    assert not de.iou(flat, [*flat, SQUARE], jit=jit).any()


def test_narrow_number_types_are_widened_first(jit):
    half = np.array([[0, 0, 300, 300]], np.float16)
    assert de.iou(half, half, jit=jit) == 1
    wide = np.array([[0, 0, 60000, 60000], [30000, 0, 90000, 60000]], np.int32)
    assert de.iou(wide[:1], wide[1:], jit=jit) == 1 / 3


@pytest.mark.parametrize("nothing", [(), [], np.empty((0, 4)), np.empty((0, 4, 2))])
def test_empty_sides(nothing):
    assert de.iou(nothing, [SQUARE]).shape == (0, 1)
    assert de.iou([SQUARE], nothing).shape == (1, 0)


def test_arrays_of_any_layout_are_read_and_left_alone(jit):
    quads = np.asfortranarray([SQUARE[::-1], np.add(SQUARE, [1, 0])], float)
    before = quads.copy()
    quads.flags.writeable = False
    assert de.iou(quads, quads, jit=jit).tolist() == [[1, 1 / 3], [1 / 3, 1]]
    assert np.array_equal(quads, before)


@pytest.mark.parametrize(
    ("shapes", "words"),
    [
        ([[0, 0, 1, 1], [5, 0, 1, 1]], r"b\[1\].*negative width"),
        ([[0, 0, 1, math.nan]], r"b\[0\].*finite"),
        ([SQUARE, [[0, 0], [1, math.inf], [2, 0], [1, 1]]], r"b\[1\].*finite"),
        ([[0, 0, 1, 1, 0.9]], r"shape \(1, 5\)"),
        ([0, 0, 1, 1], r"shape \(4,\)"),
        ([[0, 0, 10**400, 1]], "b must be an array of numbers"),
        ([[0, 0, 1, 1], [0, 0, 1, 1, 0.9, 3]], r"b\[1\] is .* no box or ring"),
        ("box", "b is a value of the type str"),
        ([shapely.Point(0, 0)], "only Shapely polygons"),
    ],
)
def test_bad_shapes_are_named(shapes, words):
    with pytest.raises(de.InputError, match=words):
        de.iou([SQUARE], shapes)


def test_work_spread_over_threads_equals_pycocotools():
    rng = np.random.default_rng(1)
    a, b = rng.uniform(1, 60, (30_000, 4)), rng.uniform(1, 60, (20, 4))
    assert np.array_equal(iou_matrix_of_xywh(a, b, "on"), coco_mask.iou(a, b, [0] * len(b)))


def test_boxes_in_another_form_are_not_silently_misread():
    class Tagged(list):
        format = SimpleNamespace(name="XYWH")

    with pytest.raises(de.InputError, match="b holds boxes as xywh"):
        de.iou([[1, 1, 3, 3]], Tagged([[1, 1, 2, 2]]))


@pytest.mark.parametrize("lines", [np.array([[[0, 0], [2, 2]]]), [[(0, 0), (2, 2)], [(1, 1), (3, 3)]]])
def test_lines_are_an_error(lines):
    with pytest.raises(de.InputError, match=r"b holds lines.*\(N, 4\)"):
        de.iou([[0, 0, 2, 2]], lines)


@pytest.mark.parametrize("offset", [0, 2.0**50])
@pytest.mark.parametrize("count", [3, 40, 150, 700])
def test_the_search_finds_every_pair_that_reaches_a_threshold(count, offset, jit):
    rng = np.random.default_rng(count)
    # Whole numbers, so that many pairs tie at a threshold, and at that offset a side is a few steps of a float.
    truth, found = (np.hstack([rng.integers(0, 12, (n, 2)) + offset, rng.integers(1, 7, (n, 2))]) for n in (count, 30))
    crowd = rng.random(count) < 0.3
    images = Images.without_sizes([Ref("a")])
    sides = [
        Table.of("", images, np.zeros(len(boxes), np.int64), Shapes.from_boxes(boxes.astype(float), xywh=True), **more)
        for boxes, more in ((truth, {"crowd": crowd}), (found, {}))
    ]
    expected = coco_mask.iou(found.astype(float), truth.astype(float), crowd.astype(np.uint8))
    for least in (0.1, 0.25, 0.5, 1):
        with Runtime(jit).in_use():
            pairs = OverlapFinder(Paired(*sides), BOXES).against(sides[1].image, least=least)
        assert sorted(zip(*pairs[:2], strict=True)) == list(zip(*np.nonzero(expected >= least), strict=True))
