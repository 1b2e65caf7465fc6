"""Tries other readings of the boxes and of the class ids on a few images, and warns if one finds far more objects."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.plan import Paired, Plan
from detect_eval.data.refs import Ref
from detect_eval.data.settings import BOX_FORMATS
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import IN_MEMORY, Table
from detect_eval.matching.overlaps import OverlapFinder, greatest

MOST_IMAGES = 200
# These bound the work, which a wrong reading can make quadratic.
_MOST_PREDICTIONS, _MOST_OBJECTS_AN_IMAGE = 4000, 30
_TAUS = np.array([0.5, 0.75])
_FEWEST_GAINED, _LEAST_SHARE_GAINED = 2, 0.1
# On fewer objects a detector may well get most classes wrong.
_FEWEST_TO_DOUBT_CLASSES = 10

# A side under another reading, what that reading is, and the cure.
_Reread = tuple[Table, str, str]


class _Trial(NamedTuple):
    truth: Table
    predictions: Table
    what: str
    cure: str


def images_to_try(paired: Paired) -> Ints:
    """Some of those with shapes on both sides, spread evenly."""
    truth, predictions = paired.truth, paired.predictions
    held = np.zeros((2, len(truth.images)), bool)
    held[0][predictions.image] = held[1][truth.image[~truth.is_region]] = True
    images = np.flatnonzero(held.all(axis=0))
    most = min(MOST_IMAGES, max(_MOST_PREDICTIONS * len(images) // max(len(predictions), 1), 1))
    return images[np.linspace(0, len(images) - 1, min(most, len(images))).astype(np.int64)]


def misreadings(plan: Plan, truth: Table, predictions: Table) -> list[str]:
    """The tables hold the images to try."""
    if not len(predictions):
        return []
    truth = _thinned(truth.where(~truth.is_region))
    found = _found(truth, predictions)
    # Far more is at least twice as many, at either threshold.
    enough = np.maximum(2 * found, found + max(_FEWEST_GAINED, _LEAST_SHARE_GAINED * len(truth)))
    if (enough > len(truth)).all():
        return []

    for trials in (_exact_trials(plan, truth, predictions), _without_classes(plan, truth, predictions)):
        outcomes = [(_found(trial.truth, trial.predictions), trial) for trial in trials]
        if better := [(counts, trial) for counts, trial in outcomes if (counts >= enough).any()]:
            best, trial = max(better, key=lambda outcome: int(outcome[0].sum()))
            tau = int((best >= enough).argmax())
            return [
                f"The score would be far higher with {trial.what}: of {len(truth):,} objects tried, {best[tau]:,} "
                f"would be found at IoU {_TAUS[tau]:g}, and {found[tau]:,} are now. {trial.cure}"
            ]
    return []


def _exact_trials(plan: Plan, truth: Table, predictions: Table) -> Iterator[_Trial]:
    """Those whose cure is known."""
    of_truth = _labels_by_id(plan, plan.classes.of_truth, plan.settings.gt_classes)
    of_predictions = _labels_by_id(plan, plan.classes.of_predictions, plan.settings.pred_classes)
    for table, what, cure in (
        *_boxes(predictions, truth, "--pred-"),
        *_moved(predictions, of_predictions, of_truth, "--pred-"),
    ):
        yield _Trial(truth, table, f"the predictions' {what}", cure)
    for table, what, cure in (*_boxes(truth, predictions, "--gt-"), *_moved(truth, of_truth, of_predictions, "--gt-")):
        yield _Trial(table, predictions, f"the truth's {what}", cure)


def _without_classes(plan: Plan, truth: Table, predictions: Table) -> Iterator[_Trial]:
    """Bare ids pair with whatever the other side has under them, and it may order its classes differently."""
    for classes, flag in ((plan.classes.of_predictions, "--pred-classes"), (plan.classes.of_truth, "--gt-classes")):
        if any(ref.name is None for ref in classes) and len(truth) >= _FEWEST_TO_DOUBT_CLASSES:
            sides = [replace(table, label=np.zeros(len(table), np.int64)) for table in (truth, predictions)]
            cure = f"If the two sides number their classes in another order, name the ids with {flag} FILE."
            yield _Trial(sides[0], sides[1], "the classes ignored", cure)
            return


def _thinned(truth: Table) -> Table:
    # By their place, as the order of a file must not change a warning.
    order = np.lexsort((truth.label, *truth.shapes.envelopes().T, truth.image))
    starts = ragged.starts_of(np.bincount(truth.image, minlength=len(truth.images)))
    steps = (np.diff(starts) + _MOST_OBJECTS_AN_IMAGE - 1) // _MOST_OBJECTS_AN_IMAGE
    image = truth.image[order]
    return truth.take(order[(np.arange(len(order)) - starts[image]) % steps[image] == 0])


def _found(truth: Table, predictions: Table) -> Ints:
    """How many objects some prediction of their class overlaps by each threshold. Boxes stand in for other shapes."""
    truth, predictions = (replace(table, shapes=table.shapes.as_boxes(), text=None) for table in (truth, predictions))
    overlaps = OverlapFinder(Paired(truth, predictions)).against(predictions.image)
    best = greatest(overlaps.truth, overlaps.overlap, len(truth))
    counts: Ints = np.count_nonzero(best[:, None] >= _TAUS, axis=0)
    return counts


def _boxes(table: Table, other_side: Table, flag_prefix: str) -> Iterator[_Reread]:
    """The side with its numbers read in each other order."""
    if not table.shapes.has_box.all():
        return
    layout = table.layout
    read_as = layout.box_format or ("xywh" if table.shapes.is_xywh.all() else "xyxy")
    numbers = table.shapes.boxes.copy() if table.shapes.is_xywh.all() else table.shapes.envelopes()
    if read_as == "cxcywh":
        numbers[:, :2] += numbers[:, 2:] / 2

    for other in (name for name in BOX_FORMATS if name != read_as):
        cure = _box_cure(table, other_side, flag_prefix, other) or f"Write them as {read_as}."
        yield _with_boxes(table, numbers, other), f"boxes read as {other}, not {read_as}", cure

    # Normalised numbers change places before they are scaled.
    was_scaled = layout.was_normalised
    scale = np.tile(table.images.sizes[table.image], 2) if was_scaled else np.ones_like(numbers)
    written = numbers / scale
    swapped = written[:, [1, 0, 3, 2]]
    yield _with_boxes(table, swapped * scale, read_as), "x and y swapped", "Write x before y."
    if layout.score_place == "last":
        cure = f"Give {flag_prefix}format text --box-format cxcywh."
        moved = np.column_stack([written[:, 1:], table.score])
        yield _with_boxes(table, moved * scale, read_as), "score read as the second column", cure
    elif layout.score_place == "second":
        cure = f"Give {flag_prefix}format yolo." if was_scaled or table.normalised else "Move it to the second place."
        moved = np.column_stack([table.score, written[:, :3]])
        yield _with_boxes(table, moved * scale, read_as), "score read as the last column", cure


def _box_cure(table: Table, other_side: Table, flag_prefix: str, box_format: str) -> str | None:
    """None where no flag can say it."""
    if table.format == IN_MEMORY:
        return f'Give box_format="{box_format}", or Detections.from_boxes(boxes, "{box_format}").'
    if table.format not in ("text", "yolo") and box_format not in table.layout.open_to:
        return None
    changes_both = other_side.format == "text" or box_format in other_side.layout.open_to
    flags = f"--box-format {box_format}"
    if table.format == "yolo":
        flags = f"{'--' if changes_both else flag_prefix}format yolo {flags}"
    if not changes_both:
        return f"Give {flags}."
    return f"The flag would change both sides, so first run: detect-eval convert {table.source} fixed.csv {flags}"


def _with_boxes(table: Table, numbers: Floats, box_format: str) -> Table:
    shapes = Shapes.in_format(numbers, box_format)
    shapes.boxes[np.minimum(*shapes.box_sides()) < 0] = 0
    return replace(table, shapes=shapes)


def _labels_by_id(plan: Plan, paired: Mapping[Ref, int], names: Mapping[str, str] | None) -> dict[int, int]:
    """The class that each of a side's whole ids stands for."""
    places = {name: label for label, name in enumerate(plan.classes.names)}
    renamed = plan.settings.class_map or {}
    named = {key: places.get(renamed.get(name, name)) for key, name in (names or {}).items()}
    labels = named | {str(ref.id): label for ref, label in paired.items()}
    return {int(key): label for key, label in labels.items() if key.isdecimal() and label is not None}


def _moved(table: Table, ours: dict[int, int], theirs: dict[int, int], flag_prefix: str) -> Iterator[_Reread]:
    """The side with every class id one higher, and one lower."""
    if not ours:
        return
    # Bare ids pair through the other side's.
    known = theirs | ours if all(theirs.get(number, label) == label for number, label in ours.items()) else ours
    for step, way in ((-1, "lower"), (1, "higher")):
        # An id that leads nowhere gets a label that no class has.
        labels = np.full(len(table.classes) + 1, len(table.classes))
        labels[list(ours.values())] = [known.get(number + step, len(table.classes)) for number in ours]
        cure = (
            f"One side counts its class ids from 0 and the other from 1. Give {flag_prefix}classes FILE: one name a "
            'line for ids from 0, or a JSON object such as {"1": "cat"} for others.'
        )
        yield replace(table, label=labels[table.label]), f"class ids one {way}", cure
