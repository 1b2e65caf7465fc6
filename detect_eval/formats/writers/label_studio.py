"""Label Studio's tasks, and beside them the labelling config that they fit."""

import re
from typing import Any
from urllib.parse import quote as quote_url
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from detect_eval.data.table import Table
from detect_eval.errors import option
from detect_eval.formats.parsing.review_marks import COUNTS_AS, SUSPECT
from detect_eval.formats.writers.fitting import Holds
from detect_eval.formats.writers.for_tools import KINDS, as_text, colour_of, kind_of, xml_document
from detect_eval.formats.writers.output import Output, as_json, by_image, plain, present, size_of, three_or_more

# The names of the config's tags. The first two are those of Label Studio's own template for boxes.
_IMAGE, _BOXES, _POLYGONS = "image", "label", "polygon"
_TAG_NAME = re.compile(r"[^\W\d][\w-]*")
_NO_FOLDER = (
    f"Label Studio serves no file from the top of its document root, so give {option('images')}, whose name then "
    "comes before each image's."
)

HOLDS = Holds(
    rings=True,
    no_class=False,
    bare_ids=False,
    attribute=lambda key: key not in (_IMAGE, _BOXES, _POLYGONS, COUNTS_AS) and bool(_TAG_NAME.fullmatch(key)),
    image_attribute=lambda key: key.strip().lower() != _IMAGE,
    units=("normalised",),
)


def write(table: Table) -> Output:
    is_predicted, tasks = table.has_scores or table.lists_runs, []
    for image, (name, regions) in enumerate(zip(table.images.names, by_image(table, _regions(table)), strict=True)):
        version = {"model_version": "detect-eval"} if is_predicted else {}
        version_list = [version | {"result": [result for region in regions for result in region]}]
        data = {_IMAGE: _address(name), **present(table.images.attributes, image)}
        tasks.append(as_json({"data": data, "predictions" if is_predicted else "annotations": version_list}))
    losses = [_NO_FOLDER] * any("/" not in name for name in table.images.names)
    return Output("[\n" + ",\n".join(tasks) + "\n]\n", losses, setup=_config(table))


def _address(name: str) -> str:
    return name if "://" in name else f"/data/local-files/?d={quote_url(name, errors='backslashreplace')}"


def _regions(table: Table) -> list[list[dict[str, Any]]]:
    """For each record its shape, and then a result of the same id and place for each other fact."""
    shapes = table.normalised_shapes()
    corners, classes, regions = 100 * shapes.envelopes(), table.label_column(), []
    sizes = [
        {f"original_{side}": own for side, own in size_of(table, image).items()} for image in range(len(table.images))
    ]
    for row, box in enumerate(plain(np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]))):
        if shapes.has_box[row]:
            tag, kind = _BOXES, "rectanglelabels"
            place = dict(zip(("x", "y", "width", "height"), box, strict=True)) | {"rotation": 0}
        else:
            tag, kind = _POLYGONS, "polygonlabels"
            place = {"points": plain(100 * three_or_more(shapes.outlines.rings(row)[0])), "closed": True}
        facts = [(tag, kind, kind, classes[row])]
        facts += [(key, "textarea", "text", as_text(value)) for key, value in present(table.attributes, row).items()]
        facts += [(COUNTS_AS, "choices", "choices", kind_of(table, row))] * bool(table.is_region[row])
        common = {"id": f"r{row}", "to_name": _IMAGE, **sizes[table.image[row]], "image_rotation": 0}
        common |= {} if np.isnan(table.score[row]) else {"score": table.score.item(row)}
        regions.append(
            [
                common | {"from_name": tag, "type": kind, "value": place | {key: [value]}}
                for tag, kind, key, value in facts
            ]
        )
    return regions


def _config(table: Table) -> str:
    view, on_regions = Element("View"), {"toName": _IMAGE, "perRegion": "true"}
    if SUSPECT in table.images.attributes:
        SubElement(view, "Header", value=f"${SUSPECT}")
    SubElement(view, "Image", name=_IMAGE, value=f"${_IMAGE}", zoomControl="true")
    has_box = table.shapes.has_box
    controls = [("RectangleLabels", _BOXES)] * bool(has_box.any() or has_box.all())
    for control, name in controls + [("PolygonLabels", _POLYGONS)] * (not has_box.all()):
        labels = SubElement(view, control, name=name, toName=_IMAGE)
        for text in dict.fromkeys(ref.text for ref in table.classes):
            SubElement(labels, "Label", value=text, background=colour_of(text))
    for key in table.attributes:
        SubElement(view, "TextArea", on_regions, name=key, placeholder=key, editable="true", maxSubmissions="1")
    if table.is_region.any():
        choices = SubElement(view, "Choices", on_regions, name=COUNTS_AS)
        choices.extend(Element("Choice", value=kind) for kind in KINDS)
    return xml_document(view)
