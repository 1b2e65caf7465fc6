"""Tells whether records are copies of each other."""

import json

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data.ordering import grouped
from detect_eval.data.table import NO_CLASS, Table


def doubted_appending(table: Table) -> list[str]:
    """A list of records that starts anew and repeats itself. A detector's own duplicates stand side by side."""
    columns = [table.image, table.label, table.score, *table.shapes.boxes.T]
    for times in (times for times in (2, 3, 4, 5) if len(table) % times == 0 and len(table) > times):
        count = len(table) // times
        # The first two records nearly always settle it.
        pairs = ((column[:rows], column[count:][:rows]) for rows in (2, len(table) - count) for column in columns)
        if all(np.array_equal(*pair, equal_nan=True) for pair in pairs) and _are_varied(table, count):
            return [
                f"{table.source} holds the same {count:,} records {times} times, as when a run is appended to an "
                "older one. The copies would be false alarms. Remove the file, and run once."
            ]
    return []


def _are_varied(table: Table, count: int) -> bool:
    firsts = signatures(table, np.array([0, 1, count]))
    return firsts[0] == firsts[2] != firsts[1]


def contents_of(table: Table, images: Ints) -> list[bytes]:
    """A hash of each image's records, in any order."""
    from hashlib import sha256

    order, starts = grouped(table.image, len(table.images))
    records = (signatures(table, order[starts[image] : starts[image + 1]]) for image in images.tolist())
    return [sha256("".join(sorted(texts)).encode()).digest() for texts in records]


def signatures(table: Table, rows: Ints) -> list[str]:
    return [_signature(table, row) for row in rows.tolist()]


def _signature(table: Table, row: int) -> str:
    label, masks = table.label[row], table.shapes.masks
    return json.dumps(
        [
            None if label == NO_CLASS else table.classes[label].text,
            [getattr(table, name)[row].item() for name in ("score", "ignore", "crowd", "area")],
            table.shapes.boxes[row].tolist(),
            bool(table.shapes.is_xywh[row]),
            [ring.tolist() for ring in table.shapes.outlines.rings(row)],
            masks.stretches(row).tolist() if masks and masks.present[row] else None,
            [None if column is None else column[row].tolist() for column in (table.shapes.keypoints, table.track)],
            {key: column[row] for key, column in table.attributes.items() if column[row] is not None},
        ],
        sort_keys=True,
    )
