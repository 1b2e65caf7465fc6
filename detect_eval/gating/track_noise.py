"""How much an unchanged tracker varies from run to run. ``docs/baselines.md`` has the method."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from detect_eval.analysis.courses import TrackKey, courses
from detect_eval.analysis.identity import track_fingerprints
from detect_eval.arrays import Bools, Ints
from detect_eval.data import ragged
from detect_eval.data.table import NO_TRACK
from detect_eval.errors import InputError
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.gating.noise import IOU_MARGIN, prediction_interval
from detect_eval.gating.tolerances import OF_EACH_TRACK
from detect_eval.kernels.boxes import Pairs
from detect_eval.matching.overlaps import greatest
from detect_eval.metrics.following import followed, true_tracks
from detect_eval.metrics.metric import once

_HAIR = 0.01  # of IoU


class Margins(NamedTuple):
    """Of each object, and then how many such each true track has."""

    is_just_found: Bools
    is_just_missed: Bools
    just_found: list[int]
    just_missed: list[int]


@once
def margins(run: Evaluation) -> Margins:
    """An object is only just missed if a prediction with an id, which follows no other, nearly fits it."""
    truth, predictions, hits, finder = run.paired.truth, run.paired.predictions, followed(run).hits, run.matcher.finder
    tau, is_free = run.plan.settings.iou, np.zeros(len(predictions), bool)
    if predictions.track is not None:
        is_free = predictions.track != NO_TRACK
    is_free[hits.prediction] = False
    free = np.flatnonzero(is_free)
    least = _least(tau)
    near = finder.against(predictions.image, least=least, rows=free[np.argsort(predictions.image[free], kind="stable")])
    is_just_missed, is_just_found = greatest(near.truth, near.overlap, len(truth)) > least, np.zeros(len(truth), bool)
    is_just_missed[hits.truth] = False
    iou = run.similarity.score(finder.predicted_shapes, finder.truth_shapes, Pairs(hits.prediction, hits.truth))
    is_just_found[hits.truth] = iou < tau + IOU_MARGIN
    track, firsts = true_tracks(run)
    counts = (
        np.bincount(track[own] + 1, minlength=len(firsts) + 1)[1:].tolist() for own in (is_just_found, is_just_missed)
    )
    return Margins(is_just_found, is_just_missed, *counts)


@once
def by_a_hair(run: Evaluation) -> Bools:
    """The objects on which lies a prediction that is right at the threshold, with them or with a neighbour."""
    predictions, tau = run.paired.predictions, run.plan.settings.iou
    near = run.matcher.finder.against(predictions.image, least=_least(tau))
    is_at_it = ragged.holding(near.prediction[abs(near.overlap - tau) < _HAIR], len(predictions))
    return ragged.holding(near.truth[is_at_it[near.prediction]], len(run.paired.truth))


def _least(tau: float) -> float:
    return max(tau - 2 * IOU_MARGIN, tau / 2)


def worst_of(runs: Sequence[Evaluation]) -> tuple[Mapping[TrackKey, list[int]], dict[str, float]]:
    """Of the tracks in which a later run is worse than the first, and by how much another run may pass that in all.

    That amount is learned by holding each run against the worst of the others.
    """
    keys, truth = list(courses(runs[0])), track_fingerprints(runs[0])
    if any(list(courses(run)) != keys or track_fingerprints(run) != truth for run in runs[1:]):
        raise InputError("The runs were judged on different truth. Give runs of one tracker on the same sequences.")
    faults: Ints = np.array(
        [[(-own.found, len(own.switches), len(own.breaks)) for own in courses(run).values()] for run in runs]
    )
    second, most = np.sort(faults, axis=0)[-2:]
    beyond = np.maximum(faults - second, 0).sum(axis=1)
    amounts = np.floor(beyond.mean(axis=0) + prediction_interval(len(runs)) * beyond.std(axis=0, ddof=1)).tolist()
    worst = {keys[place]: abs(most[place]).tolist() for place in np.flatnonzero((most > faults[0]).any(axis=1))}
    return worst, {name: int(amount) for name, amount in zip(OF_EACH_TRACK, amounts, strict=True) if amount}
