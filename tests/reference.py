"""pycocotools as an oracle, and COCO files that are hard on purpose."""

import contextlib
import copy
import io
import os
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from hypothesis import strategies as st
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import detect_eval as de
from detect_eval.integrations import pycocotools as stand_in

from helpers import ROOT, python

OURS, THEIRS = stand_in, SimpleNamespace(COCO=COCO, COCOeval=COCOeval, mask=coco_mask)


def indexed(api, dataset):
    coco = api.COCO()
    coco.dataset = {"info": {}} | copy.deepcopy(dataset)
    coco.createIndex()
    return coco


def started(api, truth, results, kind="bbox", **params):
    labels = indexed(api, truth)
    # The reference cannot load an empty list.
    run = api.COCOeval(labels, labels.loadRes(copy.deepcopy(results)) if len(results) else api.COCO(), kind)
    vars(run.params).update(copy.deepcopy(params))
    return run


def run_reference(truth, results, kind="bbox", **params):
    with contextlib.redirect_stdout(io.StringIO()):
        run = started(THEIRS, truth, results, kind, **params)
        run.evaluate()
        run.accumulate()
        run.summarize()
    return run


def figures_of(run, params=None):
    """All that the steps after ``evaluate`` give."""
    run.accumulate(params)
    with contextlib.redirect_stdout(io.StringIO()) as screen:
        run.summarize()
    arrays = {name: run.eval[name] for name in ("counts", "precision", "recall", "scores")}
    return {**arrays, "keys": sorted(run.eval), "stats": run.stats, "text": screen.getvalue().split("\n")}


def assert_equal(ours, theirs, path="value"):
    """Dicts, lists and arrays at any depth, to the last digit."""
    if isinstance(theirs, dict):
        assert (type(ours), ours.keys()) == (type(theirs), theirs.keys()), path
        for key in theirs:
            assert_equal(ours[key], theirs[key], f"{path}[{key!r}]")
    elif isinstance(theirs, list):
        assert (type(ours), len(ours)) == (list, len(theirs)), path
        for place, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_equal(*pair, f"{path}[{place}]")
    elif isinstance(theirs, np.ndarray):
        assert np.array_equal(ours, theirs), path
        assert ours.dtype == theirs.dtype or not theirs.size, path
    else:
        assert ours == theirs, path


def python_without_pycocotools(folder, *arguments, absent="pycocotools"):
    """Runs on links to every other package of this environment, which it makes in the folder."""
    for path in {
        path for kind in ("purelib", "platlib") for path in Path(sysconfig.get_path(kind)).resolve().iterdir()
    }:
        if not path.name.startswith(absent):
            (folder / path.name).symlink_to(path)
    return python("-S", *arguments, env=os.environ | {"PYTHONPATH": f"{ROOT}{os.pathsep}{folder}"})


def assert_same_as(run, coco):
    """To the last digit."""
    assert np.array_equal(np.nan_to_num(coco.precision, nan=-1), run.eval["precision"])
    assert np.array_equal(np.nan_to_num(coco.recall, nan=-1), run.eval["recall"])
    # The reference has no AP unless one of its caps is 100.
    assert coco.stats == [mean(run.eval["precision"][..., 0, -1]), *run.stats[1:]]


def mean(values):
    return np.mean(values[values > -1]) if (values > -1).any() else -1


def evaluate_coco(write, truth, results, **options):
    return de.evaluate(write("gt.json", truth), write("pred.json", results), **options)


def packed(bitmap):
    rle = coco_mask.encode(np.asfortranarray(bitmap, np.uint8))
    return rle | {"counts": rle["counts"].decode()}


def listed(bitmap):
    pixels = np.asarray(bitmap, int).ravel(order="F")
    bounds = [0, *np.flatnonzero(np.diff(pixels, prepend=0)).tolist(), pixels.size]
    return {"size": list(np.shape(bitmap)), "counts": np.diff(bounds).tolist()}


def drawn(rings, height, width):
    return coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(rings, height, width)))


def block(x, y, width, height, size=(20, 30)):
    bitmap = np.zeros(size, bool)
    bitmap[y : y + height, x : x + width] = True
    return bitmap


@st.composite
def coco_files(draw, *, masks=False):
    """Tied scores and IoUs, IoUs at a threshold, areas at a limit, crowds, and classes and images on one side only."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    ids = rng.permutation(30)[: draw(st.integers(1, 5))].tolist()
    ids = [f"id{number}" for number in ids] if draw(st.booleans()) else ids
    images = [
        {"id": image, "file_name": f"{rng.random()}.jpg", "width": int(rng.integers(90, 140)), "height": 120}
        for image in ids
    ]
    classes = rng.permutation(12)[: draw(st.integers(1, 4))].tolist()
    # Multiples of 16 reach 32 and 96. The others are not exact in binary.
    unit = draw(st.sampled_from([16, 16, 8, 3.3, 0.1][: 4 if masks else 5]))
    with_boxes = not masks or draw(st.booleans())

    def box():
        return (unit * np.array([*rng.integers(0, 3, 2), *rng.choice([0, 1, 2, 2, 3, 4, 5, 6, 6], 2)])).tolist()

    def rings(x, y, width, height):
        corners = np.array([[x, y], [x + width, y], [x + width, y + height], [x, y + height]])
        return [
            (corners + rng.normal(0, rng.choice([0, 0, 4]), (4, 2))).ravel().tolist() for _ in range(rng.integers(1, 3))
        ]

    def records(most, near=()):
        for image in images:
            for _ in range(rng.integers(0, most + 1) * (rng.random() < 0.8)):
                record = {"image_id": image["id"], "category_id": int(rng.choice(classes)), "bbox": box()}
                others = [other for other in near if other["image_id"] == image["id"]]
                if others and rng.random() < 0.6:
                    other = others[rng.integers(len(others))]
                    x, y, width, height = other["bbox"]
                    record |= {
                        "category_id": other["category_id"],
                        "bbox": [x, y, width * (rng.integers(9, 21) / 20), height],
                    }
                yield record, (image["height"], image["width"])

    annotations = []
    for number, (record, size) in enumerate(records(draw(st.sampled_from([0, 3, 8]))), start=1):
        area = rng.choice([record["bbox"][2] * record["bbox"][3], 32**2, 96**2, 500.0], p=[0.7, 0.1, 0.1, 0.1])
        record |= {"id": number, "area": float(area), "iscrowd": int(rng.random() < 0.15)}
        if masks:
            outline = rings(*record["bbox"])
            record["segmentation"] = (
                rng.choice([listed, packed])(drawn(outline, *size)) if rng.random() < 0.3 else outline
            )
        annotations.append(record)

    results = []
    for record, size in records(draw(st.sampled_from([0, 5, 5, 25, 25])), annotations):
        record["score"] = float(rng.choice([-1, 0, 0.5, 0.5, 7, rng.random()]))
        if masks:
            record["segmentation"] = packed(drawn(rings(*record["bbox"]), *size))
        if not with_boxes:
            del record["bbox"]
        results.append(record)
    rng.shuffle(annotations)
    rng.shuffle(results)
    categories = [{"id": label, "name": f"class {rng.random()}"} for label in classes]
    return {"images": images, "categories": categories, "annotations": annotations}, results
