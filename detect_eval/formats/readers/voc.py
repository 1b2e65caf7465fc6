"""Pascal VOC: one XML file an image."""

from xml.etree.ElementTree import Element

import numpy as np

from detect_eval.data.path_pairing import is_an_upload
from detect_eval.data.refs import Refs
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Table
from detect_eval.errors import InputError
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.elements import children, tag_of, texts
from detect_eval.formats.parsing.records import Records
from detect_eval.formats.parsing.rotation import turned_as_in_cvat
from detect_eval.formats.parsing.source import Source

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def recognise(source: Source) -> bool:
    return source.is_xml and tag_of(source.xml) == "annotation"


def read(source: Source, _: Reading) -> Table:
    if not recognise(source):
        raise InputError(f"{source.name} has no <annotation> at its root, so it is no Pascal VOC file.")
    # Only direct children count: a <part> has a name and a box of its own.
    elements = children(source.xml, "object")
    for child in source.xml:
        if tag_of(child) != "object" and any(tag_of(element) == "object" for element in child.iter()):
            raise InputError(f"{source.name} has objects inside <{tag_of(child)}>. Move them up to <annotation>.")
    objects = Records(list(map(_fields, elements)), lambda row: f"{source.name}, object {row + 1}")
    convert = objects.convert
    problem = "it needs exactly one <bndbox>. Correct or remove the object."
    convert.require(elements, lambda element: len(children(element, "bndbox")) == 1, problem)
    corners = Records([_within(element, "bndbox") for element in elements], convert.locate)
    numbers = list(map(list, zip(*map(corners.required, _CORNERS), strict=True)))
    shapes = Shapes.from_boxes(convert.boxes(numbers, "bndbox", xywh=False, may_be_backwards=is_an_upload(source.stem)))
    labels, images, image = objects.labels("name"), _image(source), np.zeros(len(objects), np.int64)
    # Earlier versions of makesense.ai, and many converters, fill every field with this word.
    difficult = [None if str(word).lower() == "unspecified" else word for word in objects.column("difficult")]
    ignore = convert.flags(difficult, "difficult")
    table = objects.table(source.name, images, image, shapes, labels, ignore=ignore, lists_images=False)
    is_of_cvat = "rotation" in table.attributes and any("rotation" in _listed(element) for element in elements)
    return turned_as_in_cvat(table) if is_of_cvat else table


def _fields(element: Element) -> dict[str, str | None]:
    return _listed(element) | texts(element)


def _listed(element: Element) -> dict[str, str | None]:
    """The fields that CVAT lists under <attributes>."""
    listed = (texts(entry) for group in children(element, "attributes") for entry in group)
    return {name: entry.get("value") for entry in listed if (name := entry.get("name"))}


def _within(element: Element, tag: str) -> dict[str, str | None]:
    return next(map(texts, children(element, tag)), {})


def _image(source: Source) -> Images:
    size = Records([_within(source.xml, "size")], lambda _: f"{source.name}, size")
    return Images(Refs.of([source.image_called(texts(source.xml).get("filename"))]), size.sizes())
