"""Ultralytics' figures, LRP, calibration and Boundary IoU, each from its definition, on COCO files."""

import contextlib
import io
import math
from collections import defaultdict
from itertools import product

import numpy as np
from crowded import unpacked
from pycocotools import mask as coco_mask

from reference import THEIRS, started

NAN = math.nan


def mean(values):
    defined = [value for value in values if not math.isnan(value)]
    return sum(defined) / len(defined) if defined else NAN


def single_iou(*records):
    (a, b), both = (np.float32([x, y, x + w, y + h]) for x, y, w, h in (own["bbox"] for own in records)), np.float32(1)
    for axis in (0, 1):
        both *= max(min(a[axis + 2], b[axis + 2]) - max(a[axis], b[axis]), np.float32(0))
    return both / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - both + np.float32(1e-7))


def ultralytics(truth, results, iou=single_iou):
    """By class name."""
    objects, grid, classes, curves = [own for own in truth["annotations"] if not own["iscrowd"]], np.linspace, {}, []
    for label in sorted({own["category_id"] for own in objects}):
        wanted, found = ([own for own in side if own["category_id"] == label] for side in (objects, results))
        found.sort(key=lambda own: (-np.float32(own["score"]), own["image_id"]))
        ious = [[iou(own, guess) * (own["image_id"] == guess["image_id"]) for own in wanted] for guess in found]
        aps, curve = [0] * 10, np.zeros((2, 1000))
        for level, threshold in enumerate(np.float32(grid(0.5, 0.95, 10)) if found else []):
            is_free, hits = np.ones(len(wanted)), []
            for row in ious:
                best = np.argmax(row * is_free)
                hits.append(row[best] * is_free[best] >= threshold)
                is_free[best] *= not hits[-1]
            recall, precision = np.cumsum(hits) / len(wanted), np.cumsum(hits) / np.arange(1, len(hits) + 1)
            highest = np.maximum.accumulate([1, *precision, 0, 0][::-1])[::-1]
            heights = np.interp(grid(0, 1, 101), [0, *recall, recall[-1], 1], highest)
            aps[level] = (heights.sum() - (heights[0] + heights[-1]) / 2) / 100
            if level == 0:
                at = -grid(0, 1, 1000), [-np.float32(own["score"]) for own in found]
                curve = np.array([np.interp(*at, precision, left=1), np.interp(*at, recall, left=0)])
        classes[f"c{label}"] = {"map50_95": mean(aps), "map50": aps[0], "map75": aps[5]}
        curves.append(curve)
    if curves:
        f1 = np.mean([2 * p * r / (p + r + 1e-16) for p, r in curves], axis=0)
        best = np.convolve([*[f1[0]] * 50, *f1, *[f1[-1]] * 50], np.ones(101) / 101, "valid").argmax()
        for figures, curve in zip(classes.values(), curves, strict=True):
            figures["precision"], figures["recall"] = curve[:, best]
    return classes


def verdicts(truth, results, kind, tau, cap=100):
    """By pycocotools: each class's objects, and each prediction as its score, whether it is a hit or None, and IoU."""
    if kind == "segm":
        results = [own | {"segmentation": bitmap_packed(unpacked(own["segmentation"]))} for own in results]
    with contextlib.redirect_stdout(io.StringIO()):
        one_range = {"areaRng": [[0, 1e10]], "areaRngLbl": ["all"]}
        run = started(THEIRS, truth, results, kind, iouThrs=np.array([tau]), maxDets=[cap], **one_range)
        run.evaluate()
    objects, found = defaultdict(int), defaultdict(list)
    for cell in filter(None, run.evalImgs):
        name, key = f"c{cell['category_id']}", (cell["image_id"], cell["category_id"])
        objects[name] += int(np.sum(cell["gtIgnore"] == 0))
        ids = [own["id"] for own in run._gts[key]]
        for row, (score, taken) in enumerate(zip(cell["dtScores"], cell["dtMatches"][0], strict=True)):
            hit = None if cell["dtIgnore"][0, row] else bool(taken)
            found[name].append((score, hit, run.ious[key][row, ids.index(taken)] if hit else 0))
    return objects, {name: sorted(found[name], key=lambda own: -own[0]) for name in objects}


def bitmap_packed(bitmap):
    return coco_mask.encode(np.asfortranarray(bitmap, np.uint8))


def lrp(objects, found):
    """Of one class."""
    points, tp, fp, total = [], 0, 0, 0
    for score, hit, iou in found:
        tp, fp, total = tp + (hit is True), fp + (hit is False), total + iou
        loose, fn = tp - total, objects - tp
        parts = {"localisation": loose / tp if tp else NAN, "fp": fp / (tp + fp) if tp + fp else NAN, "score": score}
        points.append({"olrp": (loose / 0.5 + fp + fn) / (tp + fp + fn), "fn": fn / objects, **parts})
    without_hits = {"olrp": 1, "fn": 1, "localisation": NAN, "fp": NAN, "score": NAN}
    return min(points, key=lambda point: point["olrp"]) if tp else without_hits


def gaps(found, bin_of, target):
    """Each bin's share of the predictions, and how far its mean score is off."""
    bins, judged = defaultdict(list), [own for own in found if own[1] is not None]
    for own in judged:
        bins[bin_of(own[0])].append(own)
    return [(len(own) / len(judged), abs(mean(map(target, own)) - mean(s for s, *_ in own))) for own in bins.values()]


def ece_and_mce(found):
    own = gaps(found, lambda score: min(int(10 * score), 9), lambda verdict: verdict[1])
    return (sum(share * gap for share, gap in own), max(gap for _, gap in own)) if own else (NAN, NAN)


def laece(found):
    own = gaps(found, lambda score: sum(score > np.linspace(0, 1, 26)[1:]), lambda verdict: verdict[2])
    return sum(share * gap for share, gap in own) if own else NAN


def boundary(bitmap):
    distance, inner = max(round(0.02 * math.hypot(*bitmap.shape)), 1), bitmap
    for _ in range(distance):
        padded, (height, width) = np.pad(inner, 1), bitmap.shape
        inner = np.all([padded[y : y + height, x : x + width] for y, x in product(range(3), repeat=2)], axis=0)
    return bitmap & ~inner


def boundary_iou(ours, theirs, *, crowd=False):
    def iou(a, b):
        return (a & b).sum() / max((a if crowd else a | b).sum(), 1)

    return iou(ours, theirs) if crowd else min(iou(ours, theirs), iou(boundary(ours), boundary(theirs)))
