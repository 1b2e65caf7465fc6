"""Finds the pairs of envelopes that overlap, without visiting the pairs that are far apart."""

from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.kernels.bits import as_int, lowest_bit
from detect_eval.kernels.boxes import Boxes, Corners, Pairs, corners
from detect_eval.kernels.runtime import Kernel

FAN = 64  # children of a node, each of them one bit of a mask
_ANY_CLASS = -1
_BANDS = 32
_FEW = 24  # in an image: so many shapes are tested sooner than a grid is laid
SETS = 5 * _BANDS
_BITS = (np.uint64(1) << np.arange(FAN, dtype=np.uint64)).view(np.int64)
_FAR = 1e300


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
    inset: float = 0.0  # the share of the width and height that is taken from every side


class Tree(NamedTuple):
    """Room for one image: its shapes, then nodes that each cover up to ``FAN`` of the level before, then the root.

    A node lays a grid over its envelope. For each band of that, it has the children whose left side is in or before
    the band, those whose right side is in or after it, and the same down. So four words rule out most children.
    """

    sides: Floats  # four for each
    label: Ints
    first: Ints  # a node's first child, or a shape's row
    waiting: Ints  # the nodes that a query has yet to open
    density: Floats  # for each node, the bands to a unit across and down
    children: Ints  # ``SETS`` for each node: by band for each side, and then by class


def _band(place: float, origin: float, density: float) -> int:
    """It never falls as the place rises."""
    band = (place - origin) * density
    band = band if band > 0 else 0.0
    return int(band if band < _BANDS - 1 else _BANDS - 1.0) & _BANDS - 1


def _unsigned(index: int) -> int:
    """So that the compiler knows that it does not count from the end."""
    return index & 0xFFFFFFFFFF


def _add_node(tree: Tree, node: int, leaves: int, first: int, last: int) -> None:
    sides, own = tree.sides, _unsigned(node - leaves)
    sets = tree.children[SETS * own : SETS * own + SETS]
    tree.label[node], tree.first[node], of_any_class = _ANY_CLASS, first, 0
    for child in range(first, last):
        of_any_class |= _BITS[child - first] if tree.label[child] < 0 else 0
    for place in range(4 * _BANDS, SETS):
        sets[place] = of_any_class
    for child in range(first, last):
        sets[4 * _BANDS + (tree.label[child] & _BANDS - 1)] |= _BITS[child - first]
    for axis in range(2):
        near, far = _FAR, -_FAR
        for child in range(first, last):
            near, far = min(near, sides[4 * child + axis]), max(far, sides[4 * child + axis + 2])
        sides[4 * node + axis], sides[4 * node + axis + 2] = near, far
        if leaves <= _FEW:
            continue
        density = tree.density[2 * own + axis] = _BANDS / max(far - near, 1e-200)
        begun, unfinished = axis * _BANDS, (axis + 2) * _BANDS
        for band in range(_BANDS):
            sets[begun + band] = sets[unfinished + band] = 0
        for child in range(first, last):
            sets[begun + _band(sides[4 * child + axis], near, density)] |= _BITS[child - first]
            sets[unfinished + _band(sides[4 * child + axis + 2], near, density)] |= _BITS[child - first]
        for band in range(1, _BANDS):
            sets[begun + band] |= sets[begun + band - 1]
            sets[unfinished + _BANDS - 1 - band] |= sets[unfinished + _BANDS - band]


def _build(tree: Tree, index: Index, rows: Ints) -> int:
    """Returns the root."""
    for leaf in range(len(rows)):
        row, sides, at = rows[leaf], tree.sides, _unsigned(4 * leaf)
        sides[at], sides[at + 1], sides[at + 2], sides[at + 3] = corners(index.envelopes, row)
        tree.label[leaf], tree.first[leaf] = index.label[row], row
    level, nodes = 0, len(rows)
    while True:
        above = nodes
        for first in range(level, max(above, 1), FAN):
            _add_node(tree, nodes, len(rows), _unsigned(first), min(first + FAN, above))
            nodes += 1
        if nodes == above + 1:
            return above
        level = above


def _children_near(tree: Tree, node: int, leaves: int, box: Corners, label: int) -> int:
    """One bit a child."""
    own, sets = _unsigned(node - leaves), tree.children
    if leaves <= _FEW:
        return as_int(sets[4 * _BANDS + (label & _BANDS - 1)])
    left, top, across, down = (
        tree.sides[4 * node],
        tree.sides[4 * node + 1],
        tree.density[2 * own],
        tree.density[2 * own + 1],
    )
    at = SETS * own
    begun = sets[at + _band(box[2], left, across)] & sets[at + _BANDS + _band(box[3], top, down)]
    unfinished = sets[at + 2 * _BANDS + _band(box[0], left, across)] & sets[at + 3 * _BANDS + _band(box[1], top, down)]
    return as_int(begun & unfinished & sets[at + 4 * _BANDS + (label & _BANDS - 1)])


def _inset(near: float, far: float, share: float) -> float:
    """Less far more than rounding could add."""
    return max(share * (far - near) - 1e-9 * (abs(near) + abs(far)), 0.0) if share else 0.0


def _meets(tree: Tree, child: int, box: Corners, label: int) -> int:
    sides, at = tree.sides, 4 * child
    across, down = (sides[at] < box[2]) & (box[0] < sides[at + 2]), (sides[at + 1] < box[3]) & (box[1] < sides[at + 3])
    return int(across & down & ((tree.label[child] == label) | (tree.label[child] < 0)))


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
        across, down = _inset(left, right, queries.inset) - margin, _inset(top, bottom, queries.inset) - margin
        box = left + across, top + down, right - across, bottom - down
        # A few nodes each span most of the image, so the root would rule none out.
        lowest, waiting = (leaves, root - leaves) if FAN < leaves <= 4 * FAN else (root, min(leaves, 1))
        for place in range(waiting):
            tree.waiting[place] = lowest + place
        label = queries.label[query]
        while waiting:
            waiting -= 1
            node = _unsigned(tree.waiting[waiting])
            mask, first = _children_near(tree, node, leaves, box, label), _unsigned(tree.first[node])
            while mask:
                bit = lowest_bit(mask) & FAN - 1
                child, mask = first + bit, mask ^ as_int(_BITS[bit])
                if first < leaves:
                    found.a[_unsigned(pairs)], found.b[_unsigned(pairs)] = query, tree.first[child]
                    pairs += _meets(tree, child, box, label)
                else:
                    tree.waiting[waiting] = child
                    waiting += _meets(tree, child, box, label)
        served += 1
    written[0] = pairs
    return served
