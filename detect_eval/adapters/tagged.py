"""torchvision's BoundingBoxes, which know their own format."""

from typing import Any

import numpy as np

from detect_eval.adapters import shapes
from detect_eval.adapters.packed import Columns
from detect_eval.data.geometry.ellipses import turned
from detect_eval.data.settings import BOX_FORMATS
from detect_eval.errors import InputError, check_choice, quote

_FORMATS = (*BOX_FORMATS, "xywhr", "cxcywhr", "xyxyxyxy")


def format_of(boxes: Any) -> str | None:
    tag = getattr(boxes, "format", None)
    if tag is None:
        return None
    name = getattr(tag, "name", "").lower()
    return name if name in _FORMATS else None


def checked_format(boxes: Any, given: str | None) -> str:
    """Their own, or else the one that was given."""
    own = format_of(boxes)
    if own is None:
        check_choice("box_format", given, BOX_FORMATS)
    elif given not in (None, own):
        raise InputError(f"box_format is {quote(given)}, but the boxes say {own}. Leave it out.")
    return own or str(given)


def columns_of(boxes: Any, box_format: str) -> Columns:
    if box_format in BOX_FORMATS:
        return shapes.boxes(boxes, box_format)
    if box_format == "xyxyxyxy":
        return shapes.polygons(boxes)
    # Its angles are anticlockwise, and xywhr starts from the corner that was the top left.
    numbers = shapes.rows_of(boxes, 5, "rotated boxes") * [1, 1, 1, 1, -1]
    if box_format == "xywhr":
        numbers[:, :2] = turned(numbers[:, 2:4] / 2, numbers[:, 0], numbers[:, 1], np.radians(numbers[:, 4]))
    return shapes.rotated(numbers, radians=False)
