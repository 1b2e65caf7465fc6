"""The detector's time an image."""

from dataclasses import dataclass

import numpy as np

from detect_eval.errors import counted
from detect_eval.metrics.metric import Evaluated, Metric, Need
from detect_eval.metrics.section import Loss, Section
from detect_eval.text import Report, listed


@dataclass(frozen=True)
class Speed(Section):
    """In milliseconds, over the images that have ``seconds``."""

    median_ms: Loss
    p95_ms: Loss
    mean_ms: Loss


def _speed(run: Evaluated) -> Speed:
    seconds = run.plan.images.seconds
    times = 1000 * seconds[~np.isnan(seconds)]
    return Speed(float(np.median(times)), float(np.percentile(times, 95)), float(times.mean()))


def _why_untimed(run: Evaluated) -> str | None:
    return "no image of the predictions has seconds" if np.isnan(run.plan.images.seconds).all() else None


def _warnings(run: Evaluated) -> list[str]:
    seconds = run.plan.images.seconds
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
    is_expected=False,
    headlines=["speed.median_ms"],
    remarks=_remarks,
    meanings={"speed.median_ms": "The detector's time for the usual image, in milliseconds."},
    warnings=_warnings,
)
