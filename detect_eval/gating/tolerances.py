"""How much worse than in the baseline each figure may be."""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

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
from detect_eval.metrics.following import TRUE_TRACKS
from detect_eval.metrics.reading import READING
from detect_eval.metrics.registry import METRICS
from detect_eval.metrics.tracks import TRACKS

LOST, NEW_SWITCHES, NEW_BREAKS = OF_EACH_TRACK = "lost", "new_switches", "new_breaks"
FALSE_BOXES = "tracks.fp"

_WHEN_NONE = {
    LOST: "no object is lost",
    NEW_SWITCHES: "no track has a new id switch",
    NEW_BREAKS: "no track has a new break",
}
_ON_TRACKS = {**dict.fromkeys(OF_EACH_TRACK, 0.0), FALSE_BOXES: 0.0, **TRACKS.tolerances, "tracks.idf1": 0.005}
_ON_READ_TRACKS = {"reading.rate": 0.005, "reading.misread": 0.0, "video.read.rate": 0.0}
# Whoever gives a tolerance on a total does not want each track held to none.
_IN_PLACE_OF = {
    "tracks.id_switches": NEW_SWITCHES,
    "tracks.fragmentations": NEW_BREAKS,
    "tracks.fn": LOST,
    "tracks.tp": LOST,
}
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
    run: Evaluation, cut: Cut, *, by_scores: bool, stored: Container[str] | None = None
) -> dict[str, Tolerance]:
    """A metric whose figure a baseline has ``stored`` stays guarded, though this run does not ask for it."""
    held = [own for own in METRICS.values() if any(name in (stored or ()) for name in own.tolerances)]
    wanted = [own for own in METRICS.values() if own.is_usual_for(run) or own in (*run.metrics, *held)]
    # A baseline of objects may be older than these metrics, or have been asked to do without.
    wanted = [
        own for own in wanted if own.needs_truth is not TRUE_TRACKS or own in (run.metrics if stored is None else held)
    ]
    usable = (own for own in wanted if not own.why_left_out(run))
    metrics = (own for own in usable if by_scores or not own.depends_on_order)
    amounts = {LOST: 0.0} | {name: amount for metric in metrics for name, amount in metric.tolerances.items()}
    return at_cut({name: Tolerance(amount, knows_noise=True) for name, amount in amounts.items()}, cut)


def on_tracks(run: Evaluation, given: Mapping[str, Tolerance], stored: Container[str]) -> dict[str, Tolerance]:
    """The defaults of a baseline of tracks, with those that were given. There ``fp`` is ``tracks.fp``.

    The figures of single frames take long, so only those count that were asked for, now or at the update.
    """
    amounts = _ON_TRACKS | ({} if READING.why_left_out(run) else _ON_READ_TRACKS)
    for metric in METRICS.values():
        if metric.name in run.asked or any(name in stored for name in metric.tolerances):
            amounts |= {} if metric.why_left_out(run) else {k: v for k, v in metric.tolerances.items() if k != "fp"}
    own = {
        f"{TRACKS.name}.{plain}" if (plain := name.removeprefix(AT_THE_CUT)) in ("tp", "fp", "fn") else name: tolerance
        for name, tolerance in given.items()
    }
    replaced = set(map(_IN_PLACE_OF.get, own))
    return {name: Tolerance(amount, knows_noise=True) for name, amount in amounts.items() if name not in replaced} | own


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
    if amount >= 1 and (scale_of(name).least, scale_of(name).most) == (0, 1):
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


def guarded_figures(
    tolerances: Mapping[str, Tolerance], figures: Figures, counts: Sequence[str] = (LOST,)
) -> dict[str, tuple[str, Tolerance]]:
    """Each figure's tolerance, with the name that it was given under. A class's own overrides that for every class.

    ``counts`` are the names that the baseline knows beside the figures.
    """
    guarded: dict[str, tuple[str, Tolerance]] = {}
    for given in sorted(tolerances, key=lambda name: EVERY not in name):
        plain = given.removeprefix(AT_THE_CUT)
        if given not in counts and "." not in plain and (hint := suggestion(plain, counts)):
            raise InputError(f"{option('tolerance')}: no figure is called {quote(plain)}.{hint}")
        if math.isinf(tolerances[given].amount) and figures.why_left_out(given):
            continue
        names = [given] if given in counts else figures.named(given, option("tolerance"))
        guarded |= dict.fromkeys(names, (given, tolerances[given]))
    order = list(tolerances)
    kept = [name for name, (_, tolerance) in guarded.items() if tolerance.amount < math.inf]
    return {name: guarded[name] for name in sorted(kept, key=lambda name: order.index(guarded[name][0]))}


def check_count(name: str, firm: int, borderline: int, before: float, tolerance: Tolerance, noise: float = 0) -> Check:
    """Of the lost objects, or of the new switches or breaks. A percentage is of what the baseline had ``before``."""
    counting, noise = firm + borderline * (not tolerance.knows_noise), noise * tolerance.knows_noise
    limit = Limit(
        name, "<=", noise + (math.floor(round(tolerance.of(before), 9)) if tolerance.is_relative else tolerance.amount)
    )
    rule = f"at most {tolerance} {name}" if tolerance.amount else _WHEN_NONE[name]
    if borderline or noise:
        rule += _BEYOND_NOISE if tolerance.knows_noise else ", borderline or not"
    return Check(rule, name, status_under(counting, limit), in_words(limit) if limit.value else "0", counting)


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
