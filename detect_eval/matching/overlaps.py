"""Finds which predictions overlap which objects, within an image and a class."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.plan import Paired
from detect_eval.data.table import Table
from detect_eval.geometry.candidates import CandidateSearch
from detect_eval.geometry.overlap import inclusive_overlaps, overlaps
from detect_eval.geometry.prepared import Prepared, prepare, prepare_masks
from detect_eval.kernels.assign import TieBreaks
from detect_eval.matching.rules import Graph


class Overlaps(NamedTuple):
    """Pairs that may overlap, regions included, in the order of the predictions."""

    prediction: Ints
    truth: Ints
    overlap: Floats

    def where(self, keep: Bools | Ints) -> "Overlaps":
        return Overlaps(self.prediction[keep], self.truth[keep], self.overlap[keep])


class OverlapFinder:
    """Prepares the shapes once, so that the predictions can be set against any image's truth."""

    def __init__(self, paired: Paired) -> None:
        self.paired = paired
        self.truth_shapes = self._prepare(paired.truth)
        self.predicted_shapes = self._prepare(paired.predictions)

    def against(self, image: Ints) -> Overlaps:
        """If each prediction were in the given image: its IoU, or the share of it that a crowd covers."""
        shapes = self.predicted_shapes
        prediction, target = self._search.find(shapes.solids.envelope, image, self.paired.predictions.label)
        crowd = self.paired.truth.crowd[target]
        return Overlaps(prediction, target, overlaps(shapes, prediction, self.truth_shapes, target, share_of_a=crowd))

    def inclusive(self) -> Overlaps:
        """The IoU as Pascal VOC has it, for crowds too. Boxes gain a pixel, unless they are masks or normalised."""
        predictions, shapes = self.paired.predictions, self.predicted_shapes
        as_they_are = self.paired.canvases is not None or not self.paired.in_pixels
        reach = shapes.solids.envelope + (0 if as_they_are else np.array([-1, -1, 1, 1]))
        prediction, target = self._search.find(reach, predictions.image, predictions.label)
        measure = overlaps if as_they_are else inclusive_overlaps
        return Overlaps(prediction, target, measure(shapes, prediction, self.truth_shapes, target))

    def graph(self, found: Overlaps) -> Graph:
        return Graph.of(
            *found.where((found.overlap > 0) & ~self.paired.truth.is_region[found.truth]), *self._tie_breaks
        )

    def cover(self, found: Overlaps) -> Floats:
        """Each prediction's greatest overlap with a region."""
        on_region = found.where(self.paired.truth.is_region[found.truth])
        cover = np.zeros(len(self.paired.predictions))
        np.maximum.at(cover, on_region.prediction, on_region.overlap)
        # A shape wholly inside a crowd can fall short of 1 by rounding.
        cover[cover > 1 - 1e-9] = 1
        return cover

    def _prepare(self, table: Table) -> Prepared:
        canvases = self.paired.canvases
        return prepare(table.shapes) if canvases is None else prepare_masks(table.shapes, canvases[table.image])

    @cached_property
    def _search(self) -> CandidateSearch:
        truth = self.paired.truth
        return CandidateSearch(self.truth_shapes.solids.envelope, truth.image, truth.label, len(truth.images))

    @cached_property
    def _tie_breaks(self) -> tuple[TieBreaks, TieBreaks]:
        predicted, truth = self.predicted_shapes, self.truth_shapes
        score = self.paired.predictions.score
        # Copies of a shape that differ only in their ROC label must not be told apart by their order in the file.
        labels = self.paired.roc_labels
        fingerprint = predicted.fingerprint if labels is None else 2 * predicted.fingerprint + ~labels
        return (
            TieBreaks(np.where(np.isnan(score), -np.inf, score), predicted.solids.envelope, fingerprint),
            TieBreaks(np.zeros(len(truth.shapes)), truth.solids.envelope, truth.fingerprint),
        )
