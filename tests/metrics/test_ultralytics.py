"""``ultralytics.*`` against a twin, and each known difference. The real one is in integrations/frameworks."""

import math

import naive_figures as naive
import numpy as np
import pytest
from crowded import crowded, unpacked
from PIL import Image

import detect_eval as de

from helpers import box, coco_record, coco_truth, public_data, rotated, strip

FIGURES = "map50_95", "map50", "map75", "precision", "recall"


def mask_iou(*records):
    a, b = (unpacked(own["segmentation"]) for own in records)
    return np.float32((a & b).sum()) / np.float32(max((a | b).sum(), 1)) if a.shape == b.shape else 0


@pytest.mark.parametrize(("shape", "iou", "scenes"), [("box", naive.single_iou, 25), ("mask", mask_iou, 8)])
def test_hard_scenes_equal_the_twin(shape, iou, scenes, jit):
    for seed in range(scenes if jit == "on" else 3):
        files = crowded(seed, shape=shape)
        ours = de.evaluate(*files, metrics="ultralytics", geometry=shape, jit=jit, as_written=True).ultralytics
        classes = naive.ultralytics(*files, iou)
        means = [naive.mean(own[name] for own in classes.values()) for name in FIGURES]
        assert [getattr(ours, name) for name in FIGURES] == pytest.approx(means, abs=1e-12, nan_ok=True)
        for name, own in ours.classes.items():
            assert own.to_dict() == pytest.approx(classes.get(name, dict.fromkeys(FIGURES)), abs=1e-12)


def test_the_values_of_ultralytics_on_crowded_boxes():
    folder = public_data("ultralytics-crowded")
    ours = de.evaluate(folder / "gt.json", folder / "pred.json", metrics="ultralytics").ultralytics
    expected = [0.5266523567184874, 0.2737971930881477, 0.5570160791151211, 0.5682450363246226]
    assert [ours.map50, ours.map50_95, ours.precision, ours.recall] == pytest.approx(expected, abs=1e-12)


def one_image(evaluate, objects, found, **options):
    return evaluate({"a.jpg": objects}, {"a.jpg": found}, metrics="ultralytics", **options).ultralytics


@pytest.mark.parametrize("flag", ["crowd", "ignore"])
def test_a_prediction_on_a_region_is_false(flag, evaluate):
    objects, found = [strip(0, 10), strip(20, 30, **{flag: True})], [strip(0, 10, score=0.5), strip(20, 30, score=0.9)]
    assert one_image(evaluate, objects, found).map50 == pytest.approx(0.995 / 2)


def test_equal_scores_go_by_the_order_of_the_file(evaluate):
    found = [strip(0, 10, score=0.5), strip(20, 30, score=0.5 + 1e-10)]  # which are one in float32
    maps = [one_image(evaluate, [strip(0, 10)], own).map50 for own in (found, found[::-1])]
    assert maps == pytest.approx([0.995, 0.995 / 2])


def test_copies_and_empty_boxes_in_the_truth_count(evaluate):
    objects = [strip(0, 10), strip(0, 10), strip(20, 20)]
    assert one_image(evaluate, objects, [strip(0, 10, score=1)]).recall == pytest.approx(1 / 3)


def test_normalised_boxes_without_sizes_are_taken_at_640_pixels(write):
    """As written, the 1e-7 in the divisor would halve this IoU."""
    row = "0 0.5 0.5 0.0003 0.0003"
    sides = write("labels/a.txt", row).parent, write("found/a.txt", f"{row} 0.9").parent
    assert de.evaluate(*sides, metrics="ultralytics").ultralytics.map50_95 == pytest.approx(0.995)


@pytest.mark.parametrize("angle", [0, 0.4, math.pi / 2])
@pytest.mark.parametrize("shift", [1, 4, 7, 12, 19])
def test_rotated_boxes_have_their_probiou(shift, angle, evaluate):
    """Between Gaussians of one variance, 40² / 12 along the shift, Bhattacharyya's distance is shift² / 8 of that."""
    probiou = 1 - math.sqrt(1 - math.exp(-(shift**2) / (8 * 40**2 / 12)))
    moved = rotated(50 + shift * math.cos(angle), 50 + shift * math.sin(angle), 40, 10, angle)
    objects, found = [{"points": rotated(50, 50, 40, 10, angle).tolist()}], [{"points": moved.tolist(), "score": 1}]
    reached = np.mean(probiou >= np.linspace(0.5, 0.95, 10))
    assert one_image(evaluate, objects, found).map50_95 == pytest.approx(0.995 * reached)


def test_four_corners_stand_for_the_least_rectangle_around_them(evaluate):
    objects = [{"points": [[0, 0], [40, 0], [30, 10], [10, 10]]}]
    assert one_image(evaluate, objects, [box(0, 0, 40, 10, score=1)]).map50_95 == pytest.approx(0.995)


def test_rotated_boxes_need_no_image_size(write):
    """The ProbIoU of this shift is 0.79."""
    rows = (rotated(50 + shift * math.cos(1), 50 + shift * math.sin(1), 40, 10, 1) / [400, 100] for shift in (0, 7))
    truth, found = (" ".join(map(str, [0, *corners.ravel()])) for corners in rows)
    sides = write("labels/a.txt", truth).parent, write("found/a.txt", f"{found} 0.9").parent
    assert de.evaluate(*sides, metrics="ultralytics").ultralytics.map50_95 == pytest.approx(0.995 * 0.6)


def test_the_outline_of_a_region_makes_no_box_a_rotated_one(evaluate):
    objects = [box(0, 0, 40, 10), {"points": rotated(90, 90, 9, 9, 1).tolist(), "ignore": True}]
    assert one_image(evaluate, objects, [box(12, 0, 52, 10, score=1)]).map50_95 == pytest.approx(0.995 * 0.1)


def test_other_outlines_have_their_true_iou(evaluate):
    objects = [{"points": [[0, 0], [40, 0], [40, 10], [20, 10], [0, 3]]}]  # an IoU of 0.825
    assert one_image(evaluate, objects, [box(0, 0, 40, 10, score=1)]).map50_95 == pytest.approx(0.995 * 0.7)


def poses(write, truth, found, dimensions=3):
    """YOLO rows of five points, on an image of 100 pixels."""
    Image.new("L", (100, 100)).save(write("set/images/val/a.png", b""))
    write("set/labels/val/a.txt", "\n".join(f"0 0.5 0.5 0.5 0.5 {row}" for row in truth))
    data = write("set/data.yaml", f"val: images/val\nnames: [cat]\nkpt_shape: [5, {dimensions}]\n")
    predictions = write("found/a.txt", f"0 0.5 0.5 0.5 0.5 {found} 0.9").parent
    return de.evaluate(data, predictions, metrics="ultralytics", geometry="keypoints", sigmas=[0.01] * 5).ultralytics


def test_an_oks_on_a_threshold_reaches_it(write):
    three_of_five = "0.3 0.3 2 " * 3 + "0.7 0.7 2 " * 2
    assert poses(write, ["0.3 0.3 2 " * 5], three_of_five).map50_95 == pytest.approx(0.995 * 0.3)


def test_a_yolo_pose_without_labelled_points_is_missed(write):
    assert poses(write, ["0.3 0.3 2 " * 5, "0 0 0 " * 5], "0.3 0.3 2 " * 5).recall == 0.5


def test_a_bare_point_at_the_origin_is_unlabelled(write):
    assert poses(write, ["0.3 0.3 " * 2 + "0 0 " * 3], "0.3 0.3 " * 5, dimensions=2).map50_95 == pytest.approx(0.995)


def test_the_scale_of_a_pose_is_its_box_whatever_its_area():
    truth = coco_truth([coco_record(area=5000, keypoints=[5, 5, 2]), coco_record(keypoints=[0, 0, 0])])
    found = [coco_record(keypoints=[6, 5, 1], score=1)]
    ours = de.evaluate(truth, found, metrics="ultralytics", geometry="keypoints", sigmas=[0.1]).ultralytics
    assert ours.map50_95 == pytest.approx(
        0.995 * np.mean(math.exp(-1 / (8 * 0.1**2 * 53)) >= np.linspace(0.5, 0.95, 10))
    )


def test_one_rotated_box_among_upright_ones_gives_all_their_probiou(evaluate):
    """The upright pair has an IoU of 0.54, and a ProbIoU of 0.64."""
    turned = {"points": rotated(90, 90, 40, 10, 1).tolist()}
    objects, found = [box(0, 0, 40, 10), turned], [box(12, 0, 52, 10, score=0.5), turned | {"score": 1}]
    assert one_image(evaluate, objects, found).map50_95 == pytest.approx(0.3 * 0.995 + 0.7 * 0.495)


def test_a_shape_of_two_quadrilaterals_is_no_rotated_box():
    rings = [[0, 0, 13, 0, 13, 10, 0, 10], [30, 0, 40, 0, 40, 10, 30, 10]]  # the first is 0.565 of the whole
    truth = coco_truth([coco_record(bbox=[0, 0, 40, 10], segmentation=rings)])
    found = [{"image_id": 1, "category_id": 1, "score": 1, "segmentation": rings[:1]}]
    ours = de.evaluate(truth, found, geometry="polygon", metrics="ultralytics").ultralytics
    assert ours.map50_95 == pytest.approx(0.995 * 0.2)


def test_a_mask_iou_on_a_threshold_reaches_it():
    truth, found = ({"size": [100, 100], "counts": [0, pixels, 10_000 - pixels]} for pixels in (500, 300))
    sides = coco_truth([coco_record(segmentation=truth)]), [coco_record(segmentation=found, score=1)]
    assert de.evaluate(*sides, geometry="mask", metrics="ultralytics").ultralytics.map50_95 == pytest.approx(
        0.995 * 0.3
    )
