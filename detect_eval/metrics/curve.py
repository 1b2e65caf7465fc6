"""The counting under every curve, and the way that figures and curves go into JSON."""

import math

import numpy as np
from numpy.typing import ArrayLike

from detect_eval.arrays import Floats, Ints

MOST_JSON_POINTS = 1001


def thresholds(*samples: Floats, tolerance: float = 0.0) -> Floats:
    """The values at which a curve over these samples steps, rising. Of values within the tolerance, the least."""
    values = np.sort(np.concatenate(samples))
    return values[np.diff(values, prepend=-np.inf) > tolerance]


def count_reaching(sample: Floats, levels: Floats, *, strict: bool = False) -> Ints:
    """For each level, how many of the sample are at or above it; with ``strict``, above it."""
    return len(sample) - np.searchsorted(np.sort(sample), levels, side="right" if strict else "left")


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """0/0 is NaN."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.true_divide(part, whole), np.float64)


def json_number(value: float) -> float | None:
    return value if math.isfinite(value) else None


def json_curves(**curves: Floats) -> dict[str, list[float | None]]:
    """Curves of equal length, thinned at the same points. Both ends stay."""
    length = len(next(iter(curves.values())))
    kept = np.linspace(0, length - 1, min(length, MOST_JSON_POINTS)).round().astype(np.int64)
    return {name: list(map(json_number, curve[kept].tolist())) for name, curve in curves.items()}
