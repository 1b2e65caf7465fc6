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
    scene: int = 4  # the classes that an image draws on
    tail: float = 1  # the power by which classes get rarer; at 0 all are as frequent
    is_piled: bool = False  # all the boxes of an image overlap
    is_concave: bool = False  # both sides are outlines with dents, some in two parts
    is_lvis: bool = False  # each image says which classes were checked


_COCO = Workload(5_000, 80, 7.4, 100, is_detailed=True)
_O365 = Workload(80_000, 365, 15.5, 15)
_DENSE = Workload(1_000, 1, 150, 300, is_even=True)
_CLASSES = Workload(2_500, 80, 16, 40, scene=40, tail=0)
_PILES = Workload(50, 1, 700, 700, is_even=True, is_piled=True)
WORKLOADS = {
    "coco": _COCO,
    "dense": _DENSE,
    "o365": _O365,
    "masks": replace(_COCO, has_masks=True),
    "masks-100": replace(_COCO, images=100, has_masks=True),
    "4571-boxes": replace(_COCO, images=653, detections=7),
    "coco-400": replace(_COCO, images=400),
    "masks-400": replace(_COCO, images=400, has_masks=True),
    "coco-10x-images": replace(_COCO, images=50_000),
    "dense-10x-objects": replace(_DENSE, objects=1500, detections=3000, size=(2024, 1518)),
    "o365-3x-parts": replace(_O365, images=240_000, parts=12),
    "80-classes": _CLASSES,
    "20000-classes": replace(_CLASSES, classes=20_000),
    "50-piles": _PILES,
    "3-piles": replace(_PILES, images=3),
    "concave": Workload(2_000, 80, 7.4, 20, is_concave=True),
    "lvis": Workload(20_000, 1_203, 12.3, 100, is_detailed=True, is_lvis=True),
}


def random_boxes(rng, count, workload):
    if workload.is_piled:
        return np.hstack([rng.uniform(100, 140, (count, 2)), rng.uniform(180, 220, (count, 2))])
    largest = 60 if workload.is_even else 330
    size = np.exp(rng.uniform(np.log(6), np.log(largest), (count, 1))) * rng.uniform(0.6, 1.4, (count, 2))
    corner = rng.uniform(0, 1, (count, 2)) * np.maximum(workload.size - size, 1)
    return np.hstack([corner, size])


def outlines(boxes):
    """A ring of 24 points within each box."""
    turn = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    points = boxes[:, None, :2] + boxes[:, None, 2:] / 2 * (1 + np.stack([np.cos(turn), np.sin(turn)], axis=1))
    return points.round(2).reshape(len(boxes), 48).tolist()


def dented(rng, box):
    """The rings of a shape within the box, of 12 to 60 points each. One shape in ten has two, side by side."""
    x, y, width, height = box
    parts, rings = 1 + (rng.random() < 0.1), []
    for part in range(parts):
        count = rng.integers(12, 61)
        turn = (np.arange(count) + rng.uniform(0, 0.9, count)) * 2 * np.pi / count
        reach = 0.75 + 0.15 * np.sin(3 * turn + x / 50) + rng.uniform(-0.1, 0.1, count)
        across, down = (1 + reach * np.cos(turn)) / 2, (1 + reach * np.sin(turn)) / 2
        points = np.stack([x + width * (part + across) / parts, y + height * down], axis=1)
        rings.append(points.round(2).ravel().tolist())
    return rings


def masks(boxes, workload):
    from pycocotools import mask

    encoded = mask.frPyObjects(outlines(boxes), *workload.size[::-1])
    return [{"size": rle["size"], "counts": rle["counts"].decode()} for rle in encoded]


def objects_of(rng, workload, image, boxes, labels, first_id):
    rows = []
    for box, ring, label in zip(boxes.tolist(), outlines(boxes), labels.tolist(), strict=True):
        row = {"segmentation": [ring]} if workload.is_detailed else {}
        row |= {"segmentation": dented(rng, box)} if workload.is_concave else {}
        row |= {"area": box[2] * box[3] * 0.777, "iscrowd": int(rng.random() < 0.01), "image_id": image}
        if workload.is_lvis:
            del row["iscrowd"]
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
    if workload.is_concave:
        key, shapes = "segmentation", [dented(rng, box) for box in shapes]
    return [
        {"image_id": image, "category_id": label, key: shape, "score": value}
        for shape, label, value in zip(shapes, named[order].tolist(), score[order].tolist(), strict=True)
    ]


def checked_classes(rng, workload, labels, frequency):
    """About as many as LVIS has: a dozen that are absent, and one in ten of those present without all its labels."""
    present, drawn = np.unique(labels), rng.choice(workload.classes, 14, p=frequency) + 1
    return {
        "neg_category_ids": np.setdiff1d(drawn, present).tolist(),
        "not_exhaustive_category_ids": present[rng.random(len(present)) < 0.1].tolist(),
    }


def texts(workload, seed, first_id=0):
    """The truth and the predictions."""
    rng = np.random.default_rng(seed)
    frequency = 1 / np.arange(1, workload.classes + 1) ** workload.tail
    frequency /= frequency.sum()
    width, height = workload.size
    images, objects, detections = [], [], []
    for image in (first_id + rng.permutation(workload.images * IDS_AN_IMAGE)[: workload.images]).tolist():
        images.append({"id": image, "file_name": f"{image:012d}.jpg", "width": width, "height": height})
        count = rng.poisson(workload.objects) if workload.is_even else rng.geometric(1 / (workload.objects + 1)) - 1
        scene = rng.choice(workload.classes, workload.scene, p=frequency) + 1
        boxes, labels = random_boxes(rng, count, workload).round(2), rng.choice(scene, count)
        objects += objects_of(rng, workload, image, boxes, labels, len(objects) + 1)
        if workload.is_lvis:
            images[-1] |= checked_classes(rng, workload, labels, frequency)
        detections.append(json.dumps(detections_of(rng, workload, image, boxes, labels, scene, frequency))[1:-1])
    categories = [{"id": number, "name": f"class{number}"} for number in range(1, workload.classes + 1)]
    for place, category in enumerate(categories if workload.is_lvis else []):
        category["frequency"] = "fcr"[3 * place // workload.classes]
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
