"""Lists the pairs of shapes whose envelopes overlap. No image's full matrix is ever built."""

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.kernels.search import BLOCK, Index, find_candidates
from detect_eval.kernels.threads import spread

_QUERIES_FOR_A_THREAD = 10_000
_BUFFERED_PAIRS = 1 << 16
_WORTH_SORTING = 4 * BLOCK


class CandidateSearch:
    """An index of one side's envelopes, to be searched with the other's."""

    def __init__(self, envelopes: Floats, image: Ints, label: Ints, image_count: int) -> None:
        self._sizes = np.bincount(image, minlength=image_count)
        keys = image << 32
        crowded = np.flatnonzero(self._sizes[image] >= _WORTH_SORTING)
        keys[crowded] |= _z_order(envelopes[crowded])
        self._order = np.argsort(keys, kind="stable")
        levels = _tree(envelopes[self._order])
        level_starts = ragged.starts_of([len(level) for level in levels])[:-1]
        self._index = Index(np.concatenate(levels), level_starts, ragged.starts_of(self._sizes), label[self._order])

    def find(self, envelopes: Floats, image: Ints, label: Ints) -> tuple[Ints, Ints]:
        """The rows of the queries, in rising order, and the rows of the indexed shapes that they meet."""
        kernel = find_candidates.for_work(2 * len(image) + int(self._sizes[image].sum()))
        room = _BUFFERED_PAIRS + int(self._sizes.max(initial=0))

        def run(start: int, stop: int) -> list[Ints]:
            found = [np.empty((2, 0), np.int64)]
            buffer = np.empty((2, room), np.int64)
            while start < stop:
                start, count = kernel(self._index, envelopes, image, label, start, stop, buffer[0], buffer[1])
                found.append(buffer[:, :count].copy())
            return found

        pieces = spread(run, len(image), least=_QUERIES_FOR_A_THREAD)
        queries, rows = np.concatenate([found for piece in pieces for found in piece], axis=1)
        return queries, self._order[rows]


def _z_order(envelopes: Floats) -> Ints:
    """A 32-bit key under which neighbours sort together. Ranks stand in for places, so an outlier does no harm."""
    count = len(envelopes)
    keys = np.zeros(count, np.int64)
    for axis in (0, 1):
        bits = np.empty(count, np.int64)
        bits[np.argsort(envelopes[:, axis] + envelopes[:, axis + 2])] = (np.arange(count) << 16) // max(count, 1)
        for shift, mask in ((8, 0x00FF00FF), (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555)):
            bits = (bits | (bits << shift)) & mask
        keys |= bits << axis
    return keys


def _tree(envelopes: Floats) -> list[Floats]:
    levels = [envelopes]
    while len(levels[-1]) >= BLOCK:
        below = levels[-1]
        starts = np.arange(0, len(below), BLOCK)
        levels.append(np.hstack([np.minimum.reduceat(below[:, :2], starts), np.maximum.reduceat(below[:, 2:], starts)]))
    return levels
