"""Checks boxes, polygons and masks, and gives their columns of a ``Packed``."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from detect_eval.adapters.packed import Columns, mask_columns, outline_columns
from detect_eval.adapters.values import BY_OBJECT, AmbiguousError, are_finite, as_array, as_floats, kind_of
from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.geometry.ellipses import turned
from detect_eval.data.masks import stretches_of
from detect_eval.data.outlines import Outlines
from detect_eval.data.shapes import LARGEST_COORDINATE, Shapes
from detect_eval.data.values import Converter
from detect_eval.errors import InputError, option
from detect_eval.kernels.runs import MOST_PIXELS

MASK_THRESHOLD = 0.5
_LEAST_PROBABILITY = -0.5  # bicubic resizing overshoots a little
_USE_A_CONSTRUCTOR = (
    "For boxes with scores or labels, use Detections.from_boxes(boxes, box_format, scores=..., labels=...); or see "
    "Detections.from_polygons."
)
_CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def boxes(given: Any, box_format: str) -> Columns:
    numbers = rows_of(given, 4, "boxes")
    if not len(numbers):
        return {"rows": 0}
    is_xywh = box_format != "xyxy"
    # One flat comparison, searched as bytes, takes half the time of NumPy's work on such short columns.
    flat = numbers.ravel()
    is_short = (flat[2:] < (0.0 if is_xywh else flat[:-2])).tobytes()
    if 1 in is_short[::4] or 1 in is_short[1::4]:
        BY_OBJECT.check_sides(Shapes.from_boxes(numbers, xywh=is_xywh), "the box")
    if box_format == "cxcywh":
        numbers = numbers.copy()
        numbers[:, 0], numbers[:, 1] = flat[::4] - flat[2::4] / 2, flat[1::4] - flat[3::4] / 2
    return {"rows": len(numbers), "boxes": numbers.tobytes(), "is_xywh": b"\1" * len(numbers) if is_xywh else b""}


def needed(box_format: str | None) -> str:
    if box_format is None:
        raise AmbiguousError(
            f"nothing says what the four numbers of a box are. Give {option('box_format', 'xyxy')}, or else "
            '"xywh" (as OpenCV has them) or "cxcywh"; or for one value, Detections.from_boxes(boxes, box_format).'
        )
    return box_format


def mixed(
    items: Sequence[Any],
    box_format: str | None,
    convert: Converter,
    cure: str = _USE_A_CONSTRUCTOR,
    *,
    with_lines: bool = False,
) -> Shapes:
    """From a list of boxes, rings of any length and Shapely polygons."""

    def one(row: int, item: Any) -> Shapes:
        own, array = convert.within(lambda _: row), None if is_geometry(item) else as_array(item)
        if array is not None and array.dtype == bool:
            convert.fail(row, "the masks differ in size. Give all at the image's size.")
        if array is not None and array.shape == (4,):
            numbers = as_floats(array, f"{convert.locate(row)}: the box")[None]
            check_finite(numbers, own)
            return own.in_format(numbers, needed(box_format))
        if array is not None and not is_a_ring(array.shape) and not (with_lines and array.shape == (2, 2)):
            raise AmbiguousError(f"{convert.locate(row)} is {kind_of(item)}, and no box or ring. {cure}")
        outline = _outline(item, row, convert)
        check_finite(outline.vertices, own)
        return Shapes.from_outlines(outline)

    return Shapes.concatenate([one(row, item) for row, item in enumerate(items)])


def is_a_ring(shape: tuple[int, ...]) -> bool:
    """A contour may have any count of points. Any other two points are more likely the corners of a box."""
    return shape[1:] == (1, 2) or (shape[1:] == (2,) and shape[0] != 2)


def rotated(given: Any, *, radians: bool) -> Columns:
    """From rows of the centre, the size and the clockwise angle."""
    numbers = rows_of(given, 5, "rotated boxes")
    for row in np.flatnonzero((numbers[:, 2:4] < 0).any(axis=1))[:1]:
        BY_OBJECT.fail(row, f"{numbers[row].tolist()} has a negative side. Give the centre, the size and the angle.")
    x, y, turn = numbers[:, [0, 1, 4]].repeat(4, axis=0).T
    offsets = (_CORNERS * numbers[:, None, 2:4]).reshape(-1, 2)
    return polygons(turned(offsets, x, y, turn if radians else np.radians(turn)).reshape(-1, 4, 2))


def polygons(given: Any) -> Columns:
    """From (N, K, 2) or (N, 2K) numbers, or a list of rings of any length and Shapely polygons."""
    return outline_columns(outlines_from(given))


def polygons_or_ring(given: Any) -> Columns:
    """The same, or from the points of one ring or contour."""
    items = as_array([given] if is_geometry(given) else given)
    if items.dtype == object or not items.size:
        return polygons(items)
    if items.shape[-2:] == (2, 2) or (items.ndim < 3 and items.shape[-1:] == (4,)):
        raise AmbiguousError(
            f"got {kind_of(items)}, and two points make no polygon. For the corners of boxes, give "
            'Detections.from_boxes(corners.reshape(-1, 4), "xyxy").'
        )
    return polygons(items[None] if items.ndim == 1 or items.shape[1:] in ((2,), (1, 2)) else items)


def outlines_from(given: Any) -> Outlines:
    items = as_array([given] if is_geometry(given) else given)
    if items.ndim and not len(items):
        return Outlines.none(0)
    if items.dtype != object and items.ndim > 1:
        points = _points(items.reshape(-1, *items.shape[2:]) if items.ndim > 2 else items.ravel())
        if items[0].size % 2:
            BY_OBJECT.fail(0, "the polygon has an odd count of numbers. Give an x and a y for each point.")
        outlines = Outlines.from_polygons(points.reshape(len(items), -1, 2))
    elif items.dtype == object and items.ndim:
        outlines = Outlines.concatenate([_outline(item, row, BY_OBJECT) for row, item in enumerate(items)])
    else:
        raise InputError(f"got {kind_of(items)} for polygons. Give (N, K, 2) numbers, or a list of rings.")
    check_finite(outlines.vertices, BY_OBJECT.over(outlines.vertex_starts))
    return outlines


def is_geometry(value: Any) -> bool:
    return isinstance(getattr(value, "geom_type", None), str)


def _outline(item: Any, row: int, convert: Converter) -> Outlines:
    item = item.item() if isinstance(item, np.ndarray) and not item.ndim else item
    if is_geometry(item):
        from detect_eval.data.geometry.with_shapely import outlines_of

        return outlines_of(np.array([item], object), convert.locate(row))
    try:
        return Outlines.from_parts([_points(item)])
    except InputError as error:
        convert.fail(row, error.message)


def _points(given: Any) -> Floats:
    numbers = as_floats(given, "a polygon")
    if not numbers.size or numbers.size % 2 or (numbers.ndim > 1 and numbers.shape[1:] not in ((2,), (1, 2))):
        raise InputError("a polygon needs points, each with one x and one y.")
    return numbers.reshape(-1, 2)


def masks(given: Any, threshold: float | None = None) -> Columns:
    """From (N, H, W) or (N, 1, H, W), or one (H, W). The pixels above the threshold, or else 0.5, are set."""
    stack = given if hasattr(given, "shape") else as_array(given)
    if stack.shape and not stack.shape[0]:
        return {"rows": 0}
    shape = tuple(stack.shape)
    if len(shape) < 2 or shape[1:-2] not in ((), (1,)) or not 0 < shape[-1] * shape[-2] <= MOST_PIXELS:
        raise InputError(f"got {kind_of(stack)} for masks. Give (N, H, W), with all masks at the image's size.")
    if len(shape) == 2 and (threshold or 0) < 1:
        _check_is_one_object(as_array(stack))
    size, count = (shape[-1], shape[-2]), shape[0] if len(shape) > 2 else 1
    # One at a time, as a stack can be gigabytes, or be kept compressed or on another device.
    bitmaps = (_bitmap(stack[row] if len(shape) > 2 else stack, threshold, row) for row in range(count))
    return mask_columns([_stretches(bitmap.reshape(shape[-2:]), size) for bitmap in bitmaps], size)


def regions(ids: Any, listed: Sequence[int]) -> Columns:
    """The mask of each of these values of an (H, W) image."""
    size = ids.shape[1], ids.shape[0]
    return mask_columns([_stretches(ids == value, size) for value in listed], size)


def _check_is_one_object(levels: Any) -> None:
    if levels.dtype.kind in "iu" and (levels[levels > 0] != levels.max()).any():
        raise AmbiguousError(
            "the mask has several values above 0. If each is an object, give Detections.from_masks([mask == value "
            "for value in values]); for grey levels, give a threshold such as 127."
        )


def _bitmap(given: Any, threshold: float | None, row: int) -> Bools:
    levels = as_array(given)
    if levels.dtype == bool:
        return levels
    if levels.dtype.kind not in "iu":
        levels = levels if levels.dtype.kind == "f" else as_floats(levels, "a mask")
        if np.isnan(least := levels.min()):
            BY_OBJECT.fail(row, "the mask has NaN among its pixels. Correct or remove it.")
        if threshold is None and least < _LEAST_PROBABILITY:
            raise AmbiguousError(
                f"the mask of {BY_OBJECT.locate(row)} goes down to {least:g}, so it holds no probabilities. For "
                "logits, give masks > 0, or Detections.from_masks(masks, threshold=0)."
            )
    # In float16 the threshold would be rounded.
    wide = levels.astype(np.float32) if levels.dtype == np.float16 else levels
    is_set: Bools = wide > (MASK_THRESHOLD if threshold is None else threshold)
    return is_set


def _stretches(bitmap: Bools, size: tuple[int, int]) -> Ints:
    rows, columns = np.flatnonzero(bitmap.any(axis=1)), np.flatnonzero(bitmap.any(axis=0))
    if not len(rows):
        return np.empty((0, 2), np.int64)
    return stretches_of(bitmap[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], size, columns[0], rows[0])


def rows_of(given: Any, width: int, noun: str) -> Floats:
    numbers = as_floats(given, noun)
    if numbers.ndim != 2 or numbers.shape[1] != width:
        if numbers.size and numbers.shape != (width,):
            raise AmbiguousError(
                f"the {noun} have the shape {numbers.shape}. Give (N, {width}) numbers, of one image; or see "
                "Detections.from_boxes, from_rotated and from_polygons."
            )
        numbers = numbers.reshape(-1, width)
    check_finite(numbers, BY_OBJECT)
    return numbers


def check_finite(rows: Floats, convert: Converter) -> None:
    if not are_finite(rows):
        row = int((np.abs(rows) <= LARGEST_COORDINATE).all(axis=1).argmin())
        convert.fail(row, "a coordinate is not a finite number. Correct or remove the shape.")
