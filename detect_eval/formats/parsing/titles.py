"""Tells a title or a header above the rows from a first row that is broken."""

import re
from itertools import dropwhile

from detect_eval.data.paths import is_image_name
from detect_eval.formats.parsing.cells import Line, is_number, looks_like_a_row

# What programs and spreadsheets print in place of a number.
_NO_NUMBER = re.compile(r"none|null|nil|#?n/?a|undefined|#\w+[!?]|\?+", re.IGNORECASE)
_COLUMN_OR_DATE = re.compile(r"[^\W\d]+\d\W?|\d{1,4}([-/.])\d\d?\1\d{2,4}(?:T\S+)?|\d\d?:\d\d\S*")
_PATH = re.compile(r"(?=.*[^\W\d])[\w.-]+(?:[/\\][\w.-]+)+")
_YEAR = re.compile(r"(?:19|20)\d\d")
_DIGIT, _LETTER = re.compile(r"\d"), re.compile(r"[^\W\d_]")


def without_titles(files: list[list[Line]]) -> list[list[Line]]:
    """A title stands above the rows, does not look like one, and does not start as one does."""

    def body(lines: list[Line]) -> list[Line]:
        return list(dropwhile(lambda line: may_be_a_title(line, lines[-1]), lines))

    bodies = list(map(body, files))
    starts = {line.cells[0] for lines in bodies for line in lines}
    titles = (lines[: len(lines) - len(rows)] for lines, rows in zip(files, bodies, strict=True))
    return [
        [*dropwhile(lambda line: line.cells[0] not in starts, top), *rows]
        for top, rows in zip(titles, bodies, strict=True)
    ]


def may_be_a_title(line: Line, row: Line) -> bool:
    """``row`` is one of the same file."""
    if is_number(line.cells[0]) and not _YEAR.fullmatch(line.cells[0]):
        return False
    cells = " ".join(line.cells).replace(",", " ").split() or line.cells
    values = list(map(_stands_for_a_number, cells))
    if values[0] and not _LETTER.search(cells[0]):
        return _YEAR.fullmatch(cells[0]) is not None and len(cells) > 1 and not any(values[1:])
    if sum(values) >= max(3, len(cells) / 2) and all(values[-2:]):
        return False
    starts_with_a_number = is_number(row.cells[0])
    if len(line.cells) == 2 and is_number(line.cells[1]) and not line.cells[1].isdecimal() and line is not row:
        return starts_with_a_number  # or it is a label and its score
    if not looks_like_a_row(line.cells) and not looks_like_a_row(cells):
        return True
    # One that ends in a date is no broken row either, if rows start with a number or have many.
    numbers = sum(map(is_number, line.cells))
    are_unlike = starts_with_a_number or sum(map(is_number, row.cells)) >= 8
    return are_unlike and numbers <= 3 and len(line.cells) - numbers >= 2 and not any(map(is_number, cells[:2]))


def names_an_image(line: Line) -> bool:
    """By its extension, or as a path."""
    return any(map(is_image_name, line.cells)) or _PATH.fullmatch(line.cells[0]) is not None


def _stands_for_a_number(cell: str) -> bool:
    """As tensor(0.5), [10 and 3O do."""
    return bool(_NO_NUMBER.fullmatch(cell) or (_DIGIT.search(cell) and not _COLUMN_OR_DATE.fullmatch(cell)))
