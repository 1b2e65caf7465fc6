"""Solid, dashed and dotted outlines with smooth edges, which Pillow does not draw."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats
from detect_eval.data import ragged
from detect_eval.kernels.drawing import Canvas, draw_paths
from detect_eval.render.marks import Style

_BLACK, _HALO_OPACITY, _HALO_WIDTH = 0, 0.8, 0.7
_LIMB = 0.65  # of the weight and the dashes of an outline
_FINEST, _JOINT = 0.6, 1.5  # in line widths


class Stroke(NamedTuple):
    points: Floats
    style: Style


def style_of(ring: Floats, style: Style) -> Style:
    """A skeleton's lines lie close together, so they are finer. Its joints are dots."""
    return style if len(ring) != 2 else _of_a_skeleton(style)[bool((ring[0] == ring[1]).all())]


@cache
def _of_a_skeleton(style: Style) -> tuple[Style, Style]:
    limb = replace(
        style, weight=max(style.weight * _LIMB, _FINEST), dashes=tuple(length * _LIMB for length in style.dashes)
    )
    return limb, replace(style, weight=limb.weight / 2 + _JOINT, dashes=())


def as_pixel(colour: tuple[int, int, int]) -> int:
    return int.from_bytes(bytes(colour), "little")


def draw_strokes(canvas: Canvas, strokes: Sequence[Stroke], unit: float, *, scale: float = 1, closed: bool) -> Bools:
    """Draw each over a dark halo, so that it shows on any background. ``unit`` is one line width.

    Returns whether any of each is in view.
    """
    points = np.concatenate([np.empty((0, 2)), *(stroke.points for stroke in strokes)]) * scale
    starts = ragged.starts_of([len(stroke.points) for stroke in strokes])
    following = np.arange(len(points)) + 1
    # The way back along a single line would fill the gaps between its dashes.
    following[starts[1:] - 1] = np.where(closed & (np.diff(starts) > 2), starts[:-1], starts[1:] - 1)
    segments, is_visible = _clipped(points, points[following], canvas.shape[::-1], 2 * unit)
    starts = ragged.starts_of(is_visible)[starts]
    of_style = {style: _pens(style, unit) for style in {stroke.style for stroke in strokes}}
    pens = np.concatenate([np.empty((0, 7)), *(of_style[stroke.style] for stroke in strokes)])
    draw_paths(canvas, segments[is_visible], starts[:-1].repeat(2), starts[1:].repeat(2), pens)
    return np.diff(starts) > 0


def _pens(style: Style, unit: float) -> Floats:
    """That of the halo, and that of the line."""
    radius, dashes = style.weight * unit / 2, np.resize(style.dashes or np.inf, 4) * unit
    halo = _BLACK, _HALO_OPACITY, radius + _HALO_WIDTH * unit / 2
    return np.array([[*halo, *dashes], [as_pixel(style.colour), 1, radius, *dashes]])


def _clipped(start: Floats, end: Floats, size: Sequence[int], margin: float) -> tuple[Floats, Bools]:
    """The part of each segment on the canvas, and whether there is one. A stray box can be millions of dashes long."""
    step, low, high = end - start, -margin - start, np.add(size, margin) - start
    with np.errstate(all="ignore"):
        # Where there is no step, both are infinite, and of the same sign if the segment lies outside.
        crossings = low / step, high / step
        first = np.fmax.reduce(np.minimum(*crossings), axis=1, initial=0, keepdims=True)
        last = np.fmin.reduce(np.maximum(*crossings), axis=1, initial=1, keepdims=True)
        segments = np.hstack([start + step * first, start + step * last])
    # At absurd coordinates the arithmetic above has no digits left.
    return segments, (first <= last)[:, 0] & (abs(segments) < 4 * max(size)).all(axis=1)
