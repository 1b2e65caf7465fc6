"""What the client sees of a table: each record's image, class, score and flags, and the kind of its shape."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.data import ragged
from detect_eval.data.attributes import only
from detect_eval.data.masks import Masks
from detect_eval.data.shapes import Outlines, Shapes
from detect_eval.data.table import Table


def hollow(table: Table, of_images: Collection[str]) -> Table:
    """Every coordinate is 0, and only these attributes of the images stay. The plan and warnings need no more."""
    shapes, count = table.shapes, len(table)
    boxes: Any = np.zeros((count, 4), np.float16)
    boxes[~shapes.has_box] = np.nan
    outlines, rings = Outlines.none(count), int(np.count_nonzero(shapes.has_outline))
    if rings:
        starts = ragged.starts_of(shapes.has_outline)
        outlines = Outlines(np.zeros((rings, 2), boxes.dtype), np.arange(rings + 1), np.zeros(rings, bool), starts)
    masks = shapes.masks and replace(Masks.none(count), sizes=shapes.masks.sizes)
    images = replace(table.images, attributes=only(table.images.attributes, of_images))
    return replace(table, shapes=Shapes(boxes, shapes.is_xywh, outlines, masks), images=images, attributes={})
