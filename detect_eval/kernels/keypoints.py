"""Poses: the box around their points, and how far two lie apart. A pose is a row of x, y, v, x, y, v and so on."""

from typing import NamedTuple

from detect_eval.arrays import Bools, FloatGrid, Floats, Ints
from detect_eval.kernels.boxes import Pairs
from detect_eval.kernels.runtime import Kernel

_FAR = 1e300


class Targets(NamedTuple):
    """The objects that poses are measured against."""

    points: FloatGrid
    labelled: Ints  # how many of its points are
    room: FloatGrid  # xyxy, which stands for each point of an object that has none labelled
    stretch: FloatGrid  # the pixels to a unit, across and down
    area: Floats  # above 0
    variances: Floats  # of each point


@Kernel
def enclose_poses(points: FloatGrid, above: float, corners: FloatGrid, checksums: Floats) -> int:
    """Write xyxy around each pose's points whose v is above the bound. Returns how many poses have none such."""
    empty = 0
    for row in range(len(checksums)):
        left, top, right, bottom, checksum = _FAR, _FAR, -_FAR, -_FAR, 0.0
        for point in range(points.shape[1] // 3):
            x, y = points[row, 3 * point], points[row, 3 * point + 1]
            if points[row, 3 * point + 2] > above:
                left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
                checksum += (x + 0.7548776662466927 * y) * (point + 1.324717957244746)
        corners[row, 0], corners[row, 1], corners[row, 2], corners[row, 3] = left, top, right, bottom
        checksums[row] = checksum
        empty += int(left > right)
    return empty


def _squared_distance(poses: FloatGrid, a: int, targets: Targets, b: int, point: int) -> float:
    x, y = poses[a, 3 * point], poses[a, 3 * point + 1]
    if targets.labelled[b]:
        across, down = x - targets.points[b, 3 * point], y - targets.points[b, 3 * point + 1]
    else:
        across = max(targets.room[b, 0] - x, 0.0) + max(x - targets.room[b, 2], 0.0)
        down = max(targets.room[b, 1] - y, 0.0) + max(y - targets.room[b, 3], 0.0)
    across, down = across * targets.stretch[b, 0], down * targets.stretch[b, 1]
    return float(across * across + down * down)


def _counts(targets: Targets, b: int, point: int) -> bool:
    return bool((targets.points[b, 3 * point + 2] > 0) | (targets.labelled[b] == 0))


@Kernel
def point_exponents(poses: FloatGrid, targets: Targets, pairs: Pairs, exponents: Floats) -> None:
    """Write the log of the similarity of each point that counts, pair after pair. There must be room for one more.

    The steps are in the order of the COCO API, so they round alike.
    """
    written = 0
    for pair in range(len(pairs.a)):
        a, b = pairs.a[pair], pairs.b[pair]
        for point in range(len(targets.variances)):
            squared = _squared_distance(poses, a, targets, b, point)
            exponents[written] = squared / targets.variances[point] / targets.area[b] * -0.5
            written += int(_counts(targets, b, point))


@Kernel
def mark_near(poses: FloatGrid, targets: Targets, pairs: Pairs, exponent: float, is_near: Bools) -> None:
    """Whether any point that counts has a similarity of exp(-exponent) or more."""
    for pair in range(len(pairs.a)):
        a, b, near = pairs.a[pair], pairs.b[pair], False
        most = 2 * exponent * targets.area[b]
        for point in range(len(targets.variances)):
            squared = _squared_distance(poses, a, targets, b, point)
            near |= _counts(targets, b, point) & (squared <= most * targets.variances[point])
        is_near[pair] = near
