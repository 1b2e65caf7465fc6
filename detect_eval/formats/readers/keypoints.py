"""Keypoints in JSON records, as COCO and the native format have them."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data.keypoints import KEYPOINTS, as_keypoints, flattened
from detect_eval.data.table import Table
from detect_eval.errors import InputError
from detect_eval.formats.parsing.records import Records
from detect_eval.formats.scanning.records import ScannedRecords
from detect_eval.formats.scanning.schema import Field, Unscannable
from detect_eval.kernels.scanner.values import ABSENT, OF_NUMBERS

_COUNT = "num_keypoints"
POSE_FIELDS = Field.lists(KEYPOINTS), Field.token(_COUNT)
_MOST_VISIBILITY, _PROBED_NUMBERS = 2, 30_000


def with_keypoints(table: Table, records: Records) -> Table:
    """Its attributes must be without them. Faulty ones stay an attribute, unless a record has no other shape."""
    if not records.has(KEYPOINTS):
        return table
    try:
        numbers, sizes, steps = listed_points(records)
        is_bare = not steps.any() and _are_pairs(numbers, sizes, _counts_of_names(table), records)
        keypoints = as_keypoints(numbers, sizes, steps + 2 * is_bare, records.convert)
        stated = None
        if records.has(_COUNT) and keypoints is not None:
            values, places = records.encoded(_COUNT)
            stated = records.convert.numbers(values, _COUNT)[places]
    except InputError as error:
        if not table.shapes.has_area.all():
            raise
        attributes = {**table.attributes, KEYPOINTS: np.fromiter(records.column(KEYPOINTS), object, len(records))}
        return replace(table, attributes=attributes, keypoint_fault=error.message).noting(
            f"keypoints left out: {error.message}"
        )
    table = replace(table, shapes=replace(table.shapes, keypoints=keypoints, num_keypoints=stated))
    return table.noting(*["keypoints as x and y alone"] * is_bare)


def pose_facts(names: Any, skeleton: Any) -> dict[str, object]:
    """From those fields of a COCO category. They only label and draw, so what is amiss in them is passed over."""
    if type(names) is not list or not names or not all(type(name) in (str, int) for name in names):
        return {}
    facts: dict[str, object] = {KEYPOINTS: tuple(str(name).strip() for name in names)}
    if type(skeleton) is not list or not all(type(limb) is list and len(limb) == 2 for limb in skeleton):
        return facts
    ends = [end for limb in skeleton for end in limb]
    # COCO counts from 1, and some tools from 0.
    first = int(0 not in ends)
    if ends and all(type(end) is int and 0 <= end - first < len(names) for end in ends):
        facts["skeleton"] = tuple((a - first, b - first) for a, b in skeleton)
    return facts


def _counts_of_names(table: Table) -> set[int]:
    named = (facts.get(KEYPOINTS) for facts in table.class_facts.values())
    return {len(names) for names in named if isinstance(names, tuple)}


def _are_pairs(numbers: Floats, sizes: Ints, named: Collection[int], records: Records) -> bool:
    """Whether flat lists lack every third number, as those of Ultralytics do under a kpt_shape of two."""
    size = int(sizes.max(initial=0))
    if not size or size % 2 or not np.isin(sizes, (0, size)).all():
        return False
    if named or size % 3:
        return size // 2 in named or not named
    is_ultralytics = all(map(records.has, ("file_name", "bbox", "score")))
    return is_ultralytics and float(np.median(numbers[2:_PROBED_NUMBERS:3])) > _MOST_VISIBILITY


def listed_points(records: Records) -> tuple[Floats, Ints, Ints]:
    """As ``flattened`` gives them."""
    if not isinstance(records, ScannedRecords):
        return flattened(records.column(KEYPOINTS), records.convert)
    lists = records.lists(KEYPOINTS)
    step = int(lists.lengths[0]) if len(lists.lengths) else 0
    are_points = not len(lists.lengths) or (step in (2, 3) and (lists.lengths == step).all())
    if not (are_points and ((lists.form == OF_NUMBERS) | (lists.form == ABSENT)).all()):
        raise Unscannable
    return lists.numbers, lists.size, step * (lists.inner > 0)
