"""The lines of text files that are neither blank nor comments, as arrays."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Bools, Bytes, Counts, Floats, Ints
from detect_eval.data import ragged
from detect_eval.formats.parsing.cell_numbers import settle
from detect_eval.formats.parsing.cells import COMMENT_MARKS, Line, is_number
from detect_eval.formats.parsing.splitting import SplitFiles, joined, split
from detect_eval.formats.parsing.words import Cells, Words
from detect_eval.frozen import frozen, frozen_entity
from detect_eval.kernels.text.cells import INDEX, MARKED, UNREAD, WORD
from detect_eval.kernels.text.rows import FEWEST_APART, Chosen, copy_cells, copy_lines

_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|[A-Z]+(?:/0)?[!?])[\s,;|]")
_TELLING_LINES = 200
_LINES_AT_FIRST = 32

Scalar = TypeVar("Scalar", bound=np.generic)
Places = Ints | int  # within each line, or the same within all


@frozen
class _Files:
    texts: Sequence[str]
    at_commas: Bools

    @cached_property
    def whole(self) -> tuple[Bytes, Ints]:
        return joined(self.texts)

    def choose(self, file: Ints, begins: Ints) -> tuple[Bytes, Chosen]:
        """Only the files that these lines lie in are joined, if they are few."""
        if 2 * len(file) < len(self.texts):
            used, places = np.unique(file, return_inverse=True)
            text, starts = joined([self.texts[own] for own in used.tolist()])
        else:
            (text, starts), places = self.whole, file
        return text, Chosen(starts[places] + begins, self.at_commas[file])


@frozen_entity
class Lines(Sequence[Line]):
    """Cells end at spaces, tabs, semicolons, bars or commas. Where a file comes apart without them, commas are decimal.

    A ``Line`` is made only when it is asked for, to recognise a file or to word an error.
    """

    files: _Files
    values: Floats  # of each cell, and NaN for a word
    kinds: Bytes
    file: Ints  # of each line, in rising order
    begins: Ints  # the byte in its file
    numbers: Counts  # in its file, from 1
    first: Ints  # into the cells
    counts: Ints  # of its cells
    _made: list[Line] = field(default_factory=list, init=False)  # the first few

    @staticmethod
    def of(texts: Iterable[str], most: int | None = None) -> "Lines":
        """Texts that have yet to be read need ``most``, which is at least their count."""
        if most is None:
            most = len(texts := list(texts))
        found = split(texts, most)
        lines = _lines_in(found)
        if (is_doubted := found.has_commas & ~found.at_commas).any():
            is_doubted[lines.where(is_doubted[lines.file])._apart_files()] = False
        return _lines_in(split(found.texts, most, found.at_commas | is_doubted)) if is_doubted.any() else lines

    def __len__(self) -> int:
        return len(self.file)

    @overload
    def __getitem__(self, rows: int) -> Line: ...
    @overload
    def __getitem__(self, rows: slice) -> list[Line]: ...
    def __getitem__(self, rows: int | slice) -> Line | list[Line]:
        chosen = range(len(self))[rows] if isinstance(rows, slice) else [range(len(self))[rows]]
        if (last := max(chosen, default=-1)) >= _LINES_AT_FIRST:
            made = self.at(np.array(chosen))
        else:
            if last >= len(self._made):
                self._made[:] = self.at(np.arange(min(len(self), _LINES_AT_FIRST)))
            made = [self._made[row] for row in chosen]
        return made if isinstance(rows, slice) else made[0]

    def __iter__(self) -> Iterator[Line]:
        start = 0
        while start < len(self):
            yield from self[start : (start := 2 * start + _LINES_AT_FIRST)]

    def at(self, rows: Ints) -> list[Line]:
        lines = self.take(rows)
        cells = (text.split(" ") for text in lines.cells(0, lines.counts).tolist())
        return list(map(Line, lines.numbers.tolist(), lines.texts().tolist(), cells))

    def take(self, rows: Ints | slice) -> "Lines":
        columns = self.file, self.begins, self.numbers, self.first, self.counts
        return Lines(self.files, self.values, self.kinds, *(column[rows] for column in columns))  # type: ignore[arg-type]

    def where(self, keep: Bools) -> "Lines":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def shortened(self, by: Bools) -> "Lines":
        """Without the last cell of the chosen lines."""
        return replace(self, counts=self.counts - by)

    @cached_property
    def file_starts(self) -> Ints:
        return np.searchsorted(self.file, np.arange(len(self.files.texts) + 1))

    @property
    def tops(self) -> Ints:
        """The first line of each file that has any."""
        return self.file_starts[:-1][np.diff(self.file_starts) > 0]

    @cached_property
    def has_words(self) -> bool:
        """Anywhere in the files, even in a comment."""
        return bool(self.kinds.max(initial=INDEX) >= UNREAD)

    @cached_property
    def _width(self) -> int:
        """The count of each line, if these are all the cells and no line has more than another. Otherwise 0."""
        width = self.counts.max(initial=0).item()
        return int(width) if width * len(self) == len(self.values) == self.counts.sum() else 0

    def _column(self, cells: NDArray[Scalar], places: Places, lacking: Scalar) -> NDArray[Scalar]:
        """A place that is below 0 and the same for all counts from the end. This is not always a copy."""
        if isinstance(places, int):
            if -self._width <= places < self._width:
                return cells[places % self._width :: self._width]
            places = self.counts + places if places < 0 else places
        has_it = (places >= 0) & (places < self.counts)
        return np.where(has_it, cells.take(self.first + places, mode="clip"), lacking)

    def kinds_at(self, places: Places) -> Bytes:
        """A cell that a line lacks is a word."""
        return self._column(self.kinds, places, np.uint8(WORD))

    def values_at(self, places: Places) -> Floats:
        return self._column(self.values, places, np.float64(np.nan))

    def grid(self, places: Places, width: int) -> Floats:
        """The values of so many cells of each line, which must have them. This is not always a copy either."""
        if isinstance(places, int) and self._width:
            return self.values.reshape(len(self), -1)[:, places : places + width]
        return ragged.grid(self.values, self.first + places, width)

    def padded(self, width: int) -> Floats:
        """The values of the first so many cells, and NaN where a line has fewer. Nor is this always a copy."""
        if self._width == width:
            return self.grid(0, width)
        grid = np.full((len(self), width), np.nan)
        for count in np.flatnonzero(np.bincount(self.counts.clip(max=width))).tolist():
            rows = slice(None) if self._width else np.flatnonzero(self.counts.clip(max=width) == count)
            grid[rows, :count] = self.take(rows).grid(0, count)
        return grid

    def are_numbers_at(self, places: Places) -> Bools:
        return self.kinds_at(places) < UNREAD

    def numbers_in_each(self) -> Ints:
        words = np.flatnonzero(self.kinds >= UNREAD)
        return self.counts - np.searchsorted(words, self.first + self.counts) + np.searchsorted(words, self.first)

    def numbers_at_the_end(self) -> Ints:
        """How many there are after the first cell, which is a label whatever it looks like."""
        words, ends = np.append(-1, np.flatnonzero(self.kinds >= UNREAD)), self.first + self.counts
        return np.asarray(np.minimum(ends - words[np.searchsorted(words, ends) - 1], self.counts) - 1)

    def cells(self, firsts: Places, stops: Places) -> Cells:
        """A stretch of each line's cells as one, with spaces between them."""
        text, chosen = self.files.choose(self.file, self.begins)
        copy, firsts = _room(text, len(self)), np.broadcast_to(firsts, len(self))
        copy_cells(text, chosen, firsts, np.minimum(stops, self.counts), copy.text, copy.starts)
        return copy

    def texts(self, masked: Places = 0) -> Cells:
        """The lines as they are written, but with a 0 for each run of digits in so many first cells."""
        text, chosen = self.files.choose(self.file, self.begins)
        copy = _room(text, len(self))
        copy_lines(text, chosen, np.broadcast_to(masked, len(self)), copy.text, copy.starts)
        return copy

    def first_words(self, stops: Places = 1) -> Words:
        """The first so many cells of each line as one. Indices need no look at the text."""
        if np.all(stops == 1) and self.kinds_at(0).max(initial=INDEX) == INDEX:
            return Words.of_keys(self.values_at(0).astype(np.int64), str)
        return self.cells(0, stops).words()

    def words_in(self, cells: Ints) -> Words:
        """Of single cells, by their places among all."""
        lines = self.take(np.searchsorted(self.first, cells, side="right") - 1)
        return lines.cells(cells - lines.first, cells - lines.first + 1).words()

    def _apart_files(self) -> Ints:
        is_telling = np.arange(len(self)) - self.file_starts[self.file] < _TELLING_LINES
        lines = self.where(is_telling & (self.numbers_in_each() >= FEWEST_APART))
        is_whole = lines.are_numbers_at(0)
        is_whole[~is_whole] = lines.where(~is_whole).first_words().holds(lambda cell: cell.count(",") < FEWEST_APART)
        return lines.file[is_whole]


def _room(text: Bytes, count: int) -> Cells:
    return Cells(np.empty(len(text) + count, np.uint8), np.empty(count + 1, np.int64), np.arange(count))


def _lines_in(found: SplitFiles) -> Lines:
    file_ends, begins, numbers, counts, values, kinds = found.split
    file, first = ragged.owners(np.append(0, file_ends)), ragged.starts_of(counts)[:-1]
    lines = Lines(_Files(found.texts, found.at_commas), values, kinds, file, begins, numbers, first, counts)
    if (highest := kinds.max(initial=INDEX)) >= UNREAD:
        settle(values, kinds, lines.words_in)
    if highest < MARKED:
        return lines
    commented = kinds[first] == MARKED
    commented[commented] = lines.where(commented).texts().words().holds(is_comment)
    return lines.where(~commented)


def is_comment(line: str) -> bool:
    """A row may start with #1.jpg, or with the path //host/share."""
    if not line.startswith(COMMENT_MARKS) or _SPREADSHEET_ERROR.match(line):
        return False
    first, *others = line.replace(",", " ").split()
    return not first.strip("#/`") or sum(map(is_number, others)) < max(4, len(others) - 1)
