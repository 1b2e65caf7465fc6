"""VIA's CSV export: a row a region, with JSON in its cells."""

import json
from typing import Any

import numpy as np

from detect_eval.data.table import Table
from detect_eval.errors import quote
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.delimited import Delimited, Sheet
from detect_eval.formats.parsing.records import Records
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.via import table_of

_SHAPE, _OF_REGION, _OF_FILE = "region_shape_attributes", "region_attributes", "file_attributes"


def recognise(source: Source) -> bool:
    return "shape" in source.text[:10_000].lower() and Delimited(source).has_column(_SHAPE)


def read(source: Source, _: Reading) -> Table:
    file = Delimited(source)
    sheet = file.read_columns(["filename", _SHAPE, *filter(file.has_column, (_OF_REGION, _OF_FILE))])
    shapes, of_region, of_file = (_objects(sheet, column) for column in (_SHAPE, _OF_REGION, _OF_FILE))
    words = sheet.image_names("filename")
    names, image = words.distinct, words.codes
    firsts = np.unique(image, return_index=True)[1]
    files = [{"filename": name or None, _OF_FILE: of_file[row]} for name, row in zip(names, firsts, strict=True)]
    # An image without regions has a row with an empty shape.
    rows = np.flatnonzero([bool(shape) for shape in shapes])
    regions = [{"shape_attributes": shapes[row], _OF_REGION: of_region[row]} for row in rows]
    return table_of(
        source,
        Records(files, sheet.convert.within(firsts.item).locate),
        Records(regions, sheet.convert.within(rows.item).locate),
        image[rows],
    )


def _objects(sheet: Sheet, column: str) -> list[Any]:
    def parsed(row: int, cell: str) -> Any:
        try:
            return json.loads(cell or "{}")
        except (ValueError, RecursionError):
            sheet.convert.fail(row, f"{column} is {quote(cell)}, which is not valid JSON. Export the file again.")

    cells = sheet.columns[column].tolist() if column in sheet.columns else [""] * len(sheet)
    return [parsed(row, cell) for row, cell in enumerate(cells)]
