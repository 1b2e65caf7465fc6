"""COCO's panoptic format: X.json lists each image's segments, and the folder X has a PNG with their ids as colours."""

import os
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path, PureWindowsPath

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data.attributes import changed
from detect_eval.data.outlines import Outlines
from detect_eval.data.refs import Ref, Refs
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import NO_CLASS, Images, Table
from detect_eval.data.values import Labels, as_id
from detect_eval.data.void import IS_THING, PANOPTIC
from detect_eval.errors import InputError, counted, quote
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.records import Records, field_of, keys_of
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.coco import categories_of, defined_in, listed_images, section_of
from detect_eval.formats.scanning.document import listed_records
from detect_eval.formats.scanning.records import ScannedRecords
from detect_eval.formats.scanning.schema import Field, Schema, Unscannable
from detect_eval.kernels.id_maps import ID_BITS
from detect_eval.kernels.scanner.values import OF_NUMBERS

_SEGMENTS = "segments_info"
# Of an annotation, for the scanner.
SEGMENTS = Field.lists(
    _SEGMENTS,
    Schema(
        (
            *(Field.number("id"), Field.token("category_id"), Field.token("iscrowd")),
            *(Field.numbers("bbox", 4), Field.number("area"), Field.number("score")),
        )
    ),
)
_MOST_ID = ID_BITS


def recognise(source: Source) -> bool:
    first = source.first_json
    annotations = first if isinstance(first, list) else field_of(first, "annotations")
    if isinstance(annotations, Records):
        return annotations.has(_SEGMENTS) and not annotations.has("category_id")
    keys = keys_of(annotations[0]) if isinstance(annotations, list) and annotations else set()
    return _SEGMENTS in keys and "category_id" not in keys


def read(source: Source, reading: Reading) -> Table:
    from detect_eval.formats.parsing.segment_maps import SegmentMaps

    annotations, listed, categories = _sections(source)
    segments, image = _segments(annotations)
    could_be_truth = categories is not None and (segments.has("iscrowd") or categories.has(IS_THING))
    is_truth = could_be_truth and not segments.has("score") if reading.is_truth is None else reading.is_truth
    images, notes = _images(annotations, listed)
    classes, label = _labels(segments, categories, is_truth=is_truth)
    names = _file_names(annotations)
    folder, is_usual = _folder(source, names)
    ids = _ids(segments, image, is_truth=is_truth)
    maps = SegmentMaps(folder, names, ids, image, annotations.convert, images.sizes)
    masks, voided = maps.masks(source.name, keeps_void=is_truth)

    def with_void(value: object, column: np.ndarray) -> np.ndarray:
        return np.append(column, np.full(len(voided), value, column.dtype)) if len(voided) else column

    columns = {"score": with_void(np.nan, segments.scores())} if segments.has("score") else {}
    if is_truth:
        columns |= {
            "crowd": with_void(True, segments.flags("iscrowd")),
            "area": with_void(np.nan, segments.numbers("area")),
        }
    count, attributes = len(masks.sizes), segments.attributes(without=("bbox", "iscrowd", "area"))
    table = Table.of(
        source.name,
        replace(images, sizes=maps.sizes),
        np.append(image, voided),
        Shapes(np.broadcast_to(np.nan, (count, 4)), np.zeros(count, bool), Outlines.none(count), masks),
        classes=classes,
        label=with_void(NO_CLASS, label),
        attributes=changed(attributes, partial(with_void, None)),
        class_facts=_facts(categories, classes) if is_truth and categories else {},
        protocol=PANOPTIC if is_truth else None,
        lists_runs=not is_truth,
        led_to=(str(folder),),
        **columns,
    )
    notes += [f"void in {counted(len(voided), 'image')}, as ignored"] * bool(len(voided))
    table = table.noting(*notes, *[f"PNGs from {folder}"] * (not is_usual))
    doubt = f"{source.name} has no categories, as a panoptic truth must. Add them, or give the truth first."
    return table.doubting(doubt) if is_truth and categories is None else table


def doubted_masks(folder: Path, reading: Reading) -> list[str]:
    """Its PNGs alone would pass for mask images, which have no classes and no crowds."""
    listing = Path(f"{folder}.json")
    if reading.format or not listing.is_file() or f'"{_SEGMENTS}"'.encode() not in Source(listing).read_bytes():
        return []
    cure = f"Give that file, or {reading.option('format', 'masks')}."
    return [f"{folder} holds the PNGs of the panoptic file {listing}, and has no classes without it. {cure}"]


def _sections(source: Source) -> tuple[Records, Records | None, Records | None]:
    """The annotations, and the images and categories if there are any."""
    if isinstance(source.first_json, list):
        return listed_records(source, Schema((Field.token("image_id"), SEGMENTS))), None, None
    document = Records.whole(source)
    document.required("annotations")
    annotations, listed, categories = (
        section_of(document, field, noun)
        for field, noun in (("annotations", "annotation"), ("images", "image"), ("categories", "category"))
    )
    return annotations, listed or None, categories or None


def _segments(annotations: Records) -> tuple[Records, Ints]:
    """With the annotation that each is in."""
    if not isinstance(annotations, ScannedRecords):
        return annotations.children(_SEGMENTS, "segment", annotations.required(_SEGMENTS))
    lists = annotations.lists(_SEGMENTS)
    if not ((lists.form > 0) | ((lists.form == OF_NUMBERS) & (lists.size + lists.inner == 0))).all():
        raise Unscannable
    segments, counts = annotations.nested(_SEGMENTS)
    return segments, np.flatnonzero(lists.form > 0).repeat(counts)


def _images(annotations: Records, listed: Records | None) -> tuple[Images, list[str]]:
    """One for each annotation. As in panopticapi, an image without one takes no part."""
    if listed is None:
        ids, image = annotations.ids("image_id")
        if None in ids:
            annotations.fail_for_lack_of("image_id", int((image == ids.index(None)).argmax()))
        images = Images.without_sizes(Refs.of_ids(ids))
    else:
        images, image = listed_images(listed, annotations)
    for row in _repeated(image)[:1]:
        problem = f"the image {quote(images.refs[image[row]].id)} has an annotation already. Remove one of the two."
        annotations.convert.fail(row, problem)
    lacking = len(images) - len(image)
    return images.take(image), [f"left out {counted(lacking, 'image')} without an annotation"] * bool(lacking)


def _repeated(keys: Ints) -> Ints:
    order = np.argsort(keys, kind="stable")
    return np.sort(order[1:][np.diff(keys[order]) == 0])


def _labels(segments: Records, categories: Records | None, *, is_truth: bool) -> Labels:
    """Only the truth's categories count, so those of the predictions need not be complete."""
    ids, used = segments.ids("category_id")
    if len(segments) and None in ids:
        segments.fail_for_lack_of("category_id", int((used == ids.index(None)).argmax()))
    if categories and not is_truth and not set(map(str, ids)) <= {str(as_id(id)) for id in categories.column("id")}:
        categories = None
    classes, label = categories_of(categories, segments)
    uses = Counter(ref.text for ref in classes)
    return tuple(
        Ref(f"{ref.name} (id {ref.id})", ref.id) if ref.name and uses[ref.text] > 1 else ref for ref in classes
    ), label


def _facts(categories: Records, classes: tuple[Ref, ...]) -> dict[Ref, dict[str, object]]:
    ids, given = defined_in(categories, "name")[0].ids, categories.column(IS_THING)
    flags = {
        str(id): bool(flag)
        for id, flag, own in zip(ids, categories.flags(IS_THING), given, strict=True)
        if own is not None
    }
    return {ref: {IS_THING: flags[str(ref.id)]} for ref in classes if str(ref.id) in flags}


def _ids(segments: Records, image: Ints, *, is_truth: bool) -> Ints:
    """As in panopticapi, a prediction may have the id 0."""
    given, least = segments.numbers("id"), int(is_truth)
    for row in np.flatnonzero(~((given >= least) & (given <= _MOST_ID) & (given == np.floor(given))))[:1]:
        if np.isnan(given[row]):
            segments.fail_for_lack_of("id", row)
        problem = f"id is {given[row]:.15g}, where 0 stands for void. Give a whole number from 1 to {_MOST_ID:,}."
        segments.convert.fail(row, problem)
    ids = given.astype(np.int64)
    for row in _repeated(image * (_MOST_ID + 1) + ids)[:1]:
        segments.convert.fail(row, f"the id {ids[row]} stands for two segments. Give each an id of its own.")
    return ids


def _file_names(annotations: Records) -> list[str]:
    def is_within(name: object) -> bool:
        if not isinstance(name, str) or not name or "\0" in name:
            return False
        path = PureWindowsPath(name) if "/" in name or "\\" in name or ":" in name or name == ".." else None
        return path is None or not (path.anchor or ".." in path.parts)

    names = annotations.required("file_name")
    annotations.convert.require(names, is_within, "file_name is {}. Give the path of a PNG within the folder of PNGs.")
    return [name.replace("\\", "/") for name in names]


def _folder(source: Source, names: list[str]) -> tuple[Path, bool]:
    """And whether it is the usual one. The others are where COCO's archive, detectron2 and DETR have the PNGs."""
    if source.piped is not None:
        raise InputError(f"{source.name} is panoptic, and its PNGs lie in a folder beside its file. Give that file.")
    beside, usual = source.path.parent, source.path.parent / source.stem
    above = beside.parent if beside.name not in ("", "..") else beside / ".."
    places = [usual, usual / source.stem] if os.path.isdir(usual) else [above / source.stem, beside]  # noqa: PTH112
    for folder in places:
        if any(os.path.isfile(folder / name) for name in names[:1] + names[-1:]):  # noqa: PTH113
            return folder, folder is usual
    if names and usual not in places:
        raise InputError(
            f"{source.name} is panoptic, and its PNGs, such as {quote(names[0])}, belong in the folder {usual}, which "
            "is missing. Move them there, or make a link of that name."
        )
    return usual, True
