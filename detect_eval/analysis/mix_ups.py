"""Warnings for shapes that cannot be what was meant: in other units, far outside their image, or there twice."""

import numpy as np

from detect_eval.arrays import Bools, Floats
from detect_eval.data.shapes import MOST_NORMALISED, corners_of
from detect_eval.data.table import Table
from detect_eval.errors import counted, examples
from detect_eval.geometry.prepared import Prepared, hashed
from detect_eval.matching.matcher import Matcher

_FEWEST_PIXELS = 8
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
        *misplaced(paired.truth, "the truth", sizes, reach=corners_of(theirs.envelopes).max(initial=0)),
        *misplaced(
            paired.predictions, "the predictions", sizes, corners_of(ours.envelopes).max(initial=0), _STRAY_SHARE
        ),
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


def misplaced(table: Table, side: str, sizes: Floats, reach: float = 0, tolerated: float = 0) -> list[str]:
    """``reach`` is the other side's largest coordinate, and ``tolerated`` the share that may be far outside."""
    if table.normalised:
        return _far_outside(table, side, np.ones_like(sizes), tolerated)
    largest = max(reach, np.nan_to_num(sizes).max(initial=0))
    return [*_look_normalised(table, side, largest), *_far_outside(table, side, sizes, tolerated)]


def _look_normalised(table: Table, side: str, largest: float) -> list[str]:
    shapes = table.shapes
    if largest < _FEWEST_PIXELS or shapes.masks is not None:
        return []
    written = shapes.boxes.ravel(), shapes.outlines.vertices.ravel()
    if any((np.abs(numbers) > MOST_NORMALISED).any() for numbers in written):
        return []
    if not any((numbers % 1 > 0).any() for numbers in written):
        return []
    return [
        f"No coordinate of {side} is above {MOST_NORMALISED}, so they look normalised, but {table.source} was read as "
        f"pixels, and the images or the other side reach {largest:g}. Multiply them by the image's width and height, "
        "or write them as YOLO or CSV, which may be normalised."
    ]


def _far_outside(table: Table, side: str, sizes: Floats, tolerated: float) -> list[str]:
    envelopes = table.shapes.envelopes()
    margins = _OVERSHOOT * sizes
    beyond = np.zeros(len(table), bool)
    for axis in (0, 1):
        margin, side_length = margins[table.image, axis], sizes[table.image, axis]
        beyond |= (envelopes[:, axis] < -margin) | (envelopes[:, axis + 2] > side_length + margin)
    rows = np.flatnonzero(beyond)
    low, high, frame = envelopes[rows, :2], envelopes[rows, 2:], sizes[table.image[rows]]
    inside = (np.clip(high, 0, frame) - np.clip(low, 0, frame)).prod(axis=1)
    beyond[rows] = 2 * inside <= (high - low).prod(axis=1)
    if np.count_nonzero(beyond) <= tolerated * len(table):
        return []
    return [
        f"{_found(table, beyond, side)} far outside the image. Check the order of a box's numbers (--box-format), "
        "the stated width and height, and whether the images were resized or rotated."
    ]


def _repeats(table: Table, shapes: Prepared, side: str, cure: str) -> list[str]:
    columns = table.image, table.label, table.is_region, np.nan_to_num(table.score), *corners_of(shapes.envelopes).T
    # Sorting one hash is far quicker than sorting by every column.
    hashes = hashed(shapes.fingerprint, columns)
    ordered = np.sort(hashes)
    if (ordered[1:] != ordered[:-1]).all():
        return []
    is_copy = np.ones(len(table), bool)
    is_copy[np.unique(hashes, return_index=True)[1]] = False
    return [f"{_found(table, is_copy, side)} duplicated, with the class and the coordinates of another. {cure}"]


def _found(table: Table, chosen: Bools, side: str) -> str:
    count = int(np.count_nonzero(chosen))
    shapes = f"{counted(count, 'shape')} of {side} (in {examples(table.image_names(chosen))})"
    return f"{shapes} {'is' if count == 1 else 'are'}"
