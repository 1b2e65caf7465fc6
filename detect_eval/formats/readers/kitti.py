"""KITTI: one file an image, with rows of a class and 14 numbers, or 15 with a score."""

from collections.abc import Sequence

import numpy as np

from detect_eval.data.table import NO_CLASS, Table
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.cells import is_number
from detect_eval.formats.parsing.rows import Rows, mostly, numbers_at_the_end
from detect_eval.formats.parsing.source import Source

_DONT_CARE = "dontcare"
_WIDTHS = (14, 15)
_ATTRIBUTES = ("truncated", "occluded", "alpha")


def recognise(source: Source) -> bool:
    return mostly(source, lambda cells: not is_number(cells[0]) and numbers_at_the_end(cells) in _WIDTHS)


def read(sources: Sequence[Source], _: Reading) -> Table:
    rows = Rows(sources, "A row is a class and 14 numbers, and in results a score after them.")
    names, numbers = rows.labels_and_numbers(_WIDTHS)
    classes, label = names.labels(
        [None if name.lower() == _DONT_CARE else name for name in names.distinct], rows.convert
    )
    return rows.table_by_file(
        rows.convert.in_format(numbers[:, 3:7], "xyxy"),
        classes=classes,
        label=label,
        score=numbers[:, 14].copy() if numbers.shape[1] == 15 else np.full(len(rows), np.nan),
        crowd=label == NO_CLASS,
        attributes={key: numbers[:, place].astype(object) for place, key in enumerate(_ATTRIBUTES)},
    )
