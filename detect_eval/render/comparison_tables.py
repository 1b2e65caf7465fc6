"""What the terminal and the report both say of a comparison."""

from detect_eval.analysis.comparison import Compared
from detect_eval.analysis.figures import follows_the_cut, scale_of
from detect_eval.analysis.lead import TIE, UNCLEAR, are_tied
from detect_eval.data.cut import NO_CUT
from detect_eval.metrics.cut import AT_THE_CUT
from detect_eval.metrics.registry import METRICS
from detect_eval.metrics.section import as_json
from detect_eval.render.tables import RATIOS, Listing
from detect_eval.text import Report, printable, score_text, shown

DIFFERENCE = ("Difference", "95% interval", "")

_COUNTS = ("tp", "fp", "fn")
# With more runs than this, each gets only the differences that decide.
_FEW_RUNS = 3


def ranking_table(compared: Compared) -> Listing:
    standings, prefix, names = compared.standings, _prefix(compared), _with_headlines(compared, [*_COUNTS, *RATIOS])
    rank_by, values, has_cuts = standings.lead.figure, compared.ranked_by, bool(prefix)
    extra, title = rank_by not in names, printable(rank_by) + " of all" * (has_cuts and follows_the_cut(rank_by))
    rows = [["Run", *(name.removeprefix(prefix) for name in names), *[title] * extra, *["cut"] * has_cuts]]
    for run in standings.ranking:
        rank = 1 + [are_tied(values[other], values[run]) for other in standings.ranking].index(True)
        figures = (_figure(name, as_json(standings.intervals[run][name].value)) for name in names)
        cut = compared.cuts[run]
        score = "by class" if cut.named else "-" if isinstance(cut.score, str) else score_text(cut.score)
        rows.append([f"{rank}. {printable(run)}", *figures, *[shown(values[run])] * extra, *[score] * has_cuts])
    return Listing(f"Ranked by {title}" + ", and counted at each run's own cut" * has_cuts, rows, 1)


def ranking_column(compared: Compared) -> int:
    """That of the figure which ranks the runs."""
    names = [*_with_headlines(compared, [*_COUNTS, *RATIOS]), compared.standings.lead.figure]
    return 1 + names.index(names[-1])


def telling_figures(compared: Compared) -> list[str]:
    """Those whose differences are shown."""
    names = _with_headlines(compared, ["recall", "fp", *["precision", "f1"] * (len(compared.runs) <= _FEW_RUNS)])
    return list(dict.fromkeys([*names, *{compared.standings.lead.figure} & _known(compared)]))


def difference_cells(name: str, difference: Report) -> list[str]:
    """From an interval in its JSON form."""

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


def _prefix(compared: Compared) -> str:
    return AT_THE_CUT * any(cut != NO_CUT for cut in compared.cuts.values())


def _known(compared: Compared) -> set[str]:
    return set(compared.samples[compared.standings.settings["reference"]])


def _with_headlines(compared: Compared, names: list[str]) -> list[str]:
    """What needs scores leads."""
    unscored, *others = (metric.ranks_by for metric in METRICS.values() if metric.ranks_by)
    prefix, known = _prefix(compared), _known(compared)
    return [name for name in (*others, *(prefix + name for name in (*names, unscored))) if name in known]


def _figure(name: str, value: float | None) -> str:
    return shown(round(value) if name.removeprefix(AT_THE_CUT) in _COUNTS and value is not None else value)
