"""Where the sides of polygons cross the columns of pixels, by the arithmetic of the COCO API.

That API walks each side in steps of a fifth of a pixel. Only the steps across the middle of a column leave a mark, so
these are worked out directly.
"""

import math
from typing import NamedTuple

from detect_eval.arrays import IntGrid, Ints
from detect_eval.kernels.runtime import Kernel

STEPS = 5  # to a pixel
MIDDLE = 2  # the step that crosses a pixel's middle


class Sides(NamedTuple):
    start: IntGrid  # (N, 2), in steps
    end: IntGrid
    first_column: Ints
    columns: Ints  # how many the side crosses
    height: Ints  # of the image
    tag: Ints  # added to each of the side's marks


def _along(origin: int, slope: float, step: int) -> int:
    return int((origin + slope * step) + 0.5)


def _shallow_crossing(x: int, y: int, slope: float, gap: int) -> int:
    """The lesser y of the step from x = ``gap`` to the next, on a side that runs right from (x, y)."""
    return min(_along(y, slope, gap - x), _along(y, slope, gap - x + 1))


def _steep_crossing(x: int, y: int, slope: float, gap: int) -> int:
    """The same on a side that runs down from (x, y). Rounding may put the estimate a step out."""
    rightward = slope > 0
    step = math.floor((gap + 0.5 - x) / slope)
    while (_along(x, slope, step) > gap) == rightward:
        step -= 1
    while (_along(x, slope, step + 1) > gap) != rightward:
        step += 1
    return y + step


@Kernel
def mark_crossings(sides: Sides, marks: Ints) -> None:
    """Write the index of the pixel at which each crossing turns the mask on or off."""
    written = 0
    for side in range(len(sides.tag)):
        x, y = int(sides.start[side, 0]), int(sides.start[side, 1])
        dx, dy = int(sides.end[side, 0]) - x, int(sides.end[side, 1]) - y
        shallow = abs(dx) >= abs(dy)
        if (dx if shallow else dy) < 0:
            x, y, dx, dy = x + dx, y + dy, -dx, -dy
        height, tag = int(sides.height[side]), int(sides.tag[side])
        for column in range(sides.first_column[side], sides.first_column[side] + sides.columns[side]):
            gap = STEPS * column + MIDDLE
            crossing = _shallow_crossing(x, y, dy / dx, gap) if shallow else _steep_crossing(x, y, dx / dy, gap)
            row = -((MIDDLE - crossing) // STEPS)
            marks[written] = tag + column * height + min(max(row, 0), height)
            written += 1
