"""Slow twins of the kernels that split text, from Python's own ``split``, ``float`` and ``csv``."""

import csv
import io
import re

import numpy as np

from detect_eval.formats.parsing.cells import as_number, is_number
from detect_eval.formats.parsing.csv_grid import Grid
from detect_eval.formats.parsing.lines import Lines, is_comment
from detect_eval.formats.parsing.words import Cells
from detect_eval.kernels.text.cells import DIGITS, UNREAD

_END = "\U0010ffff"


def _cells_of(line, at_commas):
    spaced = line.replace(",", " ") if at_commas else f"{line} ".replace(", ", " ")
    return spaced.translate(str.maketrans(";|", "  ", '"')).split()


def lines_of(text):
    stripped = (line.strip(" \t\ufeff\x1a") for line in re.split(r"\r\n?|\n", text))
    lines = [(number, line) for number, line in enumerate(stripped, 1) if line and not is_comment(line)]
    apart = list(filter(None, (_cells_of(line, False) for _, line in lines)))[:200]
    at_commas = not any(sum(map(is_number, cells)) >= 4 and cells[0].count(",") < 4 for cells in apart)
    return [(number, line, cells) for number, line in lines if (cells := _cells_of(line, at_commas))]


def check_lines(texts):
    lines, expected = Lines.of(texts), list(map(lines_of, texts))
    assert list(lines) == [line for own in expected for line in own]
    assert lines.file.tolist() == [file for file, own in enumerate(expected) for _ in own]
    cells = [cell for line in lines for cell in line.cells]
    places = [first + place for first, count in zip(lines.first, lines.counts, strict=True) for place in range(count)]
    assert repr(lines.values[places].tolist()) == repr(list(map(as_number, cells)))
    assert (lines.kinds[places] < UNREAD).tolist() == list(map(is_number, cells))
    assert (lines.kinds[places] <= DIGITS).tolist() == [cell.isdecimal() and float(cell) <= 1e50 for cell in cells]
    assert lines.words_in(np.array(places, np.int64)).tolist() == cells
    words, firsts = lines.first_words(), [line.cells[0] for line in lines]
    assert (words.distinct, words.tolist()) == (list(dict.fromkeys(firsts)), firsts)


def rows_of(text, separator):
    """Those that are not blank, with their lines; and the line of a row whose quote is never closed, or 0."""
    lines = io.StringIO(text, newline="").readlines()
    lines = list(map(str.strip, lines)) if separator == " " else lines
    reader, rows, line = csv.reader([*lines, _END], delimiter=separator, skipinitialspace=True), [], 1
    for row in reader:
        if row and row[-1].endswith(_END):
            return rows, line if line <= len(lines) else 0
        if any(cells := list(map(str.strip, row))):
            rows.append((line, cells))
        line = reader.line_num + 1
    raise AssertionError


def check_grid(text, separator):
    text = text.replace(_END, "").replace("\0", "")  # before Python 3.11, its reader refuses a zero
    grid, (expected, unclosed) = Grid.of(text, separator), rows_of(text, separator)
    cells = Cells(grid.text, grid.starts, np.arange(grid.counts.sum()))
    texts = cells.tolist()
    rows = [texts[first : first + count] for first, count in zip(grid.first, grid.counts, strict=True)]
    assert (list(zip(grid.lines.tolist(), rows, strict=True)), grid.unclosed_line) == (expected, unclosed)
    assert (cells.words().distinct, cells.words().tolist()) == (list(dict.fromkeys(texts)), texts)
    for cell, value, kind in zip(texts, *cells.values_and_kinds(), strict=True):
        assert kind == UNREAD or repr(float(value)) == repr(float(cell.replace(",", ".")))
    parts, counts = cells.split("[,")
    split = [cell.replace("[", " ").replace(",", " ").split() for cell in texts]
    assert (parts.tolist(), counts.tolist()) == ([part for own in split for part in own], list(map(len, split)))
