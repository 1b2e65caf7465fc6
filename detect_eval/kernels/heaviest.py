"""Chooses the pairs of greatest total weight from a list of edges, by shortest augmenting paths.

A row may stay without a pair at no cost, so a search keeps to its row's connected group, and sees little of it.
"""

from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.kernels.runtime import Kernel


class Weighted(NamedTuple):
    """Edges by rising row. One whose weight is 0 is none."""

    row: Ints
    column: Ints
    weight: Floats
    starts: Ints  # of each row's edges


class Assignment(NamedTuple):
    """The pairs so far, the dual values that prove them best, and room for a search."""

    holding: Ints  # each row's edge, or -1
    profit: Floats
    held: Ints  # each column's edge, or -1
    price: Floats
    distance: Floats
    via: Ints
    reached: Ints

    @staticmethod
    def empty(rows: int, columns: int) -> "Assignment":
        search = np.full(columns, np.inf), np.empty(columns, np.int64), np.empty(columns, np.int64)
        return Assignment(np.full(rows, -1), np.zeros(rows), np.full(columns, -1), np.zeros(columns), *search)


def _reach_from(edges: Weighted, pairs: Assignment, row: int, start: float, limit: float, count: int) -> int:
    """Adds the columns that the row reaches within the limit to the ``count`` so far."""
    for edge in range(edges.starts[row], edges.starts[row + 1]):
        column = edges.column[edge]
        distance = start + max(pairs.profit[row] + pairs.price[column] - edges.weight[edge], 0.0)
        if edges.weight[edge] > 0 and distance < min(limit, pairs.distance[column]):
            if pairs.distance[column] == np.inf:
                pairs.reached[count] = column
                count += 1
            pairs.distance[column], pairs.via[column] = distance, edge
    return count


def _nearest(pairs: Assignment, first: int, count: int) -> int:
    """Moves the nearest of the reached columns from ``first`` on to that place. A free one wins a tie."""
    best = first
    for place in range(first + 1, count):
        ours, theirs = pairs.distance[pairs.reached[place]], pairs.distance[pairs.reached[best]]
        if ours < theirs or (ours == theirs and pairs.held[pairs.reached[place]] < 0):
            best = place
    pairs.reached[first], pairs.reached[best] = pairs.reached[best], pairs.reached[first]
    return int(pairs.reached[first])


def add_row(edges: Weighted, pairs: Assignment, root: int) -> None:
    """The path from the row ends at a free column, or at the row that loses least by going without."""
    for edge in range(edges.starts[root], edges.starts[root + 1]):
        pairs.profit[root] = max(pairs.profit[root], edges.weight[edge] - pairs.price[edges.column[edge]])
    length, end, settled = pairs.profit[root], -1, 0
    count = _reach_from(edges, pairs, root, 0.0, length, 0)
    while settled < count:
        column = _nearest(pairs, settled, count)
        distance = pairs.distance[column]
        if distance >= length:
            break
        if pairs.held[column] < 0:
            length, end = distance, column
            break
        row, settled = edges.row[pairs.held[column]], settled + 1
        if distance + pairs.profit[row] < length:
            length, end = distance + pairs.profit[row], column
        count = _reach_from(edges, pairs, row, distance, length, count)

    pairs.profit[root] -= length
    for place in range(count):
        column = pairs.reached[place]
        if place < settled:
            pairs.price[column] += length - pairs.distance[column]
            pairs.profit[edges.row[pairs.held[column]]] -= length - pairs.distance[column]
        pairs.distance[column] = np.inf
    if end >= 0 and pairs.held[end] >= 0:
        pairs.holding[edges.row[pairs.held[end]]] = -1
    while end >= 0:
        edge = pairs.via[end]
        given_up = pairs.holding[edges.row[edge]]
        pairs.held[end] = pairs.holding[edges.row[edge]] = edge
        end = edges.column[given_up] if given_up >= 0 else -1


@Kernel
def take_heaviest(edges: Weighted, pairs: Assignment) -> None:
    for row in range(len(pairs.holding)):
        add_row(edges, pairs, row)
