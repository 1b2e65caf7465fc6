"""Piles are matched a few images at a time, with the figures that one group gives."""

import tracemalloc

import numpy as np
import pytest

import detect_eval as de
from detect_eval.matching import piles

from helpers import native


def scene(write, sizes):
    """Images with so many objects and predictions, all on one spot."""
    rng = np.random.default_rng(0)

    def records(size, **drawn):
        corners = np.hstack([rng.integers(10, 30, (size, 2)), rng.integers(60, 90, (size, 2))]).tolist()
        return [{"xyxy": box, **{key: draw() for key, draw in drawn.items()}} for box in corners]

    def label():
        return "ab"[rng.integers(2)]

    def flag():
        return bool(rng.random() < 0.05)

    truth = {f"{image}.jpg": records(size, label=label, ignore=flag) for image, size in enumerate(sizes)}
    found = {
        name: records(len(truth[name]), label=label, score=lambda: round(rng.random(), 2), read=flag)
        for name in rng.permutation(list(truth)).tolist()
    }
    return de.load(write("gt.jsonl", native(truth))), de.load(write("pred.jsonl", native(found)))


@pytest.fixture
def small_groups(monkeypatch):
    monkeypatch.setattr(piles, "_PAIRS_WORTH_SAVING", 1000)
    monkeypatch.setattr(piles, "_PAIRS_A_GROUP", 10_000)


@pytest.mark.filterwarnings("ignore::detect_eval.DetectEvalWarning")
@pytest.mark.parametrize("sizes", [[3, 90, 0, 80, 100, 7, 85], [90, 100, 80]])
@pytest.mark.parametrize(
    "options",
    [
        {"costs": True, "by": "size"},
        {"min_score": 0.2, "match": "score", "roc_label": "read", "class_agnostic": True},
        {"cut": 2},
    ],
)
def test_no_figure_depends_on_the_groups(sizes, options, write, request):
    sides = scene(write, sizes)
    whole = de.evaluate(*sides, **options).to_dict()
    request.getfixturevalue("small_groups")
    assert de.evaluate(*sides, **options).to_dict() == whole


@pytest.mark.filterwarnings("ignore::detect_eval.DetectEvalWarning")
def test_memory_does_not_grow_with_the_piles(write, small_groups):
    def peak(sides):
        tracemalloc.start()
        try:
            de.evaluate(*sides, threads=1).to_dict()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    few, many = scene(write, [250] * 2), scene(write, [250] * 10)
    peak(few)  # for what is imported on first use
    assert peak(many) < 1.5 * peak(few)
