"""COCO's matching under any thresholds and ranges, a block of ten and four at a time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.ordering import Grouped
from detect_eval.integrations.pycocotools.records import Found, Truth
from detect_eval.kernels.coco import EVERY_THRESHOLD, RANGE_COUNT, THRESHOLD_COUNT
from detect_eval.matching.coco import Rivals, choose
from detect_eval.matching.overlaps import Overlaps

# A row for each ten of the thresholds in rising order, and a bit for each of the ten.
Words = NDArray[np.int16]

# So that rounding cannot keep a shape from matching its copy.
_HIGHEST_THRESHOLD = 1 - 1e-10


@dataclass(frozen=True)
class Matches:
    """The first axis of each array is the range of size."""

    truth: Truth
    found: Found
    pairs: Overlaps
    thresholds: Floats
    counts: Bools  # whether each object does
    hits: Words
    alarms: Words
    won: Words  # of the pairs


def least_overlap(thresholds: Floats) -> float:
    return min(float(thresholds.min()), _HIGHEST_THRESHOLD)


def match(truth: Truth, found: Found, pairs: Overlaps, thresholds: Floats, ranges: list[list[float]]) -> Matches:
    """The pairs come in the order of their results."""
    least, most = np.array(ranges, np.float64).T[:, :, None]
    counts = (least <= truth.area) & (truth.area <= most) & ~truth.ignore
    in_range = (least <= found.area) & (found.area <= most)
    blocks = np.full((_block_count(thresholds), THRESHOLD_COUNT), np.inf)
    blocks.flat[: len(thresholds)] = np.minimum(np.sort(thresholds), _HIGHEST_THRESHOLD)

    results = len(found.cell)
    in_turn = Grouped(np.arange(results), np.append(np.flatnonzero(found.turn == 0), results))
    # Objects are in the order for ties already, and each is in one cell, so neither ties nor classes need telling.
    no_ties, one_class = np.zeros(len(truth.cell), np.int64), np.zeros(results, np.int64)
    outcomes = [np.empty((len(ranges), len(blocks), size), np.int16) for size in (results, results, len(pairs.truth))]
    for first in range(0, len(ranges), RANGE_COUNT):
        four = slice(first, first + RANGE_COUNT)
        of_objects, of_results = (np.packbits(each[four], axis=0, bitorder="little")[0] for each in (counts, in_range))
        rivals = Rivals(of_objects, truth.crowd, no_ties, one_class, of_results)
        shifts = THRESHOLD_COUNT * np.arange(len(ranges[four]))[:, None]
        for block, levels in enumerate(blocks):
            won = np.zeros(len(pairs.truth), np.int64)
            for words, bits in zip(outcomes, (*choose(pairs, levels, in_turn, rivals, won), won), strict=True):
                words[four, block] = bits >> shifts & EVERY_THRESHOLD
    return Matches(truth, found, pairs, thresholds, counts, *outcomes)


def places_of(thresholds: Floats) -> Ints:
    """Of each among the rising ones."""
    return np.argsort(np.argsort(thresholds, kind="stable"))


def as_flags(words: Words, thresholds: Floats) -> Bools:
    """A row for each threshold."""
    block, bit = np.divmod(places_of(thresholds), THRESHOLD_COUNT)
    flags: Bools = words[block] & (1 << bit[:, None]).astype(np.int16) != 0
    return flags


def as_words(flags: Bools, thresholds: Floats) -> Words:
    words = np.zeros((_block_count(thresholds), flags.shape[1]), np.int16)
    for row, place in zip(flags, places_of(thresholds).tolist(), strict=True):
        words[place // THRESHOLD_COUNT] |= row.astype(np.int16) << place % THRESHOLD_COUNT
    return words


def _block_count(thresholds: Floats) -> int:
    return -(-len(thresholds) // THRESHOLD_COUNT)
