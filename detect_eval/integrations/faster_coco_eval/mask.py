"""The functions of ``faster_coco_eval.core.mask``."""

from typing import Any

from detect_eval.integrations.pycocotools.mask import area, decode, encode, frPyObjects, iou, merge, toBbox

__all__ = ["area", "decode", "encode", "frPyObjects", "iou", "merge", "segmToRle", "toBbox"]


def segmToRle(segm: Any, w: int, h: int) -> Any:
    """An annotation's polygons or runs as one packed run-length mask."""
    return frPyObjects(segm, h, w) if isinstance(segm, dict) else merge(frPyObjects(segm, h, w))
