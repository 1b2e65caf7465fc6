"""The first step on a cluster: workers read the files and keep them, and the client joins them without shapes."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from detect_eval.arrays import Ints, Objects
from detect_eval.data import ragged
from detect_eval.data.attributes import Deferred, only
from detect_eval.data.image_doubts import CRS
from detect_eval.data.masks import Masks
from detect_eval.data.merging import COPY, contents_of, merge_mentions
from detect_eval.data.shapes import Outlines, Shapes
from detect_eval.data.table import Table
from detect_eval.errors import InputError, refuse_doubts
from detect_eval.evaluation.cluster.connection import Cluster, Remote
from detect_eval.formats.class_files import PathLike
from detect_eval.formats.data_yaml import check_split
from detect_eval.formats.documents import read_document
from detect_eval.formats.folder_reading import Folder, suffixes_of, with_passed_over
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.source import Source, paused_gc
from detect_eval.formats.reading import read_sides, with_last_remarks

# In these a file means the same whatever lies beside it.
PARTITIONED = ("native", "coco", "csv")

_Seen = tuple[Table, list[str]]  # without shapes, and the names of its attributes
_See = Callable[[Table], _Seen]


@dataclass(frozen=True)
class Side:
    table: Table  # without shapes, as one process would have read it; an attribute is fetched when it is asked for
    parts: list[Remote[Table]]
    images: list[Ints]  # for each image of each part its place in the table, or COPY


def read(
    cluster: Cluster, paths: Sequence[object], readings: Sequence[Reading], of_images: Collection[str]
) -> list[Side]:
    """``of_images`` names the attributes of the images that the client needs."""
    see = partial(_seen, of_images)
    given = list(zip(map(_checked, paths), readings, strict=True))
    check_split(paths[0], readings[0].split)
    # A worker has a working folder of its own.
    located = [(Path(path).absolute(), replace(reading, here=Path.cwd())) for path, reading in given]
    if box_format := readings[0].box_format:  # which side it is meant for depends on both
        both = cluster.run(partial(read_sides, located, box_format))
        sides = [_whole(cluster, see, cluster.run(itemgetter(place), both)) for place in range(len(given))]
    else:
        sides = [
            _in_parts(cluster, see, *side) or _whole(cluster, see, cluster.run(partial(_read, *side)))
            for side in located
        ]
    return [_called(side, path) for side, (path, _) in zip(sides, given, strict=True)]


def _checked(path: object) -> PathLike:
    if not isinstance(path, str | os.PathLike) or os.fspath(path) in ("", "-"):
        raise InputError("With a scheduler, give each side as a file or a folder that the workers can read too.")
    return path


def _called(side: Side, path: PathLike) -> Side:
    """By the path as the user gave it."""
    absolute, name = side.table.source, str(Path(path))
    warnings = tuple(warning.replace(absolute, name) for warning in side.table.warnings)
    return replace(side, table=replace(side.table, source=name, warnings=warnings))


def _whole(cluster: Cluster, see: _See, part: Remote[Table]) -> Side:
    ((table, keys),) = cluster.each("Reading", [cluster.run(see, part)])
    return _side(cluster, table, keys, [part], [np.arange(len(table.images))])


def _in_parts(cluster: Cluster, see: _See, folder: Path, reading: Reading) -> Side | None:
    """None for a side that must be read as a whole."""
    paths = Folder(folder, reading.encoding).documents_alone(reading) if folder.is_dir() else []
    parts: list[Remote[Table]] = []
    seen: list[_Seen] = []
    # A few first, as a folder with a file an image can be very long.
    for batch in (paths[: (few := 4 * cluster.threads())], paths[few:]):
        started = [cluster.run(partial(_read_part, path, folder, reading)) for path in batch]
        parts += started
        seen += cluster.each(f"Reading {folder.name}", [cluster.run(see, part) for part in started])
        formats = {table.format for table, _ in seen if table.format}
        if len(formats) != 1 or not formats.issubset(PARTITIONED):
            return None

    passed_over = [path for path, (table, _) in zip(paths, seen, strict=True) if not table.format]
    parts = [part for part, (table, _) in zip(parts, seen, strict=True) if table.format]
    tables, keys = [table for table, _ in seen if table.format], [key for _, keys in seen for key in keys]
    starts = ragged.starts_of([len(table.images) for table in tables])

    def contents(mentions: Ints) -> list[bytes]:
        groups = zip(parts, np.split(mentions, np.searchsorted(mentions, starts[1:-1])), starts, strict=False)
        hashes = [cluster.run(partial(contents_of, images=own - at), part) for part, own, at in groups if len(own)]
        return [value for values in cluster.each("Comparing repeated images", hashes) for value in values]

    table, places = merge_mentions(tables, str(folder), contents)
    table = with_passed_over(table, folder, passed_over, suffixes_of(tables, reading))
    side = _side(cluster, table, keys, parts, np.split(places, starts[1:-1]))
    table = with_last_remarks(side.table)
    refuse_doubts(table.doubts, as_written=reading.as_written)
    return replace(side, table=table)


def _side(cluster: Cluster, table: Table, keys: list[str], parts: list[Remote[Table]], images: list[Ints]) -> Side:
    def fetch(key: str) -> Objects:
        columns = [cluster.run(partial(_attribute, key, own), part) for part, own in zip(parts, images, strict=True)]
        return np.concatenate(list(cluster.each("Fetching an attribute", columns)))

    return Side(replace(table, attributes=Deferred(keys, fetch)), parts, images)


def _read(path: Path, reading: Reading) -> Table:
    return read_sides([(path, reading)], None)[0]


def _read_part(path: Path, folder: Path, reading: Reading) -> Table:
    """Of no format, if the file is to be passed over."""
    with paused_gc():
        found = read_document(Source(path, folder, encoding=reading.encoding), reading)
    return Table.empty(str(path)) if found is None else found[1]


def _seen(of_images: Collection[str], table: Table) -> _Seen:
    return _without_shapes(table, of_images), list(table.attributes)


def _attribute(key: str, images: Ints, table: Table) -> Objects:
    column: Objects = table.attributes.get(key, np.full(len(table), None))[images[table.image] != COPY]
    return column


def _without_shapes(table: Table, of_images: Collection[str]) -> Table:
    """What the client sees: each record's image, class, score and flags, and the kind of its shape.

    One number, which shows their units, stands for all coordinates. Only these attributes of the images stay.
    """
    shapes, count = table.shapes, len(table)
    number = 0.5 if shapes.look_normalised else min(np.ceil(shapes.reach), 200)
    boxes: Any = np.full((count, 4), number, np.float16)
    boxes[~shapes.has_box] = np.nan
    outlines, rings = Outlines.none(count), int(np.count_nonzero(shapes.has_outline))
    if rings:
        starts = ragged.starts_of(shapes.has_outline)
        outlines = Outlines(
            np.full((rings, 2), number, boxes.dtype), np.arange(rings + 1), np.zeros(rings, bool), starts
        )
    masks = shapes.masks and replace(Masks.none(count), sizes=shapes.masks.sizes)
    images = replace(table.images, attributes=only(table.images.attributes, {*of_images, CRS}))
    return replace(table, shapes=Shapes(boxes, shapes.is_xywh, outlines, masks), images=images, attributes={})
