"""YOLO: labels/STEM.txt, and data.yaml with the names."""

from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from detect_eval.data.keypoints import pose_of, stated
from detect_eval.data.refs import Refs
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Table
from detect_eval.errors import InputError, counted, option
from detect_eval.formats.image_lists import LABELS
from detect_eval.formats.own_outputs import head_of
from detect_eval.formats.readers.yolo import FARTHEST
from detect_eval.formats.writers.fitting import Holds
from detect_eval.formats.writers.output import Output, by_image, file_stems, poses_of, three_or_more

SETTINGS = "data.yaml"
_SETTINGS_START = "train: images\nval: images\n"

HOLDS = Holds(
    rings=True,
    keypoints=True,
    ignore=False,
    some_scores=False,
    no_class=False,
    class_indices=True,
    sizes=False,
    class_facts=("keypoints", "sigmas"),
    units=("normalised",),
)


def write(table: Table) -> Output:
    import yaml

    shapes = table.normalised_shapes()
    stems, losses = file_stems(table.images.names)
    losses += _outside(table, shapes)
    indices, names = _indices(table)
    scores = table.score[:, None].tolist() if table.has_scores else [[]] * len(table)
    rows = [
        " ".join(map(repr, (indices[label], *numbers, *score))) + "\n"
        for label, numbers, score in zip(table.label, _coordinates(shapes), scores, strict=True)
    ]
    files = {f"{LABELS}/{stem}.txt": "".join(found) for stem, found in zip(stems, by_image(table, rows), strict=True)}
    classes, poses = {"nc": len(names), "names": names} if names else {}, _pose_settings(table, indices)
    if classes or poses:
        # Lists of numbers stand on one line, as in Ultralytics' own files.
        parts = (
            yaml.safe_dump(own, allow_unicode=True, sort_keys=False, default_flow_style=style)
            for own, style in ((classes, False), (poses, None))
            if own
        )
        files[SETTINGS] = _SETTINGS_START + "".join(parts)
    if max(names, default=-1) >= len(names):
        losses.append("The class ids have gaps, or do not start at 0. To train on them, name every id from 0.")
    by_id = {str(index): name for index, name in names.items()}
    are_kept = [ref.id for ref in table.classes if ref.id is not None] in ([], indices)
    if not are_kept:
        losses.append(
            "yolo counts its classes from 0, so they have new ids, in the order of the old. For the same ids in "
            f"splits that list other classes, give {option('load.classes', 'FILE')}."
        )
    if any(ref.id is None for ref in table.classes):
        return Output(files, losses, by_id, "made up")
    return Output(files, losses, by_id, "kept" if are_kept else "renumbered")


def is_our_settings(path: Path) -> bool:
    return head_of(path).startswith(tuple(f"{_SETTINGS_START}{key}: ".encode() for key in ("nc", "kpt_shape")))


def _pose_settings(table: Table, indices: list[int]) -> dict[str, Any]:
    if table.shapes.keypoints is None:
        return {}
    count, facts = table.shapes.keypoints.shape[1], (table.class_facts.get(ref, {}) for ref in table.classes)
    named: dict[int, Any] = {index: own.get("keypoints") for index, own in zip(indices, facts, strict=True)}
    names = {index: list(own) for index, own in sorted(named.items()) if own and len(own) == count}
    sigmas = list(pose_of([table], count).sigmas) if stated([table], "sigmas", count) else []
    return {
        key: own for key, own in (("kpt_shape", [count, 3]), ("kpt_names", names), ("kpt_oks_sigmas", sigmas)) if own
    }


def _indices(table: Table) -> tuple[list[int], dict[int, str]]:
    """Each class's index, and the names. A model's ids are kept, and so are those that have no name to go by."""
    ids = [ref.id for ref in table.classes if isinstance(ref.id, int) and ref.id >= 0]
    if len(set(ids)) == len(table.classes):
        if all(ref.name is None for ref in table.classes):
            return ids, {}
        if table.layout.first_class_id == 0:
            return ids, dict(sorted(zip(ids, (ref.text for ref in table.classes), strict=True)))
    keys = list(zip(Refs.of(table.classes).id_ranks().tolist(), (ref.text for ref in table.classes), strict=True))
    order = sorted(range(len(keys)), key=keys.__getitem__)
    indices: list[int] = np.argsort(order).tolist()
    # Where the file's maker counts a model's classes from 1, its class 0 is none of them.
    spare = int(table.layout.first_class_id == 1 and table.classes[order[0]].id == 0 and order[0] not in table.label)
    return [index - spare for index in indices], {index: keys[label][1] for index, label in enumerate(order[spare:])}


def _coordinates(shapes: Shapes) -> list[list[float]]:
    """Ultralytics takes boxes, with or without keypoints, or else outlines."""
    if shapes.has_outline.any():
        outlines = shapes.as_outlines()
        return [three_or_more(outlines.rings(row)[0]).ravel().tolist() for row in range(len(shapes))]
    sides = np.stack(shapes.box_sides(), axis=1)
    boxes: list[list[float]] = np.hstack([shapes.boxes[:, :2] + sides / 2, sides]).tolist()
    return [[*box, *chain.from_iterable(points)] for box, points in zip(boxes, poses_of(shapes), strict=True)]


def _outside(table: Table, shapes: Shapes) -> list[str]:
    reach = np.abs(shapes.envelopes() - 0.5).max(axis=1)
    for row in np.flatnonzero(2 * reach > FARTHEST)[:1]:
        raise InputError(f"{table.locate(row)} is too far outside its image for yolo. Correct it, or the image's size.")
    count = int(np.count_nonzero(np.fmax(reach, np.abs(shapes.extents - 0.5).max(axis=1)) > 0.51))
    warning = f"yolo's coordinates go from 0 to 1: {counted(count, 'shape')} beyond that written unclipped."
    return [warning] if count else []
