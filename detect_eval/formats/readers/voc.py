"""Pascal VOC: one XML file an image."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.path_pairing import is_an_upload
from detect_eval.data.refs import Refs, objects_of
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Table
from detect_eval.errors import InputError
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.batches import Batch
from detect_eval.formats.parsing.fields import FieldRecords, Fields
from detect_eval.formats.parsing.forest import Children, root_tag, roots_of
from detect_eval.formats.parsing.records import Records
from detect_eval.formats.parsing.rotation import turned_as_in_cvat
from detect_eval.formats.parsing.source import Source

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def recognise(source: Source) -> bool:
    return source.is_xml and root_tag(source) == "annotation"


def read(sources: Sequence[Source], _: Reading) -> Table:
    for source in (source for source in sources if not recognise(source)):
        raise InputError(f"{source.name} has no <annotation> at its root, so it is no Pascal VOC file.")
    # Only direct children count: a <part> has a name and a box of its own.
    batch, top = Batch(sources), roots_of(sources).below()
    is_object = top.called("object")
    _refuse_nested_objects(batch, top)
    image, members = top.parent[is_object], top.below(is_object)

    def locate(row: int) -> str:
        return f"{batch.locate(image[row])}, object {row - np.searchsorted(image, image[row]) + 1}"

    own, listed = members.texts(), _listed(members)
    objects = FieldRecords(own.over(listed) if listed.keys else own, len(image), locate)
    boxes = _boxes(batch, members, image, objects)
    labels, images = objects.labels("name"), _images(batch, top)
    # Earlier versions of makesense.ai, and many converters, fill every field with this word.
    words, places = objects.ids("difficult")
    difficult = [None if str(word).lower() == "unspecified" else word for word in words]
    ignore = objects.convert.within(lambda word: int((places == word).argmax())).flags(difficult, "difficult")[places]
    table = batch.table(objects, images, image, Shapes.from_boxes(boxes), labels, ignore=ignore)
    if "rotation" not in table.attributes or "rotation" not in listed.keys:
        return table
    batch.split_if(own.has("rotation"))
    return _turned(table)


def _refuse_nested_objects(batch: Batch, top: Children) -> None:
    level, inner, holder = top, top.has_children & ~top.called("object"), np.arange(len(top))
    while inner.any():
        level = level.below(inner)
        inner, holder = level.has_children, holder[inner][level.parent]
        for row in holder[level.called("object")][:1]:
            tag = top.tag_of(row)
            raise InputError(
                f"{batch.locate(top.parent[row])} has objects inside <{tag}>. Move them up to <annotation>."
            )


def _listed(members: Children) -> Fields:
    """The fields that CVAT lists under <attributes>."""
    is_group = members.called("attributes")
    entries = members.below(is_group)
    listed = FieldRecords(entries.below().texts(), len(entries), str)
    names, values = objects_of(listed.column("name")), objects_of(listed.column("value"))
    is_named = names.astype(bool)
    keys, key = listed.convert.ids(names[is_named].tolist(), "name")
    return Fields(list(map(str, keys)), key, entries.parent[is_named], values[is_named]).of(members.parent[is_group])


def _boxes(batch: Batch, members: Children, image: Ints, objects: Records) -> Floats:
    convert, is_box = objects.convert, members.called("bndbox")
    for row in np.flatnonzero(np.bincount(members.parent[is_box], minlength=len(image)) != 1)[:1]:
        convert.fail(row, "it needs exactly one <bndbox>. Correct or remove the object.")
    corners = FieldRecords(members.below(is_box).texts(), len(image), convert.locate)
    boxes = np.stack([convert.finite(column, "bndbox") for column in list(map(corners.required, _CORNERS))], axis=1)
    may_be_backwards = np.array([is_an_upload(source.stem) for source in batch.sources])[image]
    boxes[may_be_backwards] = np.sort(boxes[may_be_backwards].reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    convert.check_sides(Shapes.from_boxes(boxes), "bndbox")
    return boxes


def _images(batch: Batch, top: Children) -> Images:
    count, is_size = len(batch.sources), top.firsts("size")
    sizes = top.below(is_size).texts().of(top.parent[is_size])
    names = FieldRecords(top.texts(), count, batch.locate).column("filename")
    refs = Refs.of(source.image_called(name) for source, name in zip(batch.sources, names, strict=True))
    return Images(refs, FieldRecords(sizes, count, lambda file: f"{batch.locate(file)}, size").sizes())


def _turned(table: Table) -> Table:
    """A file in which no box is turned keeps the attribute."""
    turned = turned_as_in_cvat(table)
    is_turned = ragged.holding(table.image[turned.shapes.has_outline], len(table.images))[table.image]
    kept = np.where(is_turned, np.array(None), table.attributes["rotation"])
    return replace(turned, attributes={**table.attributes, "rotation": kept}) if any(kept) else turned
