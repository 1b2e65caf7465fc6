"""Ultralytics' figures, LRP and calibration in intervals, comparisons and gates."""

import numpy as np
import pytest
from crowded import crowded

import detect_eval as de
from detect_eval.api.result import behind
from detect_eval.metrics.intervals import resampled
from detect_eval.metrics.registry import METRICS

from helpers import TRUTH, failed, qr

LEADS = ["ultralytics.map50_95", "lrp.olrp", "calibration.ece"]


def scored(right):
    return {name: [qr(0, right, score=0.95)] for name in ("a.jpg", "b.jpg")} | {"c.jpg": []}


@pytest.mark.parametrize("figure", [*LEADS, "ultralytics.recall"])
def test_a_resample_has_the_figures_of_copies_of_the_images(figure):
    name, last = figure.split(".")
    for seed in range(6):
        truth, results = crowded(seed, tied_scores=False)  # copies of tied records would interleave
        run, count = behind(de.evaluate(truth, results, as_written=True)), len(truth["images"])
        drawn = resampled(run, [METRICS[name]], np.arange(count), count, 1, seed, "", f"{name}.classes.*.{last}")
        copies = list(enumerate(np.random.default_rng(seed).integers(count, size=count) + 1))
        objects, found = (
            [own | {"image_id": new} for new, old in copies for own in side if own["image_id"] == old]
            for side in (truth["annotations"], results)
        )
        resample = truth | {"images": [{"id": new} for new, _ in copies], "annotations": objects}
        expected = getattr(de.evaluate(resample, found, metrics=name, as_written=True), name)
        by_class = drawn.pop(f"{name}.classes.*.{last}")[-1]
        ours = {key.split(".")[1]: values[-1] for key, values in drawn.items() if key.startswith(name)}
        assert last in ours
        assert ours == pytest.approx({key: getattr(expected, key) for key in ours}, abs=1e-12, nan_ok=True)
        assert by_class == pytest.approx([getattr(own, last) for own in expected.classes.values()], nan_ok=True)


@pytest.mark.parametrize("figure", LEADS)
def test_runs_are_ranked_by_it_with_an_interval(figure, evaluate):
    runs = {"loose": evaluate(TRUTH, scored(40)), "tight": evaluate(TRUTH, scored(100))}
    report = de.compare(runs, rank_by=figure, resamples=100).to_dict()
    assert report["ranking"] == ["tight", "loose"]
    assert not [warning for warning in report["warnings"] if "no intervals" in warning]


@pytest.mark.parametrize("figure", LEADS)
def test_a_gate_guards_it_once_it_is_asked_for(figure, gate):
    flags = "--metrics", figure.split(".")[0]
    assert (done := gate(scored(100), *flags, "--update")).exit_code == 0, done.output
    assert gate(scored(100), *flags).exit_code == 0
    assert figure in failed(gate(scored(40), *flags).report)
