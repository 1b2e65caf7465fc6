"""What the report is given of one run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detect_eval.analysis.changes import Changes
from detect_eval.arrays import Ints
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.matching.error_kinds import ErrorKinds
from detect_eval.matching.outcomes import Decisions, Outcomes
from detect_eval.metrics.confusion import cells_of
from detect_eval.metrics.findings import Finding
from detect_eval.render.tables import Listing
from detect_eval.text import Report

NO_CELL = -1


@dataclass(frozen=True)
class Explorable:
    """What the sliders and the gallery need."""

    evaluation: Evaluation  # at the cut
    outcomes: Outcomes
    decisions: Decisions
    kinds: ErrorKinds
    worst_first: Ints
    best_score: float | None
    changes: Changes | None

    @cached_property
    def cells(self) -> Ints:
        """The cell of the confusion matrix, of each object and then of each prediction, as ``cell`` numbers it."""
        objects, side = self.outcomes.objects, self.outcomes.predictions
        others = cells_of(self.outcomes, self.decisions, self.kinds)
        counted = np.append(~objects.ignored, self.decisions.correct | self.decisions.false_alarm)
        rows, columns = np.append(objects.label, others.of_predictions), np.append(others.of_objects, side.label)
        return np.where(counted, self.cell(rows, columns), NO_CELL)

    @cached_property
    def labels(self) -> dict[str, int]:
        return {ref.text: label for label, ref in enumerate(self.evaluation.paired.truth.classes)}

    def cell(self, row: Ints, column: Ints) -> Ints:
        """From two labels, with -1 for the background."""
        return (row + 1) * (max(len(self.labels), 1) + 1) + column + 1


@dataclass(frozen=True)
class Verdict:
    """Of a gate, or of a comparison."""

    headline: str
    remarks: Sequence[str]
    listings: Sequence[Listing]
    status: str = ""


@dataclass(frozen=True)
class Run:
    report: Report  # as it is shown, with the sections that only the report asks for
    sources: tuple[str, str]
    cut: str  # in words, or empty
    findings: Sequence[Finding]
    explorable: Explorable | None  # None from a cluster
    verdict: Verdict | None = None
