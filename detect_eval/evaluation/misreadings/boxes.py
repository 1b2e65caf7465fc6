"""The other ways in which a side's four numbers could have been meant, each with its cure."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data.settings import BOX_FORMATS
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import AROUND, IN_MEMORY, Table
from detect_eval.errors import as_flags, option

# Of boxes that cannot be corners, among real ones.
_STRAY_SHARE = 0.1


class Reread(NamedTuple):
    table: Table
    what: str
    cure: str
    is_ruled_out: bool = False  # by an option
    only_moves: bool = False  # each box by half of its size
    is_usual: bool = False  # files of this look are written either way


def other_readings(table: Table, other_side: Table, side: str, *, is_told: bool) -> Iterator[Reread]:
    """The tables are samples. ``is_told`` is whether the user has said what this side's four numbers are.

    ``side`` starts the names of its options.
    """
    layout = table.layout
    read_as = "xyxy" if layout.box_format == AROUND else table.box_format
    numbers = table.shapes.envelopes()
    if read_as != "xyxy":
        numbers[:, 2:] -= numbers[:, :2]
    if read_as == "cxcywh":
        numbers[:, :2] += numbers[:, 2:] / 2

    for other in (name for name in BOX_FORMATS if name != read_as and layout.box_format != AROUND):
        cure = _cure(table, other_side, side, other) or f"Write them as {read_as}, which the file's format means."
        what = f"boxes read as {other}, not {read_as}"
        if other == "xyxy" and (numbers[:, 2:] < numbers[:, :2]).any(axis=1).mean() > _STRAY_SHARE:
            continue
        yield Reread(_with_boxes(table, numbers, other), what, cure, is_told, "xyxy" not in (other, read_as))

    # Normalised numbers change places before they are scaled.
    scale = np.tile(table.images.sizes[table.image], 2) if layout.was_normalised else np.ones_like(numbers)
    written = numbers / scale
    yield Reread(_with_boxes(table, written[:, [1, 0, 3, 2]] * scale, read_as), "x and y swapped", "Write x before y.")
    if table.shapes.has_outline.all():
        outlines = table.shapes.outlines
        first = outlines.vertices[outlines.vertex_starts[:-1, None] + np.arange(2)].reshape(-1, 4)
        cure = f"Put a data.yaml with their kpt_shape beside them, or give it as {option(side + 'classes')}."
        yield Reread(_with_boxes(table, first, "cxcywh"), "rows read as a box and keypoints, not as outlines", cure)
    if layout.score_place == "last":
        moved, score = np.column_stack([written[:, 1:], table.score]), written[:, 0]
        what = "score read as the second column"
        cure = f"Give {option(side + 'format', 'text')} {option('box_format', 'cxcywh')}."
    elif layout.score_place == "second":
        moved, score = np.column_stack([table.score, written[:, :3]]), written[:, 3]
        is_normalised = layout.was_normalised or table.normalised
        what = "score read as the last column"
        cure = f"Give {option(side + 'format', 'yolo')}." if is_normalised else "Move it to the second place."
    else:
        return
    yield Reread(
        replace(_with_boxes(table, moved * scale, read_as), score=score), what, cure, layout.is_named, is_usual=True
    )


def _cure(table: Table, other_side: Table, side: str, box_format: str) -> str | None:
    """None where no option can say it."""
    layout, theirs = table.layout, other_side.layout
    if table.format == IN_MEMORY:
        return f'Give box_format="{box_format}", or Detections.from_boxes(boxes, "{box_format}").'
    if table.format not in ("text", "yolo") and box_format not in layout.open_to and not layout.yields:
        return None
    cure = option("box_format", box_format)
    is_open = box_format in theirs.open_to and box_format != theirs.box_format
    if table.format == "yolo" and box_format == "cxcywh":
        return f"Give {option(side + 'format', 'yolo')}, and not {option('box_format')}."
    if table.format == "yolo" and layout.is_told:
        return f"Give {cure}."
    if other_side.format != "text" and not (is_open and (other_side.format != "yolo" or table.format == "yolo")):
        return f"Give {option(side + 'format', 'yolo')} {cure}." if table.format == "yolo" else f"Give {cure}."
    flags = as_flags(f"{option('format', 'yolo')} {cure}" if table.format == "yolo" else cure)
    return f"The flag would go to the other side, so first run: detect-eval convert {table.source} fixed.csv {flags}."


def _with_boxes(table: Table, numbers: Floats, box_format: str) -> Table:
    shapes = Shapes.in_format(numbers, box_format)
    shapes.boxes[~(np.minimum(*shapes.box_sides()) >= 0)] = 0
    return replace(table, shapes=shapes)
