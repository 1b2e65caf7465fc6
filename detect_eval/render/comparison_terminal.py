"""A comparison of runs on the terminal."""

from dataclasses import replace

from rich.text import Text

from detect_eval.analysis.comparison import Compared
from detect_eval.errors import Spell, as_flags, option, quote
from detect_eval.metrics.intervals import Sample
from detect_eval.metrics.section import EVERY_CLASS
from detect_eval.render import tables
from detect_eval.render.comparison_tables import (
    DIFFERENCE,
    difference_cells,
    is_of_tracks,
    ranking_table,
    telling_figures,
    tracks_table,
)
from detect_eval.render.gating.report import losses_table
from detect_eval.render.tables import Listing
from detect_eval.text import Report, iou_text, place_text, printable

_MOST_ROWS = 10


def comparison_lines(compared: Compared, spell: Spell = as_flags) -> list[Text]:
    """The conclusion comes last, where the lists cannot push it off the screen."""
    report = compared.overview()
    listings = [ranking_table(compared), _differences(compared, report), *_classes(report, compared.sample, spell)]
    listings += tracks_table(compared, _MOST_ROWS)
    if not is_of_tracks(compared):  # or an object would come once for each of its frames
        listings += [*_losses(compared, spell), _finds(compared, report, spell)]
    blocks = (
        [
            Text(f"{listing.title}:", "bold"),
            *tables.aligned(listing.rows, listing.texts, ends_in_words=listing.ends_in_words),
        ]
        if listing.rows
        else [Text(f"{listing.title}.")]
        for listing in listings
    )
    lead, trade_off = compared.standings.lead, compared.standings.trade_off
    sentences = [trade_off.sentence, lead.sentence] if trade_off else [lead.sentence]
    conclusion = [Text(printable(sentence), "bold") for sentence in sentences]
    return tables.paragraphs(tables.warning_lines(map(spell, compared.standings.warnings)), *blocks, conclusion)


def _differences(compared: Compared, report: Report) -> Listing:
    settings, differences, names = report["settings"], report["differences"], telling_figures(compared)
    rows = [["Run", "Figure", *DIFFERENCE]]
    for run in filter(differences.__contains__, report["ranking"]):
        own = differences[run]
        rows += [
            [printable(run) * (name == names[0]), name, *difference_cells(name, own[name], compared.sample)]
            for name in names
        ]
    draws = f"{settings['resamples']:,} resamples of the {compared.sample.unit}s"
    return Listing(f"Each run minus {printable(settings['reference'])}, over {draws}", rows, 2)


def _classes(report: Report, sample: Sample, spell: Spell) -> list[Listing]:
    duel = report["head_to_head"]
    figure = duel["figure"].replace(EVERY_CLASS, "")
    classes = [(name, interval) for name, interval in duel["classes"].items() if any(interval.values())]
    rows = [[printable(name), *difference_cells(figure, interval, sample)] for name, interval in classes[:_MOST_ROWS]]
    title = printable(f"{report['lead']['leader']} minus {duel['against']} in {figure}, by class")
    rows = [["Class", *DIFFERENCE], *rows, *_more(len(classes), 4, spell)]
    return [Listing(title, rows, 1)] if classes and len(duel["classes"]) > 1 else []


def _losses(compared: Compared, spell: Spell) -> list[Listing]:
    leader, duel = compared.standings.lead.leader, compared.standings.head_to_head
    measure = compared.runs[leader].similarity.short
    listing = losses_table(f"Found by {duel.against}, and lost by {leader}", duel.lost[:_MOST_ROWS], measure)
    rows = [*(list(map(printable, row)) for row in listing.rows), *_more(len(duel.lost), len(listing.rows[0]), spell)]
    return [replace(listing, title=printable(listing.title), rows=rows)] if duel.lost else []


def _more(total: int, columns: int, spell: Spell) -> list[list[str]]:
    return [[f"{total - _MOST_ROWS:,} more in {spell(option('json'))}", *[""] * (columns - 1)]] * (total > _MOST_ROWS)


def _finds(compared: Compared, report: Report, spell: Spell) -> Listing:
    by_text = any(run.plan.shapes.by_text for run in compared.runs.values())
    measure = next(iter(compared.runs.values())).similarity.short
    rows = [["Run", "Image", "Class", *(["Text"] if by_text else ["Place (xyxy)", measure, "others"])]]
    for run in report["ranking"]:
        finds = report["found_alone"][run]
        for place, find in enumerate(finds[:_MOST_ROWS]):
            if by_text:
                cells = [quote(find["text"])]
            else:
                cells = [place_text(find["xyxy"]), iou_text(find["iou"]), iou_text(find["other_iou"])]
            rows.append(list(map(printable, ["" if place else run, find["image"], find["label"] or "-", *cells])))
        rows += [["", *row] for row in _more(len(finds), len(rows[0]) - 1, spell)]
    if len(rows) == 1:
        return Listing("No object is found by one run alone", [], 0)
    return Listing("Found by one run alone", rows, 4)
