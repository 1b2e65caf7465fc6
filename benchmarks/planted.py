"""Plants mistakes in the labels, and counts those that ``suspects`` lists under the right reason.

python benchmarks/planted.py [--seeds N] [--shared FOLDER] [NAME ...]

Any label may be spoilt, even one that the detector misses. Shapes are taken as the boxes around them. All is seeded.
"""

import argparse
import json
import tempfile
import warnings
from copy import deepcopy
from pathlib import Path

import numpy as np

import detect_eval as de
from detect_eval.api.result import behind

ROOT = Path(__file__).resolve().parent.parent
REASONS = "unlabelled", "wrong_class", "badly_drawn", "on_nothing"
# Each with its truth, its predictions, and how many mistakes of each kind it gets.
FIXTURES = {
    "prints": ("prints/data.yaml", "prints/runs/detect/val/labels", 8),
    "faces": ("faces/truth.jsonl", "faces/viola_jones_scored.jsonl", 3),
    "faces, no scores": ("faces/truth.jsonl", "faces/viola_jones.jsonl", 3),
}
SHARED = {
    "voc-73-detr": ("voc-73-detr/gt.jsonl", "voc-73-detr/pred.jsonl", 8),
    "voc-100": ("voc-100/gt/coco_format_v1/instances_default.json", "voc-100/pred/coco_format/coco_dets.json", 8),
    "coco-val2014-100": ("coco-val2014-100/gt.json", "coco-val2014-100/pred_bbox.json", 8),
    "faces-fddb": ("faces-fddb/gt.txt", "faces-fddb/pred.txt", 8),
}


def native_sides(truth, predictions):
    """The records of each image, in pixels and under the same names."""
    paired = behind(de.evaluate(truth, predictions, metrics="counts")).paired
    sides = []
    for table in (paired.truth, paired.predictions):
        images = [{"image": name, "objects": []} for name in table.images.names]
        columns = table.image, table.shapes.envelopes().tolist(), table.label_column(), table.score.tolist()
        for image, xyxy, label, score, ignore, crowd in zip(*columns, table.ignore, table.crowd, strict=True):
            flags = {name: True for name, is_set in (("ignore", ignore), ("crowd", crowd)) if is_set}
            scored = {} if np.isnan(score) else {"score": score}
            images[image]["objects"].append({"xyxy": xyxy, "label": label or "object", **flags, **scored})
        sides.append(images)
    for image, size in zip(sides[0], paired.truth.images.sizes, strict=True):
        reach = np.max([[100, 100], *(one["xyxy"][2:] for one in image["objects"])], axis=0)
        image["width"], image["height"] = map(int, np.where(np.isnan(size), 1.5 * reach, size))
    return sides


def iou(a, b):
    shared = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def plant(clean, each, seed):
    """The spoilt truth, and each mistake's reason, image and true place. With one class, none is changed."""
    random, truth, mistakes = np.random.default_rng(seed), deepcopy(clean), []
    labels = [(image, one) for image in truth for one in image["objects"] if not one.keys() & {"ignore", "crowd"}]
    classes = sorted({one["label"] for _, one in labels})
    reasons = [reason for reason in REASONS[:3] if reason != "wrong_class" or len(classes) > 1] * each
    for reason, place in zip(reasons, random.choice(len(labels), len(reasons), replace=False), strict=True):
        image, one = labels[place]
        left, top, right, bottom = one["xyxy"]
        mistakes.append((reason, image["image"], one["xyxy"]))
        if reason == "unlabelled":
            image["objects"].remove(one)
        elif reason == "wrong_class":
            one["label"] = str(random.choice([name for name in classes if name != one["label"]]))
        else:
            width = (right - left) * random.uniform(0.4, 0.65)
            left += (right - left - width) * random.choice([0, 0.5, 1])
            one["xyxy"] = [left, top, left + width, bottom]
    while len(mistakes) < len(reasons) + each:
        place = random.integers(len(truth))
        image = truth[place]
        size = np.array([image["width"], image["height"]])
        sides = size * random.uniform(0.05, 0.4, 2)
        corner = (size - sides) * random.random(2)
        box = [*corner.tolist(), *(corner + sides).tolist()]
        if all(iou(box, one["xyxy"]) < 0.1 for one in clean[place]["objects"]):
            image["objects"].append({"xyxy": box, "label": str(random.choice(classes))})
            mistakes.append(("on_nothing", image["image"], box))
    return truth, mistakes


def trials(truth, predictions, each, seeds):
    """For each seed: by reason, the rank of each mistake in the list or else None; and the length of the list."""
    clean, found = native_sides(truth, predictions)
    with tempfile.TemporaryDirectory() as folder:

        def loaded(images):
            path = Path(folder, "side.jsonl")
            path.write_text("".join(f"{json.dumps(image)}\n" for image in images), "utf-8")
            return de.load(path)

        found = loaded(found)
        for seed in seeds:
            spoilt, mistakes = plant(clean, each, seed)
            suspects, ranks = de.evaluate(loaded(spoilt), found, metrics="suspects").suspects, {}
            for reason, image, box in mistakes:
                fitting = (
                    rank
                    for rank, one in enumerate(suspects)
                    if (one.reason, one.image) == (reason, image) and iou(box, one.xyxy) >= 0.5
                )
                ranks.setdefault(reason, []).append(next(fitting, None))
            yield ranks, len(suspects)


def row(name, runs):
    def share(ranks, within=np.inf):
        return np.mean([rank is not None and rank < within for rank in ranks])

    every = [[rank for own in ranks.values() for rank in own] for ranks, _ in runs]
    kinds = [[share(ranks[reason]) for ranks, _ in runs if reason in ranks] for reason in REASONS]
    met = [
        share(own) >= 0.8 and min(map(share, ranks.values())) >= 0.6
        for own, (ranks, _) in zip(every, runs, strict=True)
    ]
    cells = [
        name,
        len(every[0]),
        f"{np.mean(list(map(share, every))):.0%}",
        *(f"{np.mean(own):.0%}" if own else "" for own in kinds),
        f"{np.mean([share(own, len(own)) for own in every]):.0%}",
        f"{np.mean([length for _, length in runs]):.0f}",
        f"{sum(met)} of {len(met)}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the data sets; by default all that are there")
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared" / "data")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"| Data | Planted | Found | {' | '.join(REASONS)} | At the top | Listed | Seeds at 80% and 60% |")
    for folder, sets in ((given.shared, SHARED), (ROOT / "fixtures", FIXTURES)):
        for name, (truth, predictions, each) in sets.items():
            if (folder / truth).exists() and name in (given.names or sets):
                print(
                    row(name, list(trials(folder / truth, folder / predictions, each, range(given.seeds)))), flush=True
                )


if __name__ == "__main__":
    main()
