"""``confidence.*`` and ``presence.*``, against counts made afresh at each score and against scikit-learn."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

import detect_eval as de

import naive
from helpers import TAUS, box, counts, scenes, strip

NOTHING = -99  # below every score


def objects_in(line):
    return sum(not naive.is_region(record) for record in line["objects"])


def check_curves(curves, truth, predictions, tau, strict=False):
    scores = sorted({record["score"] for line in predictions for record in line["objects"]}, reverse=True)
    points = [
        naive.counts(truth, naive.keeping(predictions, lambda guess, s=s: guess["score"] >= s), tau, strict, "score")
        for s in scores
    ]
    objects = sum(map(objects_in, truth))
    recall = [tp / objects if objects else math.nan for tp, _, _ in [(0, 0, 0), *points]]
    fppi = [0, *(fp / len(truth) for _, fp, _ in points)]
    assert curves.pr.threshold.tolist() == scores
    np.testing.assert_equal(curves.pr.precision, [tp / (tp + fp) if tp + fp else math.nan for tp, fp, _ in points])
    np.testing.assert_equal([curves.froc.recall, curves.froc.fppi], [recall, fppi])
    np.testing.assert_equal(curves.pr.recall, recall[1:])

    def recall_at(rate):
        return [value for value, cost in zip(recall, fppi, strict=True) if cost <= rate][-1]

    np.testing.assert_equal([curves.recall_at(0.5), curves.recall_at_fppi], [recall_at(0.5), recall_at(1)])
    misses = [np.maximum(1 - recall_at(10 ** (-2 + k / 4)), 1e-10) for k in range(9)]
    assert curves.lamr == pytest.approx(math.prod(misses) ** (1 / 9), nan_ok=True)
    f1s = {score: 2 * tp / (2 * tp + fp + fn) for score, (tp, fp, fn) in zip(scores, points, strict=True) if tp + fp}
    np.testing.assert_equal(curves.best.score, max(f1s, key=f1s.get, default=math.nan))


@settings(max_examples=50)
@given(scene=scenes(), tau=TAUS, strict=st.booleans())
def test_each_point_equals_counts_made_afresh_pooled_and_by_class(scene, tau, strict, evaluate):
    confidence = evaluate(*scene, iou=tau, strict=strict).confidence
    check_curves(confidence, *scene, tau, strict)
    for name, curves in confidence.classes.items():
        check_curves(
            curves, *(naive.keeping(side, lambda r, name=name: r["label"] == name) for side in scene), tau, strict
        )


@given(
    scene=scenes(), match=st.sampled_from(["iou", "score", "optimal"]), tau=TAUS, limit=st.sampled_from([(), "fp<=2"])
)
def test_the_best_score_gives_what_min_score_gives(scene, match, tau, limit, evaluate):
    confidence = evaluate(*scene, match=match, iou=tau, limit=limit).confidence
    for name, curves in [(None, confidence), *confidence.classes.items()]:
        best = curves.best
        if not math.isnan(best.score):
            again = evaluate(*scene, match=match, iou=tau, min_score=best.score)
            expected = again if name is None else again.classes.get(name)
            assert counts(best) == (counts(expected) if expected else (0, 0, 0))
            assert best.fppi == best.fp / len(scene[0])
            assert best.fp <= 2 or not limit


def test_the_best_score_is_recounted_under_the_matching_rule(evaluate):
    # By score the first takes the right object, and leaves the left one to nobody. By IoU both are found.
    sides = {"a": [strip(0, 10), strip(4, 14), strip(50, 60)]}
    found = {"a": [strip(3, 13, score=3), strip(4, 14, score=2), strip(50, 60, score=1)]}
    assert counts(evaluate(sides, found).confidence.best) == (3, 0, 0)
    assert counts(evaluate(sides, found, match="score").confidence.best) == (2, 1, 1)


@pytest.mark.parametrize("more", [0, 30])
def test_the_best_score_keeps_its_limit_after_the_recount(more, evaluate):
    # By score both are hits. By IoU the second takes the object of the first, which has no other.
    easy = [strip(20 + 2 * k, 21 + 2 * k, score=-k) for k in range(more)]
    sides = {"a": [strip(0, 10), strip(4, 14), *easy]}, {"a": [strip(-3, 7, score=9), strip(1, 11, score=8), *easy]}
    options = {"best": "recall", "limit": "precision>=1"}
    best = evaluate(*sides, **options).confidence.best
    assert (best.score, counts(best)) == (9, (1, 0, 1 + more))
    assert evaluate(*sides, **options, match="score").confidence.best.recall == 1


def test_after_a_broken_limit_the_very_next_score_is_tried(evaluate):
    truth = {"a": [strip(0, 10), strip(4, 14), strip(20, 30)]}
    found = {"a": [strip(20, 30, score=10), strip(-3, 7, score=9), strip(1, 11, score=8)]}
    best = evaluate(truth, found, best="recall", limit="precision>=1").confidence.best
    assert (best.score, counts(best)) == (9, (2, 0, 1))


def test_the_classes_are_those_with_an_object_or_a_prediction_and_have_no_curves_in_json(evaluate):
    truth = {"a": [box(label="missed"), box(label="ignored", ignore=True)]}
    confidence = evaluate(truth, {"a": [box(label="stray", score=1)]}).confidence
    report = confidence.to_dict()
    assert sorted(confidence.classes) == sorted(report["classes"]) == ["missed", "stray"]
    assert (report["classes"]["missed"]["pr"], report["pr"]["recall"]) == ({"ap": 0}, [0])


def test_a_top_score_that_is_left_out_does_not_spoil_the_area(evaluate):
    truth = {"a": [strip(0, 10), strip(20, 30, ignore=True)]}
    assert evaluate(truth, {"a": [strip(20, 30, score=2), strip(0, 10, score=1)]}).confidence.pr.ap == 1


def test_without_objects_the_area_and_the_best_recall_are_undefined(evaluate):
    confidence = evaluate({"a": []}, {"a": [box(score=1)]}, best="recall", limit="fp<=5").confidence
    assert math.isnan(confidence.pr.ap)
    assert math.isnan(confidence.best.score)


@given(scene=scenes(), seed=st.integers(0, 99))
def test_the_order_of_the_files_changes_nothing(scene, seed, evaluate):
    rng = np.random.default_rng(seed)
    shuffled = [
        [line | {"objects": rng.permutation(line["objects"]).tolist()} for line in rng.permutation(side)]
        for side in scene
    ]
    reports = [evaluate(*sides, metrics="confidence,presence").to_dict() for sides in (scene, shuffled)]
    assert reports[0] == reports[1]


@given(scene=scenes())
def test_afroc_is_the_roc_of_objects_against_images_without_any(scene, evaluate):
    positives, negatives = [], []
    for ours, theirs in zip(*scene, strict=True):
        right, wrong = naive.counted_scores(ours, theirs, 0.5, "score")
        positives += right + [NOTHING] * (objects_in(ours) - len(right))
        negatives += [] if objects_in(ours) else [max(wrong, default=NOTHING)]
    afroc = evaluate(*scene).confidence.afroc
    if positives and negatives:
        assert afroc.auc == pytest.approx(naive.auc(positives, negatives), abs=1e-12)
        assert (afroc.fpr[[0, -1]].tolist(), afroc.tpr[[0, -1]].tolist()) == ([0, 1], [0, 1])
    else:
        assert math.isnan(afroc.auc)


@given(scene=scenes())
def test_presence_equals_scikit_learn_on_whole_images(scene, evaluate):
    labels = [objects_in(line) > 0 for line in scene[0]]
    kept = [naive.counted_scores(ours, theirs, 0.5, "iou") for ours, theirs in zip(*scene, strict=True)]
    tops = np.array([max(right + wrong, default=NOTHING) for right, wrong in kept])
    presence = evaluate(*scene, beta=2).presence
    matrix = metrics.confusion_matrix(labels, tops > NOTHING, labels=[False, True])
    assert [[presence.tn, presence.fp], [presence.fn, presence.tp]] == matrix.tolist()
    assert presence.accuracy == metrics.accuracy_score(labels, tops > NOTHING)
    if len(set(labels)) == 2:
        assert presence.fbeta == pytest.approx(metrics.fbeta_score(labels, tops > NOTHING, beta=2))
        assert presence.roc.auc == pytest.approx(metrics.roc_auc_score(labels, tops), abs=1e-12)


RANKED = "++-+--+"


def ranked(evaluate, **options):
    """Five objects in two images, and predictions that score 3, 2, ... -3."""
    truth = [strip(2 * k, 2 * k + 1) for k, mark in enumerate(RANKED + "+") if mark == "+"]
    found = [strip(2 * k, 2 * k + 1, score=3 - k) for k in range(len(RANKED))]
    return evaluate({"a": truth, "b": []}, {"a": found}, **options)


@pytest.mark.parametrize(
    ("options", "score", "tp", "fp"),
    [
        ({}, 0, 3, 1),
        ({"best": "recall"}, -3, 4, 3),
        ({"best": "precision"}, 2, 2, 0),
        ({"best": "recall", "limit": "precision>=0.95"}, 2, 2, 0),
        ({"best": "recall", "limit": "precision ≥ .75"}, 0, 3, 1),
        ({"best": "recall", "limit": "precision>0.75"}, 2, 2, 0),
        ({"best": "recall", "limit": ["fppi<=1", "tp>=1"]}, 0, 3, 1),
        ({"best": "fbeta", "beta": 2}, -3, 4, 3),
        ({"best": "fbeta", "beta": 0.5}, 2, 2, 0),
    ],
)
def test_the_choice_of_figure_and_limit(options, score, tp, fp, evaluate):
    best = ranked(evaluate, **options).confidence.best
    assert (best.score, best.tp, best.fp) == (score, tp, fp)


def test_a_limit_that_no_score_keeps_leaves_the_best_undefined(evaluate):
    report = ranked(evaluate, limit="recall>=0.9").to_dict()
    assert set(report["confidence"]["best"].values()) == {None}
    assert report["settings"]["limit"] == ["recall>=0.9"]


def test_the_area_under_the_pr_curve_and_the_recall_at_a_rate(evaluate):
    confidence = ranked(evaluate, fppi=0.5).confidence
    assert confidence.pr.ap == pytest.approx((1 + 1 + 3 / 4 + 4 / 7) / 5)
    assert (confidence.recall_at_fppi, confidence.recall_at(0.49), confidence.recall_at(99)) == (0.6, 0.4, 0.8)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"best": "speed"}, "best=.*f1"),
        ({"limit": "precision"}, "in quotes"),
        ({"limit": "precision>=95"}, "from 0 to 1"),
        ({"limit": "tn>=1"}, "fppi"),
        ({"limit": 0.5}, "in quotes"),
        ({"limit": "fp<3", "metrics": "coco"}, "Add confidence"),
        ({"beta": -1}, "beta="),
        ({"fppi": math.nan}, "fppi="),
        ({"max_dets": 0}, "max_dets="),
        ({"metrics": "cocoa"}, "Did you mean 'coco'"),
        ({"metrics": []}, "metrics="),
    ],
)
def test_bad_options(options, words, evaluate):
    with pytest.raises(de.InputError, match=words):
        ranked(evaluate, **options)


@pytest.mark.parametrize(
    ("scores", "why"), [([None, None], "have no scores"), ([1, None], "1 prediction has no score")]
)
def test_sections_that_need_scores_are_left_out_and_say_why(scores, why, evaluate):
    sides = {"a": [box()]}, {"a": [box(score=score) for score in scores]}
    result = evaluate(*sides)
    report = result.to_dict()
    assert ("roc" in report["presence"], hasattr(result.presence, "roc"), report["presence"]["tp"]) == (False, False, 1)
    for section in ("confidence", "coco", "voc"):
        assert section not in report
        assert why in report["left_out"][section]
        with pytest.raises(de.InputError, match=why):
            getattr(result, section)
        with pytest.raises(de.InputError, match=why):
            evaluate(*sides, metrics=section)
    with pytest.raises(de.InputError, match=why):
        evaluate(*sides, limit="precision>=0.9")


@pytest.mark.parametrize("scores", [(0.0, -0.0), (-0.0, 0.0)])
def test_the_two_zeros_are_one_score_in_either_order(scores, evaluate):
    result = evaluate({"a": [box()]}, {"a": [box(score=score) for score in scores]})
    assert repr(result.confidence.best.score) == "0.0"
