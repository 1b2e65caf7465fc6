"""YOLO: one file an image, with rows of a class index, a normalised box or outline, and perhaps a score."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.shapes import MOST_NORMALISED, Outlines, Shapes
from detect_eval.data.table import Layout, Table
from detect_eval.formats.class_search import name_files, with_names_from
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.cells import as_index, as_labels, as_number, is_number, read_numbers
from detect_eval.formats.parsing.rows import Rows, mostly
from detect_eval.formats.parsing.score_places import misplaced_score_warnings
from detect_eval.formats.parsing.source import Source

# Shapes may stray outside the image, but beyond this they are in pixels.
FARTHEST = 10
_KEYPOINTS = re.compile(r"^kpt_shape\s*:\s*\[?[\s-]*(\d+)[\s,-]+([23])", re.MULTILINE)
_FEWEST_KEYPOINTS = 3


def recognise(source: Source) -> bool:
    def is_normalised(cells: list[str]) -> bool:
        if len(cells) < 5 or as_index(cells[0]) is None or not all(map(is_number, cells)):
            return False
        first = list(map(as_number, cells[1:5]))
        return max(map(abs, first)) <= MOST_NORMALISED and (len(cells) > 6 or any(number % 1 for number in first))

    return mostly(source, is_normalised)


def read(sources: Sequence[Source], reading: Reading) -> Table:
    rows = Rows(sources, "A row is a class index, then cx cy w h or the x y of an outline, and perhaps a score.")
    cells = [row[1:] for row in rows.cells]
    labels = as_labels([row[0] for row in rows.cells])
    # Where most are indices, another is a row that has lost its own.
    if 2 * sum(is_number(row[0]) for row in rows.cells[:100]) > min(len(rows), 100):
        rows.convert.require([row[0] for row in rows.cells], lambda cell: as_index(cell) is not None, _NO_INDEX)
    starts = ragged.starts_of(list(map(len, cells)))
    for row in np.flatnonzero(np.diff(starts) < 4)[:1]:
        rows.refuse(row, "is too short")
    by_cell = rows.convert.within(lambda cell: ragged.owner(starts, cell))
    numbers = read_numbers(list(chain.from_iterable(cells)), "the row", by_cell)

    files = name_files(sources[0])
    first, ends = starts[:-1], starts[1:]
    is_tracked = _ends_in_track_ids([row[-1] for row in cells], numbers, first, ends)
    attributes = {"track_id": numbers[ends - 1].astype(np.int64).astype(object)} if is_tracked else {}
    counts = ends - is_tracked - first
    keypoints = _keypoint_numbers(files, numbers, counts, is_tracked)
    is_scored = (counts - keypoints) % 2 == 1
    for row in np.flatnonzero(is_scored != is_scored[:1])[:1]:
        parity = "an even" if counts[row] % 2 == 0 else "an odd"
        rows.refuse(row, f"has {parity} count of numbers, unlike {rows.convert.locate(0)}, so one of them lacks one")
    score = np.where(is_scored, numbers[first + counts - 1], np.nan)
    shapes = _shapes(rows, numbers, first, counts - keypoints - is_scored)

    classes, label = rows.convert.labels(labels, "the class")
    layout = _layout(shapes, scored=bool(is_scored.any()), has_names=bool(files), bare=not keypoints and not is_tracked)
    layout = layout.noting(*["keypoints left out"] * bool(keypoints), *["then a tracker's id"] * is_tracked)
    table = rows.table_by_file(
        shapes, classes=classes, label=label, score=score, attributes=attributes, normalised=True, layout=layout
    )
    if layout.score_place:
        table = table.warning(*misplaced_score_warnings(table, numbers.reshape(-1, 5), rows.convert, reading))
    if not keypoints and _may_be_poses(numbers, counts, is_tracked):
        table = table.warning(
            f"{rows.convert.locate(0)} and the rows after it were read as outlines, but they fit a box with keypoints "
            "too. If so, put a data.yaml with names and kpt_shape beside them."
        )
    return with_names_from(files, table, reading)


_NO_INDEX = "the class is {}, where a whole number from 0 is needed. Correct the row."


def _ends_in_track_ids(last_cells: list[str], numbers: Floats, first: Ints, ends: Ints) -> bool:
    """Whole numbers from 1 that cannot all be scores, coordinates or the visibility of a keypoint."""
    counts = ends - first
    if not last_cells or counts.min() < 5 or not all(cell.isdecimal() and int(cell) > 0 for cell in last_cells):
        return False
    if _has_visibilities(numbers, counts, is_tracked=False):
        return False
    return bool(numbers[ends - 1].max() > 1 or ((counts == 6).all() and (numbers[ends - 2] % 1).any()))


def _as_grid(numbers: Floats, counts: Ints, is_tracked: bool) -> Floats | None:
    """The rows, if they are all as long, and long enough for a box with keypoints."""
    if not len(counts) or (counts != counts[0]).any() or counts[0] < 7:
        return None
    return numbers.reshape(len(counts), -1)[:, : counts[0]]


def _has_visibilities(numbers: Floats, counts: Ints, *, is_tracked: bool) -> bool:
    """Whether every third number after the box is a keypoint's 0, 1 or 2."""
    grid = _as_grid(numbers, counts, is_tracked)
    if grid is None or (grid.shape[1] - 4) % 3 == 2:
        return False
    flags = grid[:, 6::3]
    return bool(np.isin(flags, (0, 1, 2)).all() and ((flags == 2).any() or flags.shape[1] >= 5))


def _keypoint_numbers(files: Sequence[Source], numbers: Floats, counts: Ints, is_tracked: bool) -> int:
    """How many numbers of each row are keypoints."""
    for stated in filter(None, (_KEYPOINTS.search(file.text) for file in files)):
        count = int(stated[1]) * int(stated[2])
        if len(counts) and np.isin(counts - count, (4, 5)).all():
            return count
    return int(counts[0] - 4) // 3 * 3 if _has_visibilities(numbers, counts, is_tracked=is_tracked) else 0


def _may_be_poses(numbers: Floats, counts: Ints, is_tracked: bool) -> bool:
    """Whether nearly every row starts with a box that its other points lie in, and fill."""
    grid = _as_grid(numbers, counts, is_tracked)
    if grid is None:
        return False
    # A fine outline starts with two points that are close together, and a centre and a size seldom are.
    if np.median(np.abs(grid[:, :2] - grid[:, 2:4]).max(axis=1)) < 0.02:
        return False
    for step in (2, 3):
        points = (grid.shape[1] - 4) // step
        if points >= _FEWEST_KEYPOINTS and (grid.shape[1] - 4) % step < 2:
            places = grid[:, 4 : 4 + points * step].reshape(len(grid), points, step)[:, :, :2]
            centre, size = grid[:, None, :2], grid[:, None, 2:4]
            inside = (np.abs(places - centre) <= 0.6 * size).all(axis=2) | (places == 0).all(axis=2)
            fills = (np.ptp(places, axis=1) >= 0.5 * size[:, 0]).any(axis=1)
            if np.mean((inside.mean(axis=1) >= 0.9) & fills) >= 0.8:
                return True
    return False


def _shapes(rows: Rows, numbers: Floats, first: Ints, counts: Ints) -> Shapes:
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
    return replace(rows.boxes(boxes, "cxcywh"), outlines=outlines)


def _layout(shapes: Shapes, *, scored: bool, has_names: bool, bare: bool) -> Layout:
    """``bare`` rows have nothing but a shape and perhaps a score, so they could be plain text too."""
    if not len(shapes):
        return Layout()
    are_quads = (np.diff(shapes.outlines.ring_starts) == 4).all()
    kinds = ["boxes"] * bool(shapes.has_box.any()) + ["quads" if are_quads else "outlines"] * bool(
        shapes.has_outline.any()
    )
    notes = (f"normalised {' and '.join(kinds)}", *["score last"] * scored)
    if not (bare and shapes.has_box.all()):
        return Layout(notes, "cxcywh")
    open_to = (*["cxcywh"] * scored, *["xyxy", "xywh"] * (not has_names))
    return Layout(notes, "cxcywh", "last" if scored else None, open_to)
