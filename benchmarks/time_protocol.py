"""Times one evaluator from two files to a protocol's figures, in this process, and prints the median as JSON.

Usage: python benchmarks/time_protocol.py NAME poses|lvis|panoptic FOLDER RUNS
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

LVIS_FIGURES = "ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large", "ap_rare", "ap_common", "ap_frequent", "ar"


def poses_by_us():
    from detect_eval import evaluate

    return lambda gt, pred: evaluate(gt, pred, geometry="keypoints").coco.stats


def poses_by_hotcoco():
    from hotcoco import COCO, COCOeval

    def figures(gt, pred):
        truth = COCO(str(gt))
        run = COCOeval(truth, truth.loadRes(str(pred)), "keypoints")
        run.evaluate()
        run.accumulate()
        run.summarize()
        return run.stats

    return figures


def poses_by_vernier():
    from vernier.instance import Evaluator, Keypoints

    def figures(gt, pred):
        evaluator = Evaluator(iou=Keypoints(), parity_mode="strict")
        return evaluator.evaluate(gt.read_bytes(), pred.read_bytes(), num_threads=os.cpu_count()).stats

    return figures


def lvis_by_us():
    from detect_eval import evaluate

    def figures(gt, pred):
        lvis = evaluate(gt, pred).lvis
        return [getattr(lvis, name) for name in LVIS_FIGURES]

    return figures


def lvis_by_hotcoco():
    from hotcoco import LVIS, LVISEval

    def figures(gt, pred):
        truth = LVIS(str(gt))
        run = LVISEval(truth, truth.load_res(str(pred)), "bbox")
        run.run()
        return run.stats[: len(LVIS_FIGURES)]

    return figures


def lvis_by_vernier():
    from vernier.instance import CocoDataset, evaluate_bbox_grid

    def figures(gt, pred):
        truth = CocoDataset.from_lvis_json(gt.read_bytes())
        options = {"parity_mode": "strict", "max_dets_per_image": 300, "use_cats": True, "num_threads": os.cpu_count()}
        grid = evaluate_bbox_grid(truth, pred.read_bytes(), **options)
        return grid.accumulate([300]).summarize_lvis(truth, [300]).stats[: len(LVIS_FIGURES)]

    return figures


def panoptic_by_us():
    from detect_eval import evaluate

    def figures(gt, pred):
        found = evaluate(gt, pred, metrics=["panoptic"]).panoptic
        return [value for own in (found, found.things, found.stuff) for value in (own.pq, own.sq, own.rq)]

    return figures


def panoptic_by_hotcoco():
    from hotcoco.panoptic import PanopticEval

    def figures(gt, pred):
        run = PanopticEval(gt, pred)
        run.evaluate()
        found = run.results()
        return [found[group][name] for group in ("All", "Things", "Stuff") for name in ("pq", "sq", "rq")]

    return figures


def panoptic_by_vernier():
    """Its quickest way is to be handed the bytes of the PNGs, which it decodes on threads of its own."""
    from vernier.panoptic import Evaluator

    def parts(path, annotation):
        # It wants these two of a prediction too, and does not use them.
        segments = [{"iscrowd": 0, "area": 0} | segment for segment in annotation["segments_info"]]
        return (path.with_suffix("") / annotation["file_name"]).read_bytes(), json.dumps(segments).encode()

    def figures(gt, pred):
        truth = json.loads(gt.read_bytes())
        predicted = {own["image_id"]: own for own in json.loads(pred.read_bytes())["annotations"]}
        categories = json.dumps(truth["categories"]).encode()
        with Evaluator().background(categories, num_threads=os.cpu_count(), queue_capacity=64, worker_nice=0) as run:
            for own in truth["annotations"]:
                run.submit_png(own["image_id"], *parts(gt, own), *parts(pred, predicted[own["image_id"]]))
            found = run.finalize()
        return [getattr(found, name + group) for group in ("", "_things", "_stuff") for name in ("pq", "sq", "rq")]

    return figures


def main(name, protocol, folder, runs):
    figures, totals = globals()[f"{protocol}_by_{name.replace('detect-eval', 'us')}"](), []
    for _ in range(int(runs)):
        gc.collect()
        with contextlib.redirect_stdout(io.StringIO()):
            start = time.perf_counter()
            stats = list(map(float, figures(Path(folder, "gt.json"), Path(folder, "pred.json"))))
            totals.append(time.perf_counter() - start)
    print(json.dumps({"total": statistics.median(totals), "stats": stats}))


if __name__ == "__main__":
    main(*sys.argv[1:])
