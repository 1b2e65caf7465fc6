"""Circles and ellipses, as polygons that keep any IoU within 1e-4 of the true one."""

import numpy as np

from detect_eval.arrays import Floats

VERTICES = 256

# Half a step off the axes, so that the polygon stays inside the ellipse's own bounding box.
_ANGLES = (np.arange(VERTICES) + 0.5) * (2 * np.pi / VERTICES)
# Widened until the polygon has the ellipse's area.
_WIDENING = np.sqrt(2 * np.pi / (VERTICES * np.sin(2 * np.pi / VERTICES)))


def ellipse_ring(x: float, y: float, radius_x: float, radius_y: float, turn: float = 0.0) -> Floats:
    """``turn`` is in radians, from +x towards +y."""
    along, across = _WIDENING * radius_x * np.cos(_ANGLES), _WIDENING * radius_y * np.sin(_ANGLES)
    return turned(np.stack([along, across], axis=1), x, y, turn)


def turned(offsets: Floats, x: float | Floats, y: float | Floats, turn: float | Floats) -> Floats:
    """The points at these offsets from (x, y), after a turn about it."""
    (along, across), cos, sin = offsets.T, np.cos(turn), np.sin(turn)
    return np.stack([x + along * cos - across * sin, y + along * sin + across * cos], axis=1)
