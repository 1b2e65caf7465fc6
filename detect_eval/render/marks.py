"""Says what an overlay shows: each shape of one image, with its style and its tag."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data.plan import Paired
from detect_eval.data.table import Table
from detect_eval.geometry.contours import rings_of
from detect_eval.matching.outcomes import Outcomes, Verdicts
from detect_eval.render.text import shortened

_LONGEST_CLASS = 24


@dataclass(frozen=True)
class Style:
    name: str
    colour: tuple[int, int, int]
    weight: float  # in line widths
    dashes: tuple[float, ...] = ()  # lengths on and off, in line widths; the round ends come on top


# Okabe and Ito's colours, which stay apart under each kind of colour blindness, brightened for photos.
FOUND = Style("found", (86, 180, 233), 1.0)
FOUND_TRUTH = Style("its truth", (0, 190, 138), 0.6)
MISSED = Style("missed", (240, 228, 66), 1.0, (4, 4))
FALSE_ALARM = Style("false alarm", (255, 110, 40), 1.4, (0.1, 2.2))
IGNORED = Style("ignored", (170, 170, 170), 0.6, (5, 2.5, 0.1, 2.5))


@dataclass(frozen=True)
class Mark:
    style: Style
    rings: list[Floats]
    tag: str = ""
    short_tag: str = ""  # for a crowded image

    @cached_property
    def bounds(self) -> Floats:
        points = np.concatenate(self.rings)
        return np.concatenate([points.min(axis=0), points.max(axis=0)])


def marks_of(paired: Paired, outcomes: Outcomes, verdicts: Verdicts, image: int) -> list[Mark]:
    """The truth first, so that predictions are drawn over it."""
    truth, predictions = paired.truth, paired.predictions
    marks = []
    for row in np.flatnonzero(truth.image == image).tolist():
        rings = rings_of(truth.shapes, row)
        if verdicts.found[row]:
            marks.append(Mark(FOUND_TRUTH, rings))
        elif verdicts.missed[row]:
            marks.append(Mark(MISSED, rings, _tag("missed", truth, row)))
        else:
            marks.append(Mark(IGNORED, rings, _tag("crowd" if truth.crowd[row] else "ignored", truth, row)))
    for row in np.flatnonzero(predictions.image == image).tolist():
        rings, iou = rings_of(predictions.shapes, row), float(outcomes.predictions.iou[row])
        # Rounded down, so that a near miss never reads as the threshold itself.
        overlap = f"{math.floor(iou * 100 + 1e-9) / 100:.2f}" if iou > 0 else ""
        if verdicts.correct[row]:
            marks.append(Mark(FOUND, rings, _tag("", predictions, row, f"IoU {overlap}"), overlap))
        elif verdicts.false_alarm[row]:
            tag = _tag("false alarm", predictions, row, overlap and f"IoU only {overlap}")
            marks.append(Mark(FALSE_ALARM, rings, tag, overlap))
        else:
            marks.append(Mark(IGNORED, rings))
    return marks


def _tag(outcome: str, table: Table, row: int, overlap: str = "") -> str:
    label = table.label[row]
    name = shortened(table.classes[label].text, _LONGEST_CLASS) if table.classes and label >= 0 else ""
    details = ", ".join(filter(None, (name, overlap)))
    return ": ".join(filter(None, (outcome, details)))
