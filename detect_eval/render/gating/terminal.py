"""A gate's report on the terminal, and as plain text."""

from collections.abc import Mapping, Sequence

from rich.text import Text

from detect_eval.gating.checks import ACCEPTED, FAILED, NOT_JUDGED, PASSED
from detect_eval.gating.judgement import Judgement
from detect_eval.render import tables
from detect_eval.render.gating.report import STATUS_WORDS, ChangeRows, check_table, listings, verdict
from detect_eval.render.tables import Listing
from detect_eval.text import printable

_STYLES = {PASSED: "green", FAILED: "bold red", NOT_JUDGED: "bold yellow", ACCEPTED: "yellow"}

Lines = Sequence[Text | str]


def gate_text(judgement: Judgement, listed: Lines | None = None) -> str:
    return "\n".join(map(str, gate_lines(judgement, listed)))


def listed_lines(judgement: Judgement) -> Lines:
    """What changed. It takes the longest and names no option, so the terminal and JUnit can share it."""
    return [line for listing in listings(judgement) for line in ("", *_listed(listing))][1:]


def gate_lines(judgement: Judgement, listed: Lines | None = None) -> Lines:
    """The verdict comes last, where a long list cannot push it off the screen."""
    ending = [Text(printable(reason)) for reason in judgement.not_judged]
    ending.append(Text(verdict(judgement), _STYLES[judgement.status]))
    ending += [Text(printable(judgement.advice))] if judgement.advice else []
    checks = _checks(judgement) if judgement.checks else []
    start = tables.paragraphs(tables.warning_lines(judgement.warnings), checks)
    blocks: list[Lines] = [start, listed_lines(judgement) if listed is None else listed, tables.paragraphs(ending)]
    return [line for block in blocks if block for line in ("", *block)][1:]


def overview_line(judgements: Mapping[str, Judgement]) -> Text:
    """Of several named gates."""
    parts = [
        Text(f"{STATUS_WORDS[status]}: {printable(', '.join(names))}", _STYLES[status])
        for status in (FAILED, NOT_JUDGED, PASSED)
        if (names := [name for name, judgement in judgements.items() if judgement.status == status])
    ]
    return Text.assemble("Gates ", Text("; ").join(parts))


def _checks(judgement: Judgement) -> list[Text]:
    table = check_table(judgement)
    lines = tables.aligned(table.rows, table.texts)
    for line in lines[1:]:
        for status, word in STATUS_WORDS.items():
            if line.plain.startswith(word):
                line.stylize(_STYLES[status], 0, len(word))
    return lines


def _listed(listing: Listing) -> list[Text | str]:
    """Names are never cut, so that they can be searched for and copied. The rows are one text, as they may be many."""
    columns = listing.rows.columns() if isinstance(listing.rows, ChangeRows) else list(zip(*listing.rows, strict=True))
    header, *rows = tables.aligned_lines(columns, listing.texts, ends_in_words=listing.ends_in_words)
    return [Text(f"{listing.title}:", "bold"), Text.assemble("  ", (header, "underline")), "  " + "\n  ".join(rows)]
