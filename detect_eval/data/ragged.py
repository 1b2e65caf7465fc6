"""Lists of lists, stored as one flat array and the place where each list starts."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.ordering import grouped

_PAIRS_AT_ONCE = 1_000_000


def starts_of(lengths: ArrayLike) -> Ints:
    """Where each list starts, and after them where the last one ends."""
    counts = np.asarray(lengths, dtype=np.int64)
    starts = np.zeros(len(counts) + 1, dtype=np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def owners(starts: Ints) -> Ints:
    """The list that each item belongs to."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def owner(starts: Ints, item: int) -> int:
    return int(np.searchsorted(starts, item, side="right")) - 1


def take(starts: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """The starts of the chosen lists, and the old places of their items."""
    return gather(starts[rows], starts[rows + 1] - starts[rows])


def gather(firsts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """The same for lists that lie anywhere."""
    starts = starts_of(lengths)
    return starts, np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths)


def grid(items: Floats, firsts: Ints, length: int) -> Floats:
    """The items of lists that lie anywhere and have one length, a row a list."""
    if not len(firsts):
        return np.empty((0, length))
    # Indexing takes each list in one step if it is one item.
    lists = np.ndarray(len(items) - length + 1, f"V{length * items.itemsize}", items, strides=items.strides)
    return lists[firsts].view(items.dtype).reshape(-1, length)


def sums(values: Floats, firsts: Ints, lengths: Ints) -> Floats:
    """Of lists that lie anywhere. Each has the digits of its own ``np.sum``, which ``reduceat`` would not give."""
    totals, order = np.zeros(len(firsts)), np.argsort(lengths)
    for rows in np.split(order, np.flatnonzero(np.diff(lengths[order], prepend=0)))[1:]:
        totals[rows] = grid(values, firsts[rows], lengths[rows[0]]).sum(axis=1)
    return totals


def batches(sizes: Ints, least: int) -> list[int]:
    """Where to cut the lists into stretches of about so many items, or of one longer list."""
    return [0, *(np.flatnonzero(np.diff(starts_of(sizes)[:-1] // least)) + 1).tolist(), len(sizes)]


def pairs_within(ours: Ints, theirs: Ints, count: int) -> Iterator[tuple[Ints, Ints]]:
    """Each of our items with each of theirs in the same list, from the list of each. Ours come whole, in batches."""
    order, starts = grouped(theirs, count)
    for batch in np.split(np.arange(len(ours)), batches(np.diff(starts)[ours], _PAIRS_AT_ONCE)[1:-1]):
        own, items = take(starts, ours[batch])
        yield batch[owners(own)], order[items]


def groups(owner: Ints, count: int) -> list[Ints]:
    """The items of each list, in their order, from the list that each item belongs to."""
    return grouped(owner, count).split()


def replacing(count: int, rows: Ints) -> Ints:
    """What to take from ``count`` lists and more after them, so that those others stand in for the chosen rows."""
    places = np.arange(count)
    places[rows] = count + np.arange(len(rows))
    return places


def concatenate(all_starts: Sequence[Ints]) -> Ints:
    return starts_of(np.concatenate([np.diff(starts) for starts in all_starts]))


def best_of_each(owner: Ints, count: int, merits: Sequence[Floats | Ints]) -> Ints:
    """Each list's item with the greatest merits, of which the last decides first. An empty list has -1."""
    items, best = np.arange(len(owner)), np.full(count, -1)
    for merit in reversed(merits):
        lists, values, greatest = owner[items], np.fmin(merit[items], np.inf), np.full(count, -np.inf)
        np.maximum.at(greatest, lists, values)
        items = items[values == greatest[lists]]
    np.maximum.at(best, owner[items], items)
    return best


def holding(owner: Ints, count: int) -> Bools:
    """Whether each list has an item."""
    return np.bincount(owner, minlength=count) > 0
