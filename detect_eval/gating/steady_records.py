"""The records that an update leaves as they are, so that its diff shows what changed and not the hardware's noise."""

import numpy as np

from detect_eval.analysis.changes import Changes
from detect_eval.arrays import Bools, Ints
from detect_eval.gating.baseline import Baseline, Steady
from detect_eval.gating.noise import DEVIATIONS, HARDWARE_LOGITS, HARDWARE_PIXELS, one_pixel
from detect_eval.gating.score_scale import ScoreScale

_MOST_IOU = 0.02  # an outline can change within its box


def steady_records(before: Baseline, after: Baseline, changes: Changes | None) -> Steady | None:
    """An exact detector has none. Changes that are already known serve if the cut has stayed."""
    old, new = before.snapshot, after.snapshot
    forms = {(run.by_class, run.by_text, run.decimals, run.texts is None) for run in (old, new)}
    if before.noise is None or after.noise is None or len(forms) > 1:
        return None
    if changes is None or changes.after is not new:
        changes = Changes(old, new)
    sides = old.outcomes.predictions, new.outcomes.predictions
    scale = ScoreScale.of(np.concatenate([side.score for side in sides]), sides[1].score[new.decisions.correct])
    boxes, logits = (old.shapes.envelopes(), new.shapes.envelopes()), [scale.logits(side.score) for side in sides]
    is_named_alike = np.array([*old.images, None], object)[changes.earlier_image] == np.array(new.images, object)
    is_as_it_was = changes.same_truth & is_named_alike

    def have_stayed(theirs: Ints, ours: Ints) -> Bools:
        moved = abs(boxes[0][theirs] - boxes[1][ours]).max(axis=1, initial=0)
        stayed: Bools = (
            is_as_it_was[sides[1].image[ours]]
            & (moved <= DEVIATIONS * HARDWARE_PIXELS * one_pixel(new))
            & (abs(np.nan_to_num(logits[0][theirs]) - np.nan_to_num(logits[1][ours])) <= DEVIATIONS * HARDWARE_LOGITS)
            & (abs(sides[0].iou[theirs] - sides[1].iou[ours]) <= _MOST_IOU)
            & (old.decisions.correct[theirs] == new.decisions.correct[ours])
            & (old.decisions.false_alarm[theirs] == new.decisions.false_alarm[ours])
        )
        return stayed

    partners = np.append(old.outcomes.objects.partner, -1)[changes.earlier], new.outcomes.objects.partner
    paired = np.flatnonzero((partners[0] >= 0) & (partners[1] >= 0))
    paired = paired[have_stayed(partners[0][paired], partners[1][paired])]
    earlier = changes.earlier[paired]
    is_as_firm = before.noise.borderline[earlier] == after.noise.borderline[paired]
    for then, now in ((before.noise.own_iou, after.noise.own_iou), (before.noise.own_score, after.noise.own_score)):
        is_as_firm &= np.isclose(then[earlier], now[paired], rtol=0.02, equal_nan=True)
    if old.texts and new.texts:
        is_as_firm &= old.texts.is_read[earlier] == new.texts.is_read[paired]

    theirs, ours = changes.same_false_alarms
    alone = (sides[0].partner[theirs] < 0) & (sides[1].partner[ours] < 0) & have_stayed(theirs, ours)
    return Steady(before, (earlier[is_as_firm], paired[is_as_firm]), (theirs[alone], ours[alone]))
