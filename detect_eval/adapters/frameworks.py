"""The results of torchvision, torchmetrics, Hugging Face, Ultralytics and supervision: a column for each fact."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from detect_eval.adapters import letterbox, poses, shapes, tagged
from detect_eval.adapters.facts import described
from detect_eval.adapters.packed import NOTHING, Columns, Packed, keys_of_ids
from detect_eval.adapters.values import MAPPINGS, AmbiguousError, as_array, as_floats, kind_of, plain
from detect_eval.arrays import Floats
from detect_eval.data.keypoints import with_visibility
from detect_eval.data.tracks import TRACK_ID
from detect_eval.errors import InputError, quote
from detect_eval.formats.parsing.records import SCORE_FIELDS

_READ = ("boxes", "masks", "keypoints", "scores", "labels", "text_labels", "iscrowd", "crowd", "ignore", "area")
_OF_THE_IMAGE = ("image_id", "size", "orig_size")
_KNOWN = frozenset((*_READ, *_OF_THE_IMAGE, "keypoints_scores"))  # no figure reads a point's score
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
    return isinstance(value, MAPPINGS) and (
        "boxes" in value or "masks" in value or ("keypoints" in value and poses.are_of_an_image(value))
    )


def from_columns(value: Mapping[str, Any], box_format: str | None) -> Packed:
    get = value.get
    attributes = {} if _KNOWN.issuperset(value) else _other_columns(value)
    boxes, masks, keypoints = get("boxes"), get("masks"), get("keypoints")
    if boxes is None and masks is None and keypoints is None:
        boxes = ()
    columns = {} if boxes is None else tagged.columns_of(boxes, tagged.format_of(boxes) or box_format or "xyxy")
    if masks is not None and not columns.get("vertices"):  # a record cannot have both a rotated box and a mask
        columns = _with(columns, shapes.masks(masks))
    if keypoints is not None:
        columns = poses.with_keypoints(columns, keypoints)
    return described(
        columns,
        scores=get("scores"),
        labels=get("labels") if get("text_labels") is None else value["text_labels"],
        ignore=get("ignore"),
        crowd=get("iscrowd", get("crowd")),
        areas=get("area"),
        attributes=attributes and _of_each_shape(attributes, columns["rows"]),
    )


def _of_each_shape(others: Mapping[str, Any], rows: int) -> dict[str, Any]:
    """Track ids are always meant so, and are refused if they do not fit. Plain ids, or a track, may be anything."""
    meant = set(keys_of_ids(tuple(map(str, others)))) - {"ids", "track", "tracks"}
    return {key: item for key, item in others.items() if len(item) == rows or (key in meant and len(item))}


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
    others = {key: item for key, item in value.items() if key not in _KNOWN}
    for key in keys_of_ids(tuple(map(str, others))):
        if getattr(others[key], "shape", ())[1:] == (1,):  # as cut from a tracker's rows
            others[key] = others[key][:, 0]
    return {
        key: item for key, item in others.items() if isinstance(item, list | tuple) or getattr(item, "ndim", 0) == 1
    }


def is_segments(value: Any) -> bool:
    return isinstance(value, MAPPINGS) and "segments_info" in value and "segmentation" in value


def from_segments(value: Mapping[str, Any]) -> Packed:
    """An image of ids, and a record for each id, as Hugging Face returns a panoptic or an instance segmentation."""
    ids, segments = as_array(value["segmentation"]), plain(value["segments_info"])
    if not segments:
        return NOTHING
    if ids.ndim != 2 or not all(isinstance(own, dict) and type(own.get("id")) is int for own in segments):
        raise AmbiguousError(
            f"the segmentation is {kind_of(ids)}. Give (H, W) ids, and in segments_info a dict with the id of each."
        )

    def column(*keys: str) -> list[Any] | None:
        key = next((key for key in keys if key in segments[0]), None)
        return None if key is None else [own.get(key) for own in segments]

    listed = [own["id"] for own in segments]
    for unlisted in np.setdiff1d(ids[ids > 0], listed)[:1].tolist():
        raise InputError(f"the segmentation has the id {unlisted:g}, and segments_info does not. Add it there.")
    facts: dict[str, Any] = {
        "scores": column("score"),
        "labels": column("label_id", "category_id"),
        "crowd": column("iscrowd"),
    }
    return described(shapes.regions(ids, listed), **facts, size=(ids.shape[1], ids.shape[0]))


def is_of_ultralytics(value: Any) -> bool:
    """A result, or a part of one."""
    return hasattr(value, "orig_shape") and (hasattr(value, "names") or hasattr(value, "data"))


def from_ultralytics(result: Any) -> Packed:
    height, width = map(int, result.orig_shape[:2])
    if hasattr(result, "has_visible"):
        return described({}, keypoints=result.data, size=(width, height))
    if not hasattr(result, "names"):
        return _ultralytics_part(result, None, None, None, (width, height))
    keypoints = getattr(getattr(result, "keypoints", None), "data", None)
    found = result.boxes if getattr(result, "obb", None) is None else result.obb
    if found is None and getattr(result, "probs", None) is not None:
        raise AmbiguousError("the Ultralytics result is a classifier's. Judge it with classify().")
    if found is None and all(getattr(result, part, None) is None for part in ("masks", "semantic_mask", "depth")):
        return described({}, keypoints=() if keypoints is None else keypoints, size=(width, height))
    names = result.names if isinstance(result.names, Mapping) else dict(enumerate(result.names))
    return _ultralytics_part(found, result.masks, keypoints, names, (width, height))


def _ultralytics_part(found: Any, masks: Any, keypoints: Any, names: Any, size: tuple[int, int]) -> Packed:
    if not hasattr(found, "cls"):
        raise AmbiguousError(
            "this output of Ultralytics has no boxes. Give the whole result of a model that detects or segments "
            "objects, or use Detections.from_masks."
        )
    columns = shapes.polygons(found.xyxyxyxy) if hasattr(type(found), "xywhr") else shapes.boxes(found.xyxy, "xyxy")
    if masks is not None and columns["rows"]:
        is_padded = tuple(masks.data.shape[1:]) != size[::-1]  # as without retina_masks=True
        columns = _with(columns, letterbox.masks(masks.data, size) if is_padded else shapes.masks(masks.data))
    if keypoints is not None:
        columns = poses.with_keypoints(columns, keypoints)
    tracks = None if found.id is None else {TRACK_ID: as_array(found.id).astype(np.int64)}
    return described(columns, scores=found.conf, labels=found.cls, names=names, attributes=tracks, size=size)


def is_of_supervision(value: Any) -> bool:
    """Its Detections, or its KeyPoints."""
    return hasattr(value, "class_id") and (
        (hasattr(value, "xyxy") and hasattr(value, "confidence")) or (hasattr(value, "xy") and hasattr(value, "data"))
    )


def from_supervision(found: Any) -> Packed:
    data = dict(found.data)
    names = data.pop("class_name", None)
    columns, scores = (_supervisions_shapes if hasattr(found, "xyxy") else _supervisions_poses)(found, data)
    crowd, ignore, areas = (data.pop(key, None) for key in ("iscrowd", "ignore", "area"))
    return described(
        columns,
        scores=scores,
        labels=found.class_id,
        names=names,
        ignore=ignore,
        crowd=crowd,
        areas=None if areas is None else np.nan_to_num(as_floats(areas, "area")),  # NaN stands for the shape's own
        attributes=data,
    )


def _supervisions_shapes(found: Any, data: dict[str, Any]) -> tuple[Columns, Any]:
    """With their scores. What is read leaves the data."""
    quads = data.pop("xyxyxyxy", None)
    # Beside rotated boxes, xyxy is only the box around them.
    columns = shapes.boxes(found.xyxy, "xyxy") if quads is None else shapes.polygons(quads)
    if found.mask is not None and quads is None:
        columns = _with(columns, shapes.masks(found.mask))
    if found.tracker_id is not None:
        data[TRACK_ID] = found.tracker_id
    if "keypoints" in data:
        columns = poses.with_keypoints(columns, data.pop("keypoints"))
    elif "keypoints_xy" in data and columns["rows"]:
        given = [data.pop(f"keypoints_{key}", None) for key in ("xy", "confidence", "visible")]
        points, slots = _supervisions_points(data, *given), data.pop("keypoints_class_id", None)
        columns = poses.with_keypoints(columns, points if slots is None else _in_their_slots(points, slots))
    return columns, found.confidence


def _supervisions_poses(found: Any, data: dict[str, Any]) -> tuple[Columns, Any]:
    # Older releases have no score for an object, and call those of its points confidence.
    confidence = getattr(found, "keypoint_confidence" if hasattr(found, "detection_confidence") else "confidence")
    points = _supervisions_points(data, found.xy, confidence, getattr(found, "visible", None)) if len(found.xy) else ()
    columns = shapes.boxes(data.pop("xyxy"), "xyxy") if "xyxy" in data else {}
    if "tracker_id" in data:
        data[TRACK_ID] = data.pop("tracker_id")
    return poses.with_keypoints(columns, points), getattr(found, "detection_confidence", None)


def _supervisions_points(data: dict[str, Any], places: Any, confidence: Any, visible: Any) -> Floats:
    stated = data.pop("keypoint_visibility", confidence)
    for key in ("keypoints_class_name", "covariance"):  # of each point, so they are no attributes
        data.pop(key, None)
    points = with_visibility(poses.lacking_at_zero(as_floats(places, "keypoints")[..., :2]))
    if stated is not None:
        points[..., 2] = np.where(points.any(axis=2), as_floats(stated, "the keypoints' confidence"), 0)
    points[..., 2] *= visible is None or as_array(visible)
    return points


def _in_their_slots(points: Floats, slots: Any) -> Floats:
    """Detections have the points that are present at the front of each row, and beside each its place."""
    rows, columns = np.nonzero(points.any(axis=2))
    places = as_array(slots).astype(np.int64)[rows, columns]
    spread = np.zeros((len(points), max(points.shape[1], places.max(initial=-1) + 1), 3))
    spread[rows, places] = points[rows, columns]
    return spread


def _with(boxes: Columns, outlines: Columns) -> Columns:
    if boxes and boxes["rows"] != outlines["rows"]:
        raise InputError(f"there are {boxes['rows']} boxes and {outlines['rows']} masks. Give one of each an object.")
    return boxes | outlines
