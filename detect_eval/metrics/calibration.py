"""Whether a score says how often a prediction is right (D-ECE), and how tightly it fits (LaECE)."""

from collections.abc import Mapping
from dataclasses import field

import numpy as np

from detect_eval.arrays import Bools, Counts, Floats, Ints
from detect_eval.data import ragged
from detect_eval.frozen import frozen, frozen_entity
from detect_eval.metrics.class_means import Figures, MeanError, each_once, of_each_class, statistic_from
from detect_eval.metrics.coco_hits import TAU, Hits, hits_at
from detect_eval.metrics.curve import mean_of_defined, ratio
from detect_eval.metrics.metric import Evaluated, Metric, Need, Statistic, once, why_unscored
from detect_eval.metrics.section import ErrorRate, FalseAlarmRate, Section
from detect_eval.text import Report, listed, measure_of

BINS, _BINS_OF_LAECE = 10, 25
_OF_THE_FIT = "laece", "laece0", "laace0"


@frozen_entity
class Bins(Section):
    """For the scores from each ``low`` to ``high``: the predictions, their mean score, and the share that is right."""

    low: Floats
    high: Floats
    count: Ints
    score: Floats
    precision: Floats


@frozen
class CalibrationClass(Section):
    ece: FalseAlarmRate
    mce: FalseAlarmRate
    laece: ErrorRate
    laece0: ErrorRate
    laace0: ErrorRate


@frozen_entity
class Calibration(Section):
    """``ece``, ``mce`` and the bins pool the classes, and the others average them. Lower is better."""

    ece: FalseAlarmRate
    mce: FalseAlarmRate
    laece: MeanError
    laece0: MeanError
    laace0: MeanError
    bins: Bins = field(repr=False)
    classes: Mapping[str, CalibrationClass] = field(repr=False)


@frozen
class Reliability:
    """What the plot shows."""

    bins: Bins
    ece: float


class _Binned:
    """Some of the ranked predictions, each with what its score should have been."""

    def __init__(self, hits: Hits, chosen: Bools, target: Floats, place: Ints, bins: int) -> None:
        starts, rows = hits.ranked.starts, np.flatnonzero(chosen)
        self._image, self._score, self._target = hits.ranked.image[rows], hits.score[rows], target[rows]
        self._cell, self._shape = (ragged.owners(starts) * bins + place)[rows], (len(starts) - 1, bins)

    def sums(self, times: Counts) -> Floats:
        """Of the predictions, their scores and their targets; by label and bin."""
        weight, cells = times[self._image].astype(np.float64), self._shape[0] * self._shape[1]
        sums = [np.bincount(self._cell, own, cells) for own in (weight, weight * self._score, weight * self._target)]
        return np.array(sums, np.float64).reshape(3, *self._shape)


def _expected_error(sums: Floats) -> Floats:
    count, score, target = sums
    return ratio(np.abs(target - score).sum(axis=-1), count.sum(axis=-1))


def _greatest_error(sums: Floats) -> Floats:
    count, score, target = sums
    return np.asarray(np.fmax.reduce(ratio(np.abs(target - score), count), axis=-1))


@once
def _against_hits(run: Evaluated) -> _Binned:
    hits = hits_at(run, TAU)
    place = np.minimum((hits.score * BINS).astype(np.int64), BINS - 1)
    return _Binned(hits, hits.ranked.hit | hits.ranked.alarm, hits.ranked.hit.astype(np.float64), place, BINS)


def _against_ious(hits: Hits) -> _Binned:
    """These bins are closed on the right."""
    place = np.linspace(0, 1, _BINS_OF_LAECE + 1)[1:].searchsorted(hits.score)
    return _Binned(hits, hits.ranked.hit | hits.ranked.alarm, hits.ranked.iou, place, _BINS_OF_LAECE)


def _singly(hits: Hits) -> _Binned:
    """Two bins, of the scores above their IoU and of the rest, add up to each prediction's own error.

    As in the reference, one on a crowd counts here, with an IoU of 0.
    """
    place = (hits.score > hits.ranked.iou).astype(np.int64)
    return _Binned(hits, np.ones(len(place), bool), hits.ranked.iou, place, 2)


class _Errors:
    def __init__(self, run: Evaluated) -> None:
        self._hits, at_any_iou = hits_at(run, TAU), hits_at(run, 0.0)
        self._against_hits = _against_hits(run)
        self._of_the_fit = _against_ious(self._hits), _against_ious(at_any_iou), _singly(at_any_iou)

    def __call__(self, times: Counts) -> Figures:
        sums, has_objects = self._against_hits.sums(times), self._hits.objects(times) > 0
        pooled = sums.sum(axis=1)
        overall = {"ece": float(_expected_error(pooled)), "mce": float(_greatest_error(pooled))}
        by_label = {"ece": _expected_error(sums), "mce": _greatest_error(sums)}
        for name, binned in zip(_OF_THE_FIT, self._of_the_fit, strict=True):
            errors = by_label[name] = np.where(has_objects, _expected_error(binned.sums(times)), np.nan)
            # The reference leaves out the classes without any error.
            overall[name] = mean_of_defined(errors[errors > 0] if (errors > 0).any() else errors)
        return overall, by_label


@once
def _sums(run: Evaluated) -> Floats:
    return _against_hits(run).sums(each_once(run))


def reliability(run: Evaluated, label: int | None = None) -> Reliability:
    """Of all classes pooled, or of one."""
    CALIBRATION.check(run)
    sums = _sums(run).sum(axis=1) if label is None else _sums(run)[:, label]
    (count, score, hits), edges = sums, np.arange(BINS + 1) / BINS
    bins = Bins(edges[:-1], edges[1:], count.astype(np.int64), ratio(score, count), ratio(hits, count))
    return Reliability(bins, float(_expected_error(sums)))


def _calibration(run: Evaluated) -> Calibration:
    overall, by_label = _Errors(run)(each_once(run))
    return Calibration(**overall, bins=reliability(run).bins, classes=of_each_class(run, CalibrationClass, by_label))


def _statistic(run: Evaluated, of_classes: str) -> Statistic:
    return statistic_from("calibration", _Errors(run), of_classes)


@once
def _why_no_chances(run: Evaluated) -> str | None:
    predictions = run.paired.predictions
    outside = np.flatnonzero((predictions.score < 0) | (predictions.score > 1))
    if not len(outside):
        return why_unscored(run)
    first = int(outside[0])
    others = f", one of {len(outside):,} outside that range" * (len(outside) > 1)
    return f"{predictions.locate(first)} has the score {predictions.score.item(first)!r}{others}"


_CHANCES = Need(
    _why_no_chances,
    "{name} needs a score from 0 to 1 on every prediction, and {reason}. Give probabilities, and not logits or "
    "percentages.",
)


def _remarks(report: Report) -> dict[str, str]:
    own = report["calibration"]
    return {
        "calibration.ece": f"score against precision, lower is better; {listed(own, ['mce'])}",
        "calibration.laece": f"score against {measure_of(report)}; {listed(own, _OF_THE_FIT[1:])}",
    }


CALIBRATION = Metric(
    "calibration",
    _calibration,
    Calibration,
    needs={"calibration": _CHANCES},
    by_default=False,
    headlines=("calibration.ece", "calibration.laece"),
    remarks=_remarks,
    meanings={
        "calibration.ece": "How far a score is, on average, from the share of such predictions that are right. Lower "
        "is better.",
        "calibration.laece": "The same for each class against the mean IoU, in which a false alarm has 0.",
    },
    class_columns=["ece"],
    tolerances={"calibration.ece": 0.01},
    statistic=_statistic,
    depends_on_order=True,
    matches_anew=True,
)
