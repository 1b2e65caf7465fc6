"""What makes a threshold the best: a figure to maximise, and limits on others."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Floats
from detect_eval.data.bounds import Limit
from detect_eval.data.options import as_list, checked_number
from detect_eval.errors import InputError, check_choice, option, quote
from detect_eval.frozen import frozen

_UNBOUNDED = ("tp", "fp", "fn", "tn", "fppi")


@frozen
class Figures:
    """The figures that a kind of curve has."""

    to_maximise: tuple[str, ...]
    only_to_limit: tuple[str, ...]


DETECTOR_FIGURES = Figures(("f1", "fbeta", "precision", "recall", "accuracy"), ("tp", "fp", "fn", "fppi"))
CLASSIFIER_FIGURES = Figures((*DETECTOR_FIGURES.to_maximise, "tpr", "tnr"), ("fpr", "fnr", "tp", "fp", "fn", "tn"))


@frozen
class Goal:
    best: str = "f1"
    limits: tuple[Limit, ...] = ()
    beta: float = 1.0

    @staticmethod
    def of(best: str, limit: str | Sequence[str] | None, beta: float, figures: Figures) -> "Goal":
        check_choice(option("best"), best, figures.to_maximise)
        limits = tuple(_limit(text, (*figures.to_maximise, *figures.only_to_limit)) for text in as_list(limit))
        return Goal(best, limits, checked_number(option("beta"), beta, "a number from 0 to 1000, such as 2", 0, 1000))

    @property
    def is_chosen(self) -> bool:
        """Whether the user asked for a best threshold of their own."""
        return self.best != Goal.best or bool(self.limits)

    def is_kept_by(self, figures: Mapping[str, Floats]) -> Bools:
        """Where the figures keep every limit. An undefined figure keeps none."""
        kept = np.ones(np.shape(figures[self.best]), bool)
        for limit in self.limits:
            kept &= limit.is_kept_by(figures[limit.figure])
        return kept

    def to_dict(self) -> dict[str, Any]:
        return {"best": self.best, "limit": list(map(str, self.limits)), "beta": self.beta}


def _limit(text: object, known: Sequence[str]) -> Limit:
    limit = Limit.parse(str(text).lower())
    if limit is None or limit.comparison == "==":
        raise InputError(
            f"{option('limit')} is {quote(text)}. Give a figure, one of >= <= > <, and a number, in quotes: "
            "'precision>=0.95'."
        )
    check_choice(f"The figure in {option('limit')}", limit.figure, known)
    unbounded = limit.figure in _UNBOUNDED
    highest, wanted = (math.inf, "a number of 0 or more") if unbounded else (1, "a number from 0 to 1")
    checked_number(f"The limit on {limit.figure}", limit.value, wanted, 0, highest)
    return limit
