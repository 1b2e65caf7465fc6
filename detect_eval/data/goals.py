"""What makes a threshold the best: a figure to maximise, and limits on others."""

import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Floats
from detect_eval.data.options import checked_number
from detect_eval.errors import InputError, check_choice, quote

_COMPARISONS: dict[str, Callable[[Floats, float], Bools]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_LIMIT = re.compile(r"\s*(\w+)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*")
_UNBOUNDED = ("tp", "fp", "fn", "tn", "fppi")


@dataclass(frozen=True)
class Figures:
    """The figures that a kind of curve has."""

    to_maximise: tuple[str, ...]
    only_to_limit: tuple[str, ...]


DETECTOR_FIGURES = Figures(("f1", "fbeta", "precision", "recall", "accuracy"), ("tp", "fp", "fn", "fppi"))
CLASSIFIER_FIGURES = Figures((*DETECTOR_FIGURES.to_maximise, "tpr", "tnr"), ("fpr", "fnr", "tp", "fp", "fn", "tn"))


@dataclass(frozen=True)
class Limit:
    figure: str
    comparison: str
    value: float

    def __str__(self) -> str:
        return f"{self.figure}{self.comparison}{repr(self.value).removesuffix('.0')}"


@dataclass(frozen=True)
class Goal:
    best: str = "f1"
    limits: tuple[Limit, ...] = ()
    beta: float = 1.0

    @staticmethod
    def of(best: str, limit: str | Sequence[str] | None, beta: float, figures: Figures) -> "Goal":
        check_choice("--best", best, figures.to_maximise)
        texts = limit if isinstance(limit, list | tuple) else [] if limit is None else [limit]
        limits = tuple(_limit(text, (*figures.to_maximise, *figures.only_to_limit)) for text in texts)
        return Goal(best, limits, checked_number("--beta", beta, "a number from 0 to 1000, such as 2", 0, 1000))

    @property
    def is_chosen(self) -> bool:
        """Whether the user asked for a best threshold of their own."""
        return self.best != Goal.best or bool(self.limits)

    def is_kept_by(self, figures: Mapping[str, Floats]) -> Bools:
        """Where the figures keep every limit. An undefined figure keeps none."""
        kept = np.ones(np.shape(figures[self.best]), bool)
        for limit in self.limits:
            kept &= _COMPARISONS[limit.comparison](figures[limit.figure], limit.value)
        return kept

    def to_dict(self) -> dict[str, Any]:
        return {"best": self.best, "limit": list(map(str, self.limits)), "beta": self.beta}


def _limit(text: object, known: Sequence[str]) -> Limit:
    parts = _LIMIT.fullmatch(str(text).lower().replace("≥", ">=").replace("≤", "<="))
    if parts is None:
        raise InputError(
            f"--limit is {quote(text)}. Give a figure, one of >= <= > <, and a number, in quotes: 'precision>=0.95'."
        )
    figure, comparison, number = parts.groups()
    check_choice("The figure in --limit", figure, known)
    highest, wanted = (math.inf, "a number of 0 or more") if figure in _UNBOUNDED else (1, "a number from 0 to 1")
    return Limit(figure, comparison, checked_number(f"The limit on {figure}", float(number), wanted, 0, highest))
