"""A result for other tools: flat numbers, and pandas frames."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from detect_eval.analysis.matches import Matches
from detect_eval.data.plan import Paired
from detect_eval.errors import DetectEvalError
from detect_eval.metrics.section import numbers_in

if TYPE_CHECKING:
    from pandas import DataFrame

_CLASSES = "classes"
_SIDES = ("gt", "pred")
_CORNERS = ("x1", "y1", "x2", "y2")


def scalars_of(report: Mapping[str, Any], prefix: str, *, classes: bool) -> dict[str, float]:
    return {prefix + ".".join(path): value for path, value in numbers_in(report) if classes or _CLASSES not in path}


def class_frame(report: Mapping[str, Any]) -> "DataFrame":
    """A column has the figure's path without the class: ``coco.ap`` for ``coco.classes.NAME.ap``."""
    rows: dict[str, dict[str, float]] = {}
    for path, value in numbers_in(report):
        if _CLASSES in path:
            place = path.index(_CLASSES)
            rows.setdefault(path[place + 1], {})[".".join(path[:place] + path[place + 2 :])] = value
    rows = rows or {"all": scalars_of(report, "", classes=False)}  # classes are ignored
    frame = _pandas().DataFrame.from_dict(rows, orient="index").sort_index().rename_axis("class")
    # A class that the truth defines has an AP even where nothing was counted.
    for count in frame.columns.intersection(["tp", "fp", "fn"]):
        frame[count] = frame[count].fillna(0).astype(np.int64)
    return frame


def match_frame(matches: Matches, paired: Paired | None) -> "DataFrame":
    """With the tables, also the box around each shape, and its attributes."""
    frames = []
    for side, columns in zip(_SIDES, (matches.objects, matches.predictions), strict=True):
        columns = {"score": np.full(len(columns["iou"]), np.nan)} | columns
        own = {"side": np.full(len(columns["iou"]), side), **{name: columns[name] for name in matches.predictions}}
        if paired is not None:
            table = paired.truth if side == _SIDES[0] else paired.predictions
            own |= dict(zip(_CORNERS, table.shapes.envelopes().T, strict=True))
            own |= {f"attributes.{key}": column for key, column in table.attributes.items()}
        frames.append(_pandas().DataFrame(own))
    return _pandas().concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)


def _pandas() -> Any:
    try:
        import pandas
    except ImportError:
        raise DetectEvalError("to_pandas needs pandas. Install it: pip install pandas.") from None
    return pandas
