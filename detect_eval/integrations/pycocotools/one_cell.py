"""The steps of ``evaluate`` for one image and class, on records that ``_prepare`` has completed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.errors import InputError, quote
from detect_eval.integrations.pycocotools import records
from detect_eval.integrations.pycocotools.entries import entries_of
from detect_eval.integrations.pycocotools.matches import least_overlap, match
from detect_eval.integrations.pycocotools.params import Grid, Params, caps_of
from detect_eval.integrations.pycocotools.records import OBJECT, RESULT
from detect_eval.integrations.pycocotools.shapes import overlap_matrix, shapes_of
from detect_eval.integrations.pycocotools.values import Record, by_id, flags
from detect_eval.matching.overlaps import Overlaps


def overlaps(objects: list[Record], results: list[Record], params: Params, iou: Callable[..., Any] | None) -> Any:
    """By the function that a program has put in the place of ``mask.iou``, if it has."""
    results, _ = _best(results, max(caps_of(params.maxDets)))
    if not results:
        return []
    if iou:
        field = "bbox" if params.iouType == "bbox" else "segmentation"
        sides = ([record[field] for record in side] for side in (results, objects))
        return iou(*sides, [int(record["iscrowd"]) for record in objects])
    of_found, of_truth = by_id(results, RESULT), by_id(objects, OBJECT)
    found, truth = shapes_of(results, params.iouType, {}, of_found), shapes_of(objects, params.iouType, {}, of_truth)
    return overlap_matrix(found, truth, flags(objects, "iscrowd", of_truth), of_found, of_truth)


def entry(objects: list[Record], results: list[Record], ious: Any, grid: Grid) -> Record | None:
    results, score = _best(results, max(grid.caps))
    truth = records.truth_of(objects, np.zeros(len(objects), np.int64), None, ignore_field="ignore")
    found = records.found_of(results, np.zeros(len(results), np.int64), None, score)
    matrix = np.asarray(ious, np.float64)[: len(results)] if len(ious) else np.empty((0, 0))
    if len(matrix) and matrix.shape != (len(results), len(objects)):
        raise InputError(
            f"ious for image {quote(grid.images[0])} and class {quote(grid.classes[0])} has the shape {matrix.shape}. "
            f"Give {(len(results), len(objects))}: a row for each result, best first, and a column for each object."
        )
    rows, columns = np.nonzero(matrix >= least_overlap(grid.thresholds))
    pairs = Overlaps(rows, columns, matrix[rows, columns])
    return entries_of(match(truth, found, pairs, grid.thresholds, grid.ranges), grid)[0]


def _best(results: list[Record], cap: int) -> tuple[list[Record], Floats]:
    score = records.scores_of(results)
    rows = np.argsort(-score, kind="stable")[:cap]
    return records.taken(results, rows), score[rows]
