"""What the report says of a comparison, against each run that a reader may choose as the reference."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from detect_eval.analysis.comparison import Compared
from detect_eval.analysis.lead import class_differences
from detect_eval.data.cut import NO_CUT
from detect_eval.errors import counted
from detect_eval.evaluation.report import warnings_of
from detect_eval.metrics.intervals import Interval, Sample, interval_of
from detect_eval.metrics.reading import READING
from detect_eval.metrics.section import EVERY_CLASS
from detect_eval.render.comparison_tables import (
    DIFFERENCE,
    difference_cells,
    ranking_column,
    ranking_table,
    telling_figures,
    tracks_table,
)
from detect_eval.render.report.choice import fullest_first, in_turns
from detect_eval.render.report.curves import Chart, Scatter, runs_charts, trade_off_chart
from detect_eval.render.report.links import Links
from detect_eval.render.report.run import Run, run_of
from detect_eval.render.report.table import MOST_ROWS, Table
from detect_eval.render.tables import Listing

_MOST_REFERENCES, _CLASS_ROWS_OF_A_PAGE, _LEAST_CLASS_ROWS = 20, 3000, 5
_TONES = {"better": "good", "worse": "bad"}


@dataclass(frozen=True)
class Duel:
    """One run minus the reference."""

    run: str
    figures: Table
    classes: Table | None
    has_more_classes: bool
    won: int
    lost: int
    reads: Sequence[Table]  # what only this run reads right, and what only the reference does


@dataclass(frozen=True)
class ComparisonView:
    conclusion: str
    unbeaten: str  # empty without times
    remarks: Sequence[str]
    ranking: Table
    scatter: Scatter | None
    charts: Sequence[Chart]
    reference: str
    resamples: int
    unit: str  # that they draw
    duels: Mapping[str, Sequence[Duel]]  # by the reference
    has_shapes: bool
    tracks: Sequence[Table]  # one, if the leader and its rival follow some differently


def compared_runs(compared: Compared) -> dict[str, Run]:
    """The best first, and each at the cut that ranked it."""
    alignment, runs = compared.alignment, {}
    theirs = alignment.found[compared.standings.settings["reference"]]
    changed = [np.flatnonzero(own) for ours in alignment.found.values() for own in (theirs & ~ours, ours & ~theirs)]
    for name in compared.standings.ranking:
        evaluation, rows = compared.runs[name], alignment.own_objects[name]
        at_its_cut = evaluation if compared.cuts[name] == NO_CUT else evaluation.with_cut(evaluation.cut)
        run = run_of(at_its_cut, needs_counts=True)
        runs[name] = replace(
            run,
            image_ids=alignment.own_images[name],
            object_ids=np.argsort(rows),
            leading_images=in_turns(fullest_first(run.image[rows[own]]) for own in changed),
        )
    return runs


def comparison_view(compared: Compared, runs: Mapping[str, Run], links: Mapping[str, Links]) -> ComparisonView:
    standings, reference = compared.standings, compared.standings.settings["reference"]
    of_runs = tuple(warning for run in compared.runs.values() for warning in warnings_of(run))
    references = [name for place, name in enumerate(runs) if place < _MOST_REFERENCES or name == reference]
    rows = min(max(_CLASS_ROWS_OF_A_PAGE // (len(references) * (len(runs) - 1)), _LEAST_CLASS_ROWS), MOST_ROWS)
    return ComparisonView(
        standings.lead.sentence,
        standings.trade_off.sentence if standings.trade_off else "",
        [compared.shareable(text) for text in standings.warnings if not text.endswith(of_runs)],
        Table(ranking_table(compared), ranking_column(compared), [links[name].to_run() for name in runs]),
        trade_off_chart(standings.trade_off, standings.ranking) if standings.trade_off else None,
        runs_charts(runs),
        reference,
        standings.settings["resamples"],
        compared.sample.unit,
        {
            other: [_duel(compared, name, other, links[name], rows) for name in runs if name != other]
            for other in references
        },
        not any(run.by_text for run in compared.alignment.snapshots.values()),
        list(map(Table, tracks_table(compared, MOST_ROWS))),
    )


def _duel(compared: Compared, run: str, reference: str, links: Links, most_rows: int) -> Duel:
    ours, theirs = compared.samples[run], compared.samples[reference]
    figures = {name: interval_of(ours[name] - theirs[name]) for name in telling_figures(compared)}
    by_class = compared.class_samples[reference], compared.class_samples[run]
    differing = (item for item in class_differences(*by_class) if item[1].value)
    classes = list(islice(differing, most_rows + 1)) if len(by_class[1]) > 1 else []
    figure = compared.standings.head_to_head.figure.replace(EVERY_CLASS, "")
    shown, found = dict(classes[:most_rows]), compared.alignment.found
    table = _table(f"{run} minus {reference} in {figure}, by class", "Class", shown, compared.sample, figure)
    return Duel(
        run,
        _table(f"{run} minus {reference}", "Figure", figures, compared.sample),
        replace(table, links=list(map(links.to_class, shown))) if classes else None,
        len(classes) > most_rows,
        int(np.count_nonzero(found[run] & ~found[reference])),
        int(np.count_nonzero(found[reference] & ~found[run])),
        [*_reads(compared, run, reference, most_rows), *_reads(compared, reference, run, most_rows)],
    )


def _reads(compared: Compared, reader: str, other: str, most_rows: int) -> Iterator[Table]:
    """The texts that one run reads right and the other does not, if there are any."""
    snapshots, objects = compared.alignment.snapshots, compared.alignment.own_objects
    ours, theirs = snapshots[reader].texts, snapshots[other].texts
    if ours is None or theirs is None or any(READING.why_left_out(compared.runs[run]) for run in (reader, other)):
        return
    rows = objects[other][ours.is_read[objects[reader]] & ~theirs.is_read[objects[other]]]
    images, kept = snapshots[other].outcomes.objects.image, rows[:most_rows].tolist()
    instead = ({None: "(not found)", "": "(no text)"}.get(read, read) for read in theirs.read[kept])
    cells = zip((snapshots[other].images[image] for image in images[kept]), theirs.expected[kept], instead, strict=True)
    title = f"{reader} reads {counted(len(rows), 'text')} that {other} does not"
    title += f", of which these are {most_rows}" * (len(rows) > most_rows)
    if kept:
        yield Table(Listing(title, [["Image", "Text", other], *sorted(cells)], 3))


def _table(title: str, heading: str, differences: Mapping[str, Interval], sample: Sample, figure: str = "") -> Table:
    rows = [[name, *difference_cells(figure or name, own.to_dict(), sample)] for name, own in differences.items()]
    listing = Listing(title, [[heading, *DIFFERENCE[:-1], "Verdict"], *rows], 1)
    return Table(listing, tones=[_TONES.get(row[-1], "") for row in rows])
