"""Finds the pairs of envelopes that overlap, without visiting the pairs that are far apart."""

from typing import NamedTuple

from detect_eval.arrays import Floats, Ints
from detect_eval.kernels.runtime import Kernel, helper

BLOCK = 16


class Index(NamedTuple):
    """Envelopes sorted by image, and above them a tree in which each node covers ``BLOCK`` of the level below."""

    nodes: Floats  # all the levels, the envelopes themselves first
    level_starts: Ints
    image_starts: Ints
    label: Ints  # below 0 for a shape that meets every class


@helper
def _meets(nodes: Floats, node: int, envelopes: Floats, query: int) -> bool:
    # No short circuit: these outcomes are too random for a branch predictor.
    meets: bool = (
        (nodes[node, 0] < envelopes[query, 2])
        & (envelopes[query, 0] < nodes[node, 2])
        & (nodes[node, 1] < envelopes[query, 3])
        & (envelopes[query, 1] < nodes[node, 3])
    )
    return meets


@helper
def _skippable(index: Index, row: int, envelopes: Floats, query: int) -> int:
    """The length of the largest block that starts at ``row`` and lies clear of the query, or 0."""
    skippable, span = 0, BLOCK
    for level in range(1, len(index.level_starts)):
        if row % span != 0 or _meets(index.nodes, index.level_starts[level] + row // span, envelopes, query):
            break
        skippable, span = span, span * BLOCK
    return skippable


@Kernel
def find_candidates(
    index: Index, envelopes: Floats, image: Ints, label: Ints, start: int, stop: int, queries: Ints, rows: Ints
) -> tuple[int, int]:
    """Write each query with the rows of its image and class that it meets, while there is room.

    Returns the first query not yet served, and the number of pairs written.
    """
    found = 0
    for query in range(start, stop):
        row, end = index.image_starts[image[query]], index.image_starts[image[query] + 1]
        if found + end - row > len(rows):
            return query, found
        while row < end:
            if row % BLOCK == 0 and end - row >= BLOCK:
                skippable = _skippable(index, row, envelopes, query)
                if skippable:
                    row += skippable
                    continue
            same_class = index.label[row] == label[query] or index.label[row] < 0
            if same_class and _meets(index.nodes, row, envelopes, query):
                queries[found], rows[found] = query, row
                found += 1
            row += 1
    return stop, found
