"""The IoU of run-length masks, in pixels. Boxes and outlines are drawn as masks first."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.geometry.raster import as_masks
from detect_eval.data.masks import Masks
from detect_eval.data.shapes import Shapes
from detect_eval.frozen import frozen
from detect_eval.kernels.boxes import Boxes, Pairs
from detect_eval.kernels.runs import Runs, intersect_masks
from detect_eval.kernels.threads import spread
from detect_eval.similarity.measure import PAIRS_FOR_A_THREAD, Iou, Prepared, Similarity, taken
from detect_eval.similarity.polygons import POLYGONS

_CHARACTERS_AT_A_TIME = 400_000


@frozen
class Rasters(Prepared):
    masks: Masks


class MaskIou(Iou[Rasters]):
    name, plural, form = "mask", "masks", "mask"

    def prepare(self, shapes: Shapes, canvases: Ints | None = None) -> Rasters:
        masks, nowhere = shapes.masks if canvases is None else as_masks(shapes, canvases), np.zeros(len(shapes), bool)
        assert masks is not None, "only shapes that are all masks need no canvas"
        return Rasters(shapes, Boxes(masks.envelope, nowhere), masks.area, masks.fingerprint, nowhere, masks)

    def intersect(self, a: Rasters, b: Rasters, pairs: Pairs) -> Floats:
        shared = np.empty(len(pairs.a))

        def run(own: slice) -> None:
            intersect_masks(*_unpacked(a.masks, pairs.a[own]), *_unpacked(b.masks, pairs.b[own]), shared[own])

        in_batches(run, a.masks, b.masks, pairs, least=PAIRS_FOR_A_THREAD)
        return shared

    def on_other_images(self) -> Similarity[Any]:
        """A mask fits only an image of its own size, so its envelope stands in for it."""
        return POLYGONS


MASKS = MaskIou()


def in_batches(run: Callable[[slice], None], a: Masks, b: Masks, pairs: Pairs, *, least: int) -> None:
    """Spread over the threads, and so few pairs at a time that their runs take little memory."""

    def of_piece(first: int, last: int) -> None:
        ours, theirs = taken(pairs, slice(first, last))
        sizes = a.packed.last[ours] - a.packed.first[ours] + b.packed.last[theirs] - b.packed.first[theirs]
        for start, stop in pairwise(ragged.batches(sizes, _CHARACTERS_AT_A_TIME)):
            run(slice(first + start, first + stop))

    if len(pairs.a):
        spread(of_piece, len(pairs.a), least=least)


def _unpacked(masks: Masks, rows: Ints) -> tuple[Runs, Ints]:
    """Each of these masks once, and the place of each row among them."""
    distinct, places = np.unique(rows, return_inverse=True)
    return masks.runs(distinct), places
