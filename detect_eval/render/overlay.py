"""Draws an image with its marks, and a caption and legend below it."""

import importlib.util
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from detect_eval.errors import counted
from detect_eval.render.marks import FALSE_ALARM, FOUND, FOUND_TRUTH, IGNORED, MISSED, Mark, Style
from detect_eval.render.photos import Photo
from detect_eval.render.strokes import stroke
from detect_eval.render.tags import draw_tags
from detect_eval.render.text import shortened

# Bounds on the picture's longer side. Lines and text are sized from it, so they read the same at any size.
_SMALLEST_SIDE, _LARGEST_SIDE = 640, 2000
_OVERSAMPLING = 2
_BLANK, _PANEL, _INK = (96, 96, 96), (32, 32, 32), (240, 240, 240)


@dataclass(frozen=True)
class _Layout:
    scale: float  # from the labels' coordinates to pixels
    photo_size: tuple[int, int]
    width: int
    line: float
    text: int

    @staticmethod
    def of(size: tuple[float, float]) -> "_Layout":
        longest = min(max(max(size), _SMALLEST_SIDE), _LARGEST_SIDE)
        scale = longest / max(size)
        photo_size = max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
        text = max(round(longest / 64), 14)
        # A narrow picture is widened until the legend fits.
        return _Layout(scale, photo_size, max(photo_size[0], 45 * text), max(longest / 260, 3), text)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's font has far more letters than Pillow's own, and is found without importing Matplotlib."""
    package = importlib.util.find_spec("matplotlib")
    path = Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf" if package and package.origin else None
    if path and path.is_file():
        return ImageFont.truetype(path, size)
    return cast("ImageFont.FreeTypeFont", ImageFont.load_default(size))


def draw_overlay(photo: Photo, marks: list[Mark], name: str, threshold: str) -> Image.Image:
    layout = _Layout.of(photo.size or _extent(marks))
    height = layout.photo_size[1]
    picture_height = max(height, 4 * layout.text)
    canvas = Image.new("RGB", (layout.width, picture_height + round(4.2 * layout.text)), _PANEL)
    if photo.picture is None:
        canvas.paste(_BLANK, (0, 0, *layout.photo_size))
    else:
        canvas.paste(photo.picture.resize(layout.photo_size, Image.Resampling.LANCZOS, reducing_gap=3))

    area = (layout.width, picture_height)
    outlines = _draw_outlines(marks, layout, area)
    canvas.paste(outlines, mask=outlines)
    boxes = np.array([mark.bounds for mark in marks]).reshape(-1, 4) * layout.scale
    shown = np.flatnonzero((boxes[:, 2:] >= 0).all(axis=1) & (boxes[:, :2] <= area).all(axis=1)).tolist()
    draw_tags(ImageDraw.Draw(canvas), [marks[row] for row in shown], layout.scale, _font(layout.text), area)

    notes = [threshold, *(["no image"] if photo.picture is None else [])]
    if len(shown) < len(marks):
        notes.append(f"{counted(len(marks) - len(shown), 'shape')} out of view")
    _draw_panel(canvas, marks, name, ", ".join(notes), layout, picture_height)
    return canvas


def _extent(marks: list[Mark]) -> tuple[float, float]:
    """A size that holds the shapes, for an image whose own is unknown."""
    corner = np.max([mark.bounds[2:] for mark in marks] or [np.zeros(2)], axis=0) * 1.1
    return (float(corner[0]), float(corner[1])) if corner.min() > 0 else (640.0, 480.0)


def _draw_outlines(marks: list[Mark], layout: _Layout, area: tuple[int, int]) -> Image.Image:
    layer = Image.new("RGBA", (area[0] * _OVERSAMPLING, area[1] * _OVERSAMPLING))
    draw = ImageDraw.Draw(layer)
    # A spray of false alarms goes underneath, so that it cannot bury the few shapes that matter.
    for mark in sorted(marks, key=lambda mark: mark.style is FOUND_TRUTH or mark.tag_is_needed):
        for ring in mark.rings:
            path = [(x, y) for x, y in (ring * (layout.scale * _OVERSAMPLING)).tolist()]
            stroke(draw, [*path, path[0]], mark.style, layout.line * _OVERSAMPLING, layer.size)
    return layer.reduce(_OVERSAMPLING)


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
        stroke(draw, [(x, y), (x + 2.2 * em, y)], style, layout.line, canvas.size)
        draw.text((x + 2.6 * em, y), entry(style), _INK, font, anchor="lm")
        x += 3.4 * em + draw.textlength(entry(style), font)
