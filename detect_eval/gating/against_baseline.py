"""Holds a run against its baseline, and says how to go on."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from detect_eval.analysis.changes import Changes, borderline_among
from detect_eval.analysis.figures import Figures, figures_of, follows_the_cut, look_up, scale_of
from detect_eval.analysis.identity import ID_DIGITS
from detect_eval.analysis.located import Listed
from detect_eval.analysis.losses import Loss, Losses
from detect_eval.analysis.rescoring import earlier_run
from detect_eval.analysis.snapshot import Snapshot, snapshot_of, snapshot_of_silence
from detect_eval.arrays import Bools
from detect_eval.data.cut import NO_CUT, Cut
from detect_eval.data.keypoints import KEYPOINTS
from detect_eval.data.settings import USUAL_CAP
from detect_eval.errors import InputError, counted, examples, option
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.gating.baseline import Baseline, Spread, other_settings, prefix_at, settings_of, stored
from detect_eval.gating.baseline_cut import other_cut
from detect_eval.gating.baseline_reading import UnusableBaselineError, read_baseline
from detect_eval.gating.borderline import Borderline
from detect_eval.gating.checks import FAILED, NOT_JUDGED, Check
from detect_eval.gating.judgement import GateOptions, Judgement
from detect_eval.gating.noise import DEVIATIONS
from detect_eval.gating.tolerances import LOST, Tolerance, check_count, check_figure, default_tolerances
from detect_eval.gating.track_baseline import TrackBaseline
from detect_eval.metrics.cut import AT_THE_CUT
from detect_eval.metrics.following import TRUE_TRACKS
from detect_eval.metrics.metric import why_unscored
from detect_eval.metrics.registry import METRICS
from detect_eval.metrics.tracks import TRACKS

NO_CLASSES_NOW = "Classes counted in the baseline, and are ignored now, as one side no longer has any."

_RETURNS_SOMETHING = "the detector returns something"
_LEAST_GAIN = 0.005
# The settings that poses fill in. A run without predictions cannot show that it is of poses.
_OF_POSES = "geometry", "sigmas", "max_dets"


def earlier_baseline(demands: GateOptions, path: Path) -> tuple[Baseline | TrackBaseline | None, list[str]]:
    """One that cannot be used is an error. For an update it is only a warning."""
    try:
        return read_baseline(path), []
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


def check_fit(run: Evaluation, before: Baseline | TrackBaseline, demands: GateOptions, path: Path) -> list[str]:
    """What keeps a run from being judged is an error. For an update it is only a warning."""
    settings = settings_of(run)
    if run.plan.settings.max_dets is None and _states_no_cap(before):
        settings["max_dets"] = before.settings.get("max_dets", USUAL_CAP)
    if run.options.settings.geometry == "auto" and not len(run.paired.predictions) and not demands.update:
        settings |= {name: before.settings[name] for name in _OF_POSES if name in before.settings}
    differences = "; ".join([*other_settings(before.settings, settings), *other_cut(run, before)])
    if differences and not demands.update:
        raise InputError(
            f"{path} was made with other settings: {differences}. Use the baseline's settings, or keep the new ones "
            f"with {demands.update_flag}."
        )
    warnings = [f"The settings changed: {differences}."] if differences else []
    for what, lack in islice(_lacking(run, before), 1):
        side = run.paired.truth if what == "track ids" and TRUE_TRACKS.why_unmet(run) else run.paired.predictions
        loss = f"The baseline {path} has {what}, and now {lack} ({side.source})."
        if not demands.update:
            raise InputError(f"{loss} Write the {what} again, or accept their loss with {demands.update_flag}.")
        warnings.append(loss)
    return warnings


def _states_no_cap(before: Baseline | TrackBaseline) -> bool:
    """One that does not know which classes were checked has COCO's cap where none was given."""
    digits = before.snapshot.fingerprints if isinstance(before, Baseline) else ()
    knows_checked = len(next(filter(None, digits), "")) > ID_DIGITS
    return before.settings.get("max_dets") in (None, None if knows_checked else USUAL_CAP)


def _lacking(run: Evaluation, before: Baseline | TrackBaseline) -> Iterator[tuple[str, str]]:
    """What the baseline judges by and the run does not have, with the reason."""
    is_of_tracks = isinstance(before, TrackBaseline)
    has_scores = before.has_scores if isinstance(before, Baseline) else "coco.ap" in before.figures
    had_texts = is_of_tracks and "reading.rate" in before.figures and len(run.paired.predictions)
    lacks = {
        "track ids": TRACKS.why_left_out(run) if is_of_tracks else None,
        "scores": why_unscored(run) if has_scores else None,
        "texts": run.plan.why_no_reading if had_texts else None,
    }
    return ((what, lack) for what, lack in lacks.items() if lack)


def held_against(
    run: Evaluation, before: Baseline, demands: GateOptions
) -> tuple[Judgement, tuple[Evaluation, Changes]]:
    """Where an update accepts a run without the baseline's scores, all its predictions count."""
    cut = NO_CUT if why_unscored(run) else before.cut
    if cut != before.cut:
        plain = {name.removeprefix(AT_THE_CUT): value for name, value in before.figures.items()}
        before = replace(before, figures=plain, cut=cut, noise=None)
    run = run.with_cut(cut)
    defaults = default_tolerances(run, cut, by_scores=before.has_scores, stored=before.figures)
    if len(run.paired.predictions) or demands.update:
        now = snapshot_of(run.shown)
    else:
        are_poses = before.settings.get("geometry") == KEYPOINTS
        now = snapshot_of_silence(run.shown, by_text=before.snapshot.by_text, are_poses=are_poses)
        defaults = {name: own for name, own in defaults.items() if name == LOST or name in before.figures}
    figures, changes = figures_of(run, in_fixed_order=True), Changes(before.snapshot, now)
    guarded = demands.guarded(defaults, figures, cut)
    if cut == NO_CUT:
        before = _scored_again(before, run, changes, [name for name in defaults if name in guarded], list(guarded))
        changes = changes if before.snapshot is changes.before else Changes(before.snapshot, changes.after)
    return _judgement(before, run.shown, changes, figures, guarded, demands), (run, changes)


def _scored_again(
    before: Baseline, run: Evaluation, changes: Changes, usual: list[str], guarded: list[str]
) -> Baseline:
    """Its records give the figures that it lacks, and its counts anew if the truth excuses some of its false alarms."""
    names = [name for name in usual if before.has_scores and name not in (LOST, *before.figures)]
    if not (names or run.paired.predictions.excuse is not None) or not (earlier := earlier_run(run, changes)):
        return before
    side = earlier.paired.predictions
    if side.excuse is not None and side.excuse[before.snapshot.decisions.false_alarm[side.position]].any():
        before, names = replace(before, snapshot=snapshot_of(earlier)), [*names, *filter(follows_the_cut, guarded)]
    found = figures_of(earlier, in_fixed_order=True)
    return replace(before, figures={**before.figures, **{name: found.value(name, "") for name in names}})


def _judgement(
    baseline: Baseline,
    run: Evaluation,
    changes: Changes,
    figures: Figures,
    guarded: Mapping[str, tuple[str, Tolerance]],
    demands: GateOptions,
) -> Judgement:
    """The run and its figures are at the baseline's cut. ``guarded`` is what ``guarded_figures`` gives."""
    noise, losses = baseline.noise, Losses(run, changes)
    borderline = Borderline(run, changes, losses, noise) if noise else None
    lost, allowances = losses.listed(borderline.lost if borderline else False), dict(noise.allowances if noise else {})
    checks = _checks(baseline, changes, lost, figures, guarded, allowances)
    fallen = {check.figure: check.value for check in checks if check.status == FAILED and check.figure != LOST}
    # On a small set, one borderline object moves a figure by more than any tolerance.
    if fallen and borderline and (undone := borderline.undone()):
        if changes.truth:
            without = _of_images(snapshot_of(undone.shown), changes.same_truth, baseline.cut)
        else:
            without = figures_of(undone).within({*map(figures.section_of, fallen)})
        for name, value in fallen.items():
            effect = np.nan_to_num(scale_of(name).better * (without.get(name, value) - value))
            allowances[name] = max(allowances.get(name, 0), math.ceil(round(effect * 1e4, 1)) / 1e4)
        checks = _checks(baseline, changes, lost, figures, guarded, allowances)
    checks += check_output(run, len(changes.before.shapes), bool(changes.after.decisions.missed.any()))
    # Looser shapes are worth listing only where they can be why a figure fell.
    fell = any(check.status == FAILED and check.figure not in (LOST, "fp", f"{AT_THE_CUT}fp") for check in checks)
    looser = changes.objects(changes.looser if fell else changes.looser[:0])
    judgement = Judgement(
        checks=tuple(checks),
        not_judged=(*_obstacles(changes, checks), *_unguarded(baseline, run.uncut)),
        lost=lost,
        new_false_alarms=changes.false_alarms(
            gone=False, borderline=borderline.new_false_alarms if borderline else False
        ),
        gained=changes.objects(changes.gained, borderline.gained if borderline else False),
        gone_false_alarms=changes.false_alarms(
            gone=True, borderline=borderline.gone_false_alarms if borderline else False
        ),
        looser=looser[np.argsort(looser.columns["iou_after"] - looser.columns["iou_before"], kind="stable")],
        changed_truth=changes.truth,
    )
    return replace(judgement, advice=advice_on(judgement, noise, demands.update_flag))


def _checks(
    baseline: Baseline,
    changes: Changes,
    lost: Listed[Loss],
    figures: Figures,
    guarded: Mapping[str, tuple[str, Tolerance]],
    allowances: Mapping[str, float],
) -> list[Check]:
    classes, found = [*changes.before.classes, *figures.classes], int(changes.before.decisions.found.sum())

    def checked(before: Mapping[str, float], now: Mapping[str, float], losses: Sequence[Loss]) -> list[Check]:
        def value(values: Mapping[str, float], name: str) -> float | None:
            found = look_up(values, name, classes)
            return found and stored(found)

        return [
            check_count(LOST, len(losses) - borderline_among(losses), borderline_among(losses), found, tolerance)
            if name == LOST
            else check_figure(name, given, tolerance, allowances.get(name, 0), value(before, name), value(now, name))
            for name, (given, tolerance) in guarded.items()
        ]

    means = {name: mean for name, (mean, _) in (baseline.noise.figures if baseline.noise else {}).items()}
    checks = checked({**baseline.figures, **means}, figures.within({*map(figures.section_of, guarded)}), lost)
    if not changes.truth:
        return checks
    # What the unchanged images cannot judge is still shown, for all images, so that an update hides no fall.
    checks = [replace(check, status=NOT_JUDGED) for check in checks]
    if not changes.same_truth.any():
        return checks
    before = _of_images(changes.before, changes.same_truth_before, baseline.cut)
    now = _of_images(changes.after, changes.same_truth, baseline.cut)
    unchanged = zip(checked(before, now, lost[lost.columns["judged"]]), checks, strict=True)
    return [whole if check.status == NOT_JUDGED else check for check, whole in unchanged]


def _of_images(run: Snapshot, images: Bools, cut: Cut) -> dict[str, float]:
    return {prefix_at(cut) + name: value for name, value in run.figures(images).items()}


def scoring_changes(changes: Changes) -> list[str]:
    """What the predictions have changed in how they are scored, which could make a worse run look better."""
    before, after = changes.before, changes.after
    if not (len(before.shapes) and len(after.shapes)):
        return []
    reasons = []
    if before.by_class and not after.by_class and len(before.classes) > 1:
        reasons.append(NO_CLASSES_NOW)
    if before.by_text != after.by_text:
        then, now = ("texts alone", "shapes") if before.by_text else ("shapes", "texts alone")
        reasons.append(f"The baseline matched by {then}, and this run by {now}.")
    elif before.by_outline != after.by_outline:
        then, now = ("outlines", "boxes") if before.by_outline else ("boxes", "outlines")
        reasons.append(
            f"The baseline scored the truth by its {then}, and this run by its {now}. A baseline that is made with "
            f"{option('geometry')} scores every run alike."
        )
    return reasons


def check_output(run: Evaluation, earlier: int, misses: bool) -> list[Check]:
    """A detector that has gone silent fails under any tolerance."""
    if len(run.uncut.paired.predictions) or not earlier or not misses:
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


def _unguarded(baseline: Baseline, run: Evaluation) -> Iterator[str]:
    """The figure of the truth's own protocol must not drop out of the checks unsaid."""
    metric = METRICS.get(run.paired.truth.protocol or "")
    if metric and len(run.paired.predictions) and (reason := metric.why_left_out(run)):
        for name in (name for name in metric.tolerances if name in baseline.figures):
            yield f"The baseline has {name}, and this run cannot give it: {reason}."


def advice_on(judgement: Judgement, noise: Spread | None, flag: str, *, has_gains: bool = False) -> str:
    if any(check.rule == _RETURNS_SOMETHING for check in judgement.checks):
        return "Check that the detector ran, and that these are its predictions."
    if judgement.status == FAILED:
        runs = f" and {noise.runs} new runs" if noise and noise.runs > 1 else ""
        return f"If this change is intended, accept it with {flag}{runs}."
    if judgement.status == NOT_JUDGED:
        return f"If that is intended, run with {flag}, and commit the baseline."
    has_gains = has_gains or len(judgement.gained) > borderline_among(judgement.gained) or _rose(judgement, noise)
    gains = ["the gains"] * has_gains
    losses = ["the losses"] if judgement.lost or judgement.worse_tracks else []
    return f"It gained on the baseline: {flag} would lock in {' and '.join(gains + losses)}." if gains else ""


def _rose(judgement: Judgement, noise: Spread | None) -> bool:
    """Whether a figure got better, and by more than noise would make it."""

    def margin(name: str) -> float:
        if noise is None:
            return 0
        spread = max(noise.allowances.get(name, 0), DEVIATIONS * noise.figures.get(name, (0, 0))[1])
        crossings = borderline_among(judgement.gained) + borderline_among(judgement.gone_false_alarms)
        return spread + (_LEAST_GAIN if scale_of(name).most == 1 else crossings)

    return any(
        scale_of(own.figure).better * (own.value - own.baseline) > margin(own.figure) for own in judgement.checks
    )
