"""The boxes and masks of records, and how much they overlap."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from detect_eval.adapters.values import plain
from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.capacity import locating
from detect_eval.data.geometry.raster import as_masks
from detect_eval.data.masks import Masks, united
from detect_eval.data.outlines import Outlines
from detect_eval.data.shapes import Shapes
from detect_eval.data.values import Converter, as_id
from detect_eval.errors import InputError, counted, quote
from detect_eval.formats.readers.rle import read_masks
from detect_eval.formats.writers.rle import packed, runs_of
from detect_eval.integrations.pycocotools.values import Record, boxes, required
from detect_eval.kernels.boxes import Pairs
from detect_eval.kernels.runs import MOST_PIXELS, Strings
from detect_eval.similarity.boxes import BoxIou
from detect_eval.similarity.masks import MASKS
from detect_eval.similarity.measure import Prepared, Similarity

ImagesById = Mapping[Any, Record]

_A_POINT = [0, 0]


class _ReferenceBoxIou(BoxIou):
    def score(self, a: Prepared, b: Prepared, pairs: Pairs, crowds: Bools | None = None) -> Floats:
        """As the COCO API rounds it, which can leave a box a hair off 1 with its copy or in a crowd."""
        ours, theirs, own = a.corners(pairs.a), b.corners(pairs.b), a.area[pairs.a]
        sides = np.maximum(np.minimum(ours[:, 2:], theirs[:, 2:]) - np.maximum(ours[:, :2], theirs[:, :2]), 0)
        shared: Floats = sides[:, 0] * sides[:, 1]
        whole = np.where(crowds is not None and crowds[pairs.b], own, own + b.area[pairs.b] - shared)
        return np.divide(shared, whole, out=shared, where=shared > 0)


# By ``iouType``.
SIMILARITIES: dict[str, Similarity[Any]] = {"bbox": _ReferenceBoxIou(), "segm": MASKS}


def shapes_of(records: Sequence[Record], kind: str, images: ImagesById, convert: Converter) -> Shapes:
    """What is compared under this ``iouType``."""
    if kind == "bbox":
        return read_boxes(required(records, "bbox", convert), convert)
    return as_shapes(masks_of(records, images, convert))


def masks_of(records: Sequence[Record], images: ImagesById, convert: Converter) -> Masks:
    def size_of(row: int) -> tuple[Any, Any]:
        image = images.get(plain(records[row].get("image_id")), {})
        return image.get("width"), image.get("height")

    return read_segmentations(required(records, "segmentation", convert), size_of, convert)


def read_boxes(given: Sequence[Any], convert: Converter) -> Shapes:
    return Shapes.from_boxes(boxes(given, convert), xywh=True)


def warn_of_inverted(shapes: Shapes, convert: Converter) -> None:
    """Not an error, which would end a training run over the boxes of an untrained model."""
    rows = np.flatnonzero((shapes.boxes[:, 2:] < 0).any(axis=1))
    if len(rows):
        warnings.warn(
            f"Found {counted(len(rows), 'box', 'boxes')} with a negative width or height (first: "
            f"{convert.locate(rows[0])}). Such a box overlaps nothing. A bbox must be [x, y, w, h].",
            stacklevel=2,
        )


def read_segmentations(given: Sequence[Any], size_of: Callable[[int], tuple[Any, Any]], convert: Converter) -> Masks:
    """Masks as they are, and polygons drawn on the width and height that ``size_of`` gives for their row."""
    if masks := sound_masks(given):
        return masks
    given = plain(list(given))
    if not (set(map(type, given)) <= {list, dict} and all(given)):
        problem = "segmentation is {}. Give a list of rings or a run-length mask, or evaluate with iouType='bbox'."
        convert.require(given, lambda value: type(value) in (list, dict) and bool(value), problem)
    rings: list[Any] = [None] * len(given)
    sizes = np.zeros((len(given), 2), np.int64)
    for row, value in enumerate(given):
        if type(value) is list:
            rings[row] = [ring for ring in value if ring != []] or [_A_POINT]
            sizes[row] = canvas(*size_of(row), convert, row)
    outlined = Shapes.from_outlines(convert.outlines(rings, "segmentation"))
    with locating(convert.locate):
        return as_masks(replace(outlined, masks=read_masks(given, convert)), sizes)


def sound_masks(given: Sequence[Any]) -> Masks | None:
    """If all are packed and sound, as results nearly always are. Else the checks one by one take twice as long."""
    try:
        counts, sizes = list(map(itemgetter("counts"), given)), list(map(itemgetter("size"), given))
        text = b"".join(counts) if type(counts[0]) is bytes else "".join(counts).encode("ascii")
        sides = list(chain.from_iterable(sizes))
        if set(map(len, sizes)) != {2} or set(map(type, sides)) != {int} or min(sides) < 1 or max(sides) > MOST_PIXELS:
            return None
    except (TypeError, LookupError, ValueError):
        return None
    starts, widths_first = ragged.starts_of(list(map(len, counts))), np.array(sides).reshape(-1, 2)[:, ::-1].copy()
    masks, totals = Masks.measured(Strings(np.frombuffer(text, np.uint8), starts[:-1], starts[1:]), widths_first)
    pixels = widths_first[:, 0] * widths_first[:, 1]
    return masks if ((totals == pixels) & (pixels <= MOST_PIXELS)).all() else None


def as_shapes(masks: Masks) -> Shapes:
    return replace(Shapes.from_outlines(Outlines.none(len(masks.sizes))), masks=masks)


def canvas(width: Any, height: Any, convert: Converter, row: int) -> tuple[int, int]:
    across, down = as_id(plain(width)), as_id(plain(height))
    if isinstance(across, int) and isinstance(down, int) and min(across, down) > 0 and across * down <= MOST_PIXELS:
        return across, down
    found = f"its width is {quote(plain(width))} and its height {quote(plain(height))}"
    convert.fail(row, f"drawing a shape needs the size of its image, and {found}. Give both in whole pixels.")


def boxes_around(masks: Masks) -> Floats:
    near, far = masks.envelope[:, :2], masks.envelope[:, 2:]
    return np.hstack([near, far - near])


def as_rle(stretches: Ints, width: int, height: int) -> Record:
    return {"size": [height, width], "counts": packed(runs_of(stretches, width * height))}


def as_rles(masks: Masks) -> list[Record]:
    return [as_rle(united(*masks.stretches(row).T), *size) for row, size in enumerate(masks.sizes.tolist())]


def check_sizes(a: Masks, b: Masks, pairs: Pairs, of_a: Converter, of_b: Converter) -> None:
    for pair in np.flatnonzero((a.sizes[pairs.a] != b.sizes[pairs.b]).any(axis=1))[:1]:
        ours, theirs = pairs.a[pair], pairs.b[pair]
        own, other = (f"{height} high and {width} wide" for width, height in (a.sizes[ours], b.sizes[theirs]))
        raise InputError(
            f"{of_a.locate(ours)}: the mask is {own}, but that of {of_b.locate(theirs)} is {other}. Resize the masks "
            "to their image before encoding them."
        )


def overlap_matrix(kind: str, found: Shapes, truth: Shapes, crowd: Bools, *converters: Converter) -> Floats:
    similarity, shape = SIMILARITIES[kind], (len(found), len(truth))
    pairs = Pairs(*np.indices(shape, np.int64).reshape(2, -1))
    if found.masks and truth.masks:
        check_sizes(found.masks, truth.masks, pairs, *converters)
    return similarity.score(similarity.prepare(found), similarity.prepare(truth), pairs, crowd).reshape(shape)
