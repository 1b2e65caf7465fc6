"""Rows in order: by group, and within a group by falling score. Rows that tie keep the order that they had."""

from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.kernels.sorting import DIGIT_BITS, group_rows, sort_by_falling_score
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
        sort_by_falling_score(bits, starts, result.order, np.empty(1 << DIGIT_BITS, np.int64), scratch)

    spread_groups(sort, result.starts, least=ROWS_FOR_A_THREAD)
    return result
