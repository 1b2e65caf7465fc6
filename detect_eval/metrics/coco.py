"""The twelve figures of the COCO protocol, or its ten for poses, and AP by class."""

import math
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import field, replace
from functools import partial

import numpy as np

from detect_eval.arrays import Counts, Floats, Ints
from detect_eval.data.keypoints import POSE_CAP
from detect_eval.data.ordering import Grouped
from detect_eval.data.settings import USUAL_CAP
from detect_eval.data.table import Table
from detect_eval.errors import counted, examples, option
from detect_eval.frozen import frozen, frozen_entity
from detect_eval.kernels.threads import ROWS_FOR_A_THREAD, alongside
from detect_eval.matching.coco import MATCHES, evaluate, image_ranks, ranking
from detect_eval.matching.coco_params import (
    AREAS,
    AREAS_WITHOUT_PIXELS,
    CAPS,
    POSE_PARAMS,
    SIZES,
    CocoParams,
    ten_figures,
    twelve_figures,
)
from detect_eval.metrics.coco_curves import Curves, accumulate
from detect_eval.metrics.coco_resampling import Ranking, statistic_of
from detect_eval.metrics.curve import mean_of_defined
from detect_eval.metrics.metric import SCORES, Evaluated, Metric, Statistic
from detect_eval.metrics.section import PYTHON_ONLY, UNLESS_NONE, ByClass, ClassMean, Section, Share
from detect_eval.text import Report, listed, shown

_OF_EACH_CLASS = "ap", "ap50", "ap75"


@frozen
class CocoClass(Section):
    ap: Share
    ap50: Share
    ap75: Share


@frozen_entity
class Coco(Section):
    """``stats`` lists the twelve, or the ten of poses, with -1 for an undefined one. Only poses have ``ar20``.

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
    ar20: ClassMean | None = field(repr=False, metadata=UNLESS_NONE)
    ar100: ClassMean
    ar_small: ClassMean
    ar_medium: ClassMean
    ar_large: ClassMean
    stats: list[float] = field(repr=False)
    classes: Mapping[str, CocoClass] = field(repr=False)
    _curves: Curves = field(repr=False, metadata=PYTHON_ONLY)

    @property
    def precision(self) -> Floats:
        """The COCO API's array: by threshold, recall, class, size and cap."""
        return self._curves.arrays["precision"]

    @property
    def recall(self) -> Floats:
        """The COCO API's array: by threshold, class, size and cap."""
        return self._curves.arrays["recall"]


def _params(run: Evaluated) -> CocoParams:
    if run.plan.shapes.pose is not None:
        cap = run.plan.settings.max_dets or POSE_CAP
        return replace(POSE_PARAMS, caps=(cap,), figures=ten_figures(cap))
    cap = run.plan.settings.max_dets or USUAL_CAP
    caps = 1, min(10, cap), cap
    ranges = AREAS if run.paired.in_pixels else AREAS_WITHOUT_PIXELS
    return CocoParams(ranges=ranges, caps=caps, figures=twelve_figures(caps))


def _accumulated(run: Evaluated, params: CocoParams) -> Ranking:
    paired, cap, rankings = run.paired, max(params.caps), list[Grouped]()

    def rank(kept: Ints | slice) -> None:
        rankings.append(ranking(paired, kept, image_ranks(paired.truth.images)))

    # Where the cap can drop nothing, the ranking need not wait for the matches.
    image, room = paired.predictions.image, cap * len(paired.truth.images)
    is_early = ROWS_FOR_A_THREAD < len(image) <= room and paired.predictions.most_in_an_image <= cap
    with alongside(partial(rank, slice(None)), is_worth_it=True) if is_early else nullcontext():
        matches = run.backend.map("Matching for COCO", partial(evaluate, params=params), MATCHES)
    if not is_early:
        rank(slice(None) if matches.rank.max(initial=0) < cap else np.flatnonzero(matches.rank < cap))
    (by_score,) = rankings
    # The truth's classes in the reference's order, which decides the last digit of a mean.
    curves = accumulate(paired, matches, by_score, params, list(run.plan.classes.defined))
    return Ranking(curves, paired, matches, by_score.order)


def _coco(run: Evaluated) -> Coco:
    params = _params(run)
    curves = _accumulated(run, params).curves
    figures, precisions = curves.means()
    means = {name: precisions[name].class_means(params.levels_of(params.figures[name])) for name in _OF_EACH_CLASS}
    classes = ByClass.of(CocoClass, run.plan.classes.names_of(curves.classes), means)
    stats = [-1.0 if math.isnan(value) else value for value in figures.values()]
    twelve = {name: figures.get(name, math.nan) for name in twelve_figures(CAPS)}
    return Coco(**twelve, ar20=figures.get("ar20"), stats=stats, classes=classes, _curves=curves)


def _statistic(run: Evaluated, of_classes: str) -> Statistic:
    params = _params(run)
    figures = {f"coco.{name}": params.figures[name] for name in _OF_EACH_CLASS}
    ranking = _accumulated(run, params)
    precisions = statistic_of(ranking.only(figures), of_classes, {})
    if "ar20" not in params.figures:
        return precisions
    recall = _recall_of(ranking)
    return lambda resamples: {**precisions(resamples), "coco.ar20": np.array(list(map(recall, resamples)))}


def _recall_of(ranking: Ranking) -> Callable[[Counts], float]:
    """The mean over the thresholds and the classes, from how many times each image is drawn."""
    (curves, paired, matches, rows), levels = ranking, len(ranking.curves.params.thresholds)
    found = sum(matches.hits[0][rows] >> level & 1 for level in range(levels)) / np.full(len(rows), levels)
    hits, objects = rows[found > 0], np.flatnonzero(matches.counts(curves.params, 0))
    sides = (paired.predictions, hits, found[found > 0]), (paired.truth, objects, np.ones(len(objects)))
    columns = [(table.label[own], table.image[own], weight) for table, own, weight in sides]

    def recall(times: Counts) -> float:
        part, whole = (np.bincount(label, times[image] * own, len(curves.objects[0])) for label, image, own in columns)
        return mean_of_defined(part[whole > 0] / whole[whole > 0])

    return recall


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
    if predictions.most_in_an_image <= cap:
        return []
    is_crowded = np.bincount(predictions.image) > cap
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
        f"{examples(names)}). Use {option('max_dets', sizes.max())} to keep them all. Counts have no cap."
    ]


def _warnings(run: Evaluated) -> list[str]:
    return _area_warnings(run.paired.truth) + _cap_warnings(run.paired.predictions, max(_params(run).caps))


def _remarks(report: Report) -> dict[str, str]:
    coco, remarks = report["coco"], {}
    recall, lesser, sizes = ("ar20", (), SIZES[1:]) if "ar20" in coco else ("ar100", ("ar1", "ar10"), SIZES)
    for name, kind, others in (("ap", "ap", ("ap50", "ap75")), (recall, "ar", lesser)):
        letters = "/".join(size[0].upper() for size in sizes)
        by_size = f"by size ({letters}) " + "/".join(shown(coco[f"{kind}_{size}"]) for size in sizes)
        remarks[f"coco.{name}"] = f"{listed(coco, others)}; {by_size}" if others else by_size
    return remarks


COCO = Metric(
    "coco",
    _coco,
    Coco,
    needs={"coco": SCORES},
    is_protocol=True,
    headlines=("coco.ap", "coco.ap50"),
    remarks=_remarks,
    meanings={
        "coco.ap": "COCO's average precision (AP): the mean over the classes and over IoU 0.5 to 0.95, so it rewards "
        "a tight fit.",
        "coco.ap50": "The same at IoU 0.5 alone. Both read the curve at 101 recalls, and cap an image's predictions.",
    },
    class_columns=_OF_EACH_CLASS,
    # The sweep counts every prediction alike: it would punish weak ones, and pass scores that are scrambled.
    ranks_by="coco.ap",
    tolerances={"coco.ap": 0.005},
    statistic=_statistic,
    warnings=_warnings,
    depends_on_order=True,
    has_long_curves=True,
)
