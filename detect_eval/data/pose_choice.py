"""Decides whether poses are compared, and checks that both sides and the sigmas have the same points."""

from collections.abc import Sequence
from dataclasses import replace
from string import digits

import numpy as np

from detect_eval.data.keypoints import COCO_POSE, CROWDPOSE, KEYPOINTS, plain_names, pose_of, stated
from detect_eval.data.shapes import Pose
from detect_eval.data.table import Table
from detect_eval.errors import InputError, counted, examples, option, quote

_WHOSE = {COCO_POSE.sigmas: "COCO's", CROWDPOSE.sigmas: "CrowdPose's"}
_BOXES = f"compare boxes with {option('geometry', 'box')}"


def are_poses(truth: Table, predictions: Table, sigmas: Sequence[float] | None) -> bool:
    """Where the user has not said: if a prediction has nothing but keypoints, or if no object has anything else."""
    ours, theirs = truth.shapes, predictions.shapes
    if theirs.keypoints is not None and (theirs.has_keypoints & ~theirs.has_area).any():
        return True
    if ours.keypoints is not None and ours.has_keypoints.any() and not ours.has_area.any():
        return True
    return sigmas is not None and not len(predictions)


def idle_sigmas(predictions: Table, form: str) -> InputError:
    why = "boxes are compared" if form == "auto" else f"{option('geometry')} asks for no poses"
    if not predictions.shapes.has_keypoints.any():
        return InputError(f"{option('sigmas')} can have no effect, as {predictions.source} has no keypoints. Drop it.")
    return InputError(
        f"{option('sigmas')} can have no effect, as {why}. Give {option('geometry', KEYPOINTS)}, or drop it."
    )


def choose_pose(truth: Table, predictions: Table, sigmas: Sequence[float] | None) -> Pose:
    sides = truth, predictions
    ours, theirs = _count_of_points(truth, is_truth=True), _count_of_points(predictions, is_truth=False)
    if ours and theirs and ours != theirs:
        raise InputError(
            f"A pose has {counted(ours, 'keypoint')} in {truth.source}, and {theirs:,} in {predictions.source}. Give "
            f"both the same points in the same order, with x, y and v for each, or {_BOXES}."
        )
    count = ours or theirs or len(sigmas or COCO_POSE.sigmas)
    pose = pose_of(sides, count)
    if sigmas is not None:
        if len(sigmas) != count:
            raise InputError(
                f"{option('sigmas')} has {counted(len(sigmas), 'number')}, and a pose in {truth.source} has "
                f"{counted(count, 'keypoint')}. Give one for each."
            )
        return replace(pose, sigmas=tuple(sigmas))
    for side in sides:
        for own in {facts["sigmas"] for facts in side.class_facts.values() if "sigmas" in facts} - {pose.sigmas}:
            if side is truth or not stated([truth], "sigmas", count):
                raise InputError(
                    f"The kpt_oks_sigmas for {side.source} are {quote(own)}, where a number above 0 is needed for "
                    f"each of {counted(count, 'keypoint')}. Correct them, or give {option('sigmas', 'LIST')}."
                )
    if not pose.sigmas:
        raise InputError(
            f"A pose in {truth.source} has {counted(count, 'keypoint')}, and OKS needs to know how far each may stray. "
            f"COCO's sigmas are for its own 17. Give {option('sigmas', 'LIST')}, with one for each between commas: "
            f"COCO's go from 0.025 for an eye to 0.107 for a hip, and Ultralytics would take {1 / count:.4g} for all."
        )
    return pose


def notes_on(truth: Table, pose: Pose, sigmas: Sequence[float] | None) -> tuple[str, ...]:
    whose = "the given" if sigmas else _WHOSE.get(pose.sigmas, "the YAML's")
    unlabelled = int(np.count_nonzero((truth.shapes.labelled_points == 0) & ~truth.is_region))
    notes = {
        f"{whose} sigmas": True,
        "area as 0.53 of the box": np.isnan(truth.area).any(),
        f"ignored {counted(unlabelled, 'object')} without a labelled point": unlabelled,
    }
    return tuple(note for note, holds in notes.items() if holds)


def doubted_names(truth: Table, predictions: Table, pose: Pose) -> tuple[str, ...]:
    """Points are paired by their places, so the same names in another order are another pose."""
    ours = plain_names(pose.names)
    for names in stated([predictions], KEYPOINTS, len(ours)) if stated([truth], KEYPOINTS, len(ours)) else ():
        if (theirs := plain_names(names)) != ours and sorted(theirs) == sorted(ours):
            place = next(place for place, name in enumerate(ours) if name != theirs[place])
            return (
                f"Keypoint {place + 1} is {quote(pose.names[place])} in {truth.source}, and {quote(names[place])} in "
                f"{predictions.source}. Write the points in one order.",
            )
    return ()


def doubted_sigmas(pose: Pose) -> tuple[str, ...]:
    return tuple(
        f"The sigmas are ten times {whose}, whose code divides these numbers by 10, so far too much would match. "
        "Divide them too."
        for known, whose in _WHOSE.items()
        if len(known) == len(pose.sigmas) and np.allclose(np.multiply(known, 10), pose.sigmas)
    )


def doubted_skeleton(truth: Table, predictions: Table, pose: Pose, sigmas: Sequence[float] | None) -> tuple[str, ...]:
    """Other skeletons have 17 points too, such as AP-10K's of animals. Names such as LSho or point3 are no sign."""
    if sigmas or pose.sigmas != COCO_POSE.sigmas or stated([truth, predictions], "sigmas", len(pose.sigmas)):
        return ()
    names, parts = plain_names(pose.names), (name.rpartition("_")[2][:3] for name in COCO_POSE.names)
    if all(map(str.__contains__, names, parts)) or len({name.strip(digits) for name in names}) == 1:
        return ()
    return (
        f"The 17 keypoints of {truth.source} ({examples(pose.names)}) have other names than COCO's, so COCO's sigmas "
        f"may not fit them. Give the data set's own as {option('sigmas', 'LIST')}.",
    )


def _count_of_points(table: Table, *, is_truth: bool) -> int:
    """0 for a side without records. An object may have none, and is then ignored."""
    if table.keypoint_fault is not None:
        raise InputError(table.keypoint_fault)
    counts = table.shapes.point_counts
    if not len(table):
        return 0
    if not counts.any():
        cure = "Put a data.yaml with their kpt_shape beside the rows" if table.format == "yolo" else "Add them"
        raise InputError(f"{table.source} has no keypoints, so poses cannot be compared. {cure}, or {_BOXES}.")
    first = int((counts > 0).argmax())
    for row in np.flatnonzero((counts != counts[first]) & ((counts > 0) | (not is_truth)))[:1]:
        raise InputError(
            f"{table.locate(row)} has {counted(int(counts[row]), 'keypoint')}, and {table.locate(first)} has "
            f"{counts[first]:,}. Give every pose the same points, or score one kind at a time with "
            f"{option('only_classes')}."
        )
    return int(counts[first])
