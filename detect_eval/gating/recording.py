"""Makes the baseline of one run or of several, and writes it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from detect_eval.analysis.changes import Changes
from detect_eval.analysis.courses import courses, frames_of, missed_rows
from detect_eval.analysis.figures import figures_of
from detect_eval.analysis.identity import track_fingerprints
from detect_eval.analysis.snapshot import snapshot_of
from detect_eval.data.cut import NO_CUT, Cut
from detect_eval.data.tracks import has_tracks
from detect_eval.disk import write_atomically
from detect_eval.errors import counted, option
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.gating.baseline import TIMES, Baseline, Recorded, settings_of
from detect_eval.gating.baseline_cut import cut_asked_for
from detect_eval.gating.baseline_writing import baseline_text, without_times
from detect_eval.gating.judgement import GateOptions
from detect_eval.gating.noise import noise_of, spread_of, with_steady_reads
from detect_eval.gating.steady_records import steady_records
from detect_eval.gating.tolerances import LOST, OF_EACH_TRACK, default_tolerances, name_at, on_tracks
from detect_eval.gating.track_baseline import TrackBaseline, TrackRecord
from detect_eval.gating.track_events import Events, checksum_text
from detect_eval.gating.track_noise import margins, worst_of
from detect_eval.metrics.counts import COUNTS
from detect_eval.metrics.speed import SPEED
from detect_eval.metrics.tracks import TRACKS

_ENOUGH_RUNS = 5


def is_of_tracks(run: Evaluation, before: Baseline | TrackBaseline | None) -> bool:
    """Whether an update writes a line for each track. A run without predictions cannot show that it is a tracker's."""
    is_a_tracker = has_tracks(run.paired.predictions) or isinstance(before, TrackBaseline)
    return is_a_tracker and TRACKS in run.metrics and not TRACKS.why_left_out(run)


def record(
    runs: Sequence[Evaluation],
    cut: Cut,
    before: Baseline | TrackBaseline | None,
    changes: Changes | None,
    demands: GateOptions,
    path: Path,
) -> str:
    """Says what it did. The changes are those of the first run, at the earlier baseline's cut."""
    asked, steady = cut_asked_for(runs[0], before), None
    if is_of_tracks(runs[0], before):
        baseline: Baseline | TrackBaseline = _tracks_of(runs, asked, demands)
    else:
        baseline = own = _baseline_of(runs, asked, cut, demands)
        steady = steady_records(before, own, changes) if isinstance(before, Baseline) else None
    text = baseline_text(baseline, steady).encode()
    if before is not None:
        earlier = path.read_bytes().replace(b"\r\n", b"\n")
        guards_time = any(name.startswith(TIMES) and own.amount < math.inf for name, own in demands.tolerances.items())
        if earlier == text or (not guards_time and without_times(earlier) == without_times(text)):
            return f"The baseline {path} is up to date."
    write_atomically(path, text)
    return " ".join([f"Wrote the baseline {path}. Commit it.", *_what_it_holds(baseline, before)])


def _baseline_of(runs: Sequence[Evaluation], asked: Cut, cut: Cut, demands: GateOptions) -> Baseline:
    """It has the records and the figures of the first run."""
    runs = [run.with_cut(cut) for run in runs]
    first, snapshots = runs[0], [snapshot_of(run.shown) for run in runs]
    figures = [figures_of(run, in_fixed_order=True) for run in runs]
    has_scores = first.paired.predictions.has_scores
    defaults = default_tolerances(first, cut, by_scores=has_scores)
    guarded = demands.guarded(defaults, figures[0], cut)
    usual = [metric.name for metric in first.metrics if metric.figures and not metric.explains and metric is not COUNTS]
    names = [*(name_at(cut, name) for name in usual), *defaults, *guarded]
    sections = dict.fromkeys(["inputs", *(figures[0].section_of(name) for name in names if name != LOST)])
    values = [own.within(sections) for own in figures]
    of_figures = [name for name in defaults if name != LOST]
    noise = noise_of(runs, cut, snapshots, values, of_figures) if has_scores or len(runs) > 1 else None
    snapshot = replace(snapshots[0], texts=None) if first.plan.why_no_reading else with_steady_reads(snapshots)
    return Baseline(settings_of(first) | {"cut": asked.to_json()}, values[0], snapshot, noise, cut=cut)


def _tracks_of(runs: Sequence[Evaluation], asked: Cut, demands: GateOptions) -> TrackBaseline:
    """It has the tracks and the figures of the first run."""
    first, figures = runs[0], [figures_of(run, in_fixed_order=True) for run in runs]
    guarded = [name for name in demands.guarded_on_tracks(first, figures[0]) if name not in OF_EACH_TRACK]
    usual = [name for name in on_tracks(first, {}, ()) if name not in OF_EACH_TRACK]
    named = [metric.name for metric in first.metrics if metric.figures and metric.name in (*first.asked, SPEED.name)]
    sections = dict.fromkeys(["inputs", *map(figures[0].section_of, (*usual, *guarded, *named))])
    values, (hashes, sequences) = [own.within(sections) for own in figures], track_fingerprints(first)
    worst, allowances = worst_of(runs) if len(runs) > 1 else ({}, {})
    spread = spread_of(values, usual, {}) if len(runs) > 1 else None
    near = margins(first)[-2:] if first.paired.predictions.has_scores else [[0] * len(hashes)] * 2
    tracks = {}
    sums = (checksum_text(frames_of(first, rows).tolist()) for rows in missed_rows(first))
    for (key, own), digits, missed, *counts in zip(courses(first).items(), hashes, sums, *near, strict=True):
        switches, breaks = (Events.of(frames, own.followed) for frames in (own.switches, own.breaks))
        record = TrackRecord(digits, own.boxes, own.found, own.followed, switches, breaks, missed, *counts)
        tracks[key] = record._replace(worst=worst.get(key, ()))
    settings = settings_of(first) | {"cut": asked.to_json()}
    noise = spread and replace(spread, allowances={**allowances, **spread.allowances})
    return TrackBaseline(settings, values[0], bool(first.plan.classes.names), tracks, sequences, noise)


def _what_it_holds(baseline: Baseline | TrackBaseline, before: Recorded | None) -> Iterator[str]:
    if baseline.cut != NO_CUT:
        moved = f", and no longer at {before.cut}" if before and before.cut not in (NO_CUT, baseline.cut) else ""
        yield f"Later runs are judged at the cut {baseline.cut}{moved}."
    if isinstance(baseline, TrackBaseline):
        yield f"It holds {counted(len(baseline.tracks), 'track')} in {counted(len(baseline.sequences), 'sequence')}."
        if isinstance(before, Baseline):
            yield f"To keep a line for each object instead, update with {option('metrics', 'counts')}."
    elif (own := baseline.noise) is not None:
        found = counted(int(baseline.snapshot.decisions.found.sum()), "find")
        yield f"From {counted(own.runs, 'run')}, {own.borderline.sum():,} of its {found} count as borderline."
    if (noise := baseline.noise) is not None and noise.runs > 1:
        if noise.allowances:
            amounts = ", ".join(f"{amount:g} in {name}" for name, amount in noise.allowances.items())
            yield f"It allows for a noise of {amounts}."
        if noise.runs < _ENOUGH_RUNS:
            yield f"So few runs leave the figures wide bounds: give {_ENOUGH_RUNS} or more."
