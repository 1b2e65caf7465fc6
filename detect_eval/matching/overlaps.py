"""Finds which predictions overlap which objects, within an image and a class."""

from collections.abc import Callable
from copy import copy
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.capacity import PAIRS, SLOW_PAIR, locating
from detect_eval.data.ordering import Grouped, grouped
from detect_eval.data.plan import Paired
from detect_eval.data.table import NO_CLASS, Table
from detect_eval.data.texts import TEXT
from detect_eval.errors import quote
from detect_eval.kernels.assign import Edges, TieBreaks
from detect_eval.kernels.boxes import Pairs
from detect_eval.kernels.search import Queries
from detect_eval.matching.rules import Graph
from detect_eval.similarity.measure import Prepared, Similarity
from detect_eval.similarity.search import CandidateSearch

# Above 0, and below any other overlap.
_ANY = 5e-324
_Columns = tuple[NDArray[Any], ...]


class Overlaps(NamedTuple):
    """Pairs that overlap, regions included, those of each prediction together."""

    prediction: Ints
    truth: Ints
    overlap: Floats

    def where(self, keep: Bools) -> "Overlaps":
        if keep.all():
            return self
        rows = np.flatnonzero(keep)
        return Overlaps(self.prediction[rows], self.truth[rows], self.overlap[rows])


def greatest(rows: Ints, overlap: Floats, count: int) -> Floats:
    """For each of so many shapes, the greatest overlap among the pairs that have its row, or 0."""
    best = np.zeros(count)
    np.maximum.at(best, rows, overlap)
    return best


def _joined(batches: list[_Columns]) -> _Columns:
    """In one block of memory, which the system hands over far sooner than several."""
    block = np.empty((len(batches[0]), sum(len(batch[0]) for batch in batches)))
    columns = zip(zip(*batches, strict=True), block, strict=True)
    return tuple(np.concatenate(parts, out=room.view(parts[0].dtype)) for parts, room in columns)


class OverlapFinder:
    """Prepares the shapes once, so that the predictions can be set against any image's truth."""

    def __init__(self, paired: Paired, similarity: Similarity[Any], *, limits_pairs: bool = True) -> None:
        self.paired, self.similarity, self._limits_pairs = paired, similarity, limits_pairs
        truth, predictions = paired.truth, paired.predictions
        with locating(truth.locate):
            self.truth_shapes: Prepared = similarity.prepare_truth(truth, self._canvases_of(truth))
        with locating(predictions.locate):
            self.predicted_shapes: Prepared = similarity.prepare(predictions.shapes, self._canvases_of(predictions))
        self._search, self._heeds_text = self._search_for(paired.truth.label), True

    def regardless(self, *, of_class: bool) -> "OverlapFinder":
        """A finder for which the same shapes meet whatever their texts, and perhaps whatever their classes."""
        other = copy(self)
        other._heeds_text = False
        if of_class:
            other._search = self._search_for(np.full(len(self.paired.truth), NO_CLASS))
        return other

    def read_alike(self, found: Overlaps) -> Bools:
        """Whether each pair has the same value of ``match_attribute``. A region takes any."""
        truth, predictions = self.paired.truth, self.paired.predictions
        if truth.text is None or predictions.text is None:
            return np.ones(len(found.truth), bool)
        alike: Bools = (truth.text[found.truth] == predictions.text[found.prediction]) | truth.is_region[found.truth]
        return alike

    def against(self, image: Ints, *, least: float = 0.0, rows: Ints | None = None) -> Overlaps:
        """If each prediction were in the given image: its IoU, or the share of it that a crowd covers.

        Pairs below ``least`` are left out, and so are the predictions that ``rows`` does not list, image by image.
        A negative ``least`` asks for the shapes that are apart too.
        """
        shapes, crowds = (self.predicted_shapes, self.truth_shapes), self.paired.truth.crowd

        def measure(pairs: Pairs) -> _Columns:
            pairs = self._reaching(pairs, least)
            return *pairs, self.similarity.score(*shapes, pairs, crowds)

        margin, inset = np.inf if least < 0 else 0.0, self.similarity.inset(least)
        return Overlaps(*self._find(measure, image, least, rows, margin, inset))

    def intersections(self) -> tuple[Overlaps, Floats]:
        """Every pair within an image, with the area that it shares."""
        shapes, crowds = (self.predicted_shapes, self.truth_shapes), self.paired.truth.crowd

        def measure(pairs: Pairs) -> _Columns:
            pairs = self._reaching(pairs, 0.0)
            return *pairs, *self.similarity.score_and_intersect(*shapes, pairs, crowds)

        *found, shared = self._find(measure, self.paired.predictions.image)
        return Overlaps(*found), shared

    def inclusive(self, least: float) -> Overlaps:
        """The IoU as Pascal VOC has it, for crowds too. Boxes gain a pixel, unless they are normalised."""
        in_pixels = self.paired.in_pixels
        score = self.similarity.score_inclusively if in_pixels else self.similarity.score

        def measure(pairs: Pairs) -> _Columns:
            return *pairs, score(self.predicted_shapes, self.truth_shapes, pairs)

        return Overlaps(*self._find(measure, self.paired.predictions.image, least, margin=float(in_pixels)))

    def graph(self, found: Overlaps) -> Graph:
        regions = self.paired.truth.is_region
        return Graph(Edges(*(found.where(~regions[found.truth]) if regions.any() else found)), *self._tie_breaks)

    def _reaching(self, pairs: Pairs, least: float) -> Pairs:
        shapes, least = (self.predicted_shapes, self.truth_shapes), least or self.similarity.floor
        return self.similarity.may_reach(*shapes, pairs, self.paired.truth.crowd, least) if least else pairs

    def _search_for(self, label: Ints) -> CandidateSearch:
        truth = self.paired.truth
        return CandidateSearch(self.similarity.bounds(self.truth_shapes), truth.image, label, len(truth.images))

    def _canvases_of(self, table: Table) -> Ints | None:
        return None if self.paired.canvases is None else self.paired.canvases.take(table.image, axis=0)

    def _find(
        self,
        measure: Callable[[Pairs], _Columns],
        image: Ints,
        least: float = 0.0,
        rows: Ints | None = None,
        margin: float = 0.0,
        inset: float = 0.0,
    ) -> _Columns:
        """``measure`` gives the columns of ``Overlaps``, and perhaps more."""

        def keep(pairs: Pairs) -> _Columns:
            columns = measure(pairs)
            found = Overlaps(*columns[:3])
            kept = found.overlap >= (least or self.similarity.floor or _ANY)
            kept = kept & self.read_alike(found) if by_text else kept
            if kept.all():  # only the pairs lie in the search's buffer
                return found.prediction.copy(), found.truth.copy(), *columns[2:]
            rows = np.flatnonzero(kept)
            return tuple(column[rows] for column in columns)

        by_text = self._heeds_text and self.paired.truth.text is not None
        queries = Queries(self.similarity.bounds(self.predicted_shapes), self.paired.predictions.label, image, margin)
        rows = self._by_image.order if rows is None else rows
        if self._limits_pairs:
            self._check_limit(queries, rows)
        with locating(self.paired.predictions.locate):
            return _joined(self._search.find(queries._replace(inset=inset), rows, keep))

    def _check_limit(self, queries: Queries, rows: Ints) -> None:
        """Listing pairs is quick, so where an image could have too many they are counted before any is scored."""
        search, weight = self._search, SLOW_PAIR if self.similarity.has_slow_pairs else 1
        if self.paired.predictions.most_in_an_image * search.largest * weight <= PAIRS.most:
            return
        images = queries.image[rows]
        possible = np.bincount(images, minlength=len(search.sizes)) * search.sizes * weight
        for image in np.flatnonzero(possible > PAIRS.most).tolist():
            search.find(queries, rows[images == image], partial(self._count, image, []))

    def _count(self, image: int, batches: list[int], pairs: Pairs) -> None:
        slow = self.similarity.slow_pairs(self.predicted_shapes, self.truth_shapes, pairs)
        batches.append(len(pairs.a) + (SLOW_PAIR - 1) * slow)
        if sum(batches) > PAIRS.most:
            truth, predictions = self.paired.truth, self.paired.predictions
            weighing = f" (a pair of concave, round or detailed shapes counts as {SLOW_PAIR})" if slow else ""
            raise PAIRS.refusal(
                f"{predictions.source}: too many predictions overlap the objects of the image "
                f"{quote(truth.images.refs[image].text)} in {truth.source}{weighing}"
            )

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
        # Objects with one text have one stand-in, so only their classes can order them.
        by_text = self.similarity.form == TEXT
        rank = self.paired.truth.own_classes[1].astype(np.float64) if by_text else np.zeros(len(truth.shapes))
        return (
            TieBreaks(np.where(np.isnan(score), -np.inf, score), predicted.envelopes, fingerprint),
            TieBreaks(rank, truth.envelopes, truth.fingerprint),
        )
