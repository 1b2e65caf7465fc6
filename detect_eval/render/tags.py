"""Places each mark's tag where it hides the least."""

import numpy as np
from PIL import ImageDraw, ImageFont

from detect_eval.arrays import Floats
from detect_eval.render.marks import FOUND, Mark

# With more tags than this, they are cut down to the IoU, and the line's style has to tell the rest.
MOST_FULL_TAGS = 16
_MOST_TAGS = 1000
_FARTHEST_STEP = 4
_COST_OF_HIDING_A_SHAPE, _COST_OF_A_STEP = 4.0, 0.5


def _in_full(marks: list[Mark]) -> bool:
    return sum(bool(mark.tag) for mark in marks) <= MOST_FULL_TAGS


def tagged(marks: list[Mark]) -> list[Mark]:
    """The marks that get a tag, errors first, so that they get the best places."""
    in_full = _in_full(marks)
    chosen = [mark for mark in marks if (mark.tag if in_full else mark.short_tag)]
    return sorted(chosen, key=lambda mark: mark.style is FOUND)


def draw_tags(
    draw: ImageDraw.ImageDraw, marks: list[Mark], scale: float, font: ImageFont.FreeTypeFont, area: tuple[int, int]
) -> int:
    """Returns how many tags found no room."""
    chosen = tagged(marks)
    if len(chosen) > _MOST_TAGS:
        return len(chosen)
    in_full = _in_full(marks)
    padding = font.size / (4 if in_full else 8)
    shapes = np.array([mark.bounds for mark in marks if mark.tag][:_MOST_TAGS]).reshape(-1, 4) * scale
    shapes += np.array([-1, -1, 1, 1]) * padding
    shape_areas = (shapes[:, 2:] - shapes[:, :2]).prod(axis=1).clip(min=1)

    taken, placed = np.empty((0, 4)), []
    for mark in chosen:
        text, points = mark.tag if in_full else mark.short_tag, np.concatenate(mark.rings) * scale
        size = draw.textlength(text, font) + 2 * padding, font.size + 2 * padding
        places, steps = _places(points, size, padding, area)
        cost = _COST_OF_HIDING_A_SHAPE * (_shared(places, shapes) / shape_areas).sum(axis=1) + _COST_OF_A_STEP * steps
        cost[_shared(places, taken).sum(axis=1) > 1] = np.inf
        best = int(cost.round(2).argmin())
        if cost[best] < np.inf:
            taken = np.vstack([taken, places[best]])
            placed.append((text, mark.style.colour))
            if steps[best] >= 1:
                _draw_leader(draw, places[best], points, mark.style.colour, round(font.size / 10))
    for (left, top, right, bottom), (text, colour) in zip(taken.tolist(), placed, strict=True):
        draw.rectangle((left, top, right, bottom), fill=colour, outline="black")
        draw.text((left + padding, (top + bottom) / 2), text, "black", font, anchor="lm")
    return len(chosen) - len(placed)


def _places(points: Floats, size: tuple[float, float], gap: float, area: tuple[int, int]) -> tuple[Floats, Floats]:
    """Where a tag may go, and how many steps each place is from the shape. Above it is best, then below it."""
    width, height = size
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)

    def beside(y: float) -> tuple[float, float]:
        # A tilted shape reaches only part of its bounding box's edge, and the tag must stay by the shape.
        near = points[np.abs(points[:, 1] - y) <= height, 0]
        return max(min(near.min(), right - width), left), min(max(near.max() - width, left), right - width)

    above, below = beside(top), beside(bottom)
    options = [
        (x, y, step)
        for step in range(_FARTHEST_STEP + 1)
        for xs, y in ((above, top - (step + 1) * (gap + height)), (below, bottom + gap + step * (gap + height)))
        for x in xs
    ]
    candidates = np.array(options)
    corners = np.maximum(np.minimum(candidates[:, :2], (area[0] - width - 1, area[1] - height - 1)), 0)
    return np.hstack([corners, corners + size]), candidates[:, 2]


def _shared(places: Floats, boxes: Floats) -> Floats:
    sides = np.minimum(places[:, None, 2:], boxes[:, 2:]) - np.maximum(places[:, None, :2], boxes[:, :2])
    shared: Floats = np.maximum(sides, 0).prod(axis=2)
    return shared


def _draw_leader(
    draw: ImageDraw.ImageDraw, place: Floats, points: Floats, colour: tuple[int, int, int], width: int
) -> None:
    """A line from a tag that had to move away, to its shape's nearest corner."""
    on_tag = points.clip(place[:2], place[2:])
    nearest = int(np.abs(points - on_tag).sum(axis=1).argmin())
    ends = np.concatenate([on_tag[nearest], points[nearest].clip(-1e4, 1e4)]).tolist()
    draw.line(ends, "black", width + 2)
    draw.line(ends, colour, width)
