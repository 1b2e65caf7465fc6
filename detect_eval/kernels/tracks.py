"""Numbers tracks and pairs of tracks, and follows objects from frame to frame."""

from typing import NamedTuple

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.kernels.heaviest import Assignment, Weighted, add_row
from detect_eval.kernels.runtime import Kernel

# More than a frame's IoUs can outweigh, as TrackEval has it.
_FOR_GOING_ON = 1000.0


class InTime(NamedTuple):
    """One side's records, frame by frame."""

    track: Ints  # below 0 for a record that does not count
    label: Ints
    starts: Ints  # of each frame's


class Memory(NamedTuple):
    """A class takes a turn in each frame where both sides have it. All start as -1."""

    turn: Ints  # of each class
    seen_in: Ints  # the last frame with an object of each class
    last_hit: Ints  # of each true track, the object
    last_turn: Ints
    follower: Ints  # and the predicted track


@Kernel
def number_pairs(a: Ints, b: Ints, slots: Ints, code: Ints, firsts: Ints) -> int:
    """Write a code for each row, which equal rows share, and each code's first row. Returns how many codes there are.

    That is -1 if ``firsts`` is too short. ``slots`` starts as -1, is longer, and has a power of 2 as its length.
    """
    count, mask = 0, len(slots) - 1
    for row in range(len(code)):
        x, y = int(a[row]), int(b[row])
        mixed = ((x ^ (x >> 31)) & 0x7FFFFFFF) * 0x5BD1E995 + ((y ^ (y >> 31)) & 0x7FFFFFFF) * 0x27D4EB2F
        slot = (((mixed ^ (mixed >> 29)) & 0x7FFFFFFF) * 0x4F1BBCDD >> 24) & mask
        while slots[slot] >= 0 and (a[firsts[slots[slot]]] != x or b[firsts[slots[slot]]] != y):
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            if count == len(firsts):
                return -1
            slots[slot], firsts[count] = count, row
            count += 1
        code[row] = slots[slot]
    return count


def _take_turns(truth: InTime, predictions: InTime, memory: Memory, frame: int) -> None:
    for row in range(truth.starts[frame], truth.starts[frame + 1]):
        if truth.track[row] >= 0:
            memory.seen_in[truth.label[row]] = frame
    for row in range(predictions.starts[frame], predictions.starts[frame + 1]):
        if predictions.track[row] >= 0 and memory.seen_in[predictions.label[row]] == frame:
            memory.turn[predictions.label[row]] += 1
            memory.seen_in[predictions.label[row]] = -1


@Kernel
def follow_objects(
    edges: Weighted, truth: InTime, predictions: InTime, memory: Memory, pairs: Assignment, before: Ints, broke: Bools
) -> None:
    """Match as CLEAR does: a pair of the class's last turn goes on if it can. The weights come as IoUs, and change.

    For each hit, write its track's hit before, and whether a turn has passed between the two.
    """
    for frame in range(len(truth.starts) - 1):
        _take_turns(truth, predictions, memory, frame)
        for row in range(predictions.starts[frame], predictions.starts[frame + 1]):
            for edge in range(edges.starts[row], edges.starts[row + 1]):
                track, turn = truth.track[edges.column[edge]], memory.turn[predictions.label[row]]
                if memory.follower[track] == predictions.track[row] and memory.last_turn[track] == turn - 1:
                    edges.weight[edge] += _FOR_GOING_ON
            add_row(edges, pairs, row)
        for row in range(truth.starts[frame], truth.starts[frame + 1]):
            if pairs.held[row] >= 0:
                track, turn = truth.track[row], memory.turn[truth.label[row]]
                before[row] = memory.last_hit[track]
                broke[row] = before[row] >= 0 and memory.last_turn[track] != turn - 1
                memory.last_hit[track], memory.last_turn[track] = row, turn
                memory.follower[track] = predictions.track[edges.row[pairs.held[row]]]


@Kernel
def add_shares(edges: Weighted, pair: Ints, least: float, rows: Floats, columns: Floats, shares: Floats) -> None:
    """Add to each pair of tracks its edges' shares of the weight at their two ends, which starts as 0."""
    for edge in range(len(pair)):
        rows[edges.row[edge]] += edges.weight[edge]
        columns[edges.column[edge]] += edges.weight[edge]
    for edge in range(len(pair)):
        whole = columns[edges.column[edge]] + rows[edges.row[edge]] - edges.weight[edge]
        if whole > least:
            shares[pair[edge]] += edges.weight[edge] / whole
