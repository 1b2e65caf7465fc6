"""The functions of ``pycocotools.mask``. Each takes one run-length mask or a list of them, and answers in kind."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from detect_eval.adapters.values import plain
from detect_eval.arrays import Bytes
from detect_eval.data.geometry.raster import as_masks
from detect_eval.data.masks import Masks, united
from detect_eval.errors import InputError, quote
from detect_eval.formats.parsing.records import Records
from detect_eval.formats.readers.rle import read_masks
from detect_eval.formats.writers.rle import packed
from detect_eval.integrations.pycocotools import shapes
from detect_eval.integrations.pycocotools.names import add_names
from detect_eval.integrations.pycocotools.values import Record, by_place, is_packed, listed
from detect_eval.kernels.boxes import Pairs
from detect_eval.kernels.runs import MOST_PIXELS, Measures, Strings, measure_masks, pack_bitmap

__all__ = ["area", "decode", "encode", "frPyObjects", "iou", "merge", "toBbox"]
add_names(globals())

_MASK, _SHAPE = by_place("mask"), by_place("shape")


def encode(bimask: Any) -> Any:
    """From a bitmap of height × width, or a stack of height × width × n. Any value but 0 is set.

    >>> from detect_eval.integrations.pycocotools import mask
    >>> mask.encode([[0, 1, 1], [0, 1, 0]])
    {'size': [2, 3], 'counts': b'231'}
    """
    bitmaps = np.asarray(bimask)
    if bitmaps.ndim not in (2, 3) or bitmaps.dtype.kind not in "bui":
        raise InputError(
            f"The bitmap is {bitmaps.dtype} of shape {bitmaps.shape}. Give height × width or height × width × n, as "
            "uint8 or bool. Compare probabilities with a threshold first."
        )
    pixels = bitmaps.view(np.uint8) if bitmaps.itemsize == 1 else (bitmaps != 0).view(np.uint8)
    if pixels.ndim == 2:
        return _encoded(pixels)
    return [_encoded(pixels[:, :, layer]) for layer in range(pixels.shape[2])]


def _encoded(pixels: Bytes) -> Record:
    characters = np.empty(3 * pixels.size + 1, np.uint8)
    length = pack_bitmap(pixels.ravel(order="F"), characters)
    return {"size": list(pixels.shape), "counts": characters[:length].tobytes()}


def decode(rleObjs: Any) -> Bytes:
    """A bitmap of height × width, or for a list height × width × n, in Fortran order.

    >>> from detect_eval.integrations.pycocotools import mask
    >>> mask.decode({"size": [2, 3], "counts": b"231"}).tolist()
    [[0, 1, 1], [0, 1, 0]]
    """
    masks = _read(rleObjs)
    width, height = _shared_size(masks)
    bitmaps = np.empty((len(masks.sizes), width * height), np.uint8)
    for row, bitmap in enumerate(bitmaps):
        runs = np.diff(masks.stretches(row).ravel(), prepend=0, append=width * height)
        bitmap[:] = np.repeat((np.arange(len(runs)) % 2).astype(np.uint8), runs)
    stack = bitmaps.reshape(len(bitmaps), width, height).T
    return stack[:, :, 0] if isinstance(rleObjs, Mapping) else stack


def area(rleObjs: Any) -> Any:
    """The number of set pixels.

    >>> from detect_eval.integrations.pycocotools import mask
    >>> int(mask.area(mask.encode([[0, 1, 1], [0, 1, 0]])))
    3
    """
    if (quick := _area_of_one(rleObjs)) is not None:
        return quick
    areas = _read(rleObjs).area.astype(np.uint32)
    return areas[0] if isinstance(rleObjs, Mapping) else areas


def toBbox(rleObjs: Any) -> Any:
    """The tight [x, y, w, h], or four zeros.

    >>> from detect_eval.integrations.pycocotools import mask
    >>> mask.toBbox(mask.encode([[0, 1, 1], [0, 1, 0]])).tolist()
    [1.0, 0.0, 2.0, 2.0]
    """
    boxes = shapes.boxes_around(_read(rleObjs))
    return boxes[0] if isinstance(rleObjs, Mapping) else boxes


def merge(rleObjs: Sequence[Record], intersect: int = 0) -> Record:
    """The union of masks, or their intersection.

    >>> from detect_eval.integrations.pycocotools import mask
    >>> mask.decode(mask.merge([mask.encode([[1, 1, 0]]), mask.encode([[0, 1, 1]])], intersect=1)).tolist()
    [[0, 1, 0]]
    """
    masks = _read(rleObjs)
    count, size = len(masks.sizes), _shared_size(masks)
    if not count:
        return {"size": [0, 0], "counts": b""}
    starts, stops = np.sort(np.concatenate([masks.stretches(row) for row in range(count)]), axis=0).T
    if intersect:
        # All are set from a start until the stop that would leave fewer than all of them open.
        starts = starts[count - 1 :]
        stops = stops[: len(starts)]
        starts, stops = starts[starts < stops], stops[starts < stops]
    return shapes.as_rle(united(starts, stops), *size)


def iou(dt: Any, gt: Any, pyiscrowd: Any) -> Any:
    """The matrix of IoU between masks, or between [x, y, w, h] boxes; ``[]`` if a side is empty.

    Against a crowd it is the share of the result that the crowd covers.

    >>> from detect_eval.integrations.pycocotools import mask
    >>> mask.iou([[0, 0, 10, 8]], [[0, 0, 10, 10], [0, 0, 10, 10]], [0, 1]).tolist()
    [[0.8, 1.0]]
    """
    if not len(dt) or not len(gt):
        return []
    of_found, of_truth = by_place("dt"), by_place("gt")
    crowd = of_truth.flags(listed(pyiscrowd), "iscrowd")
    if len(crowd) != len(gt):
        raise InputError(f"iscrowd has {len(crowd)} entries and gt has {len(gt)}. Give one flag for each object.")
    are_masks = {isinstance(shape, Mapping) for shape in (*dt, *gt)}
    if len(are_masks) > 1:
        raise InputError("dt and gt mix masks and boxes. Give one kind; frPyObjects turns boxes into masks.")
    kind = "segm" if True in are_masks else "bbox"
    found, truth = (
        shapes.as_shapes(shapes.read_segmentations(side, lambda _: (None, None), convert))
        if kind == "segm"
        else shapes.read_boxes(side, convert)
        for side, convert in ((dt, of_found), (gt, of_truth))
    )
    return shapes.overlap_matrix(kind, found, truth, crowd, of_found, of_truth)


def frPyObjects(pyobj: Any, h: Any, w: Any) -> Any:
    """Masks from a list of rings, from an N×4 array of [x, y, w, h] boxes, or from masks whose runs are a list.

    >>> from detect_eval.integrations.pycocotools import mask
    >>> mask.decode(mask.frPyObjects([[0, 0, 2, 0, 2, 1, 0, 1]], 2, 3)[0]).tolist()
    [[1, 1, 0], [0, 0, 0]]
    """
    if isinstance(pyobj, Mapping):
        return frPyObjects([pyobj], h, w)[0]
    if isinstance(pyobj, np.ndarray):
        boxes = shapes.read_boxes(plain(pyobj), _SHAPE)
        sizes = np.tile(shapes.canvas(w, h, _SHAPE, 0), (len(boxes), 1))
        return shapes.as_rles(as_masks(boxes, sizes))
    if len(pyobj) and isinstance(pyobj[0], Mapping):
        sizes = _read(pyobj).sizes[:, ::-1]
        return [{"size": size, "counts": _packed(rle)} for size, rle in zip(sizes.tolist(), pyobj, strict=True)]
    return shapes.as_rles(shapes.read_segmentations([[ring] for ring in pyobj], lambda _: (w, h), _SHAPE))


def _packed(rle: Record) -> bytes:
    (counts,) = Records([plain(rle)], _MASK.locate).column("counts")
    return counts.encode() if isinstance(counts, str) else packed(_MASK.finite(counts, "counts").astype(np.int64))


def _area_of_one(rle: Any) -> np.uint32 | None:
    """torchmetrics asks mask by mask, where ``_read`` costs most. None for anything but one sound packed mask."""
    match plain(rle) if is_packed(rle) else None:
        case {"size": [int(height), int(width)], "counts": str(counts)} if height > 0 and counts.isascii():
            text = Strings(np.frombuffer(counts.encode(), np.uint8), np.array([0]), np.array([len(counts)]))
            out = Measures(np.zeros((1, 4)), np.zeros(1), *np.zeros((2, 1), np.int64))
            measure_masks(text, np.array([min(height, MOST_PIXELS)]), np.empty(len(counts), np.int32), out)
            if 0 < out.covered[0] == height * width <= MOST_PIXELS:
                return np.uint32(out.area[0])
    return None


def _read(given: Any) -> Masks:
    rles = [given] if isinstance(given, Mapping) else given
    if type(rles) is list and (masks := shapes.sound_masks(rles)):
        return masks
    rles = plain(rles)
    if not isinstance(rles, list):
        raise InputError(f"Expected a run-length mask or a list of them, and found {quote(given)}.")
    problem = "expected a dict of size and counts, and found {}. Make one with encode or frPyObjects."
    _MASK.require(rles, lambda rle: type(rle) is dict and bool(rle), problem)
    return read_masks(rles, _MASK) or Masks.none(0)


def _shared_size(masks: Masks) -> tuple[int, int]:
    rows = np.arange(len(masks.sizes))
    shapes.check_sizes(masks, masks, Pairs(rows, np.zeros_like(rows)), _MASK, _MASK)
    width, height = masks.sizes[0].tolist() if len(rows) else (0, 0)
    return width, height
