"""Poses as Ultralytics, torchvision and supervision really return them. The weights are random."""

import numpy as np
import pytest
import supervision as sv
import torch
import torchvision
from stick_figures import HEIGHT, WIDTH, columns_of, eight_figures, eight_of, hard_poses
from torchvision import tv_tensors
from ultralytics import YOLO
from ultralytics.engine.results import Results

import detect_eval as de

from helpers import taken
from reference import run_reference

BLANK = np.zeros((HEIGHT, WIDTH, 3), np.uint8)


def results_of(own):
    boxes = torch.tensor(np.c_[own["boxes"], own["scores"], own["labels"]])
    return Results(BLANK, "a.jpg", {1: "kind 0"}, boxes=boxes, keypoints=torch.tensor(own["keypoints"]))


def key_points(own):
    found = sv.KeyPoints.from_ultralytics(results_of(own))
    found.data |= {"xyxy": own["boxes"]} if len(found) else {}
    return found


@pytest.mark.parametrize(
    "form",
    [
        results_of,
        key_points,
        lambda own: sv.Detections.from_key_points(key_points(own)),
        lambda own: {key: torch.tensor(column) for key, column in own.items()},
    ],
    ids=["Ultralytics", "KeyPoints", "Detections", "torchvision"],
)
def test_figures_are_those_of_pycocotools(form):
    truth, results = hard_poses(5, boxes=True)
    for record in results:  # supervision keeps float32
        record["keypoints"], record["score"] = (np.float32(record[key]).tolist() for key in ("keypoints", "score"))
    run = de.Evaluator(truth, geometry="keypoints")
    for image in range(1, 7):
        run.add(image, form(columns_of(results, image)))
    assert eight_figures(run.result()) == pytest.approx(eight_of(run_reference(truth, results, "keypoints")), abs=1e-12)
    assert run.predictions.attributes == {}


def test_ultralytics_pose_model():
    model = YOLO("yolo11n-pose.yaml")
    (found,), (nothing,) = (model.predict(BLANK + 99, conf=conf, max_det=5, verbose=False) for conf in (1e-9, 0.999))
    for value in (found, found.keypoints, sv.KeyPoints.from_ultralytics(found)):
        kept = taken(value).keypoints
        assert (kept.shape, kept[..., :2].tolist()) == ((5, 17, 3), found.keypoints.xy.tolist())
    for value in (nothing, nothing.keypoints, sv.KeyPoints.from_ultralytics(nothing), sv.KeyPoints.empty()):
        assert len(taken(value)) == 0


def test_keypoint_r_cnn_against_its_own_output():
    torch.manual_seed(0)
    sizes = {"min_size": 64, "max_size": 80, "box_detections_per_img": 3, "box_score_thresh": 0}
    model = torchvision.models.detection.keypointrcnn_resnet50_fpn(weights_backbone=None, **sizes).eval()
    (output,) = model([torch.rand(3, HEIGHT, WIDTH)])
    points = tv_tensors.KeyPoints(output["keypoints"][..., :2].detach(), canvas_size=(HEIGHT, WIDTH))
    run = de.Evaluator(geometry="keypoints")
    run.add_batch([output], [{"boxes": output["boxes"], "labels": output["labels"], "keypoints": points}])
    assert run.predictions.keypoints.tolist() == output["keypoints"].tolist()
    assert run.result().matches.predictions["iou"].tolist() == [1, 1, 1]
