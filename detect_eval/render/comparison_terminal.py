"""The tables of a comparison of runs. They read its JSON form, so the two cannot disagree."""

from collections.abc import Mapping

from rich.text import Text

from detect_eval.analysis.comparison import Compared
from detect_eval.analysis.figures import scale_of
from detect_eval.errors import Spell, as_flags, option
from detect_eval.metrics.registry import METRICS
from detect_eval.render import tables
from detect_eval.render.tables import RATIOS, Listing
from detect_eval.text import Report, iou_text, place_text, printable, shown

_COUNTS = ("tp", "fp", "fn")
_MOST_FINDS = 10
# With more runs than this, each gets only the differences that decide.
_FEW_RUNS = 3


def comparison_lines(compared: Compared, spell: Spell = as_flags) -> list[Text]:
    blocks = (
        [Text(f"{listing.title}:", "bold"), *tables.aligned(listing.rows, listing.texts)]
        if listing.rows
        else [Text(f"{listing.title}.")]
        for listing in comparison_listings(compared, spell)
    )
    return tables.paragraphs(tables.warning_lines(map(spell, compared.standings.warnings)), *blocks)


def comparison_listings(compared: Compared, spell: Spell = as_flags) -> list[Listing]:
    report = compared.overview()
    return [_ranking(report, compared.ranked_by), _differences(report), _finds(report, spell)]


def _with_headlines(report: Report, names: list[str]) -> list[str]:
    """What needs scores leads, as the other figures count a weak prediction as much as a sure one."""
    unscored, *others = (metric.ranks_by for metric in METRICS.values() if metric.ranks_by)
    known = report["intervals"][report["settings"]["reference"]]
    return [name for name in (*others, *names, unscored) if name in known]


def _ranking(report: Report, ranked_by: Mapping[str, float]) -> Listing:
    rank_by, names = report["settings"]["rank_by"], _with_headlines(report, [*_COUNTS, *RATIOS])
    extra = rank_by not in names
    rows = [["Run", *names, *[printable(rank_by)] * extra]]
    for rank, run in enumerate(report["ranking"], start=1):
        figures = (_figure(name, report["intervals"][run][name]["value"]) for name in names)
        rows.append([f"{rank}. {printable(run)}", *figures, *[shown(ranked_by[run])] * extra])
    return Listing(f"Ranked by {printable(rank_by)}", rows, 1)


def _differences(report: Report) -> Listing:
    settings, differences = report["settings"], report["differences"]
    names = _with_headlines(report, ["recall", "fp", *["precision", "f1"] * (len(report["ranking"]) <= _FEW_RUNS)])
    names += [
        name
        for name in [settings["rank_by"]]
        if name not in names and name in report["intervals"][settings["reference"]]
    ]
    rows = [["Run", "Figure", "Difference", "95% interval", ""]]
    for run in filter(differences.__contains__, report["ranking"]):
        for name in names:
            value, low, high = (differences[run][name][key] for key in ("value", "low", "high"))
            interval = "-" if low is None else f"{_signed(name, low)} to {_signed(name, high)}"
            title = printable(run) if name == names[0] else ""
            rows.append([title, name, _signed(name, value), interval, _reading(name, low, high)])
    title = f"Each run minus {printable(settings['reference'])}, over {settings['resamples']:,} resamples of the images"
    return Listing(title, rows, 2)


def _finds(report: Report, spell: Spell) -> Listing:
    rows = [["Run", "Image", "Class", "Place (xyxy)", "IoU", "others"]]
    for run in report["ranking"]:
        finds = report["found_alone"][run]
        for place, find in enumerate(finds[:_MOST_FINDS]):
            cells = find["image"], find["label"] or "-", place_text(find["xyxy"])
            ious = iou_text(find["iou"]), iou_text(find["other_iou"])
            rows.append(list(map(printable, ["" if place else run, *cells, *ious])))
        if len(finds) > _MOST_FINDS:
            rows.append(["", f"{len(finds) - _MOST_FINDS:,} more in {spell(option('json'))}", "", "", "", ""])
    if len(rows) == 1:
        return Listing("No object is found by one run alone", [], 0)
    return Listing("Found by one run alone", rows, 4)


def _figure(name: str, value: float | None) -> str:
    return shown(round(value) if name in _COUNTS and value is not None else value)


def _signed(name: str, value: float | None) -> str:
    return ("+" if value and value > 0 else "") + _figure(name, value)


def _reading(name: str, low: float | None, high: float | None) -> str:
    if low is None or high is None or low == high == 0:
        return ""
    if low <= 0 <= high:
        return "unclear"
    return "better" if low * scale_of(name).better > 0 else "worse"
