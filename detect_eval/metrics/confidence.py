"""Curves over the detector's score, at one IoU threshold."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.options import checked_rate
from detect_eval.data.settings import Settings
from detect_eval.matching.outcomes import Outcomes, Sample, Verdicts
from detect_eval.metrics.counts import Counts, fbeta, plain, ratios, tally
from detect_eval.metrics.curve import last_within, ratio, trace
from detect_eval.metrics.pr import PrecisionRecall, best_threshold, precision_recall
from detect_eval.metrics.presence import top_scores
from detect_eval.metrics.roc import ScoreRoc, roc_of_samples
from detect_eval.metrics.section import Section

LAMR_RATES = 10 ** (-2 + np.arange(9) / 4)
_LEAST_MISS_RATE = 1e-10

# Gives the verdicts under --match, if only the chosen predictions had been made.
Recount = Callable[[Bools], Verdicts]


@dataclass(frozen=True)
class BestScore(Counts):
    """What ``--min-score`` gives at ``score``. All is NaN where no score keeps the limits."""

    fbeta: float
    fppi: float
    score: float


@dataclass(frozen=True, eq=False)
class Froc(Section):
    """Recall against false positives per image, from (0, 0)."""

    threshold: Floats = field(repr=False)
    fppi: Floats = field(repr=False)
    recall: Floats = field(repr=False)


@dataclass(frozen=True, eq=False)
class ScoreCurves(Section):
    best: BestScore
    lamr: float
    recall_at_fppi: float
    pr: PrecisionRecall
    froc: Froc = field(repr=False)
    afroc: ScoreRoc

    def recall_at(self, fppi: float) -> float:
        """The highest recall that a score gives with at most so many false alarms an image."""
        return last_within(self.froc.fppi, checked_rate("fppi", fppi), self.froc.recall)


@dataclass(frozen=True, eq=False)
class Confidence(ScoreCurves):
    """All classes pooled, and each by itself."""

    classes: Mapping[str, ScoreCurves] = field(repr=False)


@dataclass(frozen=True)
class _Scored:
    """The predictions and objects of one class, or of all."""

    score: Floats
    image: Ints
    correct: Bools
    false_alarm: Bools
    object_image: Ints

    def take(self, rows: Ints, objects: Ints) -> "_Scored":
        columns = self.score[rows], self.image[rows], self.correct[rows], self.false_alarm[rows]
        return _Scored(*columns, self.object_image[objects])


def confidence(
    outcomes: Outcomes, recount: Recount, class_names: Sequence[str], images: int, settings: Settings
) -> Confidence:
    """``outcomes`` must be of the matching by score, in which dropping the weakest changes nothing for the others."""
    predictions, counted = outcomes.predictions, ~outcomes.objects.ignored
    verdicts = outcomes.at(settings.iou, strict=settings.strict)
    whole = _Scored(
        predictions.score, predictions.image, verdicts.correct, verdicts.false_alarm, outcomes.objects.image[counted]
    )
    classes = max(len(class_names), 1)

    def recounted(least: Floats) -> Ints:
        """tp, fp and fn of each class, from its least score on."""
        return np.array(tally(outcomes.objects.label, predictions.label, recount(predictions.score >= least), classes))

    def best(score: float, counts: Ints) -> BestScore:
        figures = plain(_figures(counts[0], counts[1], counts[2], images, settings))
        return BestScore(**(dict.fromkeys(figures, math.nan) if math.isnan(score) else figures), score=score)

    score, curves = _curves(whole, images, settings)
    pooled = ScoreCurves(best(score, recounted(np.array(score)).sum(axis=1)), **curves)
    if len(class_names) < 2:
        return Confidence(**vars(pooled), classes=dict.fromkeys(class_names, pooled))

    groups = zip(
        ragged.groups(predictions.label, classes), ragged.groups(outcomes.objects.label[counted], classes), strict=True
    )
    by_class = {
        label: _curves(whole.take(rows, objects), images, settings)
        for label, (rows, objects) in enumerate(groups)
        if len(rows) or len(objects)
    }
    scores = np.array([by_class[label][0] if label in by_class else math.nan for label in range(classes)])
    # Classes do not compete, so one recount serves them all.
    counts = recounted(scores[predictions.label])
    return Confidence(
        **vars(pooled),
        classes={
            class_names[label]: ScoreCurves(best(score, counts[:, label]), **curves)
            for label, (score, curves) in by_class.items()
        },
    )


def _figures(tp: Ints, fp: Ints, fn: Ints, images: int, settings: Settings) -> dict[str, Any]:
    weighted = fbeta(tp, fp, fn, settings.goal.beta)
    return {"tp": tp, "fp": fp, "fn": fn, **ratios(tp, fp, fn), "fbeta": weighted, "fppi": ratio(fp, images)}


def _curves(scored: _Scored, images: int, settings: Settings) -> tuple[float, dict[str, Any]]:
    """The best score, and the other fields of ``ScoreCurves``."""
    objects = len(scored.object_image)
    left_out = ~(scored.correct | scored.false_alarm)
    curve = trace(scored.score[scored.correct], scored.score[scored.false_alarm], also_at=scored.score[left_out])
    figures = _figures(curve.hits, curve.alarms, objects - curve.hits, images, settings)
    froc = Froc(curve.threshold, figures["fppi"], figures["recall"])
    miss_rates = 1 - np.array([last_within(froc.fppi, rate, froc.recall) for rate in LAMR_RATES])
    return best_threshold(curve, figures, settings.goal), {
        "lamr": float(np.exp(np.mean(np.log(np.maximum(miss_rates, _LEAST_MISS_RATE))))),
        "recall_at_fppi": last_within(froc.fppi, settings.fppi, froc.recall),
        "pr": precision_recall(curve, objects),
        "froc": froc,
        "afroc": _afroc(scored, images),
    }


def _afroc(scored: _Scored, images: int) -> ScoreRoc:
    """A ROC whose positives are the objects, and whose negatives are the images that have none."""
    free = np.bincount(scored.object_image, minlength=images) == 0
    alarming = scored.false_alarm & free[scored.image]
    _, tops = top_scores(scored.image[alarming], scored.score[alarming])
    return roc_of_samples(Sample(scored.score[scored.correct], len(scored.object_image)), Sample(tops, int(free.sum())))
