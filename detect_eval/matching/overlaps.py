"""Finds which predictions overlap which objects, within an image and a class."""

from functools import cached_property

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data.plan import Paired
from detect_eval.geometry.candidates import CandidateSearch
from detect_eval.geometry.overlap import overlaps
from detect_eval.geometry.prepared import prepare
from detect_eval.kernels.assign import TieBreaks
from detect_eval.matching.rules import Graph


class OverlapFinder:
    """Prepares the shapes once, so that the predictions can be set against any image's truth."""

    def __init__(self, paired: Paired) -> None:
        self.paired = paired
        self.truth_shapes = prepare(paired.truth.shapes)
        self.predicted_shapes = prepare(paired.predictions.shapes)

    def against(self, image: Ints) -> tuple[Graph, Floats]:
        """The graph if each prediction were in the given image, and how far a region there covers each."""
        truth, shapes = self.paired.truth, self.predicted_shapes
        prediction, target = self._search.find(shapes.solids.envelope, image, self.paired.predictions.label)
        overlap = overlaps(shapes, prediction, self.truth_shapes, target, share_of_a=truth.crowd[target])
        on_region = truth.is_region[target]
        cover = np.zeros(len(image))
        np.maximum.at(cover, prediction[on_region], overlap[on_region])
        # A shape wholly inside a crowd can fall short of 1 by rounding.
        cover[cover > 1 - 1e-9] = 1
        kept = np.flatnonzero((overlap > 0) & ~on_region)
        return Graph.of(prediction[kept], target[kept], overlap[kept], *self._tie_breaks), cover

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
