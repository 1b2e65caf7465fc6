"""Feeds a workload to one evaluator an image at a time, takes the AP, and prints the times as JSON.

Usage: python benchmarks/time_streaming.py NAME FOLDER

Each evaluator gets its own kind of input, which is made before the clock starts. Crowds count as objects, as
supervision's Detections have no column for them.
"""

import json
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np


def columns(records):
    boxes = np.array([record["bbox"] for record in records], np.float32).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    labels = np.array([record["category_id"] for record in records], np.int64)
    scores = [record["score"] for record in records if "score" in record]
    return {"boxes": boxes, "labels": labels} | ({"scores": np.array(scores, np.float32)} if scores else {})


def images_of(folder):
    """The id, the truth and the predictions, by rising id: the peers settle equal scores by the order of the calls."""
    truth, found = (json.loads(Path(folder, name).read_bytes()) for name in ("gt.json", "pred.json"))
    sides = defaultdict(list), defaultdict(list)
    for side, records in zip(sides, (truth["annotations"], found), strict=True):
        for record in records:
            side[record["image_id"]].append(record)
    ids = sorted(image["id"] for image in truth["images"])
    return [(image, *(columns(side[image]) for side in sides)) for image in ids]


def as_tensors(side):
    import torch

    return {key: torch.from_numpy(column) for key, column in side.items()}


def ours(convert, *, everything=False):
    from detect_eval import Evaluator

    run = Evaluator()

    def figures():
        result = run.result()
        return (result.to_dict()["coco"]["stats"] if everything else result.coco.stats)[:3]

    return convert, run.add, figures


def torchmetrics(backend):
    from torchmetrics.detection import MeanAveragePrecision

    run = MeanAveragePrecision(backend=backend)

    def figures():
        found = run.compute()
        return found["map"], found["map_50"], found["map_75"]

    return as_tensors, lambda _, truth, found: run.update([found], [truth]), figures


def supervision():
    from supervision import Detections
    from supervision.metrics import MeanAveragePrecision

    run = MeanAveragePrecision()

    def convert(side):
        return Detections(side["boxes"], confidence=side.get("scores"), class_id=side["labels"])

    def figures():
        found = run.compute()
        return found.map50_95, found.map50, found.map75

    return convert, lambda _, truth, found: run.update(found, truth), figures


CONTESTANTS = {
    "detect-eval": partial(ours, dict),
    "tensors": partial(ours, as_tensors),
    "everything": partial(ours, dict, everything=True),
    "supervision": supervision,
    "torchmetrics": partial(torchmetrics, "pycocotools"),
    "torchmetrics on faster-coco-eval": partial(torchmetrics, "faster_coco_eval"),
}


def main(name, folder):
    convert, add, figures = CONTESTANTS[name]()
    images = [(image, convert(truth), convert(found)) for image, truth, found in images_of(folder)]
    start = time.perf_counter()
    for image in images:
        add(*image)
    added = time.perf_counter()
    stats = list(map(float, figures()))
    print(
        json.dumps({"total": time.perf_counter() - start, "add": 1e6 * (added - start) / len(images), "stats": stats})
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
