"""Rows of nothing but numbers, whose format only their values and their files' names can tell."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise

import numpy as np

from detect_eval.arrays import Bools, Floats
from detect_eval.formats.parsing.rows import lines_of
from detect_eval.formats.parsing.source import Source

WIDEST = 10
_NARROWEST = 6
_SAMPLED_FILES, _SAMPLED_ROWS = 30, 40


class Fit(IntEnum):
    """How well files fit a format. Two that fit equally well are refused."""

    NONE = 0
    POSSIBLE = 1
    LIKELY = 2
    PLACED = 3  # the files also lie where the format has them, as converted ones may
    NAMED = 4  # their names or their values are the format's alone


def sample_of(sources: Sequence[Source]) -> Floats:
    """Rows from all over the files, padded with NaN. There are none unless half of them are such rows."""
    lines = lines_of([source.excerpt for source in sources[:: len(sources) // _SAMPLED_FILES + 1]])
    spans = pairwise(lines.file_starts.tolist())
    rows = [row for start, stop in spans for row in range(start, stop, (stop - start) // _SAMPLED_ROWS + 1)]
    lines = lines.take(np.array(rows, np.int64))
    is_bare = (lines.counts >= _NARROWEST) & (lines.counts <= WIDEST) & (lines.numbers_in_each() == lines.counts)
    sample = lines.where(is_bare & most(is_bare)).padded(WIDEST)
    return sample.clip(-1e50, 1e50)


def widths_of(sample: Floats) -> Floats:
    return np.asarray(np.isfinite(sample).sum(axis=1))


def most(holds: Bools) -> bool:
    """A broken row must get the error of its own format."""
    return bool(len(holds) and 2 * np.count_nonzero(holds) >= len(holds))


def are_whole(numbers: Floats, lowest: float, highest: float = np.inf) -> Bools:
    return np.asarray((np.floor(numbers) == numbers) & (numbers >= lowest) & (numbers <= highest))


def are_like_quads(numbers: Floats) -> Bools:
    """Whether eight numbers go round a convex shape whose opposite sides are about as long."""
    corners = numbers.reshape(-1, 4, 2)
    sides = np.roll(corners, -1, axis=1) - corners
    following = np.roll(sides, -1, axis=1)
    turns = np.sign(sides[..., 0] * following[..., 1] - sides[..., 1] * following[..., 0])
    lengths = np.hypot(sides[..., 0], sides[..., 1])
    return np.asarray((np.abs(turns.sum(axis=1)) == 4) & (lengths <= 2 * np.roll(lengths, 2, axis=1)).all(axis=1))
