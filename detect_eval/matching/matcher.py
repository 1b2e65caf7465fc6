"""Matches two paired tables under any rule, finding their overlaps only once."""

from functools import cached_property

import numpy as np

from detect_eval import progress
from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.plan import Paired
from detect_eval.errors import counted, examples
from detect_eval.matching import rules
from detect_eval.matching.outcomes import NO_PARTNER, ObjectOutcomes, Outcomes, PredictionOutcomes, reaches
from detect_eval.matching.overlaps import OverlapFinder, Overlaps


class Matcher:
    def __init__(self, paired: Paired) -> None:
        self.paired = paired

    @cached_property
    def nested(self) -> Outcomes:
        """The matching by IoU, which serves every threshold."""
        return self._outcomes(self._graph, rules.by_iou(self._graph))

    def under(self, rule: str, tau: float, *, strict: bool, among: Bools | None = None) -> Outcomes:
        """The matching by this rule. Predictions that are not ``among`` the chosen get no partner."""
        graph = self._graph
        if among is not None and not among.all():
            graph = graph.take(np.flatnonzero(among[graph.edges.prediction]))
        if rule == "iou":
            return self.nested if graph is self._graph else self._outcomes(graph, rules.by_iou(graph))
        choose = rules.by_score if rule == "score" else rules.most_pairs
        return self._outcomes(graph, choose(graph, reaches(graph.edges.iou, tau, strict=strict)))

    def shape_warnings(self) -> list[str]:
        warnings = []
        for table, prepared, side in (
            (self.paired.truth, self.finder.truth_shapes, "truth"),
            (self.paired.predictions, self.finder.predicted_shapes, "predictions"),
        ):
            for chosen, message in (
                (prepared.repaired, "Repaired {} in the {} whose outline crosses itself (in {}). Every lobe is kept."),
                (prepared.area == 0, "Found {} of no area in the {} (in {}): counted, but never matched."),
            ):
                if chosen.any():
                    shapes = counted(int(chosen.sum()), "shape")
                    warnings.append(message.format(shapes, side, examples(table.image_names(chosen))))
        return warnings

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

    @cached_property
    def _cover(self) -> Floats:
        return self.finder.cover(self.overlaps)

    def _outcomes(self, graph: rules.Graph, kept: Ints) -> Outcomes:
        truth, predictions = self.paired.truth, self.paired.predictions
        ours, theirs, iou = graph.edges.truth[kept], graph.edges.prediction[kept], graph.edges.iou[kept]

        def columns(count: int, rows: Ints, partners: Ints) -> tuple[Floats, Ints]:
            matched_iou, partner = np.zeros(count), np.full(count, NO_PARTNER)
            matched_iou[rows], partner[rows] = iou, partners
            return matched_iou, partner

        of_objects = columns(len(truth), ours, predictions.position[theirs])
        of_predictions = columns(len(predictions), theirs, truth.position[ours])
        return Outcomes(
            ObjectOutcomes(truth.image, truth.label, *of_objects, ignored=truth.is_region),
            PredictionOutcomes(predictions.image, predictions.label, *of_predictions, self._cover, predictions.score),
        )
