"""The tables of a comparison of runs. They read its JSON form, so the two cannot disagree."""

from collections.abc import Mapping

from rich.text import Text

from detect_eval.analysis.figures import direction
from detect_eval.render import tables
from detect_eval.render.tables import RATIOS, Listing
from detect_eval.text import Report, iou_text, place_text, printable, shown

_COUNTS = ("tp", "fp", "fn")
_MOST_FINDS = 10
# With more runs than this, each gets only the differences that decide.
_FEW_RUNS = 3


def comparison_lines(report: Report, ranked_by: Mapping[str, float]) -> list[Text]:
    blocks = (
        [Text(f"{listing.title}:", "bold"), *tables.aligned(listing.rows, listing.texts)]
        if listing.rows
        else [Text(f"{listing.title}.")]
        for listing in comparison_listings(report, ranked_by)
    )
    return tables.paragraphs(tables.warning_lines(report["warnings"]), *blocks)


def comparison_listings(report: Report, ranked_by: Mapping[str, float]) -> list[Listing]:
    return [_ranking(report, ranked_by), _differences(report), _finds(report)]


def _with_headlines(report: Report, names: list[str]) -> list[str]:
    """With scores AP leads, as the other figures count a weak prediction as much as a sure one."""
    known = report["intervals"][report["settings"]["reference"]]
    return [name for name in ("coco.ap", *names, "sweep.f1_auc") if name in known]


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


def _finds(report: Report) -> Listing:
    rows = [["Run", "Image", "Class", "Place (xyxy)", "IoU", "others"]]
    for run in report["ranking"]:
        finds = report["found_alone"][run]
        for place, find in enumerate(finds[:_MOST_FINDS]):
            cells = find["image"], find["label"] or "-", place_text(find["xyxy"])
            ious = iou_text(find["iou"]), iou_text(find["other_iou"])
            rows.append(list(map(printable, ["" if place else run, *cells, *ious])))
        if len(finds) > _MOST_FINDS:
            rows.append(["", f"{len(finds) - _MOST_FINDS:,} more in --json", "", "", "", ""])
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
    return "better" if low * direction(name) > 0 else "worse"
