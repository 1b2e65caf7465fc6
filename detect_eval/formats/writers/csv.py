"""CSV in TensorFlow's style: a row a box, and a row without one for an image with nothing in it."""

import csv
import io
from typing import Any

import numpy as np

from detect_eval.data.table import Table
from detect_eval.formats.parsing.cells import as_index
from detect_eval.formats.parsing.delimited import as_text_cell
from detect_eval.formats.readers.csv_columns import has_a_meaning
from detect_eval.formats.writers.fitting import Holds
from detect_eval.formats.writers.output import Output, as_json, by_image, plain, size_of

HOLDS = Holds(no_shape=True, attribute=lambda key: not has_a_meaning(key), units=("pixels", "normalised"))


def write(table: Table) -> Output:
    look_like_ids = any(ref.name is not None and as_index(ref.name) is not None for ref in table.classes)
    columns: dict[str, list[Any]] = {"class_name" if look_like_ids else "class": table.label_column().tolist()}
    sides = table.shapes.envelopes().T
    cells = np.where(np.isnan(sides), "", np.array(plain(sides), object)).tolist()
    columns |= zip(("xmin", "ymin", "xmax", "ymax"), cells, strict=True)
    if not np.isnan(table.score).all():
        columns["score"] = np.where(np.isnan(table.score), "", table.score.astype(object)).tolist()
    columns |= {
        flag: marks.astype(int).tolist() for flag in ("ignore", "crowd") if (marks := getattr(table, flag)).any()
    }
    columns |= {key: column.tolist() for key, column in table.attributes.items()}
    shapes = list(zip(*(map(_cell, column) for column in columns.values()), strict=True))

    text = io.StringIO()
    writer = csv.writer(text)
    has_names = any(ref.name is not None for ref in table.images.refs) or not len(table.images)
    writer.writerow(["filename" if has_names else "image_id", "width", "height", *map(_cell, columns)])
    for image, (name, rows) in enumerate(zip(table.images.names, by_image(table, shapes), strict=True)):
        start = [_cell(name), *(size_of(table, image).values() or ("", ""))]
        writer.writerows([*start, *cells] for cells in rows or [("",) * len(columns)])
    losses = ["csv holds the coordinates normalised, as nothing gives the sizes of the images."] * table.normalised
    return Output(text.getvalue(), losses)


def _cell(value: object) -> object:
    if value is None or type(value) in (int, float):
        return value
    return as_text_cell(value if isinstance(value, str) else as_json(value))
