"""What the terminal and the report both say of a comparison."""

from detect_eval.analysis.comparison import Compared
from detect_eval.analysis.figures import follows_the_cut, scale_of
from detect_eval.analysis.lead import TIE, UNCLEAR, are_tied
from detect_eval.data.cut import NO_CUT
from detect_eval.metrics.cut import AT_THE_CUT
from detect_eval.metrics.intervals import Sample
from detect_eval.metrics.reading import READING
from detect_eval.metrics.registry import METRICS
from detect_eval.metrics.section import as_json
from detect_eval.metrics.speed import SPEED
from detect_eval.metrics.tracks import TRACKS
from detect_eval.render.tables import RATIOS, Listing
from detect_eval.text import Report, printable, score_text, shown

DIFFERENCE = ("Difference", "95% interval", "")

_COUNTS = ("tp", "fp", "fn")
_READS = ("reading.rate", "reading.misread")
_READ_COUNTS = tuple(f"reading.{name}" for name in ("read", "misread", "unread", "missed", "phantom"))
_OF_TRACKS = (*TRACKS.headlines, "tracks.id_switches")
_UNBEATEN = "unbeaten"
# With more runs than this, each gets only the differences that decide.
_FEW_RUNS = 3


def ranking_table(compared: Compared) -> Listing:
    standings, prefix, names = compared.standings, _prefix(compared), _columns(compared)
    rank_by, values, has_cuts = standings.lead.figure, compared.ranked_by, bool(prefix)
    has_cuts &= not is_of_tracks(compared) or any(name.startswith(prefix) for name in names)
    titles = {name: printable(name) + " of all" * (has_cuts and follows_the_cut(name)) for name in names}
    header = [
        printable(name.removeprefix(prefix)) if has_cuts and name.startswith(prefix) else titles[name] for name in names
    ]
    rows = [["Run", *header, *["cut"] * has_cuts]]
    for run in standings.ranking:
        rank = 1 + [are_tied(values[other], values[run]) for other in standings.ranking].index(True)
        cut = compared.cuts[run]
        score = "by class" if cut.named else "-" if isinstance(cut.score, str) else score_text(cut.score)
        rows.append([f"{rank}. {printable(run)}", *(_cell(compared, name, run) for name in names), *[score] * has_cuts])
    return Listing(f"Ranked by {titles[rank_by]}" + ", and counted at each run's own cut" * has_cuts, rows, 1)


def ranking_column(compared: Compared) -> int:
    """That of the figure which ranks the runs."""
    return 1 + _columns(compared).index(compared.standings.lead.figure)


def _columns(compared: Compared) -> list[str]:
    """The read rate and the time are shown even if only some runs have them."""
    prefix, runs, trade_off = _prefix(compared), compared.runs.values(), compared.standings.trade_off
    has_texts, is_timed = (any(own in run.metrics for run in runs) for own in (READING, SPEED))
    reads = [prefix + name for name in _READS * has_texts]
    all_read = prefix + _READS[0] in _known(compared)
    # Where texts decide, the ratios of the shapes would only widen the table.
    usual = _with_headlines(compared, [*_COUNTS, *RATIOS * (not all_read)])
    leading = [*reads * all_read, *([trade_off.quality, trade_off.time, _UNBEATEN] if trade_off else [])]
    times = list(SPEED.headlines) * is_timed
    return list(dict.fromkeys([*leading, *usual, *reads, *times, compared.standings.lead.figure]))


def _cell(compared: Compared, name: str, run: str) -> str:
    if name == _UNBEATEN and compared.standings.trade_off:
        timed = compared.standings.trade_off.runs.get(run)
        return "-" if timed is None else "no" if timed.beaten_by else "yes"
    return _figure(name, as_json(compared.value(name, run)))


def telling_figures(compared: Compared) -> list[str]:
    """Those whose differences are shown."""
    names = _with_headlines(compared, ["recall", "fp", *["precision", "f1"] * (len(compared.runs) <= _FEW_RUNS)])
    reads = (_prefix(compared) + name for name in _READS)
    names = [*reads, *names, *SPEED.headlines, compared.standings.lead.figure]
    return list(filter(_known(compared).__contains__, dict.fromkeys(names)))


def difference_cells(name: str, difference: Report, sample: Sample) -> list[str]:
    """From an interval in its JSON form."""

    def signed(value: float | None) -> str:
        return ("+" if value and value > 0 else "") + _figure(name, value)

    value, low, high = (difference[key] for key in ("value", "low", "high"))
    if value is not None and are_tied(value, 0):
        reading = TIE
    elif low is None:
        reading = ""
    else:
        reading = "better" if low * scale_of(name).better > 0 else "worse"
        reading = reading if value is not None and sample.is_clear(value, low, high) else UNCLEAR
    return [signed(value), "-" if low is None else f"{signed(low)} to {signed(high)}", reading]


def tracks_table(compared: Compared, most: int) -> list[Listing]:
    """None if the leader and its rival follow every track alike."""
    leader, duel = compared.standings.lead.leader, compared.standings.head_to_head
    rows = [["Sequence", "Class", "Track", "Frames found", "Switches", "Breaks"]]
    for own in duel.tracks[:most]:
        counts = (
            f"{then:,}" + f" to {now:,}" * (then != now)
            for then, now in zip(own.before.values(), own.after.values(), strict=True)
        )
        rows.append([*map(printable, (own.sequence, own.label or "-", str(own.track))), *counts])
    title = printable(f"The tracks that differ most, from {duel.against} to {leader}")
    return [Listing(title, rows, 3)] if duel.tracks else []


def _prefix(compared: Compared) -> str:
    return AT_THE_CUT * any(cut != NO_CUT for cut in compared.cuts.values())


def _known(compared: Compared) -> set[str]:
    return set(compared.samples[compared.standings.settings["reference"]])


def is_of_tracks(compared: Compared) -> bool:
    """The figures of single frames would then only widen the tables."""
    return compared.standings.lead.figure.startswith(f"{TRACKS.name}.")


def _with_headlines(compared: Compared, names: list[str]) -> list[str]:
    """What needs scores leads."""
    prefix, known = _prefix(compared), _known(compared)
    if is_of_tracks(compared):
        return list(_OF_TRACKS)
    unscored, *others = (prefix * own.follows_the_cut + own.ranks_by for own in METRICS.values() if own.ranks_by)
    return [name for name in (*others, *(prefix + name for name in names), unscored) if name in known]


def _figure(name: str, value: float | None) -> str:
    is_a_count = name.removeprefix(AT_THE_CUT) in (*_COUNTS, *_READ_COUNTS) or (
        name.startswith(f"{TRACKS.name}.") and scale_of(name).most > 1
    )
    return shown(round(value) if is_a_count and value is not None else value)
