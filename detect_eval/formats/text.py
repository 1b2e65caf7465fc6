"""Plain text: one file an image, with rows of a label, perhaps a score, and four numbers.

The files of a folder are read together, since only all of their rows show which columns and units they have.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile, takewhile
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Ref, Table
from detect_eval.data.values import Converter
from detect_eval.errors import counted, quote
from detect_eval.formats.cells import is_number, read_numbers
from detect_eval.formats.source import Source

SUFFIXES = (".txt",)

_LAYOUT = "A row is a label, perhaps a score, and four numbers."
_INDEX = re.compile(r"(?:0|[1-9]\d{0,17})(?:\.0*)?|\d\.\d+e\+\d\d")
# Normalised boxes may stray a little outside the image.
_MOST_NORMALISED = 1.5


class _Row(NamedTuple):
    file: int
    line: int
    cells: list[str]
    difficult: bool


def recognise(source: Source) -> bool:
    if source.path.suffix.lower() not in SUFFIXES:
        return False
    rows = (_cells(line, at_commas=True) for _, line in source.lines())
    return any(sum(map(is_number, cells)) >= max(3, len(cells) / 2) for cells in rows)


def read_together(sources: Sequence[Source], box_format: str | None) -> Table:
    rows = [row for file, source in enumerate(sources) for row in _rows(file, source)]
    convert = Converter(lambda row: f"{sources[rows[row].file].name}, line {rows[row].line}")
    width = _number_of_numbers(rows, convert)
    if rows and box_format is None:
        convert.fail(
            0,
            f"plain text does not say what its four numbers are ({' '.join(rows[0].cells[-4:])}). Give --box-format "
            "xyxy for two corners, xywh for the top left corner and the size, or cxcywh for the centre and the size.",
        )
    cells = list(chain.from_iterable(row.cells[-width:] for row in rows))
    numbers = read_numbers(cells, "the row", convert.within(lambda cell: cell // width)).reshape(-1, width)
    shapes = Shapes.from_boxes(numbers[:, -4:].copy(), xywh=box_format != "xyxy")
    reading = f"under --box-format {box_format}{' and with the score second' if width == 5 else ''}"
    convert.check_sides(shapes, f"{reading}, the box")
    normalised = box_format == "cxcywh" and bool(rows) and bool(np.abs(shapes.boxes).max() <= _MOST_NORMALISED)
    if box_format == "cxcywh":
        shapes.boxes[:, :2] -= shapes.boxes[:, 2:] / 2

    classes, label = convert.labels(_labels([" ".join(row.cells[:-width]).strip("\"'") for row in rows]), "the label")
    warning = (
        f"{convert.locate(0)} and the rows after it were read with the score second, but they fit as well or better "
        "with the score last, as YOLO writes it. If so, move it to the second place."
        if width == 5 and _score_may_be_last(numbers, normalised=normalised)
        else None
    )
    return Table.of(
        sources[0].name,
        Images.without_sizes(tuple(Ref(source.image_name) for source in sources)),
        np.array([row.file for row in rows], np.int64),
        shapes,
        classes=classes,
        label=label,
        score=numbers[:, 0].copy() if width == 5 else np.full(len(rows), np.nan),
        ignore=np.array([row.difficult for row in rows], bool),
        lists_images=False,
        normalised=normalised,
        warnings=(warning,) if warning else (),
    )


def _cells(line: str, *, at_commas: bool) -> list[str]:
    line = line.replace(",", " ") if at_commas else f"{line} ".replace(", ", " ")
    return line.replace(";", " ").replace("|", " ").split()


def _rows(file: int, source: Source) -> Iterator[_Row]:
    # Lines above the first with two numbers are a title or a header.
    lines = list(dropwhile(lambda line: sum(map(is_number, _cells(line[1], at_commas=True))) < 2, source.lines()))
    # Where the rows come apart without them, commas are decimal ones.
    at_commas = not any(sum(map(is_number, _cells(line, at_commas=False))) >= 4 for _, line in lines)
    for number, line in lines:
        cells = _cells(line, at_commas=at_commas)
        difficult = len(cells) > 1 and cells[-1].lower() == "difficult"
        if cells:
            yield _Row(file, number, cells[:-1] if difficult else cells, difficult)


def _number_of_numbers(rows: list[_Row], convert: Converter) -> int:
    """4, or 5 with a score. It must be the same in every row, or a short row would pass for one without a score."""

    def after_the_label(row: _Row) -> int:
        return len(list(takewhile(is_number, reversed(row.cells[1:]))))

    width = after_the_label(rows[0]) if rows else 4
    for place, row in enumerate(rows):
        if width in (4, 5) and (len(row.cells) == width + 1 or after_the_label(row) == width):
            continue
        others = f", but {convert.locate(0)} ends in {width}" if place else ""
        found = counted(after_the_label(row), "number")
        convert.fail(place, f"{quote(' '.join(row.cells))} ends in {found} after its label{others}. {_LAYOUT}")
    return width


def _labels(texts: list[str]) -> Sequence[int | str]:
    """Indices if all are whole numbers, and otherwise names."""
    distinct = set(texts)
    if all(_INDEX.fullmatch(text) and float(text).is_integer() for text in distinct):
        return list(map({text: int(float(text)) for text in distinct}.__getitem__, texts))
    return texts


def _score_may_be_last(numbers: Floats, *, normalised: bool) -> bool:
    if not normalised:
        is_share = (numbers >= 0) & (numbers <= 1)
        return bool(is_share[:, -1].all() and not is_share[:, 0].all() and (numbers[:, -1] % 1).any())

    def inside(boxes: Floats) -> int:
        return int(np.count_nonzero((np.abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2 <= 0.51).all(axis=1)))

    return inside(numbers[:, :4]) >= inside(numbers[:, 1:])
