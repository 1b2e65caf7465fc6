"""The shapes that ``iou`` takes. Four numbers are xyxy there, so nothing is ambiguous as it is in a result."""

from typing import Any

import numpy as np

from detect_eval.adapters.shapes import check_finite
from detect_eval.adapters.tagged import format_of
from detect_eval.adapters.values import as_array
from detect_eval.arrays import Floats
from detect_eval.data.shapes import Shapes
from detect_eval.data.values import Converter
from detect_eval.errors import InputError

_EXPECTED = "Give (N, 4) xyxy boxes, (N, K, 2) polygons, or a list of boxes, polygons or Shapely polygons."


def shapes_of(given: Any, name: str) -> Shapes:
    if format_of(given) not in (None, "xyxy"):
        raise InputError(f"{name} holds boxes as {format_of(given)}. {_EXPECTED}")
    try:
        shapes = _from_array(as_array(given).astype(np.float64), name)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError):
        shapes = _from_list(given, name)
    convert = Converter(lambda row: f"{name}[{row}]")
    check_finite(shapes.boxes if shapes.are_boxes else np.where(shapes.has_outline[:, None], 0, shapes.boxes), convert)
    check_finite(shapes.outlines.vertices, convert.over(shapes.outlines.vertex_starts))
    convert.check_sides(shapes, "the box")
    if len(shapes) and (np.diff(shapes.outlines.vertex_starts) == 2).all():
        raise InputError(f"{name} holds lines, which overlap nothing. If they are corners, reshape it to (N, 4).")
    return shapes


def _from_array(array: Floats, name: str) -> Shapes:
    if array.ndim and not len(array):
        return Shapes.from_boxes(np.empty((0, 4)))
    if array.ndim == 2 and array.shape[1] == 4:
        return Shapes.from_boxes(np.ascontiguousarray(array))
    if array.ndim == 3 and array.shape[1] and array.shape[2] == 2:
        return Shapes.from_polygons(array)
    raise InputError(f"{name} has the shape {array.shape}. {_EXPECTED}")


def _from_list(given: Any, name: str) -> Shapes:
    if not isinstance(given, list | tuple | np.ndarray):
        raise InputError(f"{name} is a {type(given).__name__}. {_EXPECTED}")
    is_geometry = [hasattr(item, "geom_type") for item in given]
    if all(is_geometry):
        from detect_eval.data.geometry.with_shapely import outlines_of

        return Shapes.from_outlines(outlines_of(np.array(given, object), name))
    parts = []
    for row, item in enumerate(given):
        try:
            one = [item] if is_geometry[row] else np.array([item], np.float64)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"{name}[{row}] is no shape. {_EXPECTED}") from None
        parts.append(_from_list(one, name) if isinstance(one, list) else _from_array(one, f"[{name}[{row}]]"))
    return Shapes.concatenate(parts)
