"""The pixels of a panoptic truth that are in no segment. In each image they are a region of no class."""

from dataclasses import replace

import numpy as np

from detect_eval.arrays import Bools
from detect_eval.data.merging import stacked
from detect_eval.data.table import NO_CLASS, Table

PANOPTIC = "panoptic"  # the format, its protocol and its metric
IS_THING = "isthing"  # among the facts of a class


def regions_of_no_class(table: Table) -> Bools:
    """Also where the table is paired without regard to its classes."""
    names, label = table.own_classes
    marks: Bools = table.is_region & (label == NO_CLASS) & bool(names)
    return marks


def without_void(table: Table) -> Table:
    return table.where(~regions_of_no_class(table)) if table.protocol == PANOPTIC else table


def with_void_set_aside(table: Table) -> Table:
    """So that no choice of records loses it, and no conversion writes it."""
    if table.protocol != PANOPTIC or table.void is not None:
        return table
    void = replace(table.where(regions_of_no_class(table)), attributes={})
    return replace(without_void(table), void=void, taken_from=None)


def with_its_void(table: Table) -> Table:
    """A table with images from elsewhere is no panoptic truth any more."""
    if table.void is None:
        return table
    theirs = {ref: image for image, ref in enumerate(table.void.images.refs)}
    rows = [theirs.get(ref) for ref in table.images.refs]
    if None in rows or not table.shapes.has_mask.all():
        return replace(table, void=None, protocol=None)
    places = np.full(len(theirs), -1)
    places[np.array(rows, np.int64)] = np.arange(len(rows))
    void = table.void.where(places[table.void.image] >= 0)
    return replace(stacked([table, replace(void, image=places[void.image])], table), void=None)
