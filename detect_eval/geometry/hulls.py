"""The convex outline around a few points."""

import numpy as np

from detect_eval.arrays import Floats


def hull_of(points: Floats) -> Floats:
    """Its lower side from left to right, and then its upper side back."""
    ordered = np.unique(points, axis=0)
    return np.array([*_side(ordered)[:-1], *_side(ordered[::-1])[:-1]]) if len(ordered) > 1 else ordered


def _side(points: Floats) -> list[Floats]:
    side: list[Floats] = []
    for point in points:
        while len(side) > 1 and _turn(side[-1] - side[-2], point - side[-1]) <= 0:
            side.pop()
        side.append(point)
    return side


def _turn(before: Floats, after: Floats) -> float:
    return float(before[0] * after[1] - before[1] * after[0])
