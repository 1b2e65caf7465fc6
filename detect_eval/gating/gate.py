"""Judges an evaluation by rules, and against a baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from detect_eval.analysis.changes import Changes
from detect_eval.analysis.figures import figures_of
from detect_eval.data.cut import NO_CUT, Cut
from detect_eval.data.relative_paths import RelativePaths
from detect_eval.errors import InputError, as_flags, option
from detect_eval.evaluation.classifier import ClassifierEvaluation
from detect_eval.evaluation.evaluation import NO_SHAPES, Evaluation
from detect_eval.evaluation.report import report_of, warnings_of
from detect_eval.formats.overwriting import refuse_to_overwrite
from detect_eval.gating.against_baseline import (
    NO_CLASSES_NOW,
    check_fit,
    earlier_baseline,
    held_against,
    scoring_changes,
)
from detect_eval.gating.against_tracks import held_against_tracks
from detect_eval.gating.baseline import Baseline
from detect_eval.gating.baseline_cut import cut_to_store
from detect_eval.gating.checks import FAILED, NOT_JUDGED, PASSED, Check
from detect_eval.gating.judgement import GateOptions, Judgement, accepted, reworded, with_tuples
from detect_eval.gating.recording import is_of_tracks, record
from detect_eval.gating.refusals import refuse_a_stray_run, refuse_idle_gate, refuse_unlike_runs
from detect_eval.gating.rules import check_rules
from detect_eval.gating.track_baseline import TrackBaseline
from detect_eval.metrics.section import FORMAT_VERSION
from detect_eval.metrics.tracks import TRACKS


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
        report, run = status | with_tuples(self.shareable).to_dict(), self.run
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
                before, _ = earlier_baseline(demands, demands.baseline)
                assert before is not None  # or it has raised
                each = [_against_baseline(run, before, demands, demands.baseline) for run in detectors]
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
    if isinstance(run, Evaluation):
        judgement = replace(judgement, _measure=run.similarity.short)
    return Gated(judgement, run, *(comparison or ()))


def _at(run: Evaluation, cut: Cut) -> Evaluation:
    """Against a baseline without a cut, ``cut.*`` is still there for rules."""
    return run if cut == NO_CUT else run.with_cut(cut)


def _breaks(rules: Sequence[Check]) -> bool:
    return any(check.status == FAILED for check in rules)


def _held(
    run: Evaluation, before: Baseline | TrackBaseline | None, demands: GateOptions
) -> tuple[Judgement, tuple[Evaluation, Changes] | None]:
    if isinstance(before, Baseline):
        return held_against(run, before, demands)
    if before is None or TRACKS.why_left_out(run):
        return Judgement(), None
    return held_against_tracks(run, before, demands), None


def _against_baseline(run: Evaluation, before: Baseline | TrackBaseline, demands: GateOptions, path: Path) -> Gated:
    check_fit(run, before, demands, path)
    run = _at(run, before.cut)
    rules = check_rules(demands.rules, figures_of(run))
    judgement, comparison = _held(run, before, demands)
    # An update would not help against a rule.
    return _gated(run, rules, replace(judgement, advice="") if _breaks(rules) else judgement, comparison)


def _updated(runs: Sequence[Evaluation], demands: GateOptions, path: Path) -> Gated:
    refuse_unlike_runs(runs)
    refuse_to_overwrite(path, [file for run in runs for file in run.files])
    before, warnings = earlier_baseline(demands, path)
    warnings += check_fit(runs[0], before, demands, path) if before else []
    cut = NO_CUT if is_of_tracks(runs[0], before) else cut_to_store(runs, before)
    if cut == NO_CUT and is_of_tracks(runs[0], before) and runs[0].plan.settings.cut.states_a_score:
        raise InputError(
            f"A baseline of tracks counts every prediction, so {option('cut')} would have no effect. Drop weak ones "
            f"with {option('min_score', 'S')}, or judge each frame alone with {option('metrics', 'counts')}."
        )
    refuse_a_stray_run(runs, cut)
    runs = [_at(run, cut) for run in runs]
    rules = [check_rules(demands.rules, figures_of(run)) for run in runs]
    # A baseline that breaks a rule would fail from the start.
    for run, checks in zip(runs, rules, strict=True):
        if _breaks(checks):
            which = f" in {run.sources[1]}" * (len(runs) > 1)
            return _gated(run, checks, Judgement(advice=f"{path} was not written, as a rule fails{which}."))

    judgement, comparison = _held(runs[0], before, demands)
    warnings += (
        scoring_changes(comparison[1]) if comparison else [NO_CLASSES_NOW] * (NO_CLASSES_NOW in judgement.not_judged)
    )
    if before and before.noise and len(runs) == 1 < before.noise.runs:
        warnings.append(
            f"{path} knew the detector's noise from {before.noise.runs} runs, and one run cannot show it, so the gate "
            "may now fail by chance. Update it again with as many runs."
        )
    advice = record(runs, cut, before, comparison[1] if comparison else None, demands, path)
    return _gated(runs[0], rules[0], replace(accepted(judgement), advice=advice, warnings=tuple(warnings)), comparison)
