"""COCO's ``accumulate`` and ``summarize``, under any parameters."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Counts, Floats, Ints
from detect_eval.data.ordering import Grouped
from detect_eval.data.plan import Paired
from detect_eval.frozen import frozen
from detect_eval.kernels.coco import RANGE_COUNT, THRESHOLD_COUNT
from detect_eval.kernels.precision import Planes
from detect_eval.kernels.runtime import Runtime, current_runtime
from detect_eval.kernels.threads import ROWS_FOR_A_THREAD, for_each, spread
from detect_eval.matching.coco import Matches
from detect_eval.matching.coco_params import CocoParams, Figure
from detect_eval.metrics.ranking import Interpolated, at_recalls, hits_needed, plane_of, planes_of

Value = TypeVar("Value")

# What the reference adds to the divisor of precision.
PADDING = float(np.spacing(1.0))


class Ranked(NamedTuple):
    """The predictions of each class, best first. A bit of a record is its outcome at one threshold."""

    starts: Ints
    hits: Ints
    alarms: Ints
    rank: Counts  # how many of its image and class come before it


class _Place(NamedTuple):
    area: int
    cap: int


@frozen
class Curves:
    """A summary needs only some of the combinations of range and cap, so each waits until it is asked for."""

    params: CocoParams
    ranked: Sequence[Ranked]  # for each block
    objects: Sequence[Ints]  # for each range, how many of each class count
    classes: list[int]  # those that the arrays have, in their order
    score: Floats | None = None  # of the ranked predictions, if the arrays are to have ``scores``
    runtime: Runtime = field(default_factory=current_runtime)

    @cached_property
    def arrays(self) -> dict[str, Floats]:
        """The reference's ``eval``, by threshold, recall (but for ``recall``), class, range and cap. NaN is its -1."""
        places = list(map(_Place._make, product(range(len(self.params.ranges)), self.params.caps)))

        def of_place(place: _Place, planes: Planes) -> dict[str, Floats]:
            precision, recall = self._traced(place, planes)
            arrays = {"precision": precision.take(self._classes).whole(), "recall": recall}
            return arrays if self.score is None else arrays | {"scores": self._scores(place, self.score)}

        curves, shape = self._each(of_place, places), (len(self.params.ranges), len(self.params.caps))
        stacks = {name: np.stack([curve[name] for curve in curves], axis=-1) for name in curves[0]}
        return {name: stack.reshape(*stack.shape[:-1], *shape) for name, stack in stacks.items()}

    def means(self) -> tuple[dict[str, float], dict[str, Interpolated]]:
        """What ``summarize`` gives, without the whole arrays; and the precision at each figure's range and cap."""
        params, at = self.params, dict[_Place, dict[str, Figure]]()
        for name, figure in params.figures.items():
            at.setdefault(_Place(params.range_labels.index(figure.area), figure.cap or 0), {})[name] = figure
        means, precisions = dict.fromkeys(params.figures, np.nan), dict[str, Interpolated]()

        def of_place(place: _Place, planes: Planes) -> None:
            if all(figure.array == "recall" for figure in at[place].values()):  # which needs only the hits
                planes = planes._replace(alarms=np.zeros_like(planes.alarms))
            precision, recall = self._traced(place, planes)
            defined = precision.take(self._classes[self.objects[place.area][self._classes] > 0])
            for name, figure in at[place].items():
                levels = params.levels_of(figure)
                if figure.array == "recall":
                    means[name] = _mean(recall[levels])
                else:
                    means[name], precisions[name] = defined.mean(levels), precision.take(self._classes)

        self._each(of_place, list(at))
        return means, precisions

    @cached_property
    def _classes(self) -> Ints:
        return np.array(self.classes, np.int64)

    def _each(self, step: Callable[[_Place, Planes], Value], places: Sequence[_Place]) -> list[Value]:
        """The step gets the outcomes in the place's range, and within its cap."""

        def at(place: _Place) -> Value:
            bits = self.params.bits_of(place.area)
            rows = [[side[first : first + levels] for side in blocks[block]] for block, first, levels in bits]
            hits, alarms = (np.concatenate(side) & within[place.cap] for side in zip(*rows, strict=True))
            return step(place, Planes(starts, hits, alarms))

        (starts, _, _, rank), count = self.ranked[0], RANGE_COUNT * THRESHOLD_COUNT
        with self.runtime.in_use():
            blocks = [(planes_of(ranked.hits, count), planes_of(ranked.alarms, count)) for ranked in self.ranked]
            within = {cap: plane_of(rank < cap) for cap in {place.cap for place in places}}
            return for_each(at, places, most_threads=len(rank) // ROWS_FOR_A_THREAD)

    def _traced(self, place: _Place, planes: Planes) -> tuple[Interpolated, Floats]:
        """The precision of every class, and the recall of those in the arrays."""
        objects = self.objects[place.area]
        precision, found = at_recalls(planes, objects, self.params.recalls, PADDING)
        return precision, (found / np.where(objects, objects, np.nan)).take(self._classes, axis=1)

    def _scores(self, place: _Place, score: Floats) -> Floats:
        """That of the hit that brings each recall, or 0. At a recall of 0 it is the class's best."""

        def of_nth(rows: Ints, nth: Ints | int) -> Floats:
            firsts = np.searchsorted(rows, starts)[:, None]
            places = firsts[:-1] + nth
            return np.append(score[rows], 0)[np.where(places < firsts[1:], places, -1)]

        objects, (starts, _, _, rank), by_level = self.objects[place.area], self.ranked[0], []
        needed, within_cap = hits_needed(objects, self.params.recalls), rank < place.cap
        for block, first, levels in self.params.bits_of(place.area):
            rows = np.flatnonzero(within_cap & (self.ranked[block].hits != 0))
            hits = self.ranked[block].hits[rows] >> first
            by_level += [of_nth(rows[hits >> level & 1 > 0], needed - 1) for level in range(levels)]
        scores = np.where(needed > 0, by_level, of_nth(np.flatnonzero(within_cap), 0))
        scores[:, objects == 0] = np.nan
        return np.moveaxis(scores, 1, -1).take(self._classes, axis=-1)


def accumulate(paired: Paired, matches: Matches, ranking: Grouped, params: CocoParams, classes: list[int]) -> Curves:
    """The half that needs every image, and no shapes."""
    rows, starts = ranking
    by_range = _count_objects(paired.truth.label, len(starts) - 1, matches, params)
    blocks = zip(matches.hits, matches.alarms, strict=True)
    ranked = [Ranked(starts, *_gathered([hits, alarms, matches.rank], rows)) for hits, alarms in blocks]
    return Curves(params, ranked, by_range, classes)


def summarize(params: CocoParams, values: Mapping[str, Floats]) -> dict[str, float]:
    """From each figure's array at its range and cap."""
    return {name: _mean(values[name][params.levels_of(figure)]) for name, figure in params.figures.items()}


def _mean(values: Floats) -> float:
    """One mean in C order, as in the reference, or NaN."""
    return float(defined.mean()) if len(defined := values[values > -1]) else np.nan


def _count_objects(label: Ints, classes: int, matches: Matches, params: CocoParams) -> list[Ints]:
    """All the ranges of a block in one pass."""
    kinds, by_range = np.arange(1 << RANGE_COUNT), dict[int, Ints]()
    for (areas, _), counted in zip(params.blocks, matches.counted, strict=True):
        # An object without a class is in no range.
        keys = counted if classes == 1 else np.maximum(label, 0) * len(kinds) + counted
        by_kind = np.bincount(keys, minlength=classes * len(kinds))
        by_range |= {area: by_kind.reshape(classes, -1) @ (kinds >> bit & 1) for bit, area in enumerate(areas)}
    return list(by_range.values())


def _gathered(columns: list[NDArray[Any]], rows: Ints) -> list[NDArray[Any]]:
    gathered = [np.empty(len(rows), column.dtype) for column in columns]

    def gather(start: int, stop: int) -> None:
        for column, out in zip(columns, gathered, strict=True):
            column.take(rows[start:stop], out=out[start:stop], mode="clip")  # any other mode makes a copy

    spread(gather, len(rows), least=ROWS_FOR_A_THREAD)
    return gathered
