"""The tuples that OpenCV's detectors return."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from detect_eval.adapters import cascades, shapes
from detect_eval.adapters.facts import described
from detect_eval.adapters.packed import NOTHING, Packed, outline_columns
from detect_eval.adapters.values import AmbiguousError
from detect_eval.data import ragged
from detect_eval.data.outlines import Outlines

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
    if cascades.have_opencvs_types(value):
        return cascades.read_if_sure(value, box_format)
    if len(value) == 2 and isinstance(first, tuple | list) and _is_hierarchy(second, len(first)):
        return _contours(first, second[0, :, 3].tolist())
    return None


def are_faces(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.shape[1:] == (_YUNET_COLUMNS,)


def faces(rows: Any) -> Packed:
    return described(shapes.boxes(rows[:, :4], "xywh"), scores=rows[:, -1])


def is_rotated_rectangle(value: Any) -> bool:
    if not isinstance(value, tuple | list):
        return all(hasattr(value, name) for name in ("center", "size", "angle"))
    has_angle = len(value) == 3 and isinstance(value[2], Real)
    return has_angle and all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in value[:2])


def rectangles_in(value: Any) -> list[list[Any]]:
    """A row for each of a list of rotated rectangles, or for one. Any other value has none."""
    items = [value] if is_rotated_rectangle(value) else value
    return _rotated_rows(items) if isinstance(items, list | tuple) and all(map(is_rotated_rectangle, items)) else []


def _rotated_rows(rectangles: Sequence[Any]) -> list[list[Any]]:
    triples = [item if isinstance(item, tuple | list) else (item.center, item.size, item.angle) for item in rectangles]
    return [[*centre, *size, angle] for centre, size, angle in triples]


def rotated_if_sure(rectangles: Sequence[Any]) -> Packed:
    """Two corners with a score or a label have the same form. OpenCV's own numbers are all floats."""
    rows = _rotated_rows(rectangles)
    numbers = shapes.rows_of(rows, 5, "rotated boxes")
    is_a_users = isinstance(rows[0][0], Integral) or ((numbers[:, 4] > 0) & (numbers[:, 4] < 1)).all()
    if is_a_users and (numbers[:, 2:4] > numbers[:, :2]).all():
        raise AmbiguousError(
            f"{numbers[0].tolist()} could be a centre, a size and an angle, or two corners and a score or a "
            'label. Give Detections.from_rotated(rectangles), or Detections.from_boxes(boxes, "xyxy", scores=...).'
        )
    return described(shapes.rotated(numbers, radians=False))


def _is_hierarchy(value: Any, contours: int) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == np.int32 and value.shape == (1, contours, 4)


def code_text(content: str | bytes | None) -> str:
    """What is not UTF-8 is Latin-1, which is the default of QR codes and keeps every byte."""
    if not isinstance(content, bytes):
        return content or ""
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("latin-1")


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
    texts = list(map(code_text, [value[0]] if is_single else value[1]))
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
    return Packed(**outline_columns(Outlines(rings.vertices, rings.ring_starts, holes[order], record_starts)))
