"""The IoU of run-length masks, in pixels. Boxes and outlines are drawn as masks first."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.capacity import COMPARED_RUNS, USUAL_RUNS
from detect_eval.data.geometry.raster import as_masks
from detect_eval.data.masks import CHARACTERS_A_RUN, Masks
from detect_eval.data.shapes import Shapes
from detect_eval.frozen import frozen
from detect_eval.kernels.boxes import Boxes, Pairs
from detect_eval.kernels.runs import Runs, intersect_masks
from detect_eval.kernels.threads import spread
from detect_eval.similarity.measure import PAIRS_FOR_A_THREAD, Iou, Prepared, Similarity
from detect_eval.similarity.polygons import POLYGONS

_CHARACTERS_AT_A_TIME = 400_000
_RUNS_OF_A_SLOW_PAIR, _USUAL_PAIRS_OF_A_MASK = 100, 3


@frozen
class Rasters(Prepared):
    masks: Masks


class MaskIou(Iou[Rasters]):
    name, plural, form, has_slow_pairs = "mask", "masks", "mask", True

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

    def slow_pairs(self, a: Rasters, b: Rasters, pairs: Pairs) -> int:
        return int(np.count_nonzero(_characters(a.masks, b.masks, pairs) > CHARACTERS_A_RUN * _RUNS_OF_A_SLOW_PAIR))

    def on_other_images(self) -> Similarity[Any]:
        """A mask fits only an image of its own size, so its envelope stands in for it."""
        return POLYGONS


MASKS = MaskIou()


def in_batches(run: Callable[[slice], None], a: Masks, b: Masks, pairs: Pairs, *, least: int) -> None:
    """Spread over the threads, and so few pairs at a time that their runs take little memory."""
    sizes = _characters(a, b, pairs)
    unusual = sizes.sum() // CHARACTERS_A_RUN - USUAL_RUNS * len(sizes) - COMPARED_RUNS.most
    if unusual > 0 and unusual > _USUAL_PAIRS_OF_A_MASK * (a.run_count + b.run_count):
        problem = "this mask and those like it overlap so many others that comparing their runs would take too long"
        raise COMPARED_RUNS.refusal(problem, int(pairs.a[sizes.argmax()]))

    def of_piece(first: int, last: int) -> None:
        for start, stop in pairwise(ragged.batches(sizes[first:last], _CHARACTERS_AT_A_TIME)):
            run(slice(first + start, first + stop))

    if len(pairs.a):
        spread(of_piece, len(pairs.a), least=least)


def _characters(a: Masks, b: Masks, pairs: Pairs) -> Ints:
    return a.packed.last[pairs.a] - a.packed.first[pairs.a] + b.packed.last[pairs.b] - b.packed.first[pairs.b]


def _unpacked(masks: Masks, rows: Ints) -> tuple[Runs, Ints]:
    """Each of these masks once, and the place of each row among them."""
    distinct, places = np.unique(rows, return_inverse=True)
    return masks.runs(distinct), places
