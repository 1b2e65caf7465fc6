"""How much worse than in the baseline each figure may be."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from detect_eval.analysis.figures import EVERY, Figures, scale_of
from detect_eval.data.bounds import Limit
from detect_eval.data.options import checked_number
from detect_eval.data.values import as_name
from detect_eval.errors import InputError, option, quote, suggestion
from detect_eval.gating.checks import FAILED, NOT_JUDGED, PASSED, Check, in_words, status_under
from detect_eval.metrics.metric import Metric

LOST = "lost"

_OFF = ("off", "inf")


def default_tolerances(metrics: Iterable[Metric[Any]]) -> dict[str, float]:
    return {LOST: 0.0} | {name: amount for metric in metrics for name, amount in metric.tolerances.items()}


def parse_tolerances(given: object) -> dict[str, float]:
    """From ``NAME=AMOUNT``, a list of those, or a dict. One that is off is infinite."""
    tolerances = {}
    for name, amount in _pairs(given):
        wanted = "how much worse it may get, as a number of 0 or more, or off"
        if str(amount).strip().lower() in _OFF:
            tolerances[name] = math.inf
            continue
        with suppress(ValueError):
            amount = float(amount) if isinstance(amount, str) else amount
        tolerances[name] = checked_number(f"{option('tolerance')} for {quote(name)}", amount, wanted, 0)
        if tolerances[name] >= 1 and scale_of(name).most == 1:
            raise InputError(
                f"{option('tolerance', f'{name}={amount:g}')} allows anything, as the figure is from 0 to 1. For "
                f"percentage points write {name}={amount / 100:g}, or else {name}=off."
            )
    return tolerances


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


def guarded_figures(tolerances: Mapping[str, float], figures: Figures) -> dict[str, tuple[str, float]]:
    """Each figure's tolerance, with the name that it was given under. A class's own overrides that for every class."""
    guarded: dict[str, tuple[str, float]] = {}
    for given in sorted(tolerances, key=lambda name: EVERY not in name):
        if given != LOST and (hint := suggestion(given, [LOST])):
            raise InputError(f"{option('tolerance')}: no figure is called {quote(given)}.{hint}")
        if math.isinf(tolerances[given]) and figures.why_left_out(given):
            continue
        names = [LOST] if given == LOST else figures.named(given, option("tolerance"))
        guarded |= dict.fromkeys(names, (given, tolerances[given]))
    order = list(tolerances)
    kept = [name for name, (_, amount) in guarded.items() if amount < math.inf]
    return {name: guarded[name] for name in sorted(kept, key=lambda name: order.index(guarded[name][0]))}


def check_lost(lost: int, allowed: float) -> Check:
    limit = Limit(LOST, "<=", allowed)
    rule = f"at most {allowed:g} lost" if allowed else "no object is lost"
    return Check(rule, LOST, status_under(lost, limit), in_words(limit) if allowed else "0", lost)


def check_figure(name: str, given: str, allowed: float, before: float | None, now: float | None) -> Check:
    better = scale_of(name).better
    verb = {1: "fall", -1: "rise", 0: "change"}[better]
    rule = f"{given} {verb}s by at most {allowed:g}" if allowed else f"{given} does not {verb}"
    if before is None or now is None:
        return Check(rule, name, NOT_JUDGED, "", math.nan, _given=given)
    if math.isnan(before):
        return Check(rule, name, PASSED, "anything", now, _given=given)
    floor, ceiling = Limit(name, ">=", before - allowed), Limit(name, "<=", before + allowed)
    limits = {1: [floor], -1: [ceiling], 0: [floor, ceiling]}[better]
    status = status_under(now, *limits)
    # A ratio of 0 that becomes 0/0 has only lost its errors.
    if status == FAILED and math.isnan(now) and better == 1 and before == 0:
        status = PASSED
    return Check(rule, name, status, in_words(*limits), now, before, given)
