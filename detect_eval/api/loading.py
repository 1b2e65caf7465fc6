"""``load``, and the forms that a side may come in."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from detect_eval.api.detections import Detections
from detect_eval.errors import counted, examples, warn
from detect_eval.formats.class_files import ClassNames, PathLike
from detect_eval.formats.image_folder import checked_folder
from detect_eval.formats.loading import read_table


class _Frame(Protocol):
    @property
    def columns(self) -> Any: ...


class _CocoApi(Protocol):
    @property
    def dataset(self) -> Any: ...


Source = Detections | PathLike | Mapping[str, Any] | Sequence[Mapping[str, Any]] | _Frame | _CocoApi


def load(
    path: Source,
    *,
    format: str | None = None,
    label_key: str | None = None,
    box_format: str | None = None,
    classes: ClassNames | None = None,
    side: str | None = None,
    split: str | None = None,
    crowd: str | None = None,
    encoding: str | None = None,
    as_written: bool = False,
    images: PathLike | None = None,
) -> Detections:
    """Read a file, a folder, COCO's dict or list, or a frame. The format is recognised, unless ``format`` names it.

    ``label_key`` names the attribute that holds the class, ``box_format`` the four numbers of plain text, and
    ``classes`` bare class ids; to classes that have names it gives ids. ``side``, "gt" or "pred", chooses from a file
    that holds both, as Label Studio's does, and ``split`` from a data.yaml. ``images`` is a folder that gives the sizes
    for normalised coordinates.

    >>> import pathlib, tempfile
    >>> import detect_eval as de
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "truth.jsonl")
    ...     _ = path.write_text('{"image": "a.jpg", "objects": [{"xyxy": [0, 0, 10, 10], "label": "cat"}]}')
    ...     de.load(path)
    <Detections: 1 shape in 1 image, 1 class, no scores (native)>
    """
    given, folder = table_or_path(path), checked_folder(images)
    table = read_table(given, format, label_key, box_format, classes, side, split, crowd, encoding, as_written)
    loaded = Detections(table if folder is None else replace(table, image_folder=folder))
    loaded._has_given_ids, loaded._as_written = classes is not None, bool(as_written)
    if folder is not None and loaded._in_pixels.normalised:
        names = table.image_names(np.isnan(loaded._sized.images.sizes[table.image, 0]))
        lacking = f"No file in {folder} gives the size of {counted(len(names), 'image')} ({examples(names)})"
        loaded._table = loaded._table.warning(f"{lacking}, whose coordinates stay normalised.")
    warn(loaded.warnings)
    return loaded


def table_or_path(given: Source) -> Any:
    """As ``tables_of`` takes it, which also refuses what is no side at all."""
    if isinstance(given, Detections):
        return given._table
    if isinstance(given, str | os.PathLike):
        return given
    from detect_eval.adapters.in_memory import held

    return held(given) or given


def raised_by(*sides: object) -> dict[str, None]:
    """The warnings that ``load`` and ``detect`` have raised already."""
    return dict.fromkeys(warning for side in sides if isinstance(side, Detections) for warning in side.warnings)
