"""What a run gives at each stop of the report's two sliders, worked out in advance."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints, rounded_down
from detect_eval.data.cut import NO_CUT, Cut
from detect_eval.data.settings import Settings
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.matching.error_kinds import ErrorClassifier
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import Outcomes, count_reached
from detect_eval.metrics.metric import matched

# A shape's state. That of an error is IGNORED plus the code of its kind.
BELOW_THE_SCORE, HIT, IGNORED = 0, 1, 2

_MOST_SCORES = 11
_MOST_WORK_FOR_FINE_STEPS = 100_000


@dataclass(frozen=True)
class Stops:
    """Positions come score by score, and within each, threshold by threshold."""

    taus: list[float]  # every step from 0 to 1, and the run's own
    step: float
    cuts: list[Cut]  # the first lets every prediction through
    own: int  # the place of the run's own among them

    @staticmethod
    def of(shown: Evaluation, best_score: float | None) -> "Stops":
        (outcomes, decisions), settings, own = matched(shown.uncut), shown.plan.settings, shown.kept_by
        score = outcomes.predictions.score
        cuts = list(map(Cut, [] if np.isnan(score).any() else _score_stops(score, decisions.correct, best_score)))
        if shown.paired.predictions is shown.uncut.paired.predictions:
            own = NO_CUT
        # In the order of how much they let through, as a cut by class has no one score.
        cuts = sorted(
            dict.fromkeys([NO_CUT, *cuts, own]),
            key=lambda cut: -np.count_nonzero(cut.keeps(shown.uncut.paired.predictions)),
        )
        work = len(cuts) * (len(score) + len(outcomes.objects.iou))
        # Under the other rules each threshold is a matching of its own.
        steps = 100 if settings.match == "iou" and work <= _MOST_WORK_FOR_FINE_STEPS else 20
        taus = sorted({settings.iou, *(step / steps for step in range(steps + 1))})
        return Stops(taus, 1 / steps, cuts, cuts.index(own))


def class_counts(matcher: Matcher, settings: Settings, stops: Stops, classes: Ints) -> Iterator[Ints]:
    """At each position, tp, fp and fn of all classes together, and then of each of these."""
    truth, predictions = matcher.paired.truth, matcher.paired.predictions
    labels, strict = max(len(truth.classes), 1), settings.strict
    objects = np.bincount(truth.label[~truth.is_region], minlength=labels)
    for outcomes, taus, among in _matchings(matcher, settings, stops):
        side = outcomes.predictions
        found, near = np.flatnonzero(outcomes.objects.iou), np.flatnonzero(among & ((side.iou > 0) | (side.cover > 0)))
        as_hit = count_reached(side.iou[near], taus, strict=strict)
        no_alarm = np.maximum(as_hit, count_reached(side.cover[near], taus, strict=False))
        tp = _by_threshold(
            truth.label[found], count_reached(outcomes.objects.iou[found], taus, strict=strict), labels, taus
        )
        fp = np.bincount(predictions.label[among], minlength=labels) - _by_threshold(
            side.label[near], no_alarm, labels, taus
        )
        for counts in np.stack([tp, fp, objects - tp], axis=-1):
            yield np.append(counts.sum(axis=0), counts[classes])


def shape_states(matcher: Matcher, classifier: ErrorClassifier, settings: Settings, stops: Stops) -> Iterator[Ints]:
    """At each position, the state of each object and prediction, and then its pair's IoU in thousandths."""
    positions = (
        (outcomes, tau, among) for outcomes, taus, among in _matchings(matcher, settings, stops) for tau in taus
    )
    for outcomes, tau, among in positions:
        decisions = outcomes.at(tau, strict=settings.strict)
        of_objects, of_predictions, near, _ = classifier.at(outcomes, tau, strict=settings.strict, among=among)
        objects = np.where(decisions.found, HIT, IGNORED + of_objects)
        predictions = np.where(among, np.where(decisions.correct, HIT, IGNORED + of_predictions), BELOW_THE_SCORE)
        iou = np.append(outcomes.objects.iou, outcomes.predictions.iou)
        iou[near.truth] = iou[len(objects) + near.prediction] = near.iou
        yield np.concatenate([objects, predictions, thousandths(iou)], dtype=np.int64)


def thousandths(iou: Floats) -> Ints:
    return np.asarray(np.rint(rounded_down(iou, 3) * 1000), np.int64)


def _matchings(matcher: Matcher, settings: Settings, stops: Stops) -> Iterator[tuple[Outcomes, list[float], Bools]]:
    """Each with the thresholds that it serves."""
    for cut in stops.cuts:
        among = cut.keeps(matcher.paired.predictions)
        for taus in [stops.taus] if settings.match == "iou" else [[tau] for tau in stops.taus]:
            yield matcher.outcomes(among, rule=settings.match, tau=taus[0], strict=settings.strict), taus, among


def _by_threshold(label: Ints, reached: Ints, labels: int, taus: list[float]) -> Ints:
    """By threshold and label, how many shapes reach it, from how many thresholds each reaches."""
    exactly = np.bincount(reached * labels + label, minlength=(len(taus) + 1) * labels).reshape(-1, labels)
    return exactly[:0:-1].cumsum(axis=0)[::-1]


def _score_stops(scores: Floats, hits: Bools, best: float | None) -> list[float]:
    """Each score if there are few. Otherwise the best, and round numbers among the scores of all and of the hits."""
    distinct = np.unique(scores)
    if len(distinct) <= _MOST_SCORES:
        stops = distinct.tolist()
    else:
        spread = [*np.quantile(scores, (0.2, 0.4, 0.6, 0.8))]
        spread += [*np.quantile(scores[hits] if hits.any() else scores, (0.1, 0.3, 0.5, 0.7, 0.9))]
        # Three digits of their range, as scores may all lie close to 1.
        decimals = 2 - math.floor(math.log10(max(spread) - min(spread) or distinct[-1] - distinct[0]))
        stops = [*([] if best is None else [best]), *(round(float(score), decimals) for score in spread)]
    return sorted({stop for stop in stops if stop > distinct[0]})
