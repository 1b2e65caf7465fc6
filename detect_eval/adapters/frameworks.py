"""The results of torchvision, torchmetrics, Hugging Face, Ultralytics and supervision: a column for each fact."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from detect_eval.adapters import letterbox, shapes, tagged
from detect_eval.adapters.facts import described
from detect_eval.adapters.packed import Columns, Packed
from detect_eval.adapters.values import MAPPINGS, AmbiguousError, as_array, as_floats
from detect_eval.errors import InputError, quote
from detect_eval.formats.parsing.records import SCORE_FIELDS

_READ = ("boxes", "masks", "scores", "labels", "text_labels", "iscrowd", "crowd", "ignore", "area")
_OF_THE_IMAGE = ("image_id", "size", "orig_size", "keypoints", "keypoints_scores")
_KNOWN = frozenset((*_READ, *_OF_THE_IMAGE))
# Passing over one of these would change the figures unseen.
_MEANT = {
    **dict.fromkeys((*SCORE_FIELDS, "scores", "confidences", "confs", "pred_scores"), "scores"),
    **dict.fromkeys(("label", "cls", "class", "classes", "class_id", "class_ids", "class_names"), "labels"),
    **dict.fromkeys(("category", "categories", "category_id", "category_ids", "pred_classes", "pred_labels"), "labels"),
    "labels": "labels",  # in another letter case
    **dict.fromkeys(("difficult", "difficulties"), "ignore"),
    "is_crowd": "crowd",
}


def is_columns(value: Any) -> bool:
    return isinstance(value, MAPPINGS) and ("boxes" in value or "masks" in value)


def from_columns(value: Mapping[str, Any], box_format: str | None) -> Packed:
    get = value.get
    attributes = {} if _KNOWN.issuperset(value) else _other_columns(value)
    boxes, masks = get("boxes"), get("masks")
    if boxes is None and masks is None:
        boxes = ()
    columns = {} if boxes is None else tagged.columns_of(boxes, tagged.format_of(boxes) or box_format or "xyxy")
    if masks is not None and not columns.get("vertices"):  # a record cannot have both a rotated box and a mask
        columns = _with(columns, shapes.masks(masks))
    return described(
        columns,
        scores=get("scores"),
        labels=get("labels") if get("text_labels") is None else value["text_labels"],
        ignore=get("ignore"),
        crowd=get("iscrowd", get("crowd")),
        areas=get("area"),
        attributes=attributes and {key: item for key, item in attributes.items() if len(item) == columns["rows"]},
    )


def _other_columns(value: Mapping[str, Any]) -> dict[str, Any]:
    if "class_labels" in value:
        raise AmbiguousError(
            "a dict with 'class_labels' is a training target of Hugging Face, whose boxes are usually normalised "
            'cxcywh. Multiply them by the image\'s size, and give Detections.from_boxes(boxes, "cxcywh", labels=...).'
        )
    for key in value:
        meant = _MEANT.get(str(key).lower())
        if meant is not None and meant not in value:
            raise AmbiguousError(
                f"the dict has {quote(key)} and no {quote(meant)}. Rename the key, or give "
                f"Detections.from_boxes(boxes, box_format, {meant}=...)."
            )
    others = ((key, item) for key, item in value.items() if key not in _KNOWN)
    return {key: item for key, item in others if isinstance(item, list | tuple) or getattr(item, "ndim", 0) == 1}


def is_of_ultralytics(value: Any) -> bool:
    """A result, or a part of one."""
    return hasattr(value, "orig_shape") and (hasattr(value, "names") or hasattr(value, "data"))


def from_ultralytics(result: Any) -> Packed:
    height, width = map(int, result.orig_shape[:2])
    if not hasattr(result, "names"):
        return _ultralytics_part(result, None, None, (width, height))
    found = result.boxes if getattr(result, "obb", None) is None else result.obb
    if found is None and getattr(result, "probs", None) is not None:
        raise AmbiguousError("the Ultralytics result is a classifier's. Judge it with classify().")
    if found is None and all(getattr(result, part, None) is None for part in ("masks", "semantic_mask", "depth")):
        return Packed(size=(width, height))
    names = result.names if isinstance(result.names, Mapping) else dict(enumerate(result.names))
    return _ultralytics_part(found, result.masks, names, (width, height))


def _ultralytics_part(found: Any, masks: Any, names: Any, size: tuple[int, int]) -> Packed:
    if not hasattr(found, "cls"):
        raise AmbiguousError(
            "this output of Ultralytics has no boxes. Give the whole result of a model that detects or segments "
            "objects, or use Detections.from_masks."
        )
    columns = shapes.polygons(found.xyxyxyxy) if hasattr(type(found), "xywhr") else shapes.boxes(found.xyxy, "xyxy")
    if masks is not None and columns["rows"]:
        is_padded = tuple(masks.data.shape[1:]) != size[::-1]  # as without retina_masks=True
        columns = _with(columns, letterbox.masks(masks.data, size) if is_padded else shapes.masks(masks.data))
    tracks = None if found.id is None else {"track_id": as_array(found.id).astype(np.int64)}
    return described(columns, scores=found.conf, labels=found.cls, names=names, attributes=tracks, size=size)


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
    crowd, ignore, areas = (data.pop(key, None) for key in ("iscrowd", "ignore", "area"))
    return described(
        columns,
        scores=found.confidence,
        labels=found.class_id,
        names=names,
        ignore=ignore,
        crowd=crowd,
        areas=None if areas is None else np.nan_to_num(as_floats(areas, "area")),  # NaN stands for the shape's own
        attributes=data,
    )


def _with(boxes: Columns, outlines: Columns) -> Columns:
    if boxes and boxes["rows"] != outlines["rows"]:
        raise InputError(f"there are {boxes['rows']} boxes and {outlines['rows']} masks. Give one of each an object.")
    return boxes | outlines
