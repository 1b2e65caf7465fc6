"""Times one evaluator from two LVIS files to its figures, in this process, and prints the median as JSON.

Usage: python benchmarks/time_lvis.py NAME FOLDER RUNS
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

FIGURES = ("ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large", "ap_rare", "ap_common", "ap_frequent", "ar")


def ours():
    from detect_eval import evaluate

    def figures(gt, pred):
        lvis = evaluate(gt, pred).lvis
        return [getattr(lvis, name) for name in FIGURES]

    return figures


def hotcoco():
    from hotcoco import LVIS, LVISEval

    def figures(gt, pred):
        truth = LVIS(gt)
        run = LVISEval(truth, truth.load_res(pred), "bbox")
        run.run()
        return run.stats

    return figures


def vernier():
    from vernier.instance import CocoDataset, evaluate_bbox_grid

    def figures(gt, pred):
        truth = CocoDataset.from_lvis_json(Path(gt).read_bytes())
        options = {"parity_mode": "strict", "max_dets_per_image": 300, "use_cats": True, "num_threads": os.cpu_count()}
        grid = evaluate_bbox_grid(truth, Path(pred).read_bytes(), **options)
        return grid.accumulate([300]).summarize_lvis(truth, [300]).stats

    return figures


def main(name, folder, runs):
    figures, totals = {"hotcoco": hotcoco, "vernier": vernier}.get(name, ours)(), []
    for _ in range(int(runs)):
        gc.collect()
        with contextlib.redirect_stdout(io.StringIO()):
            start = time.perf_counter()
            stats = list(map(float, figures(f"{folder}/gt.json", f"{folder}/pred.json")))[: len(FIGURES)]
            totals.append(time.perf_counter() - start)
    print(json.dumps({"total": statistics.median(totals), "stats": stats}))


if __name__ == "__main__":
    main(*sys.argv[1:])
