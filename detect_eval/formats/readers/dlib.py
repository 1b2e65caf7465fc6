"""The XML of dlib's imglab."""

from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import Element

from detect_eval.data.refs import Ref, Refs
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Table
from detect_eval.errors import InputError
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.elements import children, tag_of
from detect_eval.formats.parsing.records import Records
from detect_eval.formats.parsing.source import Source


def recognise(source: Source) -> bool:
    return source.is_xml and tag_of(source.xml) == "dataset"


def read(source: Source, _: Reading) -> Table:
    groups = children(source.xml, "images")
    if not groups:
        raise InputError(f"{source.name} has no <images> element, so it is no dlib file.")
    elements = [image for group in groups for image in children(group, "image")]
    files = Records([dict(image.attrib) for image in elements], lambda row: f"{source.name}, image {row + 1}")
    images = Images(Refs.of(Ref(_as_given(name)) for name in files.required("file")), files.sizes(), files.attributes())
    boxes, image = files.children("image", "box", [list(map(_fields, children(image, "box"))) for image in elements])
    sides = zip(*map(boxes.required, ("left", "top", "width", "height")), strict=True)
    xywh = boxes.convert.boxes(list(map(list, sides)), "the box (left, top, width, height)", xywh=True)
    shapes, labels = Shapes.from_boxes(xywh, xywh=True), boxes.labels("label")
    score, ignore = boxes.numbers("detection_score"), boxes.flags("ignore") | boxes.flags("difficult")
    return boxes.table(source.name, images, image, shapes, labels, score=score, ignore=ignore, omits_zero_scores=True)


def _fields(box: Element) -> dict[str, Any]:
    labels = children(box, "label")
    return {**box.attrib, "label": _as_given(labels[0].text or "")} if labels else dict(box.attrib)


def _as_given(name: str) -> str:
    """dlib declares ISO-8859-1, and then copies the bytes that it was given, which outside Windows are UTF-8."""
    with suppress(UnicodeError):
        return name.encode("latin-1").decode()
    return name
