"""A detector that is merely bad is never refused, and a middling one in the wrong order of numbers always is."""

import json

import numpy as np
import pytest

import detect_eval as de

from helpers import coco_truth, public_data, refusal

SIZE, CLASSES = np.array([640, 480]), 6


def random_boxes(rng, count, sides):
    size = np.minimum(rng.uniform(*sides, (count, 2)), SIZE)
    return np.hstack([rng.uniform(0, SIZE - size), size])


def at_random(rng, image, label, boxes):
    image = image.repeat(rng.choice([1, 20]))
    return image, rng.choice(label, len(image)), random_boxes(rng, len(image), (10, rng.choice([40, 400])))


def shifted_by_pixels(rng, image, label, boxes):
    return image, label, boxes + np.array([*np.full(2, rng.choice([-25, 15, 30, 60])), 0, 0])


def shifted_by_a_share(rng, image, label, boxes):
    share = rng.choice([-0.7, -0.3, 0.3, 0.4, 0.6, 1])
    return image, label, np.hstack([boxes[:, :2] + share * boxes[:, 2:], boxes[:, 2:]])


def shrunken(rng, image, label, boxes):
    share, anchor = rng.choice([0.3, 0.5, 0.6, 2]), rng.choice([0, 0.5])
    return image, label, np.hstack([boxes[:, :2] + anchor * (1 - share) * boxes[:, 2:], share * boxes[:, 2:]])


def scrambled(rng, image, label, boxes):
    return image, rng.choice(np.unique(label), len(label)), boxes


def confusing_each_class_with_the_next(rng, image, label, boxes):
    return image, np.roll(np.unique(label), rng.choice([-1, 1]))[np.unique(label, return_inverse=True)[1]], boxes


def saying_one_class(rng, image, label, boxes):
    return image, np.full_like(label, rng.choice(label)), boxes


FAULTS = [at_random, shifted_by_pixels, shifted_by_a_share, shrunken]
FAULTS += [scrambled, confusing_each_class_with_the_next, saying_one_class]


def records(image, label, boxes, **fields):
    rows = zip(image.tolist(), label.tolist(), boxes.round(2).tolist(), strict=True)
    return [{"image_id": n, "category_id": c, "bbox": xywh, **fields} for n, c, xywh in rows]


def made_up(rng, images):
    image = np.arange(images).repeat(rng.integers(1, 6, images))
    sides = [(20, 80), (30, 60), (50, 450)][rng.integers(3)]
    objects = image, rng.integers(1, 1 + CLASSES, len(image)), random_boxes(rng, len(image), sides)
    listed = [{"id": n, "file_name": f"{n}.jpg", "width": 640, "height": 480} for n in range(images)]
    classes = [{"id": c, "name": f"class {c}"} for c in range(1, 1 + CLASSES)]
    return coco_truth(records(*objects), listed, classes), objects


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("images", "trials"), [(1, 25), (2, 15), (5, 10), (100, 4), (5000, 1)])
def test_a_bad_detector_is_scored(fault, images, trials, write):
    for seed in range(trials):
        rng = np.random.default_rng([seed, images])
        truth, objects = made_up(rng, images)
        found = records(*fault(rng, *objects), score=0.5)
        result = de.evaluate(write("gt.json", truth), write("pred.json", found))
        assert result.inputs["pred"]["objects"] == len(found)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", ["coco-val2014-100/gt.json", "voc-100/gt/coco_format_v1/instances_default.json"])
def test_a_bad_detector_on_public_labels_is_scored(fault, name, write):
    path = public_data(name.partition("/")[0]).parent / name
    labels = json.loads(path.read_text())["annotations"]
    objects = [np.array([label[key] for label in labels]) for key in ("image_id", "category_id", "bbox")]
    for seed in range(4):
        found = records(*fault(np.random.default_rng(seed), *objects), score=0.5)
        assert de.evaluate(path, write("pred.json", found)).inputs["pred"]["objects"] == len(found)


def test_a_detector_that_calls_everything_by_the_rarer_class_is_scored(write):
    boxes = random_boxes(np.random.default_rng(0), 50, (20, 80))
    image, label = np.ones(50, int), 1 + (np.arange(50) % 5 == 0)
    truth = write("gt.json", coco_truth(records(image, label, boxes)))
    assert de.evaluate(truth, write("pred.json", records(image, 2 * image, boxes))).tp == 10


@pytest.mark.parametrize("images", [10, 300])
@pytest.mark.parametrize("box_format", ["xyxy", "cxcywh"])
def test_a_middling_detector_in_another_box_format_is_refused(box_format, images, write):
    """It finds two objects of three, loosely, among ten times as many weak false alarms."""
    for seed in range(5):
        rng = np.random.default_rng(seed)
        truth, (image, label, boxes) = made_up(rng, images)
        seen = rng.random(len(image)) < 2 / 3
        boxes = boxes + rng.normal(0, 0.03, boxes.shape) * np.tile(boxes[:, 2:], 2)
        weak = image.repeat(10), label.repeat(10), random_boxes(rng, 10 * len(image), (20, 200))
        found = records(image[seen], label[seen], boxes[seen], score=0.8) + records(*weak, score=0.1)
        for record in found:
            x, y, w, h = record["bbox"]
            record["bbox"] = [x, y, x + w, y + h] if box_format == "xyxy" else [x + w / 2, y + h / 2, w, h]
        assert f"--box-format {box_format}" in refusal(de.evaluate, write("gt.json", truth), write("pred.json", found))
