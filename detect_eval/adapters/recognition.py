"""Tells what a detector returned."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.adapters import cascades, frameworks, object_lists, opencv, records, shapes, tagged
from detect_eval.adapters.facts import described
from detect_eval.adapters.packed import NOTHING, Packed, packed_table, shape_columns
from detect_eval.adapters.values import BY_OBJECT, MAPPINGS, AmbiguousError, as_array, kind_of, plain
from detect_eval.data.labels import with_labels
from detect_eval.data.seconds import SECONDS
from detect_eval.data.void import with_its_void
from detect_eval.errors import InputError, examples, option, quote
from detect_eval.formats.held import Loaded

_CONSTRUCTORS = "Detections.from_boxes, from_polygons, from_rotated, from_masks or from_keypoints"


def packed(value: Any, box_format: str | None) -> Packed:
    """One image's shapes, from a detector or from our own ``Detections``."""
    if type(value) is list and len(value) == 1 and isinstance(value[0], Loaded):
        value = value[0]
    if not isinstance(value, Loaded):
        return adapt(value, box_format)
    if isinstance(value._packed, Packed):
        return value._packed
    table = with_its_void(value._in_pixels)
    if len(table.images) > 1:
        raise AmbiguousError(f"got the Detections of {len(table.images):,} images. Give those to Evaluator(truth).")
    if table.normalised and np.isnan(table.images.sizes).any():
        raise InputError(f"{table.source} has normalised coordinates. Give it to Evaluator(truth, images=...).")
    return packed_table(with_labels(table.scaled_to_pixels() if table.normalised else table, None))


def adapt(value: Any, box_format: str | None) -> Packed:
    """One image's shapes. ``box_format`` serves the boxes that do not tell their own."""
    if type(value) is np.ndarray and value.dtype != object:
        return _from_array(value, box_format)
    if isinstance(value, MAPPINGS):
        return _from_mapping(value, box_format)
    if value is None:
        return NOTHING
    if own_format := tagged.format_of(value):
        return Packed(**tagged.columns_of(value, own_format))
    if frameworks.is_of_ultralytics(value):
        return frameworks.from_ultralytics(value)
    if frameworks.is_of_supervision(value):
        return frameworks.from_supervision(value)
    if shapes.is_geometry(value):
        return NOTHING if value.is_empty else _from_list(_members(value), box_format)
    if hasattr(value, "shape") and (array := as_array(value)).ndim:
        return _from_list(array.tolist(), box_format) if array.dtype == object else _from_array(array, box_format)
    if object_lists.is_an_object(value):
        return _from_list([value], box_format)
    if isinstance(value, tuple) and (found := opencv.from_tuple(value, box_format) or object_lists.dlib_run(value)):
        return found
    if isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) == 1:
        return _from_list(list(value), box_format)
    raise AmbiguousError(f"got {kind_of(value)}, which is no detector's result that is known. Use {_CONSTRUCTORS}.")


def is_bare(value: Any) -> bool:
    """Whether these are boxes that do not name their format, so that ``box_format`` may have been given for them."""
    if isinstance(value, MAPPINGS):
        key = _key_of_objects(value)
        return records.is_of_coco(value) if key is None else is_bare(value[key])
    if isinstance(value, Iterator) or cascades.have_opencvs_types(value):
        return True
    if not isinstance(value, list | tuple) and not hasattr(value, "shape"):
        return False
    if isinstance(value, list | tuple) and value and records.is_of_coco(value[0]):
        return True
    try:
        adapt(value, None)
    except AmbiguousError:
        return True
    except InputError:
        pass
    return False


def _members(geometry: Any) -> list[Any]:
    return list(geometry.geoms) if geometry.geom_type == "GeometryCollection" else [geometry]


def _from_mapping(value: Mapping[str, Any], box_format: str | None) -> Packed:
    if frameworks.is_columns(value):
        return frameworks.from_columns(value, box_format)
    if frameworks.is_segments(value):
        return frameworks.from_segments(value)
    if key := _key_of_objects(value):
        found = with_size(_unwrapped(value[key], box_format), value.get("width"), value.get("height"))
        return with_seconds(found, value.get(SECONDS))
    if not value:
        return NOTHING
    if value.keys() & {*records.NATIVE_SHAPES, "bbox", "segmentation", "box", "r"}:
        return _from_list([value], box_format)
    raise AmbiguousError(
        f"got a dict with the keys {examples(map(str, value), most=6)}, and neither 'boxes' nor 'masks' nor "
        f"'keypoints'. Give a model's output after its post-processing, or use {_CONSTRUCTORS}."
    )


def _key_of_objects(value: Mapping[str, Any]) -> str | None:
    """Of a line of the native format, or of one image's COCO annotations."""
    if "objects" in value:
        return "objects"
    return "annotations" if "annotations" in value and "images" not in value else None


def _objects_of(value: Any) -> Any:
    if not isinstance(value, MAPPINGS):
        return value
    key = _key_of_objects(value)
    return [value] if key is None else value[key]


def _unwrapped(value: Any, box_format: str | None) -> Packed:
    """A list of one dict is what torchvision and Hugging Face return, so its boxes are very likely xyxy."""
    check_one_meaning(value, box_format, lambda: True)
    return adapt(value, box_format)


def check_one_meaning(value: Any, box_format: str | None, is_in_doubt: Callable[[], bool]) -> None:
    """A dict's boxes and COCO's results follow the format, unless that may have been given for something else."""
    if box_format not in (None, "xywh") and records.are_results(_objects_of(value)) and is_in_doubt():
        raise AmbiguousError(
            f"{option('box_format', box_format)} may not be meant for the bbox of COCO's results, which is usually "
            "xywh. Give them as Detections.from_boxes(boxes, box_format, scores=..., labels=...)."
        )
    follows = box_format not in (None, "xyxy") and frameworks.is_columns(value) and "boxes" in value
    if follows and tagged.format_of(value["boxes"]) is None and is_in_doubt():
        raise AmbiguousError(
            f"{option('box_format', box_format)} may not be meant for the dict's boxes, which torchvision and Hugging "
            "Face give as xyxy. Give them as Detections.from_boxes(boxes, box_format, scores=..., labels=...)."
        )


def with_size(packed: Packed, width: Any, height: Any) -> Packed:
    if width is None and height is None:
        return packed
    if not (type(width) is type(height) is int and min(width, height) > 0):
        given, problem = plain([width, height]), "got the width {} and the height {}. Give both, in pixels."
        try:
            width, height = BY_OBJECT.finite(given, "the size").tolist()
        except InputError:
            width = height = 0
        if min(width, height) < 1:
            raise InputError(problem.format(*map(quote, given)))
    return packed._replace(size=(width, height))


def with_seconds(packed: Packed, seconds: Any) -> Packed:
    return packed if seconds is None else packed._replace(seconds=checked_seconds(seconds))


def checked_seconds(given: Any) -> float:
    seconds = plain(given)
    if type(seconds) not in (int, float) or not 0 <= seconds <= sys.float_info.max:
        raise InputError(f"seconds is {quote(given)}. Give the detector's time as a number of 0 or more.")
    return float(seconds)


def _is_nothing(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_nothing, value))
    return value is None or (0 in value.shape if hasattr(value, "shape") else isinstance(value, Sized) and not value)


def _is_an_image(item: Any) -> bool:
    is_a_line = isinstance(item, Mapping) and _key_of_objects(item) is not None
    of_a_framework = frameworks.is_of_ultralytics(item) or frameworks.is_of_supervision(item)
    return is_a_line or of_a_framework or frameworks.is_columns(item) or frameworks.is_segments(item)


def _from_list(items: list[Any], box_format: str | None) -> Packed:
    if items and _is_an_image(items[0]):
        if len(items) > 1:
            raise AmbiguousError(f"got the results of {len(items)} images. Give one of them, or use add_batch.")
        return _unwrapped(items[0], box_format)
    if items and all(isinstance(item, str | bytes) for item in items):
        return records.native_objects([{"text": opencv.code_text(item)} for item in items])
    if _is_nothing(items):
        return NOTHING
    if records.is_of_coco(items[0]):
        object_lists.check_are_alike(items, records.is_of_coco)
        return records.coco_records(items, box_format)
    if found := object_lists.from_items(items):
        return found
    array = as_array(items)
    if array.dtype != object:
        return _from_array(array, box_format)
    return Packed(**shape_columns(shapes.mixed(items, box_format, BY_OBJECT)))


def _from_array(array: NDArray[Any], box_format: str | None) -> Packed:
    shape = array.shape
    if not array.size:
        return NOTHING
    if array.dtype == bool and array.ndim > 1:
        return described(shapes.masks(array)) if array.ndim > 2 or array.any() else NOTHING
    if array.dtype.kind not in "fiuV":
        raise AmbiguousError(f"got {kind_of(array)}, which holds no shapes. Use {_CONSTRUCTORS}.")
    if shape == (4,) or shape[1:] == (4,):
        return Packed(**shapes.boxes(array, shapes.needed(box_format)))
    if shapes.is_a_ring(shape) and shape != (1, 2):
        return Packed(**shapes.polygons(array[None]))
    if shapes.is_a_ring(shape[1:]):
        return Packed(**shapes.polygons(array))
    raise AmbiguousError(f"got {kind_of(array)}, which is ambiguous. {_ways_to_read(shape)}")


def _ways_to_read(shape: tuple[int, ...]) -> str:
    if shape[-2:] == (2, 2):
        return 'For the corners of boxes, give Detections.from_boxes(corners.reshape(-1, 4), "xyxy").'
    if len(shape) > 2 and shape[2:] == (4,):
        return "For a batch use add_batch, and for masks Detections.from_masks."
    if shape[2:] == (3,):
        return "For poses, give Detections.from_keypoints, and for masks Detections.from_masks."
    if len(shape) > 2:
        return "For masks, give booleans, or Detections.from_masks(masks, threshold=0.5)."
    return (
        "Use Detections.from_boxes(rows[:, :4], box_format, scores=rows[:, 4]) for boxes with more columns, "
        "Detections.from_rotated for a centre, a size and an angle, Detections.from_polygons for x y x y ..., "
        "Detections.from_opencv for YuNet's faces, or Detections.from_masks for a mask."
    )


def from_opencv(value: Any) -> Packed:
    """Nothing is doubted, as the caller says who made it."""
    if opencv.are_faces(value):
        return opencv.faces(value)
    if cascades.have_opencvs_types(value):
        return cascades.read(value)
    if rows := opencv.rectangles_in(value):
        return described(shapes.rotated(rows, radians=False))
    return adapt(value, "xywh")
