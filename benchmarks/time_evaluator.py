"""Times one evaluator from two COCO files to the twelve figures, in this process, and prints the medians as JSON.

Usage: python benchmarks/time_evaluator.py NAME FOLDER bbox|segm RUNS

The name "everything" is detect-eval with all of its figures.
"""

import contextlib
import gc
import importlib
import io
import json
import statistics
import sys
import time

# The modules of COCO and of the evaluator, and the evaluator's class.
PEERS = {
    "hotcoco": ("hotcoco", "hotcoco", "COCOeval"),
    "ultrafast-pycocotools": ("ultrafast_pycocotools", "ultrafast_pycocotools", "COCOeval"),
    "faster-coco-eval": ("faster_coco_eval", "faster_coco_eval", "COCOeval_faster"),
    "pycocotools": ("pycocotools.coco", "pycocotools.cocoeval", "COCOeval"),
}


def our_steps(gt, pred, *, everything):
    from detect_eval import evaluate, load

    def figures(sides):
        result = evaluate(*sides)
        return result.to_dict()["coco"]["stats"] if everything else result.coco.stats

    return lambda: (load(gt), load(pred)), figures


def steps_of_peer(name, gt, pred, geometry):
    index_module, evaluator_module, evaluator_class = PEERS[name]
    index = importlib.import_module(index_module).COCO
    evaluator = getattr(importlib.import_module(evaluator_module), evaluator_class)

    def load():
        truth = index(gt)
        return truth, truth.loadRes(pred)

    def figures(sides):
        run = evaluator(*sides, geometry)
        run.evaluate()
        run.accumulate()
        run.summarize()
        return run.stats

    return load, figures


def main(name, folder, geometry, runs):
    gt, pred = f"{folder}/gt.json", f"{folder}/pred.json"
    if name in PEERS:
        load, figures = steps_of_peer(name, gt, pred, geometry)
    else:
        load, figures = our_steps(gt, pred, everything=name == "everything")
    totals, evaluations = [], []
    for run in range(int(runs)):
        if run:
            gc.collect()
        with contextlib.redirect_stdout(io.StringIO()):
            start = time.perf_counter()
            sides = load()
            loaded = time.perf_counter()
            stats = list(map(float, figures(sides)))[:12]
            end = time.perf_counter()
        totals.append(end - start)
        evaluations.append(end - loaded)
        del sides
    print(json.dumps({"total": statistics.median(totals), "evaluate": statistics.median(evaluations), "stats": stats}))


if __name__ == "__main__":
    main(*sys.argv[1:])
