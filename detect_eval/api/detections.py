"""Labels or predictions in memory."""

import os
from pathlib import Path

import numpy as np

from detect_eval.arrays import Floats, Objects
from detect_eval.data.labels import check_label_key, with_labels
from detect_eval.data.table import Table
from detect_eval.errors import InputError, counted
from detect_eval.formats.class_files import PathLike
from detect_eval.formats.reading import Reading, read_path
from detect_eval.geometry.contours import rings_of


class Detections:
    """A table of labels or predictions, as ``load`` returns it. Each column is a copy, with one row a shape."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def __len__(self) -> int:
        return len(self._table)

    def __repr__(self) -> str:
        table = self._table
        contents = f"{counted(len(table), 'shape')} in {counted(len(table.images), 'image')}"
        classes = counted(len(table.classes), "class", "classes")
        return f"<Detections: {contents}, {classes}, {'with' if table.has_scores else 'no'} scores ({table.format})>"

    @property
    def images(self) -> list[str]:
        """The name, or else the id, of every image, also of those without shapes."""
        return self._table.images.names

    @property
    def classes(self) -> list[str]:
        """The name, or else the id, of every class."""
        return [ref.text for ref in self._table.classes]

    @property
    def image(self) -> Objects:
        """Each shape's image."""
        return self._table.image_column()

    @property
    def label(self) -> Objects:
        """Each shape's class, or None."""
        return self._table.label_column()

    @property
    def score(self) -> Floats:
        """Each shape's score, or NaN."""
        return self._table.score.copy()

    @property
    def xyxy(self) -> Floats:
        """Each shape's box, or else the box around its outline or mask."""
        return self._table.shapes.envelopes()

    @property
    def attributes(self) -> dict[str, Objects]:
        """Every other field, with None where a shape lacks it."""
        return {key: np.array(column) for key, column in self._table.attributes.items()}

    def outline(self, row: int) -> list[Floats]:
        """One shape's rings, each of shape (K, 2). A mask gives its borders, and a box its four corners."""
        return rings_of(self._table.shapes, range(len(self))[row])


def load(
    path: PathLike, *, format: str | None = None, label_key: str | None = None, box_format: str | None = None
) -> Detections:
    """Read a file or a folder. The format is recognised from the content, unless ``format`` names it.

    ``label_key`` names the attribute that holds the class, and ``box_format`` the four numbers of plain text.
    """
    table = table_of(path, Reading(format, "format", box_format))
    check_label_key("label_key", label_key, [table])
    return Detections(with_labels(table, label_key))


def table_of(given: Detections | PathLike, reading: Reading) -> Table:
    if isinstance(given, Detections):
        return given._table
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"Expected a path, or what load() returns, and got a {type(given).__name__}.")
    if not os.fspath(given):
        raise InputError("The path is empty. Give a file or a folder.")
    return read_path(Path(given), reading)
