"""The native format: JSON Lines, one image a line, the same for truth and predictions."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Ints
from detect_eval.data import ragged
from detect_eval.data.attributes import Deferred
from detect_eval.data.frames import FRAME_KEYS, bad_frame, frame_name, keys_among, sequences_in, with_frames
from detect_eval.data.keypoints import KEYPOINTS
from detect_eval.data.refs import Ref, Refs, objects_of
from detect_eval.data.shapes import LARGEST_COORDINATE, Shapes
from detect_eval.data.table import Images, Table
from detect_eval.data.texts import TEXT
from detect_eval.data.track_fields import with_track_ids
from detect_eval.data.values import as_id
from detect_eval.errors import examples
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.cells import is_number
from detect_eval.formats.parsing.records import ID_FIELDS, SCORE_FIELDS, Records, folded_key, keys_of
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.keypoints import POSE_FIELDS, with_keypoints
from detect_eval.formats.scanning.document import ScannedSource, listed_records
from detect_eval.formats.scanning.records import ScannedRecords
from detect_eval.formats.scanning.schema import Field, Schema, Unscannable
from detect_eval.kernels.scanner.values import ABSENT, OF_NUMBERS

# On a line, this says that an image without a line was never run.
EVERY_IMAGE = "every_image"
# The boxes of MOTChallenge's truth that are no objects of a frame, as in Images.uncounted.
UNCOUNTED = "uncounted"
_LINE_KEYS = {"image", "objects"}

_OBJECTS = Schema(
    (
        *(Field.numbers("xywh", 4), Field.numbers("xyxy", 4), Field.token("label"), Field.number("score")),
        *(Field.lists("points"), Field.token("ignore"), Field.token("crowd"), *POSE_FIELDS),
        *map(Field.token, ID_FIELDS),
    )
)
_LINES = Schema(
    (
        *(Field.token("image"), Field.number("width"), Field.number("height")),
        *(Field.lists("objects", _OBJECTS), Field.token(EVERY_IMAGE)),
    )
)


def recognise(source: Source) -> bool:
    first = source.first_json
    if isinstance(first, list):
        return bool(first) and _is_a_line(keys_of(first[0]))
    keys = keys_of(first)
    # A line with just one of the two is read too, for the sake of an error that says what it lacks.
    is_like_a_line = bool(keys & _LINE_KEYS) or ("frame" in keys and keys <= {"sequence", "frame", "width", "height"})
    return _is_a_line(keys) or (is_like_a_line and not keys & {"annotations", "image_id", "shapes"})


def _is_a_line(keys: set[str]) -> bool:
    return "objects" in keys and bool(keys & {"image", "frame", "sequence"})


def read(source: Source, reading: Reading) -> Table:
    lines = listed_records(source, _LINES)
    names, sizes = lines.column("image"), lines.sizes()
    objects, image = _objects(lines)
    lists_runs = bool(lines.flags(EVERY_IMAGE).any())
    images = Images(Refs(objects_of(names), np.full(len(names), None)), sizes, lines.attributes())
    if keys_among(images.attributes, FRAME_KEYS):
        locate = source.locator(len(lines)) if isinstance(source, ScannedSource) else lines.convert.locate
        images = _with_uncounted(with_frames(images, images.attributes, locate))
    is_idle = np.zeros(len(names), bool)
    if None in names:
        names, is_idle = _named_by_frames(lines, names, images, image)
    if set(map(type, names)) == {str} and all(names):
        refs = Refs(objects_of(names), images.refs.ids)
    else:
        lines.convert.require(names, lambda name: as_id(name) not in (None, ""), "image is {}. Give the image's path.")
        refs = Refs.of(Ref(name) if isinstance(name, str) else Ref(None, as_id(name)) for name in names)
    table = table_of(source.name, replace(images, refs=refs), image, objects, is_truth=bool(reading.is_truth))
    table = replace(table, lists_runs=lists_runs)
    if not is_idle.any():
        return table
    return replace(table.of_images(np.flatnonzero(~is_idle)), idle_sequences=tuple(refs.names[is_idle]))


def _named_by_frames(lines: Records, names: list[Any], images: Images, image: Ints) -> tuple[list[Any], Bools]:
    """A name for each line, and those that have only a sequence, in which nothing was found."""
    sequences, keys = sequences_in(images.attributes), keys_among(images.attributes, FRAME_KEYS)
    names, is_idle, is_held = list(names), np.zeros(len(names), bool), ragged.holding(image, len(names))
    uses = Counter(() if sequences is None else sequences)
    for row in (row for row, name in enumerate(names) if name is None):
        sequence = None if sequences is None else sequences[row]
        if images.frames is not None and images.frames[row] is not None:
            names[row] = frame_name(sequence, images.frames[row])
        elif keys and (given := images.attributes[keys[0]][row]) is not None:
            lines.convert.fail(row, bad_frame(given))
        elif sequence and not is_held[row] and uses[sequence] == 1:
            names[row], is_idle[row] = sequence, True
        else:
            lines.fail_for_lack_of("frame" if sequence or keys else "image", row)
    return names, is_idle


def _with_uncounted(images: Images) -> Images:
    """Any other value under that key is an attribute."""
    attributes = images.attributes
    if UNCOUNTED in attributes:
        with suppress(ValueError, TypeError, OverflowError):
            boxes = [None if own is None else np.array(own, np.float64) for own in attributes[UNCOUNTED]]
            every = np.concatenate([np.empty((0, 5)), *(own for own in boxes if own is not None)])
            if (np.abs(every) <= LARGEST_COORDINATE).all():
                others = Deferred([key for key in attributes if key != UNCOUNTED], attributes.__getitem__)
                return replace(images, attributes=others, uncounted=objects_of(boxes))
    return images


def table_of(source: str, images: Images, image: Ints, objects: Records, *, is_truth: bool = False) -> Table:
    labels, shapes, score = objects.labels("label"), _shapes(objects), objects.numbers("score")
    stated: dict[str, Any] = {"score": score, "ignore": objects.flags("ignore"), "crowd": objects.flags("crowd")}
    attributes = objects.attributes(without=[KEYPOINTS])
    table = with_keypoints(
        objects.table(source, images, image, shapes, labels, attributes=attributes, **stated), objects
    )
    if not is_truth and not objects.has("score"):
        table = _with_other_scores(table, objects)
    if table.shapes.keypoints is not None and objects.has("area"):  # by which OKS measures distances
        others = Deferred([key for key in attributes if key.strip().lower() != "area"], attributes.__getitem__)
        table = replace(table, area=objects.numbers("area"), attributes=others)
    for row in np.flatnonzero(~table.shapes.has_any & (not objects.has(TEXT)))[:1]:
        keys = examples(objects.keys_in(row), most=6)
        problem = f"the object has no shape (its keys: {keys}). Give it xyxy, xywh, points or keypoints, or a text."
        objects.convert.fail(row, problem)
    return with_track_ids(table, objects.convert.locate)


def _with_other_scores(table: Table, objects: Records) -> Table:
    """The key stays an attribute too. One that holds words, such as "high", is nothing else."""
    keys = {folded_key(key): key for key in table.attributes}
    for field in filter(keys.__contains__, SCORE_FIELDS):
        first = next((value for value in table.attributes[keys[field]] if value is not None), None)
        if type(first) in (int, float) or (isinstance(first, str) and is_number(first)):
            return replace(table, score=objects.numbers(field)).noting(f"scores from {keys[field]}")
    return table


def _objects(lines: Records) -> tuple[Records, Ints]:
    if not isinstance(lines, ScannedRecords):
        return lines.children("objects", "object", _object_lists(lines))
    lists = lines.lists("objects")
    is_empty = (lists.form == OF_NUMBERS) & (lists.size == 0) & (lists.inner == 0)
    is_absent = lists.form == ABSENT
    if not (is_empty | is_absent | (lists.form > 0)).all():
        raise Unscannable
    if is_absent.any() and any(any(map(_could_hold_shapes, other[is_absent])) for other in lines.attributes().values()):
        raise Unscannable
    objects, counts = lines.nested("objects")
    return objects, np.repeat(np.flatnonzero(lists.form > 0), counts)


def _object_lists(lines: Records) -> list[Any]:
    """An image may go without ``objects``, unless its shapes could be hiding under another key."""
    lists = lines.column("objects")
    for row in [row for row, objects in enumerate(lists) if objects is None]:
        others = [key for key, value in lines.rows[row].items() if _could_hold_shapes(value)]
        if others and "objects" not in keys_of(lines.rows[row]):
            problem = f"there is no 'objects', but there is {examples(others)}."
            lines.convert.fail(row, f"{problem} List the image's shapes under 'objects', or write \"objects\": [].")
    return lists


def _could_hold_shapes(value: Any) -> bool:
    return isinstance(value, list | dict) and bool(value)


def _shapes(objects: Records) -> Shapes:
    convert = objects.convert
    xyxy, xywh = objects.boxes("xyxy", xywh=False), objects.boxes("xywh", xywh=True)
    outlines = objects.outlines("points")
    is_xywh = ~np.isnan(xywh[:, 0])
    for row in np.flatnonzero(is_xywh & ~np.isnan(xyxy[:, 0]))[:1]:
        convert.fail(row, "the object has both xyxy and xywh. Keep one.")
    return Shapes(np.where(is_xywh[:, None], xywh, xyxy), is_xywh, outlines)
