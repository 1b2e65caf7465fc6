"""The optimal localisation-recall-precision error (Oksuz et al., 2018), and the score of each class that gives it."""

from collections.abc import Mapping
from dataclasses import field
from functools import partial

import numpy as np

from detect_eval.arrays import Counts
from detect_eval.frozen import frozen, frozen_entity
from detect_eval.kernels.lrp import Optimum, least_lrp
from detect_eval.metrics.class_means import Figures, MeanError, each_once, means_of, of_each_class, statistic_from
from detect_eval.metrics.coco_hits import TAU, Hits, hits_at
from detect_eval.metrics.curve import ratio
from detect_eval.metrics.metric import SCORES, Evaluated, Metric, Statistic
from detect_eval.metrics.section import ErrorRate, Measurement, Section
from detect_eval.text import Report, listed

_FIGURES = "olrp", "localisation", "fp", "fn"


@frozen
class LrpClass(Section):
    """Of the predictions from ``score`` up, at which the error is least."""

    olrp: ErrorRate
    localisation: ErrorRate
    fp: ErrorRate
    fn: ErrorRate
    score: Measurement


@frozen_entity
class Lrp(Section):
    """Each is the mean of the classes that define it, and lower is better."""

    olrp: MeanError
    localisation: MeanError
    fp: MeanError
    fn: MeanError
    classes: Mapping[str, LrpClass] = field(repr=False)


def _figures(hits: Hits, times: Counts) -> Figures:
    objects = hits.objects(times)
    place, tp, fp = np.zeros((3, len(objects)), np.int64)
    best = Optimum(np.where(objects, 1.0, np.nan), place, tp, fp, np.zeros(len(objects)), np.zeros(len(objects), bool))
    least_lrp(hits.ranked, times, objects, TAU, best)
    score = np.full(len(objects), np.nan)
    score[best.has_hits] = hits.score[place[best.has_hits]]
    by_label = {
        "olrp": best.error,
        "localisation": ratio(best.looseness, best.tp),
        "fp": np.where(best.has_hits, ratio(best.fp, best.tp + best.fp), np.nan),
        "fn": ratio(objects - best.tp, objects),
        "score": score,
    }
    return means_of(by_label, _FIGURES), by_label


def _lrp(run: Evaluated) -> Lrp:
    means, by_label = _figures(hits_at(run, TAU), each_once(run))
    return Lrp(**means, classes=of_each_class(run, LrpClass, by_label))


def _statistic(run: Evaluated, of_classes: str) -> Statistic:
    return statistic_from("lrp", partial(_figures, hits_at(run, TAU)), of_classes)


def _remarks(report: Report) -> dict[str, str]:
    return {"lrp.olrp": f"lower is better; {listed(report['lrp'], _FIGURES[1:])}"}


LRP = Metric(
    "lrp",
    _lrp,
    Lrp,
    needs={"lrp": SCORES},
    by_default=False,
    headlines=["lrp.olrp"],
    remarks=_remarks,
    meanings={
        "lrp.olrp": "One error for loose fits, false alarms and misses, with each class at its best score. Lower is "
        "better."
    },
    class_columns=_FIGURES,
    ranks_by="lrp.olrp",
    tolerances={"lrp.olrp": 0.005},
    statistic=_statistic,
    depends_on_order=True,
    matches_anew=True,
)
