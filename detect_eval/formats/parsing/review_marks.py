"""What we write into a labelling tool's files for lack of a field, and take out again when they come back."""

from dataclasses import replace
from itertools import compress

import numpy as np

from detect_eval.data.table import NO_CLASS, Table
from detect_eval.errors import counted

PROPOSED = "proposed: "  # before the class of a shape that is no label until somebody gives it that class
SUSPECT = "suspect"  # the attribute that says what may be wrong with a label
COUNTS_AS = "counts_as"  # the attribute that is "ignore" or "crowd"


def without_marks(table: Table) -> Table:
    attributes = dict(table.attributes)
    if (kinds := attributes.pop(COUNTS_AS, None)) is not None:
        table = replace(table, attributes=attributes, ignore=kinds == "ignore", crowd=kinds == "crowd")
    is_real = np.array([not ref.text.startswith(PROPOSED) for ref in table.classes], bool)
    if is_real.all():
        return table
    # NO_CLASS is -1, which picks the last entry.
    kept = table.where(np.append(is_real, True)[table.label])
    label = np.append(np.cumsum(is_real) - 1, NO_CLASS)[kept.label]
    note = f"left out {counted(len(table) - len(kept), 'proposed shape')} that nobody accepted"
    return replace(kept, classes=tuple(compress(table.classes, is_real)), label=label, taken_from=None).noting(note)
