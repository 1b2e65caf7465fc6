"""The average precision of the Pascal VOC protocol, over all points and over eleven."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from detect_eval.matching.voc import VocOutcomes
from detect_eval.metrics.curve import mean_of_defined
from detect_eval.metrics.ranking import Interpolated, interpolate
from detect_eval.metrics.section import Section

# k·0.1, as in the usual ports, so a recall of exactly 0.3, 0.6 or 0.7 falls just short of its point.
_RECALLS = np.linspace(0, 1, 11)


@dataclass(frozen=True)
class VocClass(Section):
    ap: float
    ap_11: float


@dataclass(frozen=True, eq=False)
class Voc(Section):
    """The means leave out the classes that have no object."""

    map: float
    map_11: float
    classes: Mapping[str, VocClass] = field(repr=False)


def voc_figures(outcomes: VocOutcomes, class_names: Sequence[str], defined: Sequence[int]) -> Voc:
    objects = np.bincount(outcomes.object_label, minlength=max(len(class_names), 1))
    hits, alarms = outcomes.hits.astype(np.int64), outcomes.alarms.astype(np.int64)
    curves = interpolate(outcomes.label, hits, alarms, objects, levels=1, padding=0.0)
    eleven = np.cumsum(curves.at(_RECALLS)[0] / 11, axis=0)[-1]
    classes = {label: VocClass(_area(curves, label), float(eleven[label])) for label in defined}
    return Voc(
        map=mean_of_defined([figures.ap for figures in classes.values()]),
        map_11=mean_of_defined([figures.ap_11 for figures in classes.values()]),
        classes={class_names[label]: figures for label, figures in classes.items()} if class_names else {},
    )


def _area(curves: Interpolated, label: int) -> float:
    first, last = curves.slots[label : label + 2]
    if first == last:
        return math.nan
    found = curves.found[0, label]
    return float(np.sum(np.diff(np.arange(found + 1) / (last - first)) * curves.precision[0, first : first + found]))
