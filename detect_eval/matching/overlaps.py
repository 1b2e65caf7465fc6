"""Finds which predictions overlap which objects, within an image and a class."""

from collections.abc import Callable
from copy import copy
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.capacity import locating
from detect_eval.data.ordering import Grouped, grouped
from detect_eval.data.plan import Paired
from detect_eval.data.table import NO_CLASS, Table
from detect_eval.kernels.assign import Edges, TieBreaks
from detect_eval.kernels.boxes import Pairs
from detect_eval.kernels.search import Queries
from detect_eval.matching.crowding import Crowding
from detect_eval.matching.rules import Graph
from detect_eval.similarity.overlap import inclusive_overlaps, most_overlaps, overlaps, taken
from detect_eval.similarity.prepared import Prepared, prepare, prepare_masks
from detect_eval.similarity.search import CandidateSearch

# Above 0, and below any other overlap.
_ANY = 5e-324


class Overlaps(NamedTuple):
    """Pairs that overlap, regions included, those of each prediction together."""

    prediction: Ints
    truth: Ints
    overlap: Floats

    def where(self, keep: Bools) -> "Overlaps":
        rows = np.flatnonzero(keep)
        return Overlaps(self.prediction[rows], self.truth[rows], self.overlap[rows])


def greatest(rows: Ints, overlap: Floats, count: int) -> Floats:
    """For each of so many shapes, the greatest overlap among the pairs that have its row, or 0."""
    best = np.zeros(count)
    np.maximum.at(best, rows, overlap)
    return best


class OverlapFinder:
    """Prepares the shapes once, so that the predictions can be set against any image's truth."""

    def __init__(self, paired: Paired) -> None:
        self.paired = paired
        truth = paired.truth
        self.truth_shapes = self._prepare(truth)
        self.predicted_shapes = self._prepare(paired.predictions)
        self._search, self._heeds_text = self._search_for(truth.label), True

    def regardless(self, *, of_class: bool) -> "OverlapFinder":
        """A finder for which the same shapes meet whatever their texts, and perhaps whatever their classes."""
        other = copy(self)
        other._heeds_text = False
        if of_class:
            other._search = self._search_for(np.full(len(self.paired.truth), NO_CLASS))
        return other

    def read_alike(self, found: Overlaps) -> Bools:
        """Whether each pair has the same value of ``--match-attribute``. A region takes any."""
        truth, predictions = self.paired.truth, self.paired.predictions
        if truth.text is None or predictions.text is None:
            return np.ones(len(found.truth), bool)
        alike: Bools = (truth.text[found.truth] == predictions.text[found.prediction]) | truth.is_region[found.truth]
        return alike

    def against(self, image: Ints, *, least: float = 0.0, rows: Ints | None = None) -> Overlaps:
        """If each prediction were in the given image: its IoU, or the share of it that a crowd covers.

        Pairs below ``least`` are left out, and so are the predictions that ``rows`` does not list, image by image.
        """
        ours, theirs, crowds = self.predicted_shapes, self.truth_shapes, self.paired.truth.crowd

        def measure(pairs: Pairs) -> Overlaps:
            if least and not (ours.are_boxes and theirs.are_boxes):
                pairs = taken(pairs, np.flatnonzero(most_overlaps(ours, theirs, pairs, crowds) >= least))
            return Overlaps(*pairs, overlaps(ours, theirs, pairs, crowds))

        return self._find(image, 0.0, rows, measure, least)

    def inclusive(self, least: float) -> Overlaps:
        """The IoU as Pascal VOC has it, for crowds too. Boxes gain a pixel, unless they are masks or normalised."""
        as_they_are = self.paired.canvases is not None or not self.paired.in_pixels
        ious = partial(overlaps if as_they_are else inclusive_overlaps, self.predicted_shapes, self.truth_shapes)
        margin = 0.0 if as_they_are else 1.0
        return self._find(
            self.paired.predictions.image, margin, None, lambda pairs: Overlaps(*pairs, ious(pairs)), least
        )

    def graph(self, found: Overlaps) -> Graph:
        regions = self.paired.truth.is_region
        return Graph(Edges(*(found.where(~regions[found.truth]) if regions.any() else found)), *self._tie_breaks)

    def cover(self, found: Overlaps) -> Floats:
        """Each prediction's greatest overlap with a region."""
        on_region = found.where(self.paired.truth.is_region[found.truth])
        cover = greatest(on_region.prediction, on_region.overlap, len(self.paired.predictions))
        # A shape wholly inside a crowd can fall short of 1 by rounding.
        cover[cover > 1 - 1e-9] = 1
        return cover

    def _search_for(self, label: Ints) -> CandidateSearch:
        truth = self.paired.truth
        return CandidateSearch(self.truth_shapes.envelopes, truth.image, label, len(truth.images))

    def _prepare(self, table: Table) -> Prepared:
        canvases = self.paired.canvases
        with locating(table.locate):
            if canvases is None:
                return prepare(table.shapes)
            return prepare_masks(table.shapes, canvases.take(table.image, axis=0))

    def _find(
        self, image: Ints, margin: float, rows: Ints | None, measure: Callable[[Pairs], Overlaps], least: float
    ) -> Overlaps:
        def keep(pairs: Pairs) -> Overlaps:
            found = measure(pairs)
            found = found.where(found.overlap >= max(least, _ANY))
            return found.where(self.read_alike(found)) if by_text else found

        by_text = self._heeds_text and self.paired.truth.text is not None
        queries = Queries(self.predicted_shapes.envelopes, self.paired.predictions.label, image, margin)
        rows = self._by_image.order if rows is None else rows
        largest = int(np.diff(self._by_image.starts).max(initial=0))
        Crowding(self.paired, self.predicted_shapes, self.truth_shapes).check(self._search, queries, rows, largest)
        batches = self._search.find(queries, rows, keep)
        return Overlaps(*map(np.concatenate, zip(*batches, strict=True)))

    @cached_property
    def _by_image(self) -> Grouped:
        return grouped(self.paired.predictions.image, len(self.paired.truth.images), as_they_come=True)

    @cached_property
    def _tie_breaks(self) -> tuple[TieBreaks, TieBreaks]:
        predicted, truth = self.predicted_shapes, self.truth_shapes
        score = self.paired.predictions.score
        # Copies of a shape that differ only in their ROC label must not be told apart by their order in the file.
        labels = self.paired.roc_labels
        fingerprint = predicted.fingerprint if labels is None else 2 * predicted.fingerprint + ~labels
        return (
            TieBreaks(np.where(np.isnan(score), -np.inf, score), predicted.envelopes, fingerprint),
            TieBreaks(np.zeros(len(truth.shapes)), truth.envelopes, truth.fingerprint),
        )
