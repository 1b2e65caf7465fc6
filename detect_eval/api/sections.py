"""The sections of a result, which ``--metrics`` picks from."""

from collections.abc import Sequence

import numpy as np

from detect_eval.data.table import Table
from detect_eval.errors import InputError, counted, quote, suggestion

SECTIONS = ("counts", "sweep", "roc", "presence", "confidence", "coco", "voc")
SCORED = ("confidence", "coco", "voc")


def chosen_sections(metrics: str | Sequence[str] | None) -> tuple[str, ...] | None:
    """From names in a list or between commas. None leaves the choice to the input."""
    if metrics is None:
        return None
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
