"""Sorts shapes by their size, their aspect or their rotation."""

import numpy as np

from detect_eval.arrays import Bytes, Floats
from detect_eval.data.table import Table
from detect_eval.matching.coco_params import AREAS, SIZES
from detect_eval.matching.matcher import Matcher
from detect_eval.similarity.measure import Prepared

BINS = {
    "size": SIZES,
    "aspect": ("very_tall", "tall", "square", "wide", "very_wide"),
    "rotation": ("0-5", "5-15", "15-30", "30-45"),
}
# A value at a bound is in the bin above it.
_BOUNDS = {"size": AREAS[2], "aspect": (1 / 3, 2 / 3, 1.5, 3), "rotation": (5, 15, 30)}
# So that a label drawn at a bound stays there, whatever the last digit of a cosine.
_DECIMALS = 9


def shape_bins(key: str, matcher: Matcher) -> tuple[Bytes, Bytes]:
    """Of the objects and of the predictions. A shape that has no such measure gets the bin after the last."""

    def bins(table: Table, shapes: Prepared) -> Bytes:
        values = _MEASURES[key](table, shapes).round(_DECIMALS)
        places = np.searchsorted(np.round(_BOUNDS[key], _DECIMALS), values, side="right")
        return np.where(np.isnan(values), len(BINS[key]), places).astype(np.uint8)

    paired, finder = matcher.paired, matcher.finder
    return bins(paired.truth, finder.truth_shapes), bins(paired.predictions, finder.predicted_shapes)


def _areas(table: Table, shapes: Prepared) -> Floats:
    return np.where(np.isnan(table.area), shapes.area, table.area)


def _aspects(table: Table, shapes: Prepared) -> Floats:
    left, top, right, bottom = shapes.corners(np.arange(len(table))).T
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray((right - left) / (bottom - top))


def _rotations(table: Table, _: Prepared) -> Floats:
    return table.shapes.rotations()


_MEASURES = {"size": _areas, "aspect": _aspects, "rotation": _rotations}
