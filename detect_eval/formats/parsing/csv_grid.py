"""All the rows of a CSV file, split in one compiled pass."""

import re
from dataclasses import replace

import numpy as np

from detect_eval.arrays import Bools, Bytes, Ints
from detect_eval.formats.parsing.splitting import padded
from detect_eval.formats.parsing.words import Cells, encoded
from detect_eval.frozen import frozen
from detect_eval.kernels.scanner.syntax import PADDING
from detect_eval.kernels.text.delimited import split_delimited

LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


@frozen
class Grid:
    """The rows that are not blank."""

    text: Bytes  # of their cells, as in ``Cells``
    starts: Ints
    first: Ints  # each row's first cell
    counts: Ints
    lines: Ints  # on which each row starts
    unclosed_line: int  # that of a row whose quote is never closed, or 0

    @staticmethod
    def of(written: str, separator: str) -> "Grid":
        if separator == " ":
            written = "\n".join(map(str.strip, LINE.findall(written)))
        text = padded(written)
        rows = int(np.count_nonzero(text <= ord("\r")))
        cells = rows + np.count_nonzero(text == ord(separator))
        starts, first, lines = (np.empty(length, np.int64) for length in (cells, rows, rows))
        rows = split_delimited(text, len(text) - PADDING, ord(separator), starts, first, lines)
        return Grid(text, starts, first[:rows], np.diff(first[: rows + 1]), lines[:rows], lines.item(rows))

    def where(self, keep: Bools) -> "Grid":
        if keep.all():
            return self
        return replace(self, first=self.first[keep], counts=self.counts[keep], lines=self.lines[keep])

    def column(self, place: int) -> Cells:
        """Every row must have it."""
        return Cells(self.text, self.starts, self.first + place)

    def has_text_from(self, place: int) -> Bools:
        """Whether any cell from there on is not empty."""
        skipped = np.minimum(place, self.counts)
        lengths = self.starts[self.first + self.counts] - self.starts[self.first + skipped]
        return np.asarray(lengths > self.counts - skipped)

    def equals(self, cells: list[str]) -> Bools:
        """Whether each row has just these."""
        rows = np.flatnonzero(self.counts == len(cells))
        for place, cell in enumerate(cells):
            own, spelled = Cells(self.text, self.starts, self.first[rows] + place), encoded(f"{cell}\n")
            is_alike = self.text[self.starts[own.chosen]] == spelled[0]
            if not is_alike.any():
                return np.zeros(len(self.first), bool)
            rows = rows[is_alike][own.take(np.flatnonzero(is_alike)).words().holds(cell.__eq__)]
        return np.bincount(rows, minlength=len(self.first)) > 0
