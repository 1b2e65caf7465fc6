"""Bare rows of cells, from one text file or from all those of a folder."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from itertools import chain, compress, islice, takewhile
from typing import Any, NoReturn

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints, Objects
from detect_eval.data import ragged
from detect_eval.data.refs import Ref
from detect_eval.data.shapes import Outlines, Shapes
from detect_eval.data.table import Images, Table
from detect_eval.data.values import Converter, as_name
from detect_eval.errors import counted, quote
from detect_eval.formats.parsing.cells import Line, is_number, looks_like_a_row, read_numbers
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.parsing.titles import without_titles

_SAMPLED_ROWS = 20


def first_rows(source: Source, most: int = _SAMPLED_ROWS) -> list[Line]:
    """Enough of them to recognise a layout by."""
    return list(islice((line for line in source.lines if looks_like_a_row(line.cells)), most))


def mostly(source: Source, fits: Callable[[list[str]], bool]) -> bool:
    """Whether half of the first rows fit, so that a broken one gets the error of its own format."""
    rows = first_rows(source)
    return bool(rows) and 2 * sum(fits(row.cells) for row in rows) >= len(rows)


def is_mostly_rows(source: Source) -> bool:
    """Unlike prose, or a list of names such as "speed limit 30"."""
    return 2 * sum(sum(map(is_number, line.cells)) >= 4 for line in source.lines) >= max(len(source.lines), 1)


def are_numbers(cells: Sequence[str], count: int) -> bool:
    return len(cells) == count and all(map(is_number, cells))


def numbers_at_the_end(cells: Sequence[str]) -> int:
    """How many there are after the first cell, which is a label whatever it looks like."""
    return len(list(takewhile(is_number, reversed(cells[1:]))))


class Rows:
    """The rows of the files, without their titles. ``layout`` is a sentence that says what a row should be."""

    def __init__(self, sources: Sequence[Source], layout: str, files: Sequence[list[Line]] | None = None) -> None:
        files = without_titles([source.lines for source in sources]) if files is None else files
        self.sources, self._layout = sources, layout
        self.lines = list(chain.from_iterable(files))
        self.cells = [line.cells for line in self.lines]
        self.file: Ints = np.repeat(np.arange(len(sources)), list(map(len, files)))
        self.convert = Converter(lambda row: f"{sources[self.file[row]].name}, line {self.lines[row].number}")

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, keep: Bools) -> "Rows":
        if keep.all():
            return self
        kept = copy(self)
        kept.lines, kept.cells = list(compress(self.lines, keep)), list(compress(self.cells, keep))
        kept.file, kept.convert = self.file[keep], self.convert.within(np.flatnonzero(keep).item)
        return kept

    def refuse(self, row: int, problem: str) -> NoReturn:
        self.convert.fail(row, f"{quote(self.lines[row].text)} {problem}. {self._layout}")

    def labels_and_numbers(self, widths: Sequence[int]) -> tuple[list[str], Floats]:
        """Of rows that are a label, which may have spaces, and then so many numbers."""
        first = numbers_at_the_end(self.cells[0]) if self.cells else 0
        counts = [first if len(cells) == first + 1 else numbers_at_the_end(cells) for cells in self.cells]
        width = self._same(counts, widths, "ends in {} after its label")
        names = [" ".join(cells[:-width]) for cells in self.cells]
        return names, self.numbers([cells[-width:] for cells in self.cells], width)

    def _same(self, counts: Sequence[int], allowed: Sequence[int], wording: str) -> int:
        """The count that all the rows share. A short row must not pass for one without a score."""
        for row, count in enumerate(counts):
            if count not in allowed or count != counts[0]:
                others = f", but {self.convert.locate(0)} {wording.split(' {}')[0]} {counts[0]}" if row else ""
                self.refuse(row, wording.format(counted(count, "number")) + others)
        return counts[0] if counts else allowed[0]

    def grid(self, widths: Sequence[int]) -> Floats:
        """Of rows that are nothing but so many numbers."""
        return self.numbers(self.cells, self._same(list(map(len, self.cells)), widths, "has {}"))

    def numbers(self, cells: Sequence[Sequence[str]], width: int) -> Floats:
        """From so many cells of each row."""
        for row in (row for row, found in enumerate(cells) if len(found) != width):
            self.refuse(row, "is too short")
        return self._read(cells, self.convert.within(lambda cell: cell // width)).reshape(-1, width)

    def lists(self, cells: Sequence[Sequence[str]]) -> tuple[Floats, Ints]:
        """The same from any count of cells, with where each row's numbers start."""
        starts = ragged.starts_of(list(map(len, cells)))
        return self._read(cells, self.convert.over(starts)), starts

    def _read(self, cells: Iterable[Sequence[str]], by_cell: Converter) -> Floats:
        at_semicolons = any(";" in line.text for line in self.lines[:1])
        return read_numbers(list(chain.from_iterable(cells)), "the row", by_cell, at_semicolons=at_semicolons)

    def shapes(self, coordinates: Floats, counts: Ints, box_format: str) -> Shapes:
        """From so many numbers for each row. Four are a box, and more are an outline."""
        is_box = counts == 4
        of_a_box, boxes = is_box.repeat(counts), np.full((len(counts), 4), np.nan)
        boxes[is_box] = coordinates[of_a_box].reshape(-1, 4)
        vertices, rings = coordinates[~of_a_box].reshape(-1, 2), ragged.starts_of(counts[~is_box] // 2)
        outlines = Outlines(vertices, rings, np.zeros(len(rings) - 1, bool), ragged.starts_of(~is_box))
        return replace(self.convert.in_format(boxes, box_format), outlines=outlines)

    def table_by_file(self, shapes: Shapes, names: Sequence[str] | None = None, **columns: Any) -> Table:
        """Each file is one image."""
        images = Images.without_sizes(tuple(map(Ref, names or [source.image_name for source in self.sources])))
        columns["is_thinned"] = len(set(self.file.tolist())) < sum(bool(source.lines) for source in self.sources)
        return Table.of(
            self.sources[0].name, images, self.file, shapes, lists_images=False, named_after_files=True, **columns
        )


def doubted_flags(name: str) -> str:
    return (
        f"{name}: in the truth a flag follows the box, 0 or 1, and here a score does. The two "
        "sides may be swapped. Give the truth first."
    )


def only_where(holds: Bools, numbers: Floats | Ints) -> Objects:
    """A column of attributes, with None in the other rows."""
    column = numbers.astype(object)
    column[~holds] = None
    return column


def unscored_notes(keep: Bools) -> list[str]:
    left_out = counted(int(np.count_nonzero(~keep)), "row")
    return [] if keep.all() else [f"left out {left_out} that the benchmark does not score"]


def mentioned_images(names: Sequence[str], convert: Converter) -> tuple[Images, Ints]:
    """The images that the rows name, and each row's."""
    convert.require(names, bool, "the row names no image. Add its name, or remove the row.")
    distinct, image = convert.ids(list(map(as_name, names)), "the image")
    return Images.without_sizes(tuple(Ref(str(name)) for name in distinct)), image
