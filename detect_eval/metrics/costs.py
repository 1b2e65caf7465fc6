"""How much a figure would gain if the errors of one kind were put right, and all else stayed."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Annotated

import numpy as np

from detect_eval.arrays import Bools, Bytes, Ints
from detect_eval.data.ordering import Grouped, ranked
from detect_eval.frozen import frozen
from detect_eval.kernels.precision import Planes
from detect_eval.matching.coco_params import RECALLS
from detect_eval.matching.error_kinds import ALARM, MISS, ErrorKinds
from detect_eval.matching.outcomes import Decisions, Outcomes
from detect_eval.metrics.counts import ratios
from detect_eval.metrics.curve import mean_of_defined
from detect_eval.metrics.errors import error_kinds, error_kinds_under
from detect_eval.metrics.metric import Evaluated, Metric, matched, once, why_unscored
from detect_eval.metrics.ranking import at_recalls, plane_of
from detect_eval.metrics.section import LOWER, ErrorRate, Scale, Section


@frozen
class Cost(Section):
    f1: ErrorRate


@frozen
class ScoredCost(Cost):
    ap: Annotated[float, Scale(LOWER, is_class_mean=True)]


@frozen
class Costs(Section):
    """What each kind of false alarm and of miss costs. The costs overlap, so they do not add up."""

    fp: Mapping[str, Cost | ScoredCost]
    fn: Mapping[str, Cost | ScoredCost]


@frozen
class Oracle:
    """A false alarm is mended into a hit if it is a near miss, and otherwise removed. A mended miss is found."""

    outcomes: Outcomes
    decisions: Decisions
    errors: ErrorKinds

    def f1_gain(self, fp: Collection[str] = (), fn: Collection[str] = ()) -> float:
        alarms, misses, _ = self._mended(fp, fn)
        tp, false_alarms, missed = self._counts
        removed, found = int(np.count_nonzero(alarms)), int(np.count_nonzero(misses))
        before, after = ratios([tp, tp + found], [false_alarms, false_alarms - removed], [missed, missed - found])["f1"]
        return float(after - before)

    def ap_gain(self, fp: Collection[str] = (), fn: Collection[str] = ()) -> float:
        alarms, misses, pairs = self._mended(fp, fn)
        return (self._average_precision(alarms, misses, pairs) if alarms.any() or misses.any() else self._ap) - self._ap

    def misses_behind(self, fp: Collection[str]) -> int:
        """How many objects these false alarms would find."""
        return int(np.count_nonzero(self._mended(fp, ())[1]))

    @cached_property
    def _counts(self) -> list[int]:
        return list(map(np.count_nonzero, (self.decisions.found, self.decisions.false_alarm, self.decisions.missed)))

    @cached_property
    def _ap(self) -> float:
        return self._average_precision(*self._mended((), ()))

    def _mended(self, fp: Collection[str], fn: Collection[str]) -> tuple[Bools, Bools, Bools]:
        """The false alarms, the misses and the near misses."""
        of_objects, of_predictions, (prediction, truth, _) = self.errors
        alarms, misses = _of_kinds(of_predictions, ALARM, fp), _of_kinds(of_objects, MISS, fn)
        pairs = alarms[prediction] | misses[truth]
        alarms[prediction[pairs]] = misses[truth[pairs]] = True
        return alarms, misses, pairs

    @cached_property
    def _ranking(self) -> tuple[Grouped, Ints]:
        """Of all that can be ranked: the false alarms, the hits, the near misses and the misses. With the objects."""
        objects, side, decisions = self.outcomes.objects, self.outcomes.predictions, self.decisions
        (prediction, truth, _), wrong, right = self.errors.near_misses, decisions.false_alarm, decisions.correct
        # False alarms come first, so that equal scores give one point whatever the order of the files.
        labels = side.label[wrong], side.label[right], objects.label[truth], objects.label[decisions.missed]
        scores = side.score[wrong], side.score[right], side.score[prediction], np.full(len(labels[-1]), np.inf)
        label = np.concatenate(labels)
        totals = np.bincount(objects.label[~objects.ignored], minlength=label.max(initial=0) + 1)
        return ranked(np.concatenate(scores), label, len(totals)), totals

    def _average_precision(self, alarms: Bools, misses: Bools, pairs: Bools) -> float:
        """COCO's 101 points at this threshold. An object that no prediction was near is found with the top score."""
        (order, starts), totals = self._ranking
        wrong, unprompted = ~alarms[self.decisions.false_alarm], misses.copy()
        unprompted[self.errors.near_misses.truth[pairs]] = False
        right = np.ones(np.count_nonzero(self.decisions.correct), bool)
        counted = np.concatenate([wrong, right, pairs, unprompted[self.decisions.missed]])[order]
        hits = counted & (order >= len(wrong))
        precision, _ = at_recalls(Planes(starts, plane_of(hits), plane_of(counted & ~hits)), totals, RECALLS)
        return mean_of_defined(precision.whole().swapaxes(1, 2))


@once
def _oracle_of_ap(run: Evaluated) -> Oracle:
    """AP ranks by score, so its errors are those of the matching by score."""
    settings = run.plan.settings
    if settings.match == "score":
        return Oracle(*matched(run), error_kinds(run))
    outcomes = run.outcomes("score", settings.iou)
    return Oracle(outcomes, outcomes.at(settings.iou, strict=settings.strict), error_kinds_under(run, "score"))


def _costs(run: Evaluated) -> Costs:
    counted = Oracle(*matched(run), error_kinds(run))
    by_score = None if why_unscored(run) else _oracle_of_ap(run.uncut)

    def cost(**kinds: list[str]) -> Cost:
        f1 = counted.f1_gain(**kinds)
        return Cost(f1) if by_score is None else ScoredCost(f1, by_score.ap_gain(**kinds))

    return Costs({kind: cost(fp=[kind]) for kind in ALARM}, {kind: cost(fn=[kind]) for kind in MISS})


def _of_kinds(codes: Bytes, known: Mapping[str, int], kinds: Collection[str]) -> Bools:
    chosen = np.zeros(len(codes), bool)
    for kind in kinds:
        chosen |= codes == known[kind]
    return chosen


COSTS = Metric("costs", _costs, Costs, by_default=False, explains=True, follows_the_cut=True)
