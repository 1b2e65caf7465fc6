"""COCO's matching, under all of its thresholds and ranges of size at once. Each is one bit of an integer."""

from typing import NamedTuple

from detect_eval.arrays import Bools, Bytes, Counts, Floats, Ints
from detect_eval.kernels.bits import as_int
from detect_eval.kernels.runtime import Kernel

THRESHOLD_COUNT, RANGE_COUNT = 10, 4
# Bit 10·a + t stands for range a at threshold t.
EVERY_THRESHOLD = (1 << THRESHOLD_COUNT) - 1
_FIRST_OF_EACH_RANGE = 1 | 1 << 10 | 1 << 20 | 1 << 30
_EVERYTHING = EVERY_THRESHOLD * _FIRST_OF_EACH_RANGE


class Turns(NamedTuple):
    rows: Ints  # those within the cap: by image, those of a class together, and best first
    turn: Counts  # how many of its image and class come before each prediction


class Choices(NamedTuple):
    """The pairs that reach the lowest threshold, those of each prediction together."""

    prediction: Ints
    truth: Ints
    overlap: Floats
    ends: Ints  # for each prediction where its pairs end, or 0
    levels: Bytes  # how many thresholds each pair reaches
    won: Ints  # the bits under which each pair is matched; empty if that is not wanted


class Choosers(NamedTuple):
    label: Ints
    ranges: Bytes  # bit a: whether its area is in range a
    hits: Ints  # the bits under which it takes an object that counts
    alarms: Ints  # and those under which it takes none, and is in range


class Targets(NamedTuple):
    ranges: Bytes  # in which it counts
    crowd: Bools
    tie_break: Ints
    taken: Ints
    taken_for: Counts  # a region with no class is free again for the next class


@Kernel
def mark_ranges(area: Floats, ends: Floats, ranges: Bytes) -> None:
    """Set bit a where the area is from ``ends[a, 0]`` to ``ends[a, 1]``."""
    for bit in range(len(ends)):
        lowest, highest = ends[bit, 0], ends[bit, 1]
        for row in range(len(area)):
            ranges[row] |= int((lowest <= area[row]) & (area[row] <= highest)) << bit


@Kernel
def keep_within_cap(label: Ints, cap: int, by_score: Ints, starts: Ints, scratch: Ints, turns: Turns) -> None:
    """From the rows by image and best first. The images' ``starts`` become those among the rows that are kept.

    ``scratch`` has two rows of zeros, one a class.
    """
    seen, slots, rows, turn = scratch[0], scratch[1], turns.rows, turns.turn
    kept = first = 0
    for image in range(len(starts) - 1):
        own = by_score[first : starts[image + 1]]
        for row in own:
            turn[row] = seen[label[row]]
            seen[label[row]] += 1
        for row in own:
            if turn[row] == 0:
                slots[label[row]], kept, seen[label[row]] = kept, kept + min(seen[label[row]], cap), 0
            if turn[row] < cap:
                rows[slots[label[row]] + turn[row]] = row
        first, starts[image + 1] = starts[image + 1], kept


@Kernel
def index_choices(thresholds: Floats, choices: Choices) -> None:
    for pair in range(len(choices.overlap)):
        levels = 0
        for level in range(THRESHOLD_COUNT):
            levels += int(choices.overlap[pair] >= thresholds[level])
        choices.levels[pair], choices.ends[choices.prediction[pair]] = levels, pair + 1


def _as_bits(ranges: int) -> int:
    return ((ranges & 1) | (ranges & 2) << 9 | (ranges & 4) << 18 | (ranges & 8) << 27) * EVERY_THRESHOLD


def _is_better(choices: Choices, targets: Targets, pair: int, rival: int) -> bool:
    """Of equal IoUs the last object wins."""
    ours, theirs = choices.truth[pair], choices.truth[rival]
    if choices.overlap[pair] != choices.overlap[rival]:
        return bool(choices.overlap[pair] > choices.overlap[rival])
    if targets.tie_break[ours] != targets.tie_break[theirs]:
        return bool(targets.tie_break[ours] > targets.tie_break[theirs])
    return bool(ours > theirs)


def _take(choices: Choices, targets: Targets, first: int, last: int, wanted: int, of_the_ignored: bool) -> int:
    """Under each of the wanted bits, take the best object that is free. Returns the bits that got one."""
    served, contenders = 0, 2
    while contenders > 1:
        best, prize, contenders = -1, 0, 0
        for pair in range(first, last):
            target = choices.truth[pair]
            counted = _as_bits(as_int(targets.ranges[target]))
            reached = ((1 << as_int(choices.levels[pair])) - 1) * _FIRST_OF_EACH_RANGE
            won = reached & (~counted if of_the_ignored else counted) & ~targets.taken[target] & wanted & ~served
            contenders += int(won != 0)
            if won and (best < 0 or _is_better(choices, targets, pair, best)):
                best, prize = pair, won
        served |= prize
        if prize and len(choices.won):
            choices.won[best] |= prize
        if prize and not targets.crowd[choices.truth[best]]:
            targets.taken[choices.truth[best]] |= prize
    return served


@Kernel
def choose_in_turn(rows: Ints, choices: Choices, targets: Targets, choosers: Choosers) -> None:
    """Write the outcomes of these predictions, which are of whole images, by class and best first."""
    for row in rows:
        first = last = choices.ends[row]
        while first > 0 and choices.prediction[first - 1] == row:
            first -= 1
            target = choices.truth[first]
            if targets.taken_for[target] != choosers.label[row]:
                targets.taken_for[target], targets.taken[target] = choosers.label[row], 0
        hits = sheltered = 0
        if first < last:
            hits = _take(choices, targets, first, last, _EVERYTHING, False)
            sheltered = _take(choices, targets, first, last, ~hits, True)
        choosers.hits[row], choosers.alarms[row] = hits, _as_bits(as_int(choosers.ranges[row])) & ~(hits | sheltered)
