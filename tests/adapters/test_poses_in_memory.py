"""Poses as Python holds them, against pycocotools."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from stick_figures import HEIGHT, WIDTH, columns_of, eight_figures, eight_of, hard_poses

import detect_eval as de
from detect_eval import Detections

from helpers import added, refusal, says, taken
from reference import run_reference

POSE = [[10.0, 20.0, 2.0], [30.0, 50.0, 2.0], [0.0, 0.0, 0.0]]
PLACES = np.array(POSE)[:, :2]


def expected(truth, results):
    return pytest.approx(eight_of(run_reference(truth, results, "keypoints")), abs=1e-12)


def ultralytics(own):
    boxes = SimpleNamespace(xyxy=own["boxes"], conf=own["scores"], cls=own["labels"], id=None)
    parts = {"boxes": boxes, "masks": None, "keypoints": SimpleNamespace(data=own["keypoints"])}
    return SimpleNamespace(orig_shape=(HEIGHT, WIDTH), names={1: "kind 0"}, **parts)


def key_points(own):
    points, data = own["keypoints"], {"xyxy": own["boxes"]} if "boxes" in own else {}
    scores = {"keypoint_confidence": points[..., 2], "detection_confidence": own.get("scores")}
    data |= {key: own[key] for key in own.keys() & {"area", "iscrowd"}}
    return SimpleNamespace(xy=points[..., :2], class_id=own["labels"], visible=None, data=data, **scores)


def supervision(own):
    """With the points that are present at the front of their row."""
    slots = np.argsort(own["keypoints"][..., 2] == 0, axis=1, kind="stable")
    points = np.take_along_axis(own["keypoints"], slots[..., None], axis=1)
    data = {
        "keypoints_xy": points[..., :2],
        "keypoints_confidence": points[..., 2],
        "keypoints_class_id": slots * (points[..., 2] > 0),
    }
    data |= {key: own[key] for key in own.keys() & {"area", "iscrowd"}}
    parts = {"confidence": own.get("scores"), "class_id": own["labels"], "mask": None, "tracker_id": None}
    return SimpleNamespace(xyxy=own["boxes"], data=data, **parts)


def built(own):
    facts = {"labels": own["labels"], "scores": own.get("scores"), "area": own.get("area"), "crowd": own.get("iscrowd")}
    if "boxes" in own:
        return Detections.from_boxes(own["boxes"], "xyxy", keypoints=own["keypoints"], **facts)
    return Detections.from_keypoints(own["keypoints"], **facts)


FORMS = {
    "torchvision": lambda own: own | {"keypoints_scores": own["keypoints"][..., 2]},
    "flat": lambda own: own | {"keypoints": own["keypoints"].reshape(-1, 51).tolist()},
    "places": lambda own: own | {"keypoints": own["keypoints"][..., :2]},
    "key points": key_points,
    "built": built,
    "supervision": supervision,
}


@pytest.mark.parametrize(("form", "boxes"), [(form, boxes) for form in FORMS for boxes in (True, False)][:-1])
def test_both_sides_in_each_form(form, boxes):
    truth, results = hard_poses(1, boxes=boxes)
    run = de.Evaluator(**{"geometry": "keypoints"} if boxes else {})
    for image in range(1, 7):
        run.add(image, *(FORMS[form](columns_of(side, image)) for side in (truth["annotations"], results)))
    assert eight_figures(pickle.loads(pickle.dumps(run)).result()) == expected(truth, results)


def test_ultralytics_is_scored_by_its_boxes_unless_keypoints_are_asked_for():
    truth, results = hard_poses(2, boxes=True)
    poses, boxes = de.Evaluator(truth, geometry="keypoints"), de.Evaluator(truth)
    for run in (poses, boxes):
        run.add_batch(range(1, 7), [ultralytics(columns_of(results, image)) for image in range(1, 7)])
    assert eight_figures(poses.result()) == expected(truth, results)
    assert boxes.result().coco.ap == pytest.approx(run_reference(truth, results).stats[0], abs=1e-12)


def test_cocos_records_by_image_and_as_whole_sides():
    truth, results = hard_poses(3)
    next(record for record in truth["annotations"] if record["num_keypoints"] > 5)["num_keypoints"] = 0
    run = de.Evaluator()
    for image in range(1, 7):
        run.add(image, *([own for own in side if own["image_id"] == image] for side in (truth["annotations"], results)))
    arrays = [record | {"keypoints": np.array(record["keypoints"])} for record in results]
    for result in (run.result(), de.evaluate(truth, arrays), de.evaluate(run.truth, run.predictions)):
        assert eight_figures(result) == expected(truth, results)


@pytest.mark.parametrize("stated", [True, False])
def test_frames_keep_poses_and_their_scale(stated):
    truth, results = hard_poses(4)
    given = truth | {
        "annotations": [{key: own[key] for key in own if stated or key != "area"} for own in truth["annotations"]]
    }
    for record in () if stated else truth["annotations"]:
        record["area"] = record["bbox"][2] * record["bbox"][3] * 0.53
    frames = [de.load(side).to_pandas() for side in (given, results)]
    assert eight_figures(de.evaluate(*frames)) == expected(truth, results)


@pytest.mark.parametrize(
    "value",
    [
        {"keypoints": [POSE]},
        {"keypoints": POSE},
        {"keypoints": np.ravel(POSE), "scores": [0.5]},
        {"keypoints": PLACES, "boxes": [[0, 0, 40, 60]]},
        {"keypoints": [np.where(PLACES, PLACES, np.nan)]},
        [{"keypoints": POSE, "score": 0.5}],
        [{"keypoints": np.ravel(POSE), "xyxy": [0, 0, 40, 60]}],
        SimpleNamespace(orig_shape=(80, 60), has_visible=True, data=np.array([POSE])),
        SimpleNamespace(xy=PLACES[None], class_id=None, confidence=None, data={}),
    ],
)
def test_one_pose_however_it_is_spelled(value):
    assert taken(value).keypoints.tolist() == [POSE]


@pytest.mark.parametrize(
    "nothing",
    [None, [], {"keypoints": []}, {"boxes": [], "keypoints": np.empty((0, 17, 3))}, Detections.from_keypoints(None)],
)
def test_images_without_poses(nothing):
    run = added({"keypoints": [POSE], "area": [900]}, nothing, geometry="keypoints", sigmas=[0.1] * 3)
    run.add("b.jpg", nothing, nothing)
    assert (run.result().fn, run.result().fp) == (1, 0)
    assert added(nothing, {"keypoints": [POSE]}, sigmas=[0.1] * 3).result().fp == 1


def test_bare_arrays_are_poses_where_those_are_asked_for():
    run = added([POSE], PLACES[None], geometry="keypoints", sigmas=[0.1] * 3)
    assert run.result().matches.predictions["iou"].tolist() == [1]


def test_detections_are_filtered_with_their_points():
    found = Detections.from_keypoints(np.array([POSE, POSE]) * [[[1, 1, 1]], [[2, 2, 1]]], scores=[0.2, 0.9])
    assert found[found.score > 0.5].keypoints[0, 1].tolist() == [60, 100, 2]
    assert (found.xyxy[0].tolist(), found.area[0]) == ([10, 20, 30, 50], 600)
    assert Detections.from_boxes([[0, 0, 1, 1]], "xyxy").keypoints.shape == (1, 0, 3)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ({"keypoints": np.ones((2, 34))}, ["(2, 34)", "(N, K, 2)"]),
        ({"keypoints": np.ones((1, 2, 17, 3))}, ["(1, 2, 17, 3)"]),
        ({"keypoints": [POSE, POSE[:2]], "scores": [1, 1]}, ["count differs"]),
        ({"keypoints": [POSE], "boxes": np.ones((2, 4))}, ["2 shapes", "keypoints of 1"]),
        ({"keypoints": [POSE, [[np.inf, 1, 1]] * 3]}, ["object 2", "finite"]),
        (np.ones((2, 17, 3)), ["from_keypoints"]),
    ],
)
def test_bad_poses_are_refused(value, words):
    assert says(refusal(taken, value), "a.jpg", *words)


def test_detect_writes_poses(tmp_path):
    for name in "ab":
        Image.new("RGB", (60, 80)).save(tmp_path / f"{name}.png")
    found = de.detect(lambda path: {"keypoints": [POSE] * (path.stem == "b")}, tmp_path, out=tmp_path / "found.jsonl")
    for side in (found, de.load(tmp_path / "found.jsonl")):
        assert (side.images, side.keypoints.tolist()) == (["a.png", "b.png"], [POSE])
