"""Matches two paired tables under any rule, finding their overlaps only once."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from detect_eval import progress
from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.plan import Paired
from detect_eval.kernels.assign import Edges
from detect_eval.matching import rules
from detect_eval.matching.outcomes import NO_PARTNER, ObjectOutcomes, Outcomes, PredictionOutcomes, reaches
from detect_eval.matching.overlaps import OverlapFinder, Overlaps


class Matching(ABC):
    """Turns pairs into outcomes, wherever the pairs are found."""

    def __init__(self, paired: Paired) -> None:
        self.paired = paired

    @abstractmethod
    def pairs(self, rule: str, tau: float, *, strict: bool, among: Bools | None = None) -> Edges:
        """Those that the rule keeps. Predictions that are not ``among`` the chosen are in none."""

    @abstractmethod
    def cover(self) -> Floats:
        """Each prediction's greatest overlap with a region."""

    @cached_property
    def nested(self) -> Outcomes:
        """The matching by IoU, which serves every threshold."""
        return self._outcomes(self.pairs("iou", 0, strict=False))

    def under(self, rule: str, tau: float, *, strict: bool, among: Bools | None = None) -> Outcomes:
        """The matching by this rule."""
        among = None if among is None or among.all() else among
        if rule == "iou" and among is None:
            return self.nested
        return self._outcomes(self.pairs(rule, tau, strict=strict, among=among))

    @cached_property
    def _cover(self) -> Floats:
        return self.cover()

    def _outcomes(self, pairs: Edges) -> Outcomes:
        truth, predictions = self.paired.truth, self.paired.predictions

        def columns(count: int, rows: Ints, partners: Ints) -> tuple[Floats, Ints]:
            matched_iou, partner = np.zeros(count), np.full(count, NO_PARTNER)
            matched_iou[rows], partner[rows] = pairs.iou, partners
            return matched_iou, partner

        of_objects = columns(len(truth), pairs.truth, predictions.position[pairs.prediction])
        of_predictions = columns(len(predictions), pairs.prediction, truth.position[pairs.truth])
        return Outcomes(
            ObjectOutcomes(truth.image, truth.label, *of_objects, ignored=truth.is_region),
            PredictionOutcomes(predictions.image, predictions.label, *of_predictions, self._cover, predictions.score),
        )


class Matcher(Matching):
    def pairs(self, rule: str, tau: float, *, strict: bool, among: Bools | None = None) -> Edges:
        graph = self._graph if among is None else self._graph.take(np.flatnonzero(among[self._graph.edges.prediction]))
        if rule == "iou":
            return graph.take(rules.by_iou(graph)).edges
        choose = rules.by_score if rule == "score" else rules.most_pairs
        return graph.take(choose(graph, reaches(graph.edges.iou, tau, strict=strict))).edges

    def cover(self) -> Floats:
        return self.finder.cover(self.overlaps)

    @cached_property
    def finder(self) -> OverlapFinder:
        progress.report("Measuring shapes")
        return OverlapFinder(self.paired)

    @cached_property
    def overlaps(self) -> Overlaps:
        finder = self.finder
        progress.report("Matching")
        return finder.against(self.paired.predictions.image)

    def reaching(self, least: float, rows: Ints) -> Overlaps:
        """The pairs that overlap so much, of these predictions at any rate, which come image by image."""
        if "overlaps" in vars(self):
            return self.overlaps.where(self.overlaps.overlap >= least)
        finder = self.finder
        progress.report("Matching")
        return finder.against(self.paired.predictions.image, least=least, rows=rows)

    @cached_property
    def _graph(self) -> rules.Graph:
        return self.finder.graph(self.overlaps)
