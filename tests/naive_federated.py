"""Slow twins of the LVIS and Open Images protocols, and files for them that are hard on purpose."""

import contextlib
import io
from collections import defaultdict

import numpy as np
from hypothesis import strategies as st

from reference import THEIRS, coco_files, mean, started

LVIS_FIGURES = ("ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large", "ap_rare", "ap_common", "ap_frequent", "ar")


@st.composite
def lvis_files(draw, *, masks=False):
    truth, results = draw(coco_files(masks=masks))
    rng, ids = np.random.default_rng(draw(st.integers(0, 2**32))), [own["id"] for own in truth["categories"]]
    for category in truth["categories"]:
        category["frequency"] = str(rng.choice(list("rcf")))
    for image in truth["images"]:
        for field in ("neg_category_ids", "not_exhaustive_category_ids"):
            image[field] = [label for label in ids if rng.random() < 0.4]
    return truth, results


def best_of_each(results, key, cap):
    groups = defaultdict(list)
    for record in results:
        groups[record[key]].append(record)
    return [record for own in groups.values() for record in sorted(own, key=lambda record: -record["score"])[:cap]]


def lvis(truth, results, kind="bbox"):
    """By pycocotools, on results that have been capped. An undefined figure is -1."""
    images = {image["id"]: image for image in truth["images"]}
    objects = [one | {"iscrowd": 0} for one in truth["annotations"] if one["area"] > 0]
    checked = {(one["image_id"], one["category_id"]) for one in objects}
    checked |= {(image["id"], label) for image in truth["images"] for label in image["neg_category_ids"]}
    with contextlib.redirect_stdout(io.StringIO()):
        run = started(THEIRS, truth | {"annotations": objects}, results, kind, maxDets=[10**6])
        found = run.cocoDt.dataset.get("annotations", [])
        kept = [one for one in found if one["area"] > 0 and (one["image_id"], one["category_id"]) in checked]
        run.cocoDt.dataset["annotations"] = kept
        run.cocoDt.createIndex()
        run.evaluate()
        for entry in filter(None, run.evalImgs):
            if entry["category_id"] in images[entry["image_id"]]["not_exhaustive_category_ids"]:
                entry["dtIgnore"] = entry["dtIgnore"] | (entry["dtMatches"] == 0)
        run.accumulate()
    precision, frequency = run.eval["precision"][..., 0], {own["id"]: own["frequency"] for own in truth["categories"]}
    letters = np.array([frequency[label] for label in run.params.catIds])
    parts = [precision[..., 0], precision[0, ..., 0], precision[5, ..., 0], *(precision[..., k] for k in (1, 2, 3))]
    parts += [*(precision[:, :, letters == letter, 0] for letter in "rcf"), run.eval["recall"][:, :, 0]]
    return dict(zip(LVIS_FIGURES, map(mean, parts), strict=True))


TREE = {"animal": ["pet", "bird"], "pet": ["cat", "parrot"], "bird": ["parrot"], "root": ["animal", "cup"]}


def nested(name="root"):
    return {"LabelName": name} | ({"Subcategory": list(map(nested, TREE[name]))} if name in TREE else {})


@st.composite
def open_images_rows(draw):
    """Boxes (image, class, x1, x2, y1, y2, is a group), labels, and predictions with a score in place of the last."""
    rng, names = np.random.default_rng(draw(st.integers(0, 2**32))), ["animal", "pet", "bird", "cat", "parrot", "cup"]
    unit = draw(st.sampled_from([1 / 8, 0.1]))

    def place(least):
        (x, y), (width, height) = rng.integers(0, 3, 2), rng.integers(least, 5, 2)
        image, name = f"im{rng.integers(4)}", str(rng.choice(names))
        return image, name, *(float(unit * edge) for edge in (x, x + width, y, y + height))

    boxes = [("im0", "cat", 0.8, 0.9, 0.8, 0.9, 0)] + [(*place(1), int(rng.random() < 0.3)) for _ in range(12)]
    labels = [("im0", "cat", 1)] + [(f"im{rng.integers(5)}", str(rng.choice(names)), k % 2) for k in range(5)]
    near = [box[:6] for box in boxes for _ in range(rng.integers(3))]
    places = [*near, *(place(0) for _ in range(40)), ("im4", "cup", 0, 0.5, 0, 0.5), ("im9", "cat", 0, 0.5, 0, 0.5)]
    return boxes, labels, [(*own, float(rng.choice([0, 0.5, rng.random(), rng.random()]))) for own in places]


def _kin(tree):
    ancestors = defaultdict(set)

    def walk(node, above):
        for child in node.get("Subcategory", ()):
            ancestors[child["LabelName"]] |= above
            walk(child, above | {child["LabelName"]})

    walk(tree, set())
    return ancestors, {name: {other for other in ancestors if name in ancestors[other]} for name in ancestors}


def expanded(boxes, tree):
    return [(image, own, *rest) for image, name, *rest in boxes for own in (name, *sorted(_kin(tree)[0][name]))]


def _shared(a, b):
    return max(min(a[3], b[3]) - max(a[2], b[2]), 0) * max(min(a[5], b[5]) - max(a[4], b[4]), 0)


def _area(box):
    return (box[3] - box[2]) * (box[5] - box[4])


def _judged(found, objects):
    """The hits and the false alarms of one class in one image, each with its place among all predictions."""
    singles, groups = ([box for box in objects if box[6] == flag] for flag in (0, 1))
    taken, entered, judged = set(), set(), []
    for place, one in found:
        ious = [_shared(one, box) / (_area(one) + _area(box) - _shared(one, box)) for box in singles]
        shares = [_shared(one, box) / _area(one) for box in groups]
        if max(ious, default=0) >= 0.5 and np.argmax(ious) not in taken:
            taken.add(np.argmax(ious))
            judged.append((place, True))
        elif max(shares, default=0) < 0.5:
            judged.append((place, False))
        elif np.argmax(shares) not in entered and one[6] > 0:
            entered.add(np.argmax(shares))
            judged.append((place, True))
    return judged


def open_images(boxes, labels, predictions, tree=None):
    """Each class's AP. Equal scores keep the order of the file."""
    ancestors, descendants = _kin(tree or {})
    boxes = expanded(boxes, tree or {})
    kin = (descendants, ancestors)
    checked = {(image, own) for image, name, flag in labels for own in (name, *kin[flag].get(name, ()))}
    checked |= {box[:2] for box in boxes}
    found, judged = defaultdict(list), defaultdict(list)
    for place, one in enumerate(sorted(predictions, key=lambda one: -one[6])):
        if one[:2] in checked and _area(one) > 0:
            found[one[:2]].append((place, one))
    for key, own in found.items():
        judged[key[1]] += _judged(own, [box for box in boxes if box[:2] == key])
    by_class = {}
    for name in {box[1] for box in boxes}:
        is_hit = np.array([hit for _, hit in sorted(judged[name])], bool)
        precision = np.cumsum(is_hit) / np.arange(1, len(is_hit) + 1)
        found_with = [precision[place:].max() for place in np.flatnonzero(is_hit)]
        by_class[name] = sum(found_with) / sum(box[1] == name for box in boxes)
    return by_class
