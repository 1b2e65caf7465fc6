"""The native JSON Lines."""

from itertools import chain
from typing import Any

import numpy as np

from detect_eval.data.attributes import Attributes
from detect_eval.data.refs import Ref, objects_of
from detect_eval.data.table import NO_CLASS, Table
from detect_eval.data.track_fields import attributes_of_ids
from detect_eval.data.tracks import ids_of
from detect_eval.formats.readers.native import EVERY_IMAGE, UNCOUNTED
from detect_eval.formats.writers.fitting import Holds
from detect_eval.formats.writers.output import Output, as_json, by_image, plain, poses_of, present, size_of

_OF_OBJECTS = ("xyxy", "xywh", "points", "label", "score", "ignore", "crowd")
_OF_IMAGES = ("image", "width", "height", "objects", EVERY_IMAGE)

HOLDS = Holds(
    no_shape=True,
    rings=True,
    both=True,
    any_keypoints=True,
    frames=True,
    uncounted=True,
    attribute=lambda key: key.strip().lower() not in _OF_OBJECTS,
    image_attribute=lambda key: key.strip().lower() not in _OF_IMAGES,
)


def write(table: Table) -> Output:
    uncounted = table.images.uncounted
    lines = (
        {
            "image": _name_or_id(ref),
            **size_of(table, image),
            **({EVERY_IMAGE: True} if table.lists_runs else {}),
            **present(table.images.attributes, image),
            **({} if uncounted is None or uncounted[image] is None else {UNCOUNTED: plain(uncounted[image])}),
            "objects": objects,
        }
        for image, (ref, objects) in enumerate(zip(table.images.refs, by_image(table, _objects(table)), strict=True))
    )
    idle = ({"sequence": name, "objects": []} for name in table.idle_sequences)
    # An empty file would be taken for one that was cut short.
    return Output("".join(f"{as_json(line)}\n" for line in chain(lines, idle)) or "[]\n")


def _name_or_id(ref: Ref) -> str | int | None:
    return ref.id if ref.name is None else ref.name


def _objects(table: Table) -> list[dict[str, Any]]:
    shapes, labels = table.shapes, list(map(_name_or_id, table.classes))
    objects: list[dict[str, Any]] = [{} for _ in range(len(table))]
    rows = np.flatnonzero(shapes.has_box)
    for row, box in zip(rows, plain(shapes.boxes[rows]), strict=True):
        objects[row]["xywh" if shapes.is_xywh[row] else "xyxy"] = box
    for row in np.flatnonzero(shapes.has_outline):
        objects[row]["points"] = plain(shapes.outlines.rings(int(row))[0])
    for row in np.flatnonzero(table.label != NO_CLASS):
        objects[row]["label"] = labels[table.label[row]]
    for row in np.flatnonzero(~np.isnan(table.score)):
        objects[row]["score"] = table.score[row].item()
    for flag in ("ignore", "crowd"):
        for row in np.flatnonzero(getattr(table, flag)):
            objects[row][flag] = True
    attributes = _with_tracks(table)
    objects = [record | present(attributes, row) for row, record in enumerate(objects)]
    if shapes.keypoints is not None:
        _add_poses(objects, table)
    return objects


def _with_tracks(table: Table) -> Attributes:
    """On frames, the ids go by this format's own name."""
    keys = attributes_of_ids(table)
    if table.track is None or table.track_fault or (keys and table.images.frames is None):
        return table.attributes
    others = {key: column for key, column in table.attributes.items() if key not in keys}
    return others | {"track": objects_of(ids_of(table, table.track))}


def _add_poses(objects: list[dict[str, Any]], table: Table) -> None:
    for record, points in zip(objects, poses_of(table.shapes), strict=True):
        record |= {"keypoints": points} if points else {}
    for key, column in (("num_keypoints", table.shapes.num_keypoints), ("area", table.area)):
        if column is not None:
            rows = np.flatnonzero(~np.isnan(column))
            for row, value in zip(rows, plain(column[rows]), strict=True):
                objects[row][key] = value
