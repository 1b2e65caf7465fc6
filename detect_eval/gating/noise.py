"""How much an unchanged detector varies from run to run. ``docs/baselines.md`` has the method."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from detect_eval.analysis.changes import Changes
from detect_eval.analysis.figures import figures_of, follows_the_cut
from detect_eval.analysis.rescoring import reordered
from detect_eval.analysis.snapshot import Snapshot
from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.cut import Cut
from detect_eval.data.plan import Paired
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Table
from detect_eval.errors import InputError, examples
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.gating.baseline import Noise, Spread, stored
from detect_eval.gating.score_scale import ScoreScale
from detect_eval.matching.backend import Rows
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import reaches
from detect_eval.matching.overlaps import greatest
from detect_eval.metrics.cut import AT_THE_CUT
from detect_eval.metrics.intervals import students_t

# What other hardware does to the same weights, on each corner and on each score's logit.
HARDWARE_PIXELS, HARDWARE_LOGITS = 0.1, 0.01
# A find within these of the IoU threshold or of the cut is borderline, and may slip twice as far beyond it.
IOU_MARGIN, _LOGIT_MARGIN = 0.05, 0.25

DEVIATIONS = 4  # that a single object may stray, as there are many of them
_FALSE_ALARM_RATE = 0.005  # of each figure
_IMAGINED_RUNS = 16
_MOST_OBJECTS_TO_IMAGINE = 2000  # with more, such noise averages out
_MOST_OF_A_SIDE = 0.005  # or in units far larger than pixels, any AP would pass for noise
_TOUCHING = 0.01


def noise_of(
    runs: Sequence[Evaluation],
    cut: Cut,
    snapshots: Sequence[Snapshot],
    figures: Sequence[Mapping[str, float]],
    guarded: Sequence[str],
) -> Noise:
    """Each run has its snapshot at the cut, and its figures. Those that are ``guarded`` by default get allowances."""
    first, sides = snapshots[0], [run.paired.predictions for run in runs]
    objects, found = first.outcomes.objects, np.flatnonzero(first.decisions.found)
    rows = [found, *(_rows_of_the_same_objects(own, first)[found] for own in snapshots[1:])]
    own = objects.iou[found], np.nan_to_num(first.outcomes.predictions.score[objects.partner[found]])
    scale, tau = ScoreScale.of(np.concatenate([side.score for side in sides]), own[1]), runs[0].plan.settings.iou
    ious, scores = zip(*(_likest(run, its, *own, scale) for run, its in zip(runs, rows, strict=True)), strict=True)

    # A pixel moves the IoU of a small object more.
    proneness = np.hypot(*(1 / np.maximum(first.places[found, 2:] - first.places[found, :2], 1e-300)).T)
    least_iou, typical = _least(np.array(ious), proneness, IOU_MARGIN * sides[0].has_scores)
    may_vanish = (np.min(ious, axis=0) == 0) | (np.mean(ious, axis=0) <= DEVIATIONS * typical * proneness)
    least_logit, typical = _least(scale.logits(scores), np.ones(len(found)), _LOGIT_MARGIN)
    margin = max(_LOGIT_MARGIN, DEVIATIONS * math.sqrt(2) * typical)
    under, over = scale.moved(cut, -max(2 * _LOGIT_MARGIN, margin)), scale.moved(cut, margin)

    at_worst = replace(runs[0].paired.truth.take(found), score=scale.scores(least_logit))
    is_firm = reaches(least_iou, tau, strict=False) & cut.keeps(at_worst)
    is_firm &= _claims_of_others(runs[0].above(cut), first)[objects.partner[found]] <= least_iou
    for run, side, its in zip(runs, sides, rows, strict=True):
        is_firm &= run.at(tau, over.keeps(side))[1].found[its]

    def of_borderline(values: Floats, is_beyond: Bools) -> Floats:
        column = np.full(len(first.ids), np.nan)
        column[found[~is_firm & is_beyond]] = values[~is_firm & is_beyond]
        return column

    common_iou = round(max(tau - 2 * IOU_MARGIN, min(tau, _TOUCHING)), 6)
    least_iou = np.where(may_vanish, 0, np.maximum(least_iou, _TOUCHING)).round(2)
    return Noise(
        **vars(spread_of(figures, guarded, _imagined(runs[0], first, scale, guarded))),
        least_iou=common_iou,
        under=under,
        over=over,
        just_under=max(count_between(under, cut, side) for side in sides),
        borderline=np.isin(np.arange(len(first.ids)), found[~is_firm]),
        own_iou=of_borderline(least_iou, least_iou < least_iou_of(own[0], common_iou)),
        own_score=of_borderline(at_worst.score, ~under.keeps(at_worst)),
    )


def with_steady_reads(snapshots: Sequence[Snapshot]) -> Snapshot:
    """The first, in which an object counts as read only if every other run reads it too, or has lost its find."""
    first, *others = snapshots
    if first.texts is None:
        return first
    is_read = first.texts.is_read.copy()
    for other in others:
        rows = _rows_of_the_same_objects(other, first)
        is_read &= (first.decisions.found & ~other.decisions.found[rows]) | (
            other.texts.is_read[rows] if other.texts else False
        )
    return replace(first, texts=replace(first.texts, is_read=is_read))


def count_between(under: Cut, cut: Cut, predictions: Table) -> int:
    return int((under.keeps(predictions) & ~cut.keeps(predictions)).sum())


def least_iou_of(iou: Floats, common: float) -> Floats:
    """Down to which a borderline find may usually slip. A far looser prediction would be another one."""
    return np.maximum(iou - 3 * IOU_MARGIN, common)


def one_pixel(snapshot: Snapshot) -> float:
    """In other units, as much as suits the objects' size."""
    return 100 / 10.0**snapshot.decimals


def _rows_of_the_same_objects(other: Snapshot, first: Snapshot) -> Ints:
    changes = Changes(other, first)
    if changes.truth:
        raise InputError(
            f"The runs were judged on different truth, in {examples(change.image for change in changes.truth)}. Give "
            "runs of one detector on the same images."
        )
    return changes.earlier


def _likest(run: Evaluation, objects: Ints, iou: Floats, score: Floats, scale: ScoreScale) -> tuple[Floats, Floats]:
    """The IoU and the score of the prediction on each object that is most like these. Without any, the IoU is 0."""
    wanted = np.full((len(run.paired.truth), 2), np.nan)
    wanted[objects, 0], wanted[objects, 1] = iou, score
    found = run.backend.map("Matching", partial(_most_like, scale), Rows.OBJECTS, (Rows.OBJECTS, wanted))
    return found[0][objects], found[1][objects]


def _most_like(scale: ScoreScale, matcher: Matcher, wanted: Floats) -> tuple[Floats, Floats]:
    (iou, score), pairs = wanted.T, matcher.intersections[0]
    pairs = pairs.where(~np.isnan(iou)[pairs.truth])
    place, scores = pairs.truth, np.nan_to_num(matcher.paired.predictions.score[pairs.prediction])
    distance = abs(pairs.overlap - iou[place]) + abs(scale.logits(scores) - scale.logits(score[place])) / 10
    nearest = ragged.best_of_each(place, len(wanted), (-scores, -pairs.overlap, -distance))
    return np.append(pairs.overlap, 0)[nearest], np.where(nearest < 0, score, np.append(scores, 0)[nearest])


def _least(values: Floats, proneness: Floats, margin: float) -> tuple[Floats, float]:
    """How low each column could be in another run, and the deviation that is typical at a proneness of 1.

    A few runs can make one object look steady by chance, so none is taken to vary less than is typical.
    """
    runs = len(values)
    if runs == 1 or not values.size:
        return values[0] - margin, 0.0
    own = values.std(axis=0, ddof=1)
    # The median of a sample's deviation lies below the true one, by Wilson and Hilferty's factor.
    typical = float(np.median(own / proneness)) / (1 - 2 / (9 * (runs - 1))) ** 1.5
    reach = DEVIATIONS * math.sqrt(1 + 1 / runs) * np.maximum(own, typical * proneness)
    return values.mean(axis=0) - np.maximum(reach, margin), typical


def _claims_of_others(run: Evaluation, snapshot: Snapshot) -> Floats:
    """Each prediction's greatest IoU with a missed object, which could take it."""

    def claims(matcher: Matcher, missed: Bools) -> Floats:
        pairs = matcher.intersections[0].where(missed[matcher.intersections[0].truth])
        return greatest(pairs.prediction, pairs.overlap, len(matcher.paired.predictions))

    return run.backend.map("Matching", claims, Rows.PREDICTIONS, (Rows.OBJECTS, snapshot.decisions.missed))


def _learned(figures: Sequence[Mapping[str, float]]) -> dict[str, tuple[float, float]]:
    """The mean and the standard deviation of each figure that varies, and is defined in every run."""
    names = sorted(figures[0])
    values = np.array([[stored(own.get(name, math.nan)) for name in names] for own in figures])
    varying = np.flatnonzero(np.ptp(values, axis=0) > 0).tolist()
    return {
        names[place]: (stored(float(own.mean())), float(f"{own.std(ddof=1):.3g}"))
        for place, own in zip(varying, values.T[varying], strict=True)
    }


def _imagined(run: Evaluation, snapshot: Snapshot, scale: ScoreScale, names: Sequence[str]) -> dict[str, float]:
    """How far other hardware could move the figures that rank all predictions. A box stands for an outline or mask."""
    names = [name for name in names if not follows_the_cut(name.removeprefix(AT_THE_CUT))]
    if not names or len(run.paired.truth) > _MOST_OBJECTS_TO_IMAGINE:
        return {}
    paired = reordered(run).paired
    truth, predictions = paired.truth.as_boxes(), paired.predictions.as_boxes()
    predictions = predictions.take(np.lexsort((predictions.label, predictions.score)))
    corners, logits = predictions.shapes.envelopes(), scale.logits(predictions.score)
    sides = np.tile(corners[:, 2:] - corners[:, :2], 2)
    deviations = np.minimum(HARDWARE_PIXELS * one_pixel(snapshot), _MOST_OF_A_SIDE * sides)
    draw, rows = np.random.RandomState(0).standard_normal, []  # the one generator that NumPy will never change
    for amount in (0, *[1] * _IMAGINED_RUNS):
        boxes = corners + amount * deviations * draw(corners.shape)
        score = scale.scores(logits + amount * HARDWARE_LOGITS * draw(len(logits)))
        shapes = Shapes.from_boxes(boxes)
        if (points := predictions.shapes.keypoints) is not None:
            moves = np.column_stack([deviations[:, :2], np.zeros(len(points))])[:, None] * draw(points.shape)
            shapes = replace(shapes, keypoints=points + amount * moves)
        figures = figures_of(run.on(Paired(truth, replace(predictions, shapes=shapes, score=score))))
        rows.append([figures.value(name, "") for name in names])
    strayed = np.sqrt(np.mean((np.array(rows[1:]) - rows[0]) ** 2, axis=0))
    return dict(
        zip(names, (np.nan_to_num(strayed) * students_t(_IMAGINED_RUNS, _FALSE_ALARM_RATE)).tolist(), strict=True)
    )


def spread_of(figures: Sequence[Mapping[str, float]], names: Sequence[str], imagined: Mapping[str, float]) -> Spread:
    """From each run's figures, with an allowance for those named. What other hardware does is the least of it."""
    learned = _learned(figures)
    reach = prediction_interval(len(figures)) if learned else 0
    amounts = {name: max(imagined.get(name, 0), reach * learned.get(name, (0, 0))[1]) for name in names}
    return Spread(len(figures), {name: float(f"{own:.2g}") for name, own in amounts.items() if own > 0}, learned)


def prediction_interval(runs: int) -> float:
    """How many deviations another run may lie from the mean of these, on one side."""
    return students_t(runs - 1, _FALSE_ALARM_RATE) * math.sqrt(1 + 1 / runs)
