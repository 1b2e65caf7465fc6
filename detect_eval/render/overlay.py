"""Draws an image with its marks, and a caption and legend below it."""

import importlib.util
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from detect_eval.errors import counted
from detect_eval.formats.photos import Photo
from detect_eval.render.marks import FALSE_ALARM, FOUND, FOUND_TRUTH, IGNORED, MISSED, Mark, Style, extent
from detect_eval.render.strokes import stroke
from detect_eval.render.tags import MOST_FULL_TAGS, draw_tags, tagged
from detect_eval.text import shortened

# Bounds on the picture's longer side. Lines and text are sized from it, so they read the same at any size.
_SMALLEST_SIDE, _LARGEST_SIDE = 640, 2000
_SMALLEST_TEXT = 14
_OVERSAMPLING = 2
_BLANK, _PANEL, _INK = (96, 96, 96), (32, 32, 32), (240, 240, 240)


@dataclass(frozen=True)
class _Layout:
    scale: float  # from the labels' coordinates to pixels
    photo_size: tuple[int, int]
    width: int
    line: float
    text: int
    tag_text: int

    @staticmethod
    def of(size: tuple[float, float], tags: int) -> "_Layout":
        # A crowded image is drawn larger and its tags smaller, to be read by zooming in.
        crowding = math.sqrt(max(tags / MOST_FULL_TAGS, 1))
        longest = min(max(*size, _SMALLEST_SIDE * crowding), _LARGEST_SIDE)
        scale = longest / max(size)
        photo_size = max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
        text = max(round(longest / 64), _SMALLEST_TEXT)
        return _Layout(
            scale,
            photo_size,
            width=max(photo_size[0], 45 * text),  # a narrow picture is widened until the legend fits
            line=max(longest / 260 / crowding, 3),
            text=text,
            tag_text=max(round(text / crowding), _SMALLEST_TEXT),
        )


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's font has far more letters than Pillow's own, and is found without importing Matplotlib."""
    package = importlib.util.find_spec("matplotlib")
    path = Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf" if package and package.origin else None
    if path and path.is_file():
        return ImageFont.truetype(str(path), size)
    return cast("ImageFont.FreeTypeFont", ImageFont.load_default(size))


def draw_overlay(photo: Photo, marks: list[Mark], name: str, threshold: str) -> Image.Image:
    layout = _Layout.of(photo.size or extent(mark.rings for mark in marks), len(tagged(marks)))
    height = layout.photo_size[1]
    picture_height = max(height, 8 * layout.text)  # a thin strip needs room for its tags
    canvas = Image.new("RGB", (layout.width, picture_height + round(4.2 * layout.text)), _PANEL)
    if photo.picture is None:
        canvas.paste(_BLANK, (0, 0, *layout.photo_size))
    else:
        canvas.paste(photo.picture.resize(layout.photo_size, Image.Resampling.LANCZOS, reducing_gap=3))

    area = (layout.width, picture_height)
    outlines, shown = _draw_outlines(marks, layout, area)
    canvas.paste(outlines, mask=outlines)
    # A shape that surrounds a tight crop has no line in view, but its tag still tells the outcome.
    corner = np.array(area) / layout.scale
    within_reach = [mark for mark in marks if (mark.bounds[2:] >= 0).all() and (mark.bounds[:2] <= corner).all()]
    left_out = draw_tags(ImageDraw.Draw(canvas), within_reach, layout.scale, _font(layout.tag_text), area)

    notes = [threshold, *(["no image"] if photo.picture is None else [])]
    if shown < len(marks):
        notes.append(f"{counted(len(marks) - shown, 'shape')} out of view")
    if left_out:
        notes.append(f"no room for {counted(left_out, 'tag')}")
    _draw_panel(canvas, marks, name, ", ".join(notes), layout, picture_height)
    return canvas


def _draw_outlines(marks: list[Mark], layout: _Layout, area: tuple[int, int]) -> tuple[Image.Image, int]:
    """The lines on a clear layer, and how many marks are in view."""
    layer = Image.new("RGBA", (area[0] * _OVERSAMPLING, area[1] * _OVERSAMPLING))
    draw, shown = ImageDraw.Draw(layer), 0
    # A spray of false alarms goes underneath, so that it cannot bury the few shapes that matter.
    for mark in sorted(marks, key=lambda mark: mark.style in (FOUND_TRUTH, MISSED) or bool(mark.short_tag)):
        in_view = False
        for ring in mark.rings:
            path = [(x, y) for x, y in (ring * (layout.scale * _OVERSAMPLING)).tolist()]
            in_view |= stroke(draw, [*path, path[0]], mark.style, layout.line * _OVERSAMPLING, layer.size)
        shown += in_view
    return layer.reduce(_OVERSAMPLING), shown


def _draw_panel(canvas: Image.Image, marks: list[Mark], name: str, notes: str, layout: _Layout, top: int) -> None:
    draw, font, em = ImageDraw.Draw(canvas), _font(layout.text), layout.text
    longest = 120
    while longest > 12 and draw.textlength(f"{shortened(name, longest)}   {notes}", font) > canvas.width - 1.5 * em:
        longest -= 4
    draw.text((0.7 * em, top + 1.2 * em), f"{shortened(name, longest)}   {notes}", _INK, font, anchor="lm")

    def entry(style: Style) -> str:
        count = sum(mark.style is style for mark in marks)
        return style.name if style in (FOUND_TRUTH, IGNORED) else f"{style.name} {count}"

    styles = [FOUND, FOUND_TRUTH, MISSED, FALSE_ALARM, *({IGNORED} & {mark.style for mark in marks})]
    x, y = 0.7 * em, top + 2.9 * em
    for style in styles:
        stroke(draw, [(x, y), (x + 2.2 * em, y)], style, em / 4.5, canvas.size)
        draw.text((x + 2.6 * em, y), entry(style), _INK, font, anchor="lm")
        x += 3.4 * em + draw.textlength(entry(style), font)
