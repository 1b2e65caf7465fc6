"""COCO's matching, under all of its thresholds and ranges of size at once. Each is one bit of an integer."""

from typing import NamedTuple

from detect_eval.arrays import Bools, Ints
from detect_eval.kernels.runtime import Kernel


class Choices(NamedTuple):
    """Overlapping pairs: the predictions in the order in which they choose, each with its best object first."""

    starts: Ints  # where each prediction's pairs begin
    prediction: Ints
    label: Ints
    truth: Ints
    reaches: Ints  # the bits whose threshold the pair reaches


class Targets(NamedTuple):
    counted: Ints  # the bits under which the object is not ignored
    crowd: Bools
    taken: Ints
    taken_for: Ints  # a region with no class is free again for the next class


@Kernel
def choose_in_turn(choices: Choices, targets: Targets, hits: Ints, matched: Ints) -> None:
    """Write the bits under which each prediction takes an object that counts, and those under which it takes any."""
    for turn in range(len(choices.starts) - 1):
        first, last = choices.starts[turn], choices.starts[turn + 1]
        served = 0
        for falling_back in range(2):
            for pair in range(first, last):
                target = choices.truth[pair]
                if targets.taken_for[target] != choices.label[pair]:
                    targets.taken_for[target], targets.taken[target] = choices.label[pair], 0
                eligible = ~targets.counted[target] if falling_back else targets.counted[target]
                won = choices.reaches[pair] & eligible & ~targets.taken[target] & ~served
                served |= won
                if not targets.crowd[target]:
                    targets.taken[target] |= won
            if not falling_back:
                hits[choices.prediction[first]] = served
        matched[choices.prediction[first]] = served
