"""The regions in the results of one Label Studio annotation or prediction, and their shapes."""

import math
from typing import Any

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.formats.parsing.drawn import Drawn
from detect_eval.formats.parsing.records import Records, field_of, keys_of
from detect_eval.formats.readers.label_studio_brush import brush_bitmap

_BRUSHES = ("brush", "magicwand")
_SHAPES = ("rectangle", "polygon", "ellipse", *_BRUSHES, "keypoint", "vector", "bitmask", "videorectangle")
# These repeat the place of the region that they are about. Plain "labels" is left with no name.
_REMARKS = ("", "choices", "textarea", "rating", "number", "taxonomy", "datetime")


def regions_of(version: Any) -> Any:
    """One record a region. Results of one id are one region: its shape, its labels, and what else was said of it."""
    results = field_of(version, "result")
    if not isinstance(results, list) or not all(isinstance(result, dict) for result in results):
        return results  # for the error that names it
    regions, by_id = [], {}
    for result in filter(_shape_of, results):
        scores = (field_of(holder, "score") for holder in (result, field_of(result, "value"), version))
        score = next((score for score in scores if score is not None), None)
        regions.append(result | {"type": _shape_of(result), "score": score, "labels": [], "attributes": {}})
        _add_remarks(regions[-1], result)
        by_id[str(field_of(result, "id"))] = regions[-1]
    for result in results:
        if not _shape_of(result) and (key := field_of(result, "id")) is not None and str(key) in by_id:
            _add_remarks(by_id[str(key)], result)
    return regions


def _type_of(result: Any) -> str:
    return str(field_of(result, "type")).strip().lower()


def _shape_of(result: Any) -> str | None:
    """A type that is not known must not pass for a remark if it has a place in the image."""
    shape = _type_of(result).removesuffix("labels")
    has_a_place = bool(keys_of(field_of(result, "value")) & {"x", "points", "rle"})
    if has_a_place and not _type_of(result):
        return "region of no type"
    return shape if shape in _SHAPES or (has_a_place and shape not in _REMARKS) else None


def _add_remarks(region: dict[str, Any], result: Any) -> None:
    kind = _type_of(result)
    said = field_of(field_of(result, "value"), "text" if kind == "textarea" else kind)
    listed = [] if said is None else said if isinstance(said, list) else [said]
    if kind.endswith("labels"):
        region["labels"] += listed
    elif listed:
        region["attributes"][str(field_of(result, "from_name"))] = listed[0] if len(listed) == 1 else said


def drawn_regions(regions: Records, sizes: Floats, *, normalised: bool) -> Drawn:
    drawn = Drawn(regions.convert)
    values = Records(regions.required("value"), regions.convert.locate)
    fields = ("x", "y", "width", "height", "radiusx", "radiusy", "rotation", "points", "rle")
    columns = {field: values.column(field) for field in fields}
    for row, kind in enumerate(regions.column("type")):
        if kind == "keypoint":
            drawn.skip()
            continue
        if kind not in ("rectangle", "ellipse", "polygon", *_BRUSHES):
            regions.convert.fail(
                row, f"a {kind} cannot be read. Use rectangles, ellipses, polygons or brushes on images."
            )
        size, (turn,) = sizes[row], drawn.numbers(row, [columns["rotation"][row] or 0], "rotation")
        if np.isnan(size[0]) or (normalised and (turn or kind in _BRUSHES)):
            regions.convert.fail(row, "the region needs original_width and original_height. Add them.")
        if kind in ("rectangle", "ellipse"):
            named = ("x", "y", *(("width", "height") if kind == "rectangle" else ("radiusx", "radiusy")))
            percent = drawn.numbers(row, [columns[field][row] for field in named], f"the {kind} ({', '.join(named)})")
            x, y, across, down = (np.array(percent) * np.tile(size, 2) / 100).tolist()
            if kind == "rectangle":
                # A corner that is dragged past the opposite one leaves a negative side.
                box = [x + min(across, 0), y + min(down, 0), abs(across), abs(down)]
                drawn.box(row, box, xywh=True, turn=turn, about=np.array([x, y]))
            else:
                drawn.ellipse(row, x, y, across, down, math.radians(turn))
        elif kind == "polygon":
            drawn.polygon(row, [(drawn.points(row, columns["points"][row], "points") * size / 100).tolist()])
        else:
            drawn.mask(row, brush_bitmap(columns["rle"][row], size, regions.convert.locate(row)), size)
    return drawn
