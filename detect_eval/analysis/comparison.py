"""Several runs on one truth, side by side."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from detect_eval.analysis.alignment import Alignment, Find, align
from detect_eval.analysis.courses import track_differences
from detect_eval.analysis.figures import EVERY, figures_of, follows_the_cut, scale_of
from detect_eval.analysis.lead import HeadToHead, Lead, head_to_head, lead_of
from detect_eval.analysis.runs import doubted_likeness, run_called
from detect_eval.analysis.snapshot import snapshot_of
from detect_eval.analysis.trade_off import TradeOff, trade_off
from detect_eval.arrays import Floats, Ints
from detect_eval.data.cut import NO_CUT, Cut
from detect_eval.data.options import checked_count
from detect_eval.data.refs import objects_of
from detect_eval.data.relative_paths import RelativePaths
from detect_eval.errors import InputError, Spell, as_flags, examples, option, quote, refuse_doubts
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.report import report_of, warnings_of
from detect_eval.metrics.cut import AT_THE_CUT, CUT, settled
from detect_eval.metrics.intervals import Interval, Sample, drawn_together, interval_of, resampled, sequences_of
from detect_eval.metrics.registry import METRICS
from detect_eval.metrics.section import EVERY_CLASS, FORMAT_VERSION, as_json
from detect_eval.metrics.speed import SPEED
from detect_eval.metrics.tracks import TRACKS

_LEAST_RESAMPLES = 100


@dataclass(frozen=True, eq=False, repr=False)
class Standings:
    """Each mapping is by the name of a run, in the order that they were given."""

    settings: Mapping[str, Any]
    warnings: tuple[str, ...]
    ranking: tuple[str, ...]  # the best first
    lead: Lead
    head_to_head: HeadToHead
    trade_off: TradeOff | None  # if two runs or more have times
    intervals: Mapping[str, Mapping[str, Interval]]  # by the name of a figure
    differences: Mapping[str, Mapping[str, Interval]]  # each other run minus the reference
    found_alone: Mapping[str, tuple[Find, ...]]


@dataclass(frozen=True)
class Compared:
    runs: Mapping[str, Evaluation]
    standings: Standings
    ranked_by: Mapping[str, float]
    cuts: Mapping[str, Cut]
    alignment: Alignment
    sample: Sample
    # Each run's values in every resample, so that the report can take any as its reference.
    samples: Mapping[str, Mapping[str, Floats]]  # by figure
    class_samples: Mapping[str, Mapping[str, Floats]]  # by class, of the figure of ``head_to_head``

    def value(self, figure: str, run: str) -> float:
        return _value(self.runs[run], self.cuts[run], figure)

    def overview(self, spell: Spell = as_flags) -> dict[str, Any]:
        standings = {name: as_json(value) for name, value in vars(self.standings).items()}
        return {"format_version": FORMAT_VERSION, **standings, "warnings": list(map(spell, self.standings.warnings))}

    def report(self) -> dict[str, Any]:
        runs = {name: report_of(run) for name, run in self.runs.items()}
        return self.overview(self.shareable) | {"runs": runs}

    def shareable(self, sentence: str) -> str:
        return RelativePaths([path for run in self.runs.values() for path in run.files])(as_flags(sentence))


def compare_runs(
    runs: Callable[[], Mapping[str, Evaluation]],
    rank_by: str | None,
    reference: object,
    resamples: int,
    seed: int,
    *,
    as_written: bool,
) -> Compared:
    """The runs are evaluated only once the options have been checked."""
    resamples = checked_count(option("resamples"), resamples, _LEAST_RESAMPLES)
    seed = checked_count(option("seed"), seed, 0)
    if rank_by is not None and (EVERY in str(rank_by) or not scale_of(str(rank_by)).better):
        raise InputError(
            f"{option('rank_by')} is {quote(rank_by)}. Name one figure that can be better or worse, such as f1."
        )
    evaluated = runs()
    chosen = None if reference is None else run_called(str(reference), evaluated)
    cuts = {name: settled(run, run.cut) for name, run in evaluated.items()}
    prefix = AT_THE_CUT * any(cut != NO_CUT for cut in cuts.values())

    def own(figure: str, run: str) -> str:
        return _own(figure, cuts[run]) if prefix else figure

    usable = [metric for metric in METRICS.values() if not any(map(metric.why_left_out, evaluated.values()))]
    shared = [metric for metric in usable if all(metric in run.metrics for run in evaluated.values())]
    expected = [metric for metric in usable if all(map(metric.is_usual_for, evaluated.values())) or metric in shared]
    usual = [metric for metric in expected if metric.ranks_by][-1]
    quality = f"{prefix * usual.follows_the_cut}{usual.ranks_by}"
    rank_by = str(rank_by or quality)
    values = _ranked_values(evaluated, {name: own(rank_by, name) for name in evaluated})
    axes = (quality, rank_by) if rank_by.startswith(f"{SPEED.name}.") else (rank_by, SPEED.headlines[0])
    ranking = _ranking(values, scale_of(rank_by).better)

    metrics = [metric for metric in usable if metric in shared or rank_by.startswith(f"{metric.name}.")]
    of_classes, samples, by_class = _figure_of_classes(rank_by, prefix), {}, {}
    with evaluated[ranking[0]].runtime.in_use():
        snapshots = {name: snapshot_of(run.above(cuts[name])) for name, run in evaluated.items()}
        refuse_doubts(doubted_likeness(evaluated, snapshots), as_written=as_written)
        alignment = align(snapshots)
        places, sample = _drawn_together(evaluated, alignment)
        for name, run in evaluated.items():
            wanted = [*(metric for metric in metrics if metric is not CUT), *[CUT] * (cuts[name] != NO_CUT)]
            classes, images = run.plan.classes.names, (places[alignment.own_images[name]], sample.size)
            drawn = resampled(run, wanted, *images, resamples, seed, name, own(of_classes, name) * bool(classes))
            by_class[name] = dict(zip(classes, drawn.pop(own(of_classes, name)).T, strict=True)) if classes else {}
            in_full = (key for key in drawn if prefix and cuts[name] == NO_CUT and follows_the_cut(key))
            samples[name] = drawn | {prefix + key: drawn[key] for key in in_full}
        leader, rival = ranking[0], ranking[1] if chosen in (None, ranking[0]) else str(chosen)
        pair = snapshots[rival], snapshots[leader]
        tracks = track_differences(evaluated[rival], evaluated[leader]) if TRACKS in metrics else ()
        duel = head_to_head(
            evaluated[leader].above(cuts[leader]), rival, pair, of_classes, (by_class[rival], by_class[leader]), tracks
        )

    reference, warnings = chosen or next(iter(evaluated)), _warnings(evaluated, sample)
    if rank_by not in samples[reference]:
        warnings.append(f"There are no intervals for {quote(rank_by)}, so the ranking may be down to chance.")
    standings = Standings(
        settings={"reference": reference, "rank_by": rank_by, "resamples": resamples, "seed": seed}
        | ({} if sample.unit == "image" else {"sequences": sample.size}),
        warnings=tuple(warnings),
        ranking=ranking,
        lead=lead_of(
            ranking, rank_by, values, {name: its[rank_by] for name, its in samples.items() if rank_by in its}, sample
        ),
        head_to_head=duel,
        trade_off=trade_off(
            *axes, {name: [_value(evaluated[name], cuts[name], axis) for axis in axes] for name in ranking}
        ),
        intervals={name: {key: interval_of(drawn) for key, drawn in its.items()} for name, its in samples.items()},
        differences={
            name: {key: interval_of(its[key] - theirs) for key, theirs in samples[reference].items() if key in its}
            for name, its in samples.items()
            if name != reference
        },
        found_alone=alignment.found_alone,
    )
    return Compared(evaluated, standings, values, cuts, alignment, sample, samples, by_class)


def _ranked_values(runs: Mapping[str, Evaluation], paths: Mapping[str, str]) -> dict[str, float]:
    """From the path that the figure has in each run. A refusal names the runs that lack it, unless all do."""
    figures = {name: figures_of(run) for name, run in runs.items()}
    lacking = [name for name, its in figures.items() if its.why_left_out(paths[name])]
    asked_by = option("rank_by") + f", for {examples(lacking)}" * (0 < len(lacking) < len(runs))
    return {name: its.value(paths[name], asked_by) for name, its in figures.items()}


def _drawn_together(runs: Mapping[str, Evaluation], alignment: Alignment) -> tuple[Ints, Sample]:
    """Of the images of all runs. One run may know the sequence of an image, and another not."""
    sequences = objects_of([None] * alignment.images)
    for name, run in runs.items():
        own = objects_of(sequences_of(run.paired.truth.images))
        sequences[alignment.own_images[name][own.astype(bool)]] = own[own.astype(bool)]
    return drawn_together(sequences.tolist())


def _own(figure: str, cut: Cut) -> str:
    """Beside runs that have a cut, one without is counted in full."""
    return figure.removeprefix(AT_THE_CUT) if cut == NO_CUT else figure


def _value(run: Evaluation, cut: Cut, figure: str) -> float:
    """NaN where the run cannot give it."""
    figures, name = figures_of(run), _own(figure, cut)
    return math.nan if figures.why_left_out(name) else figures.value(name, option("rank_by"))


def _ranking(values: Mapping[str, float], better: int) -> tuple[str, ...]:
    merits = {name: -math.inf if math.isnan(value) else round(better * value, 12) for name, value in values.items()}
    return tuple(sorted(values, key=lambda name: -merits[name]))


def _figure_of_classes(rank_by: str, prefix: str) -> str:
    """The nearest to that which ranks the runs, of those that have intervals."""
    section, _, last = rank_by.rpartition(".")
    if (metric := METRICS.get(section)) and metric.statistic and (columns := metric.class_columns):
        return f"{section}.{EVERY_CLASS}{last if last in columns else columns[0]}"
    return f"{prefix}{EVERY_CLASS}{last if last in ('precision', 'recall', 'accuracy') else 'f1'}"


def _warnings(runs: Mapping[str, Evaluation], sample: Sample) -> list[str]:
    warnings = []
    for warning in dict.fromkeys(warning for result in runs.values() for warning in warnings_of(result)):
        names = [name for name, result in runs.items() if warning in warnings_of(result)]
        warnings.append(warning if len(names) == len(runs) else f"In {examples(names)}: {warning}")
    return list(filter(None, dict.fromkeys((*warnings, sample.warning))))
