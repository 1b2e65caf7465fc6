"""Times one evaluator from two files of poses to the ten figures, in this process, and prints the median as JSON.

Usage: python benchmarks/time_poses.py NAME FOLDER RUNS
"""

import contextlib
import gc
import io
import json
import os
import statistics
import sys
import time
from pathlib import Path


def ours():
    from detect_eval import evaluate

    return lambda gt, pred: evaluate(gt, pred, geometry="keypoints").coco.stats


def hotcoco():
    from hotcoco import COCO, COCOeval

    def figures(gt, pred):
        truth = COCO(gt)
        run = COCOeval(truth, truth.loadRes(pred), "keypoints")
        run.evaluate()
        run.accumulate()
        run.summarize()
        return run.stats

    return figures


def vernier():
    from vernier.instance import Evaluator, Keypoints

    def figures(gt, pred):
        evaluator = Evaluator(iou=Keypoints(), parity_mode="strict")
        return evaluator.evaluate(Path(gt).read_bytes(), Path(pred).read_bytes(), num_threads=os.cpu_count()).stats

    return figures


def main(name, folder, runs):
    figures, totals = {"hotcoco": hotcoco, "vernier": vernier}.get(name, ours)(), []
    for _ in range(int(runs)):
        gc.collect()
        with contextlib.redirect_stdout(io.StringIO()):
            start = time.perf_counter()
            stats = list(map(float, figures(f"{folder}/gt.json", f"{folder}/pred.json")))
            totals.append(time.perf_counter() - start)
    print(json.dumps({"total": statistics.median(totals), "stats": stats}))


if __name__ == "__main__":
    main(*sys.argv[1:])
