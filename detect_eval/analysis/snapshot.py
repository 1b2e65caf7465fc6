"""What one run did with each object and prediction, in a form that can be set against another run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import add

import numpy as np

from detect_eval.analysis.identity import checked_fingerprints, fingerprints, object_ids, portable_names
from detect_eval.arrays import Bools, Floats, Ints, Objects, no_numbers, rounded_down
from detect_eval.data.refs import objects_of
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import NO_CLASS
from detect_eval.data.texts import has_texts, text_key
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.matching.outcomes import Decisions, Outcomes
from detect_eval.metrics.counts import count
from detect_eval.metrics.metric import matched, nested, once
from detect_eval.metrics.reading import reads
from detect_eval.metrics.section import flattened
from detect_eval.metrics.sweep import sweep_of

IOU_DECIMALS = 4


@dataclass(frozen=True)
class Readings:
    """Empty where there is none."""

    expected: Objects  # of the objects
    is_read: Bools  # right, however loosely the prediction fits
    read: Objects  # what was read on each, or None where no prediction is on it; a baseline keeps none
    predicted: Objects  # of the predictions


@dataclass(frozen=True)
class Snapshot:
    """In ``outcomes`` a partner is a row, a label can be NO_CLASS, and IoUs are rounded down."""

    images: Sequence[str]
    fingerprints: Sequence[str | None]  # None for an image that only the predictions have
    classes: Sequence[str]
    by_class: bool  # if not, the objects' classes are only there to be shown
    by_outline: bool  # whether objects that also have a box were scored by their outline or mask
    ids: Ints  # of the objects
    places: Floats  # of the objects, as xyxy
    shapes: Shapes  # of the predictions
    outcomes: Outcomes
    decisions: Decisions
    sweep_iou: Floats  # of the predictions; under another rule it can differ from their IoU
    sizes: Floats | None = None  # of the images, if the shapes are in their pixels; a baseline keeps none
    texts: Readings | None = None  # if the truth has any
    by_text: bool = False  # the places and the shapes then only stand in for the texts

    @cached_property
    def decimals(self) -> int:
        """Those worth keeping in a coordinate: two for pixels, and more for smaller units."""
        longest = float((self.places[:, 2:] - self.places[:, :2]).max(initial=0))
        return min(max(3 - math.floor(math.log10(longest)), 2), 15) if longest else 2

    @property
    def has_scores(self) -> bool:
        scores = self.outcomes.predictions.score
        return len(scores) > 0 and not np.isnan(scores).any()

    @cached_property
    def image_ranks(self) -> Ints:
        """The place of each image in the order of their names."""
        return np.argsort(np.argsort(objects_of(self.images), kind="stable"))

    def figures(self, images: Bools) -> dict[str, float]:
        """The counts and the sweep's areas, of these images alone."""
        objects, predictions, decisions = self.outcomes.objects, self.outcomes.predictions, self.decisions
        ours, theirs = images[objects.image], images[predictions.image]
        within = Decisions(
            decisions.found & ours, decisions.missed & ours, decisions.correct & theirs, decisions.false_alarm & theirs
        )
        counts = count(self.outcomes, within, self.classes if self.by_class else ())
        totals = int(theirs.sum()), int((ours & ~objects.ignored).sum())
        sweep = sweep_of(self.sweep_iou[theirs], predictions.cover[theirs], *totals)
        return flattened(counts.to_dict() | {"sweep": sweep.to_dict()})


@once
def ids_of(run: Evaluation) -> Ints:
    """Objects are known by the truth as it was read, since pairing changes it with the predictions."""
    if run.uncut is not run:
        return ids_of(run.uncut)
    return _ids(run, by_text=run.plan.shapes.by_text, are_poses=bool(run.paired.pose))


def _ids(run: Evaluation, *, by_text: bool, are_poses: bool) -> Ints:
    settings, truth, key = run.plan.settings, run.given_truth, run.plan.settings.match_attribute
    if by_text:  # so those with one text are copies, wherever they are
        nowhere = Shapes.from_boxes(np.zeros((len(truth), 4)))
        truth, key = replace(truth, shapes=nowhere, area=no_numbers(len(truth))), text_key(truth)
    return object_ids(truth, key, with_classes=not settings.class_agnostic, with_keypoints=are_poses)


def _fingerprints(run: Evaluation, ids: Ints) -> list[str | None]:
    truth, listed = run.paired.truth, set(run.plan.images.of_truth.places.tolist())
    of_objects = fingerprints(truth.image, ids, len(truth.images))
    hashes = map(add, of_objects, checked_fingerprints(truth.images, run.given_truth.classes))
    return [digits if image in listed else None for image, digits in enumerate(hashes)]


def snapshot_of_silence(run: Evaluation, *, by_text: bool, are_poses: bool) -> Snapshot:
    """A run without predictions cannot show whether they would have been texts or poses, which name the objects."""
    ids = _ids(run, by_text=by_text, are_poses=are_poses)
    return replace(snapshot_of(run), ids=ids, fingerprints=_fingerprints(run, ids))


@once
def snapshot_of(run: Evaluation) -> Snapshot:
    plan, given, paired = run.plan, run.given_truth, run.matcher.paired
    truth, (outcomes, decisions) = paired.truth, matched(run)
    objects, predictions = outcomes.objects, outcomes.predictions
    by_class, shows_classes = bool(plan.classes.names), not plan.settings.class_agnostic
    if not by_class:
        objects = replace(objects, label=given.label if shows_classes else np.full(len(truth), NO_CLASS))
        predictions = replace(predictions, label=np.full(len(predictions.label), NO_CLASS))
    ids = ids_of(run)
    return Snapshot(
        images=portable_names(list(truth.images.refs)),
        fingerprints=_fingerprints(run, ids),
        classes=plan.classes.names if by_class else [ref.text for ref in given.classes],
        by_class=by_class,
        by_outline=not plan.shapes.by_text and bool((given.shapes.has_box & ~truth.shapes.has_box).any()),
        ids=ids,
        places=truth.shapes.envelopes(),
        shapes=paired.predictions.shapes,
        outcomes=Outcomes(
            replace(objects, iou=_stored(objects.iou), partner=paired.predictions.rows_at(objects.partner)),
            replace(
                predictions,
                iou=_stored(predictions.iou),
                partner=truth.rows_at(predictions.partner),
                cover=_stored(predictions.cover),
            ),
        ),
        decisions=decisions,
        sweep_iou=_stored(nested(run).predictions.iou),
        sizes=truth.images.sizes if paired.in_pixels else None,
        texts=_texts(run),
        by_text=plan.shapes.by_text,
    )


def _texts(run: Evaluation) -> Readings | None:
    """Also of predictions without any, which may have had them in an earlier run."""
    if not run.plan.shapes.by_text and not has_texts(run.paired.truth):
        return None
    found = reads(run)
    return Readings(found.expected, found.is_right, found.read, found.predicted)


def _stored(iou: Floats) -> Floats:
    return rounded_down(iou, IOU_DECIMALS)
