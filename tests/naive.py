"""Plain, slow twins of the kernels and the figures, on native records, with Shapely for every area."""

from collections import Counter
from functools import cache
from itertools import pairwise

import shapely
from shapely import affinity
from sklearn.metrics import roc_auc_score


def geometry(record):
    if "points" in record:
        valid = shapely.make_valid(shapely.Polygon(record["points"]))
        return shapely.union_all([part for part in shapely.get_parts(valid) if part.area > 0])
    if "xywh" in record:
        x, y, width, height = record["xywh"]
        return shapely.box(x, y, x + width, y + height)
    return shapely.box(*record["xyxy"])


def iou(a, b):
    shared = a.intersection(b).area
    return shared / (a.area + b.area - shared) if shared else 0.0


def is_region(record):
    return record.get("ignore") or record.get("crowd")


def shaped(line, size=(1, 1)):
    return [
        record | {"shape": affinity.scale(geometry(record), 1 / size[0], 1 / size[1], origin=(0, 0))}
        for record in line["objects"]
    ]


def overlapping(objects, found):
    pairs = [
        (iou(target["shape"], guess["shape"]), g, p)
        for g, target in enumerate(objects)
        for p, guess in enumerate(found)
        if not is_region(target) and target.get("label") == guess.get("label")
    ]
    return [pair for pair in pairs if pair[0] > 0]


def reaches(value, tau, strict=False):
    return value > 0 and (value > tau if strict else value >= tau)


def greedy(objects, found, pairs, *, score_first=False):
    def order(pair):
        value, g, p = pair
        score = found[p].get("score", 0)
        return (-score if score_first else 0, -value, -score, found[p]["shape"].bounds, objects[g]["shape"].bounds)

    kept = []
    for value, g, p in sorted(pairs, key=order):
        if all(g != other_g and p != other_p for _, other_g, other_p in kept):
            kept.append((value, g, p))
    return kept


def most_pairs(pairs, predictions):
    """The size of the largest matching, by trying them all."""

    @cache
    def best(p, taken):
        if p == predictions:
            return 0
        options = [1 + best(p + 1, taken | {g}) for _, g, own in pairs if own == p and g not in taken]
        return max([best(p + 1, taken), *options])

    return best(0, frozenset())


def cover(objects, guess):
    shape = guess["shape"]
    return max(
        (
            shape.intersection(region["shape"]).area / shape.area
            if region.get("crowd")
            else iou(shape, region["shape"])
            for region in objects
            if is_region(region) and region.get("label") in (None, guess.get("label"))
        ),
        default=0,
    )


def hits(objects, found, tau, strict=False, match="iou"):
    pairs = [pair for pair in overlapping(objects, found) if reaches(pair[0], tau, strict)]
    return {p for _, _, p in greedy(objects, found, pairs, score_first=match == "score")}


def counts(truth, predictions, tau, strict=False, match="iou"):
    tp = fp = fn = 0
    for ours, theirs in zip(truth, predictions, strict=True):
        objects, found = shaped(ours), shaped(theirs)
        right = hits(objects, found, tau, strict, match)
        tp += len(right)
        fp += sum(p not in right and not reaches(cover(objects, guess), tau) for p, guess in enumerate(found))
        fn += sum(not is_region(target) for target in objects) - len(right)
    return tp, fp, fn


def areas(truth, predictions):
    """Counts afresh in the middle of each stretch between two thresholds where anything can change."""
    steps = {0.0, 1.0}
    for ours, theirs in zip(truth, predictions, strict=True):
        objects, found = shaped(ours), shaped(theirs)
        steps |= {pair[0] for pair in greedy(objects, found, overlapping(objects, found))}
        steps |= {cover(objects, guess) for guess in found}
    steps = sorted(steps)
    precision = recall = f1 = 0.0
    for low, high in pairwise(steps):
        tp, fp, fn = counts(truth, predictions, (low + high) / 2)
        if tp:
            precision += (high - low) * tp / (tp + fp)
            recall += (high - low) * tp / (tp + fn)
            f1 += (high - low) * 2 * tp / (2 * tp + fp + fn)
    return precision, recall, f1


def roc_samples(truth, predictions):
    sized = all("width" in line for line in truth)
    images = []
    for ours, theirs in sorted(zip(truth, predictions, strict=True), key=lambda both: both[0]["image"]):
        size = (ours["width"], ours["height"]) if sized else (1, 1)
        objects, found = shaped(ours), shaped(theirs)
        right = hits(objects, found, 0.5)
        taking_part = [p in right or cover(objects, guess) < 0.5 for p, guess in enumerate(found)]
        images.append(
            (
                [target for target in shaped(ours, size) if not is_region(target)],
                [guess for guess, part in zip(shaped(theirs, size), taking_part, strict=True) if part],
            )
        )

    def sample(shift):
        values = []
        for i, (_, found) in enumerate(images):
            objects = images[(i + shift) % len(images)][0]
            matched = [round(pair[0], 11) for pair in greedy(objects, found, overlapping(objects, found))]
            values += 2 * matched + [0] * (len(objects) + len(found) - 2 * len(matched))
        return values

    shifts = min(len(images) - 1, 8)
    return sample(0), [value for k in range(1, shifts + 1) for value in sample(k * len(images) // (shifts + 1))]


def auc(positives, negatives):
    return roc_auc_score([1] * len(positives) + [0] * len(negatives), positives + negatives)


def voc_iou(a, b):
    if "points" in a or "points" in b:
        return iou(geometry(a), geometry(b))
    boxes = [geometry(record).bounds for record in (a, b)]
    return iou(*(shapely.box(x1, y1, x2 + 1, y2 + 1) for x1, y1, x2, y2 in boxes))


def voc(truth, predictions, tau, strict=False):
    """The AP over all points and over eleven, of each class that has objects."""
    figures = {}
    objects = {line["image"]: line["objects"] for line in truth}
    wanted = Counter(target["label"] for line in truth for target in line["objects"] if not is_region(target))
    for label, total in wanted.items():
        found = [(line["image"], guess) for line in predictions for guess in line["objects"] if guess["label"] == label]
        taken, tp, fp, points = set(), 0, 0, []
        for image, guess in sorted(found, key=lambda item: -item[1]["score"]):
            ious = [voc_iou(guess, target) if target["label"] == label else -1 for target in objects[image]]
            best = ious.index(max(ious)) if ious and reaches(max(ious), tau, strict) else None
            if best is not None and is_region(objects[image][best]):
                continue
            if best is None or (image, best) in taken:
                fp += 1
            else:
                tp += 1
                taken.add((image, best))
            points.append((tp / total, tp / (tp + fp)))

        def highest(least, points=points):
            return max((precision for recall, precision in points if recall >= least), default=0)

        recalls = [0, *(recall for recall, _ in points)]
        area = sum((high - low) * highest(high) for low, high in pairwise(recalls))
        figures[label] = area, sum(highest(k * 0.1) / 11 for k in range(11))
    return figures


def keeping(lines, keep):
    return [line | {"objects": list(filter(keep, line["objects"]))} for line in lines]


def counted_scores(objects, found, tau, match):
    """The scores of the hits, and of the false alarms, in one image."""
    objects, found = shaped(objects), shaped(found)
    right = hits(objects, found, tau, match=match)
    wrong = [guess for p, guess in enumerate(found) if p not in right and not reaches(cover(objects, guess), tau)]
    return [found[p]["score"] for p in right], [guess["score"] for guess in wrong]
