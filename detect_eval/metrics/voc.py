"""The average precision of the Pascal VOC protocol, over all points and over eleven.

A prediction has no second choice: if its best object is taken, it is a false alarm.
"""

from collections.abc import Mapping
from dataclasses import field
from functools import partial

import numpy as np

from detect_eval.data.ordering import ranked
from detect_eval.data.plan import Paired
from detect_eval.frozen import frozen, frozen_entity
from detect_eval.kernels.boxes import Pairs
from detect_eval.kernels.precision import Planes
from detect_eval.matching.backend import PAIRS
from detect_eval.matching.claims import claims, first_claimants
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import reaches
from detect_eval.metrics.class_means import of_each_class
from detect_eval.metrics.curve import mean_of_defined
from detect_eval.metrics.metric import SCORES, Evaluated, Metric, Need
from detect_eval.metrics.ranking import areas_at_every_hit, at_recalls, plane_of
from detect_eval.metrics.section import ClassMean, Section, Share
from detect_eval.text import Report, criterion, listed

# k·0.1, as in the usual ports, so a recall of exactly 0.3, 0.6 or 0.7 falls just short of its point.
_RECALLS = np.linspace(0, 1, 11).tolist()


@frozen
class VocClass(Section):
    ap: Share
    ap_11: Share


@frozen_entity
class Voc(Section):
    """The means leave out the classes that have no object."""

    map: ClassMean
    map_11: ClassMean
    classes: Mapping[str, VocClass] = field(repr=False)


def _claims(matcher: Matcher, *, tau: float, strict: bool) -> Pairs:
    """The predictions that claim an object, each with that object. Only this step needs shapes."""
    found = matcher.finder.inclusive(least=tau)
    return claims(found.where(reaches(found.overlap, tau, strict=strict)))


def _ranked(paired: Paired, claimed: Pairs) -> Planes:
    truth, predictions = paired.truth, paired.predictions
    rows, starts = ranked(predictions.score, predictions.label, max(len(predictions.classes), 1))
    target = np.full(len(predictions), -1)
    target[claimed.a] = claimed.b
    places = np.flatnonzero((target >= 0)[rows])
    target = target[rows[places]]
    hits, alarms = np.zeros(len(rows), bool), np.ones(len(rows), bool)
    hits[first_claimants(Pairs(places, target), places, len(truth))] = True
    hits[places] &= ~truth.is_region[target]
    alarms[places] = ~hits[places] & ~truth.is_region[target]
    return Planes(starts, plane_of(hits), plane_of(alarms))


def _voc(run: Evaluated) -> Voc:
    settings, truth = run.plan.settings, run.paired.truth
    claim = partial(_claims, tau=settings.iou, strict=settings.strict)
    records = _ranked(run.paired, run.backend.map("Matching for VOC", claim, PAIRS[:2]))
    objects = np.bincount(truth.label[~truth.is_region], minlength=max(len(run.plan.classes.names), 1))
    eleven = np.cumsum(at_recalls(records, objects, _RECALLS)[0].whole()[0] / 11, axis=0)[-1]
    ap, defined = areas_at_every_hit(records, objects), list(run.plan.classes.defined)
    classes = of_each_class(run, VocClass, {"ap": ap, "ap_11": eleven})
    return Voc(mean_of_defined(ap[defined]), mean_of_defined(eleven[defined]), classes)


def _remarks(report: Report) -> dict[str, str]:
    return {"voc.map": f"{listed(report['voc'], ['map_11'])}, at {criterion(report)}"}


# An object without a labelled point has an OKS of 1 with all that is near, and so would be the first choice.
_NO_POSES = Need(
    lambda run: "its protocol has no rule for poses" if run.plan.shapes.pose else None,
    "There is no {name} here, as {reason}. Judge by coco.ap.",
)

VOC = Metric(
    "voc",
    _voc,
    Voc,
    needs={"voc": SCORES},
    needs_truth=_NO_POSES,
    is_protocol=True,
    headlines=["voc.map"],
    remarks=_remarks,
    meanings={"voc.map": "VOC's AP: the mean over the classes at the run's own IoU, at every recall and with no cap."},
    class_columns=("ap", "ap_11"),
    depends_on_order=True,
)
