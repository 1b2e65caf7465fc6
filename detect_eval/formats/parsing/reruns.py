"""A program that appends to its files leaves a second run below the first."""

from collections import Counter
from itertools import pairwise

import numpy as np

from detect_eval.arrays import Bools, Ints
from detect_eval.errors import counted, quote
from detect_eval.formats.parsing.lines import Lines
from detect_eval.formats.parsing.rows import Rows


def doubted_reruns(rows: Rows, *, scored: bool, has_id: Bools | None = None) -> list[str]:
    """For the rows of predictions. A tracker's id at the end of some does not tell two runs apart."""
    if not len(suspects := _suspects(rows.lines)):
        return []
    lines = rows.lines.where(np.isin(rows.file, suspects))
    written = lines.texts().tolist()
    if scored and has_id is not None and not has_id.all():
        with_ids = np.flatnonzero(has_id[np.searchsorted(rows.lines.first, lines.first)])
        ids = lines.take(with_ids).cells(lines.counts[with_ids] - 1, lines.counts[with_ids]).tolist()
        for row, ending in zip(with_ids.tolist(), ids, strict=True):
            written[row] = written[row].removesuffix(ending).rstrip()
    texts = ((file, written[start:stop]) for file, (start, stop) in enumerate(pairwise(lines.file_starts.tolist())))
    found = [(file, own[0]) for file, own in texts if own and _is_rerun(own, scored=scored)]
    others = f", like {counted(len(found) - 1, 'other file')}"
    return [
        f"{rows.sources[file].name} repeats its rows, such as {quote(first)}{others * (len(found) > 1)}. Ultralytics "
        "and others append a second run to the files of the first, and the copies would be false alarms. Clear the "
        "folder and run once."
        for file, first in found[:1]
    ]


def _suspects(lines: Lines) -> Ints:
    """The files in which a later row starts with the same five cells as the first, unless those are words."""
    tops = lines.tops
    third = lines.values_at(2)
    is_alike = third == third[tops].repeat(np.diff(tops, append=len(lines)))
    is_alike[tops] = False
    later = lines.take(np.flatnonzero(is_alike))
    first = lines.take(lines.file_starts[later.file])
    differences = [np.abs(later.values_at(place) - first.values_at(place)) for place in range(5)]
    return np.unique(later.file[~(np.array(differences) > 0).any(axis=0)])


def _is_rerun(texts: list[str], *, scored: bool) -> bool:
    if texts[0] not in texts[1:]:
        return False
    if min(Counter(texts).values()) > 1:
        return True
    # Rows come by falling score, so a run with another threshold starts the same and ends elsewhere.
    again = texts.index(texts[0], 1)
    shared = min(again, len(texts) - again)
    return scored and shared > 1 and texts[:shared] == texts[again : again + shared]
