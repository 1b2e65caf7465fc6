"""COCO: a truth-style file with images and categories, or a bare list of results."""

from typing import Any

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import NO_CLASS, Images, Ref, Table
from detect_eval.data.values import as_id, as_name, index_classes
from detect_eval.errors import InputError, examples, quote
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.records import Records, keys_of
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.rle import read_masks

_SHAPE_KEYS = {"bbox", "segmentation", "poly"}


def recognise(source: Source) -> bool:
    first = source.first_json
    if isinstance(first, list):
        return not first or _is_result(first[0])
    keys = keys_of(first)
    is_a_line = _is_result(first) and bool(keys & _SHAPE_KEYS)
    return len(keys & {"images", "annotations", "categories"}) >= 2 or is_a_line


def _is_result(record: Any) -> bool:
    keys = keys_of(record)
    return "image_id" in keys or ("file_name" in keys and bool(keys & _SHAPE_KEYS))


def read(source: Source, _: Reading) -> Table:
    if isinstance(source.first_json, list) or _is_result(source.first_json):
        return _table(source, Records.listed_in(source), listed=None, categories=None)

    document = Records([source.json], lambda _: source.name)
    if not document.has("images") and not document.has("annotations"):
        raise InputError(f"{source.name} has neither 'images' nor 'annotations', so it is no COCO file.")
    listed, categories, records = (
        document.children(document.column(field), field, noun)[0]
        for field, noun in (("images", "image"), ("categories", "category"), ("annotations", "annotation"))
    )
    return _table(source, records, listed if len(listed) else None, categories if len(categories) else None)


def _table(source: Source, records: Records, listed: Records | None, categories: Records | None) -> Table:
    images, image = _mentioned_images(records) if listed is None else _listed_images(listed, records)
    classes, label = _classes(categories, records)
    convert = records.convert
    return Table.of(
        source.name,
        images,
        image,
        _shapes(records),
        classes=classes,
        label=label,
        score=records.scores(),
        ignore=convert.flags(records.column("ignore"), "ignore"),
        crowd=convert.flags(records.column("iscrowd"), "iscrowd"),
        area=convert.numbers(records.column("area"), "area"),
        attributes=records.nested_attributes("attributes") | records.attributes(without=("id", "rbox")),
        lists_images=listed is not None,
        holds_whole_images=listed is not None,
    )


def _name(given: object) -> str | None:
    return None if given is None else as_name(str(given).strip()) or None


def _defined(records: Records, name_field: str) -> tuple[list[Ref], dict[str, int]]:
    """The images or categories that the file defines, and the place of each id."""
    ids, names = records.required("id"), records.column(name_field)
    convert = records.convert
    convert.require(ids, lambda value: as_id(value) is not None, "id is {}. Give text or a whole number.")
    convert.require(names, lambda name: name is None or as_id(name) is not None, f"{name_field} is {{}}. Give text.")
    refs = list(map(Ref, map(_name, names), map(as_id, ids)))
    places: dict[str, int] = {}
    for row, ref in enumerate(refs):
        first = refs[places.setdefault(str(ref.id), row)]
        if first.name != ref.name:
            both = f"{quote(first.text)} and {quote(ref.text)}"
            convert.fail(row, f"the id {quote(ref.id)} stands for both {both}. Give each an id of its own.")
    return refs, places


def _look_up(records: Records, values: list[Any], field: str, places: dict[str, int], section: str) -> Ints:
    ids, used = records.convert.ids(values, field)
    for place, value in enumerate(ids):
        if value is not None and str(value) not in places:
            problem = f"{field} is {quote(value)}, which is not among the ids of '{section}' ({examples(places)})."
            records.convert.fail(int((used == place).argmax()), f"{problem} Add it there, or remove the record.")
    return np.array([NO_CLASS if value is None else places[str(value)] for value in ids], np.int64)[used]


def _listed_images(listed: Records, records: Records) -> tuple[Images, Ints]:
    refs, places = _defined(listed, "file_name")
    sizes = listed.convert.sizes(listed.column("width"), listed.column("height"))
    images = Images(tuple(refs), sizes, listed.attributes())
    image = _look_up(records, records.required("image_id"), "image_id", places, "images")
    distinct = np.array(list(places.values()), np.int64)
    return images.take(distinct), np.searchsorted(distinct, image)


def _mentioned_images(records: Records) -> tuple[Images, Ints]:
    """A result's ``file_name`` beats its ``image_id``."""
    convert = records.convert
    names, name_places = convert.ids(records.column("file_name"), "file_name")
    ids, id_places = convert.ids(records.column("image_id"), "image_id")
    if any(names):
        pairs, image = np.unique(name_places * len(ids) + id_places, return_inverse=True)
        mentions = (divmod(pair, len(ids)) for pair in pairs.tolist())
        refs = [Ref(str(names[name]) if names[name] else None, ids[value]) for name, value in mentions]
    else:
        refs, image = [Ref(None, value) for value in ids], id_places
    if Ref(None) in refs:
        convert.fail(int((image == refs.index(Ref(None))).argmax()), "'image_id' is missing. Add it, or 'file_name'.")
    # 7 and "7" are one image, and so is one name under two ids.
    first: dict[tuple[bool, str], Ref] = {}
    distinct, image = index_classes([first.setdefault((ref.name is None, ref.text), ref) for ref in refs], image)
    return Images.without_sizes(distinct), image


def _classes(categories: Records | None, records: Records) -> tuple[tuple[Ref, ...], Ints]:
    values = records.column("category_id")
    if categories is None:
        return records.convert.classes(
            records.column("category_name") if records.has("category_name") else None, values
        )
    refs, places = _defined(categories, "name")
    # NO_CLASS is -1, which picks the None at the end.
    return index_classes([*refs, None], _look_up(records, values, "category_id", places, "categories"))


def _shapes(records: Records) -> Shapes:
    convert = records.convert
    boxes = convert.boxes([None if box == [] else box for box in records.column("bbox")], "bbox", xywh=True)
    rings: list[Any] = [None] * len(records)
    masks = None
    if records.has("segmentation") or records.has("poly"):  # Ultralytics writes a rotated box as poly
        given = [ours or poly for ours, poly in zip(*map(records.column, ("segmentation", "poly")), strict=True)]
        problem = "segmentation is {}. Give a list of rings, or a run-length mask."
        convert.require(given, lambda value: not value or isinstance(value, list | dict), problem)
        masks = read_masks(given, convert)
        rings = [_rings(value) if isinstance(value, list) and value else None for value in given]
    shapes = Shapes(boxes, np.ones(len(records), bool), convert.outlines(rings, "segmentation"), masks)
    for row in np.flatnonzero(~shapes.has_box & ~shapes.has_outline & ~shapes.has_mask)[:1]:
        convert.fail(row, "the record has neither a bbox nor a segmentation. Add one, or remove the record.")
    return shapes


def _rings(segmentation: list[Any]) -> list[Any]:
    """Some tools leave out the list around a single ring, and some write ``[[]]`` for no outline."""
    if not isinstance(segmentation[0], list):
        return [segmentation]
    if len(segmentation) > 2 and all(isinstance(item, list) and len(item) == 2 for item in segmentation):
        return [segmentation]
    return [ring for ring in segmentation if ring != []]
