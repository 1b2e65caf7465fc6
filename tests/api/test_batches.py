"""Batches without names, and the times that come with images."""

import copy
import pickle

import numpy as np
import pytest

import detect_eval as de

from helpers import FIXTURES, box, counts, lines_of, refusal, says

HIT = {"boxes": [[0, 0, 10, 10]], "scores": [0.9], "labels": [1]}
STRAY = HIT | {"boxes": [[50, 50, 60, 60]]}
TARGET = {"boxes": [[0, 0, 10, 10]], "labels": [1]}


@pytest.mark.parametrize(
    "call",
    [
        lambda add, found, targets: add(found, targets),
        lambda add, found, targets: add(iter(found), tuple(targets)),
        lambda add, found, targets: add(found, targets=targets),
        lambda add, found, targets: add(preds=found, target=targets),
        lambda add, found, targets: add(predictions=found, truths=targets),
        lambda add, found, targets: add(targets, predictions=found),
        lambda add, found, targets: add(None, targets, found),
        lambda add, found, targets: add([len(found), len(found) + 10][: len(found)], targets, found),
    ],
)
def test_every_spelling_has_the_sides_right(call):
    run = de.Evaluator()
    for found in ([HIT, {"boxes": []}], [HIT], []):
        call(run.add_batch, found, [TARGET] * len(found))
    assert (len(run), counts(run.result())) == (3, (2, 0, 1))


def test_an_image_id_is_the_name_and_counts_once():
    run, record = de.Evaluator(), {"image_id": 9, "category_id": 1, "bbox": [0, 0, 10, 10]}
    for _ in range(2):
        run.add_batch([HIT] * 3, [TARGET | {"image_id": np.array([7])}, TARGET | {"image_id": "a.jpg"}, [record]])
    run.add_batch([HIT], [[]])
    assert (run.truth.images, counts(run.result())) == (["7", "9", "a.jpg", "unnamed-000001"], (3, 1, 0))


def test_made_up_names_never_collide():
    run = de.Evaluator()
    run.add("unnamed-000002", TARGET, HIT)
    run.add_batch([HIT], [TARGET])
    copies = [pickle.loads(pickle.dumps(run)), copy.copy(run), de.Evaluator()]
    for own in (run, *copies):
        own.add_batch([HIT], [TARGET])
    assert (len(set(run.merge(*copies, *copies).truth.images)), run.result().tp) == (6, 6)


@pytest.mark.parametrize(("found", "ap"), [([HIT] * 6 + [STRAY] * 6, 51 / 101), ([STRAY] * 6 + [HIT] * 6, 51 / 202)])
def test_equal_scores_follow_the_order_of_the_calls(found, ap):
    first, second = de.Evaluator(), de.Evaluator()
    first.add_batch(found[:5], [TARGET] * 5), second.add_batch(found[5:], [TARGET] * 7)
    assert first.merge(second).result().coco.ap == pytest.approx(ap)


def test_mistakes_are_refused_and_nothing_is_kept():
    run = de.Evaluator()
    assert "add_batch(predictions, targets)" in refusal(run.add_batch, [TARGET], [HIT])
    assert "add_batch(predictions, targets)" in refusal(run.add_batch, [HIT])
    assert "add_batch(names, truth, predictions)" in refusal(run.add_batch, ["a.jpg"], [HIT])
    assert "1 truth and the predictions of 2 images" in refusal(run.add_batch, [HIT] * 2, [TARGET])
    assert "Image 2 of the batch" in refusal(run.add_batch, [HIT, [box(x2=np.nan)]], [TARGET] * 2)
    with pytest.raises(TypeError, match="tragets"):
        run.add_batch([HIT], tragets=[TARGET])
    assert len(run) == 0


def test_with_the_truth_up_front_the_predictions_must_name_their_images():
    run = de.Evaluator(FIXTURES / "faces/truth.jsonl")
    assert says(refusal(run.add_batch, [HIT]), "names", "image_id")
    run.add_batch([], [])
    run.add_batch(lines_of(FIXTURES / "faces/truth.jsonl"))
    assert counts(run.result()) == (44, 0, 0)


def test_seconds_last_through_merging_pickling_and_saving(tmp_path):
    first, second = de.Evaluator(), de.Evaluator()
    first.add("a", TARGET, HIT, seconds=np.float32(0.5))
    first.add_batch(["b", "c"], [TARGET] * 2, [HIT, []], seconds=3)
    second.add("a", TARGET, HIT, seconds=9)  # as a sampler that pads repeats it
    second.add("d", TARGET, {"objects": [], "seconds": 0})
    second.add_batch([HIT] * 2, [TARGET] * 2, seconds=np.array([2, 6.5]))
    run = pickle.loads(pickle.dumps(first)).merge(second)
    run.predictions.save(tmp_path / "found.jsonl")
    assert [line["seconds"] for line in lines_of(tmp_path / "found.jsonl")] == [0.5, 1.5, 1.5, 0, 2, 6.5]
    assert (run.result().speed.median_ms, run.result().speed.mean_ms) == (1500, 2000)


def test_seconds_follow_their_image_where_the_truth_is_up_front():
    run = de.Evaluator(FIXTURES / "faces/truth.jsonl", missing_images="skip")
    run.add_batch(["faces-02.jpg", "faces-01.jpg"], [[], []], seconds=[1, 3])
    assert run.result().speed.mean_ms == 2000


@pytest.mark.parametrize("seconds", [-1, np.nan, np.inf, True, "0.1", [1, 2], 10**400])
def test_bad_seconds_are_refused(seconds):
    run = de.Evaluator()
    assert "seconds" in refusal(run.add, "a", TARGET, HIT, seconds=seconds)
    assert "seconds" in refusal(run.add_batch, [HIT], [TARGET], seconds=seconds)
    assert len(run) == 0
