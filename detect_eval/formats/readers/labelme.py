"""LabelMe: one JSON file an image."""

import base64
import binascii
import math
import posixpath
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Floats
from detect_eval.data.geometry.erasing import erased
from detect_eval.data.paths import parts
from detect_eval.data.refs import Refs
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Table
from detect_eval.errors import InputError, counted
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.batches import Batch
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


def read(sources: Sequence[Source], reading: Reading) -> Table:
    for source in (source for source in sources if not recognise(source)):
        raise InputError(f"{source.name} has no 'shapes', so it is no LabelMe file.")
    batch = Batch(sources)
    files = Records([source.json for source in sources], batch.locate)
    sizes = files.sizes("image")
    shapes, image = files.children("shapes", "shape")
    drawn = _drawn(shapes, sizes[image])
    names = [name.strip() if isinstance(name, str) else name for name in shapes.column("label")]
    is_void, is_background = (np.array([name == own for name in names], bool) for own in (_VOID, _BACKGROUND))
    labels = shapes.convert.labels([None if name in (_VOID, _BACKGROUND) else name for name in names], "label")
    ids, group = shapes.ids("group_id")
    is_alone = np.array([value is None for value in ids], bool)[group] | is_void | is_background
    batch.split_if(is_background.any())
    paths = files.column("imagepath")
    files.convert.require(paths, lambda path: isinstance(path, str | None), "imagePath is {}. Give the image's path.")
    refs = Refs.of(source.image_called(_image_path(source, path)) for source, path in zip(sources, paths, strict=True))
    images = Images(refs, sizes, files.nested_attributes("flags"))
    flags, listed = shapes.nested_attributes("flags"), shapes.nested_attributes("attributes")
    ignore = shapes.flags("difficult")
    table = batch.table(shapes, images, image, undrawn(len(shapes)), labels, ignore=ignore, crowd=is_void)
    attributes = {**flags, **listed, **table.attributes}
    batch.split_if(len(attributes) < len(flags) + len(listed) + len(table.attributes))
    table = replace(table, attributes=attributes, named_after_files=not any(paths))
    groups = grouped_by(is_alone, image, table.label, group)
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


def _image_path(source: Source, path: str | None) -> str | None:
    """It is relative to the file, so images of one name in two folders stay apart."""
    if not path or path.startswith(("/", "\\")) or ":" in path:
        return path or None
    joined = posixpath.normpath("/".join((*source.subfolder.parts, *parts(path))))
    return "/".join(step for step in joined.split("/") if step != "..")


def _drawn(shapes: Records, sizes: Floats) -> Drawn:
    """``sizes`` has that of each shape's image."""
    drawn = Drawn(shapes.convert, "points")
    kinds = shapes.choices("shape_type", ("polygon", *_POINT_COUNTS, *_WITHOUT_AREA), "LabelMe's shapes", "polygon")
    given, masks = shapes.required("points"), shapes.column("mask")
    rings = [[ring] if kind in _POINT_COUNTS else None for kind, ring in zip(kinds, given, strict=True)]
    outlines = shapes.convert.outlines(rings, "points")
    starts, envelopes = outlines.vertex_starts.tolist(), Shapes.from_outlines(outlines).envelopes().tolist()
    for row, kind in enumerate(kinds):
        if kind in _WITHOUT_AREA:
            drawn.skip()
            continue
        points = outlines.vertices[starts[row] : starts[row + 1]]
        if kind in _POINT_COUNTS and len(points) not in _POINT_COUNTS[kind]:
            problem = f"the {kind} has {counted(len(points), 'point')}, and needs {_POINT_COUNTS[kind][0]}."
            shapes.convert.fail(row, f"{problem} Correct or remove the shape.")
        if kind == "rectangle":
            drawn.box(row, envelopes[row], xywh=False)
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
            drawn.mask(row, _bitmap(masks[row], shapes.convert.locate(row)), sizes[row], *points.min(axis=0))
        else:
            drawn.polygon(row, [given[row]])
    return drawn


def _bitmap(encoded: Any, where: str) -> Any:
    try:
        data = base64.b64decode(encoded)
    except (binascii.Error, TypeError, ValueError):
        raise InputError(f"{where}: the mask is not an image in base64. Save the file again.") from None
    return set_pixels(pixels_of(data, where).levels)
