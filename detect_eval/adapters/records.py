"""Lists of dicts, through the readers of the formats that they are in."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from detect_eval.adapters import shapes
from detect_eval.adapters.packed import Packed, packed_table
from detect_eval.adapters.values import BY_OBJECT, AmbiguousError, as_array, plain
from detect_eval.data.refs import Ref
from detect_eval.data.table import Images
from detect_eval.data.texts import TEXT
from detect_eval.errors import counted, examples
from detect_eval.formats.parsing.records import Records, keys_of
from detect_eval.formats.readers import coco, native

NATIVE_SHAPES = frozenset(("xyxy", "xywh", "points", "keypoints"))

_COCOS_SHAPES = "bbox", "segmentation", "keypoints"
_ONE_IMAGE = Images.without_sizes([Ref("")])
_XYWH_MODES = (None, 1, "XYWH_ABS")  # of Detectron2, whose records are otherwise like COCO's


def native_objects(objects: Sequence[Mapping[str, Any]]) -> Packed:
    rows = plain(objects)
    if not any(keys_of(row) & NATIVE_SHAPES for row in rows) and not all(map(_is_a_text, rows)):
        raise AmbiguousError(
            f"{BY_OBJECT.locate(0)} has no shape that is known (its keys: {examples(rows[0], most=6)}). Give it xyxy, "
            "xywh or points; or use Detections.from_boxes, from_polygons, from_rotated or from_masks."
        )
    for row, given in zip(rows, objects, strict=True):
        shape: Sequence[int] = getattr(given.get("points"), "shape", ())
        if len(shape) == 3 and shape[2] == 2 and 1 in shape[:2]:  # one of OpenCV's contours or quads
            row["points"] = plain(as_array(given["points"]).reshape(-1, 2))
    records = Records(rows, BY_OBJECT.locate)
    return packed_table(native.table_of("", _ONE_IMAGE, np.zeros(len(records), np.int64), records))


def _is_a_text(row: Mapping[str, Any]) -> bool:
    """With nothing beside it that could be a shape under another name."""
    numbers = sum(isinstance(value, int | float) for value in row.values())
    return TEXT in keys_of(row) and numbers < 4 and not any(isinstance(value, list | dict) for value in row.values())


def is_of_coco(item: Any) -> bool:
    return isinstance(item, Mapping) and "category_id" in item and any(key in item for key in _COCOS_SHAPES)


def are_results(items: Any) -> bool:
    """Scripts write any four numbers into the bbox of COCO's results. Annotations, which lack a score, are xywh."""
    first = items[0] if isinstance(items, list | tuple) and items else {}
    return is_of_coco(first) and {"bbox", "score"} <= first.keys() and "bbox_mode" not in first


def coco_records(annotations: Sequence[Mapping[str, Any]], box_format: str | None) -> Packed:
    rows = plain(annotations)
    images = {str(image) for row in rows if (image := row.pop("image_id", None)) is not None}
    if len(images) > 1:
        raise AmbiguousError(
            f"the records are of {counted(len(images), 'image')} (image_id {examples(images)}). Give add those of one "
            "image, or give their file to evaluate."
        )
    if any(row.pop("bbox_mode", None) not in _XYWH_MODES for row in rows):
        raise AmbiguousError(
            "bbox_mode says that the boxes are not COCO's xywh. Give Detections.from_boxes(boxes, box_format, "
            "labels=...)."
        )
    records = Records(rows, BY_OBJECT.locate)
    table = coco.table_of("", _ONE_IMAGE, np.zeros(len(records), np.int64), records, None)
    if box_format is not None and box_format != "xywh" and are_results(annotations) and table.shapes.has_box.any():
        return packed_table(table)._replace(**shapes.boxes(table.shapes.boxes, box_format))
    return packed_table(table)
