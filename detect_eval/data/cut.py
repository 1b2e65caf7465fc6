"""The score from which a prediction would be deployed: one for all classes, or one for each."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Floats
from detect_eval.data.options import checked_number
from detect_eval.data.table import Table
from detect_eval.data.values import as_name
from detect_eval.errors import InputError, option, quote
from detect_eval.frozen import frozen

AUTO, BEST, NONE = "auto", "best", "none"

_OTHERS = "*"
# A class's name can hold commas and equals signs, so an entry ends only after its score.
_ENTRY = re.compile(rf"(.+?)=\s*([-+]?[.\d]+(?:e[-+]?\d+)?|{BEST}|{NONE})\s*(?:,|$)", re.DOTALL | re.IGNORECASE)
_WANTED = f"a score, {BEST}, {NONE}, or a score for each class, as in 'car=0.5,{_OTHERS}=0.9'"


@frozen
class Cut:
    score: float | str = AUTO  # of the classes that are not named: a number, or one of the three words
    named: tuple[tuple[str, float], ...] = ()

    @staticmethod
    def of(given: object) -> "Cut":
        """From the option, or from what ``to_json`` gave."""
        if isinstance(given, str) and "=" in given:
            given = _entries(given)
        if not isinstance(given, Mapping):
            return Cut(_score(option("cut"), given, (AUTO, BEST, NONE), _WANTED))
        scores = {as_name(str(name)): score for name, score in given.items()}
        others = _score(f"{option('cut')} for {_OTHERS}", scores.pop(_OTHERS, BEST), (BEST, NONE), _WANTED)
        named = ((name, _score(f"{option('cut')} for {quote(name)}", scores[name], (), "a score")) for name in scores)
        return Cut(others, tuple(sorted((name, float(score)) for name, score in named)))

    def to_json(self) -> float | str | dict[str, float | str]:
        return {**dict(self.named), _OTHERS: self.score} if self.named else self.score

    def __str__(self) -> str:
        """As the option has it, with every digit, since a rounded score could let another prediction in or out."""
        entries = [*self.named, (_OTHERS, self.score)] if self.named else []
        return ",".join(f"{name}={_in_full(score)}" for name, score in entries) or _in_full(self.score)

    @property
    def is_open(self) -> bool:
        """Whether the run's best score has yet to be put in."""
        return self.score in (AUTO, BEST)

    @property
    def states_a_score(self) -> bool:
        return bool(self.named) or not isinstance(self.score, str)

    def scores_for(self, predictions: Table) -> Floats | float:
        """The score that each must reach. The cut must not be open, and the predictions must be paired."""
        others, named = -math.inf if self.score == NONE else float(self.score), dict(self.named)
        if not named or not predictions.classes:
            return others
        return np.array([named.get(ref.text, others) for ref in predictions.classes]).take(predictions.label)

    def keeps(self, predictions: Table) -> Bools:
        return ~(predictions.score < self.scores_for(predictions))


NO_CUT = Cut(NONE)


def _entries(text: str) -> dict[str, str]:
    entries = [(name.strip(), score) for name, score in _ENTRY.findall(text)]
    if _ENTRY.sub("", text).strip() or len(dict(entries)) < len(entries):
        raise InputError(f"{option('cut')} is {quote(text)}. Give {_WANTED}, with each class once.")
    return dict(entries)


def _score(name: str, given: Any, words: Sequence[str], wanted: str) -> float | str:
    if (word := str(given).strip().lower()) in words:
        return word
    with suppress(ValueError):
        given = float(given) if isinstance(given, str) else given
    return checked_number(name, given, wanted)


def _in_full(score: float | str) -> str:
    return str(score).removesuffix(".0")
