"""One demand on one figure, and whether a run meets it."""

import math
from dataclasses import dataclass, field

from detect_eval.data.bounds import Limit
from detect_eval.metrics.section import PYTHON_ONLY, Section

PASSED, FAILED, NOT_JUDGED, ACCEPTED = "passed", "failed", "not_judged", "accepted"

# The sums in a mean move its last digits: a perfect detector's coco.ap is 0.9999999999999998.
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Check(Section):
    """``status`` is "passed", "failed", "not_judged", or "accepted" for a failure that an update took in."""

    rule: str
    figure: str
    status: str
    expected: str
    value: float
    baseline: float = math.nan
    _given: str = field(default="", metadata=PYTHON_ONLY, repr=False)  # the name in the rule, which can have a *


def status_under(value: float, *limits: Limit) -> str:
    kept = (
        limit.is_kept_by(limit.value if math.isclose(value, limit.value, rel_tol=_ROUNDING) else value)
        for limit in limits
    )
    return PASSED if all(kept) else FAILED


def in_words(*limits: Limit) -> str:
    words = {">=": "at least", "<=": "at most", ">": "above", "<": "below", "==": "exactly"}
    return " and ".join(f"{words[limit.comparison]} {limit.value:.12g}" for limit in limits)
