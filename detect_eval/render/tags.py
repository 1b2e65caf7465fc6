"""Places each mark's tag where it hides the least."""

import numpy as np
from PIL import ImageDraw, ImageFont

from detect_eval.arrays import Floats
from detect_eval.render.marks import Mark

_MOST_OPTIONAL_TAGS = 20
# More than these would hide the picture, and each other.
_MOST_TAGS = 500
_COST_OF_HIDING_A_TAG = 20


def draw_tags(
    draw: ImageDraw.ImageDraw, marks: list[Mark], scale: float, font: ImageFont.FreeTypeFont, area: tuple[int, int]
) -> None:
    needed = [row for row, mark in enumerate(marks) if mark.tag_is_needed]
    optional = [row for row, mark in enumerate(marks) if mark.tag and not mark.tag_is_needed]
    rows = needed + (optional if len(optional) <= _MOST_OPTIONAL_TAGS else [])
    if len(rows) > _MOST_TAGS:
        return
    boxes = np.array([marks[row].bounds for row in rows]).reshape(-1, 4) * scale
    padding = font.size / 4
    taken = np.empty((0, 4))
    for row in rows:
        mark = marks[row]
        size = draw.textlength(mark.tag, font) + 2 * padding, font.size + 2 * padding
        places = _places(np.concatenate(mark.rings) * scale, size, padding, area)
        on_tags = _hidden_area(places, taken)
        best = int(np.argmin(_COST_OF_HIDING_A_TAG * on_tags + _hidden_area(places, boxes)))
        if mark.tag_is_needed or on_tags[best] == 0:
            taken = np.vstack([taken, places[best]])
            left, top, right, bottom = places[best].tolist()
            draw.rectangle((left, top, right, bottom), fill=mark.style.colour, outline="black")
            draw.text((left + padding, (top + bottom) / 2), mark.tag, "black", font, anchor="lm")


def _places(points: Floats, size: tuple[float, float], gap: float, area: tuple[int, int]) -> Floats:
    """Where a tag may go, best first: above its shape, below it, then inside."""
    width, height = size
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)

    def beside(y: float) -> tuple[float, float]:
        # A tilted shape reaches only part of its bounding box's edge, and the tag must stay by the shape.
        near = points[np.abs(points[:, 1] - y) <= height, 0]
        return max(min(near.min(), right - width), left), min(max(near.max() - width, left), right - width)

    rows = ((top, -gap - height), (bottom, gap), (top, gap), (bottom, -gap - height))
    corners = np.array([(x, y + offset) for y, offset in rows for x in beside(y)])
    corners = np.maximum(np.minimum(corners, (area[0] - width - 1, area[1] - height - 1)), 0)
    return np.hstack([corners, corners + size])


def _hidden_area(places: Floats, boxes: Floats) -> Floats:
    sides = np.minimum(places[:, None, 2:], boxes[:, 2:]) - np.maximum(places[:, None, :2], boxes[:, :2])
    hidden: Floats = np.maximum(sides, 0).prod(axis=2).sum(axis=1).round()
    return hidden
