"""Places each mark's tag where it hides the least."""

import numpy as np
from PIL import ImageDraw, ImageFont

from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.kernels.drawing import choose_places
from detect_eval.render.marks import FOUND, FOUND_TRUTH, Mark, bounds_of

# With more tags than this, they are cut down to the id or the IoU, and the line's style has to tell the rest.
MOST_FULL_TAGS = 16
_MOST_TAGS = 1000
_FARTHEST_STEP = 4
# A tag may go above or below its shape, at either end, and some steps further out.
_STEPS = np.arange(_FARTHEST_STEP + 1.0).repeat(4)


def _in_full(marks: list[Mark]) -> bool:
    return sum(bool(mark.tag) for mark in marks) <= MOST_FULL_TAGS


def tagged(marks: list[Mark]) -> list[Mark]:
    """The marks that get a tag, errors first, so that they get the best places."""
    in_full = _in_full(marks)
    chosen = [mark for mark in marks if (mark.tag if in_full else mark.short_tag)]
    return sorted(chosen, key=lambda mark: mark.style in (FOUND, FOUND_TRUTH))


def draw_tags(
    draw: ImageDraw.ImageDraw, marks: list[Mark], scale: float, font: ImageFont.FreeTypeFont, area: tuple[int, int]
) -> int:
    """Returns how many tags found no room."""
    chosen = tagged(marks)
    if not 0 < len(chosen) <= _MOST_TAGS:
        return len(chosen)
    in_full = _in_full(marks)
    padding = font.size / (4 if in_full else 8)
    shapes = bounds_of([mark for mark in marks if mark.tag][:_MOST_TAGS]) * scale
    shapes += np.array([-1, -1, 1, 1]) * padding
    shape_areas = (shapes[:, 2:] - shapes[:, :2]).prod(axis=1).clip(min=1)

    texts = [mark.tag if in_full else mark.short_tag for mark in chosen]
    points = [np.concatenate(mark.rings) * scale for mark in chosen]
    widths = np.array([draw.textlength(text, font) for text in texts]) + 2 * padding
    starts, best = ragged.starts_of(list(map(len, points))), np.empty(len(chosen), np.int64)
    places = _places(np.concatenate(points), starts, widths, font.size + 2 * padding, padding, area)
    choose_places(places, _STEPS, shapes, shape_areas, best)
    placed = np.flatnonzero(best >= 0)
    for tag in placed[_STEPS[best[placed] % len(_STEPS)] >= 1].tolist():
        _draw_leader(draw, places[best[tag]], points[tag], chosen[tag].style.colour, round(font.size / 10))
    for tag, (left, top, right, bottom) in zip(placed.tolist(), places[best[placed]].tolist(), strict=True):
        draw.rectangle((left, top, right, bottom), fill=chosen[tag].style.colour, outline="black")
        draw.text((round(left + padding), round((top + bottom) / 2)), texts[tag], "black", font, anchor="lm")
    return len(chosen) - len(placed)


def _places(points: Floats, starts: Ints, width: Floats, height: float, gap: float, area: tuple[int, int]) -> Floats:
    """Where each tag may go, in the order of the steps. Above its shape is best, then below it."""
    (left, top), (right, bottom) = (way.reduceat(points, starts[:-1]).T for way in (np.minimum, np.maximum))

    def beside(y: Floats) -> tuple[Floats, Floats]:
        # A tilted shape reaches only part of its bounding box's edge, and the tag must stay by the shape.
        near = np.where(np.abs(points[:, 1] - y.repeat(np.diff(starts))) <= height, points[:, 0], np.nan)
        first, last = (way.reduceat(near, starts[:-1]) for way in (np.fmin, np.fmax))
        return np.maximum(np.minimum(first, right - width), left), np.minimum(
            np.maximum(last - width, left), right - width
        )

    x = np.tile(np.column_stack([*beside(top), *beside(bottom)]), _FARTHEST_STEP + 1)
    above, below = top[:, None] - (_STEPS + 1) * (gap + height), bottom[:, None] + gap + _STEPS * (gap + height)
    y = np.where(np.arange(len(_STEPS)) % 4 < 2, above, below)
    x, y = np.minimum(x, area[0] - width[:, None] - 1).clip(min=0), np.minimum(y, area[1] - height - 1).clip(min=0)
    return np.stack([x, y, x + width[:, None], y + height], axis=2).reshape(-1, 4)


def _draw_leader(
    draw: ImageDraw.ImageDraw, place: Floats, points: Floats, colour: tuple[int, int, int], width: int
) -> None:
    """A line from a tag that had to move away, to its shape's nearest corner."""
    on_tag = points.clip(place[:2], place[2:])
    nearest = int(np.abs(points - on_tag).sum(axis=1).argmin())
    ends = np.concatenate([on_tag[nearest], points[nearest].clip(-1e4, 1e4)]).tolist()
    draw.line(ends, "black", width + 2)
    draw.line(ends, colour, width)
