"""The tables of a comparison of runs. They read its JSON form, so the two cannot disagree."""

from dataclasses import replace

from rich.text import Text

from detect_eval.analysis.comparison import Compared
from detect_eval.analysis.figures import follows_the_cut, scale_of
from detect_eval.analysis.lead import TIE, UNCLEAR, are_tied
from detect_eval.data.cut import NO_CUT
from detect_eval.errors import Spell, as_flags, option
from detect_eval.metrics.cut import AT_THE_CUT
from detect_eval.metrics.registry import METRICS
from detect_eval.metrics.section import EVERY_CLASS
from detect_eval.render import tables
from detect_eval.render.gating.report import losses_table
from detect_eval.render.tables import RATIOS, Listing
from detect_eval.text import Report, iou_text, place_text, printable, score_text, shown

_COUNTS = ("tp", "fp", "fn")
_DIFFERENCE = ("Difference", "95% interval", "")
_MOST_ROWS = 10
# With more runs than this, each gets only the differences that decide.
_FEW_RUNS = 3


def comparison_lines(compared: Compared, spell: Spell = as_flags) -> list[Text]:
    """The conclusion comes last, where the lists cannot push it off the screen."""
    blocks = (
        [
            Text(f"{listing.title}:", "bold"),
            *tables.aligned(listing.rows, listing.texts, ends_in_words=listing.ends_in_words),
        ]
        if listing.rows
        else [Text(f"{listing.title}.")]
        for listing in comparison_listings(compared, spell)
    )
    conclusion = [Text(printable(compared.standings.lead.sentence), "bold")]
    return tables.paragraphs(tables.warning_lines(map(spell, compared.standings.warnings)), *blocks, conclusion)


def comparison_listings(compared: Compared, spell: Spell = as_flags) -> list[Listing]:
    report, prefix = compared.overview(), AT_THE_CUT * any(cut != NO_CUT for cut in compared.cuts.values())
    listings = [_ranking(compared, report, prefix), _differences(report, prefix)]
    return [*listings, *_classes(report, spell), *_losses(compared, spell), _finds(report, spell)]


def _with_headlines(report: Report, names: list[str], prefix: str) -> list[str]:
    """What needs scores leads."""
    unscored, *others = (metric.ranks_by for metric in METRICS.values() if metric.ranks_by)
    known = report["intervals"][report["settings"]["reference"]]
    return [name for name in (*others, *(prefix + name for name in (*names, unscored))) if name in known]


def _ranking(compared: Compared, report: Report, prefix: str) -> Listing:
    rank_by, names = report["lead"]["figure"], _with_headlines(report, [*_COUNTS, *RATIOS], prefix)
    extra, values, has_cuts = rank_by not in names, compared.ranked_by, bool(prefix)
    title = printable(rank_by) + " of all" * (has_cuts and follows_the_cut(rank_by))
    rows = [["Run", *(name.removeprefix(prefix) for name in names), *[title] * extra, *["cut"] * has_cuts]]
    for run in report["ranking"]:
        rank = 1 + [are_tied(values[other], values[run]) for other in report["ranking"]].index(True)
        figures = (_figure(name, report["intervals"][run][name]["value"]) for name in names)
        cut = compared.cuts[run]
        score = "by class" if cut.named else "-" if isinstance(cut.score, str) else score_text(cut.score)
        rows.append([f"{rank}. {printable(run)}", *figures, *[shown(values[run])] * extra, *[score] * has_cuts])
    return Listing(f"Ranked by {title}" + ", and counted at each run's own cut" * has_cuts, rows, 1)


def _differences(report: Report, prefix: str) -> Listing:
    settings, differences = report["settings"], report["differences"]
    names = ["recall", "fp", *["precision", "f1"] * (len(report["ranking"]) <= _FEW_RUNS)]
    names = _with_headlines(report, names, prefix)
    names += {report["lead"]["figure"]} & report["intervals"][settings["reference"]].keys() - {*names}
    rows = [["Run", "Figure", *_DIFFERENCE]]
    for run in filter(differences.__contains__, report["ranking"]):
        rows += [[printable(run) * (name == names[0]), name, *_cells(name, differences[run][name])] for name in names]
    title = f"Each run minus {printable(settings['reference'])}, over {settings['resamples']:,} resamples of the images"
    return Listing(title, rows, 2)


def _classes(report: Report, spell: Spell) -> list[Listing]:
    duel = report["head_to_head"]
    figure = duel["figure"].replace(EVERY_CLASS, "")
    classes = [(name, interval) for name, interval in duel["classes"].items() if any(interval.values())]
    rows = [[printable(name), *_cells(figure, interval)] for name, interval in classes[:_MOST_ROWS]]
    title = printable(f"{report['lead']['leader']} minus {duel['against']} in {figure}, by class")
    rows = [["Class", *_DIFFERENCE], *rows, *_more(len(classes), 4, spell)]
    return [Listing(title, rows, 1)] if classes and len(duel["classes"]) > 1 else []


def _losses(compared: Compared, spell: Spell) -> list[Listing]:
    leader, duel = compared.standings.lead.leader, compared.standings.head_to_head
    listing = losses_table(f"Found by {duel.against}, and lost by {leader}", duel.lost[:_MOST_ROWS])
    rows = [*(list(map(printable, row)) for row in listing.rows), *_more(len(duel.lost), len(listing.rows[0]), spell)]
    return [replace(listing, title=printable(listing.title), rows=rows)] if duel.lost else []


def _more(total: int, columns: int, spell: Spell) -> list[list[str]]:
    return [[f"{total - _MOST_ROWS:,} more in {spell(option('json'))}", *[""] * (columns - 1)]] * (total > _MOST_ROWS)


def _finds(report: Report, spell: Spell) -> Listing:
    rows = [["Run", "Image", "Class", "Place (xyxy)", "IoU", "others"]]
    for run in report["ranking"]:
        finds = report["found_alone"][run]
        for place, find in enumerate(finds[:_MOST_ROWS]):
            cells = find["image"], find["label"] or "-", place_text(find["xyxy"])
            ious = iou_text(find["iou"]), iou_text(find["other_iou"])
            rows.append(list(map(printable, ["" if place else run, *cells, *ious])))
        rows += [["", *row] for row in _more(len(finds), 5, spell)]
    if len(rows) == 1:
        return Listing("No object is found by one run alone", [], 0)
    return Listing("Found by one run alone", rows, 4)


def _figure(name: str, value: float | None) -> str:
    return shown(round(value) if name.removeprefix(AT_THE_CUT) in _COUNTS and value is not None else value)


def _cells(name: str, difference: Report) -> list[str]:
    def signed(value: float | None) -> str:
        return ("+" if value and value > 0 else "") + _figure(name, value)

    value, low, high = (difference[key] for key in ("value", "low", "high"))
    if value is not None and are_tied(value, 0):
        reading = TIE
    elif low is None:
        reading = ""
    else:
        reading = UNCLEAR if low <= 0 <= high else "better" if low * scale_of(name).better > 0 else "worse"
    return [signed(value), "-" if low is None else f"{signed(low)} to {signed(high)}", reading]
