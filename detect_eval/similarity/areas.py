"""The area of each record of a table."""

from dataclasses import replace

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data.capacity import locating
from detect_eval.data.table import Table
from detect_eval.similarity.polygons import POLYGONS


def areas_of(table: Table) -> Floats:
    """As COCO states them, or else of the mask, the outline or the box."""
    area: Floats = table.area.copy()
    shapes = table.shapes
    if shapes.masks is not None:
        np.copyto(area, shapes.masks.area, where=np.isnan(area) & shapes.has_mask)
    if len(rows := np.flatnonzero(np.isnan(area) & shapes.has_outline)):
        with locating(lambda row: table.locate(rows[row])):
            area[rows] = POLYGONS.prepare(replace(shapes.take(rows), masks=None).preferring_outlines()).area
    return np.where(np.isnan(area), np.multiply(*shapes.without_keypoints().box_sides()), area)
