"""Rows in order, against Python's own sorting."""

import numpy as np
import pytest

from detect_eval.data.ordering import sorted_by
from detect_eval.data.ragged import best_of_each


def columns(seed):
    """With many ties, and both zeros."""
    rng = np.random.default_rng(seed)
    count = [0, 1, 2, 300][seed % 4]
    return rng.integers(0, 5, count), *rng.choice([-np.inf, -1.5, -0.0, 0.0, 2.0], (3, count))


@pytest.mark.parametrize("seed", range(8))
def test_rows_are_sorted_by_each_key_in_turn_and_last_by_a_text(seed):
    group, first, second, third = columns(seed)
    rows = range(len(group))
    assert sorted_by(group, 6, first, second).tolist() == sorted(rows, key=lambda r: (group[r], first[r], second[r]))
    by_text = sorted_by(group, 6, first, second, last=lambda tied: map(str, third[tied]))
    assert by_text.tolist() == sorted(rows, key=lambda r: (group[r], first[r], second[r], str(third[r])))


@pytest.mark.parametrize("seed", range(8))
def test_the_best_of_each_list_is_the_last_with_the_greatest_merits(seed):
    owner, *merits = columns(seed)
    lists = [np.flatnonzero(owner == own).tolist() for own in range(6)]
    best = [max(rows, key=lambda row: (*(merit[row] for merit in merits[::-1]), row), default=-1) for rows in lists]
    assert best_of_each(owner, 6, merits).tolist() == best
