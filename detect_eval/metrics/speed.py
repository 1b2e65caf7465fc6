"""The detector's time an image."""

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.errors import counted
from detect_eval.frozen import frozen
from detect_eval.metrics.curve import ratio
from detect_eval.metrics.metric import Draws, Evaluated, Metric, Need, Statistic
from detect_eval.metrics.section import Loss, Section
from detect_eval.text import Report, listed


@frozen
class Speed(Section):
    """In milliseconds, over the images that have ``seconds``."""

    median_ms: Loss
    p95_ms: Loss
    mean_ms: Loss


def _speed(run: Evaluated) -> Speed:
    seconds = run.plan.images.seconds
    times = 1000 * seconds[~np.isnan(seconds)]
    return Speed(float(np.median(times)), float(np.percentile(times, 95)), float(times.mean()))


def _statistic(run: Evaluated, _: str) -> Statistic:
    seconds = run.plan.images.seconds
    order = np.argsort(seconds)[: np.count_nonzero(~np.isnan(seconds))]
    times = 1000 * seconds[order]

    def statistic(resamples: Draws) -> dict[str, Floats]:
        draws = resamples[:, order]
        reached, total = draws.cumsum(axis=1), draws.sum(axis=1)

        def quantile(share: float) -> Floats:
            place = (total - 1) * share
            ends = ((reached <= end(place)[:, None]).sum(axis=1) for end in (np.floor, np.ceil))
            low, high = (times.take(end, mode="clip") for end in ends)
            return np.where(total > 0, low + (high - low) * (place % 1), np.nan)

        mean = ratio(draws @ times, total)
        return {"speed.median_ms": quantile(0.5), "speed.p95_ms": quantile(0.95), "speed.mean_ms": mean}

    return statistic


def _why_untimed(run: Evaluated) -> str | None:
    return "no image of the predictions has seconds" if np.isnan(run.plan.images.seconds).all() else None


def _warnings(run: Evaluated) -> list[str]:
    places = run.plan.images.of_predictions.places
    seconds = run.plan.images.seconds[places[places >= 0]]
    timed = int(np.count_nonzero(~np.isnan(seconds)))
    warning = f"The predictions have seconds for {timed:,} of {counted(len(seconds), 'image')}, so speed is of those."
    return [warning] if timed < len(seconds) else []


def _remarks(report: Report) -> dict[str, str]:
    return {"speed.median_ms": f"an image; {listed(report['speed'], ('p95_ms', 'mean_ms'))}"}


_TIMES = Need(
    _why_untimed,
    "{name} needs the detector's time, and {reason} ({source}). Run it through detect, which records them, or give "
    "each image its seconds.",
)
SPEED = Metric(
    "speed",
    _speed,
    Speed,
    needs={"speed": _TIMES},
    needs_shapes=False,
    is_expected=False,
    headlines=["speed.median_ms"],
    remarks=_remarks,
    meanings={"speed.median_ms": "The detector's time for the usual image, in milliseconds."},
    statistic=_statistic,
    warnings=_warnings,
)
