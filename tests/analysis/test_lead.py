"""What a comparison concludes."""

import json

import numpy as np
import pytest

import detect_eval as de

from helpers import box, native, refusal, run, says
from reference import run_reference

IMAGES = 40
TRUTH = {
    f"{image:02}.jpg": [box(image, 0, image + 10, 10, label="cat"), box(50, 50, 60, 60, label="dog")]
    for image in range(IMAGES)
}


def finding(cats, dogs, **fields):
    """The objects of so many of the first images."""
    return {
        name: [one | fields for one, count in zip(objects, (cats, dogs), strict=True) if image < count]
        for image, (name, objects) in enumerate(TRUTH.items())
    }


@pytest.fixture
def files(write):
    def files(**runs):
        return [write(f"{name}.jsonl", native(side)) for name, side in {"gt": TRUTH, **runs}.items()]

    return files


def draws(resamples=200):
    rng = np.random.default_rng(0)
    return [rng.integers(IMAGES, size=IMAGES) for _ in range(resamples)]


def test_the_lead_is_over_the_runner_up_in_any_order(files):
    gt, *runs = files(weak=finding(10, 10), best=finding(30, 30), second=finding(31, 27))
    gaps = [(np.isin(drawn, [27, 28, 29]).sum() - (drawn == 30).sum()) / 80 for drawn in draws()]
    for given in (runs, runs[::-1]):
        comparison = de.compare(gt, given, rank_by="recall", resamples=200)
        lead = comparison.lead
        assert (lead.leader, lead.runner_up, lead.verdict) == ("best", "second", "unclear")
        assert (lead.value, lead.low, lead.high) == pytest.approx((2 / 80, *np.percentile(gaps, (2.5, 97.5))))
        assert says(str(comparison).splitlines()[-1], "best leads second by 0.025 in recall", "may be chance")
        assert lead.sentence in comparison.to_html()


@pytest.mark.parametrize(("figure", "value"), [("recall", 0.5), ("fn", -40)])
def test_a_clear_lead(figure, value, files):
    lead = de.compare(*files(weak=finding(10, 10), best=finding(30, 30)), rank_by=figure, resamples=100).lead
    assert (lead.leader, lead.value, lead.verdict, "chance" in lead.sentence) == ("best", value, "clear", False)


def test_ties_are_called_ties(files):
    comparison = de.compare(
        *files(a=finding(30, 20), b=finding(20, 30), c=finding(25, 25), d=finding(1, 1)), resamples=100
    )
    text = " ".join(str(comparison).split())
    assert (comparison.lead.verdict, "leads" in text) == ("tie", False)
    assert says(text, "1. a", "1. b", "1. c", "4. d", "a, b and c tie in sweep.f1_auc", "0.000 0.000 to 0.000 tie")


def test_the_reference_is_named_or_given_by_its_path(files):
    gt, *runs = files(weak=finding(10, 10), best=finding(30, 30), second=finding(31, 27))
    for name in ("second", runs[2]):
        report = json.loads(run("compare", gt, *runs, "--reference", name, "--resamples=100", "--json=-").stdout)
        assert (report["settings"]["reference"], list(report["differences"])) == ("second", ["weak", "best"])
        assert report["differences"]["best"]["tp"]["value"] == 2
    comparison = de.compare(gt, runs, reference="weak", resamples=100)
    assert (comparison.lead.runner_up, comparison.head_to_head.against) == ("second", "weak")
    assert says(refusal(de.compare, gt, runs, reference="secnd"), "--reference", "'secnd'", "'second'")


def test_the_classes_come_largest_first_with_what_the_leader_loses(files):
    comparison = de.compare(*files(best=finding(29, 35), second=finding(31, 25)), rank_by="recall", resamples=200)
    duel, dogs = comparison.head_to_head, [((drawn >= 25) & (drawn < 35)).mean() for drawn in draws()]
    assert [(name, own.value) for name, own in duel.classes.items()] == [("dog", 0.25), ("cat", pytest.approx(-0.05))]
    assert (duel.classes["dog"].low, duel.classes["dog"].high) == pytest.approx(np.percentile(dogs, (2.5, 97.5)))
    assert [(loss.image, loss.label, loss.reason) for loss in duel.lost] == [
        (f"{n}.jpg", "cat", "gone") for n in (29, 30)
    ]
    assert "Found by second, and lost by best" in str(comparison)


def test_the_classes_of_scored_runs_differ_by_the_ap_of_pycocotools(write):
    rng = np.random.default_rng(1)
    objects = [
        {"id": n + 1, "image_id": n % 9, "category_id": 7 - n % 2, "bbox": [9 * n, 0, 8, 8], "area": 64, "iscrowd": 0}
        for n in range(40)
    ]
    classes = [{"id": 7, "name": "ant"}, {"id": 6, "name": "bee"}]
    truth = {"images": [{"id": n} for n in range(9)], "categories": classes, "annotations": objects}
    runs = {
        name: [
            {**{key: one[key] for key in ("image_id", "category_id")}, "score": rng.random()}
            | {"bbox": (one["bbox"] + rng.normal(0, noise, 4)).tolist()}
            for one in objects
        ]
        for name, noise in (("tight", 0.3), ("loose", 1))
    }
    tight, loose = (run_reference(truth, own).eval["precision"][..., 0, -1].mean(axis=(0, 1)) for own in runs.values())
    given = (write(f"{name}.json", own) for name, own in {"gt": truth, **runs}.items())
    duel = de.compare(*given, resamples=100).head_to_head
    assert duel.figure == "coco.classes.*.ap"
    assert [duel.classes[name].value for name in ("bee", "ant")] == pytest.approx(tight - loose)


def test_each_run_is_counted_at_its_own_cut(files):
    def with_weak_boxes(side, score):
        return {name: [*objects, box(80, 0, 90, 10, label="cat", score=score)] for name, objects in side.items()}

    sure, shy = with_weak_boxes(finding(30, 30, score=0.9), 0.5), with_weak_boxes(finding(20, 20, score=0.2), 0.1)
    comparison = de.compare(*files(sure=sure, shy=shy, bare=finding(25, 25)), resamples=100)
    assert comparison.ranking == ("sure", "bare", "shy")
    assert [[own[name].value for name in ("cut.tp", "cut.fp", "fp")] for own in comparison.intervals.values()] == [
        [60, 0, 40],
        [40, 0, 40],
        [50, 0, 0],
    ]
    assert says(" ".join(str(comparison).split()), "1. sure 60 0 20 1.000 0.750 0.857 0.857 0.9 2. bare 50 0 30")


def test_runs_tie_in_a_figure_only_if_it_is_undefined_for_both(files):
    silent, finds = finding(0, 0), finding(9, 9)
    lead = de.compare(*files(a=silent, b=silent), rank_by="precision", resamples=100).lead
    assert (lead.verdict, "undefined" in lead.sentence) == ("tie", True)
    lead = de.compare(*files(a=silent, b=finds), rank_by="precision", resamples=100).lead
    assert lead.sentence == "b leads, as precision is undefined for a."


def test_an_object_that_one_run_finds_has_the_best_iou_of_the_others(evaluate):
    runs = {f"{height}": evaluate({"a": [box()]}, {"a": [box(0, 0, 10, height)]}) for height in (9, 4, 2)}
    (find,) = de.compare(runs, resamples=100).found_alone["9"]
    assert (find.iou, find.other_iou) == (0.9, 0.4)
