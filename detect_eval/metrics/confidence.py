"""Curves over the detector's score, at one IoU threshold."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import field, fields
from functools import partial
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detect_eval.arrays import Bools, Floats, Ints, all_zero
from detect_eval.data import ragged
from detect_eval.data.options import checked_rate
from detect_eval.data.ordering import grouped, ranked
from detect_eval.data.settings import Settings
from detect_eval.frozen import frozen, frozen_entity
from detect_eval.kernels.curves import Curve, Scored, mark_tops
from detect_eval.kernels.threads import ROWS_FOR_A_THREAD, for_each
from detect_eval.matching.backend import Rows
from detect_eval.matching.matcher import Matcher
from detect_eval.metrics.counts import Counts, fbeta, ratios, tally
from detect_eval.metrics.curve import at_each_point, last_points_within, last_within, ratio, trace_ranked
from detect_eval.metrics.metric import SCORES, Evaluated, Metric, once
from detect_eval.metrics.pr import PrecisionRecall, average_precisions, best_points, precision_recall
from detect_eval.metrics.roc_curve import ScoreRoc, areas_and_best_thresholds, roc_of_curve
from detect_eval.metrics.section import LOWER, ByClass, ErrorRate, Measurement, Scale, Section, Share, section_at
from detect_eval.text import Report, shown

LAMR_RATES = 10 ** (-2 + np.arange(9) / 4)
_LEAST_MISS_RATE = 1e-10
_STRIDE_AFTER = 8
_ROWS_AT_A_TIME = 50_000

_Marks = tuple[Bools, Bools]  # the predictions that are hits, and those that are false alarms


@frozen
class BestScore(Counts):
    """What ``min_score`` gives at ``score``. All is NaN where no score keeps the limits."""

    fbeta: Share
    fppi: Annotated[float, Scale(LOWER, most=math.inf, counts_false_alarms=True)]
    score: Measurement


@frozen_entity
class Froc(Section):
    """Recall against false positives per image, from (0, 0)."""

    threshold: Floats = field(repr=False)
    fppi: Floats = field(repr=False)
    recall: Floats = field(repr=False)


@frozen_entity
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


@frozen_entity
class Confidence(ScoreCurves):
    """All classes pooled, and each by itself."""

    classes: Mapping[str, ScoreCurves] = field(repr=False)


def goal_figures(run: Evaluated, tp: ArrayLike, fp: ArrayLike, fn: ArrayLike) -> dict[str, Any]:
    """Those that ``best`` and ``limit`` can name."""
    weighted, fppi = fbeta(tp, fp, fn, run.plan.settings.goal.beta), ratio(fp, len(run.paired.truth.images))
    return {"tp": tp, "fp": fp, "fn": fn, **ratios(tp, fp, fn), "fbeta": weighted, "fppi": fppi}


class _Tracer:
    """Traces the curves of groups of shapes that do not compete: of each class, or of all as one.

    The figures of all groups come from whole arrays. A group's curves are traced again when they are asked for.
    """

    def __init__(self, run: Evaluated, marks: _Marks, of_objects: Ints, of_predictions: Ints, groups: int) -> None:
        truth, predictions, counted = run.paired.truth, run.paired.predictions, ~run.paired.truth.is_region
        self._runtime, self._images = run.runtime, len(truth.images)
        rows, starts = ranked(predictions.score, of_predictions, groups)
        self._ranked = Scored(starts, predictions.score[rows], *(own[rows] for own in marks))

        order, object_starts = grouped(of_objects[counted], groups)
        objects, seen = (object_starts, truth.image[counted][order]), np.full(self._images, -1)
        self._is_top, held = np.empty(len(rows), bool), np.zeros(groups, np.int64)
        mark_tops(self._ranked, predictions.image[rows], *objects, seen, self._is_top, held)
        self._objects, self._free_images = np.diff(object_starts), self._images - held

        batches = pairwise(ragged.batches(np.diff(starts), _ROWS_AT_A_TIME))
        parts = zip(*(self._figures(run, *batch) for batch in batches), strict=True)
        self._lamr, self._recall, self._ap, self._auc, self._threshold, *candidates = map(np.concatenate, parts)
        self._best = _recounted(run, candidates[0], candidates[1], of_predictions)

    def by_class(self, names: Sequence[str], groups: Ints) -> ByClass[ScoreCurves]:
        columns = {
            "best": {name: values[groups] for name, values in self._best.items()},
            "lamr": self._lamr[groups],
            "recall_at_fppi": self._recall[groups],
            "pr": {"ap": self._ap[groups]},
            "afroc": {"auc": self._auc[groups], "best_threshold": self._threshold[groups]},
        }
        return ByClass(names, columns, partial(self._curves_of_nth, groups))

    def curves(self, group: int) -> ScoreCurves:
        with self._runtime.in_use():
            curve, afroc = self._curve(group, group + 1), self._afroc(group, group + 1)
        objects = int(self._objects[group])
        return ScoreCurves(
            section_at(BestScore, self._best, group),
            self._lamr.item(group),
            self._recall.item(group),
            precision_recall(curve, objects),
            Froc(curve.threshold, ratio(curve.alarms, self._images), ratio(curve.hits, objects)),
            roc_of_curve(afroc),
        )

    def _curves_of_nth(self, groups: Ints, place: int) -> ScoreCurves:
        return self.curves(int(groups[place]))

    def _curve(self, first: int, last: int) -> Curve:
        return trace_ranked(self._ranked._replace(starts=self._ranked.starts[first : last + 1]))

    def _afroc(self, first: int, last: int) -> Curve:
        """A ROC whose positives are the objects, and whose negatives are the images that have none."""
        (starts, score, is_hit, _), own = self._ranked, slice(self._ranked.starts[first], self._ranked.starts[last])
        rows = own.start + np.flatnonzero(is_hit[own] | self._is_top[own])
        chosen = Scored(rows.searchsorted(starts[first : last + 1]), score[rows], is_hit[rows], self._is_top[rows])
        curve = trace_ranked(chosen, has_floor=True)
        floors = curve.starts[1:] - 1
        curve.hits[floors], curve.alarms[floors] = self._objects[first:last], self._free_images[first:last]
        return curve

    def _figures(self, run: Evaluated, first: int, last: int) -> tuple[NDArray[Any], ...]:
        """Of these groups. Last come the candidates for the best score, and how many each group has."""
        curve, settings = self._curve(first, last), run.plan.settings
        missed = at_each_point(curve, self._objects[first:last]) - curve.hits
        figures = goal_figures(run, curve.hits, curve.alarms, missed)
        recalls = figures["recall"][last_points_within(curve, figures["fppi"], [*LAMR_RATES, settings.fppi])]
        points = best_points(curve, figures, settings.goal)
        return (
            np.exp(np.log(np.maximum(1 - recalls[:, :-1], _LEAST_MISS_RATE)).mean(axis=1)),
            recalls[:, -1],
            average_precisions(curve, figures["precision"], figures["recall"]),
            *areas_and_best_thresholds(self._afroc(first, last)),
            curve.threshold[points],
            np.bincount(curve.starts.searchsorted(points, "right") - 1, minlength=last - first),
        )


def _recounted(run: Evaluated, candidates: Floats, counts: Ints, of_predictions: Ints) -> dict[str, NDArray[Any]]:
    """The fields of ``BestScore`` at each group's first candidate that still keeps the limits under ``match``.

    Each try is a whole matching, so after the first few they take ever longer strides.
    """
    settings, starts = run.plan.settings, ragged.starts_of(counts)
    # Objects, since a count is a whole number or NaN.
    bests = {own.name: np.full(len(counts), math.nan, object) for own in fields(BestScore)}
    rank, waiting = 0, np.flatnonzero(counts)
    while len(waiting):
        scores = np.full(len(counts), np.inf)
        scores[waiting] = candidates[starts[waiting] + np.minimum(rank, counts[waiting] - 1)]
        among = Rows.PREDICTIONS, run.paired.predictions.score >= scores[of_predictions]
        tallies = run.backend.map("Matching", partial(_tally, settings, len(counts)), Rows.ANY, among).sum(axis=0)
        figures = goal_figures(run, *tallies) | {"score": scores}
        is_kept = settings.goal.is_kept_by(figures)[waiting]
        for name, values in bests.items():
            values[waiting[is_kept]] = figures[name][waiting[is_kept]]
        waiting = waiting[~is_kept & (rank + 1 < counts[waiting])]
        rank += 1 + rank // _STRIDE_AFTER
    return bests


def _tally(settings: Settings, groups: int, matcher: Matcher, among: Bools) -> Ints:
    """One row, of the hits, false alarms and misses of each class, or of all as one."""
    outcomes = matcher.outcomes(
        None if among.all() else among, rule=settings.match, tau=settings.iou, strict=settings.strict
    )
    ours, theirs = (
        side.label if groups > 1 else all_zero(len(side.label)) for side in (outcomes.objects, outcomes.predictions)
    )
    return np.array([tally(ours, theirs, outcomes.at(settings.iou, strict=settings.strict, among=among), groups)])


def _marks(settings: Settings, matcher: Matcher) -> _Marks:
    """Only in the matching by score does dropping the weakest change nothing for the others."""
    outcomes = matcher.outcomes(rule="score", tau=settings.iou, strict=settings.strict)
    decisions = outcomes.at(settings.iou, strict=settings.strict)
    return decisions.correct, decisions.false_alarm


def _confidence(run: Evaluated) -> Confidence:
    class_names, labels = run.plan.classes.names, (run.paired.truth.label, run.paired.predictions.label)
    marks = run.backend.map("Matching", partial(_marks, run.plan.settings), Rows.PREDICTIONS)
    groupings = [
        (np.zeros(len(labels[0]), np.int64), np.zeros(len(labels[1]), np.int64), 1),
        (*labels, len(class_names)),
    ]
    groupings, threads = groupings[: 1 + (len(class_names) > 1)], len(labels[1]) // ROWS_FOR_A_THREAD
    tracers = for_each(lambda grouping: _Tracer(run, marks, *grouping), groupings, most_threads=threads)
    in_use = np.concatenate([labels[0][~run.paired.truth.is_region], labels[1]])
    present = np.flatnonzero(np.bincount(in_use))[: len(class_names)]
    classes = tracers[-1].by_class([class_names[label] for label in present.tolist()], present)
    return Confidence(**vars(tracers[0].curves(0)), classes=classes)


def _remarks(report: Report) -> dict[str, str]:
    fppi, recall = report["settings"]["fppi"], shown(report["confidence"]["recall_at_fppi"])
    return {"confidence.lamr": f"mean miss rate; recall {recall} at {fppi:g} false alarm{'s' * (fppi != 1)} an image"}


CONFIDENCE = Metric(
    "confidence",
    _confidence,
    Confidence,
    needs={"confidence": SCORES},
    needs_shapes=False,
    remarks=_remarks,
    meanings={
        "confidence.pr.ap": "The AP of one curve for all classes together, so common classes weigh more. It is at the "
        "run's own IoU, and not interpolated.",
        "confidence.lamr": "The log-average miss rate, from 0.01 to 1 false alarm an image. Lower is better.",
    },
    has_long_curves=True,
)


@once
def best_score(run: Evaluated) -> BestScore:
    """For other metrics, which may ask when the curves are gone."""
    return CONFIDENCE.of(run).best
