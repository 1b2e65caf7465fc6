"""Warnings for shapes that cannot be what was meant: far outside their image, or there twice."""

from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats, hashed
from detect_eval.data.outside import described, far_outside, outside_warnings
from detect_eval.data.plan import Paired
from detect_eval.data.table import Table
from detect_eval.data.tracks import has_tracks
from detect_eval.errors import counted, examples
from detect_eval.matching.matcher import Matcher
from detect_eval.similarity.measure import Prepared

_UNEVEN = 2**0.5 / 1000
_LAST_BITS = (1 << 18) - 1
# So few predictions out there are the detector's own false alarms, and no sign of a misreading. So few
# objects are tracks that leave the picture.
_STRAY_SHARE = 0.01
_COUNTED_TWICE = "Each is counted, and one find cannot match two. Remove the copies."
_APPENDED = "Ultralytics appends to a label file that exists, so clear the folder between runs."


class ShapeFaults(NamedTuple):
    """What one side's shapes give away. The marks concatenate over images, so the shapes can be anywhere."""

    far_outside: Bools
    duplicated: Bools
    repaired: Bools
    without_area: Bools


def shape_faults(matcher: Matcher, sizes: Floats) -> tuple[ShapeFaults, ShapeFaults]:
    """Of the truth and of the predictions. ``sizes`` are those of the images, or NaN."""

    def of(table: Table, shapes: Prepared, *, may_repeat: bool, needs_area: bool = True) -> ShapeFaults:
        copies = np.zeros(len(table), bool) if may_repeat else _copies(table, shapes)
        return ShapeFaults(far_outside(table, sizes), copies, shapes.repaired, (shapes.area == 0) & needs_area)

    truth, predictions = matcher.paired.truth, matcher.paired.predictions
    ours, theirs = matcher.finder.truth_shapes, matcher.finder.predicted_shapes
    # A detector's repeats are its own false alarms, unless they come from how its files were written.
    may_repeat, are_poses = predictions.format != "yolo", matcher.paired.pose is not None
    return of(truth, ours, may_repeat=False), of(predictions, theirs, may_repeat=may_repeat, needs_area=not are_poses)


def mix_ups(paired: Paired, ours: ShapeFaults, theirs: ShapeFaults) -> list[str]:
    truth, predictions = paired.truth, paired.predictions
    return [
        *outside_warnings(truth, "the truth", ours.far_outside, _STRAY_SHARE * has_tracks(truth)),
        *outside_warnings(predictions, "the predictions", theirs.far_outside, _STRAY_SHARE),
        *_duplicated(truth, "the truth", ours.duplicated, _COUNTED_TWICE),
        *_duplicated(predictions, "the predictions", theirs.duplicated, _APPENDED),
    ]


def shape_warnings(paired: Paired, ours: ShapeFaults, theirs: ShapeFaults) -> list[str]:
    warnings = []
    for table, found, side in ((paired.truth, ours, "truth"), (paired.predictions, theirs, "predictions")):
        for chosen, message in (
            (found.repaired, "Repaired {} in the {} whose outline crosses itself (in {}). Every lobe is kept."),
            (found.without_area, "Found {} of no area in the {} (in {}): counted, but never matched."),
        ):
            if chosen.any():
                shapes = counted(int(chosen.sum()), "shape")
                warnings.append(message.format(shapes, side, examples(table.image_names(chosen))))
    return warnings


def _copies(table: Table, shapes: Prepared) -> Bools:
    # Few shapes share their image and a corner, which one number shows. Only those are compared in full.
    numbers = shapes.envelopes.numbers
    places = table.image + _UNEVEN * (numbers[:, 0] + _UNEVEN * numbers[:, 1])
    keys = np.bitwise_xor(*places.view(np.uint32).reshape(-1, 2).T)  # half as long, and quicker to sort
    ordered = np.sort(keys)
    is_shared = np.zeros(_LAST_BITS + 1, bool)
    is_shared[ordered[1:][ordered[1:] == ordered[:-1]] & _LAST_BITS] = True
    rows = np.flatnonzero(is_shared[keys & _LAST_BITS])
    facts = table.image[rows], table.label[rows], table.is_region[rows], np.nan_to_num(table.score[rows])
    hashes = hashed(shapes.fingerprint[rows], (*facts, *shapes.corners(rows).T))
    is_copy = np.zeros(len(table), bool)
    is_copy[np.delete(rows, np.unique(hashes, return_index=True)[1])] = True
    return is_copy


def _duplicated(table: Table, side: str, is_copy: Bools, cure: str) -> list[str]:
    if not is_copy.any():
        return []
    return [f"{described(table, is_copy, side)} duplicated, with the class and the coordinates of another. {cure}"]
