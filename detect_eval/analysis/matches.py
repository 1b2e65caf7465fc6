"""Every object and prediction with its outcome, as columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Bools
from detect_eval.data.table import Table
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.matching.error_kinds import FALSE_ALARM_KINDS, MISS_KINDS
from detect_eval.matching.outcomes import Side
from detect_eval.metrics.errors import error_kinds
from detect_eval.metrics.metric import matched, once

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False, repr=False)
class Matches:
    """Each side maps a column's name to an array, ready for ``pandas.DataFrame``.

    ``position`` is the shape's row in its ``Detections``, and ``partner`` its pair's row in the other's, or -1.
    ``outcome`` is "tp", "fp", "fn" or "ignored". A pair below the threshold keeps its ``partner`` and ``iou``.
    ``kind`` is the cause of an error, as ``errors`` names it, and None for any other shape.
    """

    objects: Columns
    predictions: Columns

    def __repr__(self) -> str:
        objects, predictions = len(self.objects["iou"]), len(self.predictions["iou"])
        return f"<Matches: {objects:,} objects and {predictions:,} predictions; {', '.join(self.objects)}>"


@once
def matches_of(run: Evaluation) -> Matches:
    paired, (outcomes, decisions), kinds = run.paired, matched(run), error_kinds(run)
    objects = _columns(paired.truth, outcomes.objects, decisions.found, decisions.missed, "fn")
    objects["kind"] = np.array([None, *MISS_KINDS], object)[kinds.of_objects]
    predictions = _columns(paired.predictions, outcomes.predictions, decisions.correct, decisions.false_alarm, "fp")
    predictions["kind"] = np.array([None, *FALSE_ALARM_KINDS], object)[kinds.of_predictions]
    return Matches(objects, predictions | {"score": paired.predictions.score.copy()})


def _columns(table: Table, side: Side, right: Bools, wrong: Bools, error: str) -> Columns:
    return {
        "position": table.position.copy(),
        "image": table.image_column(),
        "label": table.label_column(),
        "partner": side.partner.copy(),
        "iou": side.iou.copy(),
        "outcome": np.array(["ignored", "tp", error], object)[right + 2 * wrong],
    }
