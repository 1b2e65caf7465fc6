"""Why each object was lost: what became of the prediction that had found it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detect_eval.analysis.changes import Change, Changes
from detect_eval.analysis.located import Listed, located, texts_at
from detect_eval.analysis.snapshot import IOU_DECIMALS
from detect_eval.arrays import Bools, Floats, Ints, rounded_down
from detect_eval.data import ragged
from detect_eval.data.merging import stacked
from detect_eval.data.plan import Paired
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.kernels.boxes import Pairs
from detect_eval.matching.error_kinds import LEAST_NEAR
from detect_eval.matching.outcomes import reaches
from detect_eval.matching.overlaps import OverlapFinder
from detect_eval.similarity.boxes import BOXES

REASONS = {
    "misread": "misread",
    "other_class": "now another class",
    "too_loose": "too loose",
    "taken": "taken by another object",
    "under_cut": "fell under the cut",
    "gone": "gone",
}
_SAME_BOX = 0.95
_NOTABLE = 0.25  # of the cut


@dataclass(frozen=True)
class Loss(Change):
    """The values after are those of the prediction that shows the reason.

    The texts are those that were read, or else the values of ``match_attribute``.
    """

    reason: str
    score_before: float
    score_after: float
    label_after: str | None
    text_before: str | None
    text_after: str | None


class Losses:
    """Every prediction on a lost object, whatever its class, text or score. A pair's object is a place in ``lost``."""

    def __init__(self, run: Evaluation, changes: Changes) -> None:
        """The run is the later one, at its cut."""
        self._run, self._changes, whole = run, changes, run.uncut.paired
        self.truth = whole.truth.take(changes.lost)
        has_a_loss = ragged.holding(self.truth.image, len(whole.truth.images))
        sides = [side.where(has_a_loss[side.image]) for side in (whole.predictions, whole.dropped) if side is not None]
        self.predictions, self.position = stacked(sides, sides[0]), np.concatenate([side.position for side in sides])
        finder = OverlapFinder(Paired(self.truth, self.predictions, canvases=whole.canvases), run.similarity)
        self.pairs = finder.regardless(of_class=True).against(self.predictions.image)
        self._same_class = self.predictions.label[self.pairs.prediction] == self.truth.label[self.pairs.truth]
        self._same_text = finder.read_alike(self.pairs)

    @property
    def is_alike(self) -> Bools:
        """The pairs that could match."""
        alike: Bools = self._same_class & self._same_text
        return alike

    @cached_property
    def is_misread(self) -> Bools:
        """The objects that were read right, and now have a prediction with another text or with none."""
        texts, rows = self._changes.after.texts, self._changes.lost
        is_found = np.zeros(len(rows), bool) if texts is None else np.not_equal(texts.read[rows], np.array(None))
        misread: Bools = self._changes.is_read_no_more[rows] & is_found
        return misread

    def of_kept(self, marked: Bools) -> Bools:
        """For each pair, from a mark on each prediction that reaches the cut."""
        return np.isin(self.position, self._run.paired.predictions.position[marked])[self.pairs.prediction]

    def best_pairs(self, fitting: Bools, merit: Floats) -> Ints:
        """For each object, its best among these pairs, or -1."""
        pairs, (rows, objects, iou) = np.flatnonzero(fitting), self.pairs.where(fitting)
        merits = self.predictions.label[rows], np.nan_to_num(self.predictions.score[rows]), iou, merit[pairs]
        return np.append(pairs, -1).take(ragged.best_of_each(objects, len(self.truth), merits))

    def listed(self, borderline: Bools | bool = False) -> Listed[Loss]:
        changes, truth, predictions = self._changes, self.truth, self.predictions
        before, after, rows = changes.before.outcomes, changes.after.outcomes.objects, changes.lost
        (reason, pair), earlier = self._reasons, changes.earlier[rows]
        # An object without a pair has -1, which picks the entry at the end.
        successor = np.append(self.pairs.prediction, -1)[pair]
        iou = np.where(pair < 0, after.iou[rows], rounded_down(np.append(self.pairs.overlap, 0)[pair], IOU_DECIMALS))
        texts, none = changes.after.texts, np.array([None])
        text_before = np.full(len(rows), None) if truth.text is None else truth.text
        text_after = np.append(np.full(len(predictions), None) if predictions.text is None else predictions.text, none)
        text_after = text_after[successor]
        if texts is not None:
            text_before = np.where(self.is_misread, texts.expected[rows], text_before)
            text_after = np.where(self.is_misread, texts.read[rows], text_after)
        return located(
            Loss,
            changes.after,
            truth.image,
            after.label[rows],
            changes.after.places[rows],
            before.objects.iou[earlier],
            iou,
            changes.same_truth[truth.image],
            np.broadcast_to(borderline, len(rows)),
            texts_at(changes.after, rows, of_objects=True),
            np.array(list(REASONS), object)[reason],
            np.append(before.predictions.score, np.nan)[before.objects.partner[earlier]],
            np.append(predictions.score, np.nan)[successor],
            np.append(predictions.label_column(), none)[successor],
            text_before,
            text_after,
        )

    @cached_property
    def _reasons(self) -> tuple[Ints, Ints]:
        """Each object's, with the pair that shows it. A false alarm that was there before explains nothing."""
        settings, changes, (rows, objects, iou) = self._run.plan.settings, self._changes, self.pairs
        decisions, score = changes.after.decisions, self.predictions.score[rows]
        is_news = ~decisions.correct & ~decisions.false_alarm
        is_news[changes.new_false_alarms] = True
        new, weak, is_same_box = self.of_kept(is_news), ~self.of_kept(np.ones_like(is_news)), self._is_same_box
        # Output that is saved for AP has some faint box on nearly everything.
        floor = min(self._run.uncut.paired.predictions.score.min(initial=0), score.min(initial=0))
        cut = np.maximum(
            self._run.kept_by.scores_for(self.predictions),
            -np.inf if settings.min_score is None else settings.min_score,
        )
        notable = weak & (self.predictions.score - floor >= _NOTABLE * (cut - floor))[rows]
        fits = reaches(iou, settings.iou, strict=settings.strict)
        matched_iou = changes.after.outcomes.objects.iou[changes.lost]
        is_near = self._same_class & ((iou >= LEAST_NEAR) | (rounded_down(iou, IOU_DECIMALS) == matched_iou[objects]))
        gains = ragged.holding(changes.after.outcomes.objects.partner[changes.gained], len(is_news))
        taken = self.of_kept(gains) & fits & self.is_alike

        pair = np.full(len(self.truth), -1)
        for fitting, merit in (  # the likeliest to be what became of the earlier prediction first
            (self.is_misread[objects] & ~weak, iou),
            (is_same_box & (new | notable | (weak & self.is_alike)), np.nan_to_num(score)),
            (new & fits, self._same_class + iou),
            (new & is_near, iou),
            (taken, iou),
            (notable & fits & self.is_alike, score),
            (notable & is_near, iou),
        ):
            pair = np.where(pair < 0, self.best_pairs(fitting, merit), pair)
        shows = {
            "other_class": ~self._same_class,
            "too_loose": ~fits,
            "misread": ~self._same_text,
            "taken": taken,
            "under_cut": weak,
        }
        reason = np.select(list(shows.values()), [list(REASONS).index(name) for name in shows], len(REASONS) - 1)
        return np.where(
            self.is_misread, list(REASONS).index("misread"), np.append(reason, len(REASONS) - 1)[pair]
        ), pair

    @property
    def _is_same_box(self) -> Bools:
        """Whether each pair's prediction lies where the object's earlier one did."""
        before, changes = self._changes.before, self._changes
        rows = before.outcomes.objects.partner[changes.earlier[changes.lost]]
        earlier = before.shapes.take(np.maximum(rows, 0))
        now, then = (BOXES.prepare(shapes.as_boxes()) for shapes in (self.predictions.shapes, earlier))
        overlap = BOXES.score(now, then, Pairs(self.pairs.prediction, self.pairs.truth))
        is_same: Bools = (overlap >= _SAME_BOX) & (rows >= 0)[self.pairs.truth]
        return is_same
