"""Rows in order: by group, and within a group by falling score. Rows that tie keep the order that they had."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.kernels.sorting import MOST_DIGIT_BITS, group_rows, sort_by_falling_score
from detect_eval.kernels.threads import ROWS_FOR_A_THREAD, spread_groups


class Grouped(NamedTuple):
    order: Ints
    starts: Ints  # where each group begins in the order, and after them where the last one ends

    def split(self) -> list[Ints]:
        return np.split(self.order, self.starts[1:])[:-1]


def grouped(group: Ints, count: int, rows: Ints | None = None, *, as_they_come: bool = False) -> Grouped:
    """Each row is in one of ``count`` groups. ``rows`` has them all, in the order for ties.

    The groups follow their numbers, or else their first rows, which keeps a walk through them close in memory.
    """
    order, ends = np.empty(len(group), np.int64), np.zeros(count + 1, np.int64)
    group_rows(group, np.empty(0, np.int64) if rows is None else rows, int(as_they_come), ends[1:], order)
    return Grouped(order, np.sort(ends) if as_they_come else ends)


def ranked(score: Floats, group: Ints, count: int, rows: Ints | None = None, *, as_they_come: bool = False) -> Grouped:
    """The same, with the best of each group first. No score may be NaN."""
    result, bits = grouped(group, count, rows, as_they_come=as_they_come), np.ascontiguousarray(score).view(np.int64)

    def sort(first: int, last: int) -> None:
        starts = result.starts[first : last + 1]
        scratch = np.empty((3, np.diff(starts).max(initial=0)), np.int64)
        sort_by_falling_score(bits, starts, result.order, np.empty(1 << MOST_DIGIT_BITS, np.int64), scratch)

    spread_groups(sort, result.starts, least=ROWS_FOR_A_THREAD)
    return result


def best_of_each_group(score: Floats, group: Ints, count: int, cap: int) -> Bools:
    """Whether each row is among so many of its group."""
    is_over = np.bincount(group, minlength=count) > cap
    if not is_over.any():
        return np.ones(len(group), bool)
    kept = ~is_over[group]
    rows = np.flatnonzero(~kept)
    order, starts = ranked(score[rows], group[rows], count)
    kept[rows[order[starts[:-1][is_over, None] + np.arange(cap)]]] = True
    return kept


def sorted_by(
    group: Ints, count: int, *keys: NDArray[Any], last: Callable[[Ints], Iterable[str]] | None = None
) -> Ints:
    """By group, then rising by each key in turn, and then by a text for each row.

    Only the rows that tie on the first key take the slow lexsort, and only those that tie on all are asked for a text.
    """
    first = np.fmin(keys[0], np.inf)  # NaN comes last
    order = ranked(0.0 - first, group, count).order
    tied = _tied(order, [group, first])
    rows = order[tied]
    order[tied] = rows = rows[np.lexsort([key[rows] for key in (*reversed(keys), group)])]
    if last is not None:
        tied = tied[_tied(rows, [group, *keys])]
        rows = order[tied]
        texts = np.argsort(np.argsort(np.array(list(last(rows)), object), kind="stable"))
        order[tied] = rows[np.lexsort([texts, *(key[rows] for key in (*reversed(keys), group))])]
    return order


def _tied(order: Ints, keys: Sequence[NDArray[Any]]) -> Ints:
    """The places in the order whose row equals a neighbour in every key."""
    is_as_next = np.all([own[1:] == own[:-1] for own in (key[order] for key in keys)], axis=0)
    return np.flatnonzero(np.append(is_as_next, False) | np.append(False, is_as_next))
