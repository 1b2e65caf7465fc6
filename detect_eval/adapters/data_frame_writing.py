"""A table as the columns of a data frame, which ``data_frames`` reads back."""

import json
from itertools import chain
from typing import Any

import numpy as np

from detect_eval.adapters import data_frames
from detect_eval.arrays import Floats, Objects
from detect_eval.data import ragged
from detect_eval.data.keypoints import KEYPOINTS
from detect_eval.data.refs import objects_of
from detect_eval.data.seconds import SECONDS, seconds_of
from detect_eval.data.shapes import CORNERS, Shapes
from detect_eval.data.table import Table
from detect_eval.data.texts import TEXT
from detect_eval.data.void import PANOPTIC
from detect_eval.formats.readers.csv_columns import has_a_meaning
from detect_eval.formats.writers.output import poses_of
from detect_eval.formats.writers.rle import run_lengths

_FLAGS = ("lists_images", "lists_runs", "is_thinned", "named_after_files", "class_is_an_attribute")
_TAKEN = (*data_frames.OUTLINES, KEYPOINTS, data_frames.HAS_BOX, data_frames.AREA)


def columns_of(table: Table, area: Floats) -> dict[str, Any]:
    """The first eight are always there, and the others where they say something."""
    images, shapes = table.images, table.shapes
    columns: dict[str, Any] = {"image": table.image_column(), "label": table.label_column(), "score": table.score}
    columns |= {**dict(zip(CORNERS, shapes.envelopes().T, strict=True)), data_frames.AREA: area}
    columns |= {flag: marks for flag in ("ignore", "crowd") if (marks := getattr(table, flag)).any()}
    if any(number is not None for number in images.refs.ids):
        columns[data_frames.IMAGE_ID] = images.refs.ids[table.image]
    if any(ref.id is not None for ref in table.classes):
        columns[data_frames.CLASS_ID] = objects_of([*(ref.id for ref in table.classes), None])[table.label]
    if not np.isnan(images.sizes).all():
        columns |= zip(("image_width", "image_height"), images.sizes[table.image].T, strict=True)
    if SECONDS in images.attributes:
        columns[SECONDS] = seconds_of(table)[0][table.image]
    if images.frames is not None:
        of_frames = {"sequence": images.sequences, "frame": images.frames}
        columns |= {key: own[table.image] for key, own in of_frames.items() if own is not None}
    if not shapes.are_boxes:
        columns |= {data_frames.SEGMENTATION: _segmentations(shapes), data_frames.HAS_BOX: shapes.has_box}
    if shapes.keypoints is not None:
        # An area scales a pose, so only a stated one may come back.
        poses = objects_of([list(map(float, chain.from_iterable(points))) or None for points in poses_of(shapes)])
        columns |= {KEYPOINTS: poses, data_frames.AREA: table.area, data_frames.HAS_BOX: shapes.has_box}
    for key, column in table.attributes.items():
        is_taken = key != TEXT and (key in columns or key in _TAKEN or has_a_meaning(key))
        if key not in (SECONDS, "sequence", "frame") or key not in columns:
            columns[data_frames.ATTRIBUTE * is_taken + key] = column
    return columns


def _segmentations(shapes: Shapes) -> Objects:
    """As COCO has them. It has no holes, so those shapes are Shapely's."""
    outlines, column = shapes.outlines, np.full(len(shapes), None)
    for row in np.flatnonzero(shapes.has_outline).tolist():
        column[row] = [ring.ravel().tolist() for ring in outlines.rings(row)]
    if len(holed := np.unique(ragged.owners(outlines.record_starts)[outlines.is_hole])):
        from detect_eval.data.geometry import with_shapely

        column[holed] = with_shapely.build(shapes, holed)[0]
    if shapes.masks is not None:
        for row in np.flatnonzero(shapes.has_mask).tolist():
            column[row] = run_lengths(shapes.masks, row)
    return column


def attrs_of(table: Table) -> dict[str, str]:
    """As text, which pandas copies for free, and can save."""
    images, has_rows = table.images, ragged.holding(table.image, len(table.images))
    seconds = [None if np.isnan(time) else time for time in seconds_of(table)[0].tolist()]
    facts: dict[str, Any] = {
        "classes": table.classes,
        "first_class_id": table.layout.first_class_id,
        "is_xywh": bool(table.shapes.is_xywh.any() and table.shapes.is_xywh[table.shapes.has_box].all()),
        "with_rows": data_frames.signature(images.refs.texts[has_rows]),
        "without_rows": [
            (*images.refs[image], images.sizes[image].tolist(), seconds[image])
            for image in np.flatnonzero(~has_rows).tolist()
        ],
        "flags": {flag: bool(getattr(table, flag)) for flag in _FLAGS},
        "protocol": None if table.protocol == PANOPTIC else table.protocol,  # a frame has no rows for its void
        "class_facts": [table.class_facts.get(ref) for ref in table.classes] if table.class_facts else [],
        "lists": {
            name: dict(zip(images.names, own.tolist(), strict=True))
            for name, own in (("checked", images.checked), ("unfinished", images.unfinished))
            if own is not None
        },
    }
    if images.frames is not None:
        empty = images.take(np.flatnonzero(~has_rows)).facts
        facts["of_frames"] = {name: empty[name].tolist() for name in ("sequences", "frames") if name in empty}
    if images.uncounted is not None:
        listed = zip(images.names, images.uncounted, strict=True)
        facts["uncounted"] = {name: rows.tolist() for name, rows in listed if rows is not None}
    return {data_frames.ATTRS: json.dumps(facts)}
