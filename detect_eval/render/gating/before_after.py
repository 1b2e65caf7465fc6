"""One image as the baseline saw it, beside the same as the present run sees it; or a track in two frames."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from detect_eval.analysis.changes import Changes
from detect_eval.arrays import Ints
from detect_eval.data.table import Table
from detect_eval.data.tracks import ids_of
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.gating.track_changes import TrackChange
from detect_eval.matching.outcomes import Decisions
from detect_eval.metrics.following import followed, video
from detect_eval.render.gallery import Gallery, gallery_of
from detect_eval.render.marks import (
    FOUND,
    FOUND_TRUTH,
    IGNORED,
    MISSED,
    Mark,
    extent,
    object_marks,
    prediction_marks,
    tag_of,
)
from detect_eval.render.overlay import draw_overlay
from detect_eval.render.skeletons import predictions_in
from detect_eval.render.tags import tagged

_GAP = 8


def before_and_after(gallery: Gallery, changes: Changes, image: int) -> Image.Image:
    truth, predictions = gallery.paired.truth, gallery.paired.predictions
    objects, predicted = gallery.marks(image)
    _flag(objects, changes.lost, "LOST", truth)
    _flag(objects, changes.gained, "GAINED", truth)
    _flag(predicted, changes.new_false_alarms, "NEW false alarm", predictions)
    sides = {
        "BEFORE": _earlier_marks(gallery, changes, image),
        "AFTER": [*objects.values(), *predicted.values()],
    }

    photo, name = gallery.photo(image), changes.after.images[image]
    photo = replace(photo, size=photo.size or extent(mark.rings for marks in sides.values() for mark in marks))
    # A crowded side is drawn larger, and the other must match it.
    tags = max(len(tagged(marks)) for marks in sides.values())
    with gallery.runtime.in_use():
        left, right = (
            draw_overlay(photo, marks, name, f"{side}, {gallery.threshold}", tags=tags) for side, marks in sides.items()
        )
    return _beside(left, right)


def images_of(run: Evaluation, changes: Sequence[TrackChange]) -> list[int]:
    """Those in which each goes wrong."""
    return [int(run.paired.truth.image[own._rows[1]]) for own in changes]


def around(run: Evaluation, change: TrackChange) -> Image.Image:
    """The last frame in which the track was followed as before, and the first in which it is not.

    A baseline of tracks has no shapes, so both are of the present run.
    """
    gallery, (truth, predictions), hits = (
        gallery_of(run),
        (run.paired.truth, run.paired.predictions),
        followed(run).hits,
    )
    sides = []
    for row in dict.fromkeys(change._rows):
        image, name = int(truth.image[row]), f"track {change.track}"
        objects, predicted = gallery.marks(image)
        marks = [Mark(IGNORED, own.rings) for place, own in objects.items() if place != row]
        for hit in (found := hits.prediction[hits.truth == row]).tolist():
            assert predictions.track is not None
            tag = f"{name}: id {ids_of(predictions, predictions.track[found])[0]}"
            marks += [Mark(FOUND_TRUTH, objects[row].rings), Mark(FOUND, predicted[hit].rings, tag, tag)]
        marks += [] if len(found) else [Mark(MISSED, objects[row].rings, f"{name}: missed", "missed")]
        sides.append((image, marks))
    size, pictures = extent(mark.rings for _, marks in sides for mark in marks), list[Image.Image]()
    for image, marks in sides:
        photo, side = gallery.photo(image), "BEFORE" if not pictures and len(sides) > 1 else "NOW"
        with gallery.runtime.in_use():
            caption = f"{change.sequence}, frame {video(run).frame[image]}"
            pictures.append(draw_overlay(replace(photo, size=photo.size or size), marks, caption, side))
    return _beside(*pictures) if len(pictures) > 1 else pictures[0]


def _beside(left: Image.Image, right: Image.Image) -> Image.Image:
    both = Image.new("RGB", (left.width + _GAP + right.width, max(left.height, right.height)), "white")
    both.paste(left)
    both.paste(right, (left.width + _GAP, 0))
    return both


def _flag(marks: dict[int, Mark], rows: Ints, news: str, table: Table) -> None:
    for row in rows[np.isin(rows, list(marks))].tolist():
        marks[row] = replace(marks[row], tag=tag_of(news, table, row), short_tag=news.split()[0])


def _earlier_marks(gallery: Gallery, changes: Changes, image: int) -> list[Mark]:
    """A baseline has only the place of an object, so the shape is that of the same object now."""
    paired, truth = gallery.paired, gallery.paired.truth
    before, earlier_image = changes.before, int(changes.earlier_image[image])
    rows = np.flatnonzero((truth.image == image) & (changes.earlier >= 0))
    earlier, decisions, side = changes.earlier[rows], before.decisions, before.outcomes.predictions
    decisions = Decisions(decisions.found[earlier], decisions.missed[earlier], decisions.correct, decisions.false_alarm)
    return [
        *object_marks(paired, truth.take(rows), decisions, image).values(),
        *prediction_marks(paired, predictions_in(before), side.iou, gallery.measure, decisions, earlier_image).values(),
    ]
