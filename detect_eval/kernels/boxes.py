"""Upright boxes: their corners, areas and overlaps."""

from typing import NamedTuple

from detect_eval.arrays import Bools, FloatGrid, Floats, Ints
from detect_eval.kernels.runtime import Kernel

Corners = tuple[float, float, float, float]

_LEAST_FLOAT = 5e-324


class Boxes(NamedTuple):
    """As they were given. Working out the corners again costs less than keeping them."""

    numbers: FloatGrid
    is_xywh: Bools


class Measured(NamedTuple):
    """Shapes by their envelopes and their own areas."""

    envelopes: Boxes
    area: Floats


class Pairs(NamedTuple):
    a: Ints
    b: Ints


def corners(boxes: Boxes, row: int) -> Corners:
    x, y, third, fourth = boxes.numbers[row, 0], boxes.numbers[row, 1], boxes.numbers[row, 2], boxes.numbers[row, 3]
    return (x, y, x + third, y + fourth) if boxes.is_xywh[row] else (x, y, third, fourth)


def box_intersection(a: Corners, b: Corners, larger_area: float) -> float:
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    # (x + w) - x need not be w, which would leave a box a hair short of its own copy.
    is_copy = (a[0] == b[0]) & (a[1] == b[1]) & (a[2] == b[2]) & (a[3] == b[3])
    shared = larger_area if is_copy else width * height
    return shared if min(width, height) > 0 else 0.0


def overlap_of(shared: float, area_a: float, area_b: float, is_share_of_a: bool) -> float:
    whole = area_a if is_share_of_a else area_a + area_b - shared
    # Rounding can leave the part a little larger than the whole.
    return shared / max(whole, shared) if shared > 0 else 0.0


@Kernel
def measure_boxes(boxes: Boxes, area: Floats) -> None:
    for row in range(len(area)):
        width, height = boxes.numbers[row, 2], boxes.numbers[row, 3]
        if not boxes.is_xywh[row]:
            width, height = width - boxes.numbers[row, 0], height - boxes.numbers[row, 1]
        area[row] = width * height


@Kernel
def intersect_boxes(a: Measured, b: Measured, pairs: Pairs, shared: Floats) -> None:
    """Write the area that the envelopes of each pair share."""
    for pair in range(len(shared)):
        i, j = pairs.a[pair], pairs.b[pair]
        shared[pair] = box_intersection(corners(a.envelopes, i), corners(b.envelopes, j), max(a.area[i], b.area[j]))


@Kernel
def divide_by_unions(area_a: Floats, area_b: Floats, is_crowd: Bools, pairs: Pairs, shared: Floats) -> None:
    """Turn each shared area into an IoU, or where b is a crowd, into a share of a."""
    for pair in range(len(shared)):
        i, j = pairs.a[pair], pairs.b[pair]
        shared[pair] = overlap_of(shared[pair], area_a[i], area_b[j], is_crowd[j])


def _lesser(a: float, b: float) -> float:
    """One instruction, which ``min`` is not."""
    return a if a < b else b


def _greater(a: float, b: float) -> float:
    return a if a > b else b


@Kernel
def overlap_every_box(a: Measured, sides: FloatGrid, area: Floats, start: int, stop: int, matrix: FloatGrid) -> None:
    """Write these rows of the matrix of IoU. The other boxes come as four rows of ``sides``, which suits vectors."""
    for i in range(start, stop):
        box, own_area, out = corners(a.envelopes, i), a.area[i], matrix[i]
        for j in range(len(area)):
            width = _greater(_lesser(box[2], sides[2, j]) - _greater(box[0], sides[0, j]), 0.0)
            shared = width * _greater(_lesser(box[3], sides[3, j]) - _greater(box[1], sides[1, j]), 0.0)
            out[j] = shared / _greater(_greater(own_area + area[j] - shared, shared), _LEAST_FLOAT)
        # The care for copies would keep that loop from the vectors that every processor has.
        for j in range(len(area)):
            if sides[0, j] == box[0]:
                other = sides[0, j], sides[1, j], sides[2, j], sides[3, j]
                out[j] = overlap_of(box_intersection(box, other, max(own_area, area[j])), own_area, area[j], False)


def _pixels(box: Corners) -> float:
    return max(box[2] - box[0] + 1, 0.0) * max(box[3] - box[1] + 1, 0.0)


@Kernel
def overlap_inclusively(a: Boxes, b: Boxes, pairs: Pairs, iou: Floats) -> None:
    """Write the IoU of boxes that include their far corners as whole pixels, as in Pascal VOC."""
    for pair in range(len(iou)):
        p, q = corners(a, pairs.a[pair]), corners(b, pairs.b[pair])
        shared = _pixels((max(p[0], q[0]), max(p[1], q[1]), min(p[2], q[2]), min(p[3], q[3])))
        iou[pair] = shared / (_pixels(p) + _pixels(q) - shared)


@Kernel
def mark_far_outside(boxes: Boxes, image: Ints, sizes: FloatGrid, overshoot: float, marks: Bools) -> None:
    """Mark the boxes that lie mostly outside their image, and beyond its border by that share of it."""
    for row in range(len(marks)):
        left, top, right, bottom = corners(boxes, row)
        width, height = sizes[image[row], 0], sizes[image[row], 1]
        across, down = overshoot * width, overshoot * height
        marks[row] = False
        if (left < -across) | (right > width + across) | (top < -down) | (bottom > height + down):
            inside = max(min(right, width) - max(left, 0.0), 0.0) * max(min(bottom, height) - max(top, 0.0), 0.0)
            marks[row] = 2 * inside <= (right - left) * (bottom - top)
