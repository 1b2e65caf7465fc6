"""The average precision of the Pascal VOC protocol, over all points and over eleven."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.kernels.precision import Selection
from detect_eval.matching.voc import VocOutcomes
from detect_eval.metrics.curve import mean_of_defined
from detect_eval.metrics.ranking import at_every_hit, at_recalls
from detect_eval.metrics.section import Section

# k·0.1, as in the usual ports, so a recall of exactly 0.3, 0.6 or 0.7 falls just short of its point.
_RECALLS = np.linspace(0, 1, 11)
_EVERY_RECORD = Selection(first_bit=0, levels=1, cap=1, padding=0.0)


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
    eleven = np.cumsum(at_recalls(outcomes.ranked, _EVERY_RECORD, objects, _RECALLS)[0][0] / 11, axis=1)[:, -1]
    (precision,), (found,) = at_every_hit(outcomes.ranked, _EVERY_RECORD, objects)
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
