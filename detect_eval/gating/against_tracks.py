"""Holds a tracker's run against a baseline of tracks."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from detect_eval.analysis.changes import TruthChange
from detect_eval.analysis.figures import figures_of, look_up
from detect_eval.analysis.identity import track_fingerprints
from detect_eval.errors import counted, examples, quote
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.gating.against_baseline import NO_CLASSES_NOW, advice_on, check_output
from detect_eval.gating.baseline import stored
from detect_eval.gating.checks import FAILED, NOT_JUDGED, Check
from detect_eval.gating.judgement import GateOptions, Judgement
from detect_eval.gating.tolerances import FALSE_BOXES, LOST, NEW_BREAKS, NEW_SWITCHES, check_count, check_figure
from detect_eval.gating.track_baseline import TrackBaseline
from detect_eval.gating.track_changes import TrackChanges

_TOTALS = {LOST: "tracks.tp", NEW_SWITCHES: "tracks.id_switches", NEW_BREAKS: "tracks.fragmentations"}
_OF_SEQUENCES = "tracks.sequences."


def held_against_tracks(run: Evaluation, before: TrackBaseline, demands: GateOptions) -> Judgement:
    before = _renamed(before, run)
    figures, changes, noise = figures_of(run, in_fixed_order=True), TrackChanges(before, run), before.noise
    guarded = demands.guarded_on_tracks(run, figures, before.figures)
    now = figures.within({"tracks", *(figures.section_of(name) for name in guarded if name not in _TOTALS)})
    then = {**before.figures, **{name: mean for name, (mean, _) in (noise.figures if noise else {}).items()}}
    allowances, changed = _allowances(before, changes), changes.changed_sequences
    unchanged = [name for name in before.sequences if name not in changed]
    if changed and unchanged:  # their false alarms can still be judged
        then, now = (
            own | {FALSE_BOXES: sum(own[f"{_OF_SEQUENCES}{name}.fp"] for name in unchanged)} for own in (then, now)
        )

    def check(name: str) -> Check:
        given, tolerance = guarded[name]
        if name in _TOTALS:
            counts = changes.counting[name], changes.borderline[name], before.figures[_TOTALS[name]]
            return check_count(name, *counts, tolerance, allowances.get(name, 0))
        values = ((found := look_up(own, name, figures.classes)) and stored(found) for own in (then, now))
        own = check_figure(name, given, tolerance, allowances.get(name, 0), *values)
        is_comparable = name.rpartition(".")[0].removeprefix(_OF_SEQUENCES) in unchanged or (
            name == FALSE_BOXES and unchanged
        )
        return replace(own, status=NOT_JUDGED) if changed and not is_comparable else own

    checks = [
        *map(check, guarded),
        *check_output(run, int(before.figures.get("inputs.pred.objects", 0)), bool(now["tracks.fn"])),
    ]
    judgement = Judgement(
        checks=tuple(checks),
        not_judged=tuple(_obstacles(run, before, changes, checks)),
        worse_tracks=tuple(changes.worse),
        changed_truth=tuple(_truth_change(name, before, now) for name in changed),
        _is_of_tracks=True,
    )
    advice = advice_on(judgement, noise, demands.update_flag, has_gains=changes.has_gains)
    if any(own.figure == FALSE_BOXES and own.status == FAILED for own in checks):
        advice = f"{_more_false_alarms(unchanged, before.figures, now)}{advice}"
    return replace(judgement, advice=advice)


def _renamed(before: TrackBaseline, run: Evaluation) -> TrackBaseline:
    """A lone sequence is called after its file, and a copy of that is the same truth."""
    hashes, sequences = track_fingerprints(run)
    if not len(sequences) == len(before.sequences) == 1 or {*hashes} != {own.truth for own in before.tracks.values()}:
        return before
    ((old, regions),), (new,) = before.sequences.items(), sequences
    figures = {name.replace(f".sequences.{old}.", f".sequences.{new}."): own for name, own in before.figures.items()}
    tracks = {(new, label, track): own for (_, label, track), own in before.tracks.items()}
    return replace(before, figures=figures, tracks=tracks, sequences={new: regions})


def _allowances(before: TrackBaseline, changes: TrackChanges) -> dict[str, float]:
    """A box that slips is also a false alarm, and on a small set it moves a figure by more than any tolerance."""
    allowances, slips = dict(before.noise.allowances if before.noise else {}), changes.slips
    share = round(slips / max(sum(own.found for own in before.tracks.values()), 1), 4)
    for name, amount in ((FALSE_BOXES, slips), ("tracks.hota", share), ("tracks.idf1", share)):
        allowances[name] = max(allowances.get(name, 0), amount)
    return allowances


def _more_false_alarms(sequences: list[str], then: Mapping[str, float], now: Mapping[str, float]) -> str:
    rises = {name: now[key] - then.get(key, 0) for name in sequences if (key := f"{_OF_SEQUENCES}{name}.fp") in now}
    worst = sorted((name for name in rises if rises[name] > 0), key=lambda name: -rises[name])[:3]
    return (
        f"The false alarms rose most in {', '.join(f'{quote(name)} (by {rises[name]:,})' for name in worst)}. "
        * bool(worst)
    )


def _truth_change(name: str, before: TrackBaseline, now: Mapping[str, float]) -> TruthChange:
    def counts(figures: Mapping[str, float]) -> dict[str, int] | None:
        keys = {count: f"{_OF_SEQUENCES}{name}.{count}" for count in ("tp", "fp", "fn")}
        return {count: int(figures[key]) for count, key in keys.items()} if figures.keys() >= {*keys.values()} else None

    then, later = counts(before.figures), counts(now)
    return TruthChange(name, "added" if then is None else "removed" if later is None else "edited", then, later)


def _obstacles(run: Evaluation, before: TrackBaseline, changes: TrackChanges, checks: list[Check]) -> Iterator[str]:
    has_predictions = len(run.paired.predictions) and before.figures.get("inputs.pred.objects")
    if (
        has_predictions
        and before.by_class
        and not run.plan.classes.names
        and len({key[1] for key in before.tracks}) > 1
    ):
        yield NO_CLASSES_NOW
    if names := changes.changed_sequences:
        tracks = examples(f"{track} of {sequence}" for sequence, _, track in changes.relabelled)
        where = f"{counted(len(changes.relabelled), 'track')} ({tracks})" if changes.relabelled else "what it ignores"
        yield (
            f"The truth changed in {counted(len(names), 'sequence')} ({examples(names)}), in {where}, so only the "
            "unchanged tracks could be held against the baseline."
        )
    elif unjudged := [check.figure for check in checks if check.status == NOT_JUDGED]:
        yield f"The baseline lacks {examples(unjudged)}."
