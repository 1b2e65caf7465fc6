"""``iou``: the overlap of every shape in one array with every shape in another."""

from typing import Any

import numpy as np

from detect_eval.adapters.tagged import format_of
from detect_eval.adapters.values import as_array
from detect_eval.arrays import Floats
from detect_eval.data import ragged
from detect_eval.data.options import checked_runtime
from detect_eval.data.shapes import LARGEST_COORDINATE, Shapes
from detect_eval.data.values import Converter
from detect_eval.errors import InputError, warn
from detect_eval.similarity.overlap import iou_matrix
from detect_eval.similarity.prepared import prepare

_EXPECTED = "Give (N, 4) xyxy boxes, (N, K, 2) polygons, or a list of boxes, polygons or Shapely polygons."


def iou(a: Any, b: Any, *, jit: str = "auto", threads: int | None = None) -> Floats:
    """The N×M matrix of IoU, in float64.

    Each side is (N, 4) xyxy boxes, (N, K, 2) polygons, or a list that mixes boxes, polygons of any length and Shapely
    polygons. A polygon that crosses itself is repaired, with a ``DetectEvalWarning``.

    >>> import detect_eval as de
    >>> de.iou([[0, 0, 2, 2]], [[[0, 0], [2, 0], [2, 1], [0, 1]], [[5, 5], [6, 5], [6, 6], [5, 6]]]).tolist()
    [[0.5, 0.0]]
    """
    with checked_runtime(jit, threads).in_use():
        sides = {"a": prepare(_shapes(a, "a")), "b": prepare(_shapes(b, "b"))}
        repaired = {name: side.repaired.argmax() for name, side in sides.items() if side.repaired.any()}
        warn(f"{name}[{row}] crosses itself, and was repaired." for name, row in repaired.items())
        return iou_matrix(sides["a"], sides["b"])


def _shapes(given: Any, name: str) -> Shapes:
    if format_of(given) not in (None, "xyxy"):
        raise InputError(f"{name} holds boxes as {format_of(given)}. {_EXPECTED}")
    try:
        shapes = _from_array(as_array(given).astype(np.float64), name)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError):
        shapes = _from_list(given, name)
    convert = Converter(lambda row: f"{name}[{row}]")
    wild_boxes = ~(np.abs(shapes.boxes) <= LARGEST_COORDINATE).all(axis=1) & ~shapes.has_outline
    wild_vertices = ~(np.abs(shapes.outlines.vertices) <= LARGEST_COORDINATE).all(axis=1)
    for row in (*np.flatnonzero(wild_boxes)[:1], *ragged.owners(shapes.outlines.vertex_starts)[wild_vertices][:1]):
        convert.fail(row, "a coordinate is not a finite number. Correct or remove the shape.")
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
