"""Finds the pairs of envelopes that overlap, without visiting the pairs that are far apart."""

from typing import NamedTuple

from detect_eval.arrays import FloatGrid, Ints
from detect_eval.kernels.bits import lowest_bit
from detect_eval.kernels.boxes import Boxes, Corners, Pairs, corners
from detect_eval.kernels.runtime import Kernel

FAN = 64  # children of a node, each of them one bit of a mask
_ANY_CLASS = -1


class Index(NamedTuple):
    envelopes: Boxes
    label: Ints  # below 0 for a shape that meets every class
    order: Ints  # the rows by image; in a crowded one, with neighbours together
    starts: Ints


class Queries(NamedTuple):
    envelopes: Boxes
    label: Ints
    image: Ints
    margin: float  # added on every side


class Tree(NamedTuple):
    """Room for one image: its shapes, then nodes that each cover up to ``FAN`` of the level before, then the root."""

    sides: FloatGrid  # four rows, which suits vectors
    label: Ints
    first: Ints  # a node's first child, or a shape's row
    last: Ints
    waiting: Ints  # the nodes that a query has yet to open


def _add_node(tree: Tree, node: int, first: int, last: int) -> None:
    tree.label[node], tree.first[node], tree.last[node] = _ANY_CLASS, first, last
    for axis in range(2):
        near, far = tree.sides[axis, first], tree.sides[axis + 2, first]
        for child in range(first, last):
            near, far = min(near, tree.sides[axis, child]), max(far, tree.sides[axis + 2, child])
        tree.sides[axis, node], tree.sides[axis + 2, node] = near, far


def _build(tree: Tree, index: Index, rows: Ints) -> int:
    """Returns the root."""
    for leaf in range(len(rows)):
        row, sides = rows[leaf], tree.sides
        sides[0, leaf], sides[1, leaf], sides[2, leaf], sides[3, leaf] = corners(index.envelopes, row)
        tree.label[leaf], tree.first[leaf] = index.label[row], row
    level, nodes = 0, len(rows)
    while nodes - level > FAN:
        above = nodes
        for first in range(level, above, FAN):
            _add_node(tree, nodes, first, min(first + FAN, above))
            nodes += 1
        level = above
    tree.first[nodes], tree.last[nodes] = level, nodes
    return nodes


def _children_met(tree: Tree, node: int, box: Corners, label: int) -> int:
    """One bit a child. There is no branch, and no index that could be negative, so that it compiles to vectors."""
    first, mask = max(tree.first[node], 0), 0
    for bit in range(tree.last[node] - first):
        child, sides = first + bit, tree.sides
        across = (sides[0, child] < box[2]) & (box[0] < sides[2, child])
        down = (sides[1, child] < box[3]) & (box[1] < sides[3, child])
        mask |= int(across & down & ((tree.label[child] == label) | (tree.label[child] < 0))) << bit
    return mask


@Kernel
def find_candidates(index: Index, queries: Queries, rows: Ints, tree: Tree, found: Pairs, written: Ints) -> int:
    """Write each of the queries' ``rows`` with the shapes of its image and class that it meets, while there is room.

    The rows of an image should be together. Returns how many were served; the number of pairs is ``written[0]``.
    """
    served, pairs, image, leaves, root, margin = 0, 0, -1, 0, 0, queries.margin
    for query in rows:
        if queries.image[query] != image:
            image = queries.image[query]
            leaves = index.starts[image + 1] - index.starts[image]
            root = _build(tree, index, index.order[index.starts[image] : index.starts[image + 1]])
        if pairs + leaves > len(found.a):
            break
        left, top, right, bottom = corners(queries.envelopes, query)
        box = left - margin, top - margin, right + margin, bottom + margin
        tree.waiting[0], waiting = root, 1
        while waiting:
            waiting -= 1
            node = tree.waiting[waiting]
            mask, first = _children_met(tree, node, box, queries.label[query]), tree.first[node]
            while mask:
                child, mask = first + lowest_bit(mask), mask ^ 1 << lowest_bit(mask)
                if first < leaves:
                    found.a[pairs], found.b[pairs] = query, tree.first[child]
                    pairs += 1
                else:
                    tree.waiting[waiting] = child
                    waiting += 1
        served += 1
    written[0] = pairs
    return served
