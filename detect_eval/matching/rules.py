"""The three rules of ``match``. Each gives the edges that it keeps.

They share one matcher and differ in the priority that they give an edge. Under every rule, the shapes that are left
over pair by falling IoU, so that a near miss shows how near it was.
"""

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.shapes import corners_of
from detect_eval.frozen import frozen
from detect_eval.kernels.assign import Edges, TieBreaks, add_most_pairs, take_best_first


@frozen
class Graph:
    """The overlapping pairs of predictions and objects."""

    edges: Edges
    predictions: TieBreaks
    truth: TieBreaks

    def take(self, rows: Ints) -> "Graph":
        prediction, truth, iou = self.edges
        return Graph(Edges(prediction[rows], truth[rows], iou[rows]), self.predictions, self.truth)


def by_iou(graph: Graph) -> Ints:
    return best_first(graph, graph.edges.iou)


def by_score(graph: Graph, eligible: Bools) -> Ints:
    return best_first(graph, np.where(eligible, graph.predictions.score[graph.edges.prediction], -np.inf))


def most_pairs(graph: Graph, eligible: Bools) -> Ints:
    """Starts from the pairs by IoU, and moves them only where that makes room for one more."""
    rows = np.flatnonzero(eligible)
    edges = graph.edges
    rows = rows[np.lexsort((_ranks(graph.truth)[edges.truth[rows]], -edges.iou[rows], edges.prediction[rows]))]
    close = graph.take(rows)

    kept = by_iou(close)
    held, holding = np.full(len(graph.truth.score), -1), np.full(len(graph.predictions.score), -1)
    held[close.edges.truth[kept]] = holding[close.edges.prediction[kept]] = kept
    prediction = close.edges.prediction
    roots = np.flatnonzero((holding[prediction] < 0) & (np.diff(prediction, prepend=-1) > 0))
    roots = roots[np.argsort(_ranks(graph.predictions)[prediction[roots]])]
    add_most_pairs(close.edges, roots, held, holding, np.full_like(held, -1), np.empty_like(held))

    priority = np.zeros(len(edges.iou))
    priority[rows[held[held >= 0]]] = 1
    return best_first(graph, priority)


def best_first(graph: Graph, priority: Floats) -> Ints:
    held = np.full(len(graph.truth.score), -1)
    take_best_first(graph.edges, priority, graph.predictions, graph.truth, held)
    return held[held >= 0]


def _ranks(ties: TieBreaks) -> Ints:
    return np.argsort(np.lexsort((ties.fingerprint, *corners_of(ties.envelopes).T[::-1], -ties.score)))
