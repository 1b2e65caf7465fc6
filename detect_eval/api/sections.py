"""The sections of a result, and which of them the user wants."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from detect_eval.analysis.slices import check_key
from detect_eval.data.options import as_list
from detect_eval.data.plan import Paired
from detect_eval.data.table import Table
from detect_eval.errors import InputError, counted, quote, suggestion

FIGURES = ("counts", "sweep", "roc", "presence", "confidence", "coco", "voc")
BY_DEFAULT = (*FIGURES, "errors", "confusion", "bias", "suspects", "findings")
SECTIONS = (*BY_DEFAULT, "costs", "intervals")
SCORED = ("confidence", "coco", "voc")


@dataclass(frozen=True)
class Wanted:
    metrics: tuple[str, ...] | None = None  # None leaves the choice to the input
    extras: tuple[str, ...] = ()  # the sections that flags of their own add
    by: tuple[str, ...] = ()

    @staticmethod
    def of(metrics: str | Sequence[str] | None, by: object, **flags: bool) -> "Wanted":
        keys = tuple(dict.fromkeys(key.strip() for given in as_list(by) for key in str(given).split(",")))
        extras = *(name for name in flags if flags[name]), *["slices"] * bool(keys)
        return Wanted(None if metrics is None else _chosen(metrics), extras, keys)

    def sections(self, left_out: Collection[str]) -> tuple[str, ...]:
        chosen = self.metrics or [section for section in BY_DEFAULT if section not in left_out]
        return tuple(dict.fromkeys((*chosen, *self.extras)))

    def check_keys(self, paired: Paired) -> None:
        for key in self.by:
            check_key(key, paired)


def _chosen(metrics: str | Sequence[str]) -> tuple[str, ...]:
    """From names in a list or between commas."""
    text = metrics if isinstance(metrics, str) else ",".join(map(str, metrics))
    names = text.lower().replace(",", " ").split()
    for name in names or [""]:
        if name not in SECTIONS:
            raise InputError(
                f"--metrics has {quote(name)}. Use any of: {', '.join(SECTIONS)}.{suggestion(name, SECTIONS)}"
            )
    return tuple(section for section in SECTIONS if section in names)


def why_unscored(predictions: Table) -> str | None:
    """No prediction at all is no reason: that scores 0."""
    lacking = int(np.count_nonzero(np.isnan(predictions.score)))
    if not lacking:
        return None
    if lacking == len(predictions):
        return "the predictions have no scores"
    return f"{counted(lacking, 'prediction has', 'predictions have')} no score"
