"""Records through COCO's matching: all images and classes at once, or one cell for a step that was replaced."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.ordering import Grouped
from detect_eval.data.plan import Paired
from detect_eval.data.table import Table
from detect_eval.data.values import Converter
from detect_eval.errors import InputError, quote
from detect_eval.integrations.pycocotools import poses, shapes
from detect_eval.integrations.pycocotools.entries import Matched, entries_of
from detect_eval.integrations.pycocotools.params import KEYPOINTS, Grid, Key, Params, caps_of, sigmas_of
from detect_eval.integrations.pycocotools.records import OBJECT, RESULT, Annotations, columns_of, scores_of, taken
from detect_eval.integrations.pycocotools.values import Record, by_id, flags
from detect_eval.kernels.boxes import Pairs
from detect_eval.matching.coco import least_overlap, match, measured, within_cap
from detect_eval.matching.overlaps import OverlapFinder, Overlaps

# Up to so many pairs, as in a batch, scoring them all is quicker than a search for those that overlap.
_FEW_PAIRS = 20_000


@dataclass(frozen=True)
class Evaluation:
    objects: Annotations
    results: Annotations
    matched: Matched
    pairs: Overlaps  # that reach a threshold
    _every_pair: Overlaps | None  # within a cell, if they are few
    _finder: OverlapFinder

    def ious(self) -> dict[Key, Any]:
        """For each image and class the matrix of results by objects, or ``[]``."""
        grid = self.matched.grid
        return {key: [] for key in product(grid.images, grid.classes)} | self.matrices()

    def matrices(self) -> dict[Key, Floats]:
        """Of the cells that have both."""
        grid, paired, matches = self.matched
        cell, pairs = grid.cells(paired.predictions), self._every_pair or self._finder.against(paired.predictions.image)
        first, counts = _in_the_cell(cell, grid.cells(paired.truth))
        starts = ragged.starts_of(counts)
        entries = np.zeros(starts[-1])
        entries[starts[pairs.prediction] + pairs.truth - first[pairs.prediction]] = pairs.overlap
        tops = np.flatnonzero((matches.rank == 0) & (counts > 0))
        spans = pairwise([*starts[tops].tolist(), len(entries)])
        return {
            key: entries[start:stop].reshape(-1, width)
            for key, (start, stop), width in zip(grid.keys(cell[tops]), spans, counts[tops].tolist(), strict=True)
        }


def evaluate(objects: Annotations, results: Annotations, grid: Grid) -> Evaluation:
    """The ids in the grid must be distinct. Of a result beyond the cap, only the score is read."""
    truth, of_truth = _read(objects, np.lexsort((objects.category, objects.cell)), grid)

    score, cell = scores_of(results.records), results.cell
    ties = results.category if len(grid.classes) == 1 else None  # only pooled classes meet in a cell
    (rows, starts), rank = within_cap(grid.table(cell, score=score), max(grid.caps), ties)
    rows = rows[np.argsort(cell[rows], kind="stable")]
    found, of_found = _read(results, rows, grid, score=score[rows])
    if found.shapes.masks and truth.shapes.masks:
        pairs = _samples(cell[rows], grid.cells(truth))
        shapes.check_sizes(found.shapes.masks, truth.shapes.masks, pairs, of_found, of_truth)

    finder = OverlapFinder(Paired(truth, found), objects.similarity, limits_pairs=False)
    order, least = Grouped(np.arange(len(rows)), starts), least_overlap(grid)
    first, counts = _in_the_cell(cell[rows], grid.cells(truth))
    # No OKS is 0, however far apart the poses are, so ``ious`` needs every pair.
    every = _every_pair(finder, first, counts) if objects.kind == KEYPOINTS or counts.sum() <= _FEW_PAIRS else None
    overlaps = (
        every.where(every.overlap >= least) if every else finder.against(found.image, least=least, rows=order.order)
    )
    matches = match(measured(finder), overlaps, order, rank[rows], grid, with_pairs=True)
    return Evaluation(objects, results, Matched(grid, finder.paired, matches), overlaps, every, finder)


def _in_the_cell(ours: Ints, theirs: Ints) -> tuple[Ints, Ints]:
    """For each of our rows, the first of theirs that has its cell, and how many do."""
    first = theirs.searchsorted(ours)
    return first, theirs.searchsorted(ours, "right") - first


def _every_pair(finder: OverlapFinder, first: Ints, counts: Ints) -> Overlaps:
    pairs = Pairs(np.arange(len(counts)).repeat(counts), ragged.gather(first, counts)[1])
    sides = finder.predicted_shapes, finder.truth_shapes
    return Overlaps(*pairs, finder.similarity.score(*sides, pairs, finder.paired.truth.crowd))


def _read(side: Annotations, rows: Ints, grid: Grid, **more: Floats) -> tuple[Table, Converter]:
    records = taken(side.records, rows)
    convert = by_id(records, side.noun)
    own, columns = side.read(records, convert)
    shapes.warn_of_inverted(own, convert)
    return grid.table(side.cell[rows], own, **columns, **more), convert


def _samples(ours: Ints, theirs: Ints) -> Pairs:
    """Each row with the first of its cell on the other side. If these pairs agree in size, all of a cell do."""
    (for_ours, beside_ours), (for_theirs, beside_theirs) = _in_the_cell(ours, theirs), _in_the_cell(theirs, ours)
    a, b = np.flatnonzero(beside_ours), np.flatnonzero(beside_theirs)
    return Pairs(np.append(a, for_theirs[b]), np.append(for_ours[a], b))


def cell_ious(
    objects: list[Record], results: list[Record], kind: str, params: Params, iou: Callable[..., Any] | None
) -> Any:
    """By the function that a program has put in the place of ``mask.iou``, if it has."""
    results, _ = _best(results, max(caps_of(params.maxDets)))
    if not results:
        return []
    of_found, of_truth = by_id(results, RESULT), by_id(objects, OBJECT)
    if kind == KEYPOINTS:
        return poses.oks_matrix(results, objects, sigmas_of(params, kind), of_found, of_truth)
    kind = "bbox" if kind == "bbox" else "segm"
    if iou:
        sides = ([each["bbox" if kind == "bbox" else "segmentation"] for each in side] for side in (results, objects))
        return iou(*sides, [int(record["iscrowd"]) for record in objects])
    found, truth = shapes.shapes_of(results, kind, {}, of_found), shapes.shapes_of(objects, kind, {}, of_truth)
    return shapes.overlap_matrix(kind, found, truth, flags(objects, "iscrowd", of_truth), of_found, of_truth)


def cell_entry(objects: list[Record], results: list[Record], ious: Any, grid: Grid) -> Record | None:
    """From records that ``_prepare`` has completed."""
    results, score = _best(results, max(grid.caps))
    truth = grid.table(np.zeros(len(objects), np.int64), **columns_of(objects, OBJECT, prepared=True))
    found = grid.table(np.zeros(len(results), np.int64), **columns_of(results, RESULT, prepared=True), score=score)
    matrix = np.asarray(ious, np.float64)[: len(results)] if len(ious) else np.empty((0, 0))
    if len(matrix) and matrix.shape != (len(results), len(objects)):
        raise InputError(
            f"ious for image {quote(grid.images[0])} and class {quote(grid.classes[0])} has the shape {matrix.shape}. "
            f"Give {(len(results), len(objects))}: a row for each result, best first, and a column for each object."
        )
    rows, columns = np.nonzero(matrix >= least_overlap(grid))
    pairs, rank = Overlaps(rows, columns, matrix[rows, columns]), np.arange(len(results), dtype=np.int32)
    paired, order = Paired(truth, found), Grouped(np.arange(len(results)), np.array([0, len(results)]))
    return entries_of(Matched(grid, paired, match(paired, pairs, order, rank, grid, with_pairs=True)), pairs)[0]


def _best(results: list[Record], cap: int) -> tuple[list[Record], Floats]:
    score = scores_of(results)
    rows = np.argsort(-score, kind="stable")[:cap]
    return taken(results, rows), score[rows]
