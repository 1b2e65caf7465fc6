"""YOLO: one file an image, with rows of a class index, a normalised box or outline, and perhaps a score."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.refs import Ref
from detect_eval.data.shapes import MOST_NORMALISED, Outlines, Shapes
from detect_eval.data.table import Layout, Table
from detect_eval.data.values import as_name
from detect_eval.formats.class_search import name_files, with_names_from
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.cells import as_index, as_labels, as_number, is_number
from detect_eval.formats.parsing.rows import Rows, mostly
from detect_eval.formats.parsing.score_places import misplaced_score_warnings
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.yolo_extras import Extras, extras_of

# Shapes may stray outside the image, but beyond this they are in pixels.
FARTHEST = 10
_MAY_HAVE_KEYPOINTS = (
    "were read as outlines, but they fit a box with keypoints too. If so, put a data.yaml with names and kpt_shape "
    "beside them."
)
_MAY_BE_SCORES = "end in whole numbers, read as a tracker's ids. If they are scores, write them with a decimal point."


def recognise(source: Source) -> bool:
    def is_normalised(cells: list[str]) -> bool:
        if len(cells) < 5 or as_index(cells[0]) is None or not all(map(is_number, cells)):
            return False
        first = list(map(as_number, cells[1:5]))
        return max(map(abs, first)) <= MOST_NORMALISED and (len(cells) > 6 or any(number % 1 for number in first))

    return mostly(source, is_normalised)


def read(sources: Sequence[Source], reading: Reading) -> Table:
    rows = Rows(sources, "A row is a class index, then cx cy w h or the x y of an outline, and perhaps a score.")
    classes, label = _classes(rows)
    starts = ragged.starts_of([len(cells) - 1 for cells in rows.cells])
    for row in np.flatnonzero(np.diff(starts) < 4)[:1]:
        rows.refuse(row, "is too short")
    numbers = rows.flat_numbers((cells[1:] for cells in rows.cells), lambda cell: ragged.owner(starts, cell))

    files = name_files(sources[0])
    extras = extras_of(numbers, starts, [cells[-1] for cells in rows.cells], files)
    ends = starts[1:] - extras.has_track_ids
    counts = ends - starts[:-1] - extras.keypoints
    scored = _are_scored(rows, counts)
    shapes = _shapes(rows, numbers, starts[:-1], counts - scored, reading.box_format or "cxcywh")
    table = rows.table_by_file(
        shapes,
        list(map(_image_name, sources)),
        classes=classes,
        label=label,
        score=numbers[ends - 1] if scored else np.full(len(rows), np.nan),
        attributes={"track_id": numbers[ends].astype(object)} if extras.has_track_ids else {},
        normalised=True,
        layout=_layout(shapes, extras, reading, scored=scored, has_names=bool(files)) if rows else Layout(),
    )
    if table.layout.score_place:
        table = table.warning(*misplaced_score_warnings(table, numbers.reshape(-1, 5), rows.convert, reading))
    doubts = [_MAY_HAVE_KEYPOINTS] * extras.may_have_keypoints + [_MAY_BE_SCORES] * (
        extras.has_track_ids and not scored
    )
    table = table.warning(*(f"{rows.convert.locate(0)} and the rows after it {doubt}" for doubt in doubts))
    return with_names_from(files, table, reading)


def _image_name(source: Source) -> str:
    """The folder called labels is not one of the image's."""
    return as_name("/".join([*(step for step in source.subfolder.parts if step.lower() != "labels"), source.stem]))


def _classes(rows: Rows) -> tuple[tuple[Ref, ...], Ints]:
    """Names are taken too. But among indices, another number is the start of a row that has lost its own."""
    texts = [cells[0] for cells in rows.cells]
    labels = as_labels(texts)
    if labels is texts and 2 * sum(map(is_number, texts)) > len(texts):
        problem = "the class is {}, where a whole number from 0 is needed. Correct the row."
        rows.convert.require(texts, lambda text: as_index(text) is not None, problem)
    return rows.convert.labels(labels, "the class")


def _are_scored(rows: Rows, counts: Ints) -> bool:
    is_odd = counts % 2 == 1
    for row in np.flatnonzero(is_odd != is_odd[:1])[:1]:
        parity = "an odd" if is_odd[row] else "an even"
        rows.refuse(row, f"has {parity} count of numbers, unlike {rows.convert.locate(0)}, so one of them lacks one")
    return bool(is_odd.any())


def _shapes(rows: Rows, numbers: Floats, first: Ints, counts: Ints, box_format: str) -> Shapes:
    """From the first so many numbers of each row."""
    starts = ragged.starts_of(counts)
    owners = ragged.owners(starts)
    coordinates = numbers[first[owners] + np.arange(starts[-1]) - starts[owners]]
    for place in np.flatnonzero(np.abs(coordinates) > FARTHEST)[:1]:
        rows.refuse(owners[place], f"has {coordinates[place]:g}, but YOLO's coordinates are normalised, from 0 to 1")
    is_box = counts == 4
    boxes = np.full((len(counts), 4), np.nan)
    boxes[is_box] = coordinates[is_box[owners]].reshape(-1, 4)
    outlines = Outlines(
        coordinates[~is_box[owners]].reshape(-1, 2),
        ragged.starts_of(counts[~is_box] // 2),
        np.zeros(np.count_nonzero(~is_box), bool),
        ragged.starts_of(~is_box),
    )
    return replace(rows.boxes(boxes, box_format), outlines=outlines)


def _layout(shapes: Shapes, extras: Extras, reading: Reading, *, scored: bool, has_names: bool) -> Layout:
    outlines = "quads" if (np.diff(shapes.outlines.ring_starts) == 4).all() else "outlines"
    kinds = [
        kind
        for kind, rows in ((reading.box_format or "boxes", shapes.has_box), (outlines, shapes.has_outline))
        if rows.any()
    ]
    others = {"keypoints left out": extras.keypoints, "score last": scored, "then a tracker's id": extras.has_track_ids}
    notes = (f"normalised {' and '.join(kinds)}", *(note for note, holds in others.items() if holds))
    if extras.keypoints or extras.has_track_ids or shapes.has_outline.any():
        return Layout(notes, "cxcywh")
    # Rows of nothing but a box and perhaps a score could be plain text too.
    is_insisted = reading.format is not None
    open_to = (*["cxcywh"] * (scored and not is_insisted), *["xyxy", "xywh"] * (is_insisted or not has_names))
    return Layout(notes, reading.box_format or "cxcywh", "last" if scored else None, open_to)
