"""``ultralytics.*`` against Ultralytics' own validators."""

import os
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from crowded import crowded, unpacked
from ultralytics.engine.validator import BaseValidator
from ultralytics.utils import metrics
from ultralytics.utils.ops import xyxy2xywh

import detect_eval as de

SCENES = int(os.environ.get("SCENES", "15"))
VALIDATOR = SimpleNamespace(iouv=torch.linspace(0.5, 0.95, 10))


def column(records, value):
    return torch.tensor(np.array([value(record) for record in records]), dtype=torch.float32)


def corners(record):
    x, y, width, height = record["bbox"]
    return x, y, x + width, y + height


def overlaps(shape, *sides):
    if shape == "keypoints":
        points = (column(side, lambda record: record["keypoints"]).reshape(-1, 17, 3) for side in sides)
        return metrics.kpt_iou(*points, xyxy2xywh(column(sides[0], corners))[:, 2:].prod(1) * 0.53, metrics.OKS_SIGMA)
    measure, value = {
        "box": (metrics.box_iou, corners),
        "mask": (metrics.mask_iou, lambda record: unpacked(record["segmentation"]).ravel()),
        "rotated": (metrics.batch_probiou, lambda record: record["xywhr"]),
    }[shape]
    return measure(*(column(side, value) for side in sides))


def is_kept(record):
    """By ``convert_coco``."""
    return not record["iscrowd"] and record.get("num_keypoints", 1)


def validated(truth, results, shape):
    objects, results = [own for own in truth["annotations"] if is_kept(own)], results.copy()
    results.sort(key=lambda own: (own["image_id"], -own["score"]))
    hits = [np.zeros((0, 10), bool)]
    for image in truth["images"]:
        sides = [[own for own in side if own["image_id"] == image["id"]] for side in (objects, results)]
        labels = [column(side, lambda own: own["category_id"]) for side in sides]
        if all(sides):
            hits.append(BaseValidator.match_predictions(VALIDATOR, *labels[::-1], overlaps(shape, *sides)).numpy())
        else:
            hits.append(np.zeros((len(sides[1]), 10), bool))
    columns = [(results, "score"), (results, "category_id"), (objects, "category_id")]
    arrays = [np.array([own[key] for own in side], np.float32) for side, key in columns]
    box = metrics.Metric()
    box.update(metrics.ap_per_class(np.concatenate(hits), *arrays)[2:])
    return box


@pytest.mark.parametrize("shape", ["box", "mask", "keypoints", "rotated"])
def test_the_figures_are_those_of_its_validators(shape, write):
    geometry = "polygon" if shape == "rotated" else shape
    for seed in range(SCENES):
        truth, results = crowded(seed, shape=shape, tied_scores=False)
        if not any(map(is_kept, truth["annotations"])):
            continue
        files = write("gt.json", truth), write("pred.json", results)
        ours = de.evaluate(*files, metrics="ultralytics", geometry=geometry, as_written=True).ultralytics
        box = validated(truth, results, shape)
        expected = pytest.approx([*box.mean_results(), box.map75], abs=1e-12)
        assert [ours.precision, ours.recall, ours.map50, ours.map50_95, ours.map75] == expected, seed
        for place, label in enumerate(box.ap_class_index):
            own = ours.classes[f"c{label}"]
            assert [own.precision, own.recall, own.map50, own.map50_95] == pytest.approx(
                box.class_result(place), abs=1e-12
            )
