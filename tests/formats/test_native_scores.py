"""A native prediction's score counts under each of its usual names."""

import pytest

import detect_eval as de

from helpers import box, refusal


def hit_and_miss(key, hit, miss):
    return {"a": [box(50, 50, 60, 60, **{key: miss}), box(**{key: hit})]}


@pytest.mark.parametrize("jit", ["on", "off"])
@pytest.mark.parametrize("key", ["confidence", "Conf", "probability", "prob"])
def test_another_name_gives_the_score(key, jit, evaluate):
    result = evaluate({"a": [box()]}, hit_and_miss(key, 0.9, 0.2), min_score=0.5, jit=jit)
    assert (result.tp, result.fp, result.inputs["pred"]["read_as"]) == (1, 0, [f"scores from {key}"])


def test_so_it_does_in_memory():
    run = de.Evaluator(min_score=0.5)
    run.add("a", [box()], hit_and_miss("confidence", 0.9, 0.2)["a"])
    assert (run.result().tp, run.result().fp) == (1, 0)


def test_score_comes_first(evaluate):
    assert evaluate({"a": [box()]}, {"a": [box(score=0.9, confidence=0.1)]}, min_score=0.5).tp == 1


@pytest.mark.parametrize("value", ["high", True])
def test_what_is_no_number_is_an_attribute(value, evaluate):
    assert not evaluate({"a": [box()]}, {"a": [box(confidence=value)]}).inputs["pred"]["has_scores"]


def test_a_broken_score_is_refused(evaluate):
    assert "'n/a'" in refusal(evaluate, {"a": [box()]}, hit_and_miss("confidence", "n/a", 0.2))


def test_the_confidence_of_a_label_is_no_score(evaluate):
    assert evaluate({"a": [box(confidence=1)]}, {"a": [box()]}).tp == 1
