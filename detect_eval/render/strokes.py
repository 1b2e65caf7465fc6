"""Solid, dashed and dotted outlines, which Pillow does not draw by itself."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle, pairwise

from PIL import ImageDraw

from detect_eval.render.marks import Style

Point = tuple[float, float]

_HALO = (0, 0, 0, 200)


def stroke(draw: ImageDraw.ImageDraw, path: Sequence[Point], style: Style, unit: float, size: tuple[int, int]) -> bool:
    """Draw the path over a dark halo, so that it shows on any background. ``unit`` is one line width.

    Returns whether any of it is in view.
    """
    width = style.weight * unit
    visible = [piece for segment in pairwise(path) if (piece := _clipped(*segment, size, 2 * unit))]
    pieces = list(_dashed(visible, [length * unit for length in style.dashes])) if style.dashes else visible
    for colour, thickness in ((_HALO, width + 0.7 * unit), (style.colour, width)):
        radius = thickness / 2
        for start, end in pieces:
            draw.line((start, end), fill=colour, width=round(thickness))
            for x, y in (start, end):
                draw.ellipse((x - radius, y - radius, x + radius - 1, y + radius - 1), fill=colour)
    return bool(visible)


def _between(start: Point, end: Point, share: float) -> Point:
    return start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share


def _clipped(start: Point, end: Point, size: tuple[int, int], margin: float) -> tuple[Point, Point] | None:
    """The part of the segment on the canvas. A stray box can be millions of dashes long."""
    first, last = 0.0, 1.0
    for axis in (0, 1):
        low, high, step = -margin - start[axis], size[axis] + margin - start[axis], end[axis] - start[axis]
        if step != 0:
            first, last = max(first, min(low / step, high / step)), min(last, max(low / step, high / step))
        elif not low <= 0 <= high:
            return None
    if first > last:
        return None
    ends = _between(start, end, first), _between(start, end, last)
    # At absurd coordinates the arithmetic above has no digits left.
    return ends if all(abs(value) < 4 * max(size) for point in ends for value in point) else None


def _dashed(segments: Sequence[tuple[Point, Point]], lengths: list[float]) -> Iterator[tuple[Point, Point]]:
    """The pattern runs on round corners, so that a curve of short segments is dashed too."""
    pattern = cycle((index % 2 == 0, length) for index, length in enumerate(lengths))
    inked, left = next(pattern)
    for start, end in segments:
        length, done = math.dist(start, end), 0.0
        if length == 0 and inked:
            yield start, end
        while done < length:
            step = min(left, length - done)
            if inked:
                yield _between(start, end, done / length), _between(start, end, (done + step) / length)
            done, left = done + step, left - step
            if left <= 0:
                inked, left = next(pattern)
