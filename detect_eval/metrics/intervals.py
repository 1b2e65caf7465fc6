"""How far figures would move on another sample of as many images."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from detect_eval import progress
from detect_eval.arrays import Floats, Ints
from detect_eval.errors import counted
from detect_eval.frozen import frozen
from detect_eval.kernels.runtime import thread_count
from detect_eval.kernels.threads import spread
from detect_eval.metrics.counts import COUNTS
from detect_eval.metrics.metric import Draws, Evaluated, Metric
from detect_eval.metrics.section import Section
from detect_eval.metrics.sweep import SWEEP

RESAMPLES = 1000

_FEW_IMAGES = 30
_PERCENTILES = (2.5, 97.5)
_MOST_SHAPES, _FEWER_RESAMPLES = 100_000, 200
_MOST_DRAWN_AT_ONCE, _SHAPES_FOR_A_THREAD = 1_000_000, 500_000


@frozen
class Interval(Section):
    """A value, and its 95% interval."""

    value: float
    low: float
    high: float


def interval_of(values: Floats) -> Interval:
    """From the value and its resamples. Those in which it is undefined are left out."""
    value, resamples = float(values[0]), values[1:][~np.isnan(values[1:])]
    return Interval(value, *(np.percentile(resamples, _PERCENTILES).tolist() if len(resamples) else [math.nan] * 2))


def resampled(
    run: Evaluated,
    metrics: Iterable[Metric[Any]],
    own_images: Ints,
    images: int,
    resamples: int,
    seed: int,
    title: str,
    of_classes: str = "",
) -> dict[str, Floats]:
    """Each figure as it is, and then in each resample. A seed draws the same images for every run, which pairs them.

    ``own_images`` has the place of each of this run's images among those of all runs. The counts and the sweep come
    beside any other metrics. ``of_classes`` names a figure under ``classes.*.``, which gets a column for each label.
    """
    chosen: list[Metric[Any]] = [COUNTS, SWEEP, *metrics]
    statistics = [
        metric.statistic(run, of_classes)
        for metric in dict.fromkeys(chosen)
        if metric.statistic and not metric.why_left_out(run)
    ]

    def figures_in(draws: Draws, start: int, stop: int) -> dict[str, Floats]:
        own = draws[start:stop].take(own_images, axis=1)
        return {name: values for statistic in statistics for name, values in statistic(own).items()}

    least, parts = _SHAPES_FOR_A_THREAD // (len(run.paired.truth) + len(run.paired.predictions) + 1) + 1, []
    for draws in _draws(images, resamples, seed, f"Resampling {title}"):
        parts += spread(partial(figures_in, draws), len(draws), least=least)
    return {name: np.concatenate([part[name] for part in parts], dtype=np.float64) for name in parts[0]}


def _draws(images: int, resamples: int, seed: int, stage: str) -> Iterator[Draws]:
    """A batch at a time. The first of all has each image once."""
    rng, total = np.random.default_rng(seed), 1 + resamples * (images > 1)  # one image has no spread to measure
    batches = math.ceil(total / max(_MOST_DRAWN_AT_ONCE // max(images, 1), thread_count()))
    for turns in np.array_split(np.arange(total), batches):
        progress.report(stage, int(turns[0]), total)
        draws = np.ones((len(turns), images), np.int32)
        for times in draws[int(turns[0] == 0) :]:
            times[:] = np.bincount(rng.integers(images, size=images), minlength=images)
        yield draws


def few_images(images: int) -> str:
    """A warning, or nothing if there are enough."""
    effect = "the intervals tend to be too narrow" if images > 1 else "there are no intervals"
    return f"With only {counted(images, 'image')}, {effect}." if images < _FEW_IMAGES else ""


def _intervals(run: Evaluated) -> Mapping[str, Interval]:
    images, shapes = len(run.paired.truth.images), len(run.paired.truth) + len(run.paired.predictions)
    # Each resample of a large set takes long, and its intervals are narrow anyway.
    resamples = RESAMPLES if shapes <= _MOST_SHAPES else _FEWER_RESAMPLES
    drawn = resampled(run, run.metrics, np.arange(images), images, resamples, 0, "the images")
    return {name: interval_of(values) for name, values in drawn.items()}


INTERVALS = Metric(
    "intervals",
    _intervals,
    Mapping[str, Interval],
    needs_shapes=False,
    by_default=False,
    explains=True,
    reads_the_cut=True,
)
