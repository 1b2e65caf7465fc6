"""Feeds a workload to pycocotools' interface batch by batch, and prints the time as JSON.

Usage: python benchmarks/time_batches.py NAME FOLDER GEOMETRY LOOP BATCH

The loop "steps" is that of DETR and rf-detr, which ask for each image, class and range in turn. The loop "evaluate" is
that of torchvision's scripts. The clock covers the copy of the truth, every batch, the merging and the summary.
"""

import contextlib
import copy
import hashlib
import io
import json
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np


def interface(name):
    if name == "detect-eval":
        from detect_eval.integrations.pycocotools import COCO, COCOeval
    else:
        from pycocotools.coco import COCO
        from pycocotools.cocoeval import COCOeval
    return COCO, COCOeval


def by_steps(run):
    params = run.params
    params.catIds, cap = list(np.unique(params.catIds)), params.maxDets[-1]
    run._prepare()
    run.ious = {(image, label): run.computeIoU(image, label) for image in params.imgIds for label in params.catIds}
    entry_of, images = run.evaluateImg, params.imgIds
    entries = [entry_of(at, label, ends, cap) for label in params.catIds for ends in params.areaRng for at in images]
    run._paramsEval = copy.deepcopy(params)
    return entries


def by_evaluate(run):
    run.evaluate()
    return run.evalImgs


LOOPS = {"steps": by_steps, "evaluate": by_evaluate}


def validated(evaluator, truth, batches, geometry, loop):
    truth = copy.deepcopy(truth)
    run, seen, parts = evaluator(truth, iouType=geometry), [], []
    for images, results in batches:
        run.cocoDt, run.params.imgIds = truth.loadRes(results), list(np.unique(images))
        seen += run.params.imgIds
        parts.append(np.asarray(loop(run)).reshape(-1, len(run.params.areaRng), len(images)))
    distinct, places = np.unique(seen, return_index=True)
    run.evalImgs, run.params.imgIds = list(np.concatenate(parts, axis=2)[..., places].flatten()), list(distinct)
    run._paramsEval = copy.deepcopy(run.params)
    run.accumulate()
    run.summarize()
    return run


def batches_of(truth, results, size):
    by_image, ids = defaultdict(list), truth.getImgIds()
    for result in results:
        by_image[result["image_id"]].append(result)
    groups = [ids[first : first + size] for first in range(0, len(ids), size)]
    return [(images, [result for image in images for result in by_image[image]]) for images in groups]


def main(name, folder, geometry, loop, size):
    index, evaluator = interface(name)
    with contextlib.redirect_stdout(io.StringIO()):
        truth = index(str(Path(folder, "gt.json")))
        batches = batches_of(truth, json.loads(Path(folder, "pred.json").read_bytes()), int(size))
        start = time.perf_counter()
        run = validated(evaluator, truth, batches, geometry, LOOPS[loop])
        total = time.perf_counter() - start
    arrays = hashlib.sha256(b"".join(run.eval[key].tobytes() for key in ("precision", "recall", "scores")))
    print(json.dumps({"total": total, "stats": run.stats.tolist(), "arrays": arrays.hexdigest()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
