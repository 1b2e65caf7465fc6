"""CVAT for images: one XML file."""

import math
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data import ragged
from detect_eval.data.capacity import RUNS, check_all_runs
from detect_eval.data.refs import Ref, Refs
from detect_eval.data.table import Images, Table
from detect_eval.data.values import Converter, as_name
from detect_eval.errors import InputError, counted
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.bitmaps import check_pixels
from detect_eval.formats.parsing.drawn import Drawn, grouped_by, undrawn
from detect_eval.formats.parsing.elements import attributes, children, tag_of
from detect_eval.formats.parsing.records import SCORE_FIELDS, Records
from detect_eval.formats.parsing.review_marks import without_marks
from detect_eval.formats.parsing.source import Source

_WITHOUT_AREA = ("polyline", "points", "skeleton", "cuboid")
FIELDS = {
    "box": ("xtl", "ytl", "xbr", "ybr", "rotation"),
    "ellipse": ("cx", "cy", "rx", "ry", "rotation"),
    "mask": ("left", "top", "width", "height"),
    "polygon": (),
}
GEOMETRY = {"points", "rle", *(field for fields in FIELDS.values() for field in fields)}


def recognise(source: Source) -> bool:
    if not source.is_xml or tag_of(source.xml) != "annotations":
        return False
    return not len(source.xml) or any(tag_of(child) in ("version", "meta", "image", "track") for child in source.xml)


def read(source: Source, _: Reading) -> Table:
    if not recognise(source):
        raise InputError(f"{source.name} has no <annotations> with images at its root, so it is no CVAT file.")
    elements = children(source.xml, "image")
    files = Records(list(map(attributes, elements)), lambda row: f"{source.name}, image {row + 1}")
    names = files.required("name")
    if len(set(names)) < len(names):  # as in the subsets of a project
        names = [
            f"{subset}/{name}" if subset else name for subset, name in zip(files.column("subset"), names, strict=True)
        ]
    sizes = files.sizes()
    # A tag is a label of the whole image.
    members = [[child for child in element if tag_of(child) != "tag"] for element in elements]
    shapes, image = files.children("image", "shape", [list(map(_fields, found)) for found in members])
    drawn = drawn_from(shapes.convert, [element for found in members for element in found], sizes[image])
    images = Images(Refs.of(Ref(as_name(name)) for name in names), sizes, files.attributes(without=("id",)))
    table = shapes.table(source.name, images, image, undrawn(len(shapes)), shapes.labels("label"))
    ids, group = shapes.ids("group_id")
    is_alone = np.array([str(value or 0).strip() == "0" for value in ids], bool)[group]
    table = drawn.fill(table, grouped_by(is_alone, image, table.label, group), boxes_enclose=True)
    joined = len(drawn.first_rows()) - len(table)
    return without_marks(
        table.noting(*[f"joined {counted(joined, 'shape')} to others of the same group"] * bool(joined))
    )


def defined_by_the_user(element: Element) -> dict[str, str | None]:
    given = children(element, "attribute")
    return {attributes(child).get("name", ""): (child.text or "").strip() or None for child in given}


def _fields(shape: Element) -> dict[str, Any]:
    """The attributes that the user defined, and those of CVAT that are not of the geometry."""
    own = defined_by_the_user(shape)
    fixed = {key: value for key, value in attributes(shape).items() if key not in GEOMETRY}
    if any(key.lower() in SCORE_FIELDS for key in own):
        fixed.pop("score", None)
    return {key: value for key, value in own.items() if key.lower() not in fixed} | fixed


def drawn_from(convert: Converter, elements: list[Element], sizes: Floats) -> Drawn:
    drawn, kinds = Drawn(convert), list(map(tag_of, elements))
    known = (*FIELDS, *_WITHOUT_AREA)
    convert.require(kinds, known.__contains__, f"the shape is {{}}. CVAT's shapes are: {', '.join(known)}.")
    for row, (kind, element) in enumerate(zip(kinds, elements, strict=True)):
        if kind in _WITHOUT_AREA:
            drawn.skip()
            continue
        given, fields = {"rotation": "0"} | attributes(element), FIELDS[kind]
        numbers = drawn.numbers(row, list(map(given.get, fields)), f"the {kind} ({', '.join(fields)})")
        if kind == "box":
            drawn.box(row, numbers[:4], xywh=False, turn=numbers[4])
        elif kind == "ellipse":
            x, y, radius_x, radius_y, turn = numbers
            drawn.ellipse(row, x, y, radius_x, radius_y, math.radians(turn))
        elif kind == "polygon":
            drawn.polygon(row, [[point.split(",") for point in given.get("points", "").strip("; ").split(";")]])
        else:
            runs = drawn.numbers(row, given.get("rle", "").split(","), "rle")
            _add_mask(drawn, row, np.array(runs), numbers, sizes[row])
    return drawn


def _add_mask(drawn: Drawn, row: int, runs: Floats, box: list[float], size: Floats) -> None:
    """The runs go along the rows of the mask's own box, zeros first."""
    left, top, width, height = box
    numbers = np.append(runs, [width, height])
    if (numbers < 0).any() or (numbers % 1).any() or runs.sum() != width * height:
        problem = f"the mask is {width:g} wide and {height:g} high, but its runs cover {runs.sum():g} pixels."
        drawn.convert.fail(row, f"{problem} Export the file again.")
    check_pixels(max(width, 1), max(height, 1), f"{drawn.convert.locate(row)}: the mask")
    canvas, across, down = drawn.canvas(row, size), int(width), int(height)
    # A column turns on or off where the mask differs from itself one row down, so no bitmap is needed.
    bounds = np.cumsum(runs[: len(runs) // 2 * 2]).astype(np.int64)
    firsts, lasts = np.sort(np.append(bounds, bounds + across)).reshape(-1, 2).T
    if (count := int((lasts - firsts).sum()) // 2) > RUNS.most:
        raise RUNS.refusal(f"{drawn.convert.locate(row)}: the mask has {count:,} runs of pixels")
    y, x = np.divmod(ragged.gather(firsts, lasts - firsts)[1], max(across, 1))
    x, y = np.divmod(np.sort(x * (down + 1) + y).reshape(-1, 2), down + 1)
    x, y = x + int(np.clip(left, -across, canvas[0])), (y + int(np.clip(top, -down, canvas[1]))).clip(0, canvas[1])
    is_seen = (x[:, 0] >= 0) & (x[:, 0] < canvas[0]) & (y[:, 0] < y[:, 1])
    check_all_runs(count - int(is_seen.sum()), lambda: drawn.convert.locate(row))
    drawn.stretches(row, (x * canvas[1] + y)[is_seen], canvas)
