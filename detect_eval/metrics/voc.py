"""The average precision of the Pascal VOC protocol, over all points and over eleven."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.kernels.precision import Selection
from detect_eval.matching.backend import PAIRS
from detect_eval.matching.voc import rank_voc, voc_claims
from detect_eval.metrics.curve import mean_of_defined
from detect_eval.metrics.metric import SCORES, Evaluated, Metric
from detect_eval.metrics.ranking import at_every_hit, at_recalls
from detect_eval.metrics.scales import ClassMean, Share
from detect_eval.metrics.section import Section
from detect_eval.text import Report, listed, threshold

# k·0.1, as in the usual ports, so a recall of exactly 0.3, 0.6 or 0.7 falls just short of its point.
_RECALLS = np.linspace(0, 1, 11).tolist()
_EVERY_RECORD = Selection(first_bit=0, levels=1, cap=1, padding=0.0)


@dataclass(frozen=True)
class VocClass(Section):
    ap: Share
    ap_11: Share


@dataclass(frozen=True, eq=False)
class Voc(Section):
    """The means leave out the classes that have no object."""

    map: ClassMean
    map_11: ClassMean
    classes: Mapping[str, VocClass] = field(repr=False)


def _voc(run: Evaluated) -> Voc:
    settings, truth = run.plan.settings, run.paired.truth
    class_names, defined = run.plan.classes.names, run.plan.classes.defined
    claims = partial(voc_claims, tau=settings.iou, strict=settings.strict)
    ranked = rank_voc(run.paired, run.backend.map("Matching for VOC", claims, PAIRS[:2]))
    objects = np.bincount(truth.label[~truth.is_region], minlength=max(len(class_names), 1))
    eleven = np.cumsum(at_recalls(ranked, _EVERY_RECORD, objects, _RECALLS)[0][0] / 11, axis=1)[:, -1]
    (precision,), (found,) = at_every_hit(ranked, _EVERY_RECORD, objects)
    curves = np.split(precision, np.cumsum(objects))
    classes = {label: VocClass(_area(curves[label], found[label]), float(eleven[label])) for label in defined}
    return Voc(
        map=mean_of_defined([figures.ap for figures in classes.values()]),
        map_11=mean_of_defined([figures.ap_11 for figures in classes.values()]),
        classes={class_names[label]: figures for label, figures in classes.items()} if class_names else {},
    )


def _area(precision: Floats, found: int) -> float:
    """``precision`` has an entry for each object of the class."""
    if not len(precision):
        return math.nan
    return float(np.sum(np.diff(np.arange(found + 1) / len(precision)) * precision[:found]))


def _remarks(report: Report) -> dict[str, str]:
    at = threshold(report["settings"]["iou"], strict=report["settings"]["strict"])
    return {"voc.map": f"{listed(report['voc'], ['map_11'])}, at {at}"}


VOC = Metric(
    "voc",
    _voc,
    Voc,
    needs={"voc": SCORES},
    headlines=["voc.map"],
    remarks=_remarks,
    class_columns=("ap", "ap_11"),
    depends_on_order=True,
)
