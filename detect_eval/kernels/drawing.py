"""Draws an overlay's lines with smooth edges, and chooses the places of its tags."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import FloatGrid, Floats, Ints
from detect_eval.kernels.runtime import Kernel

Canvas = Annotated[NDArray[np.int32], 2]  # each pixel is red + 256 * green + 65536 * blue

# The columns of a pen. Its colour is such a number, and last come four lengths, on and off in turn.
_COLOUR, _OPACITY, _RADIUS, _DASHES = range(4)
_SPREAD_BYTES = 0xFF00FF00FF
_COST_OF_HIDING_A_SHAPE, _COST_OF_A_STEP = 4.0, 0.5


def _spread(word: int) -> int:
    """With room above each byte, so that one product scales all three."""
    return (word | word << 24) & _SPREAD_BYTES


def _draw_piece(canvas: Canvas, x: float, y: float, dx: float, dy: float, pens: FloatGrid, pen: int) -> None:
    """A line with round ends. A pixel is covered by as much as its centre lies within reach."""
    reach, opacity = pens[pen, _RADIUS] + 0.5, 256 * pens[pen, _OPACITY]
    colour, inverse = _spread(int(pens[pen, _COLOUR])), 1 / max(dx * dx + dy * dy, 1e-12)
    top, bottom = y + min(dy, 0.0) - reach, y + max(dy, 0.0) + reach
    for row in range(max(int(top + 0.5), 0), min(int(bottom + 0.5), canvas.shape[0])):
        down, first, last = row + 0.5 - y, 0.0, dx
        if abs(dy) > 1:  # only a part of it comes near this row
            first, last = dx * min(max((down - reach) / dy, 0.0), 1.0), dx * min(max((down + reach) / dy, 0.0), 1.0)
        left, right = x + min(first, last) - reach, x + max(first, last) + reach
        for column in range(max(int(left + 0.5), 0), min(int(right + 0.5), canvas.shape[1])):
            across = column + 0.5 - x
            along = min(max((across * dx + down * dy) * inverse, 0.0), 1.0)
            off_x, off_y = across - along * dx, down - along * dy
            cover = int(min(max(reach - math.sqrt(off_x * off_x + off_y * off_y), 0.0), 1.0) * opacity + 0.5)
            mixed = ((_spread(int(canvas[row, column])) * (256 - cover) + colour * cover) >> 8) & _SPREAD_BYTES
            canvas[row, column] = (mixed | mixed >> 24) & 0xFFFFFF


@Kernel
def draw_paths(canvas: Canvas, segments: FloatGrid, firsts: Ints, lasts: Ints, pens: FloatGrid) -> None:
    """Each pen draws its segments. The dashes run on round corners, so that a curve of short ones is dashed too."""
    for pen in range(len(pens)):
        dash, left = 0, pens[pen, _DASHES]
        for segment in range(firsts[pen], lasts[pen]):
            x, y = segments[segment, 0], segments[segment, 1]
            dx, dy = segments[segment, 2] - x, segments[segment, 3] - y
            length, done = max(math.sqrt(dx * dx + dy * dy), 1e-9), 0.0
            dx, dy = dx / length, dy / length
            while done < length:
                step = min(left, length - done)
                if dash % 2 == 0:
                    _draw_piece(canvas, x + done * dx, y + done * dy, step * dx, step * dy, pens, pen)
                done, left = done + step if left < length - done else length, left - step
                if left <= 0:
                    dash = (dash + 1) % 4
                    left = pens[pen, _DASHES + dash]


def _shared(ours: FloatGrid, one: int, theirs: FloatGrid, other: int) -> float:
    width = min(ours[one, 2], theirs[other, 2]) - max(ours[one, 0], theirs[other, 0])
    height = min(ours[one, 3], theirs[other, 3]) - max(ours[one, 1], theirs[other, 1])
    return float(max(width, 0.0) * max(height, 0.0))


@Kernel
def choose_places(places: FloatGrid, steps: Floats, shapes: FloatGrid, areas: Floats, chosen: Ints) -> None:
    """Each tag has a place for each of the steps. In turn each takes the free one that hides the least, or else -1."""
    for tag in range(len(chosen)):
        chosen[tag], least = -1, math.inf
        for place in range(tag * len(steps), (tag + 1) * len(steps)):
            cost, covered = _COST_OF_A_STEP * steps[place % len(steps)], 0.0
            for shape in range(len(shapes)):
                cost += _COST_OF_HIDING_A_SHAPE * _shared(places, place, shapes, shape) / areas[shape]
            for earlier in range(tag):
                covered += _shared(places, place, places, chosen[earlier]) if chosen[earlier] >= 0 else 0.0
            if covered <= 1 and int(100 * cost + 0.5) < least:
                chosen[tag], least = place, int(100 * cost + 0.5)
