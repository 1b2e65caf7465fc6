"""How much worse than in the baseline each figure may be."""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from detect_eval.analysis.changes import Change, borderline_among
from detect_eval.analysis.figures import EVERY, Figures, follows_the_cut, scale_of
from detect_eval.data.bounds import Limit
from detect_eval.data.cut import Cut
from detect_eval.data.options import checked_number
from detect_eval.data.values import as_name
from detect_eval.errors import InputError, option, quote, suggestion
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.gating.baseline import prefix_at
from detect_eval.gating.checks import FAILED, NOT_JUDGED, PASSED, Check, in_words, status_under
from detect_eval.metrics.cut import AT_THE_CUT
from detect_eval.metrics.registry import METRICS

LOST = "lost"

_OFF = ("off", "inf")
_BEYOND_NOISE = " beyond noise"


class Tolerance(NamedTuple):
    amount: float  # infinite if it is off
    is_relative: bool = False  # a percentage of the baseline's count
    knows_noise: bool = False  # a default, to which the baseline's noise is added

    def of(self, before: float) -> float:
        return self.amount * before / 100 if self.is_relative else self.amount

    def __str__(self) -> str:
        return f"{self.amount:g}{'%' * self.is_relative}"


def default_tolerances(
    run: Evaluation, cut: Cut, *, by_scores: bool, stored: Container[str] = ()
) -> dict[str, Tolerance]:
    """A metric whose figure a baseline has ``stored`` stays guarded, though this run does not ask for it."""
    kept = [*run.metrics, *(own for own in METRICS.values() if any(name in stored for name in own.tolerances))]
    wanted = (own for own in METRICS.values() if own.is_usual_for(run) or own in kept)
    usable = (own for own in wanted if not own.why_left_out(run))
    metrics = (own for own in usable if by_scores or not own.depends_on_order)
    amounts = {LOST: 0.0} | {name: amount for metric in metrics for name, amount in metric.tolerances.items()}
    return at_cut({name: Tolerance(amount, knows_noise=True) for name, amount in amounts.items()}, cut)


def name_at(cut: Cut, name: str) -> str:
    """A baseline has no counts but those at its cut, so there ``fp`` is ``cut.fp``. Without a cut it is the reverse."""
    plain = name.removeprefix(AT_THE_CUT)
    return prefix_at(cut) + plain if follows_the_cut(plain) else name


def at_cut(tolerances: Mapping[str, Tolerance], cut: Cut) -> dict[str, Tolerance]:
    return {name_at(cut, name): tolerance for name, tolerance in tolerances.items()}


def parse_tolerances(given: object) -> dict[str, Tolerance]:
    """From ``NAME=AMOUNT``, a list of those, or a dict."""
    return {name: _tolerance(name, amount) for name, amount in _pairs(given)}


def _tolerance(name: str, amount: Any) -> Tolerance:
    if isinstance(amount, Tolerance):
        return amount
    if str(amount).strip().lower() in _OFF:
        return Tolerance(math.inf)
    is_relative = isinstance(amount, str) and amount.rstrip().endswith("%")
    with suppress(ValueError):
        amount = float(amount.rstrip().removesuffix("%")) if isinstance(amount, str) else amount
    wanted = "how much worse it may get, as a number of 0 or more, or off"
    tolerance = Tolerance(checked_number(f"{option('tolerance')} for {quote(name)}", amount, wanted, 0), is_relative)
    given, cure = option("tolerance", f"{name}={tolerance}"), f"For percentage points write {name}={amount / 100:g}"
    if is_relative and scale_of(name).most == 1:
        raise InputError(f"{given} could be meant in two ways, as the figure is itself a share. {cure}.")
    if is_relative and name == LOST and amount >= 100:
        raise InputError(f"{given} allows anything. Give less, or else {name}=off.")
    if amount >= 1 and scale_of(name).most == 1:
        raise InputError(f"{given} allows anything, as the figure is from 0 to 1. {cure}, or else {name}=off.")
    return tolerance


def _pairs(given: object, prefix: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(given, Mapping):
        for key, value in given.items():
            # TOML reads a key with dots as tables within tables.
            name = prefix + as_name(str(key))
            yield from _pairs(value, f"{name}.") if isinstance(value, Mapping) else [(name, value)]
    elif isinstance(given, list | tuple):
        for item in given:
            yield from _pairs(item)
    elif given is not None:
        name, equals, amount = str(given).rpartition("=")
        if not equals or name.endswith(("<", ">", "=")):
            raise InputError(
                f"{option('tolerance')} is {quote(given)}. Give NAME=AMOUNT, such as fp=2, lost=1 or f1=0.01."
            )
        yield as_name(name.strip()), amount


def guarded_figures(tolerances: Mapping[str, Tolerance], figures: Figures) -> dict[str, tuple[str, Tolerance]]:
    """Each figure's tolerance, with the name that it was given under. A class's own overrides that for every class."""
    guarded: dict[str, tuple[str, Tolerance]] = {}
    for given in sorted(tolerances, key=lambda name: EVERY not in name):
        plain = given.removeprefix(AT_THE_CUT)
        if given != LOST and (hint := suggestion(plain, [LOST])):
            raise InputError(f"{option('tolerance')}: no figure is called {quote(plain)}.{hint}")
        if math.isinf(tolerances[given].amount) and figures.why_left_out(given):
            continue
        names = [LOST] if given == LOST else figures.named(given, option("tolerance"))
        guarded |= dict.fromkeys(names, (given, tolerances[given]))
    order = list(tolerances)
    kept = [name for name, (_, tolerance) in guarded.items() if tolerance.amount < math.inf]
    return {name: guarded[name] for name in sorted(kept, key=lambda name: order.index(guarded[name][0]))}


def check_lost(lost: Sequence[Change], found: int, tolerance: Tolerance) -> Check:
    """``found`` is how many objects the baseline found."""
    borderline = borderline_among(lost)
    counting = len(lost) - borderline * tolerance.knows_noise
    limit = Limit(LOST, "<=", math.floor(round(tolerance.of(found), 9)) if tolerance.is_relative else tolerance.amount)
    rule = f"at most {tolerance} lost" if tolerance.amount else "no object is lost"
    if borderline:
        rule += _BEYOND_NOISE if tolerance.knows_noise else ", borderline or not"
    return Check(rule, LOST, status_under(counting, limit), in_words(limit) if limit.value else "0", counting)


def check_figure(
    name: str, given: str, tolerance: Tolerance, noise: float, before: float | None, now: float | None
) -> Check:
    """``noise`` is how much more a default tolerance allows."""
    better, noise = scale_of(name).better, noise * tolerance.knows_noise
    verb = {1: "fall", -1: "rise", 0: "change"}[better]
    rule = f"{given} {verb}s by at most {tolerance}" if tolerance.amount else f"{given} does not {verb}"
    rule += _BEYOND_NOISE * (noise > 0)
    if before is None or now is None:
        return Check(rule, name, NOT_JUDGED, "", math.nan, _given=given)
    if math.isnan(before):
        return Check(rule, name, PASSED, "anything", now, _given=given)
    allowed = tolerance.of(abs(before)) + noise
    floor, ceiling = Limit(name, ">=", before - allowed), Limit(name, "<=", before + allowed)
    limits = {1: [floor], -1: [ceiling], 0: [floor, ceiling]}[better]
    status = status_under(now, *limits)
    # A ratio of 0 that becomes 0/0 has only lost its errors.
    if status == FAILED and math.isnan(now) and better == 1 and before == 0:
        status = PASSED
    return Check(rule, name, status, in_words(*limits), now, before, given)
