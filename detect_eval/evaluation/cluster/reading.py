"""The first step on a cluster: workers read the files and keep them, and the client joins them without shapes."""

import os
import pickle
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from operator import itemgetter
from pathlib import Path

import numpy as np

from detect_eval.arrays import Ints, Objects
from detect_eval.data import ragged
from detect_eval.data.attributes import Deferred
from detect_eval.data.merging import COPY, merge_mentions
from detect_eval.data.repeats import contents_of
from detect_eval.data.table import Table
from detect_eval.errors import InputError, refuse_doubts
from detect_eval.evaluation.cluster.connection import Cluster, Remote
from detect_eval.evaluation.cluster.light import as_bytes, lightened, without_shapes
from detect_eval.formats.class_files import PathLike
from detect_eval.formats.data_yaml import check_split
from detect_eval.formats.documents import read_document
from detect_eval.formats.folder_reading import Folder, suffixes_of, with_passed_over
from detect_eval.formats.options import Reading, related_to_each_other
from detect_eval.formats.parsing.source import Source, paused_gc
from detect_eval.formats.reading import read_sides, with_last_remarks
from detect_eval.formats.sequences import may_be_bare_results
from detect_eval.frozen import frozen

# In these a file means the same whatever lies beside it.
PARTITIONED = ("native", "coco", "csv")

_LARGE_FILE = 1 << 20

_Seen = tuple[Table, list[str]]  # without shapes, and the names of its attributes
_See = Callable[[Table], bytes]  # its pickle
_Started = tuple[Remote[Table], Remote[bytes]]


@frozen
class Side:
    table: Table  # without shapes, as one process would have read it; an attribute is fetched when it is asked for
    parts: list[Remote[Table]]
    images: list[Ints]  # for each image of each part its place in the table, or COPY


def read(
    cluster: Cluster,
    paths: Sequence[object],
    readings: Sequence[Reading],
    of_images: Collection[str],
    complete: Callable[[Table], Table] | None,
) -> list[Side]:
    """``of_images`` names the attributes of the images that the client needs. ``complete`` takes the whole truth."""
    see = partial(_seen, of_images)
    given = list(zip(map(_checked, paths), readings, strict=True))
    check_split(paths[0], readings[0].split)
    # A worker has a working folder of its own.
    located = [(Path(path).absolute(), replace(reading, here=Path.cwd())) for path, reading in given]
    located = related_to_each_other(located)
    # Which side a box format is meant for depends on both, and so does what bare results are.
    if (box_format := readings[0].box_format) or may_be_bare_results(located[1][0], readings[1].encoding):
        both = cluster.run(partial(read_sides, located, box_format))
        truth, predictions = (cluster.run(itemgetter(place), both) for place in (0, 1))
        finishes = [_as_one(cluster, see, truth, complete), _as_one(cluster, see, predictions)]
    elif complete:
        truth = cluster.run(partial(_read, *located[0]))
        finishes = [_as_one(cluster, see, truth, complete), _begun(cluster, see, *located[1])]
    else:
        finishes = [_begun(cluster, see, *side) for side in located]
    # The workers go on with the second side while the client joins the first.
    sides = [finish() for finish in finishes]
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


def _seeing(cluster: Cluster, see: _See, part: Remote[Table]) -> _Started:
    return part, cluster.run(see, part)


def _fetched(cluster: Cluster, stage: str, started: Sequence[_Started]) -> list[_Seen]:
    return list(map(pickle.loads, cluster.each(stage, [seen for _, seen in started])))


def _as_one(
    cluster: Cluster, see: _See, table: Remote[Table], complete: Callable[[Table], Table] | None = None
) -> Callable[[], Side]:
    return partial(_whole, cluster, _seeing(cluster, see, cluster.run(complete, table) if complete else table))


def _begun(cluster: Cluster, see: _See, path: Path, reading: Reading) -> Callable[[], Side]:
    """Starts on a side, and returns what finishes it. Only that raises, so that the truth's faults come first."""

    def whole() -> Callable[[], Side]:
        return _as_one(cluster, see, cluster.run(partial(_read, path, reading)))

    def start(paths: Sequence[Path]) -> list[_Started]:
        return [_seeing(cluster, see, cluster.run(partial(_read_part, own, path, reading))) for own in paths]

    try:
        paths = Folder(path, reading.encoding).documents_alone(reading) if path.is_dir() else []
        # A few first, as a folder with a file an image can be very long.
        few = len(paths) if paths and paths[0].stat().st_size > _LARGE_FILE else 4 * len(cluster.threads())
    except (InputError, OSError):
        paths = []  # the worker meets the same fault
    if not paths:
        return whole()
    batches = chain([start(paths[:few])], map(start, [paths[few:]]))
    return lambda: _in_parts(cluster, batches, paths, path, reading) or whole()()


def _whole(cluster: Cluster, started: _Started) -> Side:
    ((table, keys),) = _fetched(cluster, "Reading", [started])
    return _side(cluster, table, keys, [started[0]], [np.arange(len(table.images))])


def _in_parts(
    cluster: Cluster, batches: Iterable[list[_Started]], paths: Sequence[Path], folder: Path, reading: Reading
) -> Side | None:
    """None for a side that must be read as a whole."""
    parts: list[Remote[Table]] = []
    seen: list[_Seen] = []
    for started in batches:
        parts += [part for part, _ in started]
        seen += _fetched(cluster, f"Reading {folder.name}", started)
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

    return Side(replace(lightened(table), attributes=Deferred(keys, fetch)), parts, images)


def _read(path: Path, reading: Reading) -> Table:
    return read_sides([(path, reading)], None)[0]


def _read_part(path: Path, folder: Path, reading: Reading) -> Table:
    """Of no format, if the file is to be passed over."""
    with paused_gc():
        found = read_document(Source(path, folder, encoding=reading.encoding), reading)
    return Table.empty(str(path)) if found is None else found[1]


def _seen(of_images: Collection[str], table: Table) -> bytes:
    return as_bytes((without_shapes(table, of_images), list(table.attributes)))


def _attribute(key: str, images: Ints, table: Table) -> Objects:
    column: Objects = table.attributes.get(key, np.full(len(table), None))[images[table.image] != COPY]
    return column
