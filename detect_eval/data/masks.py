"""Run-length masks as columns."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.spool import let_go
from detect_eval.frozen import frozen
from detect_eval.kernels.runs import (
    MOST_CHARACTERS,
    Measures,
    Runs,
    Strings,
    measure_masks,
    measure_runs,
    pack_runs,
    unpack_strings,
)
from detect_eval.kernels.threads import spread

CHARACTERS_A_RUN = 2  # at least: one for the gap before it, and one for its length
_CHARACTERS_FOR_A_THREAD = 200_000
_CHARACTERS_AT_A_TIME = 1 << 15


@frozen
class Masks:
    """One row a record. Taking rows shares the characters, which can be far larger than all the other columns."""

    packed: Strings  # a third the size of the bounds
    sizes: Ints  # width and height, 0 for a record without a mask
    envelope: Floats  # xyxy, all 0 for an empty mask
    area: Floats
    fingerprint: Ints  # tells apart masks that share an envelope

    @staticmethod
    def of(runs: Runs, sizes: Ints) -> "Masks":
        """The bounds of a mask must never fall."""
        measures = _no_measures(len(sizes))
        if len(runs.bounds):
            measure_runs(runs, sizes[:, 1], measures)
        return Masks(strings_of(runs), sizes, *measures[:3])

    @staticmethod
    def measured(packed: Strings, sizes: Ints) -> tuple["Masks", Ints]:
        """With how many pixels the runs of each cover, or the fault in its string."""
        count, (characters, first, last) = len(sizes), packed
        measures = _no_measures(count)

        def run(start: int, stop: int) -> None:
            own = slice(start, stop)
            room, out = np.empty((last[own] - first[own]).max(), np.int32), Measures._make(m[own] for m in measures)
            measure_masks(Strings(characters, first[own], last[own]), sizes[own, 1], room, out)

        if len(characters):
            spread(run, count, least=_CHARACTERS_FOR_A_THREAD * count // len(characters) + 1)
        return Masks(packed, sizes, *measures[:3]), measures.covered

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
        """Characters that several parts share are kept once."""
        texts = {id(part.packed.characters): part.packed.characters for part in parts}
        offsets = dict(zip(texts, ragged.starts_of(list(map(len, texts.values()))).tolist(), strict=False))
        characters = np.concatenate(list(texts.values())) if len(texts) > 1 else parts[0].packed.characters
        first, last = map(np.concatenate, zip(*(part.packed[1:] for part in parts), strict=True))
        moved = np.repeat([offsets[id(part.packed.characters)] for part in parts], [len(part.sizes) for part in parts])
        columns = map(np.concatenate, zip(*((p.sizes, p.envelope, p.area, p.fingerprint) for p in parts), strict=True))
        return Masks(Strings(characters, first + moved, last + moved), *columns)

    @property
    def present(self) -> Bools:
        return self.sizes[:, 0] > 0

    @property
    def run_count(self) -> int:
        """Of all together, roughly."""
        return int((self.packed.last - self.packed.first).sum()) // CHARACTERS_A_RUN

    def take(self, rows: Ints | slice) -> "Masks":
        packed = Strings(self.packed.characters, self.packed.first[rows], self.packed.last[rows])
        return Masks(packed, self.sizes[rows], self.envelope[rows], self.area[rows], self.fingerprint[rows])

    def runs(self, rows: Ints | slice = slice(None)) -> Runs:
        """Unpacked, one mask's bounds after another's."""
        first, last = self.packed.first[rows], self.packed.last[rows]
        runs = Runs(np.empty((last - first).sum(), np.int32), np.empty_like(first), np.empty_like(first))
        count = unpack_strings(Strings(self.packed.characters, first, last), runs)
        let_go(self.packed.characters)
        return runs._replace(bounds=runs.bounds[:count])

    def compact(self) -> "Masks":
        """With no characters but those of its own records."""
        characters, first, last = self.packed
        lengths = (last - first) * self.present
        starts = ragged.starts_of(lengths)
        own = np.empty(starts[-1], np.uint8)
        # A few at a time, as the place of a character takes eight times its room.
        for start, stop in pairwise(ragged.batches(lengths, _CHARACTERS_AT_A_TIME)):
            own[starts[start] : starts[stop]] = characters[ragged.gather(first[start:stop], lengths[start:stop])[1]]
            let_go(characters)
        return replace(self, packed=Strings(own, starts[:-1], starts[1:]))

    def only(self, keep: Bools) -> "Masks | None":
        """The same records, with the masks of the others removed. None if no mask is left."""
        kept = replace(self, sizes=self.sizes * keep[:, None])
        return kept if kept.present.any() else None

    def stretches(self, row: int) -> Ints:
        """The start and stop of each stretch of set pixels in one mask."""
        bounds = self.runs(np.array([row])).bounds.astype(np.int64)
        pairs = bounds[: len(bounds) // 2 * 2].reshape(-1, 2)
        return pairs[pairs[:, 0] < pairs[:, 1]]


def _no_measures(count: int) -> Measures:
    return Measures(np.zeros((count, 4)), np.zeros(count), *(np.zeros(count, np.int64) for _ in range(2)))


def strings_of(runs: Runs, *, are_lengths: bool = False) -> Strings:
    """Most runs take a character or two, so there is seldom a second try."""
    count, first, last = int((runs.last - runs.first).sum()), *np.empty((2, len(runs.first)), np.int64)
    characters = np.empty(2 * count + 4 * MOST_CHARACTERS, np.uint8)
    while (end := pack_runs(runs, int(are_lengths), Strings(characters, first, last))) < 0:
        characters = np.empty(MOST_CHARACTERS * count, np.uint8)
    characters.resize(end, refcheck=False)
    return Strings(characters, first, last)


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
