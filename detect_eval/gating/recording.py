"""Makes the baseline of one run or of several, and writes it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from detect_eval.analysis.changes import Changes
from detect_eval.analysis.figures import figures_of
from detect_eval.analysis.snapshot import snapshot_of
from detect_eval.data.cut import NO_CUT, Cut
from detect_eval.disk import write_atomically
from detect_eval.errors import counted
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.gating.baseline import TIMES, Baseline
from detect_eval.gating.baseline_cut import cut_asked_for
from detect_eval.gating.baseline_writing import baseline_text, without_times
from detect_eval.gating.judgement import GateOptions
from detect_eval.gating.noise import noise_of, with_steady_reads
from detect_eval.gating.steady_records import steady_records
from detect_eval.gating.tolerances import LOST, default_tolerances, name_at
from detect_eval.metrics.counts import COUNTS

_ENOUGH_RUNS = 5


def record(
    runs: Sequence[Evaluation],
    cut: Cut,
    before: Baseline | None,
    changes: Changes | None,
    demands: GateOptions,
    path: Path,
) -> str:
    """Says what it did. The changes are those of the first run, at the earlier baseline's cut."""
    baseline = _baseline_of(runs, cut_asked_for(runs[0], before), cut, demands)
    text = baseline_text(baseline, steady_records(before, baseline, changes) if before else None).encode()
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
    return Baseline(first.plan.settings.to_dict() | {"cut": asked.to_json()}, values[0], snapshot, cut, noise)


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
