"""``pycocotools._mask``, the layer under ``mask`` there. Its functions take and give lists of masks."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from detect_eval.arrays import Bytes
from detect_eval.integrations.pycocotools.mask import area, decode, encode, frPyObjects, iou, merge, toBbox
from detect_eval.integrations.pycocotools.names import add_names
from detect_eval.integrations.pycocotools.values import Record

__all__ = ["area", "decode", "encode", "frPyObjects", "iou", "merge", "toBbox"]
add_names(globals())


class RLEs:
    """So many run-length masks, which only ``_toString`` reads."""

    def __init__(self, n: int = 0) -> None:
        self.n = n
        self._masks: list[Record] = [{"size": [0, 0], "counts": b""}] * n


class Masks:
    """Room for so many bitmaps, for ``np.array``."""

    def __init__(self, h: int, w: int, n: int) -> None:
        self._bitmaps = np.zeros((h, w, n), np.uint8, order="F")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Bytes:
        return self._bitmaps.copy(order="F")


def frBbox(bb: Any, h: int, w: int) -> Any:
    return frPyObjects(np.asarray(bb), h, w)


def frPoly(poly: Iterable[Any], h: int, w: int) -> Any:
    return frPyObjects(list(poly), h, w)


def frUncompressedRLE(ucRles: Iterable[Record], h: int, w: int) -> Any:
    return frPyObjects(list(ucRles), h, w)


def _frString(rleObjs: Iterable[Record]) -> RLEs:
    held = RLEs()
    held._masks = frUncompressedRLE(rleObjs, 0, 0)
    held.n = len(held._masks)
    return held


def _toString(Rs: RLEs) -> list[Record]:
    return [{"size": list(rle["size"]), "counts": rle["counts"]} for rle in Rs._masks]
