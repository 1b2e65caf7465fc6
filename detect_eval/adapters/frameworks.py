"""The results of torchvision, torchmetrics, Hugging Face, Ultralytics and supervision: a column for each fact."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from detect_eval.adapters import shapes
from detect_eval.adapters.facts import described
from detect_eval.adapters.packed import Packed
from detect_eval.adapters.shapes import Columns
from detect_eval.adapters.values import AmbiguousError, as_array
from detect_eval.data.settings import BOX_FORMATS
from detect_eval.errors import InputError, quote
from detect_eval.formats.parsing.records import SCORE_FIELDS

_READ = frozenset(("boxes", "masks", "scores", "labels", "text_labels", "iscrowd", "crowd", "ignore", "area"))
_OF_THE_IMAGE = ("image_id", "size", "orig_size", "keypoints", "keypoints_scores")
# Passing over one of these would change the figures unseen.
_MEANT = {
    **dict.fromkeys((*SCORE_FIELDS, "confidences", "confs", "pred_scores"), "scores"),
    **dict.fromkeys(("label", "cls", "classes", "class_id", "class_ids", "category_id", "pred_classes"), "labels"),
    "difficult": "ignore",
}


def is_columns(value: Any) -> bool:
    return isinstance(value, Mapping) and ("boxes" in value or "masks" in value)


def stated_box_format(value: Mapping[str, Any]) -> str | None:
    """torchvision's BoundingBoxes know their own."""
    name = getattr(getattr(value.get("boxes"), "format", None), "name", "").lower()
    return name if name in BOX_FORMATS else None


def from_columns(value: Mapping[str, Any], box_format: str | None) -> Packed:
    get = value.get
    attributes = {} if _READ.issuperset(value) else _other_columns(value)
    boxes, masks = get("boxes"), get("masks")
    if boxes is None and masks is None:
        return Packed()
    columns = {} if boxes is None else shapes.boxes(boxes, stated_box_format(value) or box_format or "xyxy")
    return described(
        columns if masks is None else _with(columns, shapes.masks(masks)),
        scores=get("scores"),
        labels=get("labels") if get("text_labels") is None else value["text_labels"],
        ignore=get("ignore"),
        crowd=get("iscrowd", get("crowd")),
        areas=get("area"),
        attributes=attributes and {key: item for key, item in attributes.items() if len(item) == columns.get("rows")},
    )


def _other_columns(value: Mapping[str, Any]) -> dict[str, Any]:
    if "class_labels" in value:
        raise AmbiguousError(
            "a dict with 'class_labels' is a training target of Hugging Face, whose boxes are usually normalised "
            'cxcywh. Multiply them by the image\'s size, and give Detections.from_boxes(boxes, "cxcywh", labels=...).'
        )
    for key in value.keys() & _MEANT.keys():
        if _MEANT[key] not in value:
            raise AmbiguousError(
                f"the dict has {quote(key)} and no {quote(_MEANT[key])}. Rename the key, or give "
                f"Detections.from_boxes(boxes, box_format, {_MEANT[key]}=...)."
            )
    others = {key: item for key, item in value.items() if key not in _READ and key not in _OF_THE_IMAGE}
    return {key: item for key, item in others.items() if isinstance(item, list) or getattr(item, "ndim", 0) == 1}


def is_of_ultralytics(value: Any) -> bool:
    return hasattr(value, "orig_shape") and hasattr(value, "names") and hasattr(value, "boxes")


def from_ultralytics(result: Any) -> Packed:
    height, width = map(int, result.orig_shape[:2])
    found = result.boxes if getattr(result, "obb", None) is None else result.obb
    if found is None:
        if getattr(result, "probs", None) is not None:
            raise AmbiguousError("the Ultralytics result is a classifier's. Judge it with classify().")
        return Packed(size=(width, height))
    columns = shapes.boxes(found.xyxy, "xyxy") if found is result.boxes else shapes.polygons(found.xyxyxyxy)
    if result.masks is not None and columns["rows"]:
        if tuple(result.masks.data.shape[1:]) == (height, width):
            columns = _with(columns, shapes.masks(result.masks.data))
        else:  # the bitmaps are of the padded input, and only the outlines are in the image's pixels
            rings = [ring if len(ring) else np.zeros((1, 2)) for ring in result.masks.xy]
            columns = _with(columns, shapes.polygons(rings))
    tracks = None if found.id is None else {"track_id": as_array(found.id).astype(np.int64)}
    names = result.names if isinstance(result.names, Mapping) else dict(enumerate(result.names))
    return described(columns, scores=found.conf, labels=found.cls, names=names, attributes=tracks, size=(width, height))


def is_of_supervision(value: Any) -> bool:
    return hasattr(value, "xyxy") and hasattr(value, "confidence") and hasattr(value, "class_id")


def from_supervision(found: Any) -> Packed:
    data = dict(found.data)
    quads, names = data.pop("xyxyxyxy", None), data.pop("class_name", None)
    # Beside rotated boxes, xyxy is only the box around them.
    columns = shapes.boxes(found.xyxy, "xyxy") if quads is None else shapes.polygons(quads)
    if found.mask is not None and quads is None:
        columns = _with(columns, shapes.masks(found.mask))
    if found.tracker_id is not None:
        data["track_id"] = found.tracker_id
    return described(columns, scores=found.confidence, labels=found.class_id, names=names, attributes=data)


def _with(boxes: Columns, outlines: Columns) -> Columns:
    if boxes and boxes["rows"] != outlines["rows"]:
        raise InputError(f"there are {boxes['rows']} boxes and {outlines['rows']} masks. Give one of each an object.")
    return boxes | outlines
