"""Answers a loop that asks for one image, class and range at a time, from one evaluation of them all."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.errors import InputError
from detect_eval.formats.parsing.source import paused_gc
from detect_eval.integrations.pycocotools.coco import COCO
from detect_eval.integrations.pycocotools.entries import filled_entries
from detect_eval.integrations.pycocotools.evaluation import Evaluation, evaluate
from detect_eval.integrations.pycocotools.params import POOLED, Grid, Key, Params, sigmas_of
from detect_eval.integrations.pycocotools.records import OBJECT, RESULT, Annotations
from detect_eval.integrations.pycocotools.values import Record, listed


class Batch:
    """The records that ``_prepare`` has picked, as they were then."""

    def __init__(self, labels: COCO | None, predictions: COCO | None, params: Params) -> None:
        sides = Annotations.of(labels, params, OBJECT), Annotations.of(predictions, params, RESULT)
        # Or a later edit would reach the cells that are worked out alone, and not those that are answered together.
        self.objects, self.results = (replace(side, records=list(map(dict, side.records))) for side in sides)
        self.filled = self.objects.keys() | self.results.keys()
        self._pooled, self._grid = None if params.useCats else listed(params.catIds), None
        with suppress(InputError):
            self._grid = Grid.of(params)

    @cached_property
    def answers(self) -> "Answers | None":
        """None if anything cannot be read. A subclass may make sense of it, and if not its own cell will fail."""
        if grid := self._grid:
            grid = replace(grid, images=list(dict.fromkeys(grid.images)), classes=list(dict.fromkeys(grid.classes)))
            with suppress(InputError):
                return Answers(evaluate(self.objects, self.results, grid), self._pooled)
        return None


class Answers:
    """An answer is None if the caller has changed what it rests on, and the cell must be worked out alone."""

    def __init__(self, run: Evaluation, pooled: list[Any] | None) -> None:
        self._run, self._grid, self._matrices = run, run.matched.grid, run.matrices()
        self._cap, self._thresholds = max(self._grid.caps), np.array(self._grid.thresholds).tobytes()
        self._areas = {tuple(ends): area for area, ends in enumerate(self._grid.ranges)}
        self._pooled = pooled  # the ids of the classes, if they are taken as one

    def ious(self, key: Key, kind: str, params: Params) -> Any:
        is_same_measure = kind == self._run.objects.kind and sigmas_of(params, kind) == self._run.objects.sigmas
        if not is_same_measure or not self._holds(key, max(params.maxDets), params):
            return None
        matrix = self._matrices.get(key)
        return [] if matrix is None else matrix.copy()

    def entry(self, key: Key, ends: Any, cap: int, params: Params, ious: Any) -> Record | None:
        """Each is given only once, since the caller may edit it."""
        if not self._holds(key, cap, params) or np.asarray(params.iouThrs).tobytes() != self._thresholds:
            return None
        area, cell = self._areas.get(tuple(ends)), self._cells.get(key)
        if area is None or cell is None:
            return None
        place, matrix = cell
        if matrix is not None:
            given = np.asarray(ious[key])
            if given.shape != matrix.shape or given.tobytes() != matrix.tobytes():
                return None
        entries: list[Record | None] = self._entries[1][area]
        entry, entries[place] = entries[place], None
        return entry

    def _holds(self, key: Key, cap: int, params: Params) -> bool:
        if params.useCats:
            return cap == self._cap and self._pooled is None
        return cap == self._cap and key[1] == POOLED and listed(params.catIds) == self._pooled

    @cached_property
    def _entries(self) -> tuple[Ints, list[list[Any]]]:
        with paused_gc():
            return filled_entries(self._run.matched, self._run.pairs)

    @cached_property
    def _cells(self) -> dict[Key, tuple[int, Floats | None]]:
        """Each one's place among the entries of a range, and its matrix."""
        keys = self._grid.keys(self._entries[0])
        return dict(zip(keys, enumerate(map(self._matrices.get, keys)), strict=True))
