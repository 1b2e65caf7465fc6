"""Keypoints: what is known of a kind of pose, and the points of records as arrays."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.shapes import Pose
from detect_eval.data.table import Table
from detect_eval.data.values import Converter, letters_of
from detect_eval.errors import quote

KEYPOINTS = "keypoints"
POSE_CAP = 20  # COCO's, on the predictions of a class in an image
# The share of its box that a person covers, as xtcocotools and Ultralytics have it.
_SHARE_OF_THE_BOX = 0.53
# Each record gets room for the longest pose. Beyond this, that must not be mostly padding.
_MOST_PADDING, _FREE_ROOM = 64, 1 << 24


def _both_sides(parts: str) -> tuple[str, ...]:
    return tuple(f"{side}_{part}" for part in parts.split() for side in ("left", "right"))


def _tenths(*sigmas: float) -> tuple[float, ...]:
    """The references divide, which does not always give the float nearest to the decimal."""
    return tuple(sigma / 10 for sigma in sigmas)


_LIMBS = _both_sides("shoulder elbow wrist hip knee ankle")
_LIMB_SIGMAS = _tenths(0.79, 0.79, 0.72, 0.72, 0.62, 0.62, 1.07, 1.07, 0.87, 0.87, 0.89, 0.89)
_BODY = (0, 1), (0, 2), (1, 3), (2, 4), (3, 5), (0, 6), (1, 7), (6, 7), (6, 8), (7, 9), (8, 10), (9, 11)
COCO_POSE = Pose(
    ("nose", *_both_sides("eye ear"), *_LIMBS),
    ((0, 1), (0, 2), (1, 2), (1, 3), (2, 4), (3, 5), (4, 6), *((a + 5, b + 5) for a, b in _BODY)),
    (*_tenths(0.26, 0.25, 0.25, 0.35, 0.35), *_LIMB_SIGMAS),
)
CROWDPOSE = Pose((*_LIMBS, "head", "neck"), (*_BODY, (12, 13), (0, 13), (1, 13)), (*_LIMB_SIGMAS, *_tenths(0.79, 0.79)))


def plain_names(names: Iterable[str]) -> list[str]:
    """So that "Left Eye" is left_eye, and MMPose's top_head is CrowdPose's head."""
    return [letters_of(name).replace("tophead", "head").replace("headtop", "head") for name in names]


def stated(tables: Iterable[Table], fact: str, count: int) -> list[tuple[Any, ...]]:
    """The distinct values of a fact that has an item a point, among the classes that may have so many points."""
    values = (facts.get(fact) for table in tables for facts in table.class_facts.values())
    return list(dict.fromkeys(value for value in values if isinstance(value, tuple) and len(value) == count))


def pose_of(tables: Sequence[Table], count: int) -> Pose:
    """What the tables say of poses of so many points, the first table first. The rest is COCO's or CrowdPose's."""
    names = next((own for own in stated(tables, KEYPOINTS, count) if not all(map(str.isdecimal, own))), ())
    if plain_names(names) == plain_names(CROWDPOSE.names):
        # Its files have COCO's skeleton, which does not fit its points.
        return Pose(names, CROWDPOSE.skeleton, next(iter(stated(tables, "sigmas", count)), CROWDPOSE.sigmas))
    usual = COCO_POSE if count == len(COCO_POSE.names) else Pose(tuple(map(str, range(count))))
    own = (facts for table in tables for facts in table.class_facts.values() if facts.get("skeleton"))
    skeletons: Iterable[Any] = (
        facts["skeleton"] for facts in own if facts.get(KEYPOINTS) in (names, None) or not names
    )
    usual_skeleton = usual.skeleton if not names or plain_names(names) == plain_names(usual.names) else ()
    return Pose(
        names or usual.names,
        next((limbs for limbs in skeletons if max(chain(*limbs)) < count), usual_skeleton),
        next(iter(stated(tables, "sigmas", count)), usual.sigmas),
    )


def pose_areas(table: Table) -> Floats:
    """The areas by which OKS measures distances: as stated, or else a share of the box."""
    if not np.isnan(table.area).any():
        return table.area
    widths, heights = table.shapes.as_boxes().box_sides()
    return np.where(np.isnan(table.area), widths * heights * _SHARE_OF_THE_BOX, table.area)


def with_visibility(points: Floats) -> Floats:
    """From (N, K, 2 or 3). A bare point is unlabelled at 0, 0, and with a negative number, as in Ultralytics."""
    if points.shape[-1] == 3:
        return points
    x, y = points[..., 0], points[..., 1]
    is_labelled = (x >= 0) & (y >= 0) & ((x > 0) | (y > 0))
    return np.stack([x, y, np.where(np.isnan(x), np.nan, 2.0 * is_labelled)], axis=-1)


def keypoints_of(values: Sequence[Any], convert: Converter) -> Floats | None:
    """From a value a record: None, x y v x y v ..., or a list of [x, y, v] or of [x, y]."""
    return as_keypoints(*flattened(values, convert), convert)


def flattened(values: Sequence[Any], convert: Converter) -> tuple[Floats, Ints, Ints]:
    """All the numbers, how many each record has, and how many a point has there, or 0 if its list is flat."""
    problem = "keypoints is {}. Give a list of x, y and v for each point."
    convert.require(values, lambda value: value is None or type(value) is list, problem)
    lists = [value or [] for value in values]
    steps = np.array([len(own[0]) if own and type(own[0]) is list else 0 for own in lists], np.int64)
    for row in np.flatnonzero(steps).tolist():
        if steps[row] not in (2, 3) or any(type(point) is not list or len(point) != steps[row] for point in lists[row]):
            convert.fail(row, problem.replace("{}", quote(lists[row])))
        lists[row] = list(chain.from_iterable(lists[row]))
    numbers, starts = convert.lists(lists, KEYPOINTS)
    return numbers, np.diff(starts), steps


def as_keypoints(numbers: Floats, sizes: Ints, steps: Ints, convert: Converter) -> Floats | None:
    """From what ``flattened`` gives. None if there are no points."""
    if not len(numbers):
        return None
    steps = np.where(steps, steps, 3)
    if sizes.min() == sizes.max() and steps.min() == steps.max() and not sizes[0] % steps[0]:
        return with_visibility(numbers.reshape(len(sizes), -1, steps[0]))
    for row in np.flatnonzero(sizes % steps)[:1]:
        convert.fail(row, f"keypoints has {sizes[row]:,} numbers. Give three for each point: x, y and v.")
    counts = sizes // steps
    if len(counts) * counts.max() > max(_MOST_PADDING * counts.sum(), _FREE_ROOM):
        convert.fail(int(counts.argmax()), f"keypoints has {counts.max():,} points, and most records have far fewer.")
    points = np.full((len(counts), counts.max(), 3), np.nan)
    for step in (2, 3):
        chosen: Bools = steps == step
        is_given = np.arange(counts.max()) < (counts * chosen)[:, None]
        points[is_given] = with_visibility(numbers[np.repeat(chosen, sizes)].reshape(-1, step))
    return points
