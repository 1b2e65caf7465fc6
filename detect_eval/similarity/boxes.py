"""The IoU of upright boxes."""

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.shapes import Shapes, corners_of
from detect_eval.kernels.boxes import Pairs, overlap_every_box, overlap_inclusively
from detect_eval.kernels.threads import spread
from detect_eval.similarity.measure import Iou, Prepared, between_envelopes

_PAIRS_FOR_A_THREAD = 200_000


class BoxIou(Iou[Prepared]):
    name, plural, is_thread_safe = "box", "boxes", True

    def prepare(self, shapes: Shapes, canvases: Ints | None = None) -> Prepared:
        return Prepared.of_boxes(shapes)

    def intersect(self, a: Prepared, b: Prepared, pairs: Pairs) -> Floats:
        return between_envelopes(a, b, pairs)

    def score_inclusively(self, a: Prepared, b: Prepared, pairs: Pairs) -> Floats:
        ious = np.empty(len(pairs.a))
        overlap_inclusively(a.envelopes, b.envelopes, pairs, ious)
        return ious

    def inset(self, least: float) -> float:
        return min(max(least, 0.0), 0.49)  # it covers that share of the box, and so of its width and of its height

    def may_reach(self, a: Prepared, b: Prepared, pairs: Pairs, crowds: Bools, least: float) -> Pairs:
        return pairs  # no test is quicker than the score

    def matrix(self, a: Prepared, b: Prepared) -> Floats:
        matrix, sides = np.empty((len(a.area), len(b.area))), corners_of(b.envelopes).T.copy()
        least = _PAIRS_FOR_A_THREAD // (len(b.area) + 1) + 1
        spread(
            lambda start, stop: overlap_every_box(a.measured, sides, b.area, start, stop, matrix),
            len(a.area),
            least=least,
        )
        return matrix


BOXES = BoxIou()
