"""The stand-in's keypoints against pycocotools."""

import copy

import numpy as np
import pytest
from stick_figures import hard_poses
from test_stand_in import assert_same_run, finished

from detect_eval.integrations import faster_coco_eval as faster

from helpers import refusal, says
from reference import OURS, THEIRS, assert_equal, figures_of, indexed, started

PARAMS = [
    {},
    {"maxDets": [1, 20, 50]},
    {"maxDets": [5]},
    {"areaRng": [[0, 1e10], [0, 32**2], [500, 96**2]], "areaRngLbl": ["all", "large", "medium"]},
    {"iouThrs": np.array([0, 1e-200, 0.5, 0.75, 1]), "catIds": [2], "imgIds": [5, 2, 6]},
]


@pytest.mark.parametrize("seed", range(10))
def test_keypoints_equal_the_reference_under_any_parameters(seed):
    points = (17, 4, 1, 133)[seed % 4]
    sigmas = {} if points == 17 else {"kpt_oks_sigmas": np.random.default_rng(seed).uniform(0.02, 0.1, points)}
    files = hard_poses(seed, points, boxes=seed % 3 == 0, classes=2)
    ours = assert_same_run(*files, "keypoints", **PARAMS[seed % 5], **sigmas)
    theirs = finished(THEIRS, *files, "keypoints", **PARAMS[seed % 5], **sigmas)
    assert ours.cocoDt.anns == theirs.cocoDt.anns
    assert_equal(*({key: run.computeOks(*key) for key in theirs.ious} for run in (ours, theirs)))


@pytest.mark.parametrize("step", ["computeOks", "_prepare", "evaluateImg"])
def test_a_replaced_step_has_its_say(step):
    def figures(api):
        class Changed(api.COCOeval):
            def computeOks(self, *cell):
                return np.sqrt(super().computeOks(*cell))

            def _prepare(self):
                super()._prepare()
                for record in self._gts[1, 1] + self._gts[2, 1]:
                    record["area"] /= 3

            def evaluateImg(self, image, *rest):
                return None if image == 3 else super().evaluateImg(image, *rest)

        for other in {"computeOks", "_prepare", "evaluateImg"} - {step}:
            delattr(Changed, other)
        plain = started(api, *hard_poses(1), "keypoints")
        run = Changed(plain.cocoGt, plain.cocoDt, "keypoints")
        run.evaluate()
        return figures_of(run), run.ious

    assert_equal(list(figures(OURS)), list(figures(THEIRS)))


def test_sigmas_that_change_between_the_steps_count():
    runs = [started(api, *hard_poses(1), "keypoints") for api in (OURS, THEIRS)]
    for run in runs:
        run._prepare()
        run.computeOks(2, 1)
        run.params.kpt_oks_sigmas *= 2
    assert_equal(*([run.computeOks(image, 1) for image in range(1, 7)] for run in runs))


def test_poses_without_classes_are_pooled():
    truth, results = hard_poses(2, classes=2)
    as_one = (
        [record | {"category_id": 1} for record in sorted(side, key=lambda own: own["category_id"])]
        for side in (truth["annotations"], results)
    )
    expected = finished(THEIRS, truth | {"annotations": next(as_one)}, next(as_one), "keypoints").stats
    assert finished(OURS, truth, results, "keypoints", useCats=0).stats == pytest.approx(expected, abs=1e-15)
    assert finished(THEIRS, truth, results, "keypoints", useCats=0).stats[0] == 0 < expected[0]


def test_a_pose_may_lack_its_area_and_its_count():
    truth, results = hard_poses(3)
    bare = copy.deepcopy(truth)
    for record, other in zip(truth["annotations"], bare["annotations"], strict=True):
        record["area"] = record["bbox"][2] * record["bbox"][3] * 0.53
        del other["area"]
        if other.pop("num_keypoints") == 0:
            other["keypoints"] = []
    ours, theirs = finished(OURS, bare, results, "keypoints"), finished(THEIRS, truth, results, "keypoints")
    assert_equal(ours.figures, theirs.figures)
    assert_equal(ours.computeOks(1, 1), theirs.computeOks(1, 1))


@pytest.mark.parametrize(
    ("fields", "params", "words"),
    [
        ({}, {"kpt_oks_sigmas": [0.1] * 14}, ["annotation with id", "51 numbers", "14 points"]),
        ({}, {"kpt_oks_sigmas": [0] * 17}, ["kpt_oks_sigmas", "above 0"]),
        ({"keypoints": [1, 2, 1]}, {}, ["result with id 1", "3 numbers", "17 points"]),
        ({"keypoints": [1, np.nan, 1] * 17, "bbox": [0, 0, 5, 5]}, {}, ["result with id 1", "keypoints"]),
        ({"keypoints": None}, {}, ["result 1", "flat list"]),
        ({"keypoints": [[1, 2, 1]] * 17}, {}, ["result 1", "flat list"]),
    ],
)
def test_bad_keypoints_name_their_place(fields, params, words):
    truth, results = hard_poses(1)
    assert says(refusal(finished, OURS, truth, [results[0] | fields], "keypoints", **params), *words)


def test_faster_coco_evals_figures_and_sigmas():
    truth, results = hard_poses(4, 5)
    labels, sigmas = indexed(OURS, truth), np.linspace(0.03, 0.1, 5)
    run = faster.COCOeval_faster(labels, labels.loadRes(results), "keypoints", kpt_oks_sigmas=list(sigmas))
    run.run()
    expected = finished(THEIRS, truth, results, "keypoints", kpt_oks_sigmas=sigmas).stats
    assert run.stats == pytest.approx(expected, abs=1e-15)
