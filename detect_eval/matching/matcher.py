"""Matches two paired tables under any rule, finding their overlaps only once."""

from functools import cached_property

import numpy as np

from detect_eval import progress
from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.plan import Paired
from detect_eval.errors import counted, examples
from detect_eval.matching import rules
from detect_eval.matching.outcomes import NO_PARTNER, ObjectOutcomes, Outcomes, PredictionOutcomes, reaches
from detect_eval.matching.overlaps import OverlapFinder


class Matcher:
    def __init__(self, paired: Paired) -> None:
        self.paired = paired

    @cached_property
    def nested(self) -> Outcomes:
        """The matching by IoU, which serves every threshold."""
        return self._outcomes(self._graph, rules.by_iou(self._graph))

    def under(self, rule: str, tau: float, *, strict: bool) -> Outcomes:
        if rule == "iou":
            return self.nested
        choose = rules.by_score if rule == "score" else rules.most_pairs
        return self._outcomes(self._graph, choose(self._graph, reaches(self._graph.edges.iou, tau, strict=strict)))

    def nested_among(self, taking_part: Bools) -> Outcomes:
        """The matching by IoU, if only these predictions had been made."""
        if taking_part.all():
            return self.nested
        graph = self._graph.take(np.flatnonzero(taking_part[self._graph.edges.prediction]))
        return self._outcomes(graph, rules.by_iou(graph))

    def shape_warnings(self) -> list[str]:
        warnings = []
        for table, prepared, side in (
            (self.paired.truth, self._finder.truth_shapes, "truth"),
            (self.paired.predictions, self._finder.predicted_shapes, "predictions"),
        ):
            for chosen, message in (
                (prepared.repaired, "Repaired {} in the {} whose outline crosses itself (in {}). Every lobe is kept."),
                (prepared.solids.area == 0, "Found {} of no area in the {} (in {}): counted, but never matched."),
            ):
                if chosen.any():
                    shapes = counted(int(chosen.sum()), "shape")
                    warnings.append(message.format(shapes, side, examples(table.image_names(chosen))))
        return warnings

    @cached_property
    def _finder(self) -> OverlapFinder:
        progress.report("Measuring shapes")
        return OverlapFinder(self.paired)

    @cached_property
    def _overlaps(self) -> tuple[rules.Graph, Floats]:
        finder = self._finder
        progress.report("Matching")
        return finder.against(self.paired.predictions.image)

    @property
    def _graph(self) -> rules.Graph:
        return self._overlaps[0]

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
            PredictionOutcomes(predictions.image, predictions.label, *of_predictions, cover=self._overlaps[1]),
        )
