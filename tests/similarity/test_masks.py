"""Run-length masks against pycocotools and bitmaps."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

import detect_eval as de
from detect_eval.data.geometry import raster
from detect_eval.data.geometry.with_shapely import outlines_of
from detect_eval.data.shapes import Shapes
from detect_eval.data.values import Converter
from detect_eval.formats.readers.rle import read_masks
from detect_eval.kernels.runtime import Runtime
from detect_eval.render.marks import FALSE_ALARM, FOUND, MISSED
from detect_eval.similarity.masks import MASKS

import naive
from helpers import box, coco_record, coco_truth, counts, refusal, says, warned
from reference import block, drawn, evaluate_coco, listed, packed

IMAGES = [{"id": k, "file_name": f"{k}.jpg", "width": 30, "height": 20} for k in (1, 2, 3)]
SEEDS = st.integers(0, 2**32)


def masked(bitmap, **fields):
    return coco_record(bbox=None, segmentation=packed(bitmap)) | fields


def bitmap_of(masks, row):
    width, height = masks.sizes[row]
    pixels = np.zeros(width * height, np.uint8)
    for start, stop in masks.stretches(row):
        pixels[start:stop] += 1
    return pixels.reshape((height, width), order="F")


def bitmaps(rng, count, size):
    """Empty and full ones, noise, and runs that wrap round several columns."""
    return [
        np.repeat(rng.random(size[0] * size[1]) < rng.choice([0, 0.1, 0.5, 0.9, 1]), rng.choice([1, 3, 40]))[
            : size[0] * size[1]
        ].reshape(size, order="F")
        for _ in range(count)
    ]


def shapes_of(rles):
    count = len(rles)
    nothing = Shapes.from_boxes(np.full((count, 4), np.nan))
    return Shapes(nothing.boxes, nothing.is_xywh, nothing.outlines, read_masks(rles, Converter(str)))


@given(seed=SEEDS)
def test_both_encodings_give_the_references_pixels_boxes_and_iou(seed, jit):
    rng = np.random.default_rng(seed)
    size = tuple(rng.integers(1, 25, 2).tolist())
    given = bitmaps(rng, 6, size)
    rles = list(map(packed, given))
    with Runtime(jit).in_use():
        shapes = shapes_of([rng.choice([packed, listed])(bitmap) for bitmap in given])
        prepared = MASKS.prepare(shapes, shapes.masks.sizes)
        ious = MASKS.matrix(prepared, prepared)
    assert all(np.array_equal(bitmap_of(shapes.masks, row), bitmap) for row, bitmap in enumerate(given))
    x, y, width, height = coco_mask.toBbox(rles).T
    assert np.array_equal(shapes.envelopes().T, [x, y, x + width, y + height])
    assert np.array_equal(ious, coco_mask.iou(rles, rles, [0] * 6))


def test_the_longest_runs_are_unpacked_without_a_bitmap(jit):
    side = 46_000
    lengths = [5, side * side - 20, 1, 3, 11]
    rle = coco_mask.frPyObjects({"size": [side, side], "counts": lengths}, side, side)
    with Runtime(jit).in_use():
        shapes = shapes_of([rle | {"counts": rle["counts"].decode()}, {"size": [side, side], "counts": [0, side**2]}])
        prepared = MASKS.prepare(shapes, shapes.masks.sizes)
        assert MASKS.matrix(prepared, prepared)[0, 1] == (side**2 - 17) / side**2


@settings(max_examples=200)
@given(seed=SEEDS, step=st.sampled_from([1, 0.5, 0.1, 0.01, 1e-9]), reach=st.sampled_from([0, 3, 300]))
def test_polygons_and_boxes_are_drawn_as_the_reference_draws_them(seed, step, reach, jit, monkeypatch):
    monkeypatch.setattr(raster, "_MARKS_AT_A_TIME", 64)
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 40, (6, 2))

    def points(count, size):
        return (rng.uniform(-reach, size + reach, (count, 2)) / step).round() * step

    outlines = [
        [points(rng.integers(3, 9), size).ravel().tolist() for _ in range(rng.integers(1, 4))] for size in sizes
    ]
    boxes = np.array(
        [[*corners.min(axis=0), *np.ptp(corners, axis=0)] for corners in (points(2, size) for size in sizes)]
    )
    shapes = Shapes.concatenate(
        [Shapes.from_outlines(Converter(str).outlines(outlines, "")), Shapes.from_boxes(boxes, xywh=True)]
    )
    with Runtime(jit).in_use():
        masks = raster.as_masks(shapes, np.vstack([sizes, sizes]))
    for row, (width, height) in enumerate(sizes.tolist()):
        assert np.array_equal(bitmap_of(masks, row), drawn(outlines[row], height, width))
        assert np.array_equal(bitmap_of(masks, 6 + row), drawn(boxes[row : row + 1], height, width))


def test_a_hole_stays_a_hole_and_a_far_vertex_costs_nothing():
    holed = shapely.box(2, 2, 12, 12).difference(shapely.box(4, 4, 7, 7))
    shapes = Shapes.from_outlines(outlines_of(np.array([holed, shapely.box(-1e40, 5, 1e40, 1e40)]), ""))
    masks = raster.as_masks(shapes, np.array([[30, 20]] * 2))
    assert np.array_equal(bitmap_of(masks, 0), block(2, 2, 10, 10) & ~block(4, 4, 3, 3))
    assert np.array_equal(bitmap_of(masks, 1), block(0, 5, 30, 15))


@given(seed=SEEDS)
def test_the_borders_of_a_mask_enclose_exactly_its_pixels(seed, write):
    (bitmap,) = bitmaps(np.random.default_rng(seed), 1, (7, 9))
    rings = de.load(write("pred.json", [masked(bitmap)])).outline(0)
    y, x = np.indices(bitmap.shape) + 0.5
    assert np.array_equal(sum(shapely.contains_xy(shapely.Polygon(ring), x, y) for ring in rings) % 2, bitmap)


def test_counts_sweep_and_crowds_go_by_pixels(write, jit):
    frame = block(0, 0, 10, 10) & ~block(1, 1, 8, 8)
    truth = coco_truth([masked(frame), masked(block(20, 0, 10, 20), iscrowd=1)], IMAGES)
    results = [masked(block(0, 0, 10, 10)), masked(block(18, 0, 5, 2))]
    result = evaluate_coco(write, truth, results, jit=jit)
    assert (counts(result), counts(result.at(0.36)), counts(result.at(0.61))) == ((0, 1, 1), (1, 0, 0), (0, 2, 1))
    assert result.sweep.recall_auc == 0.36
    assert counts(evaluate_coco(write, truth, results, geometry="box")) == (1, 0, 0)


def test_among_the_negatives_of_the_roc_a_mask_is_its_envelope_and_a_polygon_itself(write):
    triangles = [[[x, 0], [x + 12, 0], [x, 12]] for x in (0, 3, 9)]
    shapes = [block(x, 0, 9, 9) & ~block(x + 4, 4, 5, 5) for x in (0, 5, 8)]
    truth = [coco_record(image_id=k + 1, segmentation=[np.ravel(triangles[k]).tolist()]) for k in range(3)]
    roc = evaluate_coco(write, coco_truth(truth, IMAGES), [masked(shapes[k], image_id=k + 1) for k in range(3)]).roc

    pixels = [drawn(record["segmentation"], 20, 30) > 0 for record in truth]
    positives = [(a & b).sum() / (a | b).sum() for a, b in zip(pixels, shapes, strict=True)]
    envelopes = [shapely.box(x, 0, x + 9, 9) for x in (0, 5, 8)]
    negatives = [naive.iou(envelopes[p], shapely.Polygon(triangles[g])) for p in range(3) for g in range(3) if p != g]
    assert roc.auc == pytest.approx(naive.auc(positives, negatives))
    assert roc.tau[1:-1] == pytest.approx(sorted({*positives, *negatives} - {0}, reverse=True))


@pytest.mark.parametrize(
    ("with_box", "geometry", "expected", "iou"),
    [(True, "auto", "box", 1), (False, "auto", "mask", 0.5), (True, "mask", "mask", 0.5), (False, "box", "box", 0.5)],
)
def test_which_shape_is_scored(with_box, geometry, expected, iou, write):
    truth = coco_truth([masked(block(0, 0, 10, 10), bbox=[0, 0, 10, 10])], IMAGES)
    results = [masked(block(0, 0, 10, 5), bbox=[0, 0, 10, 10] if with_box else None)]
    result = evaluate_coco(write, truth, results, geometry=geometry)
    assert (result.inputs["geometry"], result.sweep.f1_auc) == (expected, iou)


def test_masks_against_the_boxes_of_records_with_outlines_are_refused(write):
    truth = coco_truth([coco_record(segmentation=[[0, 0, 10, 0, 0, 10]])], IMAGES)
    results = [masked(block(0, 0, 5, 5)), coco_record()]
    assert says(refusal(evaluate_coco, write, truth, results), "boxes of 1 record", "--geometry mask")
    assert evaluate_coco(write, truth, results, geometry="mask").warnings == []


def test_an_image_of_unknown_size_takes_that_of_its_masks_or_warns(write, evaluate):
    truth = write("gt.jsonl", [{"image": f"{k}.jpg", "objects": [box(20, 0, 40, 20)]} for k in (1, 2)])
    result = de.evaluate(truth, write("pred.json", [masked(block(20, 0, 10, 20))]))
    assert (result.matches.objects["iou"].tolist(), warned(result, "size")) == ([1, 0], False)
    with pytest.raises(de.InputError, match=r"20 high and 20 wide, but another mask.*20 high and 30 wide"):
        de.evaluate(truth, write("pred.json", [masked(block(0, 0, 5, 5)), masked(np.ones((20, 20)))]))

    unsized = evaluate({"a": [box(0, 0, 10.2, 10)]}, {"a": [box(0, 0, 9.8, 10)]}, geometry="mask")
    assert (unsized.sweep.f1_auc, warned(unsized, "size of 1 image")) == (1, True)


def test_masks_in_several_files_are_merged_and_a_copy_counts_once(write, tmp_path):
    first, second = [masked(block(0, 0, 5, 5))], [masked(block(3, 3, 9, 9), image_id=2)]
    for name, results in {"a": first, "b": [coco_record(image_id=3)], "c": second, "d": first}.items():
        write(f"pred/{name}.json", results)
    truth = write("gt.json", coco_truth([*first, *second, coco_record(image_id=3)], IMAGES))
    result = de.evaluate(truth, tmp_path / "pred")
    assert (counts(result), result.sweep.f1_auc) == ((3, 0, 0), 1)
    write("pred/d.json", [masked(block(0, 0, 5, 5) & ~block(2, 2, 1, 1))])
    assert counts(de.evaluate(truth, tmp_path / "pred", as_written=True)) == (3, 1, 0)


def test_an_overlay_follows_the_border_of_a_mask(write):
    images = [{"id": 1, "file_name": "a.jpg", "width": 640, "height": 480}]
    bent = block(100, 100, 200, 200, (480, 640)) & ~block(200, 200, 100, 100, (480, 640))
    truth = coco_truth([masked(bent), masked(block(400, 100, 100, 100, (480, 640)))], images)
    results = [masked(bent), masked(block(400, 300, 100, 100, (480, 640))), masked(np.zeros((480, 640)))]
    picture = np.array(evaluate_coco(write, truth, results).overlay("a"), int)

    def has(style, x, y):
        return (np.abs(picture[y - 15 : y + 15, x - 15 : x + 15] - style.colour).sum(axis=2) < 40).any()

    assert (has(FOUND, 200, 250), has(FOUND, 300, 280)) == (True, False)
    assert (has(MISSED, 500, 150), has(FALSE_ALARM, 500, 350)) == (True, True)


@pytest.mark.parametrize(
    ("mask", "words"),
    [
        ({"size": [20, 30], "counts": [5, 5]}, "600 pixels, but its runs cover 10"),
        ({"size": [20, 30], "counts": [600, 1]}, "cover 601"),
        ({"size": [20, 30], "counts": [610, -10]}, "negative"),
        ({"size": [20, 30], "counts": [599.5, 0.5]}, "599.5"),
        ({"size": [20, 30], "counts": [2**32 + 600]}, "no number of pixels"),
        ({"size": [20, 30], "counts": [None]}, "finite number"),
        ({"size": [20, 30], "counts": ""}, "cover 0"),
        ({"size": [20, 30], "counts": "hb"}, "cut short"),
        ({"size": [20, 30], "counts": "b'hb0'"}, "no string of runs"),
        ({"size": [20, 30], "counts": "é0"}, "no string of runs"),
        ({"size": [20, 30], "counts": "o" * 50 + "0"}, "600 pixels"),
        ({"size": [20, 30], "counts": 600}, "list of runs"),
        ({"size": [20, 30]}, "'counts' is missing"),
        ({"size": [600], "counts": [600]}, "height, width"),
        ({"size": [0, 30], "counts": []}, "whole pixels"),
        ({"size": [10**6, 10**6], "counts": [10**12]}, "at most"),
    ],
)
def test_a_bad_mask_names_its_record(mask, words, write, jit):
    results = [masked(block(0, 0, 1, 1)), coco_record(), coco_record(segmentation=mask)]
    with pytest.raises(de.InputError, match=rf"pred\.json, record 3, segmentation: .*{words}"):
        evaluate_coco(write, coco_truth(), results, jit=jit)
