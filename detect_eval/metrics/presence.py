"""Whole images as a classifier's examples: is there an object, and is there a prediction?"""

from dataclasses import dataclass, field

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.errors import LeftOutError
from detect_eval.matching.outcomes import Decisions, Outcomes, Sample
from detect_eval.metrics.counts import plain
from detect_eval.metrics.matrix import Matrix, matrix_figures
from detect_eval.metrics.roc import ScoreRoc, roc_of_samples


@dataclass(frozen=True)
class Presence(Matrix):
    def __getattr__(self, name: str) -> ScoreRoc:
        if name == "roc":
            raise LeftOutError("presence.roc needs a score on every prediction.")
        raise AttributeError(f"presence has no figure {name!r}")


@dataclass(frozen=True)
class ScoredPresence(Presence):
    roc: ScoreRoc = field(repr=False)


def presence(outcomes: Outcomes, decisions: Decisions, images: int, beta: float, *, scored: bool) -> Presence:
    """Ignored objects, and the predictions left out with them, are as good as absent."""
    predictions, counted = outcomes.predictions, decisions.correct | decisions.false_alarm
    positive = holding(outcomes.objects.image[~outcomes.objects.ignored], images)
    predicted = holding(predictions.image[counted], images)
    tn, fp, fn, tp = np.bincount(2 * positive + predicted, minlength=4)
    figures = plain(matrix_figures(tp, fp, fn, tn, beta))
    if not scored:
        return Presence(**figures)
    holders, tops = top_scores(predictions.image[counted], predictions.score[counted])
    samples = Sample(tops[positive[holders]], int(tp + fn)), Sample(tops[~positive[holders]], int(fp + tn))
    return ScoredPresence(**figures, roc=roc_of_samples(*samples))


def top_scores(image: Ints, score: Floats) -> tuple[Ints, Floats]:
    """The images that have a score, and the highest of each."""
    tops = np.full(image.max(initial=-1) + 1, -np.inf)
    np.maximum.at(tops, image, score)
    holders = np.flatnonzero(tops > -np.inf)
    return holders, tops[holders]


def holding(image: Ints, images: int) -> Bools:
    return np.bincount(image, minlength=images) > 0
