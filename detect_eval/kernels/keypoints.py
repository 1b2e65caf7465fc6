"""Poses: the box around their points, and how far two lie apart. A pose is a row of x, y, v, x, y, v and so on."""

from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bools, FloatGrid, Floats, Ints
from detect_eval.kernels.boxes import Corners, Pairs
from detect_eval.kernels.runtime import Kernel

_FAR, _UNEVEN = 1e300, 0.5**0.5
_AWAY = np.array([_FAR, 0.0])  # by whether a point counts
_PLACES = (1 << 62) - 1  # a mask, by which the compiler knows that an index does not count from the end


class Targets(NamedTuple):
    """The objects that poses are measured against."""

    points: FloatGrid
    labelled: Ints  # how many of its points are
    room: FloatGrid  # xyxy around the labelled points. Without any, all of it stands for each point
    stretch: FloatGrid  # the pixels to a unit, across and down
    area: Floats  # above 0
    variances: Floats  # of each point


class Enclosed(NamedTuple):
    corners: FloatGrid  # xyxy, or NaN for a record without points
    checksums: Floats
    counts: Ints  # of the points that were asked for


def _around(pose: Floats, above: float) -> tuple[Corners, float, int]:
    """Without a branch, as which points are labelled cannot be foretold."""
    left, top, right, bottom, checksum, count = _FAR, _FAR, -_FAR, -_FAR, 0.0, 0
    for point in range(len(pose) // 3):
        x, y, counts = pose[3 * point & _PLACES], pose[3 * point + 1 & _PLACES], pose[3 * point + 2 & _PLACES] > above
        away = _AWAY[int(counts)]
        left, top, right, bottom = min(left, x + away), min(top, y + away), max(right, x - away), max(bottom, y - away)
        checksum, count = checksum + (x + _UNEVEN * y) * (point + _UNEVEN), count + int(counts)
    return (left, top, right, bottom), checksum, count


@Kernel
def enclose_poses(points: FloatGrid, above: float, out: Enclosed) -> None:
    """The box around each pose's points whose v is above the bound, or else around all."""
    for row in range(len(out.counts)):
        corners, out.checksums[row], count = _around(points[row], above)
        out.counts[row] = count
        if not count:
            corners, _, count = _around(points[row], -_FAR)
        for side in range(4):
            out.corners[row, side] = corners[side] if count else np.nan


def _squared(across: float, down: float, stretch: tuple[float, float]) -> float:
    across, down = across * stretch[0], down * stretch[1]
    return across * across + down * down


def _between(ours: Floats, theirs: Floats, point: int, stretch: tuple[float, float]) -> float:
    x, y = 3 * point & _PLACES, 3 * point + 1 & _PLACES
    return _squared(ours[x] - theirs[x], ours[y] - theirs[y], stretch)


def _outside(ours: Floats, room: Corners, point: int, stretch: tuple[float, float]) -> float:
    x, y = ours[3 * point & _PLACES], ours[3 * point + 1 & _PLACES]
    return _squared(x - min(max(x, room[0]), room[2]), y - min(max(y, room[1]), room[3]), stretch)


def _is_labelled(pose: Floats, point: int) -> bool:
    return bool(pose[3 * point + 2 & _PLACES] > 0)


def _facts(targets: Targets, row: int) -> tuple[Floats, Corners, tuple[float, float], float]:
    room, stretch = targets.room[row], targets.stretch[row]
    return targets.points[row], (room[0], room[1], room[2], room[3]), (stretch[0], stretch[1]), targets.area[row]


@Kernel
def point_exponents(poses: FloatGrid, targets: Targets, pairs: Pairs, exponents: Floats) -> None:
    """Write the log of the similarity of each point that counts, pair after pair. There must be room for one more.

    The steps are in the order of the COCO API, so they round alike.
    """
    written, variances = 0, targets.variances
    for pair in range(len(pairs.a)):
        ours, (theirs, room, stretch, area) = poses[pairs.a[pair]], _facts(targets, pairs.b[pair])
        if targets.labelled[pairs.b[pair]]:
            for point in range(len(variances)):
                exponents[written & _PLACES] = _between(ours, theirs, point, stretch) / variances[point] / area * -0.5
                written += int(_is_labelled(theirs, point))
        else:
            for point in range(len(variances)):
                exponents[written & _PLACES] = _outside(ours, room, point, stretch) / variances[point] / area * -0.5
                written += 1


@Kernel
def mark_near(
    poses: FloatGrid, bounds: FloatGrid, targets: Targets, pairs: Pairs, exponent: float, is_near: Bools
) -> None:
    """Whether any point that counts may have a similarity of exp(-exponent). ``bounds`` are xyxy around the poses."""
    variances, widest = targets.variances, 0.0
    for point in range(len(variances)):
        widest = max(widest, variances[point])
    for pair in range(len(pairs.a)):
        ours, own = poses[pairs.a[pair]], bounds[pairs.a[pair]]
        theirs, room, stretch, area = _facts(targets, pairs.b[pair])
        across, down = max(room[0] - own[2], own[0] - room[2], 0.0), max(room[1] - own[3], own[1] - room[3], 0.0)
        most = 2 * exponent * area
        is_near[pair] = _squared(across, down, stretch) <= most * widest
        if is_near[pair] and targets.labelled[pairs.b[pair]]:
            near = 0
            for point in range(len(variances)):
                near += (_between(ours, theirs, point, stretch) <= most * variances[point]) & _is_labelled(
                    theirs, point
                )
            is_near[pair] = near > 0
