"""The changes that a baseline's noise accounts for, and the run as it would be without them."""

import math
from dataclasses import replace

import numpy as np

from detect_eval.analysis.changes import Changes
from detect_eval.analysis.losses import Losses
from detect_eval.arrays import Bools, Ints
from detect_eval.data.merging import stacked
from detect_eval.data.plan import Paired
from detect_eval.data.refs import Ref
from detect_eval.data.table import Table
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.gating.baseline import Noise, prefix_at
from detect_eval.gating.noise import DEVIATIONS, IOU_MARGIN, count_between, least_iou_of
from detect_eval.metrics.reading import reads

# Noise moves finds both ways. More may not be lost than are gained, but for this share of them, or these few.
_MOST_NET_LOSS, _FEW = 0.1, 3


class Borderline:
    """``lost``, ``gained``, ``new_false_alarms`` and ``gone_false_alarms`` have a mark for each of the changes'."""

    def __init__(self, run: Evaluation, changes: Changes, losses: Losses, noise: Noise) -> None:
        """The run is the later one, at the baseline's cut."""
        self._run, self._changes, self._noise = run, changes, noise
        predictions, objects, before = run.paired.predictions, changes.after.outcomes.objects, changes.before
        just_over, gains = ~noise.over.keeps(predictions), objects.partner[changes.gained]
        self.gained = (objects.iou[changes.gained] < run.plan.settings.iou + IOU_MARGIN) | just_over[gains]
        gone, side = changes.gone_before, before.outcomes.predictions
        columns = {"classes": tuple(map(Ref, before.classes)), "label": side.label[gone], "score": side.score[gone]}
        alarms = Table.of("", predictions.images, side.image[gone], before.shapes.take(gone), **columns)
        self.gone_false_alarms = ~noise.over.keeps(alarms)
        self._slips_of_finds, self._slipped = self._slips(losses)
        self.lost = self._slips_of_finds | self._read_just_under(losses)

        # One that crept over the cut is a new false alarm, or has made one of a firm find.
        was_firm = np.append(before.decisions.found & ~noise.borderline, False)[changes.earlier]
        newcomers = np.append(changes.new_false_alarms, objects.partner[was_firm & changes.after.decisions.found])
        risen, fallen = newcomers[just_over[newcomers]], int(self.gone_false_alarms.sum())
        risen = risen[np.lexsort((predictions.image[risen], predictions.score[risen]))]
        risen = risen[: fallen + self._room(fallen + int(self.lost.sum()))]
        self._to_lower = predictions.position[np.append(risen[fallen:], gains[just_over[gains]])]
        crossed = np.append(predictions.position[risen], self._slipped)
        self.new_false_alarms = np.isin(predictions.position[changes.new_false_alarms], crossed)

    def undone(self) -> Evaluation | None:
        """With the baseline's predictions back on the borderline objects, and under the cut what crept over it."""
        if not self._slips_of_finds.any() and not len(self._to_lower):
            return None
        whole, before, objects = self._run.uncut, self._changes.before, self._changes.lost[self._slips_of_finds]
        truth, predictions, cut = whole.paired.truth, whole.paired.predictions, self._run.kept_by
        rows = before.outcomes.objects.partner[self._changes.earlier[objects]]
        texts = None if truth.text is None else truth.text[objects]
        columns = {"classes": truth.classes, "label": truth.label[objects], "text": texts}
        restored = Table.of("", truth.images, truth.image[objects], before.shapes.take(rows), **columns)
        # A stored score is rounded, and may not fall under the cut by that.
        restored = replace(
            restored, score=np.maximum(before.outcomes.predictions.score[rows], cut.scores_for(restored))
        )
        just_under = np.nextafter(cut.scores_for(predictions), -np.inf)
        score = np.where(np.isin(predictions.position, self._to_lower), just_under, predictions.score)
        others = replace(predictions, score=score, attributes={}).where(~np.isin(predictions.position, self._slipped))
        return whole.on(Paired(truth, stacked([others, restored], others), canvases=whole.paired.canvases)).with_cut(
            cut
        )

    def _slips(self, losses: Losses) -> tuple[Bools, Ints]:
        """The borderline objects that slipped only a little, and the positions of their predictions."""
        changes, noise, pairs = self._changes, self._noise, losses.pairs
        earlier, score = changes.earlier[changes.lost], losses.predictions.score[pairs.prediction]
        usual = least_iou_of(changes.before.outcomes.objects.iou[earlier], noise.least_iou)
        least_iou = np.fmin(noise.own_iou[earlier], usual)
        is_sure_enough = noise.under.keeps(losses.predictions)[pairs.prediction]
        is_sure_enough |= score >= noise.own_score[earlier][pairs.truth]
        is_close = losses.is_alike & is_sure_enough & (pairs.overlap >= least_iou[pairs.truth])
        is_free = ~losses.of_kept(changes.after.decisions.correct)
        pair = losses.best_pairs(is_close, is_free + pairs.overlap)
        slips = noise.borderline[earlier] & ((pair >= 0) | (least_iou == 0)) & ~losses.is_misread

        finds = int(changes.before.decisions.found.sum())
        _, deviation = noise.figures.get(f"{prefix_at(self._run.kept_by)}tp", (0, 0))
        most = max(min(_FEW, finds - 1), 1, _MOST_NET_LOSS * finds) + DEVIATIONS * math.sqrt(2) * deviation
        slips &= slips.sum() - self.gained.sum() <= most
        pair = pair[slips & (pair >= 0)]
        return slips, losses.position[pairs.prediction[pair[is_free[pair]]]]

    def _read_just_under(self, losses: Losses) -> Bools:
        """Of the lost objects that were read and never found, those whose read has only slipped under the cut."""
        changes = self._changes
        is_open: Bools = ~changes.before.decisions.found[changes.earlier[changes.lost]] & ~losses.is_misread
        if is_open.any():
            is_open &= reads(self._run.uncut.above(self._noise.under)).is_right[changes.lost]
        return is_open

    def _room(self, fallen: int) -> int:
        """How many predictions can have crept over the cut: those that have left the band just under it.

        Others come and go at the band's far end, which blurs that count a little.
        """
        noise, predictions = self._noise, self._run.uncut.paired.predictions
        now = count_between(noise.under, self._run.kept_by, predictions)
        return int(
            np.clip(noise.just_under - now + fallen + 1 + math.isqrt(noise.just_under) // 2, 0, noise.just_under)
        )
