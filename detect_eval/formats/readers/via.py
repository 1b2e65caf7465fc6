"""VGG Image Annotator 1 and 2: an exported JSON file, or a whole project."""

from typing import Any

from detect_eval.arrays import Ints
from detect_eval.data.refs import Ref
from detect_eval.data.table import Images, Table
from detect_eval.data.values import as_name
from detect_eval.errors import InputError, quote
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.drawn import Drawn, undrawn
from detect_eval.formats.parsing.records import Records, keys_of
from detect_eval.formats.parsing.source import Source

_SHAPES = ("rect", "circle", "ellipse", "polygon", "polyline", "point")
_FIELDS = ("x", "y", "width", "height", "cx", "cy", "r", "rx", "ry", "theta", "all_points_x", "all_points_y")


def _entries(document: Any) -> Any:
    return document.get("_via_img_metadata", document) if isinstance(document, dict) else document


def recognise(source: Source) -> bool:
    entries = _entries(source.first_json)
    if entries is not source.first_json:
        return True
    values = entries.values() if isinstance(entries, dict) else entries or ()
    return {"filename", "regions"} <= keys_of(next(iter(values), None))


def read(source: Source, _: Reading) -> Table:
    entries = _entries(source.json)
    if not isinstance(entries, dict | list):
        raise InputError(f"{source.name} has no map of images, so it is no VIA file. Export the annotations again.")
    keys = list(entries) if isinstance(entries, dict) else range(1, len(entries) + 1)
    rows = list(entries.values()) if isinstance(entries, dict) else entries
    files = Records(rows, lambda row: f"{source.name}, entry {quote(keys[row])}")
    # VIA 1 keeps the regions in a map, under "0", "1", and so on.
    lists = [list(regions.values()) if isinstance(regions, dict) else regions for regions in files.required("regions")]
    return table_of(source, files, *files.children("regions", "region", lists))


def table_of(source: Source, files: Records, regions: Records, image: Ints) -> Table:
    names = files.required("filename")
    files.convert.require(names, lambda name: isinstance(name, str), "filename is {}. Give the image's name.")
    drawn = _drawn(Records(regions.required("shape_attributes"), regions.convert.locate))
    images = Images.without_sizes(map(Ref, map(as_name, names)), files.nested_attributes("file_attributes"))
    attributes = regions.nested_attributes("region_attributes")
    table = Table.of(source.name, images, image, undrawn(len(image)), attributes=attributes, class_is_an_attribute=True)
    return drawn.fill(table)


def _drawn(records: Records) -> Drawn:
    names = records.choices("name", _SHAPES, "VIA's shapes")
    drawn, columns = Drawn(records.convert), {field: records.column(field) for field in _FIELDS}
    columns["theta"] = [theta or 0 for theta in columns["theta"]]

    def numbers(row: int, *fields: str) -> list[float]:
        return drawn.numbers(row, [columns[field][row] for field in fields], f"the {names[row]} ({', '.join(fields)})")

    for row, (name, xs, ys) in enumerate(zip(names, columns["all_points_x"], columns["all_points_y"], strict=True)):
        if name == "rect":
            drawn.box(row, numbers(row, "x", "y", "width", "height"), xywh=True)
        elif name in ("circle", "ellipse"):
            drawn.ellipse(row, *numbers(row, "cx", "cy", *(("r", "r") if name == "circle" else ("rx", "ry")), "theta"))
        elif name != "point" and not (isinstance(xs, list) and isinstance(ys, list) and len(xs) == len(ys) > 0):
            records.convert.fail(row, "all_points_x and all_points_y must be lists of numbers, of the same length.")
        elif name == "polygon" or (name == "polyline" and len(xs) >= 3):
            drawn.polygon(row, [[number for point in zip(xs, ys, strict=True) for number in point]])
        else:
            drawn.skip()
    return drawn
