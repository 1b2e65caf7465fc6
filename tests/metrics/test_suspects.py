"""Suspect labels: each reason, what must not be one, and mistakes that are planted in the fixtures."""

import math
import random

import numpy as np
import planted
import pytest

import detect_eval as de

from helpers import FIXTURES, box, native, run


def at(place, label="cat", width=100, **facts):
    return box(200 * place, 0, 200 * place + width, 100, label=label, **facts)


def scene(count=12):
    """Images of a cat and a dog, each found with a score from 0.8 up."""
    truth = {f"{k}": [at(0), at(1, "dog")] for k in range(count)}
    return truth, {name: [one | {"score": 0.8 + int(name) / count / 6} for one in own] for name, own in truth.items()}


def spoilt():
    truth, found = scene()
    truth |= {"a": [], "b": [at(0, "dog")], "c": [at(0, width=60)], "d": [at(0), at(3)]}
    return truth, found | {name: [at(0, score=0.99)] for name in "abcd"}


def listed(result):
    return sorted((one.image, one.reason) for one in result.suspects)


FOUR = [("a", "unlabelled"), ("b", "wrong_class"), ("c", "badly_drawn"), ("d", "on_nothing")]


def test_each_reason_carries_the_label_and_the_fix(evaluate):
    suspects = evaluate(*spoilt()).to_dict()["suspects"]
    suspicions = [one.pop("suspicion") for one in suspects]
    assert suspicions == sorted(suspicions, reverse=True)
    whole, nothing = [0, 0, 100, 100], [600, 0, 700, 100]
    assert sorted((tuple(one.values()) for one in suspects), key=lambda row: row[1]) == [
        ("unlabelled", "a", None, "cat", 0.99, None, whole, None, "add cat"),
        ("wrong_class", "b", "dog", "cat", 0.99, 1, whole, whole, "change the class to cat"),
        ("badly_drawn", "c", "cat", "cat", 0.99, 0.6, whole, [0, 0, 60, 100], "redraw as predicted"),
        ("on_nothing", "d", "cat", None, None, None, nothing, nothing, "remove"),
    ]


@pytest.mark.parametrize("scale", [lambda s: s, lambda s: 100 * s, lambda s: math.log(s / (1 - s)), math.log])
def test_weak_predictions_name_nothing_and_hide_nothing_on_any_scale(scale, evaluate):
    truth, found = spoilt()
    for name, weak in (("a", at(2)), ("b", at(0, "dog")), ("c", at(0, width=60)), ("0", at(0, "sofa"))):
        found[name].append(weak | {"score": 0.001})
    found = {name: [one | {"score": scale(one["score"])} for one in own] for name, own in found.items()}
    result = evaluate(truth, found)
    assert (listed(result), {one.predicted for one in result.suspects}) == (FOUR, {"cat", None})


def test_one_label_is_enough_to_prefer_the_strong_class(evaluate):
    found = [at(0, "sofa", score=0.001), at(0, "dog", score=0.05), at(0, score=0.99)]
    assert [one.predicted for one in evaluate({"a": [at(0, "dog")]}, {"a": found}).suspects] == ["cat"]


def test_scores_classes_and_boxes_are_not_needed(evaluate):
    def changed(side, change):
        return {name: list(map(change, own)) for name, own in side.items()}

    def diamond(one):
        left, top, right, bottom = one["xyxy"]
        x, y = (left + right) / 2, (top + bottom) / 2
        return {key: one[key] for key in one if key != "xyxy"} | {
            "points": [[x, top], [right, y], [x, bottom], [left, y]]
        }

    truth, found = spoilt()
    assert listed(evaluate(truth, changed(found, lambda one: one | {"score": None}))) == FOUR
    assert listed(evaluate(changed(truth, diamond), changed(found, diamond))) == FOUR
    assert listed(evaluate(truth, found, class_agnostic=True)) == FOUR[:1] + FOUR[2:]


@pytest.mark.parametrize("options", [{"cut": 0.995}, {"iou": 0.9}, {"match": "score"}, {"metrics": "suspects"}])
def test_the_way_of_counting_changes_nothing(options, evaluate):
    assert listed(evaluate(*spoilt(), **options)) == FOUR


@pytest.mark.parametrize(
    ("labels", "found"),
    [
        ([at(0, ignore=True), at(3, ignore=True)], [at(0, score=0.99)]),
        ([at(0, "dog", width=900, crowd=True)], [at(1, score=0.99)]),
        ([at(0)], [at(0, score=0.99), at(0, width=80, score=0.98), at(0, "dog", score=0.97)]),
        ([at(0)], [at(0, score=0.01)]),
        ([at(0, "yak")], []),
    ],
    ids=["ignored", "crowd", "duplicates", "seen weakly", "unknown class"],
)
def test_what_is_no_suspect(labels, found, evaluate):
    truth, others = scene()
    assert evaluate(truth | {"a": labels}, others | {"a": found}).suspects == ()


def test_an_object_that_is_found_twice_is_unlabelled_once(evaluate):
    truth, found = scene()
    result = evaluate(truth | {"a": []}, found | {"a": [at(0, width=90, score=0.9), at(0, score=0.99)]})
    assert [one.score for one in result.suspects] == [0.99]


def test_a_weak_or_loose_detector_and_another_name_for_a_class_say_nothing_of_the_labels(evaluate):
    truth, found = scene(60)
    assert evaluate(truth, {name: own * (int(name) % 2) for name, own in found.items()}).suspects == ()
    assert evaluate(truth, {name: [at(0, width=55, score=1), own[1]] for name, own in found.items()}).suspects == ()
    assert evaluate(truth, {name: [at(0, "kitten", score=1), own[1]] for name, own in found.items()}).suspects == ()


def test_the_list_is_bounded_and_the_order_of_the_files_decides_nothing(evaluate):
    truth, found = scene(150)
    found = {name: [*own, at(3, score=0.9 + int(name) % 3 / 50)] for name, own in found.items()}
    suspects = evaluate(truth, found).to_dict()["suspects"]
    shuffled = {name: found[name][::-1] for name in random.Random(0).sample(list(found), len(found))}
    assert (len(suspects), evaluate(truth, shuffled).to_dict()["suspects"]) == (90, suspects)


def test_the_summary_and_the_findings_have_every_reason(write, evaluate):
    truth, found = spoilt()
    sides = write("gt.jsonl", native(truth)), write("p.jsonl", native(found))
    counted = run("eval", *sides).stdout.partition("Suspects:")[2]
    table = " ".join(run("eval", *sides, "--metrics", "suspects").stdout.split())
    assert all(f"{reason} 1" in counted and f"{image} {reason}" in table for image, reason in FOUR)
    truth, found = scene(40)
    findings = " ".join(
        evaluate(truth | {"c": [at(0, width=40)], "d": [at(0)]}, found | {"c": [at(0, score=1)], "d": []}).findings
    )
    assert ("badly drawn: see 'c'" in findings, "on nothing: see 'd'" in findings) == (True, True)


def test_most_planted_mistakes_are_found():
    truth, predictions, each = planted.FIXTURES["prints"]
    runs = list(planted.trials(FIXTURES / truth, FIXTURES / predictions, each, range(5)))
    shares = [np.mean([rank is not None for ranks, _ in runs for rank in ranks[reason]]) for reason in planted.REASONS]
    assert (np.mean(shares) >= 0.8, min(shares) >= 0.6, max(length for _, length in runs) <= 90) == (True,) * 3


def test_nothing_to_go_by():
    for truth, found in (([], []), ([[0, 0, 9, 9]], [])):
        evaluator = de.Evaluator(box_format="xyxy")
        evaluator.add("a", truth, found)
        assert evaluator.result().suspects == ()


def test_a_reader_casts_doubt_only_by_a_text_that_no_label_has(evaluate):
    assert de.evaluate(FIXTURES / "barcodes/truth.jsonl", FIXTURES / "barcodes/zxing.jsonl").suspects == ()
    truth, found = ({name: [one | {"text": name} for one in own] for name, own in side.items()} for side in spoilt())
    assert listed(evaluate(truth, found)) == FOUR[:2]


def test_a_label_that_a_weak_prediction_only_grazes_is_less_suspect(evaluate):
    truth, found = scene()
    truth |= {name: [at(0)] for name in "ab"}
    suspects = evaluate(truth, found | {"a": [], "b": [at(0, width=25, score=0.001)]}).suspects
    assert [(one.image, one.reason) for one in suspects] == [("a", "on_nothing"), ("b", "on_nothing")]
    assert suspects[1].suspicion < suspects[0].suspicion / 4


def test_a_class_that_is_mostly_missed_has_no_label_on_nothing(evaluate):
    truth, found = scene(60)
    for name in map(str, range(20)):
        truth[name] = [*truth[name], at(2, "yak")]
        found[name] += [at(2, "yak", score=0.9)] * (int(name) < 6)
    assert evaluate(truth, found).suspects == ()


def test_weak_strays_change_no_suspicion(evaluate):
    truth, found = spoilt()
    more = found | {"0": [*found["0"], *(at(place, score=0.001) for place in range(5, 25))]}
    assert evaluate(truth, more).to_dict()["suspects"] == evaluate(truth, found).to_dict()["suspects"]


def test_two_wrong_labels_in_one_place_are_both_listed(evaluate):
    truth, found = scene()
    labels, seen = [at(0, "dog"), at(0, "dog", width=80)], [at(0, score=0.99), at(0, width=80, score=0.99)]
    assert listed(evaluate(truth | {"a": labels}, found | {"a": seen})) == [("a", "wrong_class")] * 2
