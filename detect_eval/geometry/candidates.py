"""Lists the pairs of shapes whose envelopes overlap. No image's full matrix is ever built."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data.ordering import grouped
from detect_eval.data.shapes import corners_of
from detect_eval.kernels.boxes import Boxes, Pairs
from detect_eval.kernels.search import FAN, Index, Queries, Tree, find_candidates
from detect_eval.kernels.threads import spread

Kept = TypeVar("Kept")

_QUERIES_FOR_A_THREAD = 5_000
_BUFFERED_PAIRS = 1 << 16
_WORTH_SORTING = 6 * FAN
_WORK_PER_QUERY = 4


class CandidateSearch:
    """An index of one side's envelopes, to be searched with the other's."""

    def __init__(self, envelopes: Boxes, image: Ints, label: Ints, image_count: int) -> None:
        order, starts = grouped(image, image_count)
        self._sizes = np.diff(starts)
        self._largest = int(self._sizes.max(initial=0))
        if self._largest >= _WORTH_SORTING:
            places = np.flatnonzero(np.repeat(self._sizes >= _WORTH_SORTING, self._sizes))
            rows = order[places]
            crowded = corners_of(Boxes(envelopes.numbers.take(rows, axis=0), envelopes.is_xywh[rows]))
            order[places] = rows[np.argsort(image[rows] << 32 | _z_order(crowded))]
        self._index = Index(envelopes, np.ascontiguousarray(label), order, starts)

    def find(self, queries: Queries, rows: Ints, keep: Callable[[Pairs], Kept]) -> list[Kept]:
        """What ``keep`` makes of each batch of pairs: the queries in the order of ``rows``, and the shapes they meet.

        A batch lies in a buffer, which the next one overwrites.
        """
        sample = rows[:: len(rows) // 1000 + 1]
        tests = int(self._sizes[queries.image[sample]].sum()) * len(rows) // max(len(sample), 1)
        kernel = find_candidates.for_work(_WORK_PER_QUERY * len(rows) + 2 * tests)
        nodes = 2 * self._largest + 1

        def run(start: int, stop: int) -> list[Kept]:
            tree = Tree(np.empty((4, nodes)), *np.empty((4, nodes), np.int64))
            found, written = Pairs(*np.empty((2, _BUFFERED_PAIRS + 2 * self._largest), np.int64)), np.zeros(1, np.int64)
            kept: list[Kept] = []
            while start < stop or not kept:
                start += kernel(self._index, queries, rows[start:stop], tree, found, written)
                kept.append(keep(Pairs(found.a[: written[0]], found.b[: written[0]])))
            return kept

        return [kept for piece in spread(run, len(rows), least=_QUERIES_FOR_A_THREAD) for kept in piece]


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
