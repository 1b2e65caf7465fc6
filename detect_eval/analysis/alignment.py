"""Lines up several runs on one truth: their images, and the objects that only one finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from detect_eval.analysis.changes import Changes
from detect_eval.analysis.located import Located, located, texts_at
from detect_eval.analysis.snapshot import Snapshot
from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.errors import InputError, examples, option, quote


@dataclass(frozen=True)
class Find(Located):
    """An object that one run finds and no other does, with its IoU in that run and the best of the others."""

    iou: float
    other_iou: float
    text: str | None  # that it bears


@dataclass(frozen=True)
class Alignment:
    images: int  # of all runs together, as a run can bring background images of its own
    own_images: Mapping[str, Ints]  # the place of each run's images among them
    own_objects: Mapping[str, Ints]  # the row that each run has for each object
    found: Mapping[str, Bools]  # whether it finds that
    found_alone: Mapping[str, tuple[Find, ...]]
    snapshots: Mapping[str, Snapshot]


def align(runs: Mapping[str, Snapshot]) -> Alignment:
    (reference, first), *_ = runs.items()
    found, ious, keys, objects = [], [], {}, {}
    for name, run in runs.items():
        changes = Changes(run, first)
        if changes.truth:
            raise InputError(
                f"{quote(name)} and {quote(reference)} were judged on different truth, in "
                f"{examples(change.image for change in changes.truth)}. Evaluate every run on the same labels, "
                f"and where a run lacks images, with {option('missing_images', 'miss')}."
            )
        objects[name] = changes.earlier
        found.append(run.decisions.found[changes.earlier])
        ious.append(run.outcomes.objects.iou[changes.earlier])
        shared = zip(run.images, changes.later_image.tolist(), strict=True)
        keys[name] = [own if image < 0 else first.images[image] for own, image in shared]

    places = {key: place for place, key in enumerate(sorted({key for own in keys.values() for key in own}))}
    alone = np.array(found) & (np.sum(found, axis=0) == 1)
    return Alignment(
        len(places),
        {name: np.array([places[key] for key in own], np.int64) for name, own in keys.items()},
        objects,
        dict(zip(runs, found, strict=True)),
        {name: _finds(first, np.flatnonzero(alone[run]), ious, run) for run, name in enumerate(runs)},
        runs,
    )


def _finds(truth: Snapshot, rows: Ints, ious: Sequence[Floats], run: int) -> tuple[Find, ...]:
    objects, of_rows = truth.outcomes.objects, np.array([column[rows] for column in ious])
    best_other = np.delete(of_rows, run, axis=0).max(axis=0)
    columns = objects.image[rows], objects.label[rows], truth.places[rows], of_rows[run], best_other
    return tuple(located(Find, truth, *columns, texts_at(truth, rows, of_objects=True)))
