"""Quality against time: the runs that are worth choosing among."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from detect_eval.analysis.figures import scale_of
from detect_eval.analysis.lead import are_tied
from detect_eval.metrics.section import Section


@dataclass(frozen=True)
class Timed(Section):
    quality: float
    time: float
    beaten_by: tuple[str, ...]  # those that are no worse in either, and better in one


@dataclass(frozen=True)
class TradeOff(Section):
    """``quality`` and ``time`` name the two figures. A run that has no time is left out."""

    quality: str
    time: str
    runs: Mapping[str, Timed]
    unbeaten: tuple[str, ...]  # the fastest first
    sentence: str


def trade_off(quality: str, time: str, values: Mapping[str, Sequence[float]]) -> TradeOff | None:
    """From each run's two figures. None unless two runs have a time."""
    timed = {name: own for name, own in values.items() if not math.isnan(own[1])}
    if len(timed) < 2:
        return None
    better = scale_of(quality).better
    merits = {name: (-math.inf if math.isnan(own) else better * own, -ms) for name, (own, ms) in timed.items()}

    def beats(one: str, other: str) -> bool:
        leads = [
            ours > theirs for ours, theirs in zip(merits[one], merits[other], strict=True) if not are_tied(ours, theirs)
        ]
        return bool(leads) and all(leads)

    runs = {
        name: Timed(own[0], own[1], tuple(other for other in timed if beats(other, name)))
        for name, own in timed.items()
    }
    unbeaten = sorted((name for name in runs if not runs[name].beaten_by), key=lambda name: runs[name].time)
    both = f"in both {quality} and {time}"
    sentence = f"No other run beats {unbeaten[0]} {both}."
    if len(unbeaten) > 1:  # between semicolons, as the name of a run of several settings has commas
        sentence = f"No other run beats these {both}, the fastest first: {'; '.join(unbeaten)}."
    if untimed := [name for name in values if name not in timed]:
        sentence += f" There are no times for {'; '.join(untimed)}."
    return TradeOff(quality, time, runs, tuple(unbeaten), sentence)


def are_far_apart(times: Sequence[float]) -> bool:
    """So that a plot of them needs a logarithmic scale."""
    return 0 < min(times) < max(times) / 20
