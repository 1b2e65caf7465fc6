"""Areas of intersection between boxes and convex polygons."""

from typing import Annotated, NamedTuple

from detect_eval.arrays import FloatGrid, Floats, Ints
from detect_eval.kernels.boxes import Boxes, Pairs, box_intersection, corners
from detect_eval.kernels.runtime import Kernel

# The kinds of shape.
EMPTY, BOX, CONVEX, GENERAL = 0, 1, 2, 3

# Written in place of an area, for a pair that is left to a slower way.
DEFERRED = -1.0

# Clipping costs the product of the two numbers of vertices. Beyond this, the pair is swept.
MOST_CLIPPING_STEPS = 2048
SCRATCH_SHAPE = (3, 1024, 2)

# An overlap this small a share of the shapes may be nothing but rounding.
_SLIVER = 1e-9


class Solids(NamedTuple):
    """Shapes ready to intersect. A convex one has its vertices turning left, from the least of them."""

    kind: Ints
    envelopes: Boxes
    area: Floats
    first_vertex: Ints
    vertex_count: Ints
    vertices: FloatGrid


def _before(points: Floats, i: int, others: Floats, j: int) -> bool:
    before: bool = points[i, 0] < others[j, 0] or (points[i, 0] == others[j, 0] and points[i, 1] < others[j, 1])
    return before


def _same(points: Floats, i: int, others: Floats, j: int) -> bool:
    same: bool = points[i, 0] == others[j, 0] and points[i, 1] == others[j, 1]
    return same


def _area(ring: Floats, count: int) -> float:
    twice = 0.0
    x, y = ring[0, 0], ring[0, 1]
    for i in range(1, count - 1):
        twice += (ring[i, 0] - x) * (ring[i + 1, 1] - y) - (ring[i + 1, 0] - x) * (ring[i, 1] - y)
    return twice / 2


def _copy_without_repeats(ring: Floats, out: Floats) -> int:
    """Copy the ring from its least vertex on, so that where it started makes no difference."""
    least = 0
    for i in range(len(ring)):
        if _before(ring, i, ring, least):
            least = i
    count = 0
    for step in range(len(ring)):
        i = (least + step) % len(ring)
        if count == 0 or not _same(ring, i, out, count - 1):
            out[count, 0], out[count, 1] = ring[i, 0], ring[i, 1]
            count += 1
    return count - 1 if count > 1 and _same(out, 0, out, count - 1) else count


def _kind_and_winding(ring: Floats, count: int) -> tuple[int, bool]:
    """The ring's kind, and whether it turns right."""
    left = right = doubles_back = slanted = False
    reversals, heading = 0, 0.0
    dx, dy = ring[0, 0] - ring[count - 1, 0], ring[0, 1] - ring[count - 1, 1]
    for i in range(count):
        following = (i + 1) % count
        next_dx, next_dy = ring[following, 0] - ring[i, 0], ring[following, 1] - ring[i, 1]
        turn = dx * next_dy - dy * next_dx
        left, right = left or turn > 0, right or turn < 0
        doubles_back = doubles_back or (turn == 0 and dx * next_dx + dy * next_dy < 0)
        slanted = slanted or (next_dx != 0 and next_dy != 0)
        if next_dx != 0:
            if heading != 0 and (heading > 0) != (next_dx > 0):
                reversals += 1
            heading = next_dx
        dx, dy = next_dx, next_dy
    if not left and not right:
        return EMPTY, False
    # From its least vertex a convex ring goes out and back once. A star turns one way too, but goes round again.
    if (left and right) or doubles_back or reversals > 1:
        return GENERAL, False
    return (CONVEX if slanted else BOX), right


@Kernel
def tidy_rings(given: FloatGrid, rows: Ints, solids: Solids) -> None:
    """Find the kind of each row's ring, and give the convex ones their standard form and their area."""
    for row in rows:
        first = solids.first_vertex[row]
        last = first + solids.vertex_count[row]
        ring = solids.vertices[first:last]
        count = _copy_without_repeats(given[first:last], ring)
        kind, turns_right = _kind_and_winding(ring, count)
        if turns_right:
            for i in range(1, (count + 1) // 2):
                for axis in range(2):
                    ring[i, axis], ring[count - i, axis] = ring[count - i, axis], ring[i, axis]
        if kind == BOX:
            left, top, right, bottom = corners(solids.envelopes, row)
            solids.area[row] = (right - left) * (bottom - top)
        elif kind == CONVEX:
            solids.area[row] = max(_area(ring, count), 0.0)
        solids.kind[row] = EMPTY if kind != GENERAL and solids.area[row] == 0 else kind
        solids.vertex_count[row] = count if solids.kind[row] == CONVEX else 4


def _box_ring(solids: Solids, row: int, out: Floats) -> None:
    left, top, right, bottom = corners(solids.envelopes, row)
    out[0, 0] = out[3, 0] = left
    out[0, 1] = out[1, 1] = top
    out[1, 0] = out[2, 0] = right
    out[2, 1] = out[3, 1] = bottom


def _compare(a: Floats, b: Floats) -> int:
    if len(a) != len(b):
        return len(a) - len(b)
    for i in range(len(a)):
        if not _same(a, i, b, i):
            return -1 if _before(a, i, b, i) else 1
    return 0


def _cut(ring: Floats, count: int, x: float, y: float, dx: float, dy: float, out: Floats) -> int:
    """Keep the part of the ring to the left of the line through (x, y) along (dx, dy)."""
    kept = 0
    last_x, last_y = ring[count - 1, 0], ring[count - 1, 1]
    last_side = dx * (last_y - y) - dy * (last_x - x)
    for i in range(count):
        this_x, this_y = ring[i, 0], ring[i, 1]
        side = dx * (this_y - y) - dy * (this_x - x)
        if (side > 0 and last_side < 0) or (side < 0 and last_side > 0):
            # Dividing last keeps a crossing exact where it falls on whole numbers.
            out[kept, 0] = last_x + (this_x - last_x) * last_side / (last_side - side)
            out[kept, 1] = last_y + (this_y - last_y) * last_side / (last_side - side)
            kept += 1
        if side >= 0:
            out[kept, 0], out[kept, 1] = this_x, this_y
            kept += 1
        last_x, last_y, last_side = this_x, this_y, side
    return kept


def _clipped_area(subject: Floats, window: Floats, ring: Floats, spare: Floats) -> float:
    # Working near the origin keeps the digits that large coordinates would use up.
    origin_x, origin_y = subject[0, 0], subject[0, 1]
    count = len(subject)
    for i in range(count):
        ring[i, 0], ring[i, 1] = subject[i, 0] - origin_x, subject[i, 1] - origin_y
    previous = len(window) - 1
    for i in range(len(window)):
        if 2 * count > len(spare):
            return DEFERRED
        dx, dy = window[i, 0] - window[previous, 0], window[i, 1] - window[previous, 1]
        count = _cut(ring, count, window[i, 0] - origin_x, window[i, 1] - origin_y, dx, dy, spare)
        if count < 3:
            return 0.0
        ring, spare, previous = spare, ring, i
    return max(_area(ring, count), 0.0)


def _an_edge_separates(a: Floats, b: Floats) -> bool:
    for i in range(len(a)):
        following = (i + 1) % len(a)
        dx, dy = a[following, 0] - a[i, 0], a[following, 1] - a[i, 1]
        reaches_in = False
        for j in range(len(b)):
            reaches_in = reaches_in or dx * (b[j, 1] - a[i, 1]) > dy * (b[j, 0] - a[i, 0])
        if not reaches_in:
            return True
    return False


def _convex_intersection(a: Floats, b: Floats, larger_area: float, scratch: Floats) -> float:
    order = _compare(a, b)
    if order == 0:
        return larger_area
    # A fixed order makes the result symmetric to the last digit.
    if order > 0:
        a, b = b, a
    area = _clipped_area(a, b, scratch[1], scratch[2])
    if 0 < area < _SLIVER * larger_area and (_an_edge_separates(a, b) or _an_edge_separates(b, a)):
        return 0.0
    return area


@Kernel
def intersect_pairs(a: Solids, b: Solids, pairs: Pairs, scratch: Annotated[Floats, 3], out: Floats) -> None:
    """Write the area that each pair shares, or ``DEFERRED``."""
    for pair in range(len(out)):
        i, j = pairs.a[pair], pairs.b[pair]
        larger_area = max(a.area[i], b.area[j])
        if a.kind[i] == BOX and b.kind[j] == BOX:
            out[pair] = box_intersection(corners(a.envelopes, i), corners(b.envelopes, j), larger_area)
        elif a.kind[i] == EMPTY or b.kind[j] == EMPTY:
            out[pair] = 0.0
        elif GENERAL in (a.kind[i], b.kind[j]) or a.vertex_count[i] * b.vertex_count[j] > MOST_CLIPPING_STEPS:
            out[pair] = DEFERRED
        else:
            ring_a = a.vertices[a.first_vertex[i] : a.first_vertex[i] + a.vertex_count[i]]
            ring_b = b.vertices[b.first_vertex[j] : b.first_vertex[j] + b.vertex_count[j]]
            if a.kind[i] == BOX:
                ring_a = scratch[0][:4]
                _box_ring(a, i, ring_a)
            elif b.kind[j] == BOX:
                ring_b = scratch[0][:4]
                _box_ring(b, j, ring_b)
            out[pair] = _convex_intersection(ring_a, ring_b, larger_area, scratch)
