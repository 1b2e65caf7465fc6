"""Plain text: one file an image, with rows of a label, perhaps a score, and four numbers."""

from collections.abc import Sequence

import numpy as np

from detect_eval.data.table import Layout, Table
from detect_eval.errors import option
from detect_eval.formats.class_search import name_files, with_names_from
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.cells import are_normalised, as_labels, is_number
from detect_eval.formats.parsing.delimited import Header
from detect_eval.formats.parsing.rows import Rows, first_rows
from detect_eval.formats.parsing.score_places import doubted_score_place
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.csv_columns import named_columns
from detect_eval.formats.registry import SHEET, SUFFIXES


def recognise(source: Source) -> bool:
    if source.suffix in SUFFIXES[SHEET]:
        return False
    return any(sum(map(is_number, line.cells)) >= 4 for line in first_rows(source))


def _named_by_header(source: Source) -> str | None:
    """The box format, if a header leaves no doubt about the last four columns."""
    for line in source.lines[:3]:
        columns = named_columns(Header(" ", line.number, line.cells))
        if list(columns.shape) == line.cells[-4:] and not columns.open_to:
            return columns.shape_format
    return None


def read(sources: Sequence[Source], reading: Reading) -> Table:
    layout = "In plain text a row is a label, perhaps a score, and four numbers."
    rows = Rows(sources, f"{layout} If this is another format, name it with {reading.option('format')}.")
    difficult = (rows.lines.counts > 1) & ~rows.lines.are_numbers_at(-1)
    marked = rows.lines.where(difficult)
    difficult[difficult] = (
        marked.cells(marked.counts - 1, marked.counts).words().holds(lambda last: last.lower() == "difficult")
    )
    rows = rows.with_lines(rows.lines.shortened(difficult))
    names, numbers = rows.labels_and_numbers((4, 5))
    box_format, scored = "xyxy", numbers.shape[1] == 5
    if rows and (named := _named_by_header(sources[rows.file[0]])):
        box_format = named
    elif rows:
        as_voc, as_mot = reading.option("format", "voc"), reading.option("format", "mot")
        hint = f" If each file is a class, and each row starts with an image, give {as_voc}." if scored else ""
        if scored and all(cell.isdecimal() for cell in rows.lines[0].cells[:2]):
            hint = f" If each row starts with a frame and a track's id, give {as_mot}."
        box_format = reading.needed_box_format(rows.convert.locate(0), " ".join(rows.lines[0].cells[-4:]), hint)
    how = f"under {option('box_format', box_format)}{' and with the score second' * scored}"
    if box_format == "xyxy" and np.abs(numbers).max(initial=0) <= 1:
        how = f"if these rows are YOLO's, give {reading.option('format', 'yolo')}; {how}"
    shapes = rows.convert.in_format(numbers[:, -4:], box_format, f"{how}, the box")
    normalised = are_normalised(numbers[:, -4:], rows.convert)
    notes = [f"{'normalised ' * normalised}{box_format}", *["score second"] * scored]

    classes, label = names.labels(as_labels([name.strip("'") for name in names.distinct]), rows.convert)
    table = rows.table_by_file(
        shapes,
        classes=classes,
        label=label,
        score=numbers[:, 0].copy() if scored else np.full(len(rows), np.nan),
        ignore=difficult,
        normalised=normalised,
        layout=Layout(tuple(notes), box_format, "second" if scored else None) if rows else Layout(),
    )
    table = table.doubting(*doubted_score_place(table, numbers, rows.convert, reading))
    return with_names_from(name_files(sources[0]), table, reading)
