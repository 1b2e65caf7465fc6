"""Warnings for shapes that cannot be what was meant: in other units, far outside their image, or there twice."""

import numpy as np

from detect_eval.arrays import Bools, Floats
from detect_eval.data.shapes import MOST_NORMALISED
from detect_eval.data.table import Table
from detect_eval.errors import counted, examples
from detect_eval.geometry.prepared import Prepared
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
    truth = paired.truth, finder.truth_shapes, "truth"
    predictions = paired.predictions, finder.predicted_shapes, "predictions"
    frames = sizes if paired.in_pixels else np.ones_like(sizes)
    return [
        *_look_normalised(*truth, frames, finder.predicted_shapes),
        *_look_normalised(*predictions, frames, finder.truth_shapes),
        *_far_outside(*truth, frames, 0),
        *_far_outside(*predictions, frames, _STRAY_SHARE),
        *_repeats(*truth, "Each is counted, and one find cannot match two. Remove the copies."),
        # A detector's repeats are its own false alarms, unless they come from how its files were written.
        *(_repeats(*predictions, _APPENDED) if paired.predictions.format == "yolo" else []),
    ]


def _look_normalised(table: Table, shapes: Prepared, side: str, sizes: Floats, others: Prepared) -> list[str]:
    envelopes = shapes.solids.envelope
    if not len(table) or envelopes.max() > MOST_NORMALISED or envelopes.min() < 1 - MOST_NORMALISED:
        return []
    has_fractions = (table.shapes.envelopes() % 1).any()
    largest = max(others.solids.envelope.max(initial=0), np.nan_to_num(sizes).max(initial=0))
    if not has_fractions or largest < _FEWEST_PIXELS:
        return []
    return [
        f"No coordinate of the {side} is above {MOST_NORMALISED}, so they look normalised, but {table.source} was "
        f"read as pixels, and the images or the other side reach {largest:g}. Multiply them by the image's width and "
        "height, or write them as YOLO or CSV, which may be normalised."
    ]


def _far_outside(table: Table, shapes: Prepared, side: str, sizes: Floats, tolerated: float) -> list[str]:
    envelopes = shapes.solids.envelope if table.shapes.has_box.all() else table.shapes.envelopes()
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
    columns = table.image, table.label, table.is_region, np.nan_to_num(table.score), *shapes.solids.envelope.T
    # Sorting one hash is far quicker than sorting by every column.
    hashes = shapes.fingerprint.astype(np.uint64)
    for column in columns:
        hashes = (hashes ^ np.add(column, 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    ordered = np.sort(hashes)
    if (ordered[1:] != ordered[:-1]).all():
        return []
    is_copy = np.ones(len(table), bool)
    is_copy[np.unique(hashes, return_index=True)[1]] = False
    return [f"{_found(table, is_copy, side)} duplicated, with the class and the coordinates of another. {cure}"]


def _found(table: Table, chosen: Bools, side: str) -> str:
    count = int(np.count_nonzero(chosen))
    shapes = f"{counted(count, 'shape')} of the {side} (in {examples(table.image_names(chosen))})"
    return f"{shapes} {'is' if count == 1 else 'are'}"
