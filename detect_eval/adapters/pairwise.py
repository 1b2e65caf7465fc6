"""The shapes that ``iou`` takes. Four numbers are xyxy there, so nothing is ambiguous as it is in a result."""

from typing import Any

import numpy as np

from detect_eval.adapters.shapes import check_finite, is_geometry, mixed
from detect_eval.adapters.tagged import format_of
from detect_eval.adapters.values import as_array, as_floats, kind_of
from detect_eval.data.shapes import Shapes
from detect_eval.data.values import Converter
from detect_eval.errors import InputError

_EXPECTED = "Give (N, 4) xyxy boxes, (N, K, 2) polygons, or a list of boxes, polygons or Shapely polygons."


def shapes_of(given: Any, name: str) -> Shapes:
    if format_of(given) not in (None, "xyxy"):
        raise InputError(f"{name} holds boxes as {format_of(given)}. {_EXPECTED}")
    array, convert = as_array(given), Converter(lambda row: f"{name}[{row}]")
    if array.ndim and not len(array):
        return Shapes.from_boxes(np.empty((0, 4)))
    if array.ndim == 1 and all(map(is_geometry, array)):
        from detect_eval.data.geometry.with_shapely import outlines_of

        shapes = Shapes.from_outlines(outlines_of(array, name))
    elif array.ndim == 1 and array.dtype == object:
        shapes = mixed(list(given), "xyxy", convert, _EXPECTED, with_lines=True)
    elif array.shape[1:] == (4,):
        shapes = Shapes.from_boxes(np.ascontiguousarray(as_floats(array, name)))
        check_finite(shapes.boxes, convert)
        convert.check_sides(shapes, "the box")
    elif array.shape[2:] == (2,) and array.shape[1]:
        shapes = Shapes.from_polygons(as_floats(array, name))
    else:
        raise InputError(f"{name} is {kind_of(array if array.ndim else given)}. {_EXPECTED}")
    check_finite(shapes.outlines.vertices, convert.over(shapes.outlines.vertex_starts))
    if (np.diff(shapes.outlines.vertex_starts) == 2).all():
        raise InputError(f"{name} holds lines, which overlap nothing. If they are corners, reshape it to (N, 4).")
    return shapes
