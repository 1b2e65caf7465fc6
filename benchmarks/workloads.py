"""Writes a seeded, synthetic workload in COCO's format: FOLDER/gt.json and FOLDER/pred.json, or folders of parts.

Usage: python benchmarks/workloads.py NAME FOLDER [SEED]

Classes have a long tail, 1% of the objects are crowds, and numbers have the digits that detectors write.
"""

import json
import multiprocessing
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

IDS_AN_IMAGE = 7


@dataclass(frozen=True)
class Workload:
    images: int
    classes: int
    objects: float  # the mean, in an image
    detections: int
    is_even: bool = False  # every image has about as many objects, all small
    is_detailed: bool = False  # outlines in the truth, and all the digits of a float32 in the predictions
    has_masks: bool = False  # the predictions are masks alone, and so are the crowds
    size: tuple[int, int] = (640, 480)
    parts: int = 1


_COCO = Workload(5_000, 80, 7.4, 100, is_detailed=True)
_O365 = Workload(80_000, 365, 15.5, 15)
_DENSE = Workload(1_000, 1, 150, 300, is_even=True)
WORKLOADS = {
    "coco": _COCO,
    "dense": _DENSE,
    "o365": _O365,
    "masks": replace(_COCO, has_masks=True),
    "coco-400": replace(_COCO, images=400),
    "masks-400": replace(_COCO, images=400, has_masks=True),
    "coco-10x-images": replace(_COCO, images=50_000),
    "dense-10x-objects": replace(_DENSE, objects=1500, detections=3000, size=(2024, 1518)),
    "o365-10x-parts": replace(_O365, images=800_000, parts=40),
}


def random_boxes(rng, count, workload):
    largest = 60 if workload.is_even else 330
    size = np.exp(rng.uniform(np.log(6), np.log(largest), (count, 1))) * rng.uniform(0.6, 1.4, (count, 2))
    corner = rng.uniform(0, 1, (count, 2)) * np.maximum(workload.size - size, 1)
    return np.hstack([corner, size])


def outlines(boxes):
    """A ring of 24 points within each box."""
    turn = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    points = boxes[:, None, :2] + boxes[:, None, 2:] / 2 * (1 + np.stack([np.cos(turn), np.sin(turn)], axis=1))
    return points.round(2).reshape(len(boxes), 48).tolist()


def masks(boxes, workload):
    from pycocotools import mask

    encoded = mask.frPyObjects(outlines(boxes), *workload.size[::-1])
    return [{"size": rle["size"], "counts": rle["counts"].decode()} for rle in encoded]


def objects_of(rng, workload, image, boxes, labels, first_id):
    rows = []
    for box, ring, label in zip(boxes.tolist(), outlines(boxes), labels.tolist(), strict=True):
        row = {"segmentation": [ring]} if workload.is_detailed else {}
        row |= {"area": box[2] * box[3] * 0.777, "iscrowd": int(rng.random() < 0.01), "image_id": image}
        if workload.has_masks and row["iscrowd"]:
            (row["segmentation"],) = masks(np.array([box]), workload)
        rows.append(row | {"bbox": box, "category_id": label, "id": first_id + len(rows)})
    return rows


def detections_of(rng, workload, image, boxes, labels, scene, frequency):
    """Up to four near each object, each looser than the last, and the rest anywhere."""
    count = workload.detections
    found = random_boxes(rng, count, workload)
    is_of_scene = rng.random(count) < 0.5
    named = np.where(is_of_scene, rng.choice(scene, count), rng.choice(workload.classes, count, p=frequency) + 1)
    score = rng.beta(0.6, 12, count)
    if near := min(count * 3 // 4, len(boxes) * 4):
        source = np.arange(near) % len(boxes)
        error = rng.gamma(2, 0.035, (near, 1)) * (1 + np.arange(near)[:, None] // len(boxes))
        found[:near] = boxes[source] + rng.normal(0, 1, (near, 4)) * error * np.tile(boxes[source, 2:], 2)
        found[:, 2:] = np.maximum(found[:, 2:], 1)
        named[:near] = np.where(rng.random(near) < 0.9, labels[source], named[:near])
        score[:near] = rng.beta(5, 2, near) * np.exp(-4 * error[:, 0])
    if workload.is_detailed:
        found, score = found.astype(np.float32), score.astype(np.float32)
    else:
        found, score = found.round(3), score.round(5)
    order = np.argsort(-score, kind="stable")
    key, shapes = (
        ("segmentation", masks(found[order], workload)) if workload.has_masks else ("bbox", found[order].tolist())
    )
    return [
        {"image_id": image, "category_id": label, key: shape, "score": value}
        for shape, label, value in zip(shapes, named[order].tolist(), score[order].tolist(), strict=True)
    ]


def texts(workload, seed, first_id=0):
    """The truth and the predictions."""
    rng = np.random.default_rng(seed)
    frequency = 1 / np.arange(1, workload.classes + 1)
    frequency /= frequency.sum()
    width, height = workload.size
    images, objects, detections = [], [], []
    for image in (first_id + rng.permutation(workload.images * IDS_AN_IMAGE)[: workload.images]).tolist():
        images.append({"id": image, "file_name": f"{image:012d}.jpg", "width": width, "height": height})
        count = rng.poisson(workload.objects) if workload.is_even else rng.geometric(1 / (workload.objects + 1)) - 1
        scene = rng.choice(workload.classes, 4, p=frequency) + 1
        boxes, labels = random_boxes(rng, count, workload).round(2), rng.choice(scene, count)
        objects += objects_of(rng, workload, image, boxes, labels, len(objects) + 1)
        detections.append(json.dumps(detections_of(rng, workload, image, boxes, labels, scene, frequency))[1:-1])
    categories = [{"id": number, "name": f"class{number}"} for number in range(1, workload.classes + 1)]
    truth = {"info": {}, "images": images, "annotations": objects, "categories": categories}
    return json.dumps(truth), f"[{', '.join(detections)}]"


def write(workload, folder, seed):
    if workload.parts == 1:
        return write_files([folder / "gt.json", folder / "pred.json"], workload, seed)
    part, unfinished = replace(workload, images=workload.images // workload.parts), folder / "unfinished"
    jobs = [
        ([side / f"{number:03}.json" for side in (folder / "gt", unfinished)], part, [seed, number], first_id)
        for number, first_id in enumerate(range(0, workload.images * IDS_AN_IMAGE, part.images * IDS_AN_IMAGE))
    ]
    with multiprocessing.Pool() as pool:
        pool.starmap(write_files, jobs)
    unfinished.rename(folder / "pred")


def write_files(paths, *arguments):
    for path, text in zip(paths, texts(*arguments), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


if __name__ == "__main__":
    write(WORKLOADS[sys.argv[1]], Path(sys.argv[2]), int(sys.argv[3]) if len(sys.argv) > 3 else 0)
