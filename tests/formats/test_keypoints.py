"""The same poses give the same figures in every format, and faulty ones stop only a run that needs them."""

import json

import numpy as np
import pytest
from stick_figures import HEIGHT, WIDTH, hard_poses

import detect_eval as de
from detect_eval.api.result import behind
from detect_eval.data.keypoints import CROWDPOSE

from helpers import refusal

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def scene(points=17):
    """As YOLO can hold it: without crowds and areas."""
    truth, found = hard_poses(3, points, boxes=True, crowds=False)
    for one in truth["annotations"]:
        one["area"] = one["bbox"][2] * one["bbox"][3] * 0.53
    return truth, found


def stats(*sides, **options):
    return de.evaluate(*sides, geometry="keypoints", **options).coco.stats


def points_of(record):
    return np.reshape(record["keypoints"], (-1, 3))


def yolo(write, folder, records, step, *, tracked=False):
    for image in range(1, 7):
        rows = []
        for place, one in enumerate(one for one in records if one["image_id"] == image):
            (x, y, w, h), points = one["bbox"], points_of(one) / (WIDTH, HEIGHT, 1)
            numbers = [(x + w / 2) / WIDTH, (y + h / 2) / HEIGHT, w / WIDTH, h / HEIGHT, *points[:, :step].ravel()]
            ends = [one["score"]] if "score" in one else []
            rows.append(" ".join(map(str, [0, *numbers, *ends, *[place + 1] * tracked])))
        file = write(f"{folder}/{image}.txt", "\n".join(rows))
    return file.parent


@pytest.mark.parametrize("jit", ["on", "off"])
def test_coco_on_both_readers_beside_outlines_and_masks(write, jit):
    """``jit="on"`` scans even a small file."""
    truth, found = scene()
    expected = stats(truth, found)
    for place, one in enumerate(truth["annotations"]):
        ring = {
            "segmentation": [[1, 1, 9, 1, 9, 9 + place]]
            if place % 3
            else {"size": [HEIGHT, WIDTH], "counts": [WIDTH * HEIGHT - 1, 1]}
        }
        truth["annotations"][place] = ring | one if place % 2 else one | ring
        if not one["num_keypoints"]:
            truth["annotations"][place]["keypoints"] = [] if place % 2 else None
    sides = write("gt.json", truth), write("pred.json", found)
    assert stats(*sides, jit=jit) == expected
    given = behind(de.evaluate(*sides, jit=jit)).given_truth
    assert given.attributes["num_keypoints"].tolist() == [one["num_keypoints"] for one in truth["annotations"]]
    assert given.shapes.outlines.vertices[2::3, 1].tolist() == [9 + k for k in range(len(given)) if k % 3]
    assert isinstance(given.attributes, dict) == (jit == "off")


@pytest.mark.parametrize("jit", ["on", "off"])
@pytest.mark.parametrize("form", [np.ravel, np.asarray, lambda points: points[:, :2]], ids=["flat", "triples", "pairs"])
def test_native(form, jit, write):
    def lines(records):
        objects = [
            (
                one["image_id"],
                {
                    "keypoints": form(points_of(one)).tolist(),
                    "xywh": one["bbox"],
                    "area": one.get("area"),
                    "score": one.get("score"),
                },
            )
            for one in records
        ]
        return [{"image": k, "objects": [one for image, one in objects if image == k]} for k in range(1, 7)]

    truth, found = hard_poses(3, boxes=True, crowds=False)
    sides = write("gt.jsonl", lines(truth["annotations"])), write("pred.jsonl", lines(found))
    assert stats(*sides, jit=jit) == stats(truth, found)


@pytest.mark.parametrize("step", [2, 3])
@pytest.mark.parametrize("tracked", [False, True])
def test_yolo(step, tracked, write):
    truth, found = scene(5)
    sigmas, names = [0.03, 0.05, 0.07, 0.09, 0.1], list("abcde")
    write(
        "set/data.yaml", f"names: [kind 0]\nkpt_shape: [5, {step}]\nkpt_oks_sigmas: {sigmas}\nkpt_names:\n  0: {names}"
    )
    labels, rows = (
        yolo(write, "set/labels", truth["annotations"], step),
        yolo(write, "found", found, step, tracked=tracked),
    )
    assert "nothing gives the size" in refusal(stats, labels, rows)

    from PIL import Image

    (labels.parent / "images").mkdir()
    for image in range(1, 7):
        Image.new("L", (WIDTH, HEIGHT)).save(labels.parent / f"images/{image}.png")
    result = de.evaluate(labels, rows, geometry="keypoints")
    assert result.coco.stats == pytest.approx(stats(truth, found, sigmas=sigmas), abs=1e-12)
    assert list(result.keypoints.points) == names


@pytest.mark.parametrize("sigmas", ["[0.1, 0.1]", "[0.1, 0, 0.1, 0.1, 0.1]", "wide", "[[0.1]]"])
def test_faulty_sigmas_in_a_yaml_stop_only_a_run_that_needs_them(sigmas, write):
    truth, found = scene(5)
    write("found/data.yaml", f"names: [kind 0]\nkpt_shape: [5, 3]\nkpt_oks_sigmas: {sigmas}")
    rows = yolo(write, "found", found, 3)
    assert "kpt_oks_sigmas" in refusal(stats, truth, rows)
    assert de.evaluate(truth, rows).tp == de.evaluate(truth, found).tp
    assert stats(truth, rows, sigmas=[0.1] * 5) == pytest.approx(stats(truth, found, sigmas=[0.1] * 5))


@pytest.mark.parametrize("points", [17, 12])
def test_ultralytics_json_with_two_numbers_a_point(points):
    truth, found = scene(points)
    saved = [
        one | {"file_name": f"{one['image_id']}.jpg", "keypoints": points_of(one)[:, :2].ravel().tolist()}
        for one in found
    ]
    assert stats(truth, saved, sigmas=[0.05] * points) == stats(truth, found, sigmas=[0.05] * points)


def test_without_an_area_or_a_count_and_by_the_names_of_crowdpose():
    truth, found = scene(14)
    expected = stats(truth, found, sigmas=np.array([79, 79, 72, 72, 62, 62, 107, 107, 87, 87, 89, 89, 79, 79]) / 1000)
    truth["categories"][0]["keypoints"] = list(CROWDPOSE.names)
    for one in truth["annotations"]:
        del one["area"], one["num_keypoints"]
    assert stats(truth, found) == expected


def test_a_stated_count_of_0_ignores_an_object_whatever_its_points():
    truth, found = scene()
    before = de.evaluate(truth, found, geometry="keypoints").inputs["gt"]["ignored"]
    next(one for one in truth["annotations"] if one["num_keypoints"])["num_keypoints"] = 0
    assert de.evaluate(truth, found, geometry="keypoints").inputs["gt"]["ignored"] == before + 1


@pytest.mark.parametrize(
    ("skeleton", "limbs"), [([[1, 2]], ((0, 1),)), ([[0, 2]], ((0, 2),)), ([[1, 4]], ()), ("no", ())]
)
def test_a_skeleton(skeleton, limbs):
    truth, found = scene(3)
    truth["categories"][0] |= {"keypoints": ["a", "a", "c"], "skeleton": skeleton}
    result = de.evaluate(truth, found, geometry="keypoints", sigmas=[0.1] * 3)
    assert (behind(result).paired.pose.skeleton, list(result.keypoints.points)) == (limbs, ["a#0", "a#1", "c"])


def test_the_same_names_in_another_order_are_refused():
    truth, found = scene(3)
    other = truth | {"annotations": found, "categories": [truth["categories"][0] | {"keypoints": ["b", "a", "c"]}]}
    truth["categories"][0]["keypoints"] = ["a", "b", "c"]
    assert "Keypoint 1 is 'a'" in refusal(stats, truth, other, sigmas=[0.1] * 3)


@pytest.mark.parametrize("jit", ["on", "off"])
@pytest.mark.parametrize(
    "faulty", [[1, 2, 3, 4], "none", [1, 2, "x"], [1, 2, float("nan")], [[1, 2], [3]], {"x": 1}], ids=str
)
def test_faulty_keypoints_are_located_and_leave_the_boxes_alone(faulty, jit, write):
    truth, found = scene()
    expected = de.evaluate(truth, found).coco.stats
    found[2]["keypoints"] = faulty
    sides = write("gt.json", truth), write("pred.json", json.dumps(found))
    assert "pred.json, record 3: keypoints" in refusal(stats, *sides, jit=jit)
    assert de.evaluate(*sides, jit=jit).coco.stats == expected
    del found[2]["bbox"]
    assert "pred.json, record 3: keypoints" in refusal(de.load, write("pred.json", json.dumps(found)))


def test_classes_with_different_points_are_scored_one_at_a_time():
    (truth, found), (others, more) = scene(), scene(5)
    expected = stats(others, more, sigmas=[0.1] * 5)
    truth["categories"].append({"id": 2, "name": "hand"})
    truth["annotations"] += [one | {"category_id": 2} for one in others["annotations"]]
    found += [one | {"category_id": 2} for one in more]
    assert "--only-classes" in refusal(stats, truth, found)
    assert stats(truth, found, only_classes="hand", sigmas=[0.1] * 5) == expected
