"""Precision, recall and F1 at every IoU threshold, and the exact areas under them."""

import math
from dataclasses import field, fields

import numpy as np

from detect_eval.arrays import Bools, Floats
from detect_eval.frozen import frozen, frozen_entity
from detect_eval.kernels.resampling import Steps, SweepCounts, sweep_strips
from detect_eval.matching.outcomes import PredictionOutcomes
from detect_eval.metrics.counts import Counts, counts_at
from detect_eval.metrics.curve import count_reaching, ratio, thresholds
from detect_eval.metrics.metric import Draws, Evaluated, Metric, Statistic, nested
from detect_eval.metrics.section import Section, Share
from detect_eval.text import Report, measure_of

_SHOWN_TAUS = (0.1, 0.25, 0.5, 0.75, 0.9)
_CURVES = ("precision", "recall", "f1")


@frozen
class Areas(Section):
    f1_auc: Share
    recall_auc: Share
    precision_auc: Share


@frozen_entity
class Sweep(Section):
    """``tau`` rises from 0 to 1 through every threshold at which a curve steps."""

    f1_auc: Share
    recall_auc: Share
    precision_auc: Share
    tau: Floats = field(repr=False)
    precision: Floats = field(repr=False)
    recall: Floats = field(repr=False)
    f1: Floats = field(repr=False)


def sweep_of(iou: Floats, cover: Floats, predictions: int, objects: int, *, strict: bool = False) -> Sweep:
    """``iou`` and ``cover`` need not list the predictions that overlap nothing."""
    sheltered = _sheltered(iou, cover)
    matched, covers, under_cover = map(np.sort, (iou[iou > 0], cover[sheltered], iou[sheltered & (iou > 0)]))
    tau = thresholds(matched, covers, np.array([0.0, 1.0]))

    def curves(*, strict: bool) -> dict[str, Floats]:
        """There can be a point for each pair, so few arrays are held at a time."""
        counted = count_reaching(under_cover, tau, strict=strict) - count_reaching(covers, tau) + predictions
        tp = count_reaching(matched, tau, strict=strict)
        precision = ratio(tp, counted)
        counted += objects
        f1 = ratio(tp, counted)
        del counted
        f1 *= 2
        return {"precision": precision, "recall": ratio(tp, objects), "f1": f1}

    def area(values: Floats) -> float:
        strips = np.diff(tau)
        strips *= values[1:]
        strips[np.isnan(strips)] = 0
        return float(strips.sum())

    # Each value holds from the threshold before it, and a single point has no area, so strictness does not matter.
    steps = curves(strict=False)
    wholes = {"precision": predictions, "recall": objects, "f1": predictions + objects}
    areas = {name: area(steps[name]) if wholes[name] else math.nan for name in _CURVES}
    points = curves(strict=True) if strict else steps
    return Sweep(areas["f1"], areas["recall"], areas["precision"], tau, *(points[name] for name in _CURVES))


def _sheltered(iou: Floats, cover: Floats) -> Bools:
    """A prediction is left out while the threshold is above its IoU but not above its cover."""
    return (cover > 0) & (cover >= iou)


def counts_for_the_summary(run: Evaluated) -> dict[float, Counts]:
    is_shown = (SWEEP in run.metrics or run.uncut is not run) and not SWEEP.why_left_out(run)
    return {tau: counts_at(run, tau) for tau in _SHOWN_TAUS if is_shown}


def _sweep(run: Evaluated) -> Sweep:
    side, objects = nested(run).predictions, int(np.count_nonzero(~run.paired.truth.is_region))
    return sweep_of(side.iou, side.cover, len(side.iou), objects, strict=run.plan.settings.strict)


def _statistic(run: Evaluated, _: str) -> Statistic:
    side, truth = nested(run).predictions, run.paired.truth
    images, sheltered = len(truth.images), _sheltered(side.iou, side.cover)
    steps = _steps(side, sheltered, images)
    # As SweepCounts has them.
    owners = (
        truth.image[~truth.is_region],
        side.image,
        side.image[side.iou > 0],
        side.image[sheltered & (side.iou <= 0)],
    )
    by_image = np.array([np.bincount(image, minlength=images) for image in owners])

    def statistic(resamples: Draws) -> dict[str, Floats]:
        totals, areas, times = by_image @ resamples.T, np.empty((len(resamples), 3)), np.ones(images + 1, np.int32)
        kept, strips = np.empty((3, len(steps.tau)), np.int32), np.empty((3, len(steps.tau)))
        for place, whole in enumerate(totals.T.tolist()):
            times[:-1] = resamples[place]
            count = sweep_strips(steps, times, SweepCounts(*whole), kept, strips)
            areas[place] = [row[:count].sum() for row in strips]
        objects, predictions, *_ = totals
        defined = np.where(np.array([predictions + objects, objects, predictions]) > 0, areas.T, np.nan)
        return {f"sweep.{area.name}": values for area, values in zip(fields(Areas), defined, strict=True)}

    return statistic


def _steps(side: PredictionOutcomes, sheltered: Bools, images: int) -> Steps:
    """Every sweep reaches 1, so that step belongs to one more image, which is always drawn."""
    matched, covered = np.flatnonzero(side.iou > 0), np.flatnonzero(sheltered)
    tau = np.concatenate([side.iou[matched], side.cover[covered], [1.0]])
    image = np.concatenate([side.image[matched], side.image[covered], [images]]).astype(np.uint32)
    left_out = np.concatenate([-1 * sheltered[matched], np.ones_like(covered), [0]]).astype(np.int32)
    order = np.argsort(tau)
    is_higher, hits = (np.diff(tau[order], prepend=0) > 0).view(np.uint8), (order < len(matched)).astype(np.int32)
    return Steps(tau[order], is_higher, image[order], hits, left_out[order])


def _remarks(report: Report) -> dict[str, str]:
    advice = "; gate on it" * ("score" not in report)
    return {"sweep.f1_auc": f"how complete and tight? F1 over every {measure_of(report)}{advice}"}


SWEEP: Metric[Sweep] = Metric(
    "sweep",
    _sweep,
    Sweep,
    headlines=["sweep.f1_auc"],
    remarks=_remarks,
    meanings={"sweep.f1_auc": "How complete and tight the finds are: the mean F1 over every IoU threshold."},
    ranks_by="sweep.f1_auc",
    tolerances={"sweep.f1_auc": 0.005},
    statistic=_statistic,
    follows_the_cut=True,
    has_long_curves=True,
)
