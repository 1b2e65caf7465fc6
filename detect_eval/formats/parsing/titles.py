"""Tells a title or a header above the rows from a first row that is broken."""

import re

import numpy as np

from detect_eval.arrays import Bools
from detect_eval.data.paths import is_image_name
from detect_eval.formats.parsing.cells import Line, is_number, looks_like_a_row
from detect_eval.formats.parsing.lines import Lines
from detect_eval.kernels.text.cells import WITH_COMMA

# What programs and spreadsheets print in place of a number.
_NO_NUMBER = re.compile(r"none|null|nil|#?n/?a|undefined|#\w+[!?]|\?+", re.IGNORECASE)
_COLUMN_OR_DATE = re.compile(r"[^\W\d]+\d\W?|\d{1,4}([-/.])\d\d?\1\d{2,4}(?:T\S+)?|\d\d?:\d\d\S*")
_PATH = re.compile(r"(?=.*[^\W\d])[\w.-]+(?:[/\\][\w.-]+)+")
_YEAR = re.compile(r"(?:19|20)\d\d")
_DIGIT, _LETTER = re.compile(r"\d"), re.compile(r"[^\W\d_]")
_USUAL_TITLES = 6  # lines


def without_titles(lines: Lines) -> Lines:
    """A title stands above the rows, does not look like one, and does not start as one does."""
    titles = _top_lines(lines)
    if not titles:
        return lines
    keep = np.ones(len(lines), bool)
    keep[list(titles)] = False
    has_years = any(map(is_number, titles.values()))
    starts = set(lines.where(keep & (has_years | ~lines.are_numbers_at(0))).first_words().distinct)
    for row in sorted(titles):
        keep[row] = titles[row] in starts or (row > 0 and keep[row - 1] and lines.file[row - 1] == lines.file[row])
    return lines.where(keep)


def _top_lines(lines: Lines) -> dict[int, str]:
    """The first cell of each line that may be a title, and has only such lines above it."""
    titles: dict[int, str] = {}
    rows = lines.tops
    for _ in range(_USUAL_TITLES):
        if not len(rows := rows[~_are_plainly_rows(lines.take(rows))]):
            break
        lasts = lines.file_starts[lines.file[rows] + 1] - 1
        for row, last, line, model in zip(rows.tolist(), lasts.tolist(), lines.at(rows), lines.at(lasts), strict=True):
            if may_be_a_title(line, line if row == last else model):
                titles[row] = line.cells[0]
        rows = rows[np.array([row in titles for row in rows.tolist()], bool) & (rows < lasts)] + 1
    # So far it was one line of every file at a time. A page of prose may be all titles, and is read on its own.
    for start, stop in zip(rows.tolist(), lines.file_starts[lines.file[rows] + 1].tolist(), strict=True):
        rest = lines.take(slice(start, stop))
        model = rest[-1]
        for row, line in enumerate(rest, start):
            if not may_be_a_title(line, line if row == stop - 1 else model):
                break
            titles[row] = line.cells[0]
    return titles


def _are_plainly_rows(lines: Lines) -> Bools:
    """Those that ``may_be_a_title`` would surely refuse."""
    first = lines.values_at(0)
    is_no_year = lines.are_numbers_at(0) & ((first < 1900) | (first >= 2100))
    last_four = [lines.kinds_at(-back) <= WITH_COMMA for back in range(1, 5)]
    return np.asarray(is_no_year | np.all(last_four, axis=0))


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
