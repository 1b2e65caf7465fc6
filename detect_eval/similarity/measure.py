"""What a measure of similarity must do: prepare shapes, give the bounds to search in, and score pairs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints, all_zero
from detect_eval.data.plan import Paired
from detect_eval.data.shapes import Shapes, corners_of
from detect_eval.data.table import Table
from detect_eval.kernels.boxes import Boxes, Measured, Pairs, divide_by_unions, intersect_boxes, measure_boxes
from detect_eval.kernels.search import Queries
from detect_eval.similarity.search import CandidateSearch

PAIRS_FOR_A_THREAD = 5_000


@dataclass(frozen=True)
class Prepared:
    """What is known of one side's shapes under any measure. A measure may add what it needs itself."""

    shapes: Shapes
    envelopes: Boxes
    area: Floats
    fingerprint: Ints  # tells apart shapes that share an envelope
    repaired: Bools

    @staticmethod
    def of_boxes(shapes: Shapes) -> "Prepared":
        area = np.empty(len(shapes))
        measure_boxes(Boxes(shapes.boxes, shapes.is_xywh), area)
        return Prepared(shapes, shapes.around(), area, all_zero(len(area)), np.zeros(len(area), bool))

    @property
    def measured(self) -> Measured:
        return Measured(self.envelopes, self.area)

    def corners(self, rows: Ints) -> Floats:
        """The envelopes of the rows, as xyxy."""
        return corners_of(Boxes(self.envelopes.numbers.take(rows, axis=0), self.envelopes.is_xywh[rows]))


Own = TypeVar("Own", bound=Prepared)


class Similarity(ABC, Generic[Own]):
    """Holds nothing of the shapes. In a pair, ``a`` is the prediction and ``b`` the object."""

    name: str  # the value of ``geometry`` that asks for it
    plural: str  # for the summary
    short = "IoU"  # what people call a pair's score
    form = "box"  # in which it takes a record's shape: "box", "polygon", "mask", "sized mask" or "keypoints"
    floor = 0.0  # a pair that scores less is none, where the score fades with distance and never ends
    is_thread_safe = False  # whether two threads may share what it has prepared
    has_slow_pairs = False

    @abstractmethod
    def prepare(self, shapes: Shapes, canvases: Ints | None = None) -> Own:
        """Masks come with the width and height of each record's image."""

    def prepare_truth(self, truth: Table, canvases: Ints | None = None) -> Own:
        """For a measure that needs more of the objects than their shapes."""
        return self.prepare(truth.shapes, canvases)

    def under(self, paired: Paired) -> "Similarity[Any]":
        """With any parameters that the plan has settled. It must pickle."""
        return self

    def bounds(self, shapes: Own) -> Boxes:
        """Only the pairs whose bounds overlap are scored."""
        return shapes.envelopes

    @abstractmethod
    def score(self, a: Own, b: Own, pairs: Pairs, crowds: Bools | None = None) -> Floats:
        """From 0, which is no pair, to 1. ``crowds`` marks those among b."""

    def score_and_intersect(self, a: Own, b: Own, pairs: Pairs, crowds: Bools) -> tuple[Floats, Floats]:
        """With the area that each pair shares, which tells the kinds of error apart. NaN if shapes have none."""
        return self.score(a, b, pairs, crowds), between_envelopes(a, b, pairs)

    def score_inclusively(self, a: Own, b: Own, pairs: Pairs) -> Floats:
        """For Pascal VOC, in which a box includes its far corner as a whole pixel."""
        return self.score(a, b, pairs)

    def like_corners(self, a: Own, b: Own, pairs: Pairs) -> tuple[Floats, Floats]:
        """As xyxy, the boxes by which the places and sizes of the two can be compared. A pair may have none."""
        return a.corners(pairs.a), b.corners(pairs.b)

    def may_reach(self, a: Own, b: Own, pairs: Pairs, crowds: Bools, least: float) -> Pairs:
        """Without any that a quick test shows to score less."""
        return pairs

    def inset(self, least: float) -> float:
        """A shape that scores so much meets a's bounds even with this share taken from each of their sides."""
        return 0.0

    def slow_pairs(self, a: Own, b: Own, pairs: Pairs) -> int:
        """How many weigh more against the limit on an image's pairs."""
        return 0

    def on_other_images(self) -> "Similarity[Any]":
        """The measure for predictions that are moved to another image, as the ROC moves them."""
        return self

    def matrix(self, a: Own, b: Own) -> Floats:
        def fill(pairs: Pairs) -> None:
            matrix[pairs] = self.score(a, b, pairs)

        rows, columns = np.zeros(len(a.area), np.int64), np.zeros(len(b.area), np.int64)
        matrix = np.zeros((len(rows), len(columns)))
        queries = Queries(self.bounds(a), rows, rows, np.inf if self.floor else 0.0)
        CandidateSearch(self.bounds(b), columns, columns, 1).find(queries, np.arange(len(rows)), fill)
        return matrix


class Iou(Similarity[Own]):
    """The shared area over the union, or where b is a crowd, over a's own. Any other ratio is a ``Similarity``."""

    @abstractmethod
    def intersect(self, a: Own, b: Own, pairs: Pairs) -> Floats: ...

    def score(self, a: Own, b: Own, pairs: Pairs, crowds: Bools | None = None) -> Floats:
        return _divided(a, b, pairs, self.intersect(a, b, pairs), crowds) if len(pairs.a) else np.empty(0)

    def score_and_intersect(self, a: Own, b: Own, pairs: Pairs, crowds: Bools) -> tuple[Floats, Floats]:
        shared = self.intersect(a, b, pairs) if len(pairs.a) else np.empty(0)
        return _divided(a, b, pairs, shared.copy(), crowds), shared

    def may_reach(self, a: Own, b: Own, pairs: Pairs, crowds: Bools, least: float) -> Pairs:
        most = np.minimum(between_envelopes(a, b, pairs), np.minimum(a.area[pairs.a], b.area[pairs.b]))
        return taken(pairs, np.flatnonzero(_divided(a, b, pairs, most, crowds) * (1 + 1e-6) >= least))


def taken(pairs: Pairs, rows: Ints | slice) -> Pairs:
    return Pairs(pairs.a[rows], pairs.b[rows])


def between_envelopes(a: Prepared, b: Prepared, pairs: Pairs) -> Floats:
    shared = np.empty(len(pairs.a))
    intersect_boxes(a.measured, b.measured, pairs, shared)
    return shared


def _divided(a: Prepared, b: Prepared, pairs: Pairs, shared: Floats, crowds: Bools | None) -> Floats:
    """In place."""
    if len(shared):
        is_crowd = np.zeros(len(b.area), bool) if crowds is None else crowds
        divide_by_unions(a.area, b.area, is_crowd, pairs, shared)
    return shared
