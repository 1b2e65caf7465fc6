"""Whole images as a classifier's examples: is there an object, and is there a prediction?"""

from dataclasses import field

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.errors import LeftOutError
from detect_eval.frozen import frozen
from detect_eval.matching.outcomes import Sample
from detect_eval.metrics.counts import plain
from detect_eval.metrics.matrix import Matrix, matrix_figures
from detect_eval.metrics.metric import SCORES, Evaluated, Metric, matched, why_unscored
from detect_eval.metrics.roc_curve import ScoreRoc, roc_of_samples
from detect_eval.text import Report, listed, shown


@frozen
class Presence(Matrix):
    def __getattr__(self, name: str) -> ScoreRoc:
        if name == "roc":
            raise LeftOutError("presence.roc needs a score on every prediction.")
        raise AttributeError(f"presence has no figure {name!r}")


@frozen
class ScoredPresence(Presence):
    roc: ScoreRoc = field(repr=False)


def _presence(run: Evaluated) -> Presence:
    """Ignored objects, and the predictions left out with them, are as good as absent."""
    (outcomes, decisions), images = matched(run), len(run.paired.truth.images)
    predictions, counted = outcomes.predictions, decisions.correct | decisions.false_alarm
    positive = ragged.holding(outcomes.objects.image[~outcomes.objects.ignored], images)
    predicted = ragged.holding(predictions.image[counted], images)
    tn, fp, fn, tp = np.bincount(2 * positive + predicted, minlength=4)
    figures = plain(matrix_figures(tp, fp, fn, tn, run.plan.settings.goal.beta))
    if why_unscored(run):
        return Presence(**figures)
    if run.uncut is not run:  # a curve over the score is never cut
        return ScoredPresence(**figures, roc=PRESENCE.of(run.uncut).roc)
    holders, tops = _top_scores(predictions.image[counted], predictions.score[counted])
    samples = Sample(tops[positive[holders]], int(tp + fn)), Sample(tops[~positive[holders]], int(fp + tn))
    return ScoredPresence(**figures, roc=roc_of_samples(*samples))


def _top_scores(image: Ints, score: Floats) -> tuple[Ints, Floats]:
    """The images that have a score, and the highest of each."""
    tops = np.full(image.max(initial=-1) + 1, -np.inf)
    np.maximum.at(tops, image, score)
    holders = np.flatnonzero(tops > -np.inf)
    return holders, tops[holders]


def _remarks(report: Report) -> dict[str, str]:
    area = report["presence"].get("roc", {}).get("auc")
    counts = listed(report["presence"], ("tp", "fp", "fn", "tn"))
    return {"presence.f1": f"images: {counts}" + ("" if area is None else f"; roc.auc {shown(area)}")}


PRESENCE: Metric[Presence] = Metric(
    "presence",
    _presence,
    ScoredPresence,
    needs={"presence.roc": SCORES},
    needs_shapes=False,
    remarks=_remarks,
    follows_the_cut=True,
)
