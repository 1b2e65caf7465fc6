"""LabelMe: one JSON file an image."""

import base64
import binascii
import math
import posixpath
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Floats
from detect_eval.data.geometry.erasing import erased
from detect_eval.data.paths import parts
from detect_eval.data.refs import Refs
from detect_eval.data.table import Images, Table
from detect_eval.errors import InputError, counted
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.drawn import Drawn, grouped_by, undrawn
from detect_eval.formats.parsing.pixels import pixels_of, set_pixels
from detect_eval.formats.parsing.records import Records, keys_of
from detect_eval.formats.parsing.source import Source
from detect_eval.kernels.runs import MOST_PIXELS

_WITHOUT_AREA = ("point", "points", "line", "linestrip")
# X-AnyLabeling, which writes these files too, calls an oriented rectangle a rotation, and gives a rectangle 4 corners.
_POINT_COUNTS = {
    "rectangle": (2, 4),
    "cuboid": (8,),
    **dict.fromkeys(("circle", "mask"), (2,)),
    **dict.fromkeys(("oriented_rectangle", "rotation", "quadrilateral", "ellipse"), (4,)),
}
_VOID, _BACKGROUND = "__ignore__", "_background_"


def recognise(source: Source) -> bool:
    return "shapes" in keys_of(source.first_json)


def read(source: Source, reading: Reading) -> Table:
    if not recognise(source):
        raise InputError(f"{source.name} has no 'shapes', so it is no LabelMe file.")
    file = Records.whole(source)
    sizes = file.sizes("image")
    shapes, image = file.children("shapes", "shape")
    drawn = _drawn(shapes, sizes[0])
    names = [name.strip() if isinstance(name, str) else name for name in shapes.column("label")]
    is_void, is_background = (np.array([name == own for name in names], bool) for own in (_VOID, _BACKGROUND))
    labels = shapes.convert.labels([None if name in (_VOID, _BACKGROUND) else name for name in names], "label")
    ids, group = shapes.ids("group_id")
    is_alone = np.array([value is None for value in ids], bool)[group] | is_void | is_background
    name = _image_path(source, file)
    images = Images(Refs.of([source.image_called(name)]), sizes, file.nested_attributes("flags"))
    nested = {**shapes.nested_attributes("flags"), **shapes.nested_attributes("attributes")}
    ignore = shapes.flags("difficult")
    table = shapes.table(source.name, images, image, undrawn(len(shapes)), labels, ignore=ignore, crowd=is_void)
    table = replace(
        table, attributes={**nested, **table.attributes}, lists_images=False, named_after_files=name is None
    )
    groups = grouped_by(is_alone, table.label, group)
    table = _without_background(drawn.fill(table, groups), is_background[drawn.first_rows(groups)])
    if reading.is_truth is False and is_void.any():
        return replace(table.where(~table.crowd), taken_from=None).noting(f"left out {_VOID}")
    return table.noting(f"{_VOID} as a region of no class") if is_void.any() else table


def _without_background(table: Table, is_background: Bools) -> Table:
    """LabelMe paints its label images shape by shape, so this is how a hole is drawn."""
    if not is_background.any():
        return table
    (size,) = table.images.sizes
    if size.prod() <= MOST_PIXELS:
        table = replace(table, shapes=erased(table.shapes, is_background, size.round().astype(np.int64)))
    else:
        problem = f"{_BACKGROUND} cannot be cut out of other shapes without the image's size"
        table = table.doubting(f"{table.source}: {problem}. Add or correct imageWidth and imageHeight.")
    return replace(table.where(~is_background), taken_from=None).noting(f"{_BACKGROUND} as no object")


def _image_path(source: Source, file: Records) -> str | None:
    """It is relative to the file, so images of one name in two folders stay apart."""
    (path,) = paths = file.column("imagepath")
    file.convert.require(paths, lambda path: isinstance(path, str | None), "imagePath is {}. Give the image's path.")
    if not path or path.startswith(("/", "\\")) or ":" in path:
        return path or None
    joined = posixpath.normpath("/".join((*source.subfolder.parts, *parts(path))))
    return "/".join(step for step in joined.split("/") if step != "..")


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
        elif kind == "ellipse":  # by the corners of the rectangle around it
            (x, y), along, across = points.mean(axis=0), points[1] - points[0], points[3] - points[0]
            drawn.ellipse(row, x, y, math.hypot(*along) / 2, math.hypot(*across) / 2, math.atan2(along[1], along[0]))
        elif kind == "cuboid":
            from detect_eval.data.geometry.with_shapely import hull_of

            drawn.polygon(row, [hull_of(points).tolist()])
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
