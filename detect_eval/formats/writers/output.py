"""What the writers share: their result, numbers as text, and file names that stay inside a folder."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from detect_eval.arrays import Floats, Objects
from detect_eval.data import ragged
from detect_eval.data.paths import parts, shared_depth, without_extension
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Table
from detect_eval.errors import InputError, counted, examples, quote
from detect_eval.formats.file_names import safe_name
from detect_eval.frozen import frozen

Item = TypeVar("Item")

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@frozen
class Output:
    text: str | Mapping[str, str]  # of the one file, or of each by its path in the folder
    losses: Sequence[str] = ()
    class_names: Mapping[str, str] = field(default_factory=dict)  # by the ids that they were written with
    class_ids: Literal["kept", "renumbered", "made up"] = "kept"
    setup: str = ""  # what a labelling tool needs before it takes the file


def plain(numbers: ArrayLike) -> Any:
    """As Python's numbers, in lists. Whole ones are ints, and the others print with every digit that they need."""
    floats = np.asarray(numbers, np.float64)
    is_whole = (floats % 1 == 0) & (np.abs(floats) < 2**53)
    return np.where(
        is_whole, np.where(is_whole, floats, 0).astype(np.int64).astype(object), floats.astype(object)
    ).tolist()


def as_json(value: object) -> str:
    """JSON has no NaN and no infinity, which an attribute may hold at any depth. They become null."""
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    except ValueError:
        return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None), ensure_ascii=False)


def present(attributes: Mapping[str, Objects], row: int) -> dict[str, Any]:
    return {key: column[row] for key, column in attributes.items() if column[row] is not None}


def size_of(table: Table, image: int) -> dict[str, Any]:
    size = table.images.sizes[image]
    return {} if np.isnan(size[0]) else dict(zip(("width", "height"), plain(size), strict=True))


def poses_of(shapes: Shapes) -> list[list[list[Any]]]:
    """Each record's keypoints, as x, y and v."""
    if shapes.keypoints is None:
        return [[]] * len(shapes)
    points = plain(np.nan_to_num(shapes.keypoints))
    return [own[:count] for own, count in zip(points, shapes.point_counts.tolist(), strict=True)]


def by_image(table: Table, items: Sequence[Item]) -> list[list[Item]]:
    """From an item for each record."""
    return [[items[row] for row in rows.tolist()] for rows in ragged.groups(table.image, len(table.images))]


def three_or_more(ring: Floats) -> Floats:
    """The ring with its last point repeated, as four numbers would be taken for a box."""
    return ring[np.minimum(np.arange(max(len(ring), 3)), len(ring) - 1)]


def check_xml(*values: object) -> None:
    for value in (value for value in values if isinstance(value, str) and _NOT_IN_XML.search(value)):
        raise InputError(
            f"XML cannot hold the control character in {quote(value)}. Remove it, or choose another format."
        )


def check_distinct(files: Sequence[str], names: Sequence[str], noun: str) -> None:
    """Also where letter case does not count."""
    uses = Counter(file.casefold() for file in files)
    if clashing := [name for file, name in zip(files, names, strict=True) if uses[file.casefold()] > 1]:
        raise InputError(f"The {noun} {examples(clashing)} would share a file. Rename them, or choose another format.")


def file_stems(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """A relative path for each image, without the folders that all share; and a warning if any had to be changed."""
    paths = [tuple(step for step in parts(name)[:-1] if step != "..") + parts(name)[-1:] for name in names]
    shared = shared_depth(paths)
    stems = [(*path[shared:-1], without_extension(path[-1])) for path in paths]
    uses = Counter("/".join(stem).casefold() for stem in stems)
    # a.jpg and a.png keep their extensions.
    wanted = [
        stem if uses["/".join(stem).casefold()] == 1 else path[shared:] for stem, path in zip(stems, paths, strict=True)
    ]
    files = ["/".join(map(safe_name, path)) for path in wanted]
    check_distinct(files, names, "images")
    changed = [name for name, path in zip(names, wanted, strict=True) if safe_name(path[-1]) != path[-1]]
    warning = (
        f"A file cannot have the name of {counted(len(changed), 'image')} ({examples(changed)}), so it has _ in it."
    )
    return files, [warning] if changed else []
