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
from detect_eval.formats.parsing.cells import is_number, read_numbers
from detect_eval.formats.parsing.source import Source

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
    return any(_looks_like_a_row(_cells(line, at_commas=True)) for _, line in source.lines())


def read_together(sources: Sequence[Source], box_format: str | None) -> Table:
    rows = _without_titles([list(_rows(file, source)) for file, source in enumerate(sources)])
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
    normalised = _is_normalised(shapes.boxes, convert)
    if box_format == "cxcywh":
        shapes.boxes[:, :2] -= shapes.boxes[:, 2:] / 2

    classes, label = convert.labels(_labels([" ".join(row.cells[:-width]).strip("\"'") for row in rows]), "the label")
    warning = (
        f"{convert.locate(0)} and the rows after it were read with the score second, but they fit as well or better "
        "with the score last, as YOLO writes it. If so, move it to the second place."
        if width == 5 and _score_may_be_last(numbers, like_yolo=normalised and box_format == "cxcywh")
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


def _looks_like_a_row(cells: list[str]) -> bool:
    """Also like a broken one, which must get an error and not be passed over."""
    numbers = list(map(is_number, cells))
    return numbers[-2:] == [True, True] or sum(numbers) >= max(3, len(cells) / 2)


def _rows(file: int, source: Source) -> Iterator[_Row]:
    lines = list(source.lines())
    # Where the rows come apart without them, commas are decimal ones.
    at_commas = not any(sum(map(is_number, _cells(line, at_commas=False))) >= 4 for _, line in lines)
    for number, line in lines:
        cells = _cells(line, at_commas=at_commas)
        difficult = len(cells) > 1 and cells[-1].lower() == "difficult"
        if cells:
            yield _Row(file, number, cells[:-1] if difficult else cells, difficult)


def _without_titles(files: list[list[_Row]]) -> list[_Row]:
    """A title or a header stands above the rows, does not look like one, and does not start with a label."""
    labels = {row.cells[0] for rows in files for row in dropwhile(lambda row: not _looks_like_a_row(row.cells), rows)}

    def is_title(row: _Row) -> bool:
        return row.cells[0] not in labels and not _looks_like_a_row(row.cells)

    return [row for rows in files for row in dropwhile(is_title, rows)]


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


def _is_normalised(boxes: Floats, convert: Converter) -> bool:
    small = np.abs(boxes).max(axis=1) <= _MOST_NORMALISED
    if 2 * np.count_nonzero(small) <= len(boxes) or not (boxes[small] % 1).any():
        return False
    for row in np.flatnonzero(~small)[:1]:
        convert.fail(row, f"the box {boxes[row].tolist()} is too large for the normalised rows around it. Correct it.")
    return True


def _labels(texts: list[str]) -> Sequence[int | str]:
    """Indices if all are whole numbers, and otherwise names."""
    distinct = set(texts)
    if all(_INDEX.fullmatch(text) and float(text).is_integer() for text in distinct):
        return list(map({text: int(float(text)) for text in distinct}.__getitem__, texts))
    return texts


def _score_may_be_last(numbers: Floats, *, like_yolo: bool) -> bool:
    if not like_yolo:
        is_share, is_whole = (numbers >= 0) & (numbers <= 1), numbers % 1 == 0
        only_last_has_fractions = is_whole[:, :-1].all() and not is_whole[:, -1].all()
        return bool(not is_share[:, 0].all() and (is_share[:, -1].all() or only_last_has_fractions))

    def inside(boxes: Floats) -> int:
        return int(np.count_nonzero((np.abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2 <= 0.51).all(axis=1)))

    return inside(numbers[:, :4]) >= inside(numbers[:, 1:])
