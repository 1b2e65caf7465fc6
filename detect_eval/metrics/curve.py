"""The counting under every curve over a threshold."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detect_eval.arrays import Floats, Ints
from detect_eval.kernels.curves import Curve, Scored, count_down
from detect_eval.kernels.sorting import count_below


def trace(hits: Floats, alarms: Floats, *, also_at: ArrayLike = (), strict: bool = False, tie: float = 0.0) -> Curve:
    """A point at each distinct value, of the two samples or of ``also_at``. Values within ``tie`` are one.

    The points are the same whether a value must be above a threshold or only reach it; their thresholds are not.
    """
    hits, alarms = np.sort(hits), np.sort(alarms)
    rising = thresholds(hits, alarms, np.asarray(also_at, np.float64), np.array([np.inf]), tie=tie)
    counts = count_reaching(hits, rising)[::-1], count_reaching(alarms, rising)[::-1]
    if strict:
        below_all = min(np.ceil(rising[0]) - 1, np.nextafter(rising[0], -np.inf))
        rising = np.append(below_all, rising[:-1])
    return Curve(rising[::-1], *counts, np.array([0, len(rising)]))


def trace_ranked(ranked: Scored, *, has_floor: bool = False) -> Curve:
    """The same for each class, without a sort. ``has_floor`` adds a point below every score."""
    room = ranked.starts[-1] - ranked.starts[0] + 2 * len(ranked.starts)
    curve = Curve(np.empty(room), np.empty(room, np.int64), np.empty(room, np.int64), np.empty_like(ranked.starts))
    count_down(ranked, has_floor, curve)
    end = curve.starts[-1]
    return Curve(curve.threshold[:end], curve.hits[:end], curve.alarms[:end], curve.starts)


def at_each_point(curve: Curve, values: NDArray[Any]) -> NDArray[Any]:
    """From a value for each curve. That of a single one is left to broadcast."""
    return values if len(values) == 1 else np.repeat(values, np.diff(curve.starts))


def thresholds(*samples: Floats, tie: float = 0.0) -> Floats:
    """The values at which a curve over these samples steps, rising. Of values that tie, the least."""
    values = np.concatenate(samples)
    values.sort(kind="stable")  # which only merges those that are sorted
    steps: Floats = values[np.append(True, np.diff(values) > tie)] + 0.0  # -0.0 ties with 0.0, in any order
    return steps


def count_reaching(sample: Floats, levels: Floats, *, strict: bool = False) -> Ints:
    """For each of the rising levels, how many of the rising sample are at or above it; with ``strict``, above it."""
    below = np.empty(len(levels), np.int64)
    count_below(sample, levels, int(strict), below)
    return np.subtract(len(sample), below, out=below)


def last_within(costs: Floats, limit: float, gains: Floats) -> float:
    """The gain at the last point whose cost is within the limit. Nothing is interpolated."""
    return float(gains[np.searchsorted(costs, limit, side="right") - 1]) if len(gains) else np.nan


def last_points_within(curve: Curve, costs: Floats, limits: ArrayLike) -> Ints:
    """The same for each curve and each limit, as its point."""
    last, stop = curve.starts[:-1, None], curve.starts[1:, None]
    for power in reversed(range(len(costs).bit_length())):  # all the bisections at once
        further = np.minimum(last + (1 << power), stop - 1)
        last = np.where(costs[further] <= np.asarray(limits), further, last)
    return last


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """0/0 is NaN."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.true_divide(part, whole), np.float64)


def mean_of_defined(values: ArrayLike) -> float:
    """One NumPy mean in C order, which is how the references sum."""
    numbers = np.asarray(values, np.float64)
    defined = numbers[~np.isnan(numbers)]
    return float(np.mean(defined)) if len(defined) else np.nan
