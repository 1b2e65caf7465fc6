"""CVAT for images 1.1, and beside it the labels that the task must have."""

import json
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from detect_eval.data.masks import Masks
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Table
from detect_eval.data.values import as_flag
from detect_eval.formats.parsing.records import SCORE_FIELDS
from detect_eval.formats.parsing.review_marks import COUNTS_AS
from detect_eval.formats.writers.fitting import Holds
from detect_eval.formats.writers.for_tools import KINDS, as_text, colour_of, kind_of, xml_document
from detect_eval.formats.writers.output import Output, by_image, plain, present, size_of, three_or_more

_RESERVED = ("label", "group_id", COUNTS_AS, *SCORE_FIELDS)
_CVATS_OWN = ("occluded", "source", "z_order")

HOLDS = Holds(
    rings=True,
    parts=True,
    masks=True,
    both=True,
    no_class=False,
    bare_ids=False,
    attribute=lambda key: key.strip().lower() not in _RESERVED,
)


def write(table: Table) -> Output:
    labels, root = _labels(table), Element("annotations")
    SubElement(root, "version").text = "1.1"
    task = _with_texts(SubElement(root, "meta"), "task", {"size": len(table.images), "mode": "annotation"})
    listed = SubElement(task, "labels")
    for label in labels:
        attributes = SubElement(
            _with_texts(listed, "label", {key: label[key] for key in ("name", "color", "type")}), "attributes"
        )
        for own in label["attributes"]:
            _with_texts(attributes, "attribute", own | {"values": "\n".join(own["values"])})

    names, rows, boxes = table.images.names, by_image(table, range(len(table))), plain(table.shapes.envelopes())
    classes, has_outline, has_mask = table.label_column(), table.shapes.has_outline, table.shapes.has_mask
    # CVAT takes the id for the frame if it has no such name, and by default orders its frames by name.
    for frame, image in enumerate(sorted(range(len(names)), key=names.__getitem__)):
        element = SubElement(root, "image", _texts({"id": frame, "name": names[image], **size_of(table, image)}))
        for row in rows[image]:
            pieces = list(_regions(table.shapes, row)) if has_outline[row] or has_mask[row] else []
            if table.shapes.has_box[row]:
                pieces.insert(0, ("box", dict(zip(("xtl", "ytl", "xbr", "ybr"), boxes[row], strict=True))))
            fixed, own = _facts(table, row)
            fixed |= {"group_id": row + 1} if len(pieces) > 1 else {}
            for tag, place in pieces:
                shape = SubElement(element, tag, _texts({"label": classes[row], **place, **fixed}))
                for key, value in own.items():
                    SubElement(shape, "attribute", name=key).text = as_text(value)
    setup = json.dumps(labels, indent=2, ensure_ascii=False) + "\n"
    return Output('<?xml version="1.0" encoding="utf-8"?>\n' + xml_document(root), setup=setup)


def _labels(table: Table) -> list[dict[str, Any]]:
    """As CVAT's raw editor takes them. On import it drops any attribute that the label does not declare."""
    texts = [key for key in table.attributes if key not in _CVATS_OWN] + ["score"] * (not np.isnan(table.score).all())
    kinds = [(key, "text", [""]) for key in texts] + [(COUNTS_AS, "select", list(KINDS))] * bool(table.is_region.any())
    attributes = [
        {"name": name, "mutable": False, "input_type": kind, "default_value": values[0], "values": values}
        for name, kind, values in kinds
    ]
    names = dict.fromkeys(ref.text for ref in table.classes)
    return [{"name": name, "color": colour_of(name), "type": "any", "attributes": attributes} for name in names]


def _facts(table: Table, row: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that CVAT has for every shape, and the others."""
    own = present(table.attributes, row)
    fixed = {key: own.pop(key) for key in _CVATS_OWN if key in own}
    fixed["occluded"] = int(bool(as_flag(fixed.get("occluded"))))
    own |= {} if np.isnan(table.score[row]) else {"score": table.score.item(row)}
    return fixed, own | ({COUNTS_AS: kind_of(table, row)} if table.is_region[row] else {})


def _regions(shapes: Shapes, row: int) -> Iterator[tuple[str, dict[str, Any]]]:
    for ring in shapes.outlines.rings(row):
        yield "polygon", {"points": ";".join(f"{x},{y}" for x, y in plain(three_or_more(ring)))}
    if shapes.masks is not None and shapes.masks.sizes[row].any():
        yield "mask", _mask(shapes.masks, row)


def _mask(masks: Masks, row: int) -> dict[str, Any]:
    """Our runs go down the columns of the image. CVAT's go along the rows of the mask's own box, zeros first."""
    left, top, right, bottom = masks.envelope[row].astype(np.int64).tolist()
    width, height, column = max(right - left, 1), max(bottom - top, 1), int(masks.sizes[row, 1])
    steps = np.zeros(width * column + 1, np.int8)
    np.add.at(steps, masks.stretches(row) - left * column, [1, -1])
    pixels = steps.cumsum(dtype=np.int8)[:-1].reshape(width, column)[:, top : top + height].T.ravel()
    runs = np.diff(np.flatnonzero(np.diff(pixels, prepend=0)), prepend=0, append=len(pixels))
    return {"rle": ", ".join(map(str, runs.tolist())), "left": left, "top": top, "width": width, "height": height}


def _texts(fields: dict[str, Any]) -> dict[str, str]:
    return {key: str(value) for key, value in fields.items()}


def _with_texts(parent: Element, tag: str, fields: dict[str, Any]) -> Element:
    element = SubElement(parent, tag)
    for key, text in _texts(fields).items():
        SubElement(element, key).text = text
    return element
