"""Blocks of an image's name, a count, and that many rows, as FDDB and WIDER FACE have them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data import ragged
from detect_eval.data.refs import Ref
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Table
from detect_eval.data.values import as_name
from detect_eval.errors import InputError, counted, quote
from detect_eval.formats.parsing.cells import Line, as_index, as_number, is_number
from detect_eval.formats.parsing.rows import Rows
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.parsing.titles import may_be_a_title, names_an_image

_MOST_TITLE_LINES = 5


def _count(line: Line) -> int | None:
    return as_index(line.cells[0]) if len(line.cells) == 1 else None


def _is_row(line: Line) -> bool:
    return len(line.cells) >= 3 and is_number(line.cells[0]) and 2 * sum(map(is_number, line.cells)) > len(line.cells)


def _is_an_outline(line: Line) -> bool:
    return len(line.cells) > 6 and any(0 < as_number(cell) < 1 for cell in line.cells)


def name_on(line: Line) -> str:
    """Without what a spreadsheet puts around it."""
    return as_name(line.text.strip('",; \t'))


def first_block(source: Source) -> int | None:
    """The place of the first name among the lines, if a block starts there."""
    lines = source.lines[: _MOST_TITLE_LINES + 4]
    for place in range(min(len(lines) - 1, _MOST_TITLE_LINES)):
        count, after = _count(lines[place + 1]), lines[place + 2 : place + 4]
        # YOLO writes a class alone for a mask without an outline.
        is_an_outline = bool(after) and is_number(lines[place].cells[0]) and _is_an_outline(after[0])
        if count is not None and not _is_row(lines[place]) and not is_an_outline:
            ends = not after or (len(after) == 2 and _count(after[1]) is not None)
            if (after and _is_row(after[0])) or (count == 0 and ends):
                return place
    return None


class Blocks:
    def __init__(self, sources: Sequence[Source], layout: str) -> None:
        self._names: list[str] = []
        self._counts: list[int] = []
        self.rows = Rows(sources, layout, list(map(self._rows_of, sources)))

    def table(self, shapes: Shapes, **columns: Any) -> Table:
        images = Images.without_sizes(tuple(map(Ref, self._names)))
        image = ragged.owners(ragged.starts_of(self._counts))
        return Table.of(self.rows.sources[0].name, images, image, shapes, **columns)

    def boxes(self, numbers: Floats) -> Table:
        """From rows of xywh, and a score if there are five numbers."""
        score = numbers[:, 4].copy() if numbers.shape[1] == 5 else np.full(len(numbers), np.nan)
        return self.table(self.rows.convert.in_format(numbers[:, :4], "xywh"), score=score)

    def _rows_of(self, source: Source) -> list[Line]:
        lines, place, kept = source.lines, first_block(source) or 0, []
        # Above the first whole block there may be a broken one.
        for start, line in enumerate(lines[:place]):
            if names_an_image(line) or _count(lines[start + 1]) is not None or not may_be_a_title(line, lines[-1]):
                place = start
                break
        while place < len(lines):
            name, count = lines[place], _count(lines[place + 1]) if place + 1 < len(lines) else None
            where = f"{source.name}, line {name.number}"
            if count is None or _is_row(name):
                cause = "a row too many for the count above it" if _is_row(name) else "not followed by a count"
                raise InputError(f"{where}: {quote(name.text)} is {cause}. Write a name, a count, and that many rows.")
            rows = lines[place + 2 : place + 2 + count]
            found = next((row for row, line in enumerate(rows) if not _is_row(line)), len(rows))
            if found < count:
                problem = f"{quote(name.text)} has a count of {count}, and then {counted(found, 'whole row')}."
                raise InputError(f"{where}: {problem} Correct the count, or complete the rows.")
            place += 2 + count
            # WIDER FACE follows a count of 0 with a row of zeros.
            if (
                not count
                and place < len(lines)
                and _is_row(lines[place])
                and not any(map(as_number, lines[place].cells))
            ):
                place += 1
            self._names.append(name_on(name))
            self._counts.append(count)
            kept += rows
        return kept
