"""Named columns of a CSV file, as people and spreadsheets save it."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.values import Converter, folded
from detect_eval.errors import InputError, counted, examples, quote, suggestion
from detect_eval.formats.parsing.cell_numbers import numbers_in
from detect_eval.formats.parsing.cells import COMMENT_MARKS
from detect_eval.formats.parsing.csv_grid import LINE, Grid
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.parsing.words import Cells, Words
from detect_eval.frozen import frozen

_SEPARATORS = (",", ";", "\t", "|", " ")
_MOST_LINES_ABOVE_THE_HEADER = 100
# Put after the last line. The reader says nothing when an open quote swallows the rest of a file, and this with it.
_END = "\x1a"
_SUMS = ("total", "totals", "grand total", "sum")
_LONGEST_CELL = 1 << 26  # a cell may hold a whole polygon
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20])")

Row = tuple[int, list[str]]


class Header(NamedTuple):
    separator: str
    line: int
    cells: list[str]


@frozen
class Sheet:
    columns: dict[str, Cells]  # under the names that were asked for
    convert: Converter
    at_semicolons: bool

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def numbers(self, name: str, *, percent: bool = True) -> Floats:
        """``percent`` lets 80% stand for 0.8, which is right for scores and not for pixels."""
        field = f"the column {quote(name)}"
        return numbers_in(self.columns[name], field, self.convert, at_semicolons=self.at_semicolons, percent=percent)

    def optional_numbers(self, name: str, *, percent: bool = True) -> Floats:
        """NaN for an empty cell."""
        rows, numbers = np.flatnonzero(self.columns[name].lengths), np.full(len(self), np.nan)
        numbers[rows] = replace(self, columns={name: self.columns[name]}).take(rows).numbers(name, percent=percent)
        return numbers

    def texts(self, name: str) -> Words:
        return self.columns[name].words().changed(from_text_cell)

    def image_names(self, name: str) -> Words:
        """A spreadsheet's last row of sums must not pass for one more image."""
        names = self.texts(name)
        if len(names) > 1 and folded(names[-1]).rstrip(":") in _SUMS and names[-1] != names[-2]:
            self.convert.fail(
                len(names) - 1, f"{quote(names[-1])} starts a row of sums, which is no object. Remove it."
            )
        return names

    def take(self, rows: Ints) -> "Sheet":
        if len(rows) == len(self):
            return self
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
        return replace(self, columns=columns, convert=self.convert.within(rows.item))


class Delimited:
    def __init__(self, source: Source) -> None:
        self._name = source.name
        self._text = source.text
        for mark in filter(self._text.__contains__, ("\ufeff", _END)):
            self._text = self._text.replace(mark, "")
        # Those that could be the header, under each separator.
        self._top_rows = [
            Header(separator, *row)
            for separator in _SEPARATORS
            for row in islice(self._rows(separator), _MOST_LINES_ABOVE_THE_HEADER)
        ]

    def has_column(self, name: str) -> bool:
        return _as_header(name) in self._top_cells

    def read_columns(self, names: Sequence[str]) -> Sheet:
        """The header is the first row that has all of the names, under any separator and in any letter case."""
        wanted = set(map(_as_header, names))
        return self.read_under(self.best_row(lambda cells: len(wanted & set(map(_as_header, cells)))), names)

    def best_row(self, fit: Callable[[list[str]], int]) -> Header:
        """The first of the top rows that fits best, under any separator."""
        if not self._top_rows:
            self._check_quotes(Grid.of(self._text, ","))  # an open quote may have swallowed them
            raise InputError(f"{self._name} is empty. Give a CSV file with a header, and a row for each example.")
        # A title may well name the columns, between spaces.
        return max(self._top_rows, key=lambda row: (fit(row.cells), row.separator != " ", len(row.cells) > 1))

    def top_rows(self, separator: str) -> list[Header]:
        return [row for row in self._top_rows if row.separator == separator]

    def read_under(self, header: Header, names: Sequence[str]) -> Sheet:
        places = [_place(name, header.cells, f"{self._name}, line {header.line}") for name in names]
        name, grid = self._name, Grid.of(self._text, header.separator)
        grid = grid.where(grid.lines > header.line)
        # Files that were joined have the header again.
        grid = grid.where(~grid.equals(header.cells) & ~_are_comments(grid))
        self._check_lengths(grid, header.cells, places)
        self._check_quotes(grid)
        columns, lines = dict(zip(names, map(grid.column, places), strict=True)), grid.lines
        return Sheet(columns, Converter(lambda row: f"{name}, line {lines[row]}"), header.separator == ";")

    def _check_lengths(self, grid: Grid, header: list[str], places: Sequence[int]) -> None:
        """A row may differ from the header only by empty cells at the end. Otherwise its cells may have moved."""
        last = max((*places, *(place for place, cell in enumerate(header) if cell)))
        for row in np.flatnonzero((grid.counts <= last) | grid.has_text_from(len(header)))[:1]:
            count = grid.counts.item(row)
            cure = "Put quotes around a cell that holds the separator" if count > len(header) else "Complete the row"
            problem = f"the row has {counted(count, 'cell')}, and the header {len(header)}"
            raise InputError(f"{self._name}, line {grid.lines[row]}: {problem}. {cure}.")

    def _check_quotes(self, grid: Grid) -> None:
        if line := grid.unclosed_line:
            raise InputError(f"{self._name}, line {line}: not valid CSV (a quote is never closed). Correct the row.")

    @cached_property
    def _top_cells(self) -> set[str]:
        return {_as_header(cell) for row in self._top_rows for cell in row.cells}

    def _rows(self, separator: str) -> Iterator[Row]:
        """Those that are not blank, each with the line on which it starts, as far as they are asked for and valid."""
        lines = (line[0].strip() if separator == " " else line[0] for line in LINE.finditer(self._text))
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        reader = csv.reader(chain(lines, [_END]), delimiter=separator, skipinitialspace=True)
        line = 1
        with suppress(csv.Error):
            for row in reader:
                cells = list(map(str.strip, row))
                if any(cells) and not cells[-1].endswith(_END):
                    yield line, cells
                line = reader.line_num + 1


def as_text_cell(text: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_text_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _as_header(name: str) -> str:
    return folded(name.lstrip("# ").replace("_", " "))


def _place(name: str, header: list[str], where: str) -> int:
    places = [place for place, cell in enumerate(header) if cell == name] or [
        place for place, cell in enumerate(header) if _as_header(cell) == _as_header(name)
    ]
    if not places:
        raise InputError(
            f"{where}: the header has no column {quote(name)}. It has {examples(header, most=12)}."
            f"{suggestion(name, header)}"
        )
    if len(places) > 1:
        raise InputError(f"{where}: the header has {len(places)} columns called {quote(name)}. Rename all but one.")
    return places[0]


def _are_comments(grid: Grid) -> Bools:
    """A spreadsheet pads a comment with empty cells, but "#N/A" beside an empty cell is a row."""
    found = ~grid.has_text_from(1)
    if not found.any():
        return found
    alone = grid.where(found)
    words = alone.column(0).words()
    is_marked = words.holds(lambda cell: cell.startswith(COMMENT_MARKS))
    found[found] = np.where(alone.counts == 1, is_marked, words.holds(lambda cell: cell.startswith("# ")))
    return found
