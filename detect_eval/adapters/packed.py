"""One image's shapes as immutable bytes, and many such images as a table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from detect_eval.arrays import Floats, Ints, Objects
from detect_eval.data import ragged
from detect_eval.data.frames import keys_among
from detect_eval.data.masks import Masks
from detect_eval.data.outlines import Outlines
from detect_eval.data.refs import Ref, Refs, objects_of
from detect_eval.data.repeats import signatures
from detect_eval.data.seconds import SECONDS
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import IN_MEMORY, NO_CLASS, Images, Table
from detect_eval.data.track_fields import TRACK_KEYS, with_track_ids
from detect_eval.data.tracks import TRACK_ID
from detect_eval.data.values import Labels, index_classes
from detect_eval.kernels.runs import Runs

Columns = dict[str, Any]  # some fields of a ``Packed``

_UNKNOWN_SIZE = (np.nan, np.nan)
_ID_KEYS = (*TRACK_KEYS, *(f"{key}s" for key in TRACK_KEYS), "ids")


class Frame(NamedTuple):
    sequence: str | None
    number: int


class StatedFrame(Frame):
    """One that only a line's fields give, as they may of any image. So nothing of it is refused before it is scored."""


class Stated(NamedTuple):
    """What the file that an image was loaded from says beside its records."""

    protocol: str | None
    class_facts: Mapping[Ref, Mapping[str, object]]
    checked: object
    unfinished: object


class Packed(NamedTuple):
    """Bytes cannot change, so threads and evaluators share them freely. An empty column says "none" for each row."""

    rows: int = 0
    boxes: bytes = b""
    is_xywh: bytes = b""
    score: bytes = b""
    label: bytes = b""  # into the classes, or without those, bare ids
    classes: tuple[Ref, ...] = ()
    ignore: bytes = b""
    crowd: bytes = b""
    area: bytes = b""
    ring_counts: bytes = b""
    ring_lengths: bytes = b""
    is_hole: bytes = b""
    vertices: bytes = b""
    mask_sizes: bytes = b""
    bound_counts: bytes = b""
    bounds: bytes = b""
    keypoints: bytes = b""
    num_keypoints: bytes = b""
    attributes: tuple[tuple[str, tuple[Any, ...]], ...] = ()
    size: tuple[float, float] | None = None
    seconds: float | None = None  # that the detector took
    stated: Stated | None = None
    uncounted: bytes = b""

    @property
    def track_ids(self) -> tuple[Any, ...]:
        """As they were given. Empty where there are none."""
        columns = dict(self.attributes)
        return next((columns[key] for key in keys_of_ids(tuple(columns))), ())

    @property
    def sizes_of_masks(self) -> set[tuple[float, float]]:
        sizes = np.frombuffer(self.mask_sizes, np.int64).reshape(-1, 2).tolist()
        return {(width, height) for width, height in sizes if width}


NOTHING = Packed()
TRUTH, PREDICTIONS = "the truth", "the detector's output"  # in place of a file's name


@lru_cache(maxsize=64)
def keys_of_ids(keys: tuple[str, ...]) -> list[str]:
    return keys_among(keys, _ID_KEYS)


def outline_columns(outlines: Outlines) -> Columns:
    return {
        "rows": len(outlines.record_starts) - 1,
        "ring_counts": outlines.ring_counts.tobytes(),
        "ring_lengths": np.diff(outlines.ring_starts).tobytes(),
        "is_hole": outlines.is_hole.tobytes(),
        "vertices": outlines.vertices.tobytes(),
    }


def mask_columns(stretches: Sequence[Ints], sizes: Ints | tuple[int, int]) -> Columns:
    """One size may serve all."""
    return {
        "rows": len(stretches),
        "mask_sizes": np.full((len(stretches), 2), sizes, np.int64).tobytes(),
        "bound_counts": np.array([piece.size for piece in stretches], np.int64).tobytes(),
        "bounds": b"".join(piece.astype(np.int32).tobytes() for piece in stretches),
    }


def shape_columns(shapes: Shapes) -> Columns:
    columns: Columns = {"rows": len(shapes)}
    if shapes.has_box.any():
        columns |= {"boxes": shapes.boxes.tobytes(), "is_xywh": shapes.is_xywh.tobytes()}
    if len(shapes.outlines.is_hole):
        columns |= outline_columns(shapes.outlines)
    if shapes.masks is not None:
        columns |= mask_columns(list(map(shapes.masks.stretches, range(len(shapes)))), shapes.masks.sizes)
    poses = {"keypoints": shapes.keypoints, "num_keypoints": shapes.num_keypoints}
    return columns | {name: np.asarray(own, np.float64).tobytes() for name, own in poses.items() if own is not None}


def packed_table(table: Table) -> Packed:
    """The table must be of one image at most."""
    stated = {
        **{name: getattr(table, name) for name in ("score", "area") if not np.isnan(getattr(table, name)).all()},
        **{name: getattr(table, name) for name in ("ignore", "crowd") if getattr(table, name).any()},
        **({"label": table.label} if table.classes else {}),
    }
    known = [(width, height) for width, height in table.images.sizes.tolist() if width > 0]
    lists = (None if own is None else next(iter(own), None) for own in (table.images.checked, table.images.unfinished))
    uncounted = () if table.images.uncounted is None else table.images.uncounted
    return Packed(
        **shape_columns(table.shapes),
        **{name: column.tobytes() for name, column in stated.items()},
        classes=table.classes,
        attributes=tuple((key, tuple(column)) for key, column in table.attributes.items()),
        size=known[0] if known else None,
        seconds=next(iter(table.images.attributes.get(SECONDS, ())), None),
        stated=Stated(table.protocol, table.class_facts, *lists) if table.protocol or table.class_facts else None,
        uncounted=b"".join(own.tobytes() for own in uncounted if own is not None),
    )


def is_same(a: Packed, b: Packed) -> bool:
    """Whether they hold the same records in the same order, however those were given and however fast."""
    b = b._replace(seconds=a.seconds)
    if a == b or a.rows != b.rows or a.size != b.size:
        return a == b
    table = table_of("", [Ref("a"), Ref("b")], [a, b])
    records = signatures(table, np.arange(len(table)))
    return records[: a.rows] == records[a.rows :]


def table_of(source: str, refs: Sequence[Ref], images: Sequence[Packed], frames: Sequence[Frame | None] = ()) -> Table:
    counts = [image.rows for image in images]
    sizes = np.array([image.size or _UNKNOWN_SIZE for image in images], np.float64).reshape(-1, 2)
    shapes = Shapes(
        _column(images, "boxes", [np.nan] * 4, np.float64).reshape(-1, 4),
        _column(images, "is_xywh", False, bool),
        _outlines(images, sum(counts)),
        _masks(images),
        _keypoints(images, counts),
        _column(images, "num_keypoints", np.nan, np.float64) if any(own.num_keypoints for own in images) else None,
    )
    classes, label = _labels(images, counts)
    columns = {
        name: _column(images, name, absent, type(absent))
        for name, absent in (("score", np.nan), ("area", np.nan), ("ignore", False), ("crowd", False))
        if any(getattr(image, name) for image in images)
    }
    times = [image.seconds for image in images]
    table = Table.of(
        source,
        Images(Refs.of(refs), sizes, {SECONDS: objects_of(times)} if times.count(None) < len(times) else {}),
        ragged.owners(ragged.starts_of(counts)),
        shapes,
        format=IN_MEMORY,
        classes=classes,
        label=label,
        attributes=_attributes(images),
        **columns,
    )
    table = _with_frames(_with_stated(table, [image.stated for image in images]), images, frames)
    return with_ids(table, images, table.locate)


def _with_frames(table: Table, images: Sequence[Packed], frames: Sequence[Frame | None]) -> Table:
    facts: Columns = {}
    if any(frames):
        sequences, numbers = zip(*(frame or (None, None) for frame in frames), strict=True)
        facts = {"sequences": objects_of(sequences), "frames": objects_of(numbers)}
    if any(image.uncounted for image in images):
        rows = [np.frombuffer(image.uncounted).reshape(-1, 5) if image.uncounted else None for image in images]
        facts["uncounted"] = objects_of(rows)
    return replace(table, images=replace(table.images, **facts)) if facts else table


def with_ids(table: Table, images: Sequence[Packed], locate: Callable[[int], str]) -> Table:
    """Each image may have its ids under another key."""
    keys = keys_of_ids(tuple(table.attributes))
    if not keys or (keys == ["ids"] and table.images.frames is None):  # on still images, those may be of anything
        return table
    pieces = (image.track_ids or (None,) * image.rows for image in images)
    shown = {TRACK_ID: objects_of(list(chain.from_iterable(pieces)))}
    tracked = with_track_ids(replace(table, attributes=shown, track=None, track_fault=None), locate)
    is_video = table.images.frames is not None and tracked.track is not None
    return replace(tracked, attributes={**table.attributes, **shown} if is_video else table.attributes)


def _with_stated(table: Table, stated: list[Stated | None]) -> Table:
    given = list(filter(None, stated))
    if not given:
        return table
    distinct = {id(own.class_facts): own.class_facts for own in given}  # the images of a file share theirs
    lists = {name: [getattr(own, name, None) for own in stated] for name in ("checked", "unfinished")}
    facts: Columns = {name: objects_of(own) for name, own in lists.items() if own.count(None) < len(own)}
    return replace(
        table,
        images=replace(table.images, **facts),
        protocol=next((own.protocol for own in given if own.protocol), None),
        class_facts=dict(chain.from_iterable(own.items() for own in distinct.values())),
    )


def _joined(pieces: Iterable[bytes], dtype: DTypeLike) -> NDArray[Any]:
    return np.frombuffer(bytearray().join(pieces), dtype)


def _column(images: Sequence[Packed], name: str, absent: object, dtype: DTypeLike) -> NDArray[Any]:
    filler = np.array(absent, dtype).tobytes()
    return _joined([getattr(image, name) or filler * image.rows for image in images], dtype)


def _outlines(images: Sequence[Packed], count: int) -> Outlines:
    if not any(image.is_hole for image in images):
        return Outlines.none(count)
    return Outlines(
        _joined([image.vertices for image in images], np.float64).reshape(-1, 2),
        ragged.starts_of(_joined([image.ring_lengths for image in images], np.int64)),
        _joined([image.is_hole for image in images], bool),
        ragged.starts_of(_column(images, "ring_counts", 0, np.int64)),
    )


def _masks(images: Sequence[Packed]) -> Masks | None:
    if not any(image.mask_sizes for image in images):
        return None
    starts = ragged.starts_of(_column(images, "bound_counts", 0, np.int64))
    runs = Runs(_joined([image.bounds for image in images], np.int32), starts[:-1], starts[1:])
    return Masks.of(runs, _column(images, "mask_sizes", [0, 0], np.int64).reshape(-1, 2))


def _keypoints(images: Sequence[Packed], counts: list[int]) -> Floats | None:
    """With room for the most that any has."""
    if not any(image.keypoints for image in images):
        return None
    points = _joined([image.keypoints for image in images], np.float64).reshape(-1, 3)
    lengths = np.repeat([len(image.keypoints) // max(image.rows * points[0].nbytes, 1) for image in images], counts)
    if (lengths == lengths[0]).all():
        return points.reshape(len(lengths), -1, 3)
    keypoints = np.full((len(lengths), lengths.max(), 3), np.nan)
    keypoints[np.arange(lengths.max()) < lengths[:, None]] = points
    return keypoints


def _labels(images: Sequence[Packed], counts: list[int]) -> Labels:
    places = _column(images, "label", NO_CLASS, np.int64)
    is_bare = np.repeat(np.array([bool(image.label) and not image.classes for image in images], bool), counts)
    is_named = ~is_bare & (places != NO_CLASS)
    ids, places[is_bare] = np.unique(places[is_bare], return_inverse=True)
    refs: list[Ref | None] = [Ref(None, number) for number in ids.tolist()]
    # A model's whole list of classes comes with each of its images, so each list is taken once.
    starts: dict[tuple[Ref, ...], int] = {}
    offsets = [starts.setdefault(image.classes, len(starts)) for image in images]
    firsts = len(refs) + ragged.starts_of(list(map(len, starts)))
    places[is_named] += np.repeat(firsts[np.array(offsets, np.int64)], counts)[is_named]
    # NO_CLASS stays -1, which picks the None at the end.
    return index_classes([*refs, *chain.from_iterable(starts), None], places)


def _attributes(images: Sequence[Packed]) -> dict[str, Objects]:
    def column(key: str) -> Objects:
        pieces = (dict(image.attributes).get(key) or (None,) * image.rows for image in images)
        return objects_of(list(chain.from_iterable(pieces)))

    return {key: column(key) for key in dict.fromkeys(key for image in images for key, _ in image.attributes)}
