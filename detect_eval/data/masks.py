"""Run-length masks as columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data import ragged
from detect_eval.kernels.runs import Runs, measure_masks

_WORK_PER_BOUND = 1


@dataclass(frozen=True)
class Masks:
    """One row a record. Taking rows shares the bounds, which can be far larger than all the other columns."""

    runs: Runs
    sizes: Ints  # width and height, 0 for a record without a mask
    envelope: Floats  # xyxy, all 0 for an empty mask
    area: Floats
    fingerprint: Ints  # tells apart masks that share an envelope

    @staticmethod
    def of(runs: Runs, sizes: Ints) -> "Masks":
        count = len(sizes)
        masks = Masks(runs, sizes, np.zeros((count, 4)), np.zeros(count), np.zeros(count, np.int64))
        if len(runs.bounds):
            measure = measure_masks.for_work(_WORK_PER_BOUND * len(runs.bounds))
            measure(runs, sizes[:, 1].copy(), masks.envelope, masks.area, masks.fingerprint)
        return masks

    @staticmethod
    def none(count: int) -> "Masks":
        nowhere = np.zeros(count, np.int64)
        return Masks.of(Runs(np.empty(0, np.int32), nowhere, nowhere), np.zeros((count, 2), np.int64))

    @staticmethod
    def concatenate(parts: Sequence["Masks"]) -> "Masks":
        offsets = ragged.starts_of([len(part.runs.bounds) for part in parts])[:-1]
        bounds, first, last = map(np.concatenate, zip(*(part.runs for part in parts), strict=True))
        moved = np.repeat(offsets, [len(part.sizes) for part in parts])
        columns = map(np.concatenate, zip(*((p.sizes, p.envelope, p.area, p.fingerprint) for p in parts), strict=True))
        return Masks(Runs(bounds, first + moved, last + moved), *columns)

    @property
    def present(self) -> Bools:
        return self.sizes[:, 0] > 0

    @property
    def bound_counts(self) -> Ints:
        return self.runs.last - self.runs.first

    def take(self, rows: Ints) -> "Masks":
        runs = Runs(self.runs.bounds, self.runs.first[rows], self.runs.last[rows])
        return Masks(runs, self.sizes[rows], self.envelope[rows], self.area[rows], self.fingerprint[rows])

    def only(self, keep: Bools) -> "Masks | None":
        """The same records, with the masks of the others removed. None if no mask is left."""
        kept = replace(self, sizes=self.sizes * keep[:, None])
        return kept if kept.present.any() else None

    def stretches(self, row: int) -> Ints:
        """The start and stop of each stretch of set pixels in one mask."""
        bounds = self.runs.bounds[self.runs.first[row] : self.runs.last[row]].astype(np.int64)
        pairs = bounds[: len(bounds) // 2 * 2].reshape(-1, 2)
        return pairs[pairs[:, 0] < pairs[:, 1]]
