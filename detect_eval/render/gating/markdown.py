"""Gates' reports as GitHub's Markdown, for a job summary or a comment on a pull request."""

import re
from collections.abc import Iterable, Mapping

from detect_eval.gating.judgement import Judgement
from detect_eval.render.gating.report import TEXT_COLUMN, TRACK_COLUMN, check_table, listings, verdict
from detect_eval.render.tables import Listing
from detect_eval.text import printable

# GitHub refuses a comment of more characters than this.
_LONGEST = 65_536
_MOST_ROWS = 50
# Anything else could be markup, a link, a mention or an emoji.
_PLAIN_WORD = re.compile(r"""(?!.*www\.)(?:[^\W_]|[-.,;'"()%/])*:?""", re.IGNORECASE)
_ENDS_A_CODE_SPAN = re.compile(r"[`|\\&\[]|<[^=\d]")


def markdown_text(judgements: Mapping[str, Judgement]) -> str:
    rows = _MOST_ROWS
    while True:
        text = "\n\n".join(block for name, one in judgements.items() for block in _blocks(name, one, rows)) + "\n"
        if len(text) <= _LONGEST or not rows:
            return text
        rows //= 2


def _blocks(name: str, judgement: Judgement, most: int) -> list[str]:
    blocks = [f"### detect-eval gate{f' {_code(name)}' if name else ''} {verdict(judgement, naming=_code)}"]
    remarks = [*judgement.not_judged, judgement.advice, *(f"Warning: {warning}" for warning in judgement.warnings)]
    if judgement.checks:
        blocks += _table(check_table(judgement), most, as_code=(1,))
    for listing in listings(judgement):
        texts = [column for column, title in enumerate(listing.rows[0]) if title in (TEXT_COLUMN, TRACK_COLUMN)]
        blocks += [f"**{listing.title}**", *_table(listing, most, as_code=(0, 1, *texts))]
    return blocks + [_prose(remark) for remark in remarks if remark]


def _table(listing: Listing, most: int, as_code: tuple[int, ...]) -> list[str]:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    (header, *rows), left_out = listing.rows[: most + 1], len(listing.rows) - 1 - most
    last = [len(header) - 1] * listing.ends_in_words
    as_code = (*as_code, *last)
    lines = [
        line(header),
        line("---" if column < listing.texts or column in last else "--:" for column in range(len(header))),
    ]
    for row in rows:
        lines.append(
            line(_code(cell) if column in as_code and cell != "-" else cell for column, cell in enumerate(row))
        )
    more = [f"And {left_out:,} more, which the command prints."] if left_out > 0 else []
    return ["\n".join(lines), *more]


def _prose(text: str) -> str:
    """Each sentence starts with a word or a path, so a path is all that could open a list or a rule."""
    first, *others = printable(text).split()
    words = [word if _PLAIN_WORD.fullmatch(word) else _code(word) for word in others]
    return " ".join([first if first.removesuffix(":").isalpha() else _code(first), *words])


def _code(text: str) -> str:
    """Code is the one place where GitHub makes no link and calls nobody."""
    text = printable(text)
    if text and not _ENDS_A_CODE_SPAN.search(text):
        return f"`{text}`"
    escaped = re.sub(r"[^\w ]|_", lambda found: f"&#{ord(found[0])};", text)
    return f"<code>{escaped}</code>"
