"""The native format: JSON Lines, one image a line, the same for truth and predictions."""

from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data.keypoints import KEYPOINTS
from detect_eval.data.refs import Ref, Refs, objects_of
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Table
from detect_eval.data.texts import TEXT
from detect_eval.data.values import as_id
from detect_eval.errors import examples
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.records import Records, keys_of
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.keypoints import POSE_FIELDS, with_keypoints
from detect_eval.formats.scanning.document import listed_records
from detect_eval.formats.scanning.records import ScannedRecords
from detect_eval.formats.scanning.schema import Field, Schema, Unscannable
from detect_eval.kernels.scanner.values import ABSENT, OF_NUMBERS

# On a line, this says that an image without a line was never run.
EVERY_IMAGE = "every_image"
_LINE_KEYS = {"image", "objects"}

_OBJECTS = Schema(
    (
        *(Field.numbers("xywh", 4), Field.numbers("xyxy", 4), Field.token("label"), Field.number("score")),
        *(Field.lists("points"), Field.token("ignore"), Field.token("crowd"), *POSE_FIELDS),
    )
)
_LINES = Schema(
    (
        *(Field.token("image"), Field.number("width"), Field.number("height")),
        *(Field.lists("objects", _OBJECTS), Field.token(EVERY_IMAGE)),
    )
)


def recognise(source: Source) -> bool:
    first = source.first_json
    if isinstance(first, list):
        return bool(first) and keys_of(first[0]) >= _LINE_KEYS
    keys = keys_of(first)
    # A line with just one of the two is read too, for the sake of an error that says what it lacks.
    return keys >= _LINE_KEYS or (bool(keys & _LINE_KEYS) and not keys & {"annotations", "image_id", "shapes"})


def read(source: Source, _: Reading) -> Table:
    lines = listed_records(source, _LINES)
    names = lines.required("image")
    if set(map(type, names)) == {str} and all(names):
        refs = Refs(objects_of(names), np.full(len(names), None))
    else:
        lines.convert.require(names, lambda name: as_id(name) not in (None, ""), "image is {}. Give the image's path.")
        refs = Refs.of(Ref(name) if isinstance(name, str) else Ref(None, as_id(name)) for name in names)
    sizes = lines.sizes()
    objects, image = _objects(lines)
    lists_runs = bool(lines.flags(EVERY_IMAGE).any())
    table = table_of(source.name, Images(refs, sizes, lines.attributes()), image, objects)
    return replace(table, lists_runs=lists_runs)


def table_of(source: str, images: Images, image: Ints, objects: Records) -> Table:
    labels, shapes, score = objects.labels("label"), _shapes(objects), objects.numbers("score")
    stated: dict[str, Any] = {"score": score, "ignore": objects.flags("ignore"), "crowd": objects.flags("crowd")}
    if objects.has(KEYPOINTS) and objects.has("area"):  # by which OKS measures distances
        stated["area"] = objects.numbers("area")
    attributes = objects.attributes(without=[KEYPOINTS])
    table = with_keypoints(
        objects.table(source, images, image, shapes, labels, attributes=attributes, **stated), objects
    )
    for row in np.flatnonzero(~table.shapes.has_any & (not objects.has(TEXT)))[:1]:
        keys = examples(objects.keys_in(row), most=6)
        problem = f"the object has no shape (its keys: {keys}). Give it xyxy, xywh, points or keypoints, or a text."
        objects.convert.fail(row, problem)
    return table


def _objects(lines: Records) -> tuple[Records, Ints]:
    if not isinstance(lines, ScannedRecords):
        return lines.children("objects", "object", _object_lists(lines))
    lists = lines.lists("objects")
    is_empty = (lists.form == OF_NUMBERS) & (lists.size == 0) & (lists.inner == 0)
    is_absent = lists.form == ABSENT
    if not (is_empty | is_absent | (lists.form > 0)).all():
        raise Unscannable
    if is_absent.any() and any(any(map(_could_hold_shapes, other[is_absent])) for other in lines.attributes().values()):
        raise Unscannable
    objects, counts = lines.nested("objects")
    return objects, np.repeat(np.flatnonzero(lists.form > 0), counts)


def _object_lists(lines: Records) -> list[Any]:
    """An image may go without ``objects``, unless its shapes could be hiding under another key."""
    lists = lines.column("objects")
    for row in [row for row, objects in enumerate(lists) if objects is None]:
        others = [key for key, value in lines.rows[row].items() if _could_hold_shapes(value)]
        if others and "objects" not in keys_of(lines.rows[row]):
            problem = f"there is no 'objects', but there is {examples(others)}."
            lines.convert.fail(row, f"{problem} List the image's shapes under 'objects', or write \"objects\": [].")
    return lists


def _could_hold_shapes(value: Any) -> bool:
    return isinstance(value, list | dict) and bool(value)


def _shapes(objects: Records) -> Shapes:
    convert = objects.convert
    xyxy, xywh = objects.boxes("xyxy", xywh=False), objects.boxes("xywh", xywh=True)
    outlines = objects.outlines("points")
    is_xywh = ~np.isnan(xywh[:, 0])
    for row in np.flatnonzero(is_xywh & ~np.isnan(xyxy[:, 0]))[:1]:
        convert.fail(row, "the object has both xyxy and xywh. Keep one.")
    return Shapes(np.where(is_xywh[:, None], xywh, xyxy), is_xywh, outlines)
