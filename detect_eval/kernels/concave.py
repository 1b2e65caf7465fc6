"""Areas of intersection between outlines of any form, by a sweep over their edges from left to right.

Above each x a shape is a signed sum of its edges. So the area that two shapes share is a signed sum of the areas
between each edge of one and each edge of the other. That sum is continuous in the vertices, so shared edges and
corners are no special case.
"""

from typing import NamedTuple

from detect_eval.arrays import Bools, FloatGrid, Floats, Ints
from detect_eval.kernels.boxes import Boxes, Pairs, corners, overlap_of
from detect_eval.kernels.convex import DEFERRED
from detect_eval.kernels.runtime import Kernel

# An edge is a row of numbers: its left end and its right end, then two that depend on its use.
EDGE_NUMBERS = 6
_LEFT, _LEFT_Y, _RIGHT, _RIGHT_Y = 0, 1, 2, 3
_SLOPE, _SIGN = 4, 5
_OWN, _NEXT = 4, 5

# Past so many pairs of edges for each edge, as on a comb, Shapely's index is quicker.
_MOST_STEPS_AN_EDGE = 300
_MOST_PARTS = 100
_ROUNDING, _LAST_DIGITS, _MOST_ERROR = 2e-14, 1e-15, 1e-10
# Thresholds have up to four decimals, or are thirds. Areas between points of a grid are mostly such parts of a cell.
_THRESHOLDS, _PARTS_OF_A_CELL = 30_000, 16


class Rings(NamedTuple):
    """A record without any is a box."""

    vertices: FloatGrid
    starts: Ints  # into the vertices
    is_hole: Bools
    first: Ints  # each record's first ring
    last: Ints  # and the one after its last


class Outlined(NamedTuple):
    """Shapes whose rings do not cross, and whose parts do not overlap."""

    rings: Rings
    envelopes: Boxes
    area: Floats
    fingerprint: Ints


class Sweep(NamedTuple):
    """Room for one shape's edges."""

    edges: FloatGrid
    left: Floats  # their left ends, rising
    order: Ints  # and their rows


def _signed_area(rings: Rings, ring: int) -> float:
    """Summed as GEOS does, so that a size at the end of a range falls on the same side."""
    points, twice = rings.vertices[rings.starts[ring] : rings.starts[ring + 1]], 0.0
    for i in range(1, len(points)):
        following = i + 1 if i + 1 < len(points) else 0
        twice += (points[i, 0] - points[0, 0]) * (points[i - 1, 1] - points[following, 1])
    return twice / 2


def _put(edges: FloatGrid, edge: int, x: float, y: float, next_x: float, next_y: float) -> None:
    is_forward = x < next_x
    edges[edge, _LEFT], edges[edge, _LEFT_Y] = min(x, next_x), y if is_forward else next_y
    edges[edge, _RIGHT], edges[edge, _RIGHT_Y] = max(x, next_x), next_y if is_forward else y


def _sort(sweep: Sweep, count: int) -> None:
    """Shell's sort."""
    left, order, gap = sweep.left, sweep.order, 1
    for edge in range(count):
        left[edge], order[edge] = sweep.edges[edge, _LEFT], edge
    while 16 * gap < count:
        gap = 3 * gap + 1
    while gap:
        for unsorted in range(gap, count):
            x, edge, place = left[unsorted], order[unsorted], unsorted
            while place >= gap and left[place - gap] > x:
                left[place], order[place] = left[place - gap], order[place - gap]
                place -= gap
            left[place], order[place] = x, edge
        gap //= 3


def _side(edge: Floats, x: float, y: float) -> int:
    """0 where rounding leaves it open."""
    up = (edge[_RIGHT] - edge[_LEFT]) * (y - edge[_LEFT_Y])
    across = (edge[_RIGHT_Y] - edge[_LEFT_Y]) * (x - edge[_LEFT])
    doubt = _ROUNDING * (abs(up) + abs(across))
    return int(up - across > doubt) - int(across - up > doubt)


def _is_beside(edge: Floats, other: Floats) -> bool:
    return _side(edge, other[_LEFT], other[_LEFT_Y]) * _side(edge, other[_RIGHT], other[_RIGHT_Y]) > 0


def _may_touch(edge: Floats, other: Floats) -> bool:
    """Of two that share some x. Where neighbours double back, one of them touches a third."""
    is_above = min(edge[_LEFT_Y], edge[_RIGHT_Y]) > max(other[_LEFT_Y], other[_RIGHT_Y])
    is_below = max(edge[_LEFT_Y], edge[_RIGHT_Y]) < min(other[_LEFT_Y], other[_RIGHT_Y])
    if is_above | is_below | (edge[_NEXT] == other[_OWN]) | (other[_NEXT] == edge[_OWN]):
        return False
    return not (_is_beside(edge, other) or _is_beside(other, edge))


def _none_touch(sweep: Sweep, count: int) -> bool:
    _sort(sweep, count)
    steps = 0
    for place in range(count):
        edge = sweep.edges[sweep.order[place]]
        for later in range(place + 1, count):
            if sweep.left[later] > edge[_RIGHT]:
                break
            steps += 1
            if steps > _MOST_STEPS_AN_EDGE * count or _may_touch(edge, sweep.edges[sweep.order[later]]):
                return False
    return True


def _may_be_inside(edges: FloatGrid, x: float, y: float) -> bool:
    is_inside = False
    for row in range(len(edges)):
        if edges[row, _LEFT] <= x < edges[row, _RIGHT]:
            side = _side(edges[row], x, y)
            if side == 0:
                return True
            is_inside ^= side > 0
    return is_inside


def _plain_area(rings: Rings, row: int, sweep: Sweep) -> float:
    edges, count, area = sweep.edges, 0, 0.0
    if rings.last[row] - rings.first[row] > _MOST_PARTS:
        return DEFERRED
    for ring in range(rings.first[row], rings.last[row]):
        points, first, spread = rings.vertices[rings.starts[ring] : rings.starts[ring + 1]], count, 0.0
        for i in range(len(points)):
            x, y, next_x, next_y = points[i - 1, 0], points[i - 1, 1], points[i, 0], points[i, 1]
            if x != next_x or y != next_y:
                _put(edges, count, x, y, next_x, next_y)
                edges[count, _OWN], edges[count, _NEXT] = count, count + 1
                spread += abs((x - points[0, 0]) * (next_y - y)) + abs((y - points[0, 1]) * (next_x - x))
                count += 1
        own = abs(_signed_area(rings, ring))
        if rings.is_hole[ring] or not own > _ROUNDING * spread:
            return DEFERRED
        edges[count - 1, _NEXT], area = first, area + own
        # Rings that do not touch overlap only if one lies wholly in another.
        for other in range(rings.first[row], ring):
            corner = rings.vertices[rings.starts[other]]
            if _may_be_inside(edges[first:count], corner[0], corner[1]):
                return DEFERRED
        if _may_be_inside(edges[:first], points[0, 0], points[0, 1]):
            return DEFERRED
    return area if _none_touch(sweep, count) else DEFERRED


@Kernel
def measure_outlines(rings: Rings, rows: Ints, sweep: Sweep, area: Floats) -> None:
    """Write each row's area, or ``DEFERRED`` if it has a hole or may need repair."""
    for row in rows:
        area[row] = _plain_area(rings, row, sweep)


def _add_edge(edges: FloatGrid, count: int, ends: tuple[float, float, float, float], sign: float) -> None:
    x, y, next_x, next_y = ends
    _put(edges, count, x, y, next_x, next_y)
    edges[count, _SLOPE], edges[count, _SIGN] = (next_y - y) / (next_x - x), sign if x < next_x else -sign


def _load(shapes: Outlined, row: int, left: float, right: float, sweep: Sweep) -> int:
    """Sort the edges that reach between these two x, and return their number. The sign tells which side is inside."""
    rings, count = shapes.rings, 0
    if rings.first[row] == rings.last[row]:
        near, top, far, bottom = corners(shapes.envelopes, row)
        _add_edge(sweep.edges, 0, (near, top, far, top), -1.0)
        _add_edge(sweep.edges, 1, (near, bottom, far, bottom), 1.0)
        count = 2
    for ring in range(rings.first[row], rings.last[row]):
        points = rings.vertices[rings.starts[ring] : rings.starts[ring + 1]]
        sign = 1.0 if (_signed_area(rings, ring) > 0) != rings.is_hole[ring] else -1.0
        for i in range(len(points)):
            x, next_x = points[i - 1, 0], points[i, 0]
            if (x != next_x) & (min(x, next_x) < right) & (max(x, next_x) > left):
                _add_edge(sweep.edges, count, (x, points[i - 1, 1], next_x, points[i, 1]), sign)
                count += 1
    _sort(sweep, count)
    return count


def _between(edge: Floats, later: Floats) -> float:
    """Twice the area between an edge and one that begins within its stretch of x."""
    width = min(edge[_RIGHT], later[_RIGHT]) - later[_LEFT]
    first: float = (edge[_LEFT_Y] - later[_LEFT_Y]) + (later[_LEFT] - edge[_LEFT]) * edge[_SLOPE]
    last: float = first + width * (edge[_SLOPE] - later[_SLOPE])
    gaps = abs(first) + abs(last)
    twice: float = width * (gaps if first * last >= 0 else (first * first + last * last) / gaps)
    return twice


def _swept(ours: Sweep, count: int, theirs: Sweep, other_count: int) -> tuple[float, float]:
    """Four times the shared area, and the sum of its terms' sizes; or a negative sum if there are too many."""
    total = size = 0.0
    place = other_place = 0
    steps = _MOST_STEPS_AN_EDGE * (count + other_count)
    while place < count and other_place < other_count:
        if ours.left[place] <= theirs.left[other_place]:
            edge, others, later, end = ours.edges[ours.order[place]], theirs, other_place, other_count
            place += 1
        else:
            edge, others, later, end = theirs.edges[theirs.order[other_place]], ours, place, count
            other_place += 1
        while later < end and others.left[later] < edge[_RIGHT]:
            other = others.edges[others.order[later]]
            twice = _between(edge, other)
            total, size = total - twice * edge[_SIGN] * other[_SIGN], size + twice
            later, steps = later + 1, steps - 1
        if steps < 0:
            return 0.0, -1.0
    return total, size


def _off_the_grid(value: float, parts: int) -> float:
    """What it has more than the nearest of so many parts of 1."""
    return value - int(value * parts + 0.5) / parts if value < 1e12 else 0.0


def _shared(a: Outlined, i: int, b: Outlined, j: int, is_crowd: bool, ours: Sweep, theirs: Sweep) -> float:
    p, q = corners(a.envelopes, i), corners(b.envelopes, j)
    left, right, top, bottom = max(p[0], q[0]), min(p[2], q[2]), min(p[1], q[1]), max(p[3], q[3])
    if left >= right or max(p[1], q[1]) >= min(p[3], q[3]):
        return 0.0
    count, other_count = _load(a, i, left, right, ours), _load(b, j, left, right, theirs)
    # A fixed order makes the result symmetric to the last digit.
    if a.fingerprint[i] > b.fingerprint[j]:
        ours, count, theirs, other_count = theirs, other_count, ours, count
    total, size = _swept(ours, count, theirs, other_count)
    smaller, larger = float(min(a.area[i], b.area[j])), float(max(a.area[i], b.area[j]))
    shared, error = total / 4, _ROUNDING * (size / 4 + (right - left) * (bottom - top))
    if size < 0 or not error < _MOST_ERROR * smaller:
        return DEFERRED
    if shared <= error:
        return 0.0
    if shared >= larger - error and a.fingerprint[i] == b.fingerprint[j]:
        return larger
    # Equal overlaps must stay equal, where one shape lies in the other or all lies on a grid.
    if shared >= smaller - error:
        shared = smaller
    elif abs(_off_the_grid(shared, _PARTS_OF_A_CELL)) <= error:
        shared -= _off_the_grid(shared, _PARTS_OF_A_CELL)
    if is_crowd and shared == a.area[i]:
        return shared
    # Shapely rounds each crossing to the digits of the coordinates.
    reach = max(abs(left), abs(right), abs(top), abs(bottom))
    error += _LAST_DIGITS * reach * (right - left + bottom - top)
    overlap = overlap_of(shared, a.area[i], b.area[j], is_crowd)
    may_tie = abs(_off_the_grid(overlap, _THRESHOLDS)) * (a.area[i] if is_crowd else larger) <= 4 * error
    return DEFERRED if may_tie else shared


@Kernel
def intersect_outlines(
    a: Outlined, b: Outlined, pairs: Pairs, crowds: Bools, ours: Sweep, theirs: Sweep, out: Floats
) -> None:
    """Write the area that each pair shares, where that is ``DEFERRED``.

    It stays so where the last digits could decide at a threshold, since Shapely's are the reference.
    """
    for pair in range(len(out)):
        if out[pair] == DEFERRED:
            i, j = pairs.a[pair], pairs.b[pair]
            out[pair] = _shared(a, i, b, j, crowds[j], ours, theirs)
