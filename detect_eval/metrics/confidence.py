"""Curves over the detector's score, at one IoU threshold."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.options import checked_rate
from detect_eval.data.settings import Settings
from detect_eval.kernels.threads import ROWS_FOR_A_THREAD, for_each
from detect_eval.matching.outcomes import Decisions, Outcomes, Sample
from detect_eval.metrics.counts import Counts, fbeta, plain, ratios, tally
from detect_eval.metrics.curve import last_within, ratio, trace
from detect_eval.metrics.metric import SCORES, Evaluated, Metric
from detect_eval.metrics.pr import PrecisionRecall, best_points, precision_recall
from detect_eval.metrics.presence import top_scores
from detect_eval.metrics.roc_curve import ScoreRoc, roc_of_samples
from detect_eval.metrics.section import LOWER, ErrorRate, Measurement, Scale, Section, Share, undefined
from detect_eval.text import Report, shown

LAMR_RATES = 10 ** (-2 + np.arange(9) / 4)
_LEAST_MISS_RATE = 1e-10
_STRIDE_AFTER = 8


@dataclass(frozen=True)
class BestScore(Counts):
    """What ``min_score`` gives at ``score``. All is NaN where no score keeps the limits."""

    fbeta: Share
    fppi: Annotated[float, Scale(LOWER, most=math.inf, counts_false_alarms=True)]
    score: Measurement


@dataclass(frozen=True, eq=False)
class Froc(Section):
    """Recall against false positives per image, from (0, 0)."""

    threshold: Floats = field(repr=False)
    fppi: Floats = field(repr=False)
    recall: Floats = field(repr=False)


@dataclass(frozen=True, eq=False)
class ScoreCurves(Section):
    best: BestScore
    lamr: ErrorRate
    recall_at_fppi: Share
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


def goal_figures(run: Evaluated, tp: ArrayLike, fp: ArrayLike, fn: ArrayLike) -> dict[str, Any]:
    """Those that ``best`` and ``limit`` can name."""
    weighted, fppi = fbeta(tp, fp, fn, run.plan.settings.goal.beta), ratio(fp, len(run.paired.truth.images))
    return {"tp": tp, "fp": fp, "fn": fn, **ratios(tp, fp, fn), "fbeta": weighted, "fppi": fppi}


@dataclass(frozen=True)
class _Tracer:
    """Traces the curves of groups of shapes that do not compete: of each class, or of all as one."""

    run: Evaluated
    outcomes: Outcomes
    decisions: Decisions
    images: int
    settings: Settings

    def curves(self, of_objects: Ints, of_predictions: Ints, groups: int) -> list[ScoreCurves]:
        counted = np.flatnonzero(~self.outcomes.objects.ignored)
        members = zip(ragged.groups(of_predictions, groups), ragged.groups(of_objects[counted], groups), strict=True)
        candidates, fields = zip(*(self._trace(rows, counted[objects]) for rows, objects in members), strict=True)
        bests = self._recounted(candidates, of_objects, of_predictions)
        return [ScoreCurves(best, **others) for best, others in zip(bests, fields, strict=True)]

    def _trace(self, rows: Ints, objects: Ints) -> tuple[Floats, dict[str, Any]]:
        """The candidates for the best score, and the other fields of ``ScoreCurves``."""
        score = self.outcomes.predictions.score
        correct, wrong = self.decisions.correct[rows], self.decisions.false_alarm[rows]
        hits, alarms, left_out = rows[correct], rows[wrong], rows[~(correct | wrong)]
        curve = trace(score[hits], score[alarms], also_at=score[left_out])
        figures = goal_figures(self.run, curve.hits, curve.alarms, len(objects) - curve.hits)
        froc = Froc(curve.threshold, figures["fppi"], figures["recall"])
        miss_rates = 1 - np.array([last_within(froc.fppi, rate, froc.recall) for rate in LAMR_RATES])
        return curve.threshold[best_points(curve, figures, self.settings.goal)], {
            "lamr": float(np.exp(np.mean(np.log(np.maximum(miss_rates, _LEAST_MISS_RATE))))),
            "recall_at_fppi": last_within(froc.fppi, self.settings.fppi, froc.recall),
            "pr": precision_recall(curve, len(objects)),
            "froc": froc,
            "afroc": self._afroc(hits, alarms, objects),
        }

    def _afroc(self, hits: Ints, alarms: Ints, objects: Ints) -> ScoreRoc:
        """A ROC whose positives are the objects, and whose negatives are the images that have none."""
        score, image = self.outcomes.predictions.score, self.outcomes.predictions.image
        free = ~ragged.holding(self.outcomes.objects.image[objects], self.images)
        alarms = alarms[free[image[alarms]]]
        _, tops = top_scores(image[alarms], score[alarms])
        return roc_of_samples(Sample(score[hits], len(objects)), Sample(tops, int(free.sum())))

    def _recounted(self, candidates: Sequence[Floats], of_objects: Ints, of_predictions: Ints) -> list[BestScore]:
        """Each group's first candidate that still keeps the limits under ``match``.

        Each try is a whole matching, so after the first few they take ever longer strides.
        """
        bests = [undefined(BestScore)] * len(candidates)
        rank, waiting = 0, [group for group, scores in enumerate(candidates) if len(scores)]
        while waiting:
            scores = np.full(len(candidates), np.inf)
            scores[waiting] = [candidates[group][: rank + 1][-1] for group in waiting]
            _, decisions = self.run.at(self.settings.iou, self.outcomes.predictions.score >= scores[of_predictions])
            figures = goal_figures(self.run, *tally(of_objects, of_predictions, decisions, len(candidates)))
            kept = self.settings.goal.is_kept_by(figures)
            for group in filter(kept.item, waiting):
                bests[group] = BestScore(**plain(figures, group), score=float(scores[group]))
            waiting = [group for group in waiting if not kept[group] and rank + 1 < len(candidates[group])]
            rank += 1 + rank // _STRIDE_AFTER
        return bests


def _confidence(run: Evaluated) -> Confidence:
    settings, class_names, images = run.plan.settings, run.plan.classes.names, len(run.paired.truth.images)
    # Only in the matching by score does dropping the weakest change nothing for the others.
    outcomes = run.outcomes("score", settings.iou)
    tracer = _Tracer(run, outcomes, outcomes.at(settings.iou, strict=settings.strict), images, settings)
    labels = outcomes.objects.label, outcomes.predictions.label
    groupings = [(np.zeros_like(labels[0]), np.zeros_like(labels[1]), 1), (*labels, len(class_names))]
    groupings, threads = groupings[: 1 + (len(class_names) > 1)], len(labels[1]) // ROWS_FOR_A_THREAD
    traced = for_each(lambda grouping: tracer.curves(*grouping), groupings, most_threads=threads)
    (pooled,), by_class = traced[0], traced[-1]
    in_use = np.concatenate([labels[0][~outcomes.objects.ignored], labels[1]])
    present = np.flatnonzero(np.bincount(in_use)).tolist() if class_names else []
    return Confidence(**vars(pooled), classes={class_names[label]: by_class[label] for label in present})


def _remarks(report: Report) -> dict[str, str]:
    fppi, recall = report["settings"]["fppi"], shown(report["confidence"]["recall_at_fppi"])
    return {"confidence.lamr": f"mean miss rate; recall {recall} at {fppi:g} false alarm{'s' * (fppi != 1)} an image"}


CONFIDENCE = Metric("confidence", _confidence, Confidence, needs={"confidence": SCORES}, remarks=_remarks)
