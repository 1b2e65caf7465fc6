"""Tables as the client holds them: without shapes, and with no room for a column that is the same throughout."""

import io
import pickle
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.data import ragged
from detect_eval.data.attributes import only
from detect_eval.data.image_doubts import CRS
from detect_eval.data.masks import Masks
from detect_eval.data.outlines import Outlines
from detect_eval.data.seconds import SECONDS
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Table


def without_shapes(table: Table, of_images: Collection[str]) -> Table:
    """What the client sees: each record's image, class, score and flags, and the kind of its shape.

    One number, which shows their units, stands for all coordinates. Only these attributes of the images stay.
    """
    shapes, count = table.shapes, len(table)
    number = 0.5 if shapes.look_normalised else min(np.ceil(shapes.reach), 200)
    boxes: Any = np.full((count, 4), number, np.float16)
    boxes[~shapes.has_box] = np.nan
    outlines, rings = Outlines.none(count), int(np.count_nonzero(shapes.has_outline))
    if rings:
        starts = ragged.starts_of(shapes.has_outline)
        outlines = Outlines(
            np.full((rings, 2), number, boxes.dtype), np.arange(rings + 1), np.zeros(rings, bool), starts
        )
    masks = shapes.masks and replace(Masks.none(count), sizes=shapes.masks.sizes)
    images = replace(table.images, attributes=only(table.images.attributes, {*of_images, CRS, SECONDS}))
    light = Shapes(boxes, shapes.is_xywh, outlines, masks)
    if shapes.keypoints is not None:
        keypoints: Any = np.where(np.isnan(shapes.keypoints), np.float16("nan"), np.float16(number))
        light = replace(light, keypoints=keypoints, num_keypoints=shapes.labelled_points)
    return replace(table, shapes=light, images=images, attributes={})


def lightened(table: Table) -> Table:
    """The flags stay, as counting with a repeated value is slow."""
    shapes = replace(table.shapes, boxes=_repeated(table.shapes.boxes), is_xywh=_repeated(table.shapes.is_xywh))
    return replace(table, shapes=shapes, area=_repeated(table.area), score=_repeated(table.score))


def only_whether_boxes(shapes: Shapes) -> Shapes:
    """All that is asked of the client's shapes once the plan is made."""
    return Shapes(_repeated(shapes.boxes), shapes.is_xywh, Outlines.none(len(shapes)), pose=shapes.pose)


def as_bytes(value: object) -> bytes:
    """A pickle. Dask's own would write out each column in full."""
    pickler = _Pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    pickler.dump(value)
    return file.getvalue()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if type(value) is np.ndarray and value.ndim and _is_uniform(value):
            return np.broadcast_to, (value[:1], value.shape)
        return NotImplemented


def _repeated(column: NDArray[Any]) -> NDArray[Any]:
    return np.broadcast_to(column[:1].copy(), column.shape) if _is_uniform(column) else column


def _is_uniform(column: NDArray[Any]) -> bool:
    if len(column) < 2 or column.dtype.kind not in "bif":
        return False
    bits = column.view(f"u{column.itemsize}")  # so that NaN equals itself
    return bool((bits[:1] == bits[-1:]).all() and (bits == bits[:1]).all())
