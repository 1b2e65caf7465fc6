"""Judges an evaluation by rules, and against a baseline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from detect_eval.analysis.changes import Changes
from detect_eval.analysis.figures import Figures, figures_of
from detect_eval.analysis.rescoring import earlier_run
from detect_eval.analysis.snapshot import snapshot_of
from detect_eval.data.cut import NO_CUT, Cut
from detect_eval.data.relative_paths import RelativePaths
from detect_eval.disk import write_atomically
from detect_eval.errors import InputError, as_flags, counted
from detect_eval.evaluation.classifier import ClassifierEvaluation
from detect_eval.evaluation.evaluation import NO_SHAPES, Evaluation
from detect_eval.evaluation.report import report_of, warnings_of
from detect_eval.formats.overwriting import refuse_to_overwrite
from detect_eval.gating.baseline import Baseline, other_settings
from detect_eval.gating.baseline_cut import cut_asked_for, cut_to_store, other_cut
from detect_eval.gating.baseline_reading import UnusableBaselineError, read_baseline
from detect_eval.gating.baseline_writing import baseline_text
from detect_eval.gating.checks import FAILED, NOT_JUDGED, PASSED, Check
from detect_eval.gating.judgement import (
    GateOptions,
    Judgement,
    accepted,
    held_against,
    nothing_to_check,
    reworded,
    scoring_changes,
)
from detect_eval.gating.noise import noise_of
from detect_eval.gating.refusals import refuse_idle_gate, refuse_unlike_runs
from detect_eval.gating.rules import check_rules
from detect_eval.gating.steady_records import steady_records
from detect_eval.gating.tolerances import LOST, Tolerance, at_cut, default_tolerances, guarded_figures
from detect_eval.metrics.counts import COUNTS
from detect_eval.metrics.cut import AT_THE_CUT
from detect_eval.metrics.metric import SCORES, why_unscored
from detect_eval.metrics.registry import METRICS
from detect_eval.metrics.section import FORMAT_VERSION

_ENOUGH_RUNS = 5


@dataclass(frozen=True)
class Gated:
    judgement: Judgement
    run: Evaluation | ClassifierEvaluation | None = None  # None if the input could not be evaluated
    compared: Evaluation | None = None  # the same at the cut of the baseline that it was held against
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


def judge(runs: Sequence[Evaluation | ClassifierEvaluation], demands: GateOptions) -> Gated:
    """An update learns from several runs together. Otherwise each is judged, and the worst stands for them."""
    detectors = [run for run in runs if isinstance(run, Evaluation)]
    for run in detectors:
        refuse_idle_gate(run, demands.rules)
    if demands.baseline is None:
        each = [_gated(run, check_rules(demands.rules, figures_of(run)), Judgement()) for run in runs]
    elif len(detectors) < len(runs):
        raise InputError("A baseline holds a detector's objects. Judge a classifier by rules alone.")
    elif not all(run.has_shapes for run in detectors):
        raise InputError(NO_SHAPES)
    else:
        with detectors[0].runtime.in_use():
            if demands.update:
                each = [_updated(detectors, demands, demands.baseline)]
            else:
                each = [_against_baseline(run, demands, demands.baseline) for run in detectors]
    statuses = [gated.judgement.status for gated in each]
    place = statuses.index(min(statuses, key=(FAILED, NOT_JUDGED, PASSED).index))
    worst, passes = each[place], statuses.count(PASSED)
    if len(each) > 1:
        source = f" ({worst.run.sources[1]})" if isinstance(worst.run, Evaluation) else ""
        advice = f"{passes} of {len(each)} runs passed, and this is run {place + 1}{source}. {worst.judgement.advice}"
        worst = replace(worst, judgement=replace(worst.judgement, advice=advice.rstrip()))
    files = (*(file for run in detectors for file in run.files), *filter(None, [demands.baseline]))
    return replace(worst, files=tuple(map(str, files)))


def _gated(
    run: Evaluation | ClassifierEvaluation,
    rules: Sequence[Check],
    judgement: Judgement,
    comparison: tuple[Evaluation, Changes] | None = None,
) -> Gated:
    warnings = warnings_of(run) if isinstance(run, Evaluation) else run.examples.warnings
    judgement = replace(judgement, checks=(*rules, *judgement.checks), warnings=(*warnings, *judgement.warnings))
    return Gated(judgement, run, *(comparison or ()))


def _at(run: Evaluation, cut: Cut) -> Evaluation:
    """Against a baseline without a cut, ``cut.*`` is still there for rules."""
    return run if cut == NO_CUT else run.with_cut(cut)


def _breaks(rules: Sequence[Check]) -> bool:
    return any(check.status == FAILED for check in rules)


def _against_baseline(run: Evaluation, demands: GateOptions, path: Path) -> Gated:
    before, _ = _earlier_baseline(run, demands, path)
    assert before is not None  # or it has raised
    run = _at(run, before.cut)
    rules = check_rules(demands.rules, figures_of(run))
    judgement, comparison = _compared(run, before, demands)
    # An update would not help against a rule.
    return _gated(run, rules, replace(judgement, advice="") if _breaks(rules) else judgement, comparison)


def _compared(run: Evaluation, before: Baseline, demands: GateOptions) -> tuple[Judgement, tuple[Evaluation, Changes]]:
    """Where an update accepts a run without the baseline's scores, all its predictions count."""
    cut = NO_CUT if why_unscored(run) else before.cut
    if cut != before.cut:
        plain = {name.removeprefix(AT_THE_CUT): value for name, value in before.figures.items()}
        before = replace(before, figures=plain, cut=cut, noise=None)
    run = run.with_cut(cut)
    snapshot = snapshot_of(run.shown)
    figures, changes = figures_of(run, ties_as_in=snapshot), Changes(before.snapshot, snapshot)
    defaults = _defaults(run, cut, by_scores=before.has_scores)
    guarded = _guarded(defaults, figures, cut, demands)
    # A baseline of format 1 that was made with fewer metrics still has the records that give them.
    lacking = [name for name in defaults if name in guarded and name not in (LOST, *before.figures)]
    if before.has_scores and cut == NO_CUT and lacking and (earlier := earlier_run(run, changes)):
        found = figures_of(earlier, ties_as_in=snapshot)
        before = replace(before, figures={**before.figures, **{name: found.value(name, "") for name in lacking}})
    return held_against(before, run.shown, changes, figures, guarded, demands), (run, changes)


def _defaults(run: Evaluation, cut: Cut, *, by_scores: bool) -> dict[str, Tolerance]:
    usable = [own for own in METRICS.values() if (own.by_default or own in run.metrics) and not own.why_left_out(run)]
    return at_cut(default_tolerances(own for own in usable if by_scores or own.needs.get(own.name) is not SCORES), cut)


def _guarded(
    defaults: Mapping[str, Tolerance], figures: Figures, cut: Cut, demands: GateOptions
) -> dict[str, tuple[str, Tolerance]]:
    guarded = guarded_figures({**defaults, **at_cut(demands.tolerances, cut)}, figures)
    if not guarded and not demands.rules:
        raise nothing_to_check("a tolerance that is not off")
    return guarded


def _updated(runs: Sequence[Evaluation], demands: GateOptions, path: Path) -> Gated:
    refuse_unlike_runs(runs)
    refuse_to_overwrite(path, [file for run in runs for file in run.files])
    before, warnings = _earlier_baseline(runs[0], demands, path)
    asked, cut = cut_asked_for(runs[0], before), cut_to_store(runs, before)
    runs = [_at(run, cut) for run in runs]
    rules = [check_rules(demands.rules, figures_of(run)) for run in runs]
    # A baseline that breaks a rule would fail from the start.
    for run, checks in zip(runs, rules, strict=True):
        if _breaks(checks):
            which = f" in {run.sources[1]}" * (len(runs) > 1)
            return _gated(run, checks, Judgement(advice=f"{path} was not written, as a rule fails{which}."))

    judgement, comparison = (Judgement(), None) if before is None else _compared(runs[0], before, demands)
    warnings += scoring_changes(comparison[1]) if comparison else []
    baseline = _baseline_of(runs, asked, cut, demands)
    text = baseline_text(baseline, steady_records(before, baseline) if before else None).encode()
    if before is not None and path.read_bytes().replace(b"\r\n", b"\n") == text:
        advice = f"The baseline {path} is up to date."
    else:
        write_atomically(path, text)
        advice = " ".join([f"Wrote the baseline {path}. Commit it.", *_what_it_holds(baseline, before)])
    return _gated(runs[0], rules[0], replace(accepted(judgement), advice=advice, warnings=tuple(warnings)), comparison)


def _baseline_of(runs: Sequence[Evaluation], asked: Cut, cut: Cut, demands: GateOptions) -> Baseline:
    """It has the records and the figures of the first run."""
    runs = [run.with_cut(cut) for run in runs]
    first, snapshots = runs[0], [snapshot_of(run.shown) for run in runs]
    figures = [figures_of(run, ties_as_in=snapshot) for run, snapshot in zip(runs, snapshots, strict=True)]
    has_scores = first.paired.predictions.has_scores
    defaults = _defaults(first, cut, by_scores=has_scores)
    guarded = _guarded(defaults, figures[0], cut, demands)
    usual = [metric.name for metric in first.metrics if metric.figures and not metric.explains and metric is not COUNTS]
    names = [*at_cut(dict.fromkeys(usual, Tolerance(0)), cut), *defaults, *guarded]
    sections = dict.fromkeys(["inputs", *(figures[0].section_of(name) for name in names if name != LOST)])
    values = [own.within(sections) for own in figures]
    noise = noise_of(runs, cut, snapshots, values, [*defaults][1:]) if has_scores or len(runs) > 1 else None
    return Baseline(first.plan.settings.to_dict() | {"cut": asked.to_json()}, values[0], snapshots[0], cut, noise)


def _what_it_holds(baseline: Baseline, before: Baseline | None) -> Iterator[str]:
    if baseline.cut != NO_CUT:
        moved = f", and no longer at {before.cut}" if before and before.cut not in (NO_CUT, baseline.cut) else ""
        yield f"Later runs are judged at the cut {baseline.cut}{moved}."
    if (noise := baseline.noise) is not None:
        found = counted(int(baseline.snapshot.decisions.found.sum()), "find")
        yield f"From {counted(noise.runs, 'run')}, {noise.borderline.sum():,} of its {found} count as borderline."
        if noise.runs > 1 and noise.allowances:
            amounts = ", ".join(f"{amount:g} in {name}" for name, amount in noise.allowances.items())
            yield f"It allows for a noise of {amounts}."
        if 1 < noise.runs < _ENOUGH_RUNS:
            yield f"So few runs leave the figures wide bounds: give {_ENOUGH_RUNS} or more."


def _earlier_baseline(run: Evaluation, demands: GateOptions, path: Path) -> tuple[Baseline | None, list[str]]:
    """What keeps a run from being judged is an error. For an update it is only a warning."""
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
    differences = "; ".join([*other_settings(before.settings, run.plan.settings.to_dict()), *other_cut(run, before)])
    if differences and not demands.update:
        raise InputError(
            f"{path} was made with other settings: {differences}. Use the baseline's settings, or keep the new ones "
            f"with {demands.update_flag}."
        )
    warnings = [f"The settings changed: {differences}."] if differences else []
    if before.has_scores and (unscored := why_unscored(run)):
        loss = f"The baseline {path} has scores, and now {unscored} ({run.paired.predictions.source})."
        if not demands.update:
            raise InputError(f"{loss} Write the scores again, or accept their loss with {demands.update_flag}.")
        warnings.append(loss)
    return before, warnings
