"""``evaluate`` for all images and classes at once."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data import ragged
from detect_eval.data.ordering import grouped, ranked
from detect_eval.integrations.pycocotools import records
from detect_eval.integrations.pycocotools.coco import COCO
from detect_eval.integrations.pycocotools.matches import Matches, least_overlap, match
from detect_eval.integrations.pycocotools.params import Grid, Params
from detect_eval.integrations.pycocotools.records import OBJECT, RESULT, Chosen, Found, Truth
from detect_eval.integrations.pycocotools.shapes import (
    check_sizes,
    masks_of,
    shapes_of,
    unguarded_overlaps,
    warn_of_inverted,
)
from detect_eval.integrations.pycocotools.values import Record, by_id
from detect_eval.kernels.boxes import Pairs
from detect_eval.kernels.search import Queries
from detect_eval.matching.overlaps import Overlaps
from detect_eval.similarity.masks import MASKS, Rasters
from detect_eval.similarity.measure import Prepared
from detect_eval.similarity.search import CandidateSearch


@dataclass(frozen=True)
class _Scene:
    grid: Grid
    truth: Truth
    found: Found
    truth_shapes: Prepared
    found_shapes: Prepared

    def reaching(self, least: float) -> Overlaps:
        """The pairs of each cell that overlap so much."""
        ours, theirs, crowd = self.found_shapes, self.truth_shapes, self.truth.crowd

        def keep(pairs: Pairs) -> Overlaps:
            if isinstance(ours, Rasters) and isinstance(theirs, Rasters):
                pairs = MASKS.may_reach(ours, theirs, pairs, crowd, least)
            overlap = unguarded_overlaps(ours, theirs, pairs, crowd)
            return Overlaps(*pairs, overlap).where(overlap >= least)

        classes = max(len(self.grid.classes), 1)
        search = CandidateSearch(theirs.envelopes, *np.divmod(self.truth.cell, classes), len(self.grid.images))
        image, label = np.divmod(self.found.cell, classes)
        # Shapes that are apart reach a threshold of 0 too.
        queries = Queries(ours.envelopes, label, image, 0.0 if least > 0 else math.inf)
        return Overlaps(*map(np.concatenate, zip(*search.find(queries, np.arange(len(image)), keep), strict=True)))


@dataclass(frozen=True)
class Evaluation:
    objects: Chosen
    results: Chosen
    grid: Grid
    matches: Matches
    _scene: _Scene

    def ious(self) -> dict[tuple[Any, Any], Any]:
        """For each image and class the matrix of results by objects, or ``[]``."""
        truth, found, keys = self.matches.truth, self.matches.found, list(product(self.grid.images, self.grid.classes))
        first, last = (np.searchsorted(truth.cell, found.cell, side) for side in ("left", "right"))
        starts, pairs = ragged.starts_of(last - first), self._scene.reaching(math.ulp(0))
        entries = np.zeros(starts[-1])
        entries[starts[pairs.prediction] + pairs.truth - first[pairs.prediction]] = pairs.overlap

        matrices: dict[tuple[Any, Any], Any] = {key: [] for key in keys}
        tops = np.flatnonzero((found.turn == 0) & (first < last))
        for top, matrix in zip(tops.tolist(), np.split(entries, starts[tops])[1:], strict=True):
            matrices[keys[found.cell[top]]] = matrix.reshape(-1, last[top] - first[top])
        return matrices


def evaluate(labels: COCO | None, predictions: COCO | None, params: Params) -> Evaluation:
    """The ids in the parameters must be distinct."""
    grid, objects, results = Grid.of(params), Chosen.of(labels, params, OBJECT), Chosen.of(predictions, params, RESULT)

    rows = grouped(objects.image, len(grid.images), objects.by_category()).order
    of_truth, truth_shapes = _read(objects, rows)
    truth = records.truth_of(of_truth, _cells(objects, grid)[rows], truth_shapes.area, ignore_field="iscrowd")

    score, cell = records.scores_of(results.records), _cells(results, grid)
    classes = max(len(grid.classes), 1)
    by_score = ranked(score, cell % classes, classes, results.by_category()).order
    rows = grouped(results.image, len(grid.images), by_score).order
    rows = rows[records.turns_in(cell[rows]) < max(grid.caps)]
    of_found, found_shapes = _read(results, rows)
    found = records.found_of(of_found, cell[rows], found_shapes.area, score[rows])

    if isinstance(found_shapes, Rasters):
        converters = by_id(of_found, RESULT), by_id(of_truth, OBJECT)
        check_sizes(found_shapes.masks, masks_of(truth_shapes), _samples(found.cell, truth.cell), *converters)
    scene = _Scene(grid, truth, found, truth_shapes, found_shapes)
    matches = match(truth, found, scene.reaching(least_overlap(grid.thresholds)), grid.thresholds, grid.ranges)
    return Evaluation(objects, results, grid, matches, scene)


def _cells(chosen: Chosen, grid: Grid) -> Ints:
    return chosen.image * len(grid.classes) + chosen.category if len(grid.classes) > 1 else chosen.image


def _read(chosen: Chosen, rows: Ints) -> tuple[list[Record], Prepared]:
    in_order = records.taken(chosen.records, rows)
    convert = by_id(in_order, chosen.noun)
    shapes = shapes_of(in_order, chosen.kind, chosen.images, convert)
    warn_of_inverted(shapes, convert)
    return in_order, shapes


def _samples(ours: Ints, theirs: Ints) -> Pairs:
    """Each row with the first of its cell on the other side. If these pairs agree in size, all of a cell do."""
    a, b = np.flatnonzero(np.isin(ours, theirs)), np.flatnonzero(np.isin(theirs, ours))
    return Pairs(np.append(a, np.searchsorted(ours, theirs[b])), np.append(np.searchsorted(theirs, ours[a]), b))
