"""The LVIS protocol: COCO's, on the classes that were checked in each image, and with a cap on the whole image.

Either cap drops only the worst predictions of a class in an image, which no better one's match depends on. So one
matching serves AP and fixed AP.
"""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from functools import partial

import numpy as np

from detect_eval.arrays import Bools, Ints
from detect_eval.data import ragged
from detect_eval.data.checked_classes import FREQUENCY, UNCHECKED, UNFINISHED
from detect_eval.data.checked_classes import LVIS as PROTOCOL
from detect_eval.data.ordering import Grouped, best_of_each_group
from detect_eval.data.plan import Paired
from detect_eval.errors import counted, examples
from detect_eval.frozen import frozen, frozen_entity
from detect_eval.matching.backend import Rows
from detect_eval.matching.coco import Matches, image_ranks, least_overlap, match, measured, ranking, within_cap
from detect_eval.matching.coco_params import AREAS_WITHOUT_PIXELS, NO_CAP, SIZES, CocoParams, Figure
from detect_eval.matching.matcher import Matcher
from detect_eval.metrics.coco_curves import accumulate
from detect_eval.metrics.coco_resampling import Ranking, statistic_of
from detect_eval.metrics.curve import mean_of_defined
from detect_eval.metrics.metric import SCORES, Evaluated, Metric, Need, Statistic
from detect_eval.metrics.section import ByClass, ClassMean, Section, Share
from detect_eval.text import Report, listed, shown

_IN_AN_IMAGE, _OF_A_CLASS = 300, 10_000
_FREQUENCIES = "rare", "common", "frequent"
_AP = Figure("precision", NO_CAP)
_OF_EACH_CLASS = {"ap": _AP, "ap50": _AP._replace(threshold=0.5), "ap75": _AP._replace(threshold=0.75)}
_BY_SIZE = {f"ap_{size}": _AP._replace(area=size) for size in SIZES}
_PARAMS = CocoParams(caps=[NO_CAP], figures={**_OF_EACH_CLASS, **_BY_SIZE, "ar": Figure("recall", NO_CAP)})


@frozen
class LvisClass(Section):
    ap: Share
    ap50: Share
    ap75: Share
    ap_fixed: Share


@frozen_entity
class Lvis(Section):
    """The fixed figures have no cap on an image, and keep the best 10,000 predictions of each class."""

    ap: ClassMean
    ap50: ClassMean
    ap75: ClassMean
    ap_small: ClassMean
    ap_medium: ClassMean
    ap_large: ClassMean
    ap_rare: ClassMean
    ap_common: ClassMean
    ap_frequent: ClassMean
    ar: ClassMean
    ap_fixed: ClassMean
    ap_fixed_rare: ClassMean
    ap_fixed_common: ClassMean
    ap_fixed_frequent: ClassMean
    classes: Mapping[str, LvisClass] = field(repr=False)


def _match(matcher: Matcher, params: CocoParams, *, has_crowds: bool) -> tuple[Ints, Matches]:
    """The predictions that are judged, which are few, and their matches."""
    if not has_crowds and matcher.paired.truth.crowd.any():
        matcher = Matcher(
            replace(matcher.paired, truth=matcher.paired.truth.with_crowds_as("objects")), matcher.similarity
        )
    whole, excuse = measured(matcher.finder), matcher.paired.predictions.excuse
    assert excuse is not None
    rows = np.flatnonzero(excuse != UNCHECKED)
    rows = rows[whole.predictions.area[rows] > 0]
    predictions, has_area = whole.predictions.take(rows), whole.truth.area > 0
    order, rank = within_cap(predictions, NO_CAP, None)
    found, places = matcher.reaching(least_overlap(params), rows[order.order]), np.full(len(excuse), -1, np.int32)
    places[rows] = np.arange(len(rows))
    found = found._replace(prediction=places[found.prediction].astype(np.int64))
    found = found.where((found.prediction >= 0) & has_area[found.truth])
    truth = replace(whole.truth, ignore=whole.truth.ignore | ~has_area)
    matches = match(Paired(truth, predictions), found, order, rank, params)
    matches.alarms[0][excuse[rows] == UNFINISHED] = 0
    return rows, matches


def _capped(run: Evaluated) -> tuple[Ranking, Ranking]:
    """Under the cap on an image, and under that on a class."""
    side, truth = run.paired.predictions, run.paired.truth
    params = _PARAMS if run.paired.in_pixels else replace(_PARAMS, ranges=AREAS_WITHOUT_PIXELS)
    gives = Rows.OF_PREDICTIONS, (Rows.OBJECTS, *[Rows.ANY] * 4)
    has_crowds = run.plan.settings.crowd == "regions"  # the LVIS API does not read iscrowd
    judged, matches = run.backend.map("Matching for LVIS", partial(_match, params=params, has_crowds=has_crowds), gives)
    paired, ranks = Paired(truth, side.take(judged)), image_ranks(truth.images)
    rows, starts = ranking(paired, slice(None), ranks)

    def of_the_best(group: Ints, count: int, cap: int) -> Bools:
        return best_of_each_group(side.score, group, count, cap)[judged][rows]

    def of_these(kept: Bools) -> Ranking:
        own = Grouped(rows[kept], ragged.starts_of(kept)[starts])
        return Ranking(
            accumulate(paired, matches, own, params, list(run.plan.classes.defined)), paired, matches, own.order
        )

    by_image = of_the_best(side.image, len(truth.images), _cap(run))
    by_class = of_the_best(side.label, len(truth.classes), _OF_A_CLASS)
    capped = of_these(by_image)
    return capped, capped if np.array_equal(by_image, by_class) else of_these(by_class)


def _cap(run: Evaluated) -> int:
    return run.plan.settings.max_dets or _IN_AN_IMAGE


def _frequencies(run: Evaluated, prefix: str) -> dict[str, Bools]:
    """For the figure of each, which of the truth's classes it has."""
    truth = run.paired.truth
    letters = [truth.class_facts.get(truth.classes[label], {}).get(FREQUENCY) for label in run.plan.classes.defined]
    return {f"{prefix}_{word}": np.array([own == word[0] for own in letters], bool) for word in _FREQUENCIES}


def _lvis(run: Evaluated) -> Lvis:
    capped, fixed = _capped(run)
    figures, precisions = capped.curves.means()
    by_class = {name: precisions[name].class_means(_PARAMS.levels_of(own)) for name, own in _OF_EACH_CLASS.items()}
    figures["ap_fixed"], by_class["ap_fixed"] = figures["ap"], by_class["ap"]
    if fixed is not capped:
        means, precisions = fixed.only({"ap": _AP}).curves.means()
        figures["ap_fixed"], by_class["ap_fixed"] = means["ap"], precisions["ap"].class_means(slice(None))
    for whole in ("ap", "ap_fixed"):
        figures |= {name: mean_of_defined(by_class[whole][own]) for name, own in _frequencies(run, whole).items()}
    return Lvis(**figures, classes=ByClass.of(LvisClass, run.plan.classes.names_of(capped.curves.classes), by_class))


def _statistic(run: Evaluated, of_classes: str) -> Statistic:
    """Each cap keeps in a resample what it keeps in the whole."""
    capped, fixed = _capped(run)
    parts = (
        (capped, {f"lvis.{name}": figure for name, figure in _OF_EACH_CLASS.items()}, "lvis.ap"),
        (fixed, {"lvis.ap_fixed": _AP}, "lvis.ap_fixed"),
    )
    statistics = [statistic_of(own.only(figures), of_classes, _frequencies(run, ap)) for own, figures, ap in parts]
    return lambda resamples: {name: values for own in statistics for name, values in own(resamples).items()}


def _why_not_lvis(run: Evaluated) -> str | None:
    if run.paired.truth.images.unfinished is None:
        return "the truth's images have no neg_category_ids and not_exhaustive_category_ids"
    return "the truth's own classes are ignored" if run.paired.predictions.excuse is None else None


def _warnings(run: Evaluated) -> list[str]:
    predictions, cap = run.paired.predictions, _cap(run)
    if predictions.most_in_an_image <= cap:
        return []
    over = np.maximum(np.bincount(predictions.image) - cap, 0)
    names = predictions.images.take(np.flatnonzero(over)).names
    return [
        f"lvis.* keeps the best {cap:,} predictions of an image, and this cap drops "
        f"{counted(int(over.sum()), 'prediction')} (in {examples(names)}). lvis.ap_fixed has no such cap."
    ]


def _remarks(report: Report) -> dict[str, str]:
    lvis = report["lvis"]

    def by(prefix: str, kinds: Sequence[str]) -> str:
        return "/".join(shown(lvis[f"{prefix}_{kind}"]) for kind in kinds)

    return {
        "lvis.ap": f"rare/common/frequent {by('ap', _FREQUENCIES)}",
        "lvis.ap50": f"{listed(lvis, ['ap75', 'ar'])}; by size (S/M/L) {by('ap', SIZES)}",
        "lvis.ap_fixed": f"rare/common/frequent {by('ap_fixed', _FREQUENCIES)}",
    }


LVIS = Metric(
    PROTOCOL,
    _lvis,
    Lvis,
    needs={PROTOCOL: SCORES},
    needs_truth=Need(_why_not_lvis, "{name} needs to know which classes were checked, and {reason}. Judge by coco.ap."),
    by_default=False,
    is_protocol=True,
    heeds_excuses=True,
    headlines=("lvis.ap", "lvis.ap_rare", "lvis.ap_fixed"),
    remarks=_remarks,
    meanings={
        "lvis.ap": "LVIS's average precision (AP): the mean over the classes and over IoU 0.5 to 0.95. A class counts "
        "only in the images where it was checked.",
        "lvis.ap_rare": "The same over the rare classes alone.",
        "lvis.ap_fixed": "The same with no cap on an image's predictions, and the best 10,000 of each class.",
    },
    class_columns=(*_OF_EACH_CLASS, "ap_fixed"),
    ranks_by="lvis.ap",
    tolerances={"lvis.ap": 0.005},
    statistic=_statistic,
    warnings=_warnings,
    depends_on_order=True,
)
