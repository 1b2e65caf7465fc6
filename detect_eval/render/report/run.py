"""What the report is given of one run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from detect_eval.analysis.changes import Change, Changes
from detect_eval.analysis.located import Listed
from detect_eval.arrays import Bools, Ints
from detect_eval.data.cut import NO_CUT, Cut
from detect_eval.data.paths import without_roots
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.report import report_of
from detect_eval.metrics.confusion import cells_of
from detect_eval.metrics.costs import COSTS
from detect_eval.metrics.counts import COUNTS, worst_images
from detect_eval.metrics.cut import parts_of_the_cut
from detect_eval.metrics.errors import error_kinds
from detect_eval.metrics.findings import FINDINGS
from detect_eval.metrics.intervals import INTERVALS
from detect_eval.metrics.metric import matched
from detect_eval.render.at_the_cut import FLATTERING, cut_in_words, is_chosen_here, shown_report
from detect_eval.text import Report, cut_text

NO_CELL = -1


class Card(NamedTuple):
    """A sentence that the page leads with, and the filter of the gallery that shows what it means."""

    sentence: str
    kind: str = ""
    of_class: str = ""
    is_uncut: bool = False  # it is about every prediction


class News(NamedTuple):
    """One of a gate's lists."""

    kind: str  # "lost", "looser", "new" or "gained"
    changes: Listed[Change]
    rows: Ints


@dataclass(frozen=True)
class Run:
    """Rows are those of the objects, and then of the predictions at the cut."""

    shown: Evaluation  # at the cut
    report: Report  # likewise, and with the sections that only the page asks for
    sources: tuple[str, str]
    # What each image and object is called among the runs of a comparison.
    image_ids: Ints
    object_ids: Ints
    cut: str = ""  # in words
    findings: Sequence[Card] = ()
    failures: Sequence[Card] = ()  # of a gate
    leading_images: Sequence[int] = ()  # those that a gate or a comparison wants embedded, the most wanted first
    changes: Changes | None = None
    news: Sequence[News] = ()

    @property
    def is_explorable(self) -> bool:
        return self.shown.can_be_drawn and "tp" in self.report

    @property
    def best_score(self) -> float | None:
        score: float | None = self.report.get("confidence", {}).get("best", {}).get("score")
        return score

    def rounded(self, sentence: str) -> str:
        """With the cuts that it names in fewer digits, which keep the same predictions."""
        cut, scores = self.shown.kept_by, self.shown.uncut.paired.predictions.score
        for score in (self.best_score, cut.score, *dict(cut.named).values()):
            if isinstance(score, float) and str(Cut(score)) in sentence:
                sentence = sentence.replace(str(Cut(score)), cut_text(score, scores))
        return sentence

    @cached_property
    def labels(self) -> dict[str, int]:
        return {ref.text: label for label, ref in enumerate(self.shown.paired.truth.classes)}

    @cached_property
    def image_names(self) -> list[str]:
        return without_roots(self.shown.paired.truth.images.names)

    @cached_property
    def worst_first(self) -> Ints:
        return worst_images(self.shown).image

    @cached_property
    def image(self) -> Ints:
        return np.append(self.shown.paired.truth.image, self.shown.paired.predictions.image)

    @cached_property
    def label(self) -> Ints:
        return np.append(self.shown.paired.truth.label, self.shown.paired.predictions.label)

    @cached_property
    def kind(self) -> Ints:
        """The code of each row's error, negative for a miss, or 0."""
        of_objects, of_predictions, *_ = error_kinds(self.shown)
        return np.append(-of_objects.astype(np.int64), of_predictions)

    @cached_property
    def cells(self) -> Ints:
        """Each row's in the confusion matrix, as ``cell`` numbers it."""
        outcomes, decisions = matched(self.shown)
        objects, side = outcomes.objects, outcomes.predictions
        others = cells_of(outcomes, decisions, error_kinds(self.shown))
        counted: Bools = np.append(~objects.ignored, decisions.correct | decisions.false_alarm)
        rows, columns = np.append(objects.label, others.of_predictions), np.append(others.of_objects, side.label)
        return np.where(counted, self.cell(rows, columns), NO_CELL)

    def cell(self, row: Ints, column: Ints) -> Ints:
        """From two labels, with -1 for the background."""
        return (row + 1) * (max(len(self.labels), 1) + 1) + column + 1


def run_of(
    evaluation: Evaluation,
    sources: tuple[str, str] | None = None,
    *,
    needs_counts: bool = False,
    with_intervals: bool = True,
) -> Run:
    shown, truth = evaluation.shown, evaluation.paired.truth
    # The page has these only as they are at the cut.
    whole = report_of(evaluation, without=() if shown.kept_by == NO_CUT else parts_of_the_cut(shown))
    report = dict(shown_report(whole, shown))
    if (needs_counts or "suspects" in report) and "tp" not in report:  # the pictures need them
        report |= COUNTS.report(shown)
    if shown.can_be_drawn and "tp" in report and not evaluation.options.metrics:
        report |= COSTS.report(shown) | (INTERVALS.report(evaluation) if with_intervals else {})
    sources = sources or (evaluation.relative(evaluation.sources[0]), evaluation.relative(evaluation.sources[1]))
    run = Run(shown, report, sources, np.arange(len(truth.images)), np.arange(len(truth)))
    found = FINDINGS.of(evaluation) if "findings" in report else ()
    return replace(
        run,
        cut="" if shown is evaluation else run.rounded(_about_the_cut(evaluation)),
        findings=[Card(run.rounded(evaluation.shareable(sentence)), kind) for _, sentence, kind in found],
    )


def _about_the_cut(run: Evaluation) -> str:
    caveat = f" {FLATTERING.capitalize()}." * is_chosen_here(run)
    return f"The counts start from the cut: {cut_in_words(run)}. AP takes them all.{caveat}"
