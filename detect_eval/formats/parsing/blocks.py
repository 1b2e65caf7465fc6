"""Blocks of an image's name, a count, and that many rows, as FDDB and WIDER FACE have them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data import ragged
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Table
from detect_eval.data.values import as_name
from detect_eval.errors import InputError, counted, quote
from detect_eval.formats.parsing.cells import Line, as_index, as_number, is_number
from detect_eval.formats.parsing.rows import Rows, images_called, lines_of
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.parsing.titles import may_be_a_title, names_an_image

_MOST_TITLE_LINES = 5


def _count(line: Line) -> int | None:
    return as_index(line.cells[0]) if len(line.cells) == 1 else None


def _is_row(line: Line) -> bool:
    return len(line.cells) >= 3 and is_number(line.cells[0]) and 2 * sum(map(is_number, line.cells)) > len(line.cells)


def _is_an_outline(line: Line) -> bool:
    return len(line.cells) > 6 and any(0 < as_number(cell) < 1 for cell in line.cells)


def name_in(text: str) -> str:
    """Without what a spreadsheet puts around it."""
    return as_name(text.strip('",; \t'))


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
        self._lines = lines = lines_of(sources)
        is_row = (lines.counts >= 3) & lines.are_numbers_at(0) & (2 * lines.numbers_in_each() > lines.counts)
        alone, others = np.flatnonzero(lines.counts == 1), np.flatnonzero(~is_row)
        self._stated = dict(zip(alone.tolist(), lines.take(alone).first_words().objects(as_index), strict=True))
        # For each line that is no row, the next such line.
        self._following = dict(pairwise([*others.tolist(), len(lines)]))
        spans = zip(sources, pairwise(lines.file_starts.tolist()), strict=True)
        blocks = [block for source, span in spans for block in self._blocks_of(source, *span)]
        self._places, self._counts = np.array(blocks, np.int64).reshape(-1, 2).T
        self.rows = Rows(sources, layout, lines.take(ragged.gather(self._places + 2, self._counts)[1]))

    def table(self, shapes: Shapes, **columns: Any) -> Table:
        images = images_called(list(map(name_in, self._lines.take(self._places).texts().tolist())))
        image = ragged.owners(ragged.starts_of(self._counts))
        return Table.of(self.rows.sources[0].name, images, image, shapes, **columns)

    def boxes(self, numbers: Floats) -> Table:
        """From rows of xywh, and a score if there are five numbers."""
        score = numbers[:, 4].copy() if numbers.shape[1] == 5 else np.full(len(numbers), np.nan)
        return self.table(self.rows.convert.in_format(numbers[:, :4], "xywh"), score=score)

    def _blocks_of(self, source: Source, place: int, stop: int) -> Iterator[tuple[int, int]]:
        """The line of each name, and its count."""
        lines, following = self._lines, self._following
        if place < stop and self._stated.get(place + 1) is None:
            place += _count_titles(source)
        while place < stop:
            count = self._stated.get(place + 1) if place + 1 < stop else None
            if count is None or place not in following:
                cause = "not followed by a count" if place in following else "a row too many for the count above it"
                self._refuse(source, place, f"is {cause}. Write a name, a count, and that many rows.")
            if (found := min(following[place + 1], stop) - place - 2) < count:
                problem = f"has a count of {count}, and then {counted(found, 'whole row')}."
                self._refuse(source, place, f"{problem} Correct the count, or complete the rows.")
            yield place, count
            place += 2 + count
            # WIDER FACE follows a count of 0 with a row of zeros.
            if found and not count and not lines.values[lines.first[place] :][: lines.counts[place]].any():
                place += 1

    def _refuse(self, source: Source, place: int, problem: str) -> NoReturn:
        line = self._lines[place]
        raise InputError(f"{source.name}, line {line.number}: {quote(line.text)} {problem}")


def _count_titles(source: Source) -> int:
    """Above the first whole block there may be a broken one."""
    lines, first = source.lines, first_block(source) or 0
    for place, line in enumerate(lines[:first]):
        if names_an_image(line) or _count(lines[place + 1]) is not None or not may_be_a_title(line, lines[-1]):
            return place
    return first
