"""Greedy non-maximum suppression, of any shapes."""

from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Ints, all_zero
from detect_eval.data.capacity import locating
from detect_eval.data.image_pairing import ImagePairing
from detect_eval.data.keypoints import KEYPOINTS
from detect_eval.data.plan import Paired
from detect_eval.data.shape_choice import choose_shapes
from detect_eval.data.table import Table
from detect_eval.errors import InputError
from detect_eval.kernels.boxes import Boxes, Pairs
from detect_eval.kernels.search import Queries
from detect_eval.similarity.measure import Prepared, Similarity
from detect_eval.similarity.registry import form_for, similarity_for
from detect_eval.similarity.search import CandidateSearch

_FIRST_BLOCK, _GROWTH = 16, 2


def survivors(table: Table, iou: float, geometry: str, *, class_agnostic: bool) -> Bools:
    """The strongest few of each group are settled first, and remove what they cover from all the rest.

    So a pile of shapes on one object is gone before its own pairs are listed.
    """
    for row in np.flatnonzero(np.isnan(table.score))[:1]:
        where = table.source if np.isnan(table.score).all() else table.locate(row)
        raise InputError(f"{where} has no score, and nms keeps the higher of two. Add the scores, or drop nms.")
    for row in np.flatnonzero(~table.shapes.has_any)[:1]:
        raise InputError(f"{table.locate(row)} has no shape, so nothing can overlap it. Give it one, or drop nms.")
    kept = np.zeros(len(table), bool)
    if not len(table):
        return kept
    # NO_CLASS is -1, and a class of its own here.
    group = table.image if class_agnostic else table.image * (len(table.classes) + 1) + table.label + 1
    distinct, group = np.unique(group, return_inverse=True)
    overlaps = _Overlaps(*_prepared(table, geometry), group, len(distinct), iou)
    waiting, block = np.lexsort((-table.score, group)), _FIRST_BLOCK
    while len(waiting):
        rank = np.arange(len(waiting)) - np.searchsorted(group[waiting], group[waiting])
        first, waiting = waiting[rank < block], waiting[rank >= block]
        stays, (strong, weak) = [True] * len(first), overlaps.between(first, first)
        for higher, lower in zip(strong[strong < weak].tolist(), weak[strong < weak].tolist(), strict=True):
            stays[lower] = stays[lower] and not stays[higher]
        kept[first[stays]] = True
        waiting, block = np.delete(waiting, overlaps.between(waiting, first[stays]).a), block * _GROWTH
    return kept


def _prepared(table: Table, geometry: str) -> tuple[Similarity[Any], Prepared]:
    """In the form that an evaluation would score."""
    is_of_poses = geometry == KEYPOINTS or (geometry == "auto" and not table.shapes.has_area.all())
    if not form_for(geometry).endswith("mask") and not is_of_poses:  # no IoU depends on the units
        table = replace(table, normalised=False)
    choice = choose_shapes(table, table, ImagePairing.of_one_list(table.images), form_for(geometry))
    canvases, chosen = choice.canvases(table, table), replace(table, shapes=choice.chosen(table.shapes))
    similarity = similarity_for(geometry, Paired(chosen, chosen, canvases=canvases))
    with locating(table.locate):
        return similarity, similarity.prepare_truth(chosen, None if canvases is None else canvases[table.image])


class _Overlaps:
    def __init__(self, similarity: Similarity[Any], shapes: Prepared, group: Ints, groups: int, iou: float) -> None:
        self._similarity, self._shapes, self._group, self._groups, self._iou = similarity, shapes, group, groups, iou

    def between(self, a: Ints, b: Ints) -> Pairs:
        """The pairs within a group that overlap by more than the IoU, as places in these rows, by rising ``a``."""

        def keep(places: Pairs) -> Ints:
            found = np.stack(places)[:, a[places.a] != b[places.b]]
            scores = self._similarity.score(self._shapes, self._shapes, Pairs(a[found[0]], b[found[1]]))
            return found[:, scores > self._iou]

        search = CandidateSearch(self._bounds(b), self._group[b], all_zero(len(b)), self._groups)
        queries = Queries(self._bounds(a), all_zero(len(a)), self._group[a], 0.0)
        return Pairs(*np.concatenate([np.empty((2, 0), np.int64), *search.find(queries, np.arange(len(a)), keep)], 1))

    def _bounds(self, rows: Ints) -> Boxes:
        bounds = self._similarity.bounds(self._shapes)
        return Boxes(bounds.numbers[rows], bounds.is_xywh[rows])
