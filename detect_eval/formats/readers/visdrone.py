"""VisDrone DET: one file an image, with rows of a box, a flag or a score, a class, truncation and occlusion.

The rows of its videos end in the same four.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.refs import Ref
from detect_eval.data.table import NO_CLASS, Layout, Table
from detect_eval.errors import counted
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.bare_numbers import Fit, are_whole, most, sample_of, widths_of
from detect_eval.formats.parsing.rows import Rows, doubted_flags, unscored_notes
from detect_eval.formats.parsing.source import Source

_WIDTH = 8
_OWN_NAME = re.compile(r"\d{7}_\d{5}_d_\d{7}")
_NAMES = "pedestrian people bicycle car van truck tricycle awning-tricycle bus motor others"
_CLASSES = tuple(Ref(name, number) for number, name in enumerate(_NAMES.split(), start=1))
_REGION, _OTHERS = 0, len(_CLASSES)
_MOST_REGIONS = 200  # in one image, as their union takes the square of that


class Columns(NamedTuple):
    is_truth: bool
    keep: Bools
    given: dict[str, Any]  # for the table


def fit(sources: Sequence[Source]) -> Fit:
    sample = sample_of(sources)
    if not most((widths_of(sample) == _WIDTH) & (sample[:, 2:4].max(axis=1) > 1) & end_as_visdrone(sample[:, 4:8])):
        return Fit.NONE
    return Fit.NAMED if _OWN_NAME.fullmatch(sources[0].stem) else Fit.LIKELY


def recognise(source: Source) -> bool:
    return bool(fit([source]))


def read(sources: Sequence[Source], reading: Reading) -> Table:
    rows = Rows(sources, "A row is left, top, width, height, score, class, truncation, occlusion.")
    numbers = rows.grid((_WIDTH,))
    shapes = rows.convert.in_format(numbers[:, :4], "xywh")
    columns = columns_of(rows, numbers[:, :4], numbers[:, 4:], rows.file, reading)
    return replace(rows.table_by_file(shapes, **columns.given).where(columns.keep), taken_from=None)


def end_as_visdrone(last_four: Floats) -> Bools:
    score, kind, grades = last_four[:, 0], last_four[:, 1], last_four[:, 2:]
    is_scored = ((score >= 0) & (score <= 1)) | (grades == -1).all(axis=1)
    return np.asarray(is_scored & are_whole(kind, _REGION, _OTHERS) & are_whole(grades, -1, 2).all(axis=1))


def columns_of(rows: Rows, boxes: Floats, last_four: Floats, image: Ints, reading: Reading) -> Columns:
    """``image`` tells only which rows share one."""
    score, kind, grades = last_four[:, 0], last_four[:, 1], last_four[:, 2:]
    for row in np.flatnonzero(~are_whole(kind, _REGION, _OTHERS))[:1]:
        rows.refuse(row, f"has the class {kind[row]:g}, but VisDrone's are 0 to {_OTHERS}")
    are_flags = bool(np.isin(score, (0, 1)).all())
    is_like_truth = are_flags and bool((grades >= 0).all())
    is_truth = is_like_truth if reading.is_truth is None else reading.is_truth
    has_flags = are_flags and (is_truth or is_like_truth)
    is_region, is_other = kind == _REGION, kind == _OTHERS
    is_unflagged = has_flags & (score == 0) & ~is_other
    is_covered = _are_covered(boxes, image, is_region & has_flags) & ~is_region

    label = np.where(is_region, NO_CLASS, kind.astype(np.int64) - 1)
    classes = _CLASSES[: _OTHERS - (not (is_truth and is_other.any()))]
    given: dict[str, Any] = {"score": np.full(len(rows), np.nan) if has_flags and is_truth else score.copy()}
    keep, notes = ~(is_region | is_other | is_unflagged | is_covered) | is_truth, []
    first_id: int | None = 1
    if is_truth:
        # The toolkit takes the share of a detection that lies on an object flagged 0, as for a crowd.
        given |= {"crowd": is_region | is_unflagged, "ignore": is_other | is_covered}
        notes += [f"ignored {counted(int(is_covered.sum()), 'object')} on ignored regions"] * bool(is_covered.any())
    elif is_region.any() and not (has_flags or is_other.any() or reading.as_written):
        # A model that counts from 0 may have kept its own ids, so pairing them must fail unless they are moved.
        classes, label = rows.labels_of_ids(kind.astype(np.int64))
        keep, first_id = np.ones(len(rows), bool), None
    columns = zip(("truncation", "occlusion"), grades.T, strict=True)
    attributes = {key: column.astype(object) for key, column in columns if (column >= 0).any()}
    layout = Layout((*notes, *unscored_notes(keep)), first_class_id=first_id)
    label = np.where(keep, label, NO_CLASS)
    if is_truth and not are_flags:
        given["doubts"] = (doubted_flags(rows.sources[0].name),)
    given |= {"classes": classes, "label": label, "attributes": attributes, "layout": layout}
    return Columns(is_truth, keep, given)


def _are_covered(boxes: Floats, image: Ints, is_region: Bools) -> Bools:
    """Whether half of each box lies on the union of its image's regions."""
    corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
    covered = np.zeros(len(boxes))
    groups = ragged.groups(image, image.max() + 1) if is_region.any() else []
    for own in (groups[place] for place in np.unique(image[is_region])):
        regions = corners[own[is_region[own]][:_MOST_REGIONS]]
        # The edges of the regions cut the image into cells, each of which is on a region or not.
        xs, ys = np.unique(regions[:, ::2]), np.unique(regions[:, 1::2])
        is_set = _overlaps(regions[:, ::2], xs).T @ _overlaps(regions[:, 1::2], ys) > 0
        covered[own] = (_overlaps(corners[own, ::2], xs) @ is_set * _overlaps(corners[own, 1::2], ys)).sum(axis=1)
    return (covered > 0) & (2 * covered >= boxes[:, 2] * boxes[:, 3])


def _overlaps(spans: Floats, edges: Floats) -> Floats:
    """How much of each span lies between each two edges."""
    return np.diff(edges.clip(spans[:, :1], spans[:, 1:]), axis=1)
