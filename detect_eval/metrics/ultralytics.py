"""The figures that ``yolo val`` prints, as of Ultralytics 8.4.190.

COCO's engine gives them, with other ties, thresholds and recalls.
"""

from collections.abc import Mapping
from dataclasses import field, replace
from functools import partial
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Counts, all_zero
from detect_eval.data.plan import Paired
from detect_eval.frozen import frozen, frozen_entity
from detect_eval.matching.backend import Rows
from detect_eval.matching.coco import MATCHES, Matches, evaluate, image_ranks, ranking
from detect_eval.matching.coco_params import NO_CAP, RECALLS, THRESHOLDS, CocoParams, Figure
from detect_eval.matching.matcher import Matcher
from detect_eval.metrics.class_means import Figures, each_once, means_of, of_each_class, statistic_from
from detect_eval.metrics.coco_curves import accumulate
from detect_eval.metrics.coco_resampling import Ranking, statistic_of
from detect_eval.metrics.metric import SCORES, Evaluated, Metric, Statistic
from detect_eval.metrics.section import ClassMean, Section, Share
from detect_eval.similarity.measure import Similarity
from detect_eval.similarity.registry import similarity_for
from detect_eval.similarity.ultralytics import ProbIou, SingleBoxIou, SingleMaskIou, SingleOks, single
from detect_eval.text import Report, listed

_MAP = Figure("precision", NO_CAP)
_MAPS = {"map50_95": _MAP, "map50": _MAP._replace(threshold=0.5), "map75": _MAP._replace(threshold=0.75)}
_PARAMS = CocoParams(
    thresholds=single(np.array(THRESHOLDS)).tolist(),
    # Its curve is read just past each of COCO's recalls, and so is 0 at the last. The area is that of trapezoids, which
    # is a mean with each inner point twice.
    recalls=np.nextafter(RECALLS, 2).repeat(2)[1:-1].tolist(),
    ranges=[(-np.inf, np.inf)],
    caps=[NO_CAP],
    figures=_MAPS,
)
_SCORES, _SMOOTHED_OVER = np.linspace(0, 1, 1000), 101
_USUAL_IMAGE_SIZE = 640.0


@frozen
class UltralyticsClass(Section):
    map50_95: Share
    map50: Share
    map75: Share
    precision: Share
    recall: Share


@frozen_entity
class Ultralytics(Section):
    """Means over the classes that have objects. ``precision`` and ``recall`` are at IoU 0.5 and the best mean F1."""

    map50_95: ClassMean
    map50: ClassMean
    map75: ClassMean
    precision: ClassMean
    recall: ClassMean
    classes: Mapping[str, UltralyticsClass] = field(repr=False)


def _kinds_of_outline(matcher: Matcher) -> Bools:
    """For each side, whether it has any that counts; and whether any is other than one ring of four corners."""
    truth, predictions = matcher.paired.truth, matcher.paired.predictions
    sides = truth.where(~truth.is_region).shapes.outlines, predictions.shapes.outlines
    return np.array(
        [(own.ring_counts.any(), (own.ring_counts > 1).any() or (np.diff(own.ring_starts) != 4).any()) for own in sides]
    )


def _similarity(run: Evaluated) -> Similarity[Any]:
    """The run's own serves where Ultralytics has no measure for the shapes."""
    own, scale = similarity_for(run.plan.geometry, run.paired), 1.0 if run.paired.in_pixels else _USUAL_IMAGE_SIZE
    if run.paired.pose is not None:
        return SingleOks(run.paired.pose.sigmas)
    if own.name == "polygon":
        has_any, has_others = run.backend.map("Measuring shapes", _kinds_of_outline, Rows.ANY).T
        return own if has_others.any() else ProbIou(scale) if has_any.any() else SingleBoxIou(scale)
    return SingleBoxIou(scale) if own.name == "box" else SingleMaskIou() if own.name == "mask" else own


def _with_single_scores(paired: Paired) -> Paired:
    score = single(paired.predictions.score).astype(np.float64)
    return replace(paired, predictions=replace(paired.predictions, score=score), class_id_ranks=None)


def _match(matcher: Matcher, similarity: Similarity[Any]) -> Matches:
    """Its converters drop crowds and ignored objects, so those shelter nothing."""
    paired, counts = _with_single_scores(matcher.paired), ~matcher.paired.truth.is_region
    truth = paired.truth.where(counts)
    # Of equal IoUs the first object wins.
    paired = replace(paired, truth=truth, class_id_ranks=(-np.arange(len(truth)), all_zero(len(paired.predictions))))
    matches = evaluate(Matcher(paired, similarity), _PARAMS)
    # A pose without a labelled point is dropped likewise, but once it is in a YOLO file it is missed.
    return matches._replace(counted=((counts | (truth.format == "yolo")).astype(np.uint8),))


def _ranking(run: Evaluated) -> Ranking:
    matches = run.backend.map("Matching for Ultralytics", partial(_match, similarity=_similarity(run)), MATCHES)
    paired = _with_single_scores(run.paired)
    by_score = ranking(paired, slice(None), image_ranks(paired.truth.images))
    curves = accumulate(paired, matches, by_score, _PARAMS, list(range(len(by_score.starts) - 1)))
    return Ranking(curves, paired, matches, by_score.order)


class _AtBestF1:
    """Precision and recall at the score where the classes' mean F1, smoothed, first peaks."""

    def __init__(self, ranked: Ranking) -> None:
        (truth, predictions), (own,) = (ranked.paired.truth, ranked.paired.predictions), ranked.curves.ranked
        counts = ranked.matches.counts(_PARAMS, 0)
        self._object_image, self._object_label = truth.image[counts], truth.label[counts]
        self._image, self._rising = predictions.image[ranked.rows], -predictions.score[ranked.rows]
        self._starts, self._hit = own.starts, own.hits & 1

    def __call__(self, times: Counts) -> Figures:
        objects = np.bincount(self._object_label, times[self._object_image], len(self._starts) - 1)
        labels, at_best = np.flatnonzero(objects), np.full((2, len(objects)), np.nan)
        curves = precision, recall = np.zeros((2, len(labels), len(_SCORES)))
        for place, label in enumerate(labels.tolist()):
            own = slice(*self._starts[label : label + 2])
            copies = times[self._image[own]]
            hits, rising = self._hit[own].repeat(copies).cumsum(), self._rising[own].repeat(copies)
            if len(hits):
                precision[place] = np.interp(-_SCORES, rising, hits / np.arange(1, len(hits) + 1), left=1)
                recall[place] = np.interp(-_SCORES, rising, hits / objects[label], left=0)
        if len(labels):
            f1 = (2 * precision * recall / (precision + recall + 1e-16)).mean(axis=0)
            window = np.ones(_SMOOTHED_OVER) / _SMOOTHED_OVER
            best = np.convolve(np.pad(f1, _SMOOTHED_OVER // 2, "edge"), window, "valid").argmax()
            at_best[:, labels] = curves[:, :, best]
        by_label = {"precision": at_best[0], "recall": at_best[1]}
        return means_of(by_label, by_label), by_label


def _ultralytics(run: Evaluated) -> Ultralytics:
    ranked = _ranking(run)
    (maps, precisions), (at_best, by_label) = ranked.curves.means(), _AtBestF1(ranked)(each_once(run))
    aps = {name: precisions[name].class_means(_PARAMS.levels_of(figure)) for name, figure in _MAPS.items()}
    return Ultralytics(**maps, **at_best, classes=of_each_class(run, UltralyticsClass, {**aps, **by_label}))


def _statistic(run: Evaluated, of_classes: str) -> Statistic:
    ranked = _ranking(run)
    maps = statistic_of(ranked.only({f"ultralytics.{name}": own for name, own in _MAPS.items()}), of_classes, {})
    at_best = statistic_from("ultralytics", _AtBestF1(ranked), of_classes)
    return lambda draws: {**maps(draws), **at_best(draws)}


def _remarks(report: Report) -> dict[str, str]:
    own = report["ultralytics"]
    return {
        "ultralytics.map50_95": listed(own, ["map50", "map75"]),
        "ultralytics.precision": f"{listed(own, ['recall'])}, at the best mean F1",
    }


ULTRALYTICS = Metric(
    "ultralytics",
    _ultralytics,
    Ultralytics,
    needs={"ultralytics": SCORES},
    by_default=False,
    is_protocol=True,
    headlines=("ultralytics.map50_95", "ultralytics.map50"),
    remarks=_remarks,
    meanings={
        "ultralytics.map50_95": "The mAP that Ultralytics prints: the mean over the classes and over IoU 0.5 to 0.95.",
        "ultralytics.map50": "The same at IoU 0.5 alone. Both have no cap and no crowds, and are at most 0.995.",
    },
    class_columns=("map50_95", "map50"),
    ranks_by="ultralytics.map50_95",
    tolerances={"ultralytics.map50_95": 0.005},
    statistic=_statistic,
    depends_on_order=True,
    matches_anew=True,
)
