"""Seeded COCO files with ties, IoUs on thresholds, crowds, copies, and images and classes on one side only."""

import numpy as np

from helpers import rotated


def packed(bitmap):
    pixels = bitmap.ravel(order="F").astype(int)
    bounds = [0, *np.flatnonzero(np.diff(pixels, prepend=0)).tolist(), pixels.size]
    return {"size": list(bitmap.shape), "counts": np.diff(bounds).tolist()}


def unpacked(runs):
    return (np.arange(len(runs["counts"])) % 2 > 0).repeat(runs["counts"]).reshape(runs["size"], order="F")


def _ragged(rng, box, size):
    """The box, perhaps cut off by the image, with holes and specks."""
    (x, y, width, height), bitmap = np.round(box).astype(int), np.zeros(size, bool)
    bitmap[y : y + height, x : x + width] = True
    for _ in range(rng.integers(0, 4)):
        (left, top), (across, down) = rng.integers(0, [width + 2, height + 2]) + np.array([x, y]), rng.integers(1, 7, 2)
        bitmap[top : top + down, left : left + across] = rng.random() < 0.4
    return bitmap


def crowded(seed, *, shape="box", tied_scores=True):
    """``shape`` may be "mask", "keypoints", or "rotated", whose records have ``xywhr`` beside their corners."""
    rng = np.random.default_rng(seed)
    unit = rng.choice([2, 2, 1.1] if shape == "mask" else [1, 16, 3.3, 0.1] if shape == "box" else [3.3])
    sizes = rng.integers(20, rng.choice([60, 200]), (rng.integers(1, 6), 2)).tolist()
    images = [{"id": n + 1, "file_name": f"{n}.jpg", "height": h, "width": w} for n, (h, w) in enumerate(sizes)]
    classes, annotations, results = rng.integers(1, 4), [], []
    skeleton = np.random.default_rng(0).random((17, 2))

    def record(image, box, label, angle):
        fields = {"image_id": image["id"], "category_id": int(label), "bbox": (unit * np.array(box)).tolist()}
        if shape == "mask":
            fields["segmentation"] = packed(_ragged(rng, fields["bbox"], (image["height"], image["width"])))
        if shape == "keypoints":
            points = fields["bbox"][:2] + fields["bbox"][2:] * (skeleton + rng.normal(0, 0.02, (17, 2)))
            fields["keypoints"] = (
                np.column_stack([points, 2 * (rng.random(17) < rng.choice([0, 0.5, 1, 1]))]).ravel().tolist()
            )
            fields["num_keypoints"] = int(np.count_nonzero(fields["keypoints"][2::3]))
        if shape == "rotated":
            fields["xywhr"] = [*(fields["bbox"] + rng.uniform(0, 0.2, 4)).tolist(), angle]  # so that none tie
            fields["segmentation"] = [rotated(*fields["xywhr"]).ravel().tolist()]
        return fields

    def anywhere():
        return [*rng.choice([0, 0, 1, 2, 4, 12], 2), *rng.choice([2, 10, 20, 20], 2)], rng.integers(classes) + 1

    for image in images:
        objects = [(*anywhere(), rng.uniform(0, 3)) for _ in range(rng.choice([0, 2, 5, 9]))]
        for own in objects:
            fields = {"id": len(annotations) + 1, "iscrowd": int(rng.random() < 0.12), "area": 50.0}
            annotations.append(record(image, *own) | fields)
        for _ in range(rng.choice([0, 3, 8, 15])):
            (box, label), angle = anywhere(), 0.0
            if objects and rng.random() < 0.8:
                (x, y, width, height), label, angle = objects[rng.integers(len(objects))]
                box = [x + rng.choice([0, 0, 0, 1]), y, width * rng.integers(9, 21) / 20, height]
            score = rng.choice([0, 0.2, 0.3, 0.5, 0.7, 1, rng.random()]) if tied_scores else rng.random()
            label = classes + 1 if rng.random() < 0.05 else label
            results.append(record(image, box, label, angle + rng.normal(0, 0.1)) | {"score": float(score)})
    rng.shuffle(results)
    categories = [{"id": label + 1, "name": f"c{label + 1}"} for label in range(classes + 1)]
    return {"images": images, "categories": categories, "annotations": annotations}, results
