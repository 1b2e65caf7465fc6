"""The figures of the predictions that would be deployed: those that score at least the cut."""

import math
from collections.abc import Mapping
from dataclasses import field, replace
from typing import TYPE_CHECKING, Any

from detect_eval.data.cut import NO_CUT, NONE, Cut
from detect_eval.errors import InputError, LeftOutError, examples, option, quote, suggestion
from detect_eval.frozen import frozen
from detect_eval.metrics.confidence import best_score
from detect_eval.metrics.confusion import CONFUSION
from detect_eval.metrics.counts import COUNTS, PooledCounts
from detect_eval.metrics.errors import ERRORS, Errors
from detect_eval.metrics.matrix import Confusion
from detect_eval.metrics.metric import Draws, Evaluated, Metric, Need, Statistic, why_unscored
from detect_eval.metrics.roc import ROC, IouRoc
from detect_eval.metrics.section import PYTHON_ONLY, Measurement
from detect_eval.metrics.sweep import SWEEP, Sweep

AT_THE_CUT = "cut."
_ALWAYS: tuple[Metric[Any], ...] = COUNTS, SWEEP, ROC, ERRORS, CONFUSION


@frozen
class AtTheCut(PooledCounts):
    """``score`` is the cut of every class that ``scores`` does not name, and NaN if those have none."""

    score: Measurement
    scores: Mapping[str, Measurement] = field(repr=False)
    _kept: Evaluated = field(repr=False, compare=False, metadata=PYTHON_ONLY)

    @property
    def sweep(self) -> Sweep:
        """Precision, recall and F1 at every IoU threshold, and the areas under them."""
        return SWEEP.of(self._kept)

    @property
    def roc(self) -> IouRoc:
        """The IoU ROC."""
        return ROC.of(self._kept)

    @property
    def errors(self) -> Errors:
        """The false alarms and the misses, by kind."""
        return ERRORS.of(self._kept)

    @property
    def confusion(self) -> Confusion:
        """Classes against classes."""
        return CONFUSION.of(self._kept)

    if not TYPE_CHECKING:  # or a type checker would accept any name

        def __getattr__(self, name: str) -> object:
            for metric in [] if name.startswith("_") else parts_of_the_cut(self._kept):
                if metric.name == name:
                    return metric.of(self._kept)
            raise LeftOutError(f"cut has no {quote(name)}. No AP is cut, and the other sections need their options.")

    def to_dict(self) -> dict[str, Any]:
        """With the sections that are under it in the JSON."""
        parts = (metric.report(self._kept) for metric in parts_of_the_cut(self._kept) if metric is not COUNTS)
        own = super().to_dict()
        return {"score": own["score"], **own, **{key: value for part in parts for key, value in part.items()}}


def settled(run: Evaluated, cut: Cut) -> Cut:
    """With the run's best score in it. If there is none, as when no score keeps the limits, all are kept."""
    if why_unscored(run):
        return NO_CUT
    if not cut.is_open:
        return cut
    best = best_score(run).score
    return replace(cut, score=NONE if math.isnan(best) else best)


def at_the_cut(run: Evaluated) -> Evaluated:
    return run.above(settled(run, run.cut))


def cut_shown(run: Evaluated) -> Cut:
    """That which the summary, the findings and the pictures start from."""
    cut = settled(run, run.cut) if CUT in run.metrics else NO_CUT
    # Where nothing is right, the best score is merely the highest, and would hide what is wrong.
    return NO_CUT if cut != NO_CUT and run.cut.is_open and not run.cut.named and not CUT.of(run).tp else cut


def check_cut(run: Evaluated, cut: Cut) -> None:
    """That it can take effect."""
    classes = run.plan.classes
    if cut.states_a_score and (reason := why_unscored(run)):
        raise InputError(
            f"{option('cut')} needs a score on every prediction, and {reason} ({run.paired.predictions.source}). Add "
            f"the scores, or drop {option('cut')}."
        )
    for name in (name for name, _ in cut.named if name not in classes.names):
        if not classes.names:
            raise InputError(
                f"{option('cut')} names classes, which are ignored ({classes.why_ignored}). Give one score."
            )
        raise InputError(
            f"{option('cut')} names {quote(name)}, which is no class. The classes are "
            f"{examples(classes.names, most=10)}.{suggestion(name, classes.names)}"
        )


def parts_of_the_cut(run: Evaluated) -> list[Metric[Any]]:
    followers = dict.fromkeys([*_ALWAYS, *(metric for metric in run.metrics if metric.follows_the_cut)])
    return [metric for metric in followers if not metric.why_left_out(run)]


def _cut(run: Evaluated) -> AtTheCut:
    cut, kept = settled(run, run.cut), at_the_cut(run)
    score = math.nan if isinstance(cut.score, str) else cut.score
    return AtTheCut(**vars(COUNTS.of(kept)), score=score, scores=dict(cut.named), _kept=kept)


def _report(_: Evaluated, figures: AtTheCut) -> dict[str, Any]:
    return {CUT.name: figures.to_dict()}


def _statistic(run: Evaluated, of_classes: str) -> Statistic:
    """The cut stays where it is in every resample, as it would in use."""
    kept, own = at_the_cut(run), of_classes.removeprefix(AT_THE_CUT) * of_classes.startswith(AT_THE_CUT)
    statistics = [metric.statistic(kept, own) for metric in parts_of_the_cut(kept) if metric.statistic]

    def statistic(resamples: Draws) -> dict[str, Any]:
        return {AT_THE_CUT + name: value for each in statistics for name, value in each(resamples).items()}

    return statistic


def _warnings(run: Evaluated) -> list[str]:
    cut, scores = run.plan.settings.cut, run.paired.predictions.score
    if cut.is_open or not len(scores) or cut.keeps(run.paired.predictions).any():
        return []
    return [f"No prediction reaches {option('cut')}: the scores run from {scores.min():g} to {scores.max():g}."]


def _why_uncut(run: Evaluated) -> str | None:
    return why_unscored(run) or ("the cut is none" if run.cut == NO_CUT else None)


_A_CUT = Need(_why_uncut, "There are no figures at a cut, as {reason} ({source}). Those of the top level count all.")
CUT: Metric[AtTheCut] = Metric(
    "cut",
    _cut,
    AtTheCut,
    needs={"cut": _A_CUT},
    needs_shapes=False,
    is_expected=False,  # without a cut, the top level has the same figures
    statistic=_statistic,
    warnings=_warnings,
    to_json=_report,
    reads_the_cut=True,
)
