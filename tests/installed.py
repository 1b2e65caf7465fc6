"""COCO files with boxes, masks and keypoints, and a way to run one program with and without ``install()``."""

import json
import pickle

import numpy as np

from helpers import python
from reference import drawn, packed, python_without_pycocotools

INSTALL = "from detect_eval.integrations.pycocotools import install; install()"
SIDE = 200


def people():
    """All sizes, crowds, people with no labelled point, tied scores, and images with a side empty. LVIS fields too."""
    rng, objects, results = np.random.default_rng(0), [], []

    def shapes(x, y, width, height):
        ring = [x, y, x + width, y + height / 3, x + width, y + height, x, y + height]
        return {"bbox": [x, y, width, height], "segmentation": [ring]}

    for image in range(1, 13):
        for _ in range(5):
            size = np.exp(rng.uniform(np.log(14), np.log(180))) * rng.uniform(0.9, 1.1, 2)
            box, place = np.hstack([rng.uniform(0, SIDE - size), size]), {"image_id": image}
            place["category_id"], points = int(rng.integers(1, 4)), box[:2] + size * rng.random((17, 2))
            seen = rng.integers(0, 3, 17) * (rng.random() < 0.9)
            facts = {"id": len(objects) + 1, "area": size.prod().item(), "iscrowd": int(rng.random() < 0.1)}
            facts |= {"keypoints": np.c_[points, seen].ravel().tolist(), "num_keypoints": int((seen > 0).sum())}
            objects += [place | shapes(*box.tolist()) | facts] * (image != 11)
            for _ in range(rng.integers(0, 4) * (image != 12)):
                found = shapes(*(box + rng.normal(0, 0.06, 4) * np.tile(size, 2)).tolist())
                found["segmentation"] = packed(drawn(found["segmentation"], SIDE, SIDE))
                moved = np.c_[points + rng.normal(0, 0.05, (17, 2)) * size, np.ones(17)].ravel().tolist()
                results.append(place | found | {"keypoints": moved, "score": round(rng.random(), 1)})
    lvis = {"neg_category_ids": [], "not_exhaustive_category_ids": [2]}
    images = [{"id": k, "file_name": f"{k}.jpg", "width": SIDE, "height": SIDE, **lvis} for k in range(1, 13)]
    classes = [{"id": k, "name": name, "frequency": name, "skeleton": [[1, 2]]} for k, name in enumerate("rcf", 1)]
    return {"info": {}, "images": images, "categories": classes, "annotations": objects}, results


def answer_of(program, folder, *, first="", absent=None):
    """What it leaves in ``answer``. It has ``truth``, ``results``, their files ``gt`` and ``pred``, and ``folder``."""
    (folder / "packages").mkdir(parents=True)
    for name, content in zip(("gt.json", "pred.json"), people(), strict=True):
        (folder / name).write_text(json.dumps(content))
    whole = f"""{first}
import copy, json, pathlib, pickle, sys, numpy as np
folder = pathlib.Path(sys.argv[1])
gt, pred = str(folder / "gt.json"), str(folder / "pred.json")
truth, results = (json.loads(pathlib.Path(path).read_text()) for path in (gt, pred))
if True:{program}
(folder / "answer").write_bytes(pickle.dumps(answer))"""
    arguments = "-c", whole, folder
    done = python_without_pycocotools(folder / "packages", *arguments, absent=absent) if absent else python(*arguments)
    assert done.returncode == 0, done.stderr
    return pickle.loads((folder / "answer").read_bytes())
