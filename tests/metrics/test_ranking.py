"""Interpolated precision, against running sums over the whole list."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detect_eval.data import ragged
from detect_eval.kernels.precision import Planes
from detect_eval.kernels.runtime import Runtime
from detect_eval.metrics import ranking

RECALLS = np.linspace(0, 1, 101)


def naive_precision(hits, alarms, objects):
    right, wrong = hits.cumsum(), alarms.cumsum()
    precision = right / (right + wrong + np.spacing(1))
    return [precision[right / objects >= recall].max(initial=0) if objects else np.nan for recall in RECALLS]


def traced(rng, sizes, levels):
    """The precision, and its twin as a whole array."""
    starts, shares = ragged.starts_of(sizes), rng.dirichlet([0.5] * 3, levels)
    outcome = np.array([rng.choice(3, starts[-1], p=own) for own in shares])
    hits, alarms = outcome == 0, outcome == 1
    classes = [slice(first, last) for first, last in pairwise(starts)]
    objects = np.array([hits[:, own].sum(axis=1).max() + rng.integers(3) for own in classes])
    bits = (ranking.planes_of((side.T << np.arange(levels)).sum(axis=1), levels) for side in (hits, alarms))
    planes = Planes(starts, *bits)
    assert np.array_equal(planes.hits[:1], ranking.plane_of(hits[0]))
    precision, found = ranking.at_recalls(planes, objects, RECALLS, float(np.spacing(1)))
    assert found.tolist() == [[row[own].sum() for own in classes] for row in hits]
    expected = [
        [naive_precision(right[own], wrong[own], count) for own, count in zip(classes, objects, strict=True)]
        for right, wrong in zip(hits, alarms, strict=True)
    ]
    return precision, np.ascontiguousarray(np.swapaxes(expected, 1, 2))


@settings(max_examples=25)
@given(seed=st.integers(0, 2**32))
def test_precision_is_the_highest_from_each_recall_on(seed, jit):
    rng = np.random.default_rng(seed)
    with Runtime(jit).in_use():
        precision, expected = traced(rng, rng.choice([0, 1, 5, 61, 62, 63, 124, 700], 3), int(rng.choice([1, 3, 40])))
    np.testing.assert_array_equal(precision.whole(), expected)


@pytest.mark.parametrize("at_a_time", [200, 1 << 20])
def test_means_in_pieces_have_the_digits_of_the_whole(at_a_time, monkeypatch):
    monkeypatch.setattr(ranking, "_VALUES_AT_A_TIME", at_a_time)
    rng = np.random.default_rng(0)
    precision, expected = traced(rng, rng.integers(20, 60, 13), 5)
    for levels in (slice(None), np.array([2])):
        assert precision.mean(levels) == expected[levels].mean()
        by_class = [expected[levels][..., label].flatten().mean() for label in range(13)]
        assert precision.class_means(levels).tolist() == by_class
