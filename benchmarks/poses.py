"""Writes a seeded workload of poses.

Usage: python benchmarks/poses.py FOLDER SEED IMAGES PREDICTIONS_AN_IMAGE

The truth is like COCO's people: outlines, partly labelled points, and some people with none. The predictions are a
top-down network's, with the digits of float32.
"""

import json
import sys
from pathlib import Path

import numpy as np

# A standing person, as shares of its box.
_ACROSS = [0.5, 0.54, 0.46, 0.6, 0.4, 0.75, 0.25, 0.88, 0.12, 0.92, 0.08, 0.66, 0.34, 0.68, 0.32, 0.7, 0.3]
_DOWN = [0.08, 0.06, 0.06, 0.07, 0.07, 0.2, 0.2, 0.36, 0.36, 0.5, 0.5, 0.52, 0.52, 0.74, 0.74, 0.95, 0.95]
_SIGMAS = np.array([26, 25, 25, 35, 35, 79, 79, 72, 72, 62, 62, 107, 107, 87, 87, 89, 89]) / 1000
_SIZE = np.array([640, 480])


def _people(rng, count):
    """Their boxes as xywh, and their points."""
    heights = np.exp(rng.uniform(np.log(30), np.log(450), count))
    sides = np.column_stack([heights * rng.uniform(0.3, 0.7, count), heights])
    corners = rng.random((count, 2)) * (_SIZE - sides)
    shares = (np.column_stack([_ACROSS, _DOWN]) + rng.normal(0, 0.04, (count, 17, 2))).clip(0, 1)
    return np.hstack([corners, sides]), corners[:, None] + shares * sides[:, None]


def write_workload(folder, seed, images, predictions):
    rng = np.random.default_rng(seed)
    image = np.repeat(np.arange(images), rng.geometric(1 / 4, images).clip(max=14))
    boxes, points = _people(rng, len(image))
    areas = boxes[:, 2] * boxes[:, 3] * rng.uniform(0.35, 0.7, len(image))
    is_crowd = rng.random(len(image)) < 0.02
    is_labelled = (rng.random((len(image), 17)) < 0.7) & ((rng.random(len(image)) < 0.7) & ~is_crowd)[:, None]
    labelled = np.dstack([points.round(), rng.integers(1, 3, is_labelled.shape)]).astype(int) * is_labelled[..., None]
    turns = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    rings = boxes[:, None, :2] + boxes[:, None, 2:] * (1 + np.column_stack([np.cos(turns), np.sin(turns)])) / 2
    annotations = [
        {
            "segmentation": [rings[row].round(2).ravel().tolist()],
            "num_keypoints": int(is_labelled[row].sum()),
            "area": round(float(areas[row]), 4),
            "iscrowd": int(is_crowd[row]),
            "keypoints": labelled[row].ravel().tolist(),
            "image_id": int(image[row]) + 1,
            "bbox": boxes[row].round(2).tolist(),
            "category_id": 1,
            "id": row + 1,
        }
        for row in range(len(image))
    ]

    # Each person is found once or more, ever more loosely. The rest is on nobody.
    times = max(predictions // 6, 1)
    found, turn = np.repeat(np.arange(len(image)), times), np.tile(np.arange(times), len(image))
    looseness = rng.gamma(4, 0.2, len(found)) * (1 + turn)
    spread = looseness[:, None, None] * _SIGMAS[:, None] * np.sqrt(areas[found])[:, None, None]
    strays = rng.integers(images, size=max(predictions * images - len(found), 0))
    poses = np.concatenate(
        [points[found] + rng.normal(size=(len(found), 17, 2)) * spread, _people(rng, len(strays))[1]]
    )
    around = np.hstack([poses.min(axis=1), np.ptp(poses, axis=1)]).astype(np.float32)  # vernier needs a box
    poses = np.dstack([poses, rng.random((len(poses), 17))]).astype(np.float32).reshape(len(poses), -1)
    scores = np.append(rng.beta(5, 2, len(found)) / (1 + looseness * turn), rng.beta(1, 8, len(strays)))
    owners = np.append(image[found], strays)
    results = [
        {
            "image_id": int(owners[row]) + 1,
            "category_id": 1,
            "bbox": around[row].tolist(),
            "keypoints": poses[row].tolist(),
            "score": float(np.float32(scores[row])),
        }
        for row in np.argsort(owners, kind="stable")
    ]

    listed = [{"id": id + 1, "file_name": f"{id + 1:012}.jpg", "width": 640, "height": 480} for id in range(images)]
    categories = [{"id": 1, "name": "person", "keypoints": [str(point) for point in range(17)]}]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "gt.json").write_text(
        json.dumps({"images": listed, "annotations": annotations, "categories": categories})
    )
    (folder / "pred.json").write_text(json.dumps(results))


if __name__ == "__main__":
    write_workload(Path(sys.argv[1]), *map(int, sys.argv[2:]))
