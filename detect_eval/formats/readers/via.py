"""VGG Image Annotator 1 and 2: an exported JSON file, or a whole project."""

from typing import Any

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Ref, Table
from detect_eval.data.values import Converter
from detect_eval.errors import InputError, counted, quote
from detect_eval.formats.parsing.records import Records, keys_of
from detect_eval.formats.parsing.source import Source
from detect_eval.geometry.ellipses import ellipse_ring

SUFFIXES = (".json",)

_SHAPES = ("rect", "circle", "ellipse", "polygon", "polyline", "point")


def _entries(document: Any) -> Any:
    return document.get("_via_img_metadata", document) if isinstance(document, dict) else document


def recognise(source: Source) -> bool:
    entries = _entries(source.first_json)
    if entries is not source.first_json:
        return True
    values = entries.values() if isinstance(entries, dict) else entries or ()
    return {"filename", "regions"} <= keys_of(next(iter(values), None))


def read(source: Source) -> Table:
    entries = _entries(source.json)
    if not isinstance(entries, dict | list):
        raise InputError(f"{source.name} has no map of images, so it is no VIA file. Export the annotations again.")
    keys = list(entries) if isinstance(entries, dict) else range(1, len(entries) + 1)
    rows = list(entries.values()) if isinstance(entries, dict) else entries
    files = Records(rows, lambda row: f"{source.name}, entry {quote(keys[row])}")
    names = files.required("filename")
    files.convert.require(names, lambda name: isinstance(name, str), "filename is {}. Give the image's name.")
    # VIA 1 keeps the regions in a map, under "0", "1", and so on.
    lists = [list(regions.values()) if isinstance(regions, dict) else regions for regions in files.required("regions")]
    regions, image = files.children(lists, "regions", "region")

    shapes, kept = _shapes(Records(regions.required("shape_attributes"), regions.convert.locate))
    skipped = len(regions) - len(kept)
    warning = f"{source.name}: skipped {counted(skipped, 'point or line', 'points or lines')}, which have no area."
    return Table.of(
        source.name,
        Images.without_sizes(tuple(map(Ref, names)), files.nested_attributes("file_attributes")),
        image[kept],
        shapes,
        attributes={key: column[kept] for key, column in regions.nested_attributes("region_attributes").items()},
        class_is_an_attribute=True,
        warnings=(warning,) if skipped else (),
    )


def _shapes(records: Records) -> tuple[Shapes, Ints]:
    """The shapes that have an area, and their rows."""
    convert = records.convert
    names = [name.strip().lower() if isinstance(name, str) else name for name in records.required("name")]
    convert.require(names, _SHAPES.__contains__, f"the shape is {{}}. VIA's shapes are: {', '.join(_SHAPES)}.")
    sides = zip(*map(records.column, ("x", "y", "width", "height")), strict=True)
    rects = [list(box) if name == "rect" else None for name, box in zip(names, sides, strict=True)]
    boxes = convert.boxes(rects, "the rect (x, y, width, height)", xywh=True)

    fields = {field: records.column(field) for field in ("cx", "cy", "r", "rx", "ry", "theta")}
    xs, ys = records.column("all_points_x"), records.column("all_points_y")
    rings: list[Any] = [None] * len(records)
    for row, name in enumerate(names):
        if name in ("circle", "ellipse"):
            rings[row] = [_ellipse(convert, row, name, {field: column[row] for field, column in fields.items()})]
        elif name in ("polygon", "polyline"):
            if not (isinstance(xs[row], list) and isinstance(ys[row], list) and len(xs[row]) == len(ys[row]) > 0):
                convert.fail(row, "all_points_x and all_points_y must be lists of numbers, of the same length.")
            if name == "polygon" or len(xs[row]) >= 3:
                rings[row] = [[number for point in zip(xs[row], ys[row], strict=True) for number in point]]
    shapes = Shapes(boxes, np.ones(len(records), bool), convert.outlines(rings, "the outline"))
    kept = np.flatnonzero(shapes.has_box | shapes.has_outline)
    return shapes.take(kept), kept


def _ellipse(convert: Converter, row: int, name: str, fields: dict[str, Any]) -> list[float]:
    radii = ("r", "r") if name == "circle" else ("rx", "ry")
    values = [*(fields[field] for field in ("cx", "cy", *radii)), fields["theta"] or 0]
    x, y, radius_x, radius_y, turn = convert.within(lambda _: row).finite(values, f"the {name}")
    if min(radius_x, radius_y) < 0:
        convert.fail(row, f"the {name} has a negative radius. Correct or remove the region.")
    ring: list[float] = ellipse_ring(x, y, radius_x, radius_y, turn).ravel().tolist()
    return ring
