"""What the client sees of a table: each record's image, class, score and flags, and the kind of its shape."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.data import ragged
from detect_eval.data.attributes import only
from detect_eval.data.image_doubts import CRS
from detect_eval.data.masks import Masks
from detect_eval.data.shapes import Outlines, Shapes
from detect_eval.data.table import Table


def without_shapes(table: Table, of_images: Collection[str]) -> Table:
    """One number, which shows their units, stands for all coordinates. Only these attributes of the images stay."""
    shapes, count = table.shapes, len(table)
    number = 0.5 if shapes.look_normalised else min(np.ceil(shapes.reach), 200)
    boxes: Any = np.full((count, 4), number, np.float16)
    boxes[~shapes.has_box] = np.nan
    outlines, rings = Outlines.none(count), int(np.count_nonzero(shapes.has_outline))
    if rings:
        starts = ragged.starts_of(shapes.has_outline)
        outlines = Outlines(
            np.full((rings, 2), number, boxes.dtype), np.arange(rings + 1), np.zeros(rings, bool), starts
        )
    masks = shapes.masks and replace(Masks.none(count), sizes=shapes.masks.sizes)
    images = replace(table.images, attributes=only(table.images.attributes, {*of_images, CRS}))
    return replace(table, shapes=Shapes(boxes, shapes.is_xywh, outlines, masks), images=images, attributes={})
