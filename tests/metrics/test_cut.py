"""The figures at the cut."""

import json
import math
import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import detect_eval as de
from detect_eval.api.result import behind
from detect_eval.metrics.cut import cut_shown

import naive
from helpers import FIXTURES, OPTIONS, TAUS, box, counts, refusal, run, says, scenes, warned

FACES = FIXTURES / "faces/truth.jsonl", FIXTURES / "faces/viola_jones_scored.jsonl"
PRINTS = FIXTURES / "prints/data.yaml", FIXTURES / "prints/runs/detect/val/labels"
CUTS = st.sampled_from([0, 1, 2, {"a": 1, "*": 0}, {"a": 0, "*": "none"}])


def at(left, label="cat", **fields):
    return box(left, 0, left + 10, 10, label=label, **fields)


TRUTH = {"a.jpg": [at(0), at(20), at(40, "dog")]}
# F1 is 1/2, 4/5, 2/3, 4/7, 1/2 and 2/3 as the score falls.
FOUND = {
    "a.jpg": [
        *(at(left, score=score) for left, score in ((0, 0.9), (20, 0.8), (60, 0.5), (80, 0.4), (100, 0.3))),
        at(40, "dog", score=0.1),
    ]
}


def reaching(predictions, cut):
    scores = cut if isinstance(cut, dict) else {"*": cut}

    def keep(one):
        least = scores.get(one["label"], scores["*"])
        return least == "none" or one["score"] >= least

    return naive.keeping(predictions, keep)


@given(st.one_of(scenes(), scenes(polygons=True)), CUTS, TAUS, st.sampled_from(["iou", "score", "optimal"]))
def test_the_counts_match_a_naive_twin(evaluate, scene, cut, tau, match):
    truth, predictions = scene
    assume(any(one["label"] == "a" for line in predictions for one in line["objects"]))
    assume(any(line["objects"] for line in truth) and (match != "optimal" or not naive_has_regions(truth)))
    result, kept = evaluate(*scene, cut=cut, iou=tau, match=match, as_written=True), reaching(predictions, cut)
    assert counts(result.cut) == naive.counts(truth, kept, tau, match=match)
    assert counts(result.at(0.25, cut=cut)) == naive.counts(truth, kept, 0.25, match=match)
    assert result.cut.sweep.f1_auc == pytest.approx(naive.areas(truth, kept)[2], nan_ok=True)


def naive_has_regions(truth):
    return any(naive.is_region(one) for line in truth for one in line["objects"])


@given(st.one_of(scenes(), scenes(polygons=True)), OPTIONS, st.sampled_from([0, 1]))
def test_a_cut_gives_what_min_score_gives_and_leaves_the_top_level_alone(evaluate, scene, options, cut):
    options |= {"as_written": True, "by": "size"}
    report, uncut = (evaluate(*scene, cut=own, **options).to_dict() for own in (cut, "none"))
    dropped = evaluate(*scene, **options | {"min_score": cut, "cut": "none"}).to_dict()
    assert report["cut"].pop("presence").pop("roc") == report["presence"]["roc"]
    assert report.pop("cut") == {"score": cut, "scores": {}} | {
        key: dropped[key]
        for key in dropped.keys() - {"presence", "confidence", "coco", "voc", "suspects", "findings"}
        if key not in ("format_version", "settings", "inputs", "warnings", "left_out")
    }
    assert {key for key in uncut if report[key] != uncut[key]} <= {"settings", "findings", "warnings"}


def test_by_default_it_is_the_best_score(evaluate):
    result = evaluate(TRUTH, FOUND)
    assert (result.cut.score, counts(result.cut), counts(result)) == (0.8, (2, 0, 1), (3, 3, 0))
    assert (result.cut.errors.fn["below_min_score"], result.cut.classes["dog"].fn, result.coco.ap) == (
        1,
        1,
        pytest.approx(1),
    )
    assert (counts(result.at(0.5, cut=0.4)), counts(result.at(0.5, cut="best"))) == ((2, 2, 1), (2, 0, 1))
    assert evaluate(TRUTH, FOUND, best="recall").cut.score == 0.1
    assert result.findings[0].startswith("1 object is found only below the cut")


@pytest.mark.parametrize(
    "cut",
    ["dog=0.1,*=0.5", " dog = 1e-1 , * = .5 ", "*=0.5,dog=0.1,", {"dog": 0.1, "*": 0.5}, "cat=0.5,*=NONE"],
    ids=str,
)
def test_a_cut_for_each_class(cut, evaluate):
    assert counts(evaluate(TRUTH, FOUND, cut=cut).cut) == (3, 1, 0)


def test_classes_that_are_not_named_get_the_best_score(evaluate):
    cut = evaluate(TRUTH, FOUND, cut="dog=0.1").cut
    assert (cut.score, cut.scores, counts(cut)) == (0.8, {"dog": 0.1}, (3, 0, 0))


def test_the_name_of_a_class_may_hold_the_separators(evaluate):
    name = "tv, a=b"
    result = evaluate({"a.jpg": [at(0, name)]}, {"a.jpg": [at(0, name, score=0.5)]}, cut=f"{name}=0.6,*=0")
    assert counts(result.cut) == (0, 0, 1)
    warned(result, "No prediction reaches cut=", "0.5")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cut": "high"}, ["--cut is 'high'", "best"]),
        ({"cut": math.nan}, ["--cut is nan"]),
        ({"cut": True}, ["--cut is True"]),
        ({"cut": "cat=high"}, ["'cat=high'"]),
        ({"cut": "cat=0.1,cat=0.2"}, ["each class once"]),
        ({"cut": "cats=0.5"}, ["'cats'", "no class", "'cat'"]),
        ({"cut": "cat=0.5", "class_agnostic": True}, ["ignored", "one score"]),
        ({"cut": "none", "metrics": "cut"}, ["turns off"]),
    ],
    ids=str,
)
def test_a_wrong_cut_is_refused(options, words, evaluate):
    assert says(refusal(evaluate, TRUTH, FOUND, **options), *words)


def test_without_scores_nothing_changes_and_a_score_is_refused():
    sides = FACES[0], FIXTURES / "faces/viola_jones.jsonl"
    assert len({run("eval", *sides, *flags).stdout for flags in ([], ["--cut=none"], ["--cut=best"])}) == 1
    result = de.evaluate(*sides)
    assert (hasattr(result, "cut"), "cut" in result.to_dict(), "cut" in result.left_out) == (False, False, False)
    for refused in (refusal(de.evaluate, *sides, cut=0.5), refusal(result.at, 0.5, cut=0.5)):
        assert says(refused, "--cut needs a score", "viola_jones.jsonl")


def test_a_cut_that_is_given_counts_under_any_metrics(evaluate):
    assert "cut" not in evaluate(TRUTH, FOUND, metrics="coco").to_dict()
    assert evaluate(TRUTH, FOUND, metrics="coco", cut=0.4).to_dict()["cut"]["fp"] == 2


def test_where_no_score_keeps_the_limits_or_nothing_is_right_every_prediction_is_shown(evaluate):
    result = evaluate(TRUTH, FOUND, limit=["recall>=1", "precision>=0.9"])
    assert (math.isnan(result.cut.score), counts(result.cut)) == (True, (3, 3, 0))
    astray = {"a.jpg": [at(left + 6, score=score) for left, score in ((0, 0.9), (20, 0.1))]}
    assert "2 predictions are near their objects" in " ".join(evaluate(TRUTH, astray).findings)


def test_limits_that_no_score_keeps_are_named_and_make_no_baseline(tmp_path):
    beyond, baseline = ("--limit", "recall>=1", "--limit", "fp<=0"), tmp_path / "baseline.json"
    assert "no cut gives recall>=1 and fp<=0" in run("eval", *FACES, *beyond, "--metrics", "cut").stdout
    refused = run("gate", *FACES, *beyond, "--baseline", baseline, "--update")
    assert (refused.exit_code, "recall>=1 and fp<=0" in refused.stderr, baseline.exists()) == (2, True, False)
    assert run("gate", *FACES, *beyond, "--cut", "2", "--baseline", baseline, "--update").exit_code == 0


def test_the_summary_leads_with_ap_and_names_the_cut():
    text, report = run("eval", *PRINTS).stdout, json.loads(run("eval", *PRINTS, "--json", "-").stdout)
    cut, best = report["cut"], report["confidence"]["classes"]["spoon"]["best"]["score"]
    assert text.index("coco.ap ") < text.index(f"score >= {cut['score']}") < text.index("precision")
    assert (text.count("flattering"), "gate on it" in text, f"{report['precision']:.3f}" in text) == (1, False, False)
    _, ap, *row, shown = re.search(r"(?m)^  spoon.*", text)[0].split()
    assert (ap, row[:3]) == (
        f"{report['coco']['classes']['spoon']['ap']:.3f}",
        [str(cut["classes"]["spoon"][name]) for name in ("tp", "fp", "fn")],
    )
    assert best - 1e-4 < float(shown) <= best
    assert "flattering" not in run("eval", *PRINTS, "--cut=0.5").stdout


def test_an_overlay_shows_what_reaches_the_cut(evaluate):
    sure = {"a.jpg": FOUND["a.jpg"][:2]}
    assert evaluate(TRUTH, FOUND).overlay("a") == evaluate(TRUTH, sure).overlay("a")
    assert evaluate(TRUTH, FOUND, cut="none").overlay("a") != evaluate(TRUTH, sure, cut="none").overlay("a")


def test_rules_name_the_figures_at_the_cut(evaluate):
    rules = ["cut.fp<=0", "cut.classes.*.recall>=0.5", "cut.errors.fn.below_min_score<=0", "cut.slices.size.*.fp<=0"]
    checks = de.gate(evaluate(TRUTH, FOUND), require=[*rules, "fp<=0"]).checks
    assert [check.figure for check in checks if check.status == "failed"] == [
        "cut.classes.dog.recall",
        "cut.errors.fn.below_min_score",
        "fp",
    ]
    assert "from 0 to 1" in refusal(de.gate, evaluate(TRUTH, FOUND), require="cut.f1>=80")


def test_a_cut_of_none_has_no_section(evaluate):
    assert "cut" not in evaluate(TRUTH, FOUND, cut="none").to_dict()
    assert "the cut is none" in refusal(de.gate, evaluate(TRUTH, FOUND, cut="none"), require="cut.recall>=0.5")


def test_only_a_cut_that_drops_every_prediction_is_warned_of(evaluate):
    results = (evaluate(TRUTH, side, cut=cut) for side, cut in ((FOUND, 0.95), (FOUND, 0.9), ({"a.jpg": []}, 0.9)))
    assert [warned(result, "No prediction reaches") for result in results] == [True, False, False]


def test_a_cut_that_names_a_class_is_shown_though_nothing_is_right(evaluate):
    astray = {"a.jpg": [at(60, score=0.9), at(80, "dog", score=0.1)]}
    assert dict(cut_shown(behind(evaluate(TRUTH, astray, cut={"dog": 0.5}))).named) == {"dog": 0.5}
