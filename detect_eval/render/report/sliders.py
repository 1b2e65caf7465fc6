"""What a run gives at each stop of the report's two sliders, worked out in advance."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any

import numpy as np

from detect_eval.analysis.snapshot import Snapshot
from detect_eval.arrays import Bools, Floats, Ints, rounded_down
from detect_eval.data.cut import NO_CUT, Cut
from detect_eval.data.settings import Settings
from detect_eval.matching.error_kinds import ErrorClassifier
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import Outcomes, count_reached
from detect_eval.metrics.metric import matched
from detect_eval.render.report.run import Run
from detect_eval.text import cut_text

# A shape's state. That of an error is IGNORED plus the code of its kind.
BELOW_THE_SCORE, HIT, IGNORED = 0, 1, 2
_OF_NO_KIND = 99  # a baseline does not keep the kinds

_MOST_SCORES = 11
_MOST_WORK_FOR_FINE_STEPS = 100_000


@dataclass(frozen=True)
class Stops:
    """Positions come score by score, and within each, threshold by threshold."""

    taus: list[float]  # every step from 0 to 1, and the run's own
    step: float
    cuts: dict[Cut, str]  # each in words; the first lets every prediction through
    own_tau: float
    own_cut: Cut
    best: Cut | None

    @staticmethod
    def of(runs: Sequence[Run]) -> list["Stops"]:
        """The same for each run, but for its own settings and its best score."""
        scored = [matched(run.shown.uncut) for run in runs if run.shown.uncut.paired.predictions.has_scores]
        scores = np.concatenate([[], *(outcomes.predictions.score for outcomes, _ in scored)])
        hits = np.concatenate([[], *(outcomes.predictions.score[decisions.correct] for outcomes, decisions in scored)])
        shared, sides = _round_scores(scores, hits), [run.shown.uncut.paired for run in runs]
        shapes = sum(len(side.truth) + len(side.predictions) for side in sides)
        # Under the other rules each threshold is a matching of its own.
        is_nested = all(run.shown.plan.settings.match == "iou" for run in runs)
        steps = 100 if is_nested and (len(shared) + 2) * shapes <= _MOST_WORK_FOR_FINE_STEPS * len(runs) else 20
        return [_stops(run, shared, steps) for run in runs]

    def own_alone(self) -> "Stops":
        return replace(self, taus=[self.own_tau], cuts={self.own_cut: self.cuts[self.own_cut]})

    def to_json(self) -> dict[str, Any]:
        """The address calls a score by its key, which means the same in another run."""

        def stop(cut: Cut, words: str) -> dict[str, Any]:
            key = "" if cut == self.own_cut else "best" if cut == self.best else "any" if cut == NO_CUT else str(cut)
            value = None if cut.named or cut == NO_CUT else cut.score
            remark = {"": "cut" * (value is not None), "best": "best"}.get(key, "")
            return {"key": key, "text": words, "value": value, "remark": remark}

        return {
            "taus": self.taus,
            "ownTau": self.taus.index(self.own_tau),
            "step": self.step,
            "scores": list(starmap(stop, self.cuts.items())),
            "ownScore": list(self.cuts).index(self.own_cut),
        }


def _stops(run: Run, shared: Sequence[float], steps: int) -> Stops:
    settings, predictions = run.shown.plan.settings, run.shown.uncut.paired.predictions
    own, best = run.shown.kept_by, None if run.best_score is None else Cut(run.best_score)

    def in_words(cut: Cut) -> str:
        if cut == NO_CUT:
            return "any" if settings.min_score is None else f"≥ {cut_text(settings.min_score, predictions.score)}"
        return "each class's cut" if cut.named else f"≥ {cut_text(float(cut.score), predictions.score)}"

    words = {cut: in_words(cut) for cut in (NO_CUT, best or NO_CUT, own)}
    # Of those that are too high for this run, one is enough.
    reached = shared[: np.searchsorted(shared, predictions.score.max(), "right") + 1] if predictions.has_scores else []
    round_ones = {Cut(score): f"≥ {Cut(score)}" for score in reached}
    words |= {cut: text for cut, text in round_ones.items() if text not in words.values()}

    def order(cut: Cut) -> tuple[int, float]:
        """By how much it lets through, as a cut by class has no one score."""
        return -int(cut.keeps(predictions).sum()), -math.inf if isinstance(cut.score, str) else cut.score

    taus = sorted({settings.iou, *(step / steps for step in range(steps + 1))})
    return Stops(taus, 1 / steps, {cut: words[cut] for cut in sorted(words, key=order)}, settings.iou, own, best)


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
    for outcomes, taus, among in _matchings(matcher, settings, stops):
        paired = thousandths(np.append(outcomes.objects.iou, outcomes.predictions.iou))
        for tau in taus:
            decisions = outcomes.at(tau, strict=settings.strict)
            of_objects, of_predictions, near = classifier.at(outcomes, tau, strict=settings.strict, among=among)
            objects = np.where(decisions.found, HIT, IGNORED + of_objects)
            predictions = np.where(among, np.where(decisions.correct, HIT, IGNORED + of_predictions), BELOW_THE_SCORE)
            states = np.concatenate([objects, predictions, paired], dtype=np.int64)
            iou = states[len(paired) :]
            iou[near.truth] = iou[len(objects) + near.prediction] = thousandths(near.iou)
            yield states


def earlier_states(before: Snapshot, objects: Ints, predictions: Ints) -> Ints:
    """The same of these rows of a baseline. An object that it lacks has the row -1, and is not drawn."""
    decisions, ours, theirs = before.decisions, before.outcomes.objects, before.outcomes.predictions
    of_objects = np.select([decisions.found, decisions.missed], [HIT, _OF_NO_KIND], IGNORED)
    of_predictions = np.select([decisions.correct, decisions.false_alarm], [HIT, _OF_NO_KIND], IGNORED)
    iou = np.append(np.append(ours.iou, 0)[objects], theirs.iou[predictions])
    return np.concatenate(
        [np.append(of_objects, BELOW_THE_SCORE)[objects], of_predictions[predictions], thousandths(iou)]
    )


def as_changes(positions: Iterable[Ints], stops: Stops) -> list[list[int]]:
    """Each position as pairs of a gap and a value: its changes from the position before it.

    The first position of a score is set against the first of the score before, and the first of all against zeros.
    """
    encoded, first, last, taus = [], np.zeros(1, np.int64), np.zeros(1, np.int64), len(stops.taus)
    for place, position in enumerate(positions):
        changed = np.flatnonzero(position != (last if place % taus else first))
        encoded.append(np.column_stack([np.diff(changed, prepend=0), position[changed]]).ravel().tolist())
        first, last = (first if place % taus else position), position
    return encoded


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


def _round_scores(scores: Floats, of_hits: Floats) -> list[float]:
    """One for each score if there are few. Otherwise some among all scores, among those of the hits, and between."""
    distinct = np.unique(scores)
    if len(distinct) <= _MOST_SCORES:
        return [float(cut_text(score, distinct)) for score in distinct[1:].tolist()]
    spread = [*np.quantile(scores, (0.4, 0.8))]
    spread += [*np.quantile(of_hits if len(of_hits) else scores, (0.1, 0.35, 0.6, 0.85))]
    # Three digits of their range, as scores may all lie close to 1.
    decimals = 2 - math.floor(math.log10(max(spread) - min(spread) or distinct[-1] - distinct[0]))
    stops = [round(float(score), decimals) for score in spread]
    # A confident detector has few scores in the middle, which is where people cut.
    stops += [round(float(score), decimals - 1) for score in np.linspace(distinct[0], distinct[-1], 5)[1:-1]]
    return sorted({stop + 0.0 for stop in stops if stop > distinct[0]})
