"""The stand-in's mask functions against those of pycocotools."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detect_eval import InputError
from detect_eval.integrations.pycocotools import mask
from detect_eval.kernels.runtime import Runtime

from reference import OURS, THEIRS, assert_equal, block, coco_files, indexed, listed, packed

SEEDS = st.integers(0, 2**32)


@settings(max_examples=40)
@given(seed=SEEDS)
def test_bitmaps_as_in_the_reference(seed, jit):
    rng = np.random.default_rng(seed)
    height, width, count = rng.integers(1, [25, 25, 5]).tolist()
    stack = np.asfortranarray(rng.random((height, width, count)) < rng.choice([0, 0.02, 0.5, 0.9, 1], count), np.uint8)
    crowds = rng.integers(0, 2, count).tolist()

    def answers(api):
        rles, one = api.encode(stack), api.encode(stack[:, :, 0])
        assert api.decode(rles).flags.f_contiguous and api.decode(one).flags.f_contiguous
        return [
            *(rles, one, api.merge(rles), api.merge(rles, intersect=1), api.merge([]), api.area(one).dtype),
            *(function(given) for function in (api.decode, api.area, api.toBbox) for given in (rles, one)),
            *(api.area([]), api.toBbox([]), api.area(packed(stack[:, :, 0]))),
            *(api.iou(rles[::-1], rles, crowds), api.iou([], rles, crowds), api.iou(rles, [], [])),
            *(api.frPyObjects(runs, height, width) for runs in (listed(stack[:, :, 0]), [listed(stack[:, :, -1])])),
        ]

    with Runtime(jit).in_use():
        assert_equal(answers(mask), answers(THEIRS.mask))


@settings(max_examples=40)
@given(seed=SEEDS)
def test_polygons_and_boxes_as_in_the_reference(seed, jit):
    rng = np.random.default_rng(seed)
    rings = [rng.uniform(-5, 35, 2 * rng.integers(3, 8)).round(rng.integers(3)).tolist() for _ in range(3)]
    boxes, crowds = rng.uniform([-5, -5, 0, 0], 25, (4, 4)).round(rng.integers(3)), rng.integers(0, 2, 4)

    def answers(api):
        return [
            *(api.frPyObjects(shapes, 20, 30) for shapes in (rings, list(map(np.array, rings)), boxes)),
            *(api.iou(boxes[:3], boxes, crowds), api.iou(boxes[:1].tolist(), boxes.tolist(), crowds.tolist())),
        ]

    with Runtime(jit).in_use():
        assert_equal(answers(mask), answers(THEIRS.mask))


@settings(max_examples=10)
@given(files=coco_files(masks=True))
def test_the_masks_of_annotations_as_in_the_reference(files):
    def answers(coco):
        return [[coco.annToRLE(record), coco.annToMask(record)] for record in coco.anns.values()]

    assert_equal(*(answers(indexed(api, files[0])) for api in (OURS, THEIRS)))


def test_empty_runs_are_kept_in_packing_and_change_no_pixel():
    runs = {"size": [3, 4], "counts": [2, 1, 0, 3, 6, 0]}
    rle = mask.frPyObjects(runs, 3, 4)
    assert rle == THEIRS.mask.frPyObjects(runs, 3, 4)
    assert_equal([mask.decode(rle), mask.merge([rle, rle], 1)["counts"]], [THEIRS.mask.decode(rle), b"246"])


def test_many_masks_empty_ones_and_short_rings():
    assert mask.area([packed(block(0, 0, 2, 3))] * 300).tolist() == [6] * 300
    assert mask.toBbox({"size": [3, 4], "counts": [12, 0]}).tolist() == [0] * 4
    assert mask.area(mask.frPyObjects([[0, 0, 9, 9], [], [1, 1]], 20, 30)).tolist() == [0] * 3


def test_a_bitmap_may_be_in_any_order_and_of_any_whole_type():
    bitmap = block(2, 3, 6, 4)
    expected = THEIRS.mask.encode(np.asfortranarray(bitmap, np.uint8))
    assert [mask.encode(given) for given in (bitmap, 256 * bitmap.astype(int))] == [expected] * 2


SMALL, LARGE = packed(np.ones((2, 3))), packed(np.ones((4, 5)))


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (mask.iou, ([SMALL], [SMALL, LARGE], [0, 0]), "dt 1: the mask is 2 high and 3 wide.*gt 2 is 4 high and 5 wide"),
        (mask.merge, ([SMALL, LARGE],), "mask 2: the mask is 4 high and 5 wide.*mask 1 is 2 high and 3 wide"),
        (mask.decode, ([SMALL, LARGE],), "mask 2: the mask is 4 high"),
        (mask.iou, ([SMALL], [SMALL], []), "iscrowd has 0 entries and gt has 1"),
        (mask.iou, ([SMALL], [[0, 0, 1, 1]], [0]), "mix masks and boxes"),
        (mask.encode, (np.full((2, 2), 0.3),), "float64 .* threshold"),
        (mask.area, (SMALL | {"size": [3, 3]},), "9 pixels, but its runs cover 6"),
        (mask.area, (SMALL | {"size": [-2, -3]},), r"size is \[-2, -3\]"),
        (mask.area, (SMALL | {"counts": b"0f"},), "counts is '0f', .* cut short"),
        (mask.area, (SMALL | {"counts": b"7O"},), "a run has a negative length"),
        (mask.area, ([[0, 0, 1, 1, 0, 1]],), "mask 1: expected a dict of size and counts"),
        (mask.frPyObjects, ([[0, 0, 1, 1, 0]], 5, 5), "shape 1: .* each with one x and one y"),
        (mask.frPyObjects, (np.ones((1, 6)), 5, 5), "shape 1: bbox is"),
        (mask.frPyObjects, ([[0, 0, 1, 1, 0, 1]], 0, 5), "its width is 5 and its height 0"),
    ],
)
def test_bad_masks_are_errors(function, arguments, message):
    with pytest.raises(InputError, match=message):
        function(*arguments)


@pytest.mark.parametrize("size", [(1, 1), (5, 7), (33, 1), (90, 70)])
def test_runs_of_every_length_are_packed_as_in_the_reference(size, jit):
    rng, pixels = np.random.default_rng(0), size[0] * size[1]
    for longest, first in product([1, 3, 40, 3000], [0, 1]):
        runs = (np.arange(pixels) + first).repeat(rng.integers(1, longest + 1, pixels) ** (np.arange(pixels) < 300))
        bitmap = (runs[:pixels] % 2).astype(np.uint8).reshape(size, order="F")
        shaded = bitmap * rng.integers(1, 256, size, np.uint8)
        with Runtime(jit).in_use():
            assert OURS.mask.encode(bitmap) == OURS.mask.encode(shaded) == THEIRS.mask.encode(bitmap)
