"""What a comparison comes to: who leads, whether that may be chance, and where the leader is better or worse."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from detect_eval.analysis.changes import Changes
from detect_eval.analysis.courses import TrackDifference
from detect_eval.analysis.losses import Loss, Losses
from detect_eval.analysis.snapshot import Snapshot
from detect_eval.arrays import Floats
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.frozen import frozen
from detect_eval.metrics.intervals import Interval, Sample, interval_of
from detect_eval.metrics.section import Section

CLEAR, UNCLEAR, TIE = "clear", "unclear", "tie"

_ROUNDING = 1e-12


@frozen
class Lead(Interval):
    """The leader's figure minus the runner-up's. ``verdict`` is "clear", "unclear" or "tie"."""

    leader: str
    runner_up: str
    figure: str
    verdict: str
    sentence: str


@frozen
class HeadToHead(Section):
    """The leader against one other run. ``classes`` has the differences in ``figure``, the largest first."""

    against: str
    figure: str
    classes: Mapping[str, Interval]
    lost: tuple[Loss, ...]  # what the other run finds, and the leader does not
    tracks: tuple[TrackDifference, ...] = ()  # the true tracks that the two follow differently, the most first


def are_tied(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=_ROUNDING, abs_tol=_ROUNDING) or (math.isnan(one) and math.isnan(other))


def lead_of(
    ranking: Sequence[str], figure: str, values: Mapping[str, float], resamples: Mapping[str, Floats], sample: Sample
) -> Lead:
    """``resamples`` is empty if the figure has none."""
    leader, runner_up, *_ = ranking
    value = values[leader] - values[runner_up]
    drawn = resamples[leader] - resamples[runner_up] if resamples else np.array([value])
    _, low, high = vars(interval_of(drawn)).values()
    tied = [name for name in ranking if are_tied(values[name], values[leader])]
    verdict = TIE if len(tied) > 1 else CLEAR if sample.is_clear(value, low, high) else UNCLEAR
    if verdict == TIE:
        how = "it is undefined" if math.isnan(value) else f"each has {_amount(values[leader])}"
        sentence = f"{', '.join(tied[:-1])} and {tied[-1]} tie in {figure}: {how}."
    elif math.isnan(value):
        sentence = f"{leader} leads, as {figure} is undefined for {runner_up}."
    else:
        least, most = sorted(end * math.copysign(1, value) for end in (low, high))  # where less is better too
        interval = (
            "it has no interval"
            if math.isnan(low)
            else f"its 95% interval is {_amount(least, '+')} to {_amount(most, '+')}"
        )
        reading = "is clear" if verdict == CLEAR else "is unclear, and may be chance"
        if verdict == UNCLEAR and (not sample.can_tell or least > 0):
            interval = f"{sample} cannot tell" if math.isnan(low) else f"{interval}, but {sample} are too few to tell"
        sentence = f"{leader} leads {runner_up} by {_amount(abs(value))} in {figure}. That lead {reading}: {interval}."
    return Lead(value, low, high, leader, runner_up, figure, verdict, sentence)


def head_to_head(
    leader: Evaluation,
    against: str,
    snapshots: tuple[Snapshot, Snapshot],
    figure: str,
    by_class: Sequence[Mapping[str, Floats]],
    tracks: tuple[TrackDifference, ...],
) -> HeadToHead:
    """The leader is at its cut. Its snapshot and its resamples of each class come second, after the other run's."""
    return HeadToHead(
        against, figure, dict(class_differences(*by_class)), tuple(Losses(leader, Changes(*snapshots)).listed()), tracks
    )


def class_differences(theirs: Mapping[str, Floats], ours: Mapping[str, Floats]) -> Iterator[tuple[str, Interval]]:
    """Ours minus theirs where that is defined, the largest first."""
    values = {name: ours[name].item(0) - theirs[name].item(0) for name in sorted(ours.keys() & theirs.keys())}
    defined = [name for name, value in values.items() if not math.isnan(value)]
    for name in sorted(defined, key=lambda name: -round(abs(values[name]), 12)):
        yield name, interval_of(ours[name] - theirs[name])


def _amount(value: float, sign: str = "") -> str:
    """A small lead must not read as none."""
    if float(value).is_integer():
        return f"{value:{sign if value else ''},.0f}"
    return f"{value:{sign}.3f}" if abs(value) >= 5e-4 else f"{value:{sign}.1g}"
