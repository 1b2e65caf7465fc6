"""The twelve figures of the COCO protocol, and AP by class."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data.table import Table
from detect_eval.errors import counted, examples, option
from detect_eval.kernels.precision import Ranked, Selection
from detect_eval.kernels.runtime import current_runtime
from detect_eval.kernels.threads import for_each
from detect_eval.matching.backend import Rows
from detect_eval.matching.coco import AREAS, SIZES, THRESHOLDS, CocoOutcomes, rank_coco, unranked_coco
from detect_eval.metrics.curve import mean_of_defined, ratio
from detect_eval.metrics.metric import SCORES, Evaluated, Metric, Statistic
from detect_eval.metrics.ranking import at_recalls
from detect_eval.metrics.scales import ClassMean, Share
from detect_eval.metrics.section import PYTHON_ONLY, Section
from detect_eval.text import Report, listed, shown

# k·0.01, which differs from k/100 at ten points.
RECALLS = np.linspace(0, 1, 101)
PADDING = float(np.spacing(1.0))
_AT_50, _AT_75 = 0, 5
_ROWS_FOR_A_THREAD = 20_000


@dataclass(frozen=True)
class CocoClass(Section):
    ap: Share
    ap50: Share
    ap75: Share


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

    ap: ClassMean
    ap50: ClassMean
    ap75: ClassMean
    ap_small: ClassMean
    ap_medium: ClassMean
    ap_large: ClassMean
    ar1: ClassMean
    ar10: ClassMean
    ar100: ClassMean
    ar_small: ClassMean
    ar_medium: ClassMean
    ar_large: ClassMean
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


def _outcomes(run: Evaluated) -> CocoOutcomes:
    cap, gives = run.plan.settings.max_dets, (Rows.OBJECTS, *[Rows.PREDICTIONS] * 3)
    return rank_coco(run.paired, run.backend.map("Matching for COCO", partial(unranked_coco, cap=cap), gives), cap)


def _coco(run: Evaluated) -> Coco:
    # The truth's classes in the reference's order, which decides the last digit of a mean.
    defined, class_names, cap = run.plan.classes.defined, run.plan.classes.names, run.plan.settings.max_dets
    curves = _Curves(_outcomes(run), (1, min(10, cap), cap), list(defined))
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


def _statistic(run: Evaluated) -> Statistic:
    outcomes, cap, defined = _outcomes(run), run.plan.settings.max_dets, run.plan.classes.defined
    starts, hits, alarms, turn = outcomes.ranked
    image, counts = run.paired.predictions.image[outcomes.rows], outcomes.object_ranges & 1 > 0
    object_image, object_label = outcomes.object_image[counts], outcomes.object_label[counts]

    def statistic(times: Ints) -> dict[str, float]:
        drawn = np.arange(len(image)).repeat(times[image])
        ranked = Ranked(np.searchsorted(drawn, starts), hits[drawn], alarms[drawn], turn[drawn])
        objects = np.bincount(object_label.repeat(times[object_image]), minlength=len(starts) - 1)
        return {f"coco.{name}": value for name, value in average_precisions_of(ranked, cap, objects, defined).items()}

    return statistic


def _area_warnings(truth: Table) -> list[str]:
    lowest, highest = AREAS[0]
    beyond = ((truth.area < lowest) | (truth.area > highest)) & ~truth.is_region
    if not beyond.any():
        return []
    return [
        f"coco.* ignores {counted(int(beyond.sum()), 'object')} whose area field is not from 0 to {highest:g} (in "
        f"{examples(truth.image_names(beyond))}). Correct or remove the field."
    ]


def _cap_warnings(predictions: Table, cap: int) -> list[str]:
    is_crowded = np.bincount(predictions.image) > cap
    if not is_crowded.any():
        return []
    classes = max(len(predictions.classes), 1)
    keys = predictions.image * classes + predictions.label
    groups, sizes = np.unique(keys[is_crowded[predictions.image]], return_counts=True)
    over = sizes > cap
    if not over.any():
        return []
    names = predictions.images.take(np.flatnonzero(np.bincount(groups[over] // classes))).names
    dropped = counted(int((sizes[over] - cap).sum()), "prediction")
    return [
        f"coco.* keeps the best {cap:,} predictions of a class in an image, and this cap drops {dropped} (in "
        f"{examples(names)}). Use {option('max_dets', sizes.max())} to keep them all. No other figure has a cap."
    ]


def _warnings(run: Evaluated) -> list[str]:
    return _area_warnings(run.paired.truth) + _cap_warnings(run.paired.predictions, run.plan.settings.max_dets)


def _remarks(report: Report) -> dict[str, str]:
    coco, remarks = report["coco"], {}
    for name, kind, others in (("ap", "ap", ("ap50", "ap75")), ("ar100", "ar", ("ar1", "ar10"))):
        by_size = "/".join(shown(coco[f"{kind}_{size}"]) for size in SIZES)
        remarks[f"coco.{name}"] = f"{listed(coco, others)}; by size (S/M/L) {by_size}"
    return remarks


COCO = Metric(
    "coco",
    _coco,
    Coco,
    needs={"coco": SCORES},
    headlines=("coco.ap", "coco.ap50"),
    remarks=_remarks,
    class_columns=("ap", "ap50", "ap75"),
    # The sweep counts every prediction alike: it would punish weak ones, and pass scores that are scrambled.
    ranks_by="coco.ap",
    tolerances={"coco.ap": 0.005},
    statistic=_statistic,
    warnings=_warnings,
    depends_on_order=True,
)
