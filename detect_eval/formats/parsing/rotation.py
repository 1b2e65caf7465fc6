"""Some tools keep a box's rotation in a field that the format does not define."""

import re
from dataclasses import replace

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data.attributes import only
from detect_eval.data.geometry.ellipses import turned
from detect_eval.data.labels import SHEET_FORMATS
from detect_eval.data.outlines import Outlines
from detect_eval.data.table import Table
from detect_eval.data.values import Converter, letters_of
from detect_eval.errors import counted, quote
from detect_eval.formats.parsing.cells import as_number

_FORMATS = ("coco", "voc", *SHEET_FORMATS)
_FIELD = re.compile(r"(?:b?box)?(?:rotation|rot|angle|theta)(?:angle)?(?:deg|degrees|rad|radians)?")


def turned_as_in_cvat(table: Table) -> Table:
    """Its exports keep the unturned box, and its ``rotation`` in degrees, clockwise about the centre."""
    given = [value or 0 for value in table.attributes["rotation"]]
    turns = np.radians(_of_boxes(table, Converter(table.locate).finite(given, "rotation")))
    shapes = table.shapes
    rows = np.flatnonzero(turns)
    if not len(rows):
        return table
    corners = shapes.take(rows).as_outlines().vertices
    centres = corners.reshape(-1, 4, 2).mean(axis=1).repeat(4, axis=0)
    corners = turned(corners - centres, centres[:, 0], centres[:, 1], turns[rows].repeat(4))
    outlines = shapes.outlines.replacing(rows, [Outlines.from_polygons(corners.reshape(-1, 4, 2))])
    shapes = replace(shapes, boxes=np.where(turns[:, None] != 0, np.nan, shapes.boxes), outlines=outlines)
    table = replace(table, shapes=shapes, attributes=only(table.attributes, table.attributes.keys() - {"rotation"}))
    return table.noting("boxes turned by CVAT's rotation")


def doubted_turns(table: Table) -> list[str]:
    keys = [key for key in table.attributes if table.format in _FORMATS and _FIELD.fullmatch(letters_of(key))]
    return [
        f"{table.source}: {quote(key)} is not 0 for {counted(len(rows), 'box', 'boxes')}, such as in the image "
        f"{quote(table.images.refs[table.image[rows[0]]].text)}, and the format does not define its unit, its sense "
        "or its pivot. Export the corners of rotated boxes, or the tool's own format."
        for key in keys
        if len(rows := np.flatnonzero(_turns(table, key)))
    ]


def _turns(table: Table, key: str) -> Floats:
    """0 where there is none. A unit may follow the number."""
    numbers = [as_number(str(value).rstrip("°degra ")) for value in table.attributes[key]]
    return _of_boxes(table, np.nan_to_num(numbers))


def _of_boxes(table: Table, turns: Floats) -> Floats:
    return np.where(table.shapes.has_outline | table.shapes.has_mask, 0.0, turns)
