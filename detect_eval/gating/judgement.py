"""What a gate asks of a run, and what it finds."""

import os
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from detect_eval.analysis.changes import Change, TruthChange
from detect_eval.analysis.figures import Figures
from detect_eval.analysis.located import Listed
from detect_eval.analysis.losses import Loss
from detect_eval.data.bounds import Limit
from detect_eval.data.cut import Cut
from detect_eval.errors import InputError, Spell, option, quote
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.gating.checks import ACCEPTED, FAILED, NOT_JUDGED, PASSED, Check
from detect_eval.gating.rules import parse_rules
from detect_eval.gating.tolerances import OF_EACH_TRACK, Tolerance, at_cut, guarded_figures, on_tracks, parse_tolerances
from detect_eval.gating.track_changes import TrackChange
from detect_eval.metrics.section import PYTHON_ONLY, Section


@dataclass(frozen=True)
class GateOptions:
    """What a gate asks of a run. Made before the run is read, so that a mistake is told at once."""

    rules: tuple[Limit, ...]
    baseline: Path | None
    tolerances: Mapping[str, Tolerance]  # those that were given; the defaults depend on the baseline
    update: bool
    update_flag: str  # how this user asks for an update
    force: bool

    @staticmethod
    def of(
        require: object, baseline: Any, tolerance: object, update: bool, *, force: bool = False, update_flag: str = ""
    ) -> "GateOptions":
        rules, tolerances = parse_rules(require), parse_tolerances(tolerance)
        update_flag, add_one = update_flag or option("update", True), option("baseline", "FILE")
        if baseline == "" or not isinstance(baseline, str | os.PathLike | None):
            raise InputError(f"{option('baseline')} is {quote(baseline)}. Give the path of a file.")
        if baseline is None and (update or tolerances):
            raise InputError(f"{update_flag if update else option('tolerance')} needs a baseline. Add {add_one}.")
        if baseline is None and not rules:
            raise nothing_to_check(add_one)
        path = None if baseline is None else Path(baseline)
        return GateOptions(rules, path, tolerances, bool(update), update_flag, bool(force))

    def guarded(
        self, defaults: Mapping[str, Tolerance], figures: Figures, cut: Cut
    ) -> dict[str, tuple[str, Tolerance]]:
        """Each figure that a baseline with this cut guards, as ``guarded_figures`` gives them."""
        return self._unless_idle(guarded_figures({**defaults, **at_cut(self.tolerances, cut)}, figures))

    def guarded_on_tracks(
        self, run: Evaluation, figures: Figures, stored: Container[str] = ()
    ) -> dict[str, tuple[str, Tolerance]]:
        return self._unless_idle(guarded_figures(on_tracks(run, self.tolerances, stored), figures, OF_EACH_TRACK))

    def _unless_idle(self, guarded: dict[str, tuple[str, Tolerance]]) -> dict[str, tuple[str, Tolerance]]:
        if not guarded and not self.rules:
            raise nothing_to_check("a tolerance that is not off")
        return guarded


def nothing_to_check(cure: str) -> InputError:
    example = option("require", "'recall>=0.85'")
    return InputError(f"The gate has nothing to check. Give a rule, such as {example}, or {cure}.")


@dataclass(frozen=True)
class Judgement(Section):
    checks: tuple[Check, ...] = ()
    not_judged: tuple[str, ...] = ()  # the reasons
    lost: Sequence[Loss] = ()
    new_false_alarms: Sequence[Change] = ()
    gained: Sequence[Change] = ()
    gone_false_alarms: Sequence[Change] = ()
    looser: Sequence[Change] = ()
    changed_truth: tuple[TruthChange, ...] = ()
    updated: bool = False
    advice: str = ""
    warnings: tuple[str, ...] = ()
    _measure: str = field(default="IoU", repr=False, compare=False, metadata=PYTHON_ONLY)  # of its pairs
    worse_tracks: Sequence[TrackChange] = field(default=(), kw_only=True)
    _is_of_tracks: bool = field(default=False, kw_only=True, repr=False, compare=False, metadata=PYTHON_ONLY)

    @property
    def status(self) -> str:
        """One of "passed", "failed" and "not_judged". A failure counts even where something else is not judged."""
        if any(check.status == FAILED for check in self.checks):
            return FAILED
        return NOT_JUDGED if self.not_judged else PASSED

    @property
    def passed(self) -> bool:
        return self.status == PASSED


def reworded(judgement: Judgement, spell: Spell) -> Judgement:
    reasons, warnings = tuple(map(spell, judgement.not_judged)), tuple(map(spell, judgement.warnings))
    return replace(judgement, not_judged=reasons, advice=spell(judgement.advice), warnings=warnings)


def with_tuples(judgement: Judgement) -> Judgement:
    """With an object for each change, as Python and JSON are given them."""
    tuples: dict[str, Any] = {name: tuple(own) for name, own in vars(judgement).items() if isinstance(own, Listed)}
    return replace(judgement, **tuples)


def accepted(judgement: Judgement) -> Judgement:
    """The same, once the run has become the baseline."""
    checks = [
        replace(check, status=ACCEPTED) if check.status == FAILED else check
        for check in judgement.checks
        if check.expected
    ]
    return replace(judgement, checks=tuple(checks), not_judged=(), updated=True)
