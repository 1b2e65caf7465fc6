"""A result for other tools: every shape with its outcome, flat numbers, and pandas frames."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Bools, Floats
from detect_eval.data.seconds import SECONDS
from detect_eval.data.shapes import CORNERS
from detect_eval.data.table import Table
from detect_eval.errors import DetectEvalError
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.report import figures_in_json
from detect_eval.matching.error_kinds import FALSE_ALARM_KINDS, MISS_KINDS
from detect_eval.matching.outcomes import Side
from detect_eval.metrics.confusion import CONFUSION
from detect_eval.metrics.counts import ratios, worst_images
from detect_eval.metrics.cut import AT_THE_CUT, CUT
from detect_eval.metrics.errors import error_kinds
from detect_eval.metrics.matrix import Confusion
from detect_eval.metrics.metric import matched, once
from detect_eval.metrics.reading import READING, Misread
from detect_eval.metrics.section import numbers_in
from detect_eval.metrics.suspects import SUSPECTS, Suspect
from detect_eval.metrics.tracks import TRACKS, TrackEvent
from detect_eval.metrics.video import VIDEO

if TYPE_CHECKING:
    from pandas import DataFrame

_CLASSES, _SEQUENCES = "classes", "sequences"
_SIDES = ("gt", "pred")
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


def scalars_of(report: Mapping[str, Any], prefix: str, *, classes: bool) -> dict[str, float]:
    kept = (found for found in numbers_in(report) if classes or {_CLASSES, _SEQUENCES}.isdisjoint(found[0][:-1]))
    return {prefix + ".".join(path): value for path, value in kept}


def _rows_under(key: str, report: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """A column has the figure's path without the name: ``coco.ap`` for ``coco.classes.NAME.ap``."""
    rows: dict[str, dict[str, float]] = {}
    for path, value in numbers_in(report):
        place = next((place for place, part in enumerate(path[:-2]) if part in (_CLASSES, _SEQUENCES)), None)
        if place is not None and path[place] == key:
            rows.setdefault(path[place + 1], {})[".".join(path[:place] + path[place + 2 :])] = value
    return rows


def _sequence_frame(run: Evaluation) -> "DataFrame":
    if not (rows := _rows_under(_SEQUENCES, figures_in_json(run))):
        rows = _rows_under(_SEQUENCES, VIDEO.report(run))
    return _pandas().DataFrame.from_dict(rows, orient="index").rename_axis("sequence")


def _class_frame(report: Mapping[str, Any]) -> "DataFrame":
    rows = _rows_under(_CLASSES, report) or {"all": scalars_of(report, "", classes=False)}  # classes are ignored
    frame = _pandas().DataFrame.from_dict(rows, orient="index").sort_index().rename_axis("class")
    # A class that the truth defines has an AP even where nothing was counted.
    for count in frame.columns.intersection(["tp", "fp", "fn"]):
        frame[count] = frame[count].fillna(0).astype(np.int64)
    return frame


def _match_frame(matches: Matches, run: Evaluation) -> "DataFrame":
    """Unless a cluster has kept them, also the box around each shape, and its attributes."""
    frames = []
    for side, columns in zip(_SIDES, (matches.objects, matches.predictions), strict=True):
        columns = {"score": np.full(len(columns["iou"]), np.nan)} | columns
        own = {"side": np.full(len(columns["iou"]), side), **{name: columns[name] for name in matches.predictions}}
        if run.has_shapes:
            table = run.paired.truth if side == _SIDES[0] else run.paired.predictions
            own |= dict(zip(CORNERS, table.shapes.envelopes().T, strict=True)) if run.can_be_drawn else {}
            own |= {f"attributes.{key}": column for key, column in table.attributes.items()}
        frames.append(_pandas().DataFrame(own))
    return _pandas().concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)


def _image_frame(run: Evaluation) -> "DataFrame":
    """The worst first, as the overlays are. What is shown at a cut has those counts too."""
    columns: Columns = {}
    order = worst_images(run.shown).image
    for prefix, part in {"": run, **({} if run.shown is run else {AT_THE_CUT: run.shown})}.items():
        counts = worst_images(part)
        tp, fp, fn = (own[np.argsort(counts.image)][order] for own in (counts.tp, counts.fp, counts.fn))
        columns |= {prefix + name: own for name, own in {"tp": tp, "fp": fp, "fn": fn, **ratios(tp, fp, fn)}.items()}
    if not np.isnan(seconds := run.plan.images.seconds).all():
        columns[SECONDS] = seconds[order]
    return _pandas().DataFrame(columns, index=run.paired.truth.images.refs.texts[order]).rename_axis("image")


def _confusion_frame(confusion: Confusion) -> "DataFrame":
    frame = _pandas().DataFrame(confusion.matrix, index=confusion.classes, columns=confusion.classes)
    return frame.rename_axis(index="truth", columns="predicted")


def _list_frame(kind: Any, items: Sequence[object]) -> "DataFrame":
    """A column for each field of the dataclass, even if there is no item."""
    return _pandas().DataFrame({own.name: [getattr(item, own.name) for item in items] for own in fields(kind)})


FRAMES: dict[str, Callable[[Evaluation], "DataFrame"]] = {
    "classes": lambda run: _class_frame(figures_in_json(run)),
    "matches": lambda run: _match_frame(matches_of(run), run),
    "images": _image_frame,
    "confusion": lambda run: _confusion_frame(CONFUSION.of(run)),
    "cut.confusion": lambda run: _confusion_frame(CUT.of(run).confusion),
    "suspects": lambda run: _list_frame(Suspect, SUSPECTS.of(run)),
    "misreads": lambda run: _list_frame(Misread, READING.of(run).misreads),
    "phantoms": lambda run: _list_frame(Misread, READING.of(run).phantoms),
    "sequences": _sequence_frame,
    "switches": lambda run: _list_frame(TrackEvent, list(TRACKS.of(run).switches)),
    "breaks": lambda run: _list_frame(TrackEvent, list(TRACKS.of(run).breaks)),
}


def shape_frame(table: Table, area: Floats) -> "DataFrame":
    from detect_eval.adapters.data_frame_writing import attrs_of, columns_of

    frame = _pandas().DataFrame(columns_of(table, area), copy=True).infer_objects()
    frame.attrs = attrs_of(table)
    return frame


def _pandas() -> Any:
    try:
        import pandas
    except ImportError:
        raise DetectEvalError("to_pandas needs pandas. Install it: pip install pandas.") from None
    return pandas
