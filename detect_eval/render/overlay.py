"""Draws an image with its marks, and a caption and legend below it."""

import importlib.util
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import compress
from pathlib import Path
from typing import Any, cast

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from detect_eval.errors import counted
from detect_eval.formats.photos import Photo
from detect_eval.kernels.drawing import Canvas
from detect_eval.render.marks import FALSE_ALARM, FOUND, FOUND_TRUTH, IGNORED, MISSED, Mark, Style, bounds_of, extent
from detect_eval.render.strokes import Stroke, as_pixel, draw_strokes, style_of
from detect_eval.render.tags import MOST_FULL_TAGS, draw_tags, tagged
from detect_eval.text import shortened

# Bounds on the picture's longer side. Lines and text are sized from it, so they read the same at any size.
_SMALLEST_SIDE, _LARGEST_SIDE = 640, 2000
_SMALLEST_TEXT, _MOST_TEXTS = 14, 256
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


class _Font(ImageFont.FreeTypeFont):
    """It sets each text once, as tags repeat."""

    def __init__(self, path: Path, size: int) -> None:
        super().__init__(str(path), size)
        for name in ("getlength", "getmask2"):
            setattr(self, name, _remembering(getattr(super(), name)))


def _remembering(method: Callable[..., Any]) -> Callable[..., Any]:
    """Older Pillow gives a text's start as a list, which cannot be a key."""
    cached = lru_cache(_MOST_TEXTS)(method)
    return lambda *given, **named: cached(
        *given, **{name: tuple(value) if isinstance(value, list) else value for name, value in named.items()}
    )


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's font has far more letters than Pillow's own, and is found without importing Matplotlib."""
    package = importlib.util.find_spec("matplotlib")
    path = Path(package.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf" if package and package.origin else None
    if path and path.is_file():
        return _Font(path, size)
    return cast("ImageFont.FreeTypeFont", ImageFont.load_default(size))


def draw_overlay(photo: Photo, marks: list[Mark], name: str, threshold: str, *, tags: int = 0) -> Image.Image:
    """It is drawn large enough for its own tags, or for so many."""
    layout = _Layout.of(photo.size or extent(mark.rings for mark in marks), max(len(tagged(marks)), tags))
    width, height = layout.photo_size
    picture_height = max(height, 8 * layout.text)  # a thin strip needs room for its tags
    pixels = np.full((picture_height + round(4.2 * layout.text), layout.width), as_pixel(_PANEL), np.int32)
    if photo.picture is None:
        pixels[:height, :width] = as_pixel(_BLANK)
    else:
        scaled = photo.picture.resize(layout.photo_size, Image.Resampling.LANCZOS, reducing_gap=3)
        pixels[:height, :width] = np.frombuffer(scaled.tobytes("raw", "RGBX"), "<i4").reshape(height, width) & 0xFFFFFF

    area, legend = (layout.width, picture_height), _legend(marks, layout)
    shown = _draw_outlines(pixels[:picture_height], marks, layout)
    y, em = picture_height + 2.9 * layout.text, layout.text
    samples = [Stroke(np.array([[x, y], [x + 2.2 * em, y]]), style) for x, style, _ in legend]
    draw_strokes(pixels, samples, em / 4.5, closed=False)
    canvas = Image.frombytes("RGB", pixels.shape[::-1], np.asarray(pixels, "<i4").data, "raw", "RGBX")
    draw = ImageDraw.Draw(canvas)
    for x, _, entry in legend:
        draw.text((round(x + 2.6 * em), round(y)), entry, _INK, _font(em), anchor="lm")
    # A shape that surrounds a tight crop has no line in view, but its tag still tells the outcome.
    bounds = bounds_of(marks)
    is_within_reach = ((bounds[:, 2:] >= 0) & (bounds[:, :2] <= np.array(area) / layout.scale)).all(axis=1)
    left_out = draw_tags(draw, list(compress(marks, is_within_reach)), layout.scale, _font(layout.tag_text), area)

    notes = [threshold, *(["no image"] if photo.picture is None else [])]
    if shown < len(marks):
        notes.append(f"{counted(len(marks) - shown, 'shape')} out of view")
    if left_out:
        notes.append(f"no room for {counted(left_out, 'tag')}")
    _draw_caption(draw, name, ", ".join(notes), layout, picture_height)
    return canvas


def _draw_outlines(pixels: Canvas, marks: list[Mark], layout: _Layout) -> int:
    """Returns how many marks are in view."""
    # A spray of false alarms goes underneath, so that it cannot bury the few shapes that matter.
    marks = sorted(marks, key=lambda mark: mark.style in (FOUND_TRUTH, MISSED) or bool(mark.short_tag))
    strokes = [Stroke(ring, style_of(ring, mark.style)) for mark in marks for ring in mark.rings]
    in_view = draw_strokes(pixels, strokes, layout.line, scale=layout.scale, closed=True)
    return len(set(compress((place for place, mark in enumerate(marks) for _ in mark.rings), in_view)))


def _legend(marks: list[Mark], layout: _Layout) -> list[tuple[float, Style, str]]:
    """Each entry starts so far from the left."""
    counts, x, entries = Counter(mark.style for mark in marks), 0.7 * layout.text, []
    for style in (FOUND, FOUND_TRUTH, MISSED, FALSE_ALARM, *({IGNORED} & counts.keys())):
        entry = style.name if style in (FOUND_TRUTH, IGNORED) else f"{style.name} {counts[style]}"
        entries.append((x, style, entry))
        x += 3.4 * layout.text + _font(layout.text).getlength(entry)
    return entries


def _draw_caption(draw: ImageDraw.ImageDraw, name: str, notes: str, layout: _Layout, top: int) -> None:
    font, em, longest = _font(layout.text), layout.text, 120
    while longest > 12 and draw.textlength(f"{shortened(name, longest)}   {notes}", font) > layout.width - 1.5 * em:
        longest -= 4
    draw.text((0.7 * em, top + 1.2 * em), f"{shortened(name, longest)}   {notes}", _INK, font, anchor="lm")
