"""The interpolated precision that the APs of COCO and Pascal VOC are made of."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data import ragged
from detect_eval.frozen import frozen
from detect_eval.kernels.precision import (
    RECORDS_A_WORD,
    WORD_BITS,
    Planes,
    Points,
    Traced,
    split_into_planes,
    trace_precision,
)
from detect_eval.kernels.threads import spread, spread_groups

_ROWS_FOR_A_THREAD = 50_000
_VALUES_AT_A_TIME = 1 << 20


@frozen
class Interpolated:
    """By threshold, recall and class, the highest precision with that recall or more; NaN without objects.

    A class of few objects has few distinct values. Only those are kept, as the whole array takes 8 KB a class.
    """

    distinct: Floats  # a row for each threshold
    first: Ints  # where each class begins in it
    steps: Ints  # for each number of objects, how far from there each recall is
    kind: Ints  # each class's row of the steps

    def take(self, classes: Ints) -> "Interpolated":
        return replace(self, first=self.first[classes], kind=self.kind[classes])

    def whole(self) -> Floats:
        return self.distinct.take(self._places, axis=1)

    def mean(self, levels: Ints | slice) -> float:
        """At these thresholds, to the last digit what NumPy makes of the whole array."""
        rows, places = self.distinct[levels], self._places.ravel()

        def total(start: int, stop: int) -> float:
            if stop - start > _VALUES_AT_A_TIME:
                middle = start + (stop - start) // 16 * 8  # where NumPy's pairwise sum divides
                return total(start, middle) + total(middle, stop)
            values, size = np.empty(stop - start), len(places)
            for row in range(start // size, -(-stop // size)):
                own, done = places[max(start - row * size, 0) : stop - row * size], max(row * size - start, 0)
                rows[row].take(own, out=values[done : done + len(own)], mode="clip")  # any other mode makes a copy
            return float(values.sum())

        count = len(rows) * len(places)
        return total(0, count) / count if count else np.nan

    def class_means(self, levels: Ints | slice) -> Floats:
        rows, means = self.distinct[levels], np.empty(len(self.first))
        stride = _VALUES_AT_A_TIME // 16 // (len(rows) * self.steps.shape[1]) + 1
        for start in range(0, len(means), stride):
            own = slice(start, start + stride)
            values = rows.take(self.first[own, None] + self.steps[self.kind[own]], axis=1).swapaxes(0, 1)
            means[own] = values.reshape(len(values), -1).mean(axis=1)
        return means

    @cached_property
    def _places(self) -> Ints:
        places: Ints = self.steps.T.take(self.kind, axis=1)
        places += self.first
        return places


def plane_of(flags: Bools) -> Ints:
    """As a single threshold's."""
    padded = np.append(flags, np.zeros(-len(flags) % RECORDS_A_WORD, bool)).reshape(-1, RECORDS_A_WORD)
    return np.packbits(padded, axis=1, bitorder="little").view("<i8").reshape(1, -1).astype(np.int64, copy=False)


def planes_of(records: Ints, bits: int) -> Ints:
    """Of records that have a bit for each threshold."""
    planes = np.empty((bits, -(-len(records) // RECORDS_A_WORD)), np.int64)

    def run(start: int, stop: int) -> None:
        split_into_planes(records, start, stop, np.empty(WORD_BITS, np.int64), planes)

    spread(run, planes.shape[1], least=_ROWS_FOR_A_THREAD // RECORDS_A_WORD)
    return planes


def at_recalls(
    planes: Planes, objects: Ints, recalls: Sequence[float], padding: float = 0.0
) -> tuple[Interpolated, Ints]:
    """With the hits, by threshold and class. The recalls rise from 0 to 1 or beyond."""
    counts, kind = np.unique(objects, return_inverse=True)
    needed = np.maximum(hits_needed(counts, recalls), 1)
    is_new = np.diff(needed, prepend=0) > 0
    starts, places = ragged.take(ragged.starts_of(is_new.sum(axis=1)), kind)
    precision, found = _trace(planes, padding, Points(starts, needed[is_new][places]))
    precision[:, np.repeat(objects == 0, np.diff(starts))] = np.nan
    return Interpolated(precision, starts[:-1], is_new.cumsum(axis=1) - 1, kind), found


def hits_needed(objects: Ints, points: Sequence[float]) -> Ints:
    """By class and recall, the fewest hits whose recall, as it rounds, reaches that one."""
    counts, recalls = np.maximum(objects, 1)[:, None], np.array(points)
    hits: Ints = np.ceil(recalls * counts).astype(np.int64)
    hits -= (hits - 1) / counts >= recalls
    hits += hits / counts < recalls
    return hits


def areas_at_every_hit(planes: Planes, objects: Ints) -> Floats:
    """Each class's area under its interpolated precision, at a single threshold. NaN without objects."""
    starts = ragged.starts_of(objects)
    before, total = np.arange(starts[-1]) - starts[:-1].repeat(objects), objects.repeat(objects)
    (precision,), (found,) = _trace(planes, 0.0, Points(starts, before + 1))
    areas = ragged.sums(((before + 1) / total - before / total) * precision, starts[:-1], found)
    return np.where(objects, areas, np.nan)


def _trace(planes: Planes, padding: float, points: Points) -> Traced:
    levels, labels = len(planes.hits), np.arange(len(points.starts) - 1)
    traced = Traced(np.zeros((levels, len(points.needed))), np.zeros((levels, len(labels)), np.int64))
    most = int(points.needed.max(initial=0))

    def run(first: int, last: int) -> None:
        trace_precision(planes, padding, points, labels[first:last], np.empty(most + 1, np.int64), traced)

    spread_groups(run, planes.starts, least=_ROWS_FOR_A_THREAD)
    return traced
