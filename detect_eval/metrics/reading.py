"""How many of the objects that have a text are read, and how many are read wrongly."""

from collections.abc import Mapping
from dataclasses import field
from functools import partial
from typing import Any

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data.paths import without_roots
from detect_eval.data.refs import objects_of
from detect_eval.data.table import Table
from detect_eval.frozen import frozen
from detect_eval.matching.backend import Rows
from detect_eval.matching.disputes import boxes_of
from detect_eval.matching.reads import LOOSE, MISREAD, MISSED, NO_TEXT, READ, READS, UNREAD, Reads, read_objects
from detect_eval.metrics.counts import plain
from detect_eval.metrics.curve import ratio
from detect_eval.metrics.metric import Draws, Evaluated, Metric, Need, Statistic, once
from detect_eval.metrics.section import ByClass, FalseAlarms, Hits, Misses, Section, Share, Size
from detect_eval.text import Report

_VERDICTS = LOOSE + 1


@frozen
class Misread(Section):
    """An object with the text that was read on it, or a phantom, of which nothing was expected."""

    image: str
    label: str | None
    expected: str | None
    read: str
    xyxy: tuple[float, ...] | None  # None where only texts are matched


@frozen
class ReadCounts(Section):
    objects: Size  # that have a text
    read: Hits
    misread: Misses
    unread: Misses
    missed: Misses
    loose: Size  # of the missed, those whose text was read by a prediction that fits too loosely
    phantom: FalseAlarms
    rate: Share


@frozen
class Reading(ReadCounts):
    """``classes`` are the truth's. A class's phantoms are those predicted as it, and NaN where classes are ignored."""

    classes: Mapping[str, ReadCounts] = field(repr=False)
    misreads: tuple[Misread, ...] = field(repr=False)
    phantoms: tuple[Misread, ...] = field(repr=False)


@once
def reads(run: Evaluated) -> Reads:
    settings = run.plan.settings
    read = partial(read_objects, tau=settings.iou, strict=settings.strict, by_text=run.plan.shapes.by_text)
    return run.backend.map("Comparing the texts", read, READS)


def _tally(found: Reads, of_objects: Ints, of_predictions: Ints, groups: int) -> Ints:
    """For each group, the objects under each verdict and then the phantoms. The group -1 is left out."""
    keys = np.append(
        of_objects * (_VERDICTS + 1) + found.verdict, (of_predictions[found.is_phantom] + 1) * (_VERDICTS + 1) - 1
    )
    return np.bincount(keys[keys >= 0], minlength=groups * (_VERDICTS + 1)).reshape(groups, _VERDICTS + 1)


def _figures(tally: Ints) -> dict[str, Any]:
    counts = tally.T
    objects = counts[:_VERDICTS].sum(axis=0) - counts[NO_TEXT]
    return {
        "objects": objects,
        "read": counts[READ],
        "misread": counts[MISREAD],
        "unread": counts[UNREAD],
        "missed": counts[MISSED] + counts[LOOSE],
        "loose": counts[LOOSE],
        "phantom": counts[-1],
        "rate": ratio(counts[READ], objects),
    }


def _reading(run: Evaluated) -> Reading:
    found, truth, predictions = reads(run), run.paired.truth, run.paired.predictions
    pooled = _figures(_tally(found, np.zeros_like(truth.image), np.zeros_like(predictions.image), 1))
    names, label = truth.own_classes
    predicted = predictions.label if predictions.classes else np.full(len(predictions), -1)
    by_class = _figures(_tally(found, label, predicted, len(names)))
    if not predictions.classes:
        by_class["phantom"] = np.full(len(names), np.nan)
    present = np.flatnonzero(by_class["objects"])
    is_misread = found.verdict == MISREAD
    columns = (Rows.OBJECTS, is_misread), (Rows.PREDICTIONS, found.is_phantom)
    places = run.backend.map(
        "Locating", boxes_of, ((Rows.OF_OBJECTS, Rows.ANY), (Rows.OF_PREDICTIONS, Rows.ANY)), *columns
    )
    return Reading(
        **plain(pooled),
        classes=ByClass.of(
            ReadCounts, [names[own] for own in present.tolist()], {name: own[present] for name, own in by_class.items()}
        ),
        misreads=_listed(run, truth, *places[0], found.expected, found.read),
        phantoms=_listed(run, predictions, *places[1], np.full(len(predictions), None), found.predicted),
    )


def _listed(run: Evaluated, table: Table, rows: Ints, places: Floats, *texts: Any) -> tuple[Misread, ...]:
    """By image, text and place."""
    if not len(rows):
        return ()
    names, label = table.own_classes
    images = objects_of(without_roots(run.paired.truth.images.names))[table.image[rows]]
    columns = images, objects_of([*names, None])[label[rows]], *(own[rows] for own in texts)
    boxes = [None] * len(rows) if run.plan.shapes.by_text else map(tuple, places.tolist())
    items = map(Misread, *(column.tolist() for column in columns), boxes)
    return tuple(
        sorted(items, key=lambda one: (one.image, one.expected or "", one.read, one.xyxy or (), one.label or ""))
    )


def _statistic(run: Evaluated, _: str) -> Statistic:
    truth = run.paired.truth
    by_image = _tally(reads(run), truth.image, run.paired.predictions.image, len(truth.images))

    def statistic(resamples: Draws) -> dict[str, Any]:
        figures = _figures(resamples @ by_image)
        return {f"reading.{name}": figures[name] for name in ("read", "misread", "unread", "missed", "phantom", "rate")}

    return statistic


def _remarks(_: Report) -> dict[str, str]:
    """It has a table instead."""
    return {}


TEXTS = Need(
    lambda run: run.plan.why_no_reading,
    "{name} needs a text on both sides, and {reason}. Give each object and each prediction its text, under the key or "
    "in the column text.",
)
READING: Metric[Reading] = Metric(
    "reading",
    _reading,
    Reading,
    needs={"reading": TEXTS},
    needs_shapes=False,
    is_expected=False,
    headlines=["reading.rate"],
    remarks=_remarks,
    meanings={"reading.rate": "The share of the objects with a text that were found and read right."},
    ranks_by="reading.rate",
    statistic=_statistic,
    follows_the_cut=True,
)
