"""The twelve figures of the COCO protocol, and AP by class."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.kernels.precision import Ranked, Selection
from detect_eval.kernels.runtime import current_runtime
from detect_eval.kernels.threads import for_each
from detect_eval.matching.coco import AREAS, SIZES, THRESHOLDS, CocoOutcomes
from detect_eval.metrics.curve import mean_of_defined, ratio
from detect_eval.metrics.ranking import at_recalls
from detect_eval.metrics.section import PYTHON_ONLY, Section

# k·0.01, which differs from k/100 at ten points.
RECALLS = np.linspace(0, 1, 101)
PADDING = float(np.spacing(1.0))
_AT_50, _AT_75 = 0, 5
_ROWS_FOR_A_THREAD = 20_000


@dataclass(frozen=True)
class CocoClass(Section):
    ap: float
    ap50: float
    ap75: float


class _Curves:
    """The twelve figures need only half of the combinations of size and cap, so the others wait until asked for."""

    def __init__(self, outcomes: CocoOutcomes, caps: Sequence[int], defined: list[int]) -> None:
        self._ranked, self._caps, self._defined, self._runtime = outcomes.ranked, caps, defined, current_runtime()
        classes, kinds = len(outcomes.ranked.starts) - 1, 1 << len(AREAS)
        # An object without a class is in no range.
        keys = np.maximum(outcomes.object_label, 0) * kinds + outcomes.object_ranges
        by_ranges = np.bincount(keys, minlength=classes * kinds).reshape(classes, kinds)
        self._objects = [by_ranges[:, np.arange(kinds) >> area & 1 > 0].sum(axis=1) for area in range(len(AREAS))]

    def of(self, wanted: Sequence[tuple[int, int]]) -> list[tuple[Floats, Floats]]:
        """For each range of size and place of a cap: precision by threshold, recall and class, and recall."""

        def trace(combination: tuple[int, int]) -> tuple[Floats, Floats]:
            area, cap = combination
            return _curve(self._ranked, area, self._caps[cap], self._objects[area], self._defined)

        with self._runtime.in_use():
            return for_each(trace, wanted, most_threads=len(self._ranked.hits) // _ROWS_FOR_A_THREAD)

    @cached_property
    def arrays(self) -> list[Floats]:
        curves = self.of(list(product(range(len(AREAS)), range(len(self._caps)))))
        stacks = (np.stack(parts, axis=-1) for parts in zip(*curves, strict=True))
        return [stack.reshape(*stack.shape[:-1], len(AREAS), len(self._caps)) for stack in stacks]


@dataclass(frozen=True, eq=False)
class Coco(Section):
    """``stats`` lists the twelve, with -1 for an undefined one.

    ``precision`` is indexed by threshold, recall, class, size and cap, and ``recall`` likewise without the second.
    Their classes are in the order of ``classes``, and they hold NaN where there is no object.
    """

    ap: float
    ap50: float
    ap75: float
    ap_small: float
    ap_medium: float
    ap_large: float
    ar1: float
    ar10: float
    ar100: float
    ar_small: float
    ar_medium: float
    ar_large: float
    stats: list[float] = field(repr=False)
    classes: Mapping[str, CocoClass] = field(repr=False)
    _curves: _Curves = field(repr=False, metadata=PYTHON_ONLY)

    @property
    def precision(self) -> Floats:
        """The COCO API's array: by threshold, recall, class, size and cap."""
        return self._curves.arrays[0]

    @property
    def recall(self) -> Floats:
        """The COCO API's array: by threshold, class, size and cap."""
        return self._curves.arrays[1]


def coco_figures(outcomes: CocoOutcomes, cap: int, class_names: Sequence[str], defined: Sequence[int]) -> Coco:
    """``defined`` lists the truth's classes in the reference's order, which decides the last digit of a mean."""
    curves = _Curves(outcomes, (1, min(10, cap), cap), list(defined))
    wanted = [*((area, 2) for area in range(len(AREAS))), (0, 1), (0, 0)]
    (precision, recall), *by_size, (_, recall_10), (_, recall_1) = curves.of(wanted)
    figures = {
        **_average_precisions(precision),
        **{f"ap_{size}": mean_of_defined(curve) for size, (curve, _) in zip(SIZES, by_size, strict=True)},
        **{"ar1": mean_of_defined(recall_1), "ar10": mean_of_defined(recall_10), "ar100": mean_of_defined(recall)},
        **{f"ar_{size}": mean_of_defined(found) for size, (_, found) in zip(SIZES, by_size, strict=True)},
    }
    names = [class_names[label] for label in defined] if class_names else []
    classes = dict(zip(names, _of_each_class(precision), strict=False))
    stats = [-1.0 if math.isnan(value) else value for value in figures.values()]
    return Coco(**figures, stats=stats, classes=classes, _curves=curves)


def average_precisions_of(ranked: Ranked, cap: int, objects: Ints, defined: Sequence[int]) -> dict[str, float]:
    """``ap``, ``ap50`` and ``ap75`` alone."""
    return _average_precisions(_curve(ranked, 0, cap, objects, list(defined))[0])


def _curve(ranked: Ranked, area: int, cap: int, objects: Ints, defined: list[int]) -> tuple[Floats, Floats]:
    selection = Selection(len(THRESHOLDS) * area, len(THRESHOLDS), cap, PADDING)
    precision, found = at_recalls(ranked, selection, objects, RECALLS)
    return precision.transpose(0, 2, 1).take(defined, axis=2), ratio(found, objects)[:, defined]


def _average_precisions(precision: Floats) -> dict[str, float]:
    parts = {"ap": precision, "ap50": precision[_AT_50], "ap75": precision[_AT_75]}
    return {name: mean_of_defined(part) for name, part in parts.items()}


def _of_each_class(precision: Floats) -> list[CocoClass]:
    """A class's curves are NaN throughout or nowhere, so plain means serve."""
    curves = np.ascontiguousarray(precision.transpose(2, 0, 1))
    parts = curves.reshape(len(curves), len(THRESHOLDS) * len(RECALLS)), curves[:, _AT_50], curves[:, _AT_75]
    return list(map(CocoClass, *(part.mean(axis=1).tolist() for part in parts)))
