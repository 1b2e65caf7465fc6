"""Run-length masks as columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data import ragged
from detect_eval.kernels.runs import Runs, measure_masks
from detect_eval.kernels.threads import spread

_BOUNDS_FOR_A_THREAD = 200_000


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

            def run(start: int, stop: int) -> None:
                part = masks.take(slice(start, stop))
                measure_masks(part.runs, part.sizes[:, 1], part.envelope, part.area, part.fingerprint)

            spread(run, count, least=_BOUNDS_FOR_A_THREAD * count // len(runs.bounds) + 1)
        return masks

    @staticmethod
    def none(count: int) -> "Masks":
        nowhere = np.zeros(count, np.int64)
        return Masks.of(Runs(np.empty(0, np.int32), nowhere, nowhere), np.zeros((count, 2), np.int64))

    @staticmethod
    def from_stretches(stretches: Sequence[Ints], sizes: Ints) -> "Masks":
        """From the rising starts and stops of each record's set pixels, as ``stretches`` gives them."""
        starts = ragged.starts_of([piece.size for piece in stretches])
        bounds = np.concatenate([np.empty((0, 2), np.int32), *stretches], dtype=np.int32).ravel()
        return Masks.of(Runs(bounds, starts[:-1], starts[1:]), sizes)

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

    def take(self, rows: Ints | slice) -> "Masks":
        runs = Runs(self.runs.bounds, self.runs.first[rows], self.runs.last[rows])
        return Masks(runs, self.sizes[rows], self.envelope[rows], self.area[rows], self.fingerprint[rows])

    def compact(self) -> "Masks":
        """With no bounds but those of its own records."""
        starts, places = ragged.gather(self.runs.first, (self.runs.last - self.runs.first) * self.present)
        return replace(self, runs=Runs(self.runs.bounds[places], starts[:-1], starts[1:]))

    def only(self, keep: Bools) -> "Masks | None":
        """The same records, with the masks of the others removed. None if no mask is left."""
        kept = replace(self, sizes=self.sizes * keep[:, None])
        return kept if kept.present.any() else None

    def stretches(self, row: int) -> Ints:
        """The start and stop of each stretch of set pixels in one mask."""
        bounds = self.runs.bounds[self.runs.first[row] : self.runs.last[row]].astype(np.int64)
        pairs = bounds[: len(bounds) // 2 * 2].reshape(-1, 2)
        return pairs[pairs[:, 0] < pairs[:, 1]]


def stretches_of(bitmap: Bools, size: tuple[int, int], left: int = 0, top: int = 0) -> Ints:
    """The set pixels of a patch that lies on an image of this width and height. No stretch leaves its column."""
    width, height = size
    visible = bitmap[max(-top, 0) : max(height - top, 0), max(-left, 0) : max(width - left, 0)]
    if not visible.size:
        return np.empty((0, 2), np.int64)
    column, row = np.nonzero(np.diff(visible.T, axis=1, prepend=False, append=False))
    bounds: Ints = (column + max(left, 0)) * height + row + max(top, 0)
    return bounds.reshape(-1, 2)


def united(starts: Ints, stops: Ints) -> Ints:
    """The union of stretches that may touch or overlap, as rising starts and stops."""
    # They are nearly always in order already, which this kind of sort notices.
    starts, stops = np.sort(starts, kind="stable"), np.sort(stops, kind="stable")
    gap_before = np.ones(len(starts) + 1, bool)
    gap_before[1:-1] = starts[1:] > stops[:-1]
    return np.stack([starts[gap_before[:-1]], stops[gap_before[1:]]], axis=1)
