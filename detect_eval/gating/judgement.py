"""Holds a run against its rules and its baseline, and says how to go on."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from detect_eval.analysis.changes import Change, Changes, TruthChange
from detect_eval.analysis.figures import Figures, look_up, scale_of
from detect_eval.data.bounds import Limit
from detect_eval.errors import InputError, Spell, counted, examples, option, quote
from detect_eval.gating.baseline import Baseline, stored
from detect_eval.gating.checks import ACCEPTED, FAILED, NOT_JUDGED, PASSED, Check
from detect_eval.gating.rules import parse_rules
from detect_eval.gating.tolerances import LOST, check_figure, check_lost, parse_tolerances
from detect_eval.metrics.section import Section

_RETURNS_SOMETHING = "the detector returns something"


@dataclass(frozen=True)
class GateOptions:
    """What a gate asks of a run. Made before the run is read, so that a mistake is told at once."""

    rules: tuple[Limit, ...]
    baseline: Path | None
    tolerances: Mapping[str, float]  # those that were given; the defaults depend on the baseline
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


def nothing_to_check(cure: str) -> InputError:
    example = option("require", "'recall>=0.85'")
    return InputError(f"The gate has nothing to check. Give a rule, such as {example}, or {cure}.")


@dataclass(frozen=True)
class Judgement(Section):
    checks: tuple[Check, ...] = ()
    not_judged: tuple[str, ...] = ()  # the reasons
    lost: tuple[Change, ...] = ()
    new_false_alarms: tuple[Change, ...] = ()
    gained: tuple[Change, ...] = ()
    gone_false_alarms: tuple[Change, ...] = ()
    looser: tuple[Change, ...] = ()
    changed_truth: tuple[TruthChange, ...] = ()
    updated: bool = False
    advice: str = ""
    warnings: tuple[str, ...] = ()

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


def held_against(
    baseline: Baseline,
    changes: Changes,
    figures: Figures,
    guarded: Mapping[str, tuple[str, float]],
    demands: GateOptions,
) -> Judgement:
    """``guarded`` is what ``guarded_figures`` gives."""
    lost = changes.objects(changes.lost)
    classes = [*changes.before.classes, *figures.classes]

    def checked(before: Mapping[str, float], now: Mapping[str, float], losses: int) -> list[Check]:
        def value(values: Mapping[str, float], name: str) -> float | None:
            found = look_up(values, name, classes)
            return found and stored(found)

        return [
            check_lost(losses, allowed)
            if name == LOST
            else check_figure(name, given, allowed, value(before, name), value(now, name))
            for name, (given, allowed) in guarded.items()
        ]

    checks = checked(baseline.figures, figures.within({*map(figures.section_of, guarded)}), len(lost))
    if changes.truth:
        # What the unchanged images cannot judge is still shown, for all images, so that an update hides no fall.
        checks = [replace(check, status=NOT_JUDGED) for check in checks]
        if changes.same_truth.any():
            before, now = changes.before.figures(changes.same_truth_before), changes.after.figures(changes.same_truth)
            unchanged = zip(checked(before, now, sum(change.judged for change in lost)), checks, strict=True)
            checks = [whole if check.status == NOT_JUDGED else check for check, whole in unchanged]
    checks += _check_output(changes)
    # Looser shapes are worth listing only where they can be why a figure fell.
    fell = any(check.status == FAILED and check.figure not in (LOST, "fp") for check in checks)
    looser = changes.objects(changes.looser) if fell else ()
    judgement = Judgement(
        checks=tuple(checks),
        not_judged=tuple(_obstacles(changes, checks)),
        lost=lost,
        new_false_alarms=changes.false_alarms(gone=False),
        gained=changes.objects(changes.gained),
        gone_false_alarms=changes.false_alarms(gone=True),
        looser=tuple(sorted(looser, key=lambda change: change.iou_after - change.iou_before)),
        changed_truth=changes.truth,
    )
    return replace(judgement, advice=_advice(judgement, demands.update_flag))


def accepted(judgement: Judgement) -> Judgement:
    """The same, once the run has become the baseline."""
    checks = [
        replace(check, status=ACCEPTED) if check.status == FAILED else check
        for check in judgement.checks
        if check.expected
    ]
    return replace(judgement, checks=tuple(checks), not_judged=(), updated=True)


def scoring_changes(changes: Changes) -> list[str]:
    """What the predictions have changed in how they are scored, which could make a worse run look better."""
    before, after = changes.before, changes.after
    if not (len(before.shapes) and len(after.shapes)):
        return []
    reasons = []
    if before.by_class and not after.by_class and len(before.classes) > 1:
        reasons.append("Classes counted in the baseline, and are ignored now, as one side no longer has any.")
    if before.by_outline != after.by_outline:
        then, now = ("outlines", "boxes") if before.by_outline else ("boxes", "outlines")
        reasons.append(
            f"The baseline scored the truth by its {then}, and this run by its {now}. A baseline that is made with "
            f"{option('geometry')} scores every run alike."
        )
    return reasons


def _check_output(changes: Changes) -> list[Check]:
    """A detector that has gone silent fails under any tolerance."""
    earlier = len(changes.before.shapes)
    if len(changes.after.shapes) or not earlier or not np.any(changes.after.decisions.missed):
        return []
    return [Check(_RETURNS_SOMETHING, "inputs.pred.objects", FAILED, "at least 1", 0, earlier)]


def _obstacles(changes: Changes, checks: Sequence[Check]) -> list[str]:
    reasons = scoring_changes(changes)
    unjudged = [check.figure for check in checks if check.status == NOT_JUDGED]
    if changes.truth:
        names, others = [change.image for change in changes.truth], int(changes.same_truth.sum())
        judged = f"only the other {counted(others, 'image')}" if others else "none"
        reasons.append(
            f"The truth changed in {counted(len(names), 'image')} ({examples(names)}), so {judged} could be held "
            "against the baseline."
        )
    elif unjudged:
        reasons.append(f"The baseline lacks {examples(unjudged)}.")
    return reasons


def _advice(judgement: Judgement, flag: str) -> str:
    if any(check.rule == _RETURNS_SOMETHING for check in judgement.checks):
        return "Check that the detector ran, and that these are its predictions."
    if judgement.status == FAILED:
        return f"If this change is intended, accept it with {flag}."
    if judgement.status == NOT_JUDGED:
        return f"If that is intended, run with {flag}, and commit the baseline."
    rose = any(scale_of(check.figure).better * (check.value - check.baseline) > 0 for check in judgement.checks)
    gains = ["the gains"] if judgement.gained or rose else []
    losses = ["the losses"] if judgement.lost else []
    return f"It gained on the baseline: {flag} would lock in {' and '.join(gains + losses)}." if gains else ""
