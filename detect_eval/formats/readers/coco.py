"""COCO: a truth-style file with images and categories, or a bare list of results."""

from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data.frames import with_frames
from detect_eval.data.keypoints import KEYPOINTS
from detect_eval.data.masks import Masks
from detect_eval.data.outlines import Outlines
from detect_eval.data.path_pairing import is_an_upload
from detect_eval.data.refs import UNKNOWN, Ref, Refs, objects_of
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Table
from detect_eval.data.track_fields import with_track_ids
from detect_eval.data.values import Labels, as_id, as_name, classes_of, index_classes
from detect_eval.errors import InputError, examples, quote
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.records import ID_FIELDS, Records, field_of, keys_of
from detect_eval.formats.parsing.rotation import turned_as_in_cvat
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.coco_makers import as_roboflow_means, as_ultralytics_means, doubted_crowds
from detect_eval.formats.readers.keypoints import POSE_FIELDS, pose_facts, with_keypoints
from detect_eval.formats.readers.lvis import as_lvis_means, with_lvis_fields
from detect_eval.formats.readers.rle import MASK, masks_of, read_masks
from detect_eval.formats.scanning.document import listed_records
from detect_eval.formats.scanning.records import ScannedRecords
from detect_eval.formats.scanning.schema import Field, Schema, Unscannable

_SHAPE_KEYS = {"bbox", "segmentation", "poly", KEYPOINTS}
_NO_SHAPE = "neither a bbox nor a segmentation, nor keypoints"

_FIELDS = (
    Field.token("image_id"),
    Field.token("category_id"),
    Field.numbers("bbox", 4, may_be_empty=True),
    Field.number("score"),
    Field.number("area"),
    Field.token("iscrowd"),
    Field.unused("id"),
    Field.lists("segmentation", MASK),
    Field.token("ignore"),
    Field.lists("poly", MASK),
    *POSE_FIELDS,
    *map(Field.token, ID_FIELDS),
)
_RESULTS = Schema((*_FIELDS, Field.token("file_name"), Field.token("category_name")))
# The members of a truth-style file that can be long.
LISTS = {
    "images": Schema((Field.token("id"), Field.token("file_name"), Field.number("width"), Field.number("height"))),
    "annotations": Schema(_FIELDS),
}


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


def read(source: Source, reading: Reading) -> Table:
    if isinstance(source.first_json, list) or _is_result(source.first_json):
        return _table(source, listed_records(source, _RESULTS), reading, listed=None, categories=None)

    document = Records.whole(source)
    if not document.has("images") and not document.has("annotations"):
        raise InputError(f"{source.name} has neither 'images' nor 'annotations', so it is no COCO file.")
    listed, categories, records = (
        section_of(document, field, noun)
        for field, noun in (("images", "image"), ("categories", "category"), ("annotations", "annotation"))
    )
    (videos,) = document.column("videos")
    return _table(
        source, records, reading, listed if len(listed) else None, categories if len(categories) else None, videos
    )


def section_of(document: Records, field: str, noun: str) -> Records:
    (value,) = document.column(field)
    return value if isinstance(value, Records) else document.children(field, noun)[0]


def _table(
    source: Source,
    records: Records,
    reading: Reading,
    listed: Records | None,
    categories: Records | None,
    videos: Any = None,
) -> Table:
    images, image = _mentioned_images(records) if listed is None else listed_images(listed, records)
    images = _in_videos(with_frames(images, images.attributes, lambda row: f"{source.name}, image {row + 1}"), videos)
    yields = (listed is None or records.has("score")) if reading.is_truth is None else not reading.is_truth
    box_format = (reading.box_format if yields else None) or "xywh"
    table = table_of(source.name, images, image, records, categories, box_format)
    layout = replace(table.layout, box_format=box_format, yields=yields)
    table = replace(table, lists_images=listed is not None, holds_whole_images=listed is not None, layout=layout)
    table = table.noting(*[f"bbox as {box_format}"] * (box_format != "xywh"))
    if categories is not None:
        table = as_lvis_means(as_roboflow_means(table, categories), categories)
    elif listed is None:
        table = as_ultralytics_means(table)
    if listed is None and records.has("image_width") and records.has("image_height"):
        images.sizes[image] = records.sizes("image_")
    return table if reading.crowd or reading.is_truth is False else table.doubting(*doubted_crowds(table))


def table_of(
    source: str, images: Images, image: Ints, records: Records, categories: Records | None, box_format: str = "xywh"
) -> Table:
    labels, nested = categories_of(categories, records), records.nested_attributes("attributes")
    is_drawn = categories is not None and any(map(is_an_upload, images.refs.texts[:1]))
    shapes, score = _shapes(records, box_format, is_drawn=is_drawn), records.scores()
    stated = {"ignore": records.flags("ignore"), "crowd": records.flags("iscrowd"), "area": records.numbers("area")}
    own = records.attributes(without=("id", "rbox", KEYPOINTS))
    attributes = {**nested, **own} if nested else own
    table = records.table(source, images, image, shapes, labels, score=score, attributes=attributes, **stated)
    table = with_keypoints(replace(table, class_facts=_pose_facts(categories)), records)
    for row in np.flatnonzero(~table.shapes.has_any)[:1]:
        records.convert.fail(row, f"the record has {_NO_SHAPE}. Add one, or remove the record.")
    return with_track_ids(turned_as_in_cvat(table) if "rotation" in nested else table, records.convert.locate)


def _in_videos(images: Images, videos: Any) -> Images:
    """With the names of their videos in place of the ids, if each has its own."""
    if images.sequences is None or not isinstance(videos, list):
        return images
    names = {
        str(as_id(field_of(video, "id"))): field_of(video, "name") or field_of(video, "file_name") for video in videos
    }
    if not set(map(type, names.values())) <= {str} or len(set(names.values())) < len(names):
        return images
    return replace(images, sequences=objects_of([own and as_name(names.get(own) or own) for own in images.sequences]))


def _pose_facts(categories: Records | None) -> dict[Ref, dict[str, object]]:
    if categories is None or not categories.has(KEYPOINTS):
        return {}
    facts = map(pose_facts, categories.column(KEYPOINTS), categories.column("skeleton"))
    return {ref: own for ref, own in zip(defined_in(categories, "name")[0], facts, strict=True) if own}


def _names(records: Records, field: str) -> list[str | None]:
    given = records.column(field)
    if set(map(type, given)) == {str} and "".join(given).isascii():
        return [name or None for name in map(str.strip, given)]
    records.convert.require(given, lambda name: name is None or as_id(name) is not None, f"{field} is {{}}. Give text.")
    return [None if name is None else as_name(str(name).strip()) or None for name in given]


def defined_in(records: Records, name_field: str) -> tuple[Refs, Ints]:
    """The images or categories that the file defines, and the rows in which their ids first appear."""
    ids = records.required("id")
    if not set(map(type, ids)) <= {int, str}:
        records.convert.require(ids, lambda value: as_id(value) is not None, "id is {}. Give text or a whole number.")
        ids = list(map(as_id, ids))
    refs = Refs(objects_of(_names(records, name_field)), objects_of(ids))
    if refs.have_distinct_ids:
        return refs, np.arange(len(refs))
    places: dict[str, int] = {}
    for row, ref in enumerate(refs):
        first = refs[places.setdefault(str(ref.id), row)]
        if first.name != ref.name:
            both = f"{quote(first.text)} and {quote(ref.text)}"
            records.convert.fail(row, f"the id {quote(ref.id)} stands for both {both}. Give each an id of its own.")
    return refs, np.array(list(places.values()), np.int64)


def _look_up(records: Records, field: str, known: Refs, section: str, *, required: bool) -> tuple[Ints, Ints]:
    """For each distinct id its place among the known, or UNKNOWN if it is None. And each record's among those ids."""
    ids, used = records.ids(field)
    if required and None in ids:
        records.fail_for_lack_of(field, int((used == ids.index(None)).argmax()))
    places = known.places_by_id(Refs.of_ids(ids))
    for place in np.flatnonzero(places == UNKNOWN).tolist():
        if ids[place] is not None:
            listed = examples(map(str, known.ids))
            problem = f"{field} is {quote(ids[place])}, which is not among the ids of '{section}' ({listed})."
            records.convert.fail(int((used == place).argmax()), f"{problem} Add it there, or remove the record.")
    return places, used


def listed_images(listed: Records, records: Records) -> tuple[Images, Ints]:
    refs, firsts = defined_in(listed, "file_name")
    images = with_lvis_fields(refs, listed)
    if len(firsts) < len(images):
        images = images.take(firsts)
    places, used = _look_up(records, "image_id", images.refs, "images", required=True)
    return images, places[used]


def _mentioned_images(records: Records) -> tuple[Images, Ints]:
    """A result's ``file_name`` beats its ``image_id``."""
    names, name_places = records.ids("file_name")
    ids, image = records.ids("image_id")
    if any(names):
        pairs, image = np.unique(name_places * len(ids) + image, return_inverse=True)
        mentions = (divmod(pair, len(ids)) for pair in pairs.tolist())
        refs = Refs.of(Ref(str(names[name]) if names[name] else None, ids[value]) for name, value in mentions)
    else:
        refs = Refs.of_ids(ids)
        if None not in ids and refs.have_distinct_ids:
            return Images.without_sizes(refs), image
    if Ref(None) in refs:
        row = int((image == list(refs).index(Ref(None))).argmax())
        records.convert.fail(row, "'image_id' is missing. Add it, or 'file_name'.")
    # 7 and "7" are one image, and so is one name under two ids.
    first: dict[tuple[bool, str], Ref] = {}
    distinct, image = index_classes([first.setdefault((ref.name is None, ref.text), ref) for ref in refs], image)
    return Images.without_sizes(distinct), image


def categories_of(categories: Records | None, records: Records) -> Labels:
    if categories is not None:
        refs, firsts = defined_in(categories, "name")
        places, used = _look_up(records, "category_id", refs.take(firsts), "categories", required=False)
        # UNKNOWN is -1, which picks what is added at each end.
        classes, labels = index_classes([*refs, None], np.append(firsts, len(refs))[places])
        return classes, labels[used]
    ids = records.ids("category_id")
    return classes_of(ids, records.labels("category_name", "the class") if records.has("category_name") else None)


def _shapes(records: Records, box_format: str, *, is_drawn: bool) -> Shapes:
    xywh = box_format != "xyxy"
    boxes = records.boxes("bbox", xywh=xywh, may_be_empty=True, may_be_backwards=is_drawn and xywh)
    boxes = Shapes.in_format(boxes, box_format).boxes if box_format == "cxcywh" else boxes
    if not records.has("segmentation") and not records.has("poly"):  # Ultralytics writes a rotated box as poly
        return Shapes.from_boxes(boxes, xywh=xywh)
    segments = _scanned_segments(records) if isinstance(records, ScannedRecords) else _segments(records)
    return Shapes(boxes, np.full(len(records), xywh), *segments)


def _segments(records: Records) -> tuple[Outlines, Masks | None]:
    convert = records.convert
    given = [ours or poly for ours, poly in zip(*map(records.column, ("segmentation", "poly")), strict=True)]
    problem = "segmentation is {}. Give a list of rings, or a run-length mask."
    convert.require(given, lambda value: not value or isinstance(value, list | dict), problem)
    masks = read_masks(given, convert)
    rings = [_rings(value) if isinstance(value, list) and value else None for value in given]
    return convert.outlines(rings, "segmentation"), masks


def _scanned_segments(records: ScannedRecords) -> tuple[Outlines, Masks | None]:
    """As ``_rings`` has it."""
    if records.has("poly") and records.has("segmentation"):
        raise Unscannable
    field = "poly" if records.has("poly") else "segmentation"
    lists = records.lists(field)
    if len(lists.characters):
        raise Unscannable
    is_one_ring = (lists.inner == 0) | ((lists.inner > 2) & lists.are_points)
    masks = records.nested(field)[0]
    return lists.outlines(is_one_ring), masks_of(masks, lists.form > 0) if len(masks) else None


def _rings(segmentation: list[Any]) -> list[Any]:
    """Some tools leave out the list around a single ring, and some write ``[[]]`` for no outline."""
    if not isinstance(segmentation[0], list):
        return [segmentation]
    if len(segmentation) > 2 and all(isinstance(item, list) and len(item) == 2 for item in segmentation):
        return [segmentation]
    return [ring for ring in segmentation if ring != []]
