"""The tuples that OpenCV's detectors return. Its own number types tell them from a user's tuples."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from detect_eval.adapters import shapes
from detect_eval.adapters.facts import described
from detect_eval.adapters.packed import NOTHING, Packed, outline_columns
from detect_eval.adapters.values import AmbiguousError
from detect_eval.data import ragged
from detect_eval.data.shapes import Outlines

_YUNET_COLUMNS = 15


def from_tuple(value: tuple[Any, ...], box_format: str | None) -> Packed | None:
    """None for any other tuple."""
    if not 2 <= len(value) <= 4:
        return None
    first, second = value[:2]
    if isinstance(first, bool | str | bytes):
        return _codes(value)
    if isinstance(first, int) and len(value) == 2 and (second is None or are_faces(second)):
        return NOTHING if second is None else faces(second)
    if are_scored_boxes(value):
        if box_format not in (None, "xywh") and _could_be_a_users(first, box_format):
            raise AmbiguousError(
                f"the tuple has the number types of OpenCV's xywh boxes, but its boxes could be {box_format} too. Give "
                f'Detections.from_opencv(returned), or Detections.from_boxes(boxes, "{box_format}", scores=...).'
            )
        # The last is the neighbours of detectMultiScale2, or the weights of detectMultiScale3 and of HOG.
        return described(shapes.boxes(first, "xywh"), scores=value[-1])
    if len(value) == 2 and isinstance(first, tuple | list) and _is_hierarchy(second, len(first)):
        return _contours(first, second[0, :, 3].tolist())
    return None


def are_scored_boxes(value: Any) -> bool:
    if not isinstance(value, tuple) or len(value) not in (2, 3) or not _is_array(value[0], np.int32, (4,)):
        return False
    return all(_goes_with(value[0], column) for column in value[1:])


def _could_be_a_users(boxes: Any, box_format: str | None) -> bool:
    """Not if all have the shape of the usual windows: a cascade's square, or the 1 by 2 of HOG."""
    x, y, width, height = boxes.T.astype(np.int64)
    are_windows = (width == height).all() or (np.abs(2 * width - height) <= 2).all()
    return not are_windows and bool(box_format != "xyxy" or ((width >= x) & (height >= y)).all())


def are_faces(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.shape[1:] == (_YUNET_COLUMNS,)


def faces(rows: Any) -> Packed:
    return described(shapes.boxes(rows[:, :4], "xywh"), scores=rows[:, -1])


def is_rotated_rectangle(value: Any) -> bool:
    if not isinstance(value, tuple | list):
        return all(hasattr(value, name) for name in ("center", "size", "angle"))
    has_angle = len(value) == 3 and isinstance(value[2], Real)
    return has_angle and all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in value[:2])


def rotated_rows(rectangles: Sequence[Any]) -> list[list[Any]]:
    triples = [item if isinstance(item, tuple | list) else (item.center, item.size, item.angle) for item in rectangles]
    return [[*centre, *size, angle] for centre, size, angle in triples]


def _is_array(value: Any, dtype: type, row: tuple[int, ...]) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == dtype and value.shape[1:] == row


def _goes_with(boxes: Any, column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.dtype in (np.int32, np.float64) and column.size == len(boxes)


def _is_hierarchy(value: Any, contours: int) -> bool:
    return _is_array(value, np.int32, (contours, 4)) and len(value) == 1


def _codes(value: tuple[Any, ...]) -> Packed | None:
    """The flag is False also where codes were found and none was read, so only the quads count."""
    is_single, has_types = not isinstance(value[0], bool), len(value) == 4 and isinstance(value[2], tuple | list)
    if len(value) not in ((3,) if is_single else (2, 4)):
        return None
    quads = value[3 if has_types else 2 if len(value) == 4 else 1]
    if quads is None:
        return NOTHING
    if not isinstance(quads, np.ndarray) or quads.shape[-2:] != (4, 2):
        return None
    columns = shapes.polygons(quads.reshape(-1, 4, 2))
    if len(value) == 2:
        return described(columns)
    texts = [value[0]] if is_single else list(value[1])
    texts += [""] * (columns["rows"] - len(texts))
    attributes: dict[str, Any] = {"text": texts, "decoded": list(map(bool, texts))}
    if has_types:
        attributes["format"] = [name or None for name in value[2]] or None
    return described(columns, attributes=attributes)


def _contours(contours: Sequence[Any], parents: list[int]) -> Packed:
    """A contour directly inside an object is its hole, and one inside that hole is an object again."""

    def is_hole(contour: int) -> bool:
        depth = 0
        while (contour := parents[contour]) >= 0 and depth <= len(parents):
            depth += 1
        return depth % 2 == 1

    holes = np.array(list(map(is_hole, range(len(parents)))), bool)
    owner = np.where(holes, parents, np.arange(len(parents)))
    order = np.lexsort((holes, owner))
    rings = shapes.outlines_from(list(contours)).take(order)
    record_starts = ragged.starts_of(np.bincount(owner, minlength=len(parents))[~holes])
    outlines = Outlines(rings.vertices, rings.ring_starts, holes[order], record_starts)
    return described({"rows": len(record_starts) - 1, **outline_columns(outlines)})
