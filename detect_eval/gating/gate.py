"""Judges an evaluation by rules, and against a baseline."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from detect_eval.analysis.changes import Changes
from detect_eval.analysis.figures import figures_of
from detect_eval.analysis.rescoring import earlier_run
from detect_eval.analysis.snapshot import snapshot_of
from detect_eval.data.relative_paths import RelativePaths
from detect_eval.disk import write_atomically
from detect_eval.errors import InputError, as_flags
from detect_eval.evaluation.classifier import ClassifierEvaluation
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.report import report_of, warnings_of
from detect_eval.formats.overwriting import refuse_to_overwrite
from detect_eval.gating.baseline import Baseline, other_settings
from detect_eval.gating.baseline_reading import UnusableBaselineError, read_baseline
from detect_eval.gating.baseline_writing import baseline_text
from detect_eval.gating.checks import FAILED
from detect_eval.gating.judgement import (
    GateOptions,
    Judgement,
    accepted,
    held_against,
    nothing_to_check,
    reworded,
    scoring_changes,
)
from detect_eval.gating.refusals import refuse_idle_gate
from detect_eval.gating.rules import check_rules
from detect_eval.gating.tolerances import LOST, default_tolerances, guarded_figures
from detect_eval.metrics.counts import COUNTS
from detect_eval.metrics.metric import SCORES, why_unscored
from detect_eval.metrics.registry import METRICS
from detect_eval.metrics.section import FORMAT_VERSION
from detect_eval.metrics.sweep import SWEEP


@dataclass(frozen=True)
class Gated:
    judgement: Judgement
    run: Evaluation | ClassifierEvaluation | None = None  # None if the input could not be evaluated
    changes: Changes | None = None
    files: tuple[str, ...] = ()

    @property
    def shareable(self) -> Judgement:
        relative = RelativePaths(self.files)
        return reworded(self.judgement, lambda sentence: relative(as_flags(sentence)))

    def report(self) -> dict[str, Any]:
        status = {"format_version": FORMAT_VERSION, "status": self.judgement.status, "passed": self.judgement.passed}
        report, run = status | self.shareable.to_dict(), self.run
        figures = {} if run is None else report_of(run) if isinstance(run, Evaluation) else run.report()
        return report | {key: value for key, value in figures.items() if key not in report}


def judge(run: Evaluation | ClassifierEvaluation, demands: GateOptions) -> Gated:
    if isinstance(run, Evaluation):
        refuse_idle_gate(run, demands.rules)
    checks = tuple(check_rules(demands.rules, figures_of(run)))
    breaks_a_rule = any(check.status == FAILED for check in checks)
    judgement, changes = Judgement(), None
    if demands.baseline is not None:
        if not isinstance(run, Evaluation):
            raise InputError("A baseline holds a detector's objects. Judge a classifier by rules alone.")
        # A baseline that breaks a rule would fail from the start.
        if breaks_a_rule and demands.update:
            judgement = Judgement(advice=f"{demands.baseline} was not written, as a rule fails.")
        else:
            with run.runtime.in_use():
                judgement, changes = _against_baseline(run, demands, demands.baseline)
    if breaks_a_rule and not demands.update:
        judgement = replace(judgement, advice="")  # an update would not help
    files, warnings = (run.files, warnings_of(run)) if isinstance(run, Evaluation) else ((), run.examples.warnings)
    judgement = replace(judgement, checks=checks + judgement.checks, warnings=(*warnings, *judgement.warnings))
    return Gated(judgement, run, changes, files if demands.baseline is None else (*files, str(demands.baseline)))


def _against_baseline(run: Evaluation, demands: GateOptions, path: Path) -> tuple[Judgement, Changes | None]:
    snapshot = snapshot_of(run)
    figures = figures_of(run, ties_as_in=snapshot)
    before, warnings = _earlier_baseline(run, demands, path)
    had_scores = before is not None and before.snapshot.has_scores
    by_scores = had_scores or (demands.update and snapshot.has_scores)
    usable = [own for own in METRICS.values() if (own.by_default or own in run.metrics) and not own.why_left_out(run)]
    defaults = default_tolerances(own for own in usable if by_scores or own.needs.get(own.name) is not SCORES)
    guarded = guarded_figures({**defaults, **demands.tolerances}, figures)
    if not guarded and not demands.rules:
        raise nothing_to_check("a tolerance that is not off")
    judgement, changes = Judgement(), None
    if before is not None:
        changes = Changes(before.snapshot, snapshot)
        # A baseline that was made with fewer metrics still has the records that give them.
        lacking = [name for name in defaults if name in guarded and name not in (LOST, *before.figures)]
        if had_scores and lacking and (earlier := earlier_run(run, changes)):
            found = figures_of(earlier, ties_as_in=snapshot)
            before = replace(before, figures={**before.figures, **{name: found.value(name, "") for name in lacking}})
        judgement = held_against(before, changes, figures, guarded, demands)
        warnings += scoring_changes(changes)
    if not demands.update:
        return judgement, changes

    usual = [metric.name for metric in run.metrics if metric.figures and not metric.explains]
    sections = [COUNTS.name, SWEEP.name, "inputs", *usual, *map(figures.section_of, guarded)]
    baseline = Baseline(run.plan.settings.to_dict(), figures.within(dict.fromkeys(sections)), snapshot)
    text = baseline_text(baseline).encode()
    if before is not None and path.read_bytes().replace(b"\r\n", b"\n") == text:
        advice = f"The baseline {path} is up to date."
    else:
        write_atomically(path, text)
        advice = f"Wrote the baseline {path}. Commit it."
    return replace(accepted(judgement), advice=advice, warnings=tuple(warnings)), changes


def _earlier_baseline(run: Evaluation, demands: GateOptions, path: Path) -> tuple[Baseline | None, list[str]]:
    """What keeps a run from being judged is an error. For an update it is only a warning."""
    if demands.update:
        refuse_to_overwrite(path, run.files)
    try:
        before = read_baseline(path)
    except UnusableBaselineError as error:
        if demands.update:
            had_contents = path.exists() and path.stat().st_size
            return None, [f"{error.message} So what this update accepts cannot be listed."] if had_contents else []
        cure = "Restore it from version control, or write it anew" if path.exists() else "Check the path, or write it"
        raise InputError(f"{error.message} {cure} with {demands.update_flag}, and commit it.") from None
    except InputError:  # the file is something else
        if demands.update and demands.force:
            return None, []
        raise
    differences = "; ".join(other_settings(before.settings, run.plan.settings.to_dict()))
    if differences and not demands.update:
        raise InputError(
            f"{path} was made with other settings: {differences}. Use the baseline's settings, or keep the new ones "
            f"with {demands.update_flag}."
        )
    warnings = [f"The settings changed: {differences}."] if differences else []
    if before.snapshot.has_scores and (unscored := why_unscored(run)):
        loss = f"The baseline {path} has scores, and now {unscored} ({run.paired.predictions.source})."
        if not demands.update:
            raise InputError(f"{loss} Write the scores again, or accept their loss with {demands.update_flag}.")
        warnings.append(loss)
    return before, warnings
