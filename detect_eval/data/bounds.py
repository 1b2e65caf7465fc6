"""A bound on one figure, such as ``precision>=0.95``. It is parsed, and never run as code."""

import operator
import re
from collections.abc import Callable
from typing import Any

from detect_eval.data.values import as_name
from detect_eval.frozen import frozen

_COMPARISONS: dict[str, Callable[[Any, float], Any]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "==": operator.eq,
}
# Read from the end, since the name of a class can hold any character.
_LIMIT = re.compile(r"(.+?)([<>]=?|==)\s*([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)", re.DOTALL)


@frozen
class Limit:
    figure: str
    comparison: str
    value: float

    @staticmethod
    def parse(text: str) -> "Limit | None":
        parts = _LIMIT.fullmatch(as_name(text).strip().replace("≥", ">=").replace("≤", "<="))
        return None if parts is None else Limit(parts[1].strip(), parts[2], float(parts[3]))

    def __str__(self) -> str:
        return f"{self.figure}{self.comparison}{repr(self.value).removesuffix('.0')}"

    def is_kept_by(self, figure: Any) -> Any:
        """For a number, or for each of an array. NaN keeps no limit."""
        return _COMPARISONS[self.comparison](figure, self.value)
