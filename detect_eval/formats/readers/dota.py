"""DOTA: one file an image, with rows of a quad, a class and perhaps a difficulty."""

import re
from collections.abc import Sequence

import numpy as np

from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Layout, Table
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.cells import is_number
from detect_eval.formats.parsing.rows import Rows, are_numbers, mostly
from detect_eval.formats.parsing.source import Source

_HEADER = re.compile(r'"?(?:imagesource|gsd)\s*:', re.IGNORECASE)
_DIFFICULTIES = (0, 1, 2)


def has_header(source: Source) -> bool:
    return any(_HEADER.match(line.text) for line in source.lines[:5])


def recognise(source: Source) -> bool:
    return has_header(source) or mostly(
        source, lambda cells: are_numbers(cells[:8], 8) and not all(map(is_number, cells))
    )


def read(sources: Sequence[Source], _: Reading) -> Table:
    rows = Rows(sources, "A row is x1 y1 ... x4 y4, a class, and perhaps a difficulty of 0, 1 or 2.")
    lines, quads = rows.lines, rows.numbers(0, 8).reshape(-1, 4, 2)
    marked = (lines.counts > 9) & lines.are_numbers_at(-1)
    for row in np.flatnonzero((lines.counts == 8) | ((lines.counts > 10) & lines.are_numbers_at(8)))[:1]:
        rows.refuse(row, "has no class after its eight numbers")
    rows.check(lines.counts - 1, marked.astype(np.int64), heeds_semicolons=False)
    marks = np.where(marked, lines.values_at(-1), 0)
    # Some detectors write their score where the difficulty would be.
    are_scores = bool(marked.all() and (marks % 1).any())
    for row in np.flatnonzero(~np.isin(marks, _DIFFICULTIES) & (not are_scores))[:1]:
        rows.refuse(row, f"has a difficulty of {marks[row]:g}")
    names = lines.cells(8, lines.counts - marked).words()
    classes, label = names.labels(names.distinct, rows.convert)
    last = {"score": marks, "layout": Layout(("score last",))} if are_scores else {"ignore": marks > 0}
    return rows.table_by_file(Shapes.from_polygons(quads), classes=classes, label=label, **last)
