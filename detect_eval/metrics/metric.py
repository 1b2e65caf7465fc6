"""What a metric declares, and what it is given to work on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field
from functools import wraps
from typing import Any, Generic, Protocol, TypeVar, cast

import numpy as np

from detect_eval.arrays import Bools, Counts, Floats, Ints
from detect_eval.data.cut import Cut
from detect_eval.data.plan import Paired, Plan
from detect_eval.errors import LeftOutError, counted
from detect_eval.frozen import frozen, frozen_entity
from detect_eval.kernels.assign import Edges
from detect_eval.kernels.runtime import Runtime
from detect_eval.matching.backend import PAIRS, Backend, Rows
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import Decisions, Outcomes
from detect_eval.metrics.section import as_json, figure_at
from detect_eval.text import Report

Value = TypeVar("Value")
Step = TypeVar("Step", bound=Callable[..., Any])
Draws = Counts  # by resample and image, how many times that was drawn
# Gives figures by name, with a row for each resample, and for that of every class a column for each label. Several
# threads may call it at once.
Statistic = Callable[[Draws], Mapping[str, Any]]


class Evaluated(Protocol):
    """An evaluation, as metrics see it. Its tables may lack their shapes, which only the back end can reach."""

    plan: Plan
    paired: Paired
    backend: Backend
    runtime: Runtime
    cache: dict[object, Any]
    slice_by: tuple[str, ...]
    asked: tuple[str, ...]  # the metrics that the user has named
    keeps_details: bool
    cut: Cut  # that of the settings, or of a baseline

    @property
    def uncut(self) -> "Evaluated":
        """The evaluation of all predictions, of which this may have only the sure ones."""

    def above(self, cut: Cut) -> "Evaluated":
        """The evaluation of the predictions that reach a cut, which must not be open."""

    @property
    def metrics(self) -> "Sequence[Metric[Any]]":
        """Those in its JSON."""

    def outcomes(self, rule: str, tau: float, among: Bools | None = None) -> Outcomes:
        """The matching by this rule. Predictions that are not ``among`` the chosen are in no pair."""

    def at(self, tau: float, among: Bools | None = None) -> tuple[Outcomes, Decisions]:
        """The same by the run's own rule."""

    def sample(self, images: Ints) -> Paired:
        """A few images, which must be in rising order, with the box around each shape."""


def once(step: Step) -> Step:
    """For a step that several metrics take. Its value is kept in the evaluation, which is its first argument."""

    @wraps(step)
    def kept(run: Evaluated, *arguments: Any) -> Any:
        key = kept, *arguments
        if key not in run.cache:
            with run.runtime.in_use():
                run.cache[key] = step(run, *arguments)
        return run.cache[key]

    return cast("Step", kept)


@once
def nested(run: Evaluated) -> Outcomes:
    """The matching by IoU, which serves every threshold."""
    return Outcomes.of(run.paired, *run.backend.map("Matching", _nested, (PAIRS, Rows.PREDICTIONS)))


def _nested(matcher: Matcher) -> tuple[Edges, Floats]:
    return matcher.pairs(rule="iou", tau=0, strict=False), matcher.cover


@once
def matched(run: Evaluated) -> tuple[Outcomes, Decisions]:
    """At the run's own threshold."""
    return run.at(run.plan.settings.iou)


@frozen
class Need:
    why_unmet: Callable[[Evaluated], str | None]
    refusal: str  # with the metric's {name}, the {reason}, and the predictions' {source}


@once
def why_unscored(run: Evaluated) -> str | None:
    """No prediction at all is no reason: that scores 0."""
    lacking = int(np.count_nonzero(np.isnan(run.paired.predictions.score)))
    if not lacking:
        return None
    if lacking == len(run.paired.predictions):
        return "the predictions have no scores"
    return f"{counted(lacking, 'prediction has', 'predictions have')} no score"


SCORES = Need(
    why_unscored,
    "{name} needs a score on every prediction, and {reason} ({source}). Add the scores, or judge by sweep.f1_auc, "
    "which needs none.",
)
_SHAPES = Need(
    lambda run: run.plan.shapes.why_by_text,
    "{name} needs shapes, and {reason}. Judge by reading.rate, or by the counts of the texts that match.",
)


@frozen_entity
class Metric(Generic[Value]):
    """A family of figures, which is a section of the JSON. Figures are named by their whole paths."""

    name: str
    compute: Callable[[Evaluated], Value]
    figures: Any = None  # the section's type, whose fields are its figures and have their scales
    needs: Mapping[str, Need] = field(default_factory=dict)  # by the section's name, or the path of a part of it
    needs_truth: Need | None = None  # on what it has, or is scored by
    needs_shapes: bool = True  # or it also serves where only texts are matched
    by_default: bool = True
    is_protocol: bool = False  # a benchmark's way of scoring, which is the default for a truth with its fields
    heeds_excuses: bool = False  # of a protocol: it spares the predictions that the truth cannot call false
    is_expected: bool = True  # of most inputs, so ``left_out`` says why one lacks it
    explains: bool = False  # it says why, not how well, so a baseline holds it only for a tolerance
    headlines: Sequence[str] = ()  # the figures that the summary and the report lead with
    remarks: Callable[[Report], Mapping[str, str]] | None = None  # the summary's lines instead: a remark on each figure
    meanings: Mapping[str, str] = field(default_factory=dict)  # of figures, for a reader of the report
    class_columns: Sequence[str] = ()  # of its ``classes``, for a summary without counts
    ranks_by: str | None = None  # ``compare`` takes the last in the registry that every run has
    tolerances: Mapping[str, float] = field(default_factory=dict)  # by default, against a baseline
    # For intervals. It also gets the name of one figure under ``classes.*.``, to give if that is its own.
    statistic: Callable[[Evaluated, str], Statistic] | None = None
    warnings: Callable[[Evaluated], list[str]] | None = None  # where it is usual, also if it is not asked for
    to_json: Callable[[Evaluated, Value], dict[str, Any]] | None = None  # if that is not its value under its name
    depends_on_order: bool = False  # of the records, where scores tie
    follows_the_cut: bool = False  # it counts each prediction alike, so ``cut`` has it too, and people are shown that
    reads_the_cut: bool = False  # so its value holds for one cut alone
    matches_anew: bool = False  # so no other metric waits for it, and it can run beside them
    has_long_curves: bool = False  # so its value takes memory for each record

    def is_usual_for(self, run: Evaluated) -> bool:
        """Another benchmark's protocol would count as false what such a truth has not checked."""
        if self.name == run.paired.truth.protocol:
            return True
        return self.by_default and not (self.is_protocol and run.paired.predictions.excuse is not None)

    def lead_in(self, report: Report, of_class: str | None = None) -> float | None:
        """The figure that it ranks by, or a class's first."""
        own = None if of_class is None else report[self.name]["classes"].get(of_class, {})
        value: float | None = figure_at(report, str(self.ranks_by)) if own is None else own.get(self.class_columns[0])
        return value

    def why_left_out(self, run: Evaluated) -> str | None:
        return next((reason for _, reason in self._unmet(run)), None)

    def _unmet(self, run: Evaluated) -> Iterator[tuple[str, str]]:
        needs = [_SHAPES if self.needs_shapes else None, self.needs_truth, self.needs.get(self.name)]
        return ((need.refusal, reason) for need in needs if need and (reason := need.why_unmet(run)))

    def check(self, run: Evaluated) -> None:
        for refusal, reason in self._unmet(run):
            raise LeftOutError(refusal.format(name=self.name, reason=reason, source=run.paired.predictions.source))

    def of(self, run: Evaluated) -> Value:
        key = self.name, self.reads_the_cut and run.cut
        if (value := run.cache.get(key)) is None:
            self.check(run)
            with run.runtime.in_use():
                value = run.cache[key] = self.compute(run)
        return cast("Value", value)

    def report(self, run: Evaluated) -> dict[str, Any]:
        if (report := run.cache.get((self.name, "json"))) is None:
            report = self.to_json(run, self.of(run)) if self.to_json else {self.name: as_json(self.of(run))}
            if self.has_long_curves and not run.keeps_details:
                run.cache[self.name, "json"] = report
                run.cache.pop((self.name, False), None)
        return report
