"""Lists the pairs of shapes whose envelopes overlap. No image's full matrix is ever built."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data import ragged
from detect_eval.data.ordering import grouped, ranked
from detect_eval.kernels.boxes import Boxes, Pairs
from detect_eval.kernels.search import FAN, SETS, Index, Queries, Tree, find_candidates
from detect_eval.kernels.threads import spread

Kept = TypeVar("Kept")

_QUERIES_FOR_A_THREAD = 5_000
_BUFFERED_PAIRS = 1 << 16
_WORTH_SORTING = 4 * FAN


class CandidateSearch:
    """An index of one side's envelopes, to be searched with the other's."""

    def __init__(self, envelopes: Boxes, image: Ints, label: Ints, image_count: int) -> None:
        order, starts = grouped(image, image_count)
        self.sizes = np.diff(starts)
        self.largest = int(self.sizes.max(initial=0))
        if self.largest >= _WORTH_SORTING:
            order = _in_tiles(envelopes, image, starts)
        self._index = Index(envelopes, np.ascontiguousarray(label), order, starts)

    def find(self, queries: Queries, rows: Ints, keep: Callable[[Pairs], Kept]) -> list[Kept]:
        """What ``keep`` makes of each batch of pairs: the queries in the order of ``rows``, and the shapes they meet.

        A batch lies in a buffer, which the next one overwrites.
        """
        nodes = self.largest // (FAN - 1) + 8
        entries = self.largest + nodes

        def run(start: int, stop: int) -> list[Kept]:
            label, first, waiting = np.empty((3, entries), np.int64)
            tree = Tree(
                np.empty(4 * entries), label, first, waiting, np.empty(2 * nodes), np.empty(SETS * nodes, np.int64)
            )
            found, written = Pairs(*np.empty((2, _BUFFERED_PAIRS + 2 * self.largest), np.int64)), np.zeros(1, np.int64)
            kept: list[Kept] = []
            while start < stop or not kept:
                start += find_candidates(self._index, queries, rows[start:stop], tree, found, written)
                kept.append(keep(Pairs(found.a[: written[0]], found.b[: written[0]])))
            return kept

        return [kept for piece in spread(run, len(rows), least=_QUERIES_FOR_A_THREAD) for kept in piece]


def _in_tiles(envelopes: Boxes, image: Ints, starts: Ints) -> Ints:
    """The rows by image, then in upright strips, then down each strip. So a node's children are neighbours.

    This is the sort-tile-recursive packing of Leutenegger, Lopez and Edgington, by the top left corners.
    """
    sizes = np.diff(starts)
    per_strip = FAN * np.ceil(np.sqrt(np.maximum(sizes, 1) / FAN)).astype(np.int64)
    first_strips = ragged.starts_of(-(-sizes // per_strip))
    across, owner = ranked(envelopes.numbers[:, 0], image, len(sizes)).order, ragged.owners(starts)
    strip = np.empty_like(across)
    strip[across] = first_strips[owner] + (np.arange(len(image)) - starts[owner]) // per_strip[owner]
    return ranked(envelopes.numbers[:, 1], strip, int(first_strips[-1])).order
