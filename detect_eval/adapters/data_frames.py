"""Reads a pandas or Polars frame with the CSV reader, and adds what a cell of text cannot hold."""

import json
import zlib
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from detect_eval.adapters.shapes import is_geometry, outlines_from
from detect_eval.adapters.values import PLAIN, plain
from detect_eval.arrays import Ints
from detect_eval.data.keypoints import KEYPOINTS, keypoints_of
from detect_eval.data.labels import with_usual_classes
from detect_eval.data.refs import Ref, Refs, objects_of
from detect_eval.data.repeats import doubted_appending
from detect_eval.data.seconds import SECONDS
from detect_eval.data.settings import BOX_FORMATS
from detect_eval.data.shapes import CORNERS, Shapes
from detect_eval.data.table import NO_IMAGES, Images, Table
from detect_eval.data.texts import TEXT
from detect_eval.data.values import Converter, as_id, as_name
from detect_eval.errors import InputError, examples, quote
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.delimited import Header, Sheet, as_text_cell
from detect_eval.formats.parsing.records import Records
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.parsing.words import Cells
from detect_eval.formats.readers import coco, csv
from detect_eval.formats.readers.csv_columns import Columns, named_columns

SEGMENTATION, HAS_BOX, AREA = "segmentation", "has_box", "area"
IMAGE_ID, CLASS_ID = "image_id", "category_id"
ATTRIBUTE = "attributes."  # before a name that would mean more
ATTRS = "detect_eval"  # the key in pandas' ``attrs``, for what has no row
OUTLINES = (SEGMENTATION, "points", "polygon", "geometry")

_ROW, _COUNT = "\0", "num_keypoints"
_Values = dict[str, list[Any]]


def read_frame(frame: Any, name: str, reading: Reading) -> Table:
    if reading.format not in (None, "csv"):
        raise InputError(f"{name} has the columns of csv, and not {reading.format}. Drop {reading.option('format')}.")
    values, convert = _values_of(frame, name), Converter(lambda row: f"{name}, row {row}")
    if not values and not reading.is_truth:  # as pandas makes of no results
        return replace(Table.empty(name), format="csv")
    drawn, has_box = _with_poses(_drawn(values, convert), values, convert), values.pop(HAS_BOX, None)
    if drawn is not None and not _columns(values).shape:
        has_box = [False] * len(drawn)
        values |= {corner: _gaps_as_none(own) for corner, own in zip(CORNERS, drawn.envelopes().T, strict=True)}
    columns, is_coco = _columns(values), values.keys() >= {IMAGE_ID, CLASS_ID}
    if "image" not in columns.roles or not (columns.shape or TEXT in columns.roles):
        lacking = (
            "a box, such as x1, y1, x2 and y2, or a text" if "image" in columns.roles else "the image, such as image"
        )
        raise InputError(f"{name} has no column for {lacking}. It has {examples(values, most=12)}. Add or rename some.")
    if is_coco and columns.shape == ("bbox",):
        columns = replace(columns, shape_format="xywh", open_to=BOX_FORMATS)

    table, rows = _as_csv(name, values, columns, convert, reading)
    are_poses = drawn is not None and drawn.keypoints is not None
    values |= {TEXT: values[columns.roles[TEXT]]} if TEXT in columns.roles else {}
    table = _with_typed_columns(table, values, rows, convert.within(rows.item), states_areas=is_coco or are_poses)
    table = replace(table, normalised=False) if is_coco else table  # as in its files, the other side tells
    # A bare id stands under label too, for people to filter by.
    classes = tuple(
        Ref(None, ref.id) if ref.id is not None and ref.name == str(ref.id) else ref for ref in table.classes
    )
    table = replace(table, images=_with_ids(table.images, values, columns.roles["image"]), classes=classes)
    if drawn is not None:
        table = _with_outlines(table, drawn.take(rows), has_box and [has_box[row] for row in rows.tolist()])
    table = _with_what_has_no_row(with_usual_classes(table), getattr(frame, "attrs", {}).get(ATTRS))
    return table.doubting(*doubted_appending(table) * (reading.is_truth is False)).with_crowds_as(reading.crowd)


def _values_of(frame: Any, name: str) -> _Values:
    """Copies in Python's own types, with None for a gap."""
    if levels := [key for key in getattr(getattr(frame, "index", None), "names", ()) if key not in (None, *frame)]:
        frame = frame.reset_index(levels)
    keys = list(map(str, frame.columns))
    for twice in (key for key in keys if keys.count(key) > 1):
        raise InputError(f"{name} has several columns called {quote(twice)}. Rename all but one.")
    return {key: _listed(frame[own]) for key, own in zip(keys, frame.columns, strict=True)}


def _listed(series: Any) -> list[Any]:
    is_polars = hasattr(series, "fill_nan")
    values: list[Any] = (series.fill_nan(None) if is_polars and series.dtype.is_float() else series).to_list()
    for gap in () if is_polars else np.flatnonzero(series.isna()).tolist():
        values[gap] = None
    return values if set(map(type, values)) <= PLAIN else list(map(plain, values))


def _gaps_as_none(numbers: Any) -> list[Any]:
    return list(np.where(np.isnan(numbers), None, numbers))


def _columns(values: _Values) -> Columns:
    return named_columns(Header(",", 0, list(values)))


def _drawn(values: _Values, convert: Converter) -> Shapes | None:
    """Takes the column of outlines and masks out of the values. It is read as COCO's segmentation is."""

    def is_shape(value: object) -> bool:
        return isinstance(value, list | dict) or is_geometry(value)

    key = next((key for key in OUTLINES if any(map(is_shape, values.get(key, ())))), None)
    if key is None:
        return None
    given = values.pop(key)
    built = np.flatnonzero(list(map(is_geometry, given)))
    records = [{"bbox": [0, 0, 0, 0], SEGMENTATION: None if is_geometry(value) else value} for value in given]
    shapes = coco.table_of("", NO_IMAGES, np.zeros(len(given), np.int64), Records(records, convert.locate), None).shapes
    outlines = shapes.outlines.replacing(built, [outlines_from(objects_of(given)[built])])
    return replace(Shapes.from_outlines(outlines), masks=shapes.masks)


def _with_poses(drawn: Shapes | None, values: _Values, convert: Converter) -> Shapes | None:
    """Takes the column of keypoints out of the values."""
    if not any(isinstance(value, list) for value in values.get(KEYPOINTS, ())):
        return drawn
    keypoints = keypoints_of(values.pop(KEYPOINTS), convert)
    if keypoints is None:
        return drawn
    counts = convert.numbers(values[_COUNT], _COUNT) if _COUNT in values else None
    return replace(
        Shapes.from_keypoints(keypoints) if drawn is None else drawn, keypoints=keypoints, num_keypoints=counts
    )


def _as_csv(name: str, values: _Values, columns: Columns, convert: Converter, reading: Reading) -> tuple[Table, Ints]:
    """With the frame's row of each record: one without a shape is an image with nothing in it."""
    count = len(values[columns.roles["image"]])
    texts = {key: _cells(column, is_shape=key in columns.shape) for key, column in values.items()}
    if not (columns.shape and all(texts[columns.shape[0]])):
        texts[_ROW] = list(map(str, range(count)))
        columns = replace(columns, header=columns.header._replace(cells=list(texts)))
    cells = Cells.of(chain.from_iterable(texts.values()))
    sheet = {key: cells.take(slice(place * count, (place + 1) * count)) for place, key in enumerate(texts)}
    table = csv.table_of(Source(name), Sheet(sheet, convert, at_semicolons=False), columns, reading)
    attributes = dict(table.attributes)
    rows = attributes.pop(_ROW).astype(np.int64) if _ROW in texts else np.arange(count)
    for key in texts.keys() & {columns.roles.get("score"), TEXT} if table.shapes.has_box.any() else ():
        for row in (row for row in np.setdiff1d(np.arange(count), rows) if texts[key][row]):
            convert.fail(row, f"the box is missing or NaN, beside a {quote(key)}. Give the box, or drop the row.")
    return replace(table, format="csv", attributes=attributes), rows


def _cells(column: list[Any], *, is_shape: bool) -> list[str]:
    if set(map(type, column)) <= {int, float}:
        return list(map(repr, column))
    if set(map(type, column)) <= {str, type(None)}:
        cells = {value: as_text_cell((value or "").strip()) for value in set(column)}
        return list(map(cells.__getitem__, column))
    return ["" if value in (None, []) else str(value) if is_shape or type(value) in PLAIN else "-" for value in column]


def _with_typed_columns(table: Table, values: _Values, rows: Ints, convert: Converter, *, states_areas: bool) -> Table:
    """A number called area is no attribute: it is the stated one, or else it follows the shape."""
    typed = {key: objects_of(values[key])[rows] if key in values else own for key, own in table.attributes.items()}
    if AREA in typed and not any(isinstance(value, str) for value in typed[AREA]):
        area = typed.pop(AREA).tolist()
        table = replace(table, area=convert.numbers(area, AREA)) if states_areas else table
    for of_the_image in (IMAGE_ID, *table.images.attributes):
        typed.pop(of_the_image, None)
    return replace(table, attributes={key.removeprefix(ATTRIBUTE): column for key, column in typed.items()})


def _with_ids(images: Images, values: _Values, key: str) -> Images:
    """A whole number is an id, which orders COCO's ties. Beside a name, image_id gives it."""
    pairs = set(zip(map(as_id, values[key]), map(as_id, values.get(IMAGE_ID, values[key])), strict=True))
    refs: dict[str, Ref] = {}
    for name, number in pairs:
        if not isinstance(name, str) and IMAGE_ID not in values:
            number = name
        if isinstance(number, int) or (IMAGE_ID in values and key != IMAGE_ID):
            text = as_name(str(name).strip())
            ref = Ref(None, number) if text == str(number) else Ref(text, number)
            refs |= {text: ref, f"{text}.0": ref} if isinstance(name, int) else {text: ref}
    if not len(pairs) == len(images) == len({number for _, number in pairs}):  # as for frames of several videos
        return images
    return replace(images, refs=Refs.of(refs.get(ref.text, ref) for ref in images.refs))


def _with_outlines(table: Table, drawn: Shapes, has_box: list[Any] | None) -> Table:
    is_alone = drawn.has_any & (False if has_box is None else ~np.array(has_box, bool))
    boxes = np.where(is_alone[:, None], np.nan, table.shapes.boxes)
    return replace(table, shapes=replace(drawn, boxes=boxes, is_xywh=table.shapes.is_xywh & ~is_alone))


def _as_cells(ref: Ref) -> tuple[str, str]:
    """Cells do not tell a number that is a name from one that is an id."""
    return ref.text, ref.text if ref.id is None else str(ref.id)


def _as_xywh(shapes: Shapes) -> Shapes:
    """With the sides as they were written. A difference of corners is off in its last digit, which flips ties."""
    near, far = np.hsplit(shapes.boxes, 2)
    written = np.round(far - near, 9)
    boxes = np.hstack([near, np.where(near + written == far, written, far - near)])
    return replace(shapes, boxes=boxes, is_xywh=shapes.has_box)


def signature(names: Iterable[str]) -> int:
    return zlib.crc32(json.dumps(sorted(names)).encode())


def _with_what_has_no_row(table: Table, stored: str | None) -> Table:
    """The classes without a record, and the images without one. Each only while the frame is still of the same."""
    if stored is None:
        return table
    facts = json.loads(stored)
    table = _with_empty_images(_with_every_class(table, facts), facts)
    if facts["is_xywh"] and not table.shapes.is_xywh.any():
        table = replace(table, shapes=_as_xywh(table.shapes))
    lists: dict[str, Any] = {
        key: objects_of(list(map(own.get, table.images.names))) for key, own in facts.get("lists", {}).items()
    }
    if "uncounted" in facts:
        rows = map(facts["uncounted"].get, table.images.names)
        lists["uncounted"] = objects_of([own and np.array(own, np.float64) for own in rows])
    return replace(table, images=replace(table.images, **lists), protocol=facts.get("protocol"))


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def _with_every_class(table: Table, facts: dict[str, Any]) -> Table:
    classes = tuple(Ref(*ref) for ref in facts["classes"])
    places = {_as_cells(ref): place for place, ref in enumerate(classes)}
    moved = [places.get(_as_cells(ref)) for ref in table.classes]
    if None in moved:
        return table
    layout, given = replace(table.layout, first_class_id=facts["first_class_id"]), facts.get("class_facts", ())
    known = {ref: {key: _as_tuples(own[key]) for key in own} for ref, own in zip(classes, given, strict=False) if own}
    return replace(table, classes=classes, label=np.array([*moved, -1])[table.label], layout=layout, class_facts=known)


def _with_empty_images(table: Table, facts: dict[str, Any]) -> Table:
    if signature(table.images.names) != facts["with_rows"]:
        return table
    known, empty = len(table.images), facts["without_rows"]
    images = table.images.adding(Refs.of(Ref(name, number) for name, number, *_ in empty))
    images.sizes[known:] = np.array([size for _, _, size, _ in empty], np.float64).reshape(-1, 2)
    if any(seconds is not None for *_, seconds in empty):
        times = table.images.attributes.get(SECONDS, [None] * known)
        images = replace(images, attributes={SECONDS: objects_of([*times, *(seconds for *_, seconds in empty)])})
    for name, values in facts.get("of_frames", {}).items():
        column = images.facts.get(name, np.full(len(images), None))
        images = replace(images, **{name: objects_of([*column[:known], *values])})  # type: ignore[arg-type]
    return replace(table, images=images, **facts["flags"])
