"""Boundary IoU against erosion on bitmaps."""

import naive_figures as naive
import numpy as np
import pytest
from crowded import crowded, unpacked
from PIL import Image
from pycocotools.cocoeval import COCOeval

import detect_eval as de
from detect_eval.data.masks import Masks
from detect_eval.data.shapes import Shapes
from detect_eval.kernels.runs import Runs
from detect_eval.kernels.runtime import Runtime
from detect_eval.similarity.boundary import BOUNDARY

from helpers import box, failed, public_data, refusal, says
from reference import assert_same_as, packed, run_reference


def hard_bitmaps(rng, size):
    """Full, empty, with single holes, and of blocks that reach the edges."""
    bitmaps = [np.ones(size, bool), np.zeros(size, bool), rng.random(size) > 0.003, rng.random(size) > 0.03]
    for side in rng.integers(2, 14, 3):
        bitmaps.append((rng.random(size) > 0.3).repeat(side, axis=0).repeat(side, axis=1)[: size[0], : size[1]])
    return bitmaps


def prepared(bitmaps, rng):
    """Some runs have no length."""
    bounds = []
    for bitmap in bitmaps:
        changes = np.flatnonzero(np.diff(bitmap.ravel(order="F"), prepend=False))
        bounds.append(np.sort([*changes, *rng.integers(0, bitmap.size, 5).repeat(2), bitmap.size]))
    starts = np.cumsum([0, *map(len, bounds)])
    runs = Runs(np.concatenate(bounds).astype(np.int32), starts[:-1], starts[1:])
    shapes = Shapes.from_boxes(np.full((len(bitmaps), 4), np.nan))
    masks = Masks.of(runs, np.array([bitmap.shape[::-1] for bitmap in bitmaps]))
    return BOUNDARY.prepare(Shapes(shapes.boxes, shapes.is_xywh, shapes.outlines, masks))


# The diagonals of 75 and 125 give 1.5 and 2.5, which both round to 2.
@pytest.mark.parametrize(
    "size", [(1, 1), (1, 40), (40, 1), (3, 3), (9, 17), (45, 60), (100, 75), (12, 240), (190, 130)]
)
def test_it_equals_erosion_on_bitmaps(size, jit):
    rng = np.random.default_rng(size)
    bitmaps = hard_bitmaps(rng, size)
    with Runtime(jit).in_use():
        shapes = prepared(bitmaps, rng)
        assert BOUNDARY.matrix(shapes, shapes).tolist() == [
            [naive.boundary_iou(a, b) for b in bitmaps] for a in bitmaps
        ]


@pytest.mark.parametrize("seed", range(6))
def test_its_ap_is_that_of_pycocotools_on_those_ious(seed, monkeypatch):
    def ious(run, *cell):
        found = [unpacked(own["runs"]) for own in sorted(run._dts[cell], key=lambda own: -own["score"])]
        objects = [(unpacked(own["runs"]), own["iscrowd"]) for own in run._gts[cell]]
        return np.array([[naive.boundary_iou(a, b, crowd=crowd) for b, crowd in objects] for a in found])

    truth, results = crowded(seed, shape="mask")
    ours = de.evaluate(truth, results, geometry="boundary", as_written=True)
    ours.to_dict()  # so that the pairs come from the counts
    alone = de.evaluate(truth, results, geometry="boundary", metrics="coco", as_written=True)
    for own in (*truth["annotations"], *results):
        own |= {"runs": own["segmentation"], "segmentation": packed(unpacked(own["segmentation"]))}
    monkeypatch.setattr(COCOeval, "computeIoU", ious)
    reference = run_reference(truth, results, "segm")
    assert_same_as(reference, ours.coco)
    assert_same_as(reference, alone.coco)


def test_the_values_of_vernier_on_real_masks():
    folder = public_data("coco-val2014-100")
    coco = de.evaluate(folder / "gt.json", folder / "pred_segm.json", geometry="boundary", metrics="coco").coco
    expected = [0.22639400050237551, 0.3775010774391817, 0.22557984624218536]
    assert [coco.ap, coco.ap50, coco.ap75] == pytest.approx(expected, abs=1e-12)


def test_an_image_of_unknown_size_is_refused(evaluate):
    message = refusal(evaluate, {"a.jpg": [box()]}, {"a.jpg": [box(score=1)]}, geometry="boundary")
    assert says(message, "a.jpg", "width and height", "--images")


def test_the_size_may_come_from_the_image(evaluate, write):
    """The band is 10 pixels wide, so the boxes share 2,700 of the 3,600 pixels that each has in it."""
    Image.new("L", (400, 300)).save(photo := write("images/a.png", b""))
    sides = {"a.png": [box(0, 0, 100, 100)]}, {"a.png": [box(5, 0, 105, 100)]}
    result = evaluate(*sides, geometry="boundary", images=photo.parent)
    assert result.matches.predictions["iou"].tolist() == [(2 * 950 + 2 * 400) / (7200 - 2700)]


def test_a_gate_catches_what_only_the_boundary_shows(gate):
    def side(*corners, **fields):
        return [{"image": "a.jpg", "width": 400, "height": 300, "objects": [box(*corners, **fields)]}]

    truth, flags = side(0, 0, 200, 200), ("--geometry", "boundary")
    assert gate(side(0, 0, 200, 200, score=0.9), *flags, "--update", truth=truth).exit_code == 0
    assert "lost" in failed(gate(side(8, 8, 208, 208, score=0.9), *flags, truth=truth).report)
