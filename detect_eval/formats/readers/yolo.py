"""YOLO: one file an image, with rows of a class index, a normalised box or outline, and perhaps a score."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints, hashed
from detect_eval.data import ragged
from detect_eval.data.path_pairing import is_an_upload
from detect_eval.data.shapes import MOST_NORMALISED, Shapes
from detect_eval.data.table import NO_TRACK, Layout, Table
from detect_eval.data.tracks import TRACK_ID, with_tracks
from detect_eval.data.values import Labels, as_name
from detect_eval.errors import counted, quote
from detect_eval.formats.class_files import YAML_SUFFIXES
from detect_eval.formats.class_search import name_files, settings_files, with_names_from
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.cells import as_index, as_labels, as_number, is_number
from detect_eval.formats.parsing.lines import Lines
from detect_eval.formats.parsing.reruns import doubted_reruns
from detect_eval.formats.parsing.rows import Rows, first_rows, mostly, only_where
from detect_eval.formats.parsing.score_places import doubted_score_place
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.yolo_poses import Poses, poses_of
from detect_eval.kernels.text.cells import DIGITS

# Shapes may stray outside the image, but beyond this they are in pixels.
FARTHEST = 10
_OF_A_TRACKER = re.compile(r"/track-?\d*/labels/[^/]*$")  # where yolo track saves
_LAYOUT = "A row is a class index, then cx cy w h or the x y of an outline, and perhaps a score."


def recognise(source: Source) -> bool:
    def is_normalised(cells: list[str]) -> bool:
        if len(cells) < 5 or as_index(cells[0]) is None or not all(map(is_number, cells)):
            return False
        first = list(map(as_number, cells[1:5]))
        return max(map(abs, first)) <= MOST_NORMALISED and (len(cells) > 6 or any(number % 1 for number in first))

    # Among outlines, any number of rows may lack theirs.
    with_shapes = [line.cells for line in first_rows(source) if len(line.cells) > 4]
    has_outlines = any(len(cells) > 6 for cells in with_shapes) and all(map(is_normalised, with_shapes))
    return has_outlines or mostly(source, is_normalised)


def read(sources: Sequence[Source], reading: Reading) -> Table:
    every_row = Rows(sources, _LAYOUT)
    classes, label = _classes(every_row)
    counts = every_row.lines.counts - 1
    every_row.check(1, counts)

    files = [Source(reading.name_file)] if reading.name_file else name_files(sources[0])
    # A data set of poses has kpt_shape in its data.yaml. Beside predictions, one may have been written for the names.
    may_be_unstated = reading.is_truth is False or not any(file.suffix in YAML_SUFFIXES for file in files)
    poses = poses_of(every_row.lines, counts, settings_files(sources[0], reading), may_be_unstated=may_be_unstated)
    counts -= poses.keypoints
    for row in np.flatnonzero(~np.isin(counts, (4, 5, 6)))[:1] if poses.keypoints else ():
        every_row.refuse(row, f"is unlike the other rows, which have a box and {poses.keypoints} numbers of keypoints")
    scored, has_id = _scores_and_ids(every_row, counts, is_truth=bool(reading.is_truth))
    counts -= has_id + np.uint8(scored)
    keep = ~_lack_outlines(every_row, counts, reading)
    rows = every_row.with_lines(every_row.lines.where(keep))
    if not keep.all():
        counts, has_id, label = counts[keep], has_id[keep], label[keep]

    shapes = _shapes(rows, counts, reading.box_format or "cxcywh")
    extras = {"keypoints": poses.keypoints > 0, "score last": scored, "then a tracker's id": has_id.any()}
    notes = [note for note, holds in extras.items() if holds]
    layout = _layout(shapes, notes, reading, has_names=bool(files)) if rows else Layout()
    if not keep.all():
        layout = layout.noting(f"left out {counted(len(keep) - len(rows), 'row')} without an outline")
    last = rows.lines.values_at(-1)
    table = rows.table_by_file(
        shapes,
        list(map(_image_name, sources)),
        classes=classes,
        label=label,
        score=np.where(has_id, rows.lines.values_at(-2), last) if scored else np.full(len(rows), np.nan),
        attributes={TRACK_ID: only_where(has_id, last)} if has_id.any() else {},
        normalised=True,
        layout=replace(layout, first_class_id=0 if all(ref.name is None for ref in classes) else None),
    )
    if has_id.any():
        table = with_tracks(
            table, np.where(has_id & (last < 2**53), last, NO_TRACK).astype(np.int64), rows.convert.locate
        )
    if layout.score_place:
        table = table.doubting(*doubted_score_place(table, rows.lines.grid(1, 5), rows.convert, reading))
    if poses.is_doubted:
        table = table.doubting(_pose_doubt(rows, poses, reading))
    if reading.is_truth is False or (reading.is_truth is None and scored):
        table = table.doubting(*doubted_reruns(rows, scored=scored, has_id=has_id))
    return poses.added_to(with_names_from(files, table, reading), rows.lines)


def _pose_doubt(rows: Rows, poses: Poses, reading: Reading) -> str:
    fits = "keypoints of two numbers, and of three" if poses.keypoints else "an outline, and a box with keypoints"
    return (
        f"{rows.convert.locate(0)}: rows such as {quote(rows.lines[0].text)} fit {fits}. For keypoints, put a "
        f"data.yaml with their kpt_shape beside them, or give it as {reading.option('classes')}."
    )


def _lack_outlines(rows: Rows, counts: Ints, reading: Reading) -> Bools:
    """An empty mask has no points, and a thin one has one or two. Among boxes, such a row was cut short."""
    is_short = counts < 4
    are_outlines = counts.max(initial=0) > 4 or (reading.format is not None and not counts.any())
    for row in np.flatnonzero(is_short)[: not are_outlines]:
        rows.refuse(row, "is too short")
    if not are_outlines or reading.is_truth:
        return is_short
    # Boxes may stand among outlines too, but the two ends of a thin mask are level, upright or close.
    points = rows.lines.where(counts == 4).grid(1, 4)
    apart = np.abs(points[:, :2] - points[:, 2:])
    return counts <= 4 if ((apart.min(axis=1) == 0) | (apart.max(axis=1) < 0.02)).all() else is_short


def _image_name(source: Source) -> str:
    """The folder called labels is not one of the image's."""
    if "/" not in (name := source.image_name):
        return name
    return as_name("/".join([*(step for step in source.subfolder.parts if step.lower() != "labels"), source.stem]))


def _classes(rows: Rows) -> Labels:
    """Names are taken too. But among indices, another number is the start of a row that has lost its own."""
    words = rows.lines.first_words()
    labels = as_labels(words.distinct)
    if labels is words.distinct and 2 * np.count_nonzero(words.holds(is_number)) > len(rows):
        problem = "the class is {}, where a whole number from 0 is needed. Correct the row."
        words.by_text(rows.convert).require(labels, lambda text: as_index(text) is not None, problem)
    return words.labels(labels, rows.convert)


def _shapes(rows: Rows, counts: Ints, box_format: str) -> Shapes:
    """From the first so many numbers of each row."""
    lines = rows.lines
    if len(rows) and counts.min() == counts.max():
        coordinates = ragged.grid(lines.values[1:], lines.first, counts.item(0)).ravel()
    else:
        coordinates = lines.values[ragged.gather(lines.first + 1, counts)[1]]
    if coordinates.max(initial=0) > FARTHEST or coordinates.min(initial=0) < -FARTHEST:
        place = int((np.abs(coordinates) > FARTHEST).argmax())
        problem = f"has {coordinates[place]:g}, but YOLO's coordinates are normalised, from 0 to 1"
        rows.refuse(ragged.owner(ragged.starts_of(counts), place), problem)
    if box_format == "cxcywh" and is_an_upload(rows.sources[0].stem):
        sizes: Ints = ragged.starts_of(counts)[:-1][counts == 4, None] + np.arange(2, 4)
        coordinates[sizes] = np.abs(coordinates[sizes])
    return rows.shapes(coordinates, counts, box_format)


def _layout(shapes: Shapes, extras: list[str], reading: Reading, *, has_names: bool) -> Layout:
    outlines = "quads" if (np.diff(shapes.outlines.ring_starts) == 4).all() else "outlines"
    kinds = [
        kind
        for kind, rows in ((reading.box_format or "boxes", shapes.has_box), (outlines, shapes.has_outline))
        if rows.any()
    ]
    notes, scored = (f"normalised {' and '.join(kinds)}", *extras), "score last" in extras
    if len(extras) > scored or shapes.has_outline.any():
        return Layout(notes, "cxcywh")
    # Rows of nothing but a box and perhaps a score could be plain text too.
    is_insisted = reading.format is not None
    open_to = (*["cxcywh"] * (scored and not is_insisted), *["xyxy", "xywh"] * (is_insisted or not has_names))
    return Layout(notes, reading.box_format or "cxcywh", "last" if scored else None, open_to)


def _scores_and_ids(rows: Rows, counts: Ints, *, is_truth: bool) -> tuple[bool, Bools]:
    """Whether the rows have a score, and which end in a tracker's id. ``counts`` are of all but classes and keypoints.

    A shape has an even count of numbers. Every row has a score or none has, and so the count tells which have an id.
    """
    is_odd = counts.astype(np.uint8) & 1 == 1
    # An id is written without a decimal point.
    is_whole = (rows.lines.kinds_at(-1) <= DIGITS) & (counts > 0)
    last = rows.lines.values_at(-1)
    has_shape = counts >= 4 if counts.max(initial=0) >= 4 else np.ones(len(rows), bool)
    odd, even = has_shape & is_odd, has_shape & ~is_odd

    may_lack_scores = is_whole[odd].all()
    # Other trackers than Ultralytics' count from 0.
    may_be_ids = is_whole[even].all() and (last[even].min(initial=1) >= 1 or last[even].max() > 1)
    may_have_scores = counts.max(initial=0) != 4 and may_be_ids
    if not even.any():
        are_ids = odd.any() and may_lack_scores
        if are_ids and not _OF_A_TRACKER.search(rows.sources[0].path.absolute().as_posix()):
            are_ids = (is_truth or last[odd].max() > 1) and _differ(rows.lines.where(odd))
        scored = bool(odd.any() and not are_ids)
    elif may_have_scores and (not may_lack_scores or _end_in_ids(rows.lines, counts, even, is_truth=is_truth)):
        scored = True
    # Ultralytics counts tracks from 1, and a lone 0 after an outline is the start of a number.
    elif may_lack_scores and (not odd.any() or last[odd].max() > 0 or counts.max() == 5):
        scored = False
    else:
        first = int(has_shape.argmax())
        unlike = (is_odd != is_odd[first]) & has_shape
        row = int((unlike & ~is_whole).argmax() if (unlike & ~is_whole).any() else unlike.argmax())
        parity, other = "an odd" if is_odd[row] else "an even", rows.convert.locate(first)
        rows.refuse(row, f"has {parity} count of numbers, unlike {other}, so one of them lacks one")

    has_id = is_odd != scored
    for row in np.flatnonzero(has_id & ~is_whole)[:1]:
        rows.refuse(row, "is too short")
    return scored, has_id


def _differ(lines: Lines) -> bool:
    """Whether hardly any image has one of the last numbers twice for a class, in different rows."""

    def count_distinct(*columns: Floats | Ints) -> int:
        return len(np.unique(hashed(lines.file, columns)))

    ids = count_distinct(lines.first_words().codes, lines.values_at(-1))
    return ids > 0.98 * len(lines) or ids > 0.98 * count_distinct(lines.texts().words().codes)


def _end_in_ids(lines: Lines, counts: Ints, chosen: Bools, *, is_truth: bool) -> bool:
    """Whether the whole numbers that end these rows cannot be coordinates. A 1 is also the image's lower edge."""
    numbers, ends = lines.values, (lines.first + lines.counts)[chosen]
    if numbers[ends - 1].max() > 1:
        return True
    if (counts[chosen] == 6).all():
        return bool((numbers[ends - 2] % 1).any() or not chosen.all())
    _, places = ragged.gather(lines.first[chosen] + 1, (counts[chosen] - 2).clip(min=0))
    other_heights = numbers[places[1::2]]
    # An outline that ends on that edge mostly comes near it before.
    return not is_truth and bool(np.count_nonzero(other_heights >= 0.99) < len(ends) / 2)
