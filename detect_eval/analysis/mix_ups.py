"""Warnings for shapes that cannot be what was meant: in other units, far outside their image, or there twice."""

import numpy as np

from detect_eval.arrays import Bools, Floats
from detect_eval.data.shapes import MOST_NORMALISED, corners_of
from detect_eval.data.table import Table
from detect_eval.errors import counted, examples
from detect_eval.geometry.prepared import Prepared, hashed
from detect_eval.kernels.boxes import Boxes, mark_far_outside
from detect_eval.matching.matcher import Matcher

_FEWEST_PIXELS = 8
_PROBED_NUMBERS = 1000
_UNEVEN = 2**0.5 / 1000
_LAST_BITS = (1 << 18) - 1
# Far outside is mostly outside, and also beyond the border by this share of the image.
_OVERSHOOT = 0.1
# So few predictions out there are the detector's own false alarms, and no sign of a misreading.
_STRAY_SHARE = 0.01
_APPENDED = "Ultralytics appends to a label file that exists, so clear the folder between runs."


def mix_ups(matcher: Matcher, sizes: Floats) -> list[str]:
    """``sizes`` are those of the images, or NaN."""
    paired, finder = matcher.paired, matcher.finder
    ours, theirs = finder.truth_shapes, finder.predicted_shapes
    return [
        *misplaced(paired.truth, "the truth", sizes, other_side=theirs),
        *misplaced(paired.predictions, "the predictions", sizes, ours, _STRAY_SHARE),
        *_repeats(
            paired.truth, ours, "the truth", "Each is counted, and one find cannot match two. Remove the copies."
        ),
        # A detector's repeats are its own false alarms, unless they come from how its files were written.
        *(
            _repeats(paired.predictions, theirs, "the predictions", _APPENDED)
            if paired.predictions.format == "yolo"
            else []
        ),
    ]


def misplaced(
    table: Table, side: str, sizes: Floats, other_side: Prepared | None = None, tolerated: float = 0
) -> list[str]:
    """``tolerated`` is the share that may be far outside."""
    if table.normalised:
        return _far_outside(table, side, np.ones_like(sizes), tolerated)
    return [*_look_normalised(table, side, sizes, other_side), *_far_outside(table, side, sizes, tolerated)]


def _look_normalised(table: Table, side: str, sizes: Floats, other_side: Prepared | None) -> list[str]:
    shapes = table.shapes
    written = shapes.boxes.ravel(), shapes.outlines.vertices.ravel()
    # The first few nearly always settle it.
    parts = (numbers[:end] for end in (_PROBED_NUMBERS, None) for numbers in written)
    if shapes.masks is not None or any((np.abs(numbers) > MOST_NORMALISED).any() for numbers in parts):
        return []
    reach = 0 if other_side is None else corners_of(other_side.envelopes).max(initial=0)
    largest = max(reach, np.nan_to_num(sizes).max(initial=0))
    if largest < _FEWEST_PIXELS:
        return []
    if not any((numbers % 1 > 0).any() for numbers in written):
        return []
    return [
        f"No coordinate of {side} is above {MOST_NORMALISED}, so they look normalised, but {table.source} was read as "
        f"pixels, and the images or the other side reach {largest:g}. Multiply them by the image's width and height, "
        "or write them as YOLO or CSV, which may be normalised."
    ]


def _far_outside(table: Table, side: str, sizes: Floats, tolerated: float) -> list[str]:
    beyond = np.empty(len(table), bool)
    mark_far_outside.for_work(2 * len(table))(table.shapes.around(), table.image, sizes, _OVERSHOOT, beyond)
    if np.count_nonzero(beyond) <= tolerated * len(table):
        return []
    return [
        f"{_found(table, beyond, side)} far outside the image. Check the order of a box's numbers (--box-format), "
        "the stated width and height, and whether the images were resized or rotated."
    ]


def _repeats(table: Table, shapes: Prepared, side: str, cure: str) -> list[str]:
    # Few shapes share their image and a corner, which one number shows. Only those are compared in full.
    numbers, is_xywh = shapes.envelopes
    places = table.image + _UNEVEN * (numbers[:, 0] + _UNEVEN * numbers[:, 1])
    keys = np.bitwise_xor(*places.view(np.uint32).reshape(-1, 2).T)  # half as long, and quicker to sort
    ordered = np.sort(keys)
    is_shared = np.zeros(_LAST_BITS + 1, bool)
    is_shared[ordered[1:][ordered[1:] == ordered[:-1]] & _LAST_BITS] = True
    rows = np.flatnonzero(is_shared[keys & _LAST_BITS])
    facts = table.image[rows], table.label[rows], table.is_region[rows], np.nan_to_num(table.score[rows])
    hashes = hashed(shapes.fingerprint[rows], (*facts, *corners_of(Boxes(numbers[rows], is_xywh[rows])).T))
    is_copy = np.zeros(len(table), bool)
    is_copy[np.delete(rows, np.unique(hashes, return_index=True)[1])] = True
    if not is_copy.any():
        return []
    return [f"{_found(table, is_copy, side)} duplicated, with the class and the coordinates of another. {cure}"]


def _found(table: Table, chosen: Bools, side: str) -> str:
    count = int(np.count_nonzero(chosen))
    shapes = f"{counted(count, 'shape')} of {side} (in {examples(table.image_names(chosen))})"
    return f"{shapes} {'is' if count == 1 else 'are'}"
