"""Named columns of a CSV file, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data.values import Converter, folded
from detect_eval.errors import InputError, counted, examples, quote, suggestion
from detect_eval.formats.parsing.cells import read_numbers, read_scores
from detect_eval.formats.parsing.source import COMMENT_MARKS, Source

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


@dataclass(frozen=True)
class Sheet:
    columns: dict[str, list[str]]  # under the names that were asked for
    convert: Converter
    at_semicolons: bool

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def numbers(self, name: str, *, percent: bool = True) -> Floats:
        """``percent`` lets 80% stand for 0.8, which is right for scores and not for pixels."""
        read = read_scores if percent else read_numbers
        return read(self.columns[name], f"the column {quote(name)}", self.convert, at_semicolons=self.at_semicolons)

    def optional_numbers(self, name: str, *, percent: bool = True) -> Floats:
        """NaN for an empty cell."""
        rows, numbers = np.flatnonzero(list(map(bool, self.columns[name]))), np.full(len(self), np.nan)
        numbers[rows] = replace(self, columns={name: self.columns[name]}).take(rows).numbers(name, percent=percent)
        return numbers

    def texts(self, name: str) -> list[str]:
        return list(map(from_text_cell, self.columns[name]))

    def image_names(self, name: str) -> list[str]:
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
        columns = {name: np.array(cells, object)[rows].tolist() for name, cells in self.columns.items()}
        return replace(self, columns=columns, convert=self.convert.within(rows.item))


class Delimited:
    def __init__(self, source: Source) -> None:
        self._name = source.name
        self._lines = io.StringIO(source.text.replace("\ufeff", "").replace(_END, ""), newline="").readlines()
        # Those that could be the header, under each separator.
        self._top_rows = [
            Header(separator, *row)
            for separator in _SEPARATORS
            for row in islice(self._rows(separator, strict=False), _MOST_LINES_ABOVE_THE_HEADER)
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
            list(self._rows(","))  # raises if an open quote has swallowed them
            raise InputError(f"{self._name} is empty. Give a CSV file with a header, and a row for each example.")
        # A title may well name the columns, between spaces.
        return max(self._top_rows, key=lambda row: (fit(row.cells), row.separator != " ", len(row.cells) > 1))

    def top_rows(self, separator: str) -> list[Header]:
        return [row for row in self._top_rows if row.separator == separator]

    def read_under(self, header: Header, names: Sequence[str]) -> Sheet:
        places = [_place(name, header.cells, f"{self._name}, line {header.line}") for name in names]
        lines, rows = [], []
        for line, cells in self._rows(header.separator):
            # Files that were joined have the header again.
            if line <= header.line or cells == header.cells or _is_comment(cells):
                continue
            if len(cells) != len(header.cells):
                _check_length(cells, header.cells, f"{self._name}, line {line}")
            lines.append(line)
            rows.append(cells)
        columns = {name: [cells[place] for cells in rows] for name, place in zip(names, places, strict=True)}
        return Sheet(columns, Converter(lambda row: f"{self._name}, line {lines[row]}"), header.separator == ";")

    @cached_property
    def _top_cells(self) -> set[str]:
        return {_as_header(cell) for row in self._top_rows for cell in row.cells}

    def _rows(self, separator: str, *, strict: bool = True) -> Iterator[Row]:
        """Those that are not blank, each with the line on which it starts."""
        lines = map(str.strip, self._lines) if separator == " " else self._lines
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        reader = csv.reader(chain(lines, [_END]), delimiter=separator, skipinitialspace=True)
        line = 1
        try:
            for row in reader:
                if row == [_END]:
                    return
                cells = list(map(str.strip, row))
                if any(cells) and not cells[-1].endswith(_END):
                    yield line, cells
                start, line = line, reader.line_num + 1
            line, cause = start, "a quote is never closed"
        except csv.Error as error:
            cause = f"{error}; is a quote never closed?"
        if strict:
            raise InputError(f"{self._name}, line {line}: not valid CSV ({cause}). Correct the row.")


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


def _is_comment(cells: list[str]) -> bool:
    """A spreadsheet pads a comment with empty cells, but "#N/A" beside an empty cell is a row."""
    return cells[0].startswith(COMMENT_MARKS if len(cells) == 1 else "# ") and not any(cells[1:])


def _check_length(cells: list[str], header: list[str], where: str) -> None:
    """A row may differ from the header only by empty cells at the end. Otherwise its cells may have moved."""
    if any(cells[len(header) :]) or any(header[len(cells) :]):
        cure = "Put quotes around a cell that holds the separator" if len(cells) > len(header) else "Complete the row"
        raise InputError(f"{where}: the row has {counted(len(cells), 'cell')}, and the header {len(header)}. {cure}.")
