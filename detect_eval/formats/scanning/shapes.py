"""Outlines from scanned lists of numbers."""

import numpy as np

from detect_eval.arrays import Bools
from detect_eval.data import ragged
from detect_eval.data.shapes import Outlines
from detect_eval.formats.scanning.records import Lists
from detect_eval.formats.scanning.schema import Unscannable


def are_points(lists: Lists) -> Bools:
    """The records that hold lists of two numbers, and no other."""
    others = ragged.starts_of(lists.lengths != 2)[ragged.starts_of(lists.inner)]
    paired: Bools = (lists.inner > 0) & (np.diff(others) == 0)
    return paired


def outlines_of(lists: Lists, is_one_ring: Bools) -> Outlines:
    """In the other records each inner list is a ring, unless it is empty."""
    if not len(lists.numbers):
        return Outlines.none(len(lists.size))
    listed = np.where(is_one_ring, 1, lists.inner)
    lengths = np.repeat(lists.size, listed)
    lengths[np.repeat(~is_one_ring, listed)] = lists.lengths[np.repeat(~is_one_ring, lists.inner)]
    if (lengths % 2).any():
        raise Unscannable
    record_starts = ragged.starts_of(lengths > 0)[ragged.starts_of(listed)]
    lengths = lengths[lengths > 0]
    return Outlines(
        lists.numbers.reshape(-1, 2), ragged.starts_of(lengths // 2), np.zeros(len(lengths), bool), record_starts
    )
