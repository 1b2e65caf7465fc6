"""The native format: JSON Lines, one image a line, the same for truth and predictions."""

from typing import Any

import numpy as np

from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Ref, Table
from detect_eval.data.values import as_id
from detect_eval.errors import examples
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.records import Records, keys_of
from detect_eval.formats.parsing.source import Source

_LINE_KEYS = {"image", "objects"}


def recognise(source: Source) -> bool:
    first = source.first_json
    if isinstance(first, list):
        return bool(first) and keys_of(first[0]) >= _LINE_KEYS
    keys = keys_of(first)
    # A line with just one of the two is read too, for the sake of an error that says what it lacks.
    return keys >= _LINE_KEYS or (bool(keys & _LINE_KEYS) and not keys & {"annotations", "image_id", "shapes"})


def read(source: Source, _: Reading) -> Table:
    lines = Records.listed_in(source)
    names = lines.required("image")
    lines.convert.require(names, lambda name: as_id(name) not in (None, ""), "image is {}. Give the image's path.")
    refs = tuple(Ref(name) if isinstance(name, str) else Ref(None, as_id(name)) for name in names)
    sizes = lines.convert.sizes(lines.column("width"), lines.column("height"))
    objects, image = lines.children(_object_lists(lines), "objects", "object")

    convert = objects.convert
    classes, label = convert.labels(objects.column("label"), "label")
    return Table.of(
        source.name,
        Images(refs, sizes, lines.attributes()),
        image,
        _shapes(objects),
        classes=classes,
        label=label,
        score=convert.numbers(objects.column("score"), "score"),
        ignore=convert.flags(objects.column("ignore"), "ignore"),
        crowd=convert.flags(objects.column("crowd"), "crowd"),
        attributes=objects.attributes(),
    )


def _object_lists(lines: Records) -> list[Any]:
    """An image may go without ``objects``, unless its shapes could be hiding under another key."""
    lists = lines.column("objects")
    for row in [row for row, objects in enumerate(lists) if objects is None]:
        others = [key for key, value in lines.rows[row].items() if value and isinstance(value, list | dict)]
        if others and "objects" not in keys_of(lines.rows[row]):
            problem = f"there is no 'objects', but there is {examples(others)}."
            lines.convert.fail(row, f"{problem} List the image's shapes under 'objects', or write \"objects\": [].")
    return lists


def _shapes(objects: Records) -> Shapes:
    convert = objects.convert
    xyxy = convert.boxes(objects.column("xyxy"), "xyxy", xywh=False)
    xywh = convert.boxes(objects.column("xywh"), "xywh", xywh=True)
    outlines = convert.outlines([None if ring is None else [ring] for ring in objects.column("points")], "points")
    is_xywh = ~np.isnan(xywh[:, 0])
    for row in np.flatnonzero(is_xywh & ~np.isnan(xyxy[:, 0]))[:1]:
        convert.fail(row, "the object has both xyxy and xywh. Keep one.")
    shapes = Shapes(np.where(is_xywh[:, None], xywh, xyxy), is_xywh, outlines)
    for row in np.flatnonzero(~shapes.has_box & ~shapes.has_outline)[:1]:
        keys = examples(objects.rows[row], most=6)
        convert.fail(row, f"the object has no shape (its keys: {keys}). Give it xyxy, xywh or points.")
    return shapes
