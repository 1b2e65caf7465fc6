"""Draws an overlay's lines with smooth edges, and chooses the places of its tags."""

import math
from typing import Annotated

from detect_eval.arrays import Bytes, FloatGrid, Floats, Ints
from detect_eval.kernels.runtime import Kernel

Canvas = Annotated[Bytes, 3]  # rows of pixels, each of which starts with red, green and blue

# The columns of a pen, after its red, green and blue. Last come four lengths, on and off in turn.
_OPACITY, _RADIUS, _DASHES = 3, 4, 5
_COST_OF_HIDING_A_SHAPE, _COST_OF_A_STEP = 4.0, 0.5


def _draw_piece(canvas: Canvas, x: float, y: float, dx: float, dy: float, pens: FloatGrid, pen: int) -> None:
    """A line with round ends. A pixel is covered by as much as its centre lies within reach."""
    reach, opacity = pens[pen, _RADIUS] + 0.5, pens[pen, _OPACITY]
    red, green, blue, inverse = pens[pen, 0], pens[pen, 1], pens[pen, 2], 1 / max(dx * dx + dy * dy, 1e-12)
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
            cover = min(reach - math.sqrt(off_x * off_x + off_y * off_y), 1.0) * opacity
            if cover > 0:
                canvas[row, column, 0] = int(canvas[row, column, 0] * (1 - cover) + red * cover + 0.5)
                canvas[row, column, 1] = int(canvas[row, column, 1] * (1 - cover) + green * cover + 0.5)
                canvas[row, column, 2] = int(canvas[row, column, 2] * (1 - cover) + blue * cover + 0.5)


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
