"""A program that appends to its files leaves a second run below the first."""

from collections import Counter
from itertools import groupby

import numpy as np

from detect_eval.arrays import Bools
from detect_eval.errors import counted, quote
from detect_eval.formats.parsing.rows import Rows


def doubted_reruns(rows: Rows, *, scored: bool, has_id: Bools | None = None) -> list[str]:
    """For the rows of predictions. A tracker's id at the end of some does not tell two runs apart."""
    written = [line.text for line in rows.lines]
    for row in np.flatnonzero(has_id) if scored and has_id is not None and not has_id.all() else ():
        written[row] = written[row].removesuffix(rows.cells[row][-1]).rstrip()
    files = groupby(zip(rows.file.tolist(), written, strict=True), lambda pair: pair[0])
    texts = ((file, [text for _, text in pairs]) for file, pairs in files)
    found = [(file, own[0]) for file, own in texts if _is_rerun(own, scored=scored)]
    others = f", like {counted(len(found) - 1, 'other file')}"
    return [
        f"{rows.sources[file].name} repeats its rows, such as {quote(first)}{others * (len(found) > 1)}. Ultralytics "
        "and others append a second run to the files of the first, and the copies would be false alarms. Clear the "
        "folder and run once."
        for file, first in found[:1]
    ]


def _is_rerun(texts: list[str], *, scored: bool) -> bool:
    if texts[0] not in texts[1:]:
        return False
    if min(Counter(texts).values()) > 1:
        return True
    # Rows come by falling score, so a run with another threshold starts the same and ends elsewhere.
    again = texts.index(texts[0], 1)
    shared = min(again, len(texts) - again)
    return scored and shared > 1 and texts[:shared] == texts[again : again + shared]
