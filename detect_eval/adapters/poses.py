"""Checks keypoints, and gives their columns of a ``Packed``."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from detect_eval.adapters.packed import Columns
from detect_eval.adapters.shapes import check_finite
from detect_eval.adapters.values import BY_OBJECT, AmbiguousError, as_array, as_floats
from detect_eval.arrays import Floats
from detect_eval.data.keypoints import with_visibility
from detect_eval.errors import InputError

# Of a dict that is one object, whatever the shape of its keypoints.
_OF_AN_OBJECT = frozenset(("category_id", "bbox", "xyxy", "xywh", "points"))


def are_of_an_image(value: Mapping[str, Any]) -> bool:
    """Whether a dict with keypoints has a column for each fact, and is not one object."""
    if not _OF_AN_OBJECT.isdisjoint(value):
        return False
    shape = as_array(value["keypoints"]).shape if value["keypoints"] is not None else (0,)
    return "scores" in value or "labels" in value or not _is_one_pose(shape) or 0 in shape


def as_poses(value: Any) -> Any:
    """Where keypoints are asked for, (N, K, 2 or 3) numbers are no polygons. Any other value stays as it is."""
    is_nested = isinstance(value, list | tuple) and all(
        isinstance(own, list | tuple) or hasattr(own, "ndim") for own in value
    )
    is_array = is_nested or hasattr(value, "ndim")
    return {"keypoints": value} if is_array and as_array(value).shape[2:] in ((2,), (3,)) else value


def _is_one_pose(shape: tuple[int, ...]) -> bool:
    return len(shape) == 1 or shape[1:] in ((2,), (3,))


def with_keypoints(columns: Columns, given: Any) -> Columns:
    """From (N, K, 3), (N, K, 2) or COCO's (N, 3K). The columns are those of the objects' shapes, if they have any."""
    if as_array(given).dtype == object:
        raise InputError("the keypoints are not all numbers, or their count differs between objects. Give (N, K, 3).")
    numbers, rows = as_floats(given, "keypoints"), columns.get("rows")
    if not numbers.size:
        return {"rows": 0} | columns
    shape = numbers.shape
    if _is_one_pose(shape) and (rows or 1) == 1:
        numbers = numbers[None]
    if numbers.ndim == 2 and not numbers.shape[1] % 3:
        numbers = numbers.reshape(len(numbers), -1, 3)
    if numbers.shape[2:] not in ((2,), (3,)):
        raise AmbiguousError(
            f"the keypoints have the shape {shape}. Give (N, K, 3) or (N, 3K) for x, y and visibility, or (N, K, 2), "
            "of one image."
        )
    if rows not in (None, len(numbers)):
        raise InputError(f"there are {rows} shapes and the keypoints of {len(numbers)}. Give one of each an object.")
    points = with_visibility(lacking_at_zero(numbers) if numbers.shape[2] == 2 else numbers)
    points = np.where(np.isnan(points) & (points[..., 2:] == 0), 0.0, points)
    # Beside a shape, an object may go without a pose, as in ``Detections.keypoints``.
    is_given = ~np.isnan(points).all(axis=(1, 2), keepdims=True) | (rows is None)
    check_finite(np.where(is_given, points, 0).reshape(len(points), -1), BY_OBJECT)
    return columns | {"rows": len(points), "keypoints": points.tobytes()}


def lacking_at_zero(places: Floats) -> Floats:
    """Tools that have no visibility put a point that they lack at 0, 0, or at NaN."""
    return np.where(np.isnan(places).any(axis=2, keepdims=True), 0.0, places)
