"""LabelMe: one JSON file an image."""

import base64
import binascii
import math
import posixpath
from typing import Any

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data.paths import parts
from detect_eval.data.refs import Refs
from detect_eval.data.table import Images, Table
from detect_eval.errors import InputError, counted
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.drawn import Drawn, undrawn
from detect_eval.formats.parsing.pixels import pixels_of, set_pixels
from detect_eval.formats.parsing.records import Records, keys_of
from detect_eval.formats.parsing.source import Source

_WITHOUT_AREA = ("point", "points", "line", "linestrip")
# X-AnyLabeling, which writes these files too, calls an oriented rectangle a rotation, and gives a rectangle 4 corners.
_POINT_COUNTS = {"rectangle": (2, 4), "circle": (2,), "mask": (2,), "oriented_rectangle": (4,), "rotation": (4,)}


def recognise(source: Source) -> bool:
    return "shapes" in keys_of(source.first_json)


def read(source: Source, _: Reading) -> Table:
    if not recognise(source):
        raise InputError(f"{source.name} has no 'shapes', so it is no LabelMe file.")
    file = Records([source.json], lambda _: source.name)
    sizes = file.convert.sizes(file.column("imagewidth"), file.column("imageheight"))
    shapes, image = file.children(file.column("shapes"), "shapes", "shape")
    drawn = _drawn(shapes, sizes[0])
    classes, label = shapes.convert.labels(shapes.column("label"), "label")
    groups = _groups(shapes, label)
    name = _image_path(source, file)
    table = Table.of(
        source.name,
        Images(Refs.of([source.image_called(name)]), sizes, file.nested_attributes("flags")),
        image,
        undrawn(len(shapes)),
        classes=classes,
        label=label,
        score=shapes.scores(),
        ignore=shapes.convert.flags(shapes.column("difficult"), "difficult"),
        attributes={
            **shapes.nested_attributes("flags"),
            **shapes.nested_attributes("attributes"),
            **shapes.attributes(),
        },
        lists_images=False,
        named_after_files=name is None,
    )
    return drawn.fill(table, groups)


def _image_path(source: Source, file: Records) -> str | None:
    """It is relative to the file, so images of one name in two folders stay apart."""
    (path,) = paths = file.column("imagepath")
    file.convert.require(paths, lambda path: isinstance(path, str | None), "imagePath is {}. Give the image's path.")
    if not path or path.startswith(("/", "\\")) or ":" in path:
        return path or None
    joined = posixpath.normpath("/".join((*source.subfolder.parts, *parts(path))))
    return "/".join(step for step in joined.split("/") if step != "..")


def _groups(shapes: Records, label: Ints) -> Ints:
    """Shapes that share a label and a group are one object."""
    ids, places = shapes.convert.ids(shapes.column("group_id"), "group_id")
    is_alone = np.array([value is None for value in ids], bool)[places]
    return np.where(is_alone, -1 - np.arange(len(shapes)), (label + 1) * len(ids) + places)


def _drawn(shapes: Records, size: Floats) -> Drawn:
    drawn = Drawn(shapes.convert)
    kinds = shapes.choices("shape_type", ("polygon", *_POINT_COUNTS, *_WITHOUT_AREA), "LabelMe's shapes", "polygon")
    for row, (kind, given, mask) in enumerate(
        zip(kinds, shapes.required("points"), shapes.column("mask"), strict=True)
    ):
        if kind in _WITHOUT_AREA:
            drawn.skip()
            continue
        points = drawn.points(row, given, "points")
        if len(points) not in _POINT_COUNTS.get(kind, (len(points),)):
            problem = f"the {kind} has {counted(len(points), 'point')}, and needs {_POINT_COUNTS[kind][0]}."
            shapes.convert.fail(row, f"{problem} Correct or remove the shape.")
        if kind == "rectangle":
            drawn.box(row, [*points.min(axis=0), *points.max(axis=0)], xywh=False)
        elif kind == "circle":
            radius = math.dist(*points)
            drawn.ellipse(row, points[0, 0], points[0, 1], radius, radius)
        elif kind == "mask":
            drawn.mask(row, _bitmap(mask, shapes.convert.locate(row)), size, *points.min(axis=0))
        else:
            drawn.polygon(row, [given])
    return drawn


def _bitmap(encoded: Any, where: str) -> Any:
    try:
        data = base64.b64decode(encoded)
    except (binascii.Error, TypeError, ValueError):
        raise InputError(f"{where}: the mask is not an image in base64. Save the file again.") from None
    return set_pixels(pixels_of(data, where).levels)
