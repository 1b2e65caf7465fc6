"""The cut that a baseline stores."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median_low

import numpy as np

from detect_eval.data.cut import BEST, NO_CUT, Cut
from detect_eval.errors import InputError, option
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.gating.baseline import Recorded
from detect_eval.metrics.confidence import goal_figures
from detect_eval.metrics.counts import COUNTS
from detect_eval.metrics.cut import settled
from detect_eval.metrics.metric import why_unscored

_AS_GOOD = 0.01


def cut_asked_for(run: Evaluation, before: Recorded | None) -> Cut:
    """The option, or if it was not given, the one that the baseline was made with."""
    given = run.plan.settings.cut
    return before.asked_cut if given == Cut() and before and not why_unscored(run) else given


def other_cut(run: Evaluation, before: Recorded) -> list[str]:
    """How the option differs from the baseline's cut, in words."""
    given, earlier = run.plan.settings.cut, before.asked_cut
    is_the_best = given == Cut(BEST) and (why_unscored(run) or (earlier == Cut() and before.cut != NO_CUT))
    if is_the_best or given in (Cut(), earlier, before.cut):
        return []
    return [f"{option('cut')} was {before.cut} and is {given}"]


def cut_to_store(runs: Sequence[Evaluation], before: Recorded | None) -> Cut:
    """An open one gets the median of the runs' best scores. If the baseline's is as good it stays, for a small diff."""
    asked = cut_asked_for(runs[0], before)
    cuts = [settled(run, asked) for run in runs]
    scores = [cut.score for cut in cuts if isinstance(cut.score, float)]
    limits, predictions = runs[0].plan.settings.goal.limits, runs[0].paired.predictions
    if asked.is_open and limits and not scores and not why_unscored(runs[0]) and len(predictions):
        raise InputError(
            f"No score of {predictions.source} gives {' and '.join(map(str, limits))}, so there is no cut to judge at. "
            f"Loosen {option('limit')}, or give {option('cut', 'S')}."
        )
    if not asked.is_open or not scores:
        return cuts[0]
    best = replace(asked, score=median_low(scores))
    if before is None or isinstance(before.cut.score, str) or other_cut(runs[0], before):
        return best
    earlier = replace(asked, score=before.cut.score)
    return earlier if _merit(runs, earlier) >= _merit(runs, best) - _AS_GOOD > 0 else best


def _merit(runs: Sequence[Evaluation], cut: Cut) -> float:
    """The mean of the figure that the best score maximises, with 0 for a run that breaks a limit."""
    goal, merits = runs[0].plan.settings.goal, []
    for run in runs:
        counts = COUNTS.of(run.above(cut))
        figures = goal_figures(run, counts.tp, counts.fp, counts.fn)
        merits.append(figures[goal.best] if goal.is_kept_by(figures) else 0)
    return float(np.mean(np.nan_to_num(merits)))
