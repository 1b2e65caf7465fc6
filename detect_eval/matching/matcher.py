"""Matches a group of images under any rule, finding their overlaps only once."""

from functools import cached_property
from typing import Any

import numpy as np

from detect_eval import progress
from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.checked_classes import NO_EXCUSE
from detect_eval.data.plan import Paired
from detect_eval.kernels.assign import Edges
from detect_eval.matching import rules
from detect_eval.matching.outcomes import Outcomes, reaches
from detect_eval.matching.overlaps import OverlapFinder, Overlaps, greatest
from detect_eval.similarity.measure import Similarity


class Matcher:
    def __init__(self, paired: Paired, similarity: Similarity[Any]) -> None:
        self.paired, self.similarity = paired, similarity
        self._cut_from: tuple[Matcher, Bools] | None = None

    def above(self, kept: Bools) -> "Matcher":
        """Of these predictions alone. The others still explain misses."""
        part = Matcher(self.paired.keeping(kept), self.similarity)
        part._cut_from = self, kept
        return part

    def afresh(self) -> "Matcher":
        """The same without what it has found. What the copy finds is freed with the copy."""
        other = Matcher(self.paired, self.similarity)
        other._cut_from = self._cut_from and (self._cut_from[0].afresh(), self._cut_from[1])
        return other

    def pairs(self, among: Bools | None = None, *, rule: str, tau: float, strict: bool) -> Edges:
        """Those that the rule keeps. Predictions that are not ``among`` the chosen are in none."""
        among = None if among is None or among.all() else among
        if rule == "iou" and among is None:
            return self._by_iou
        graph = self._graph if among is None else self._graph.take(np.flatnonzero(among[self._graph.edges.prediction]))
        if rule == "iou":
            return graph.take(rules.by_iou(graph)).edges
        choose = rules.by_score if rule == "score" else rules.most_pairs
        return graph.take(choose(graph, reaches(graph.edges.iou, tau, strict=strict))).edges

    def outcomes(self, among: Bools | None = None, *, rule: str, tau: float, strict: bool) -> Outcomes:
        return Outcomes.of(self.paired, self.pairs(among, rule=rule, tau=tau, strict=strict), self.cover)

    @cached_property
    def finder(self) -> OverlapFinder:
        progress.report("Measuring shapes")
        return OverlapFinder(self.paired, self.similarity)

    @cached_property
    def intersections(self) -> tuple[Overlaps, Floats]:
        finder = self.finder
        progress.report("Matching")
        return finder.intersections()

    @cached_property
    def cover(self) -> Floats:
        """Each prediction's greatest overlap with a region. One that the truth cannot call false has 1."""
        found, _ = self.intersections
        on_region = found.where(self.paired.truth.is_region[found.truth])
        cover = greatest(on_region.prediction, on_region.overlap, len(self.paired.predictions))
        # A shape wholly inside a crowd can fall short of 1 by rounding.
        cover[cover > 1 - 1e-9] = 1
        if (excuse := self.paired.predictions.excuse) is not None:
            cover[excuse != NO_EXCUSE] = 1
        return cover

    def best_dropped(self, least: float) -> Floats:
        """Each object's greatest IoU, from ``least`` up, with a prediction that a cut or ``min_score`` dropped."""
        truth, dropped = self.paired.truth, self.paired.dropped
        if self._cut_from is not None:
            whole, kept = self._cut_from
            found, _ = whole.intersections
            found = found.where(~kept[found.prediction] & (found.overlap >= least))
            return np.maximum(greatest(found.truth, found.overlap, len(truth)), whole.best_dropped(least))
        if dropped is None:
            return np.zeros(len(truth))
        finder = OverlapFinder(Paired(truth, dropped, canvases=self.paired.canvases), self.similarity)
        found = finder.against(dropped.image, least=least)
        return greatest(found.truth, found.overlap, len(truth))

    def reaching(self, least: float, rows: Ints) -> Overlaps:
        """The pairs that overlap so much, of these predictions at any rate, which come image by image."""
        if "intersections" in vars(self) and least >= 0:
            found, _ = self.intersections
            return found.where(found.overlap >= least)
        return self.finder.against(self.paired.predictions.image, least=least, rows=rows)

    @cached_property
    def _graph(self) -> rules.Graph:
        return self.finder.graph(self.intersections[0])

    @cached_property
    def _by_iou(self) -> Edges:
        return self._graph.take(rules.by_iou(self._graph)).edges
