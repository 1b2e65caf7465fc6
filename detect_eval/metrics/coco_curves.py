"""COCO's ``accumulate`` and ``summarize``, under any parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Floats, Ints
from detect_eval.data.ordering import Grouped
from detect_eval.data.plan import Paired
from detect_eval.kernels.coco import RANGE_COUNT
from detect_eval.kernels.precision import Ranked, Selection
from detect_eval.kernels.runtime import Runtime, current_runtime
from detect_eval.kernels.threads import ROWS_FOR_A_THREAD, for_each, spread
from detect_eval.matching.coco import Matches
from detect_eval.matching.coco_params import CocoParams
from detect_eval.metrics.ranking import at_recalls, scores_at_recalls

# What the reference adds to the divisor of precision.
PADDING = float(np.spacing(1.0))


@dataclass(frozen=True)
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
        shape = len(self.params.ranges), len(self.params.caps)
        curves = self._each(list(product(range(shape[0]), self.params.caps, [True])))
        stacks = {name: np.stack([curve[name] for curve in curves], axis=-1) for name in curves[0]}
        return {name: stack.reshape(*stack.shape[:-1], *shape) for name, stack in stacks.items()}

    def of_figures(self) -> dict[str, Floats]:
        """For each figure, its array at its range and cap."""
        figures = self.params.figures
        places = {name: (self.params.range_labels.index(area), cap or 0) for name, (_, cap, area, _) in figures.items()}
        precise = {place for name, place in places.items() if figures[name].array != "recall"}
        distinct = list(dict.fromkeys(places.values()))
        curves = dict(zip(distinct, self._each([(*place, place in precise) for place in distinct]), strict=True))
        return {name: curves[place][figures[name].array] for name, place in places.items()}

    def _each(self, wanted: Sequence[tuple[int, int, bool]]) -> list[dict[str, Floats]]:
        with self.runtime.in_use():
            threads = len(self.ranked[0].hits) // ROWS_FOR_A_THREAD
            return for_each(lambda place: self._at(*place), wanted, most_threads=threads)

    def _at(self, area: int, cap: int, with_precision: bool) -> dict[str, Floats]:
        def of_block(block: int, first_bit: int, levels: int) -> dict[str, Floats]:
            ranked = self.ranked[block]
            if not with_precision:  # recall needs only the hits, which are few
                ranked = ranked.take(np.flatnonzero((ranked.rank < cap) & (ranked.hits != 0)))
            given = ranked, Selection(first_bit, levels, cap, PADDING), objects, self.params.recalls
            precision, found = at_recalls(*given)
            curves = {"precision": precision} if with_precision else {}
            curves["recall"] = found / np.where(objects, objects, np.nan)
            if self.score is not None:
                curves["scores"] = scores_at_recalls(*given, self.score)
            return {name: np.moveaxis(curve, 1, -1).take(self.classes, axis=-1) for name, curve in curves.items()}

        objects = self.objects[area]
        first, *more = (of_block(*bits) for bits in self.params.bits_of(area))
        return {name: np.concatenate([part[name] for part in (first, *more)]) for name in first} if more else first


def accumulate(paired: Paired, matches: Matches, ranking: Grouped, params: CocoParams, classes: list[int]) -> Curves:
    """The half that needs every image, and no shapes."""
    rows, starts = ranking
    by_range = _count_objects(paired.truth.label, len(starts) - 1, matches, params)
    blocks = zip(matches.hits, matches.alarms, strict=True)
    ranked = [Ranked(starts, *_gathered([hits, alarms, matches.rank], rows)) for hits, alarms in blocks]
    return Curves(params, ranked, by_range, classes)


def summarize(params: CocoParams, values: Mapping[str, Floats]) -> dict[str, float]:
    """From each figure's array at its range and cap. One mean in C order, as in the reference, or NaN."""
    parts = {name: values[name][params.levels_of(figure)] for name, figure in params.figures.items()}
    return {name: float(own.mean()) if len(own := part[part > -1]) else np.nan for name, part in parts.items()}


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
