"""The changes that a baseline's noise accounts for, and the run as it would be without them."""

from dataclasses import replace

import numpy as np

from detect_eval.analysis.changes import Changes
from detect_eval.analysis.losses import Losses
from detect_eval.data.merging import stacked
from detect_eval.data.plan import Paired
from detect_eval.data.table import Table
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.gating.baseline import Noise
from detect_eval.gating.noise import IOU_MARGIN


class Borderline:
    """``lost``, ``gained`` and ``new_false_alarms`` have a mark for each of those of the changes."""

    def __init__(self, run: Evaluation, changes: Changes, losses: Losses, noise: Noise) -> None:
        """The run is the later one, at the baseline's cut."""
        self._run, self._changes = run, changes
        predictions, objects, pairs = run.paired.predictions, changes.after.outcomes.objects, losses.pairs

        # A borderline object may slip a little. It may not vanish, or turn into something else.
        earlier, score = changes.earlier[changes.lost], losses.predictions.score[pairs.prediction]
        least_iou = np.fmin(noise.own_iou[earlier], noise.least_iou)
        is_sure_enough = noise.under.keeps(losses.predictions)[pairs.prediction]
        is_sure_enough |= score >= noise.own_score[earlier][pairs.truth]
        is_close = losses.is_alike & is_sure_enough & (pairs.overlap >= least_iou[pairs.truth])
        is_free = ~losses.of_kept(changes.after.decisions.correct)
        slipped = losses.best_pairs(is_close, is_free + pairs.overlap)
        self.lost = noise.borderline[earlier] & ((slipped >= 0) | (least_iou == 0))
        slipped = slipped[self.lost & (slipped >= 0)]
        self._slipped = losses.position[pairs.prediction[slipped[is_free[slipped]]]]

        # No more predictions can have crept over the cut than lay just under it. One may have displaced a firm find.
        just_over = ~noise.over.keeps(predictions)
        was_firm = np.append(changes.before.decisions.found & ~noise.borderline, False)[changes.earlier]
        newcomers = np.append(changes.new_false_alarms, objects.partner[was_firm & changes.after.decisions.found])
        risen = newcomers[just_over[newcomers]]
        risen = risen[np.lexsort((predictions.image[risen], predictions.score[risen]))[: noise.just_under]]
        self._risen = predictions.position[risen]

        self.new_false_alarms = np.isin(predictions.position[changes.new_false_alarms], [*self._risen, *self._slipped])
        is_loose = objects.iou[changes.gained] < run.plan.settings.iou + IOU_MARGIN
        self.gained = is_loose | just_over[objects.partner[changes.gained]]

    def undone(self) -> Evaluation | None:
        """With the baseline's predictions back on the borderline objects, and without those that crept over the cut."""
        if not self.lost.any() and not len(self._risen):
            return None
        whole, before, objects = self._run.uncut, self._changes.before, self._changes.lost[self.lost]
        truth, predictions = whole.paired.truth, whole.paired.predictions
        rows = before.outcomes.objects.partner[self._changes.earlier[objects]]
        columns = {"label": truth.label[objects], "score": before.outcomes.predictions.score[rows]}
        restored = Table.of(
            "", truth.images, truth.image[objects], before.shapes.take(rows), classes=truth.classes, **columns
        )
        restored = replace(restored, text=None if truth.text is None else truth.text[objects])
        # A stored score is rounded, and may not fall under the cut by that.
        restored = replace(restored, score=np.fmax(restored.score, self._run.kept_by.scores_for(restored)))
        others = predictions.where(~np.isin(predictions.position, [*self._risen, *self._slipped]))
        both = stacked([replace(others, attributes={}), restored], predictions)
        return whole.on(Paired(truth, both, canvases=whole.paired.canvases)).with_cut(self._run.kept_by)
