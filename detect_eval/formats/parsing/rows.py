"""Bare rows of cells, from one text file or from all those of a folder."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import compress, islice, takewhile
from typing import Any, NoReturn

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints, Objects
from detect_eval.data import ragged
from detect_eval.data.outlines import Outlines
from detect_eval.data.paths import is_image_name
from detect_eval.data.refs import Refs, objects_of
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Table
from detect_eval.data.values import Converter, Labels, as_name
from detect_eval.errors import counted, quote
from detect_eval.formats.parsing.cell_numbers import checked
from detect_eval.formats.parsing.cells import Line, is_number, looks_like_a_row
from detect_eval.formats.parsing.lines import Lines, Places
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.parsing.titles import without_titles
from detect_eval.formats.parsing.words import Words
from detect_eval.kernels.text.cells import POINTED

_SAMPLED_ROWS = 20


def first_rows(source: Source, most: int = _SAMPLED_ROWS) -> list[Line]:
    """Enough of them to recognise a layout by."""
    return list(islice((line for line in source.excerpt.lines if looks_like_a_row(line.cells)), most))


def mostly(source: Source, fits: Callable[[list[str]], bool]) -> bool:
    """Whether half of the first rows fit, so that a broken one gets the error of its own format."""
    rows = first_rows(source)
    return bool(rows) and 2 * sum(fits(row.cells) for row in rows) >= len(rows)


def is_mostly_rows(source: Source) -> bool:
    """Unlike prose, or a list of names such as "speed limit 30"."""
    return bool(2 * np.count_nonzero(source.lines.numbers_in_each() >= 4) >= max(len(source.lines), 1))


def are_numbers(cells: Sequence[str], count: int) -> bool:
    return len(cells) == count and all(map(is_number, cells))


def numbers_at_the_end(cells: Sequence[str]) -> int:
    """How many there are after the first cell, which is a label whatever it looks like."""
    return len(list(takewhile(is_number, reversed(cells[1:]))))


class Texts(list[Source]):
    """Files that may be read in several ways, and are split only once."""

    @staticmethod
    def split_as_read(sources: Iterable[Source], most: int) -> "Texts":
        """``most`` is at least their count."""
        texts = Texts()

        def text_of(source: Source) -> str:
            texts.append(source)
            return source.text

        texts.lines = Lines.of(map(text_of, sources), most)
        if len(texts) == 1:
            texts[0].lines = texts.lines
        return texts

    @cached_property
    def lines(self) -> Lines:
        return lines_of(list(self))

    def with_plain_rows(self) -> set[Source]:
        """Those with a line that looks like a row, unless they may list images."""
        lines = self.lines
        tops, found = lines.take(lines.tops), np.zeros(len(self), bool)
        found[tops.file] = _look_like_rows(tops)
        if not found[tops.file].all():
            rest = lines.where(~found[lines.file])
            found[rest.file[_look_like_rows(rest)]] = True
        if worded := tops.where(~tops.are_numbers_at(-1)):
            found[worded.file[worded.texts().words().holds(lambda text: is_image_name(text.strip('",;')))]] = False
        return set(compress(self, found.tolist()))


def lines_of(sources: Sequence[Source]) -> Lines:
    if isinstance(sources, Texts):
        return sources.lines
    return sources[0].lines if len(sources) == 1 else Lines.of([source.text for source in sources])


def _look_like_rows(lines: Lines) -> Bools:
    """As ``looks_like_a_row`` has it for one."""
    found = lines.are_numbers_at(-1) & lines.are_numbers_at(-2)
    return found if found.all() else found | (lines.numbers_in_each() >= (lines.counts / 2).clip(3, 8))


class Rows:
    """The rows of the files, without their titles. ``layout`` is a sentence that says what a row should be."""

    def __init__(self, sources: Sequence[Source], layout: str, lines: Lines | None = None) -> None:
        self.sources, self._layout = sources, layout
        written = lines_of(sources) if lines is None else lines
        self._written_files = len(written.tops)
        self.lines = without_titles(written) if lines is None else lines

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def file(self) -> Ints:
        return self.lines.file

    @property
    def convert(self) -> Converter:
        sources, file, numbers = self.sources, self.file, self.lines.numbers
        return Converter(lambda row: f"{sources[file[row]].name}, line {numbers[row]}")

    def with_lines(self, lines: Lines) -> "Rows":
        rows = copy(self)
        rows.lines = lines
        return rows

    def refuse(self, row: int, problem: str) -> NoReturn:
        self.convert.fail(row, f"{quote(self.lines[row].text)} {problem}. {self._layout}")

    def labels_and_numbers(self, widths: Sequence[int]) -> tuple[Words, Floats]:
        """Of rows that are a label, which may have spaces, and then so many numbers."""
        counts, found = self.lines.counts, self.lines.numbers_at_the_end()
        # A row as long as the first gets the error of the cell that is no number.
        width = self._same(np.where(counts == found[:1] + 1, found[:1], found), widths, "ends in {} after its label")
        return self.lines.first_words(counts - width), self.numbers(counts - width, width)

    def labels_of_ids(self, ids: Ints) -> Labels:
        """-1 is no class."""
        words = Words.of_keys(ids + 1, str)
        return words.labels([int(text) - 1 if text != "0" else None for text in words.distinct], self.convert)

    def _same(self, counts: Ints, allowed: Sequence[int], wording: str) -> int:
        """The count that all the rows share. A short row must not pass for one without a score."""
        first = counts.item(0) if len(counts) else allowed[0]
        for row in np.flatnonzero(counts != first)[:1] if first in allowed else [0]:
            others = f", but {self.convert.locate(0)} {wording.split(' {}')[0]} {first}" if row else ""
            self.refuse(row, wording.format(counted(counts.item(row), "number")) + others)
        return first

    def grid(self, widths: Sequence[int]) -> Floats:
        """Of rows that are nothing but so many numbers."""
        return self.numbers(0, self._same(self.lines.counts, widths, "has {}"))

    def numbers(self, place: Places, width: int) -> Floats:
        """From so many cells of each row."""
        for row in np.flatnonzero(place + width > self.lines.counts)[:1]:
            self.refuse(row, "is too short")
        self.check(place, np.broadcast_to(width, len(self)))
        return ragged.grid(self.lines.values, self.lines.first + place, width)

    def lists(self, place: Places) -> tuple[Floats, Ints]:
        """The same from the rest of each row, with where each row's numbers start."""
        counts = self.lines.counts - place
        self.check(place, counts)
        starts, cells = ragged.gather(self.lines.first + place, counts)
        return self.lines.values[cells], starts

    def check(self, place: Places, counts: Ints, *, heeds_semicolons: bool = True) -> None:
        """That so many cells of each row have finite ``values``."""
        lines = self.lines
        if lines.kinds.max(initial=POINTED) == POINTED:
            return
        unusual, first = np.flatnonzero(lines.kinds > POINTED), lines.first + place
        if (np.searchsorted(unusual, first) == np.searchsorted(unusual, first + counts)).all():
            return
        starts, cells = ragged.gather(first, counts)
        lines.values[cells] = checked(
            lines.values[cells],
            lines.kinds[cells],
            lambda places: lines.words_in(cells[places]),
            "the row",
            self.convert.over(starts),
            at_semicolons=heeds_semicolons and ";" in lines[0].text,
        )

    def shapes(self, coordinates: Floats, counts: Ints, box_format: str) -> Shapes:
        """From so many numbers for each row, which it keeps. Four are a box, and more are an outline."""
        is_box = counts == 4
        if is_box.all():
            return self.convert.in_format(coordinates.reshape(-1, 4), box_format, copy=False)
        of_a_box, boxes = is_box.repeat(counts), np.full((len(counts), 4), np.nan)
        boxes[is_box] = coordinates[of_a_box].reshape(-1, 4)
        vertices = coordinates[~of_a_box] if is_box.any() else coordinates
        rings = ragged.starts_of(counts[~is_box] // 2)
        outlines = Outlines(vertices.reshape(-1, 2), rings, np.zeros(len(rings) - 1, bool), ragged.starts_of(~is_box))
        return replace(self.convert.in_format(boxes, box_format, copy=False), outlines=outlines)

    def table_by_file(self, shapes: Shapes, names: Sequence[str] | None = None, **columns: Any) -> Table:
        """Each file is one image."""
        images = images_called(names or [source.image_name for source in self.sources])
        columns["is_thinned"] = len(self.lines.tops) < self._written_files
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


def images_called(names: Sequence[str]) -> Images:
    return Images.without_sizes(Refs(objects_of(names), np.full(len(names), None)))


def mentioned_images(names: Words, convert: Converter) -> tuple[Images, Ints]:
    """The images that the rows name, and each row's."""
    names.by_text(convert).require(names.distinct, bool, "the row names no image. Add its name, or remove the row.")
    names = names.changed(as_name)
    return images_called(names.distinct), names.codes
