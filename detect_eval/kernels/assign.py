"""Chooses pairs from a list of overlaps, so that no shape is in two."""

from typing import NamedTuple

from detect_eval.arrays import Floats, Ints
from detect_eval.kernels.boxes import Boxes, corners
from detect_eval.kernels.runtime import Kernel


class Edges(NamedTuple):
    """Overlapping pairs, those of each prediction together."""

    prediction: Ints
    truth: Ints
    iou: Floats


class TieBreaks(NamedTuple):
    """What orders the shapes of one side, without regard to their order in the file."""

    score: Floats
    envelopes: Boxes
    fingerprint: Ints


def _shape_goes_first(ties: TieBreaks, i: int, j: int) -> bool:
    if ties.score[i] != ties.score[j]:
        return bool(ties.score[i] > ties.score[j])
    ours, theirs = corners(ties.envelopes, i), corners(ties.envelopes, j)
    for side in range(4):
        if ours[side] != theirs[side]:
            return bool(ours[side] < theirs[side])
    if ties.fingerprint[i] != ties.fingerprint[j]:
        return bool(ties.fingerprint[i] < ties.fingerprint[j])
    return i < j


def _beats(edges: Edges, priority: Floats, predictions: TieBreaks, truth: TieBreaks, edge: int, rival: int) -> bool:
    if rival < 0:
        return True
    if priority[edge] != priority[rival]:
        return bool(priority[edge] > priority[rival])
    if edges.iou[edge] != edges.iou[rival]:
        return bool(edges.iou[edge] > edges.iou[rival])
    if edges.prediction[edge] != edges.prediction[rival]:
        return _shape_goes_first(predictions, edges.prediction[edge], edges.prediction[rival])
    return _shape_goes_first(truth, edges.truth[edge], edges.truth[rival])


def _edges_around(prediction: Ints, edge: int) -> tuple[int, int]:
    """Where the edges of this edge's prediction begin and end."""
    first, last = edge, edge + 1
    while first > 0 and prediction[first - 1] == prediction[edge]:
        first -= 1
    while last < len(prediction) and prediction[last] == prediction[edge]:
        last += 1
    return first, last


@Kernel
def take_best_first(edges: Edges, priority: Floats, predictions: TieBreaks, truth: TieBreaks, held: Ints) -> None:
    """Write each object's edge, as if the edges were taken by falling priority and IoU while both ends are free.

    No sort is needed. Each prediction claims the best object whose present claim it beats, and the loser tries again;
    that ends in the same pairs (the suitor algorithm of Manne and Halappanavar).
    """
    newcomer = 0
    while newcomer < len(edges.iou):
        suitor = newcomer  # any one of its edges
        while suitor >= 0:
            first, last = _edges_around(edges.prediction, suitor)
            best, newcomer = -1, max(newcomer, last)
            for edge in range(first, last):
                if _beats(edges, priority, predictions, truth, edge, best) and _beats(
                    edges, priority, predictions, truth, edge, held[edges.truth[edge]]
                ):
                    best = edge
            if best < 0:
                break
            suitor, held[edges.truth[best]] = held[edges.truth[best]], best


def _reach_free_object(edges: Edges, root: int, held: Ints, reached_by: Ints, queue: Ints) -> int:
    """Search breadth first, through the holders of taken objects. Returns how many objects were reached."""
    holder, served, reached = root, 0, 0
    while True:
        first, last = _edges_around(edges.prediction, holder)
        for edge in range(first, last):
            target = edges.truth[edge]
            if reached_by[target] < 0:
                reached_by[target], queue[reached] = edge, target
                reached += 1
                if held[target] < 0:
                    return reached
        if served == reached:
            return reached
        holder = held[queue[served]]
        served += 1


@Kernel
def add_most_pairs(edges: Edges, roots: Ints, held: Ints, holding: Ints, reached_by: Ints, queue: Ints) -> None:
    """Grow a matching to the most pairs, by an augmenting path from each of ``roots``, the edges of free predictions.

    ``held`` is each object's edge and ``holding`` each prediction's. ``reached_by`` starts as -1.
    """
    for root in roots:
        reached = _reach_free_object(edges, root, held, reached_by, queue)
        # What a failed search reached is a dead end for good, so it stays marked.
        if reached == 0 or held[queue[reached - 1]] >= 0:
            continue
        target = queue[reached - 1]
        while target >= 0:
            edge = reached_by[target]
            given_up = holding[edges.prediction[edge]]
            held[target] = holding[edges.prediction[edge]] = edge
            target = edges.truth[given_up] if given_up >= 0 else -1
        for i in range(reached):
            reached_by[queue[i]] = -1
