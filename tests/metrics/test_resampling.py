"""A resample gives the figures of a data set that really has each image so many times."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detect_eval.api.result import behind
from detect_eval.metrics.coco import COCO
from detect_eval.metrics.intervals import resampled
from detect_eval.metrics.sweep import SWEEP

import naive
from helpers import scenes
from reference import coco_files, evaluate_coco, mean, run_reference


def drawn(run, seed):
    """How many times each image is, in the first resample."""
    images = len(run.paired.truth.images)
    return np.bincount(np.random.default_rng(seed).integers(images, size=images), minlength=images).tolist()


def first_resample(run, metric, seed, of_classes=""):
    images = len(run.paired.truth.images)
    with run.runtime.in_use():
        figures = resampled(run, [metric], np.arange(images), images, 1, seed, "", of_classes)
    return {name: values[-1] for name, values in figures.items()}


@settings(max_examples=40)
@given(files=coco_files(), seed=st.integers(0, 99))
def test_the_ap_is_that_of_pycocotools_on_copies_of_the_images(files, seed, write, jit):
    truth, results = files
    # Copies of tied records would interleave.
    results = [
        record | {"score": score}
        for record, score in zip(results, np.random.default_rng(seed).random(999).tolist(), strict=False)
    ]
    run = behind(evaluate_coco(write, truth, results, as_written=True, jit=jit))
    id_of = {image["file_name"]: image["id"] for image in truth["images"]}
    names = run.paired.truth.images.names
    copies = [id_of[name] for name, times in zip(names, drawn(run, seed), strict=True) for _ in range(times)]

    def copied(records):
        return [one | {"image_id": new} for new, old in enumerate(copies) for one in records if one["image_id"] == old]

    objects = [one | {"id": number} for number, one in enumerate(copied(truth["annotations"]), start=1)]
    resample = truth | {"images": [{"id": new} for new in range(len(copies))], "annotations": objects}
    expected = run_reference(resample, copied(results)).eval["precision"][..., 0, -1]
    ours = first_resample(run, COCO, seed, "coco.classes.*.ap")
    found = [np.nan_to_num(ours[f"coco.{name}"], nan=-1) for name in ("ap", "ap50", "ap75")]
    assert found == [mean(expected), mean(expected[0]), mean(expected[5])]
    by_class = ours["coco.classes.*.ap"][list(run.plan.classes.defined)]
    assert np.nan_to_num(by_class, nan=-1) == pytest.approx(expected.mean(axis=(0, 1)))


@settings(max_examples=40)
@given(scene=scenes(), seed=st.integers(0, 99))
def test_the_areas_are_those_of_copies_of_the_images(scene, seed, evaluate, jit):
    run = behind(evaluate(*scene, as_written=True, jit=jit))
    times = dict(zip(run.paired.truth.images.names, drawn(run, seed), strict=True))
    copies = [
        [line | {"image": f"{copy}-{line['image']}"} for line in side for copy in range(times[line["image"]])]
        for side in scene
    ]
    ours = first_resample(run, SWEEP, seed)
    areas = [ours[f"sweep.{name}_auc"] for name in ("precision", "recall", "f1")]
    assert np.nan_to_num(areas) == pytest.approx(naive.areas(*copies))
    objects, predictions = (
        sum(not naive.is_region(one) for line in side for one in line["objects"]) for side in copies
    )
    assert np.isnan(areas).tolist() == [not predictions, not objects, not predictions + objects]
    assert (ours["tp"], ours["fp"], ours["fn"]) == tuple(naive.counts(*copies, 0.5))
