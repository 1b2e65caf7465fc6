"""What a later run lost, gained and newly got wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detect_eval.analysis.counterparts import (
    earlier_objects,
    earlier_reads,
    in_the_same_place,
    in_units_of,
    later_images,
)
from detect_eval.analysis.identity import like_the_stored
from detect_eval.analysis.located import Listed, Located, located, texts_at
from detect_eval.analysis.snapshot import Snapshot
from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.metrics.counts import tally
from detect_eval.metrics.section import Section


@dataclass(frozen=True)
class Change(Located):
    """An object or a false alarm. A false alarm's IoUs are those of the object that it nearly found, or NaN."""

    iou_before: float
    iou_after: float
    judged: bool  # False in an image whose truth changed
    borderline: bool  # within the noise that the baseline knows of
    text: str | None  # that the object bears, or that the false alarm read


@dataclass(frozen=True)
class TruthChange(Section):
    """An image that was "added", "removed" or "edited", with its tp, fp and fn in each run that has it."""

    image: str
    change: str
    before: Mapping[str, int] | None
    after: Mapping[str, int] | None


def borderline_among(changes: Sequence[Change]) -> int:
    return int(Listed.of(Change, changes).columns["borderline"].sum())


class Changes:
    """Rows are those of the later run, unless their name says otherwise."""

    def __init__(self, before: Snapshot, after: Snapshot) -> None:
        self.later_image = later_images(before, after)
        before = in_units_of(after, before, self.later_image)
        self.before, self.after = before, after
        self.earlier_image = np.full(len(after.images), -1)
        kept = np.flatnonzero(self.later_image >= 0)
        self.earlier_image[self.later_image[kept]] = kept
        stored = next(filter(None, before.fingerprints), None)
        now = [like_the_stored(digits, stored) for digits in after.fingerprints]
        self.same_truth_before = _same_truth(before.fingerprints, now, self.later_image)
        self.same_truth = _same_truth(now, before.fingerprints, self.earlier_image)

        # An object that the earlier run lacks has the row -1, which picks the entry at the end.
        self.earlier = earlier_objects(before, after, self.later_image)
        self._earlier_iou = np.append(before.outcomes.objects.iou, np.nan)[self.earlier]
        was_found = np.append(before.decisions.found, False)[self.earlier]
        self.is_read_no_more, is_newly_read = self._reads()
        self.lost = np.flatnonzero((was_found & after.decisions.missed) | self.is_read_no_more)
        self.gained = np.flatnonzero((self.earlier >= 0) & (~was_found | is_newly_read) & after.decisions.found)
        self.gained = np.setdiff1d(self.gained, self.lost)
        self.looser = np.setdiff1d(np.flatnonzero(after.outcomes.objects.iou < self._earlier_iou), self.lost)

    def _reads(self) -> tuple[Bools, Bools]:
        """The objects that were read right and are not, and the reverse. Another true text is a changed truth."""
        then, now, is_old = self.before.texts, self.after.texts, self.earlier >= 0
        if then is None:
            return np.zeros_like(is_old), np.zeros_like(is_old)
        earlier = earlier_reads(self.before, self.after, self.later_image, self.earlier)
        expected = np.full(len(is_old), "", object) if now is None else now.expected
        is_same = np.append(then.expected, np.array([""], object))[earlier] == expected
        edited = self.after.outcomes.objects.image[is_old & ~is_same]
        self.same_truth[edited] = self.same_truth_before[self.earlier_image[edited]] = False
        was_read, is_read = np.append(then.is_read, False)[earlier], now.is_read if now else np.zeros_like(is_old)
        return is_same & was_read & ~is_read, is_same & ~was_read & is_read

    @property
    def new_false_alarms(self) -> Ints:
        return self._false_alarms[1]

    @property
    def gone_before(self) -> Ints:
        """The false alarms that went away."""
        return self._false_alarms[0]

    @property
    def same_false_alarms(self) -> tuple[Ints, Ints]:
        """Those that both runs have: their rows before, and now."""
        return self._false_alarms[2:]

    def objects(self, rows: Ints, borderline: Bools | bool = False) -> Listed[Change]:
        run, side = self.after, self.after.outcomes.objects
        image, ious = side.image[rows], (self._earlier_iou[rows], side.iou[rows])
        return located(
            Change,
            run,
            image,
            side.label[rows],
            run.places[rows],
            *ious,
            self.same_truth[image],
            np.broadcast_to(borderline, len(rows)),
            texts_at(run, rows, of_objects=True),
        )

    def false_alarms(self, *, gone: bool, borderline: Bools | bool = False) -> Listed[Change]:
        run, rows = (self.before, self.gone_before) if gone else (self.after, self.new_false_alarms)
        side = run.outcomes.predictions
        other_iou = self._later_iou if gone else self._earlier_iou
        ious = np.append(other_iou, np.nan)[side.partner[rows]], side.iou[rows]
        image, places = side.image[rows], run.shapes.take(rows).envelopes()
        judged = (self.same_truth_before if gone else self.same_truth)[image]
        return located(
            Change,
            run,
            image,
            side.label[rows],
            places,
            *(ious[::-1] if gone else ious),
            judged,
            np.broadcast_to(borderline, len(rows)),
            texts_at(run, rows, of_objects=False),
        )

    @cached_property
    def truth(self) -> tuple[TruthChange, ...]:
        before, after = self.before, self.after
        pairs = [(int(self.earlier_image[image]), image) for image in np.flatnonzero(~self.same_truth).tolist()]
        pairs += [(image, -1) for image in np.flatnonzero(~self.same_truth_before & (self.later_image < 0)).tolist()]
        if not pairs:
            return ()
        earlier, later = _counts(before), _counts(after)
        changes = [
            TruthChange(
                before.images[old] if new < 0 else after.images[new],
                "added" if earlier[old] is None else "removed" if later[new] is None else "edited",
                earlier[old],
                later[new],
            )
            for old, new in pairs
        ]
        return tuple(sorted(changes, key=lambda change: change.image))

    def worst_images(self, *, with_looser: bool) -> list[int]:
        """The images with something to list, by most lost, then by most new false alarms."""
        objects, predictions = self.after.outcomes.objects.image, self.after.outcomes.predictions.image
        kinds = [objects[self.gained], predictions[self.new_false_alarms], objects[self.lost]]
        kinds[1:1] = [objects[self.looser]] if with_looser else []
        counts = np.array([np.bincount(images, minlength=len(self.after.images)) for images in kinds])
        order = np.lexsort(-counts)
        worst: list[int] = order[counts.sum(axis=0)[order] > 0].tolist()
        return worst

    @property
    def _later_iou(self) -> Floats:
        ious = np.full(len(self.before.ids) + 1, np.nan)
        ious[self.earlier] = self.after.outcomes.objects.iou
        return ious[:-1]

    @cached_property
    def _false_alarms(self) -> tuple[Ints, Ints, Ints, Ints]:
        """A false alarm that only moved a little is neither gone nor new. Added and removed images have neither."""
        before, after = self.before, self.after
        names, labels = np.unique(np.array([*before.classes, *after.classes], object), return_inverse=True)

        def alarms(run: Snapshot, comparable: Bools, place: Ints, classes: Ints) -> tuple[Ints, Ints, Floats]:
            side = run.outcomes.predictions
            rows = np.flatnonzero(run.decisions.false_alarm & comparable[side.image])
            group = place[side.image[rows]]
            if before.by_class and after.by_class:
                group = group * len(names) + classes[side.label[rows]]
            return rows, group, run.shapes.take(rows).envelopes()

        old, old_group, old_boxes = alarms(
            before, self.same_truth_before | (self.later_image >= 0), self.later_image, labels
        )
        new, new_group, new_boxes = alarms(
            after,
            self.same_truth | (self.earlier_image >= 0),
            np.arange(len(after.images)),
            labels[len(before.classes) :],
        )
        twins = in_the_same_place(old_group, old_boxes, new_group, new_boxes, after.decimals)
        return np.delete(old, twins[twins >= 0]), new[twins < 0], old[twins[twins >= 0]], new[twins >= 0]


def _same_truth(ours: Sequence[str | None], theirs: Sequence[str | None], their_image: Ints) -> Bools:
    """An image that only predictions have comes and goes with them, which is no change of the truth."""
    same: Bools = np.array(ours, object) == np.array([*theirs, None], object)[their_image]
    return same


def _counts(run: Snapshot) -> list[dict[str, int] | None]:
    """Of each image, or None if the truth lacks it. The image -1 gets None too."""
    columns = tally(run.outcomes.objects.image, run.outcomes.predictions.image, run.decisions, len(run.images))
    rows = zip(run.fingerprints, *(column.tolist() for column in columns), strict=True)
    return [*({"tp": tp, "fp": fp, "fn": fn} if listed else None for listed, tp, fp, fn in rows), None]
