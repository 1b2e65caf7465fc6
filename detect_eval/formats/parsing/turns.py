"""Some tools keep a box's rotation in a field that the format does not define."""

import numpy as np

from detect_eval.data.table import Table
from detect_eval.errors import counted, quote
from detect_eval.formats.parsing.cells import as_number

_FORMATS = ("coco", "csv", "voc")
_FIELDS = ("rotation", "angle", "theta")


def unapplied_turns(table: Table) -> list[str]:
    """Its unit, its sense and its pivot are unknown, so it is not applied."""
    warnings = []
    for key in table.attributes if table.format in _FORMATS else ():
        if key.strip().lower() in _FIELDS:
            turns = np.nan_to_num([as_number(str(value)) for value in table.attributes[key]])
            if count := np.count_nonzero((turns != 0) & ~table.shapes.has_outline & ~table.shapes.has_mask):
                warnings.append(
                    f"{table.source}: {quote(key)} is not 0 for {counted(int(count), 'box', 'boxes')}, read "
                    "upright all the same. For rotated boxes, export their corners, or the tool's own format."
                )
    return warnings
