"""How far figures would move on another sample of as many images, or of as many sequences."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from detect_eval import progress
from detect_eval.arrays import Floats, Ints
from detect_eval.data.table import Images
from detect_eval.data.video import UNNAMED
from detect_eval.errors import counted
from detect_eval.frozen import frozen
from detect_eval.kernels.runtime import thread_count
from detect_eval.kernels.threads import spread
from detect_eval.metrics.counts import COUNTS
from detect_eval.metrics.metric import Draws, Evaluated, Metric
from detect_eval.metrics.section import Section
from detect_eval.metrics.sweep import SWEEP
from detect_eval.text import Report

RESAMPLES = 1000

_FEW, _FEWEST_SEQUENCES = 30, 5
_NORMAL_REACH = 1.96  # of a 95% interval, in deviations
_PERCENTILES = (2.5, 97.5)
_MOST_SHAPES, _FEWER_RESAMPLES = 100_000, 200
_MOST_DRAWN_AT_ONCE, _SHAPES_FOR_A_THREAD = 1_000_000, 500_000


@frozen
class Interval(Section):
    """A value, and its 95% interval."""

    value: float
    low: float
    high: float


class Sample(NamedTuple):
    """What a resample draws, and how many."""

    size: int
    unit: str = "image"

    @staticmethod
    def in_report(report: Report) -> "Sample":
        inputs = report["inputs"]
        return Sample(inputs["sequences"], "sequence") if "sequences" in inputs else Sample(inputs["images"])

    def __str__(self) -> str:
        return counted(self.size, self.unit)

    @property
    def can_tell(self) -> bool:
        """Of two equal runs, one wins all of four sequences one time in eight."""
        return self.unit == "image" or self.size >= _FEWEST_SEQUENCES

    @property
    def warning(self) -> str:
        """Empty if there are enough."""
        effect = "the intervals tend to be too narrow"
        if not self.can_tell:
            effect = f"the intervals are far too narrow: it takes {_FEWEST_SEQUENCES} to tell a difference from chance"
        return f"With only {self}, {effect if self.size > 1 else 'there are no intervals'}." * (self.size < _FEW)

    def is_clear(self, value: float, low: float, high: float) -> bool:
        """Whether a difference is beyond chance. The interval of few sequences is first widened to Student's."""
        if self.unit != "image" and self.can_tell:
            factor = students_t(self.size - 1, 0.025) / _NORMAL_REACH * math.sqrt(self.size / (self.size - 1))
            low, high = (value + factor * (end - value) for end in (low, high))
        return self.can_tell and low * value > 0 and high * value > 0


def students_t(freedom: int, rate: float) -> float:
    """The value that is passed at this rate. Over the arc tangent, the density is a cosine's power."""
    edges = np.linspace(-np.pi / 2, np.pi / 2, 20_001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(1 - rate, mass / mass[-1], edges[1:]))


def sequences_of(images: Images) -> list[str | None]:
    """None for an image that is no frame."""
    names, frames = ([None] * len(images) if own is None else own.tolist() for own in (images.sequences, images.frames))
    return [name or (None if frame is None else UNNAMED) for name, frame in zip(names, frames, strict=True)]


def drawn_together(sequences: list[str | None]) -> tuple[Ints, Sample]:
    """Each image's place among what is drawn. Frames are not independent, so a sequence is drawn whole."""
    places = {name: place for place, name in enumerate(sorted(filter(None, set(sequences))))}
    if not places:
        return np.arange(len(sequences)), Sample(len(sequences))
    place = np.array([places.get(name or "", -1) for name in sequences], np.int64)
    alone = np.flatnonzero(place < 0)
    place[alone] = len(places) + np.arange(len(alone))
    return place, Sample(len(places) + len(alone), "sequence")


def sample_of(run: Evaluated) -> Sample:
    images = run.paired.truth.images
    if images.sequences is None and images.frames is None:
        return Sample(len(images))
    return drawn_together(sequences_of(images))[1]


def interval_of(values: Floats) -> Interval:
    """From the value and its resamples. Those in which it is undefined are left out."""
    value, resamples = float(values[0]), values[1:][~np.isnan(values[1:])]
    return Interval(value, *(np.percentile(resamples, _PERCENTILES).tolist() if len(resamples) else [math.nan] * 2))


def resampled(
    run: Evaluated,
    metrics: Iterable[Metric[Any]],
    places: Ints,
    size: int,
    resamples: int,
    seed: int,
    title: str,
    of_classes: str = "",
) -> dict[str, Floats]:
    """Each figure as it is, and then in each resample. A seed draws the same for every run, which pairs them.

    ``places`` has that of each of this run's images among the ``size`` things that are drawn for all runs. The counts
    and the sweep come beside any other metrics. ``of_classes`` names a figure under ``classes.*.``, which gets a column
    for each label.
    """
    chosen: list[Metric[Any]] = [COUNTS, SWEEP, *metrics]
    statistics = [
        metric.statistic(run, of_classes)
        for metric in dict.fromkeys(chosen)
        if metric.statistic and not metric.why_left_out(run)
    ]

    def figures_in(draws: Draws, start: int, stop: int) -> dict[str, Floats]:
        own = draws[start:stop].take(places, axis=1)
        return {name: values for statistic in statistics for name, values in statistic(own).items()}

    least, parts = _SHAPES_FOR_A_THREAD // (len(run.paired.truth) + len(run.paired.predictions) + 1) + 1, []
    draws, again = _draws(size, resamples, seed), np.arange(1 + resamples * (size > 1))
    total = len(again)
    if size < len(places):  # few sequences give the same draws again and again
        distinct, again = np.unique(np.array(list(draws)), axis=0, return_inverse=True)
        draws, total = iter(distinct), len(distinct)
    batches = math.ceil(total / max(_MOST_DRAWN_AT_ONCE // max(size, len(places), 1), thread_count()))
    for turns in np.array_split(np.arange(total), batches):
        progress.report(f"Resampling {title}", int(turns[0]), total)
        parts += spread(partial(figures_in, np.array([next(draws) for _ in turns])), len(turns), least=least)
    return {name: np.concatenate([part[name] for part in parts], dtype=np.float64)[again.ravel()] for name in parts[0]}


def _draws(size: int, resamples: int, seed: int) -> Iterator[Draws]:
    """The first has each once."""
    rng = np.random.default_rng(seed)
    yield np.ones(size, np.int32)
    for _ in range(resamples * (size > 1)):  # one has no spread to measure
        yield np.bincount(rng.integers(size, size=size), minlength=size).astype(np.int32)


def _intervals(run: Evaluated) -> Mapping[str, Interval]:
    places, sample = drawn_together(sequences_of(run.paired.truth.images))
    # Each resample of a large set takes long, and its intervals are narrow anyway.
    resamples = RESAMPLES if len(run.paired.truth) + len(run.paired.predictions) <= _MOST_SHAPES else _FEWER_RESAMPLES
    drawn = resampled(run, run.metrics, places, sample.size, resamples, 0, f"the {sample.unit}s")
    return {name: interval_of(values) for name, values in drawn.items()}


def _warnings(run: Evaluated) -> list[str]:
    """Whoever has thousands of frames does not expect a small sample."""
    sample = sample_of(run)
    return [sample.warning] if sample.unit != "image" and sample.warning else []


INTERVALS = Metric(
    "intervals",
    _intervals,
    Mapping[str, Interval],
    needs_shapes=False,
    by_default=False,
    explains=True,
    warnings=_warnings,
    reads_the_cut=True,
)
