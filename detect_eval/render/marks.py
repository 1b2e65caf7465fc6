"""Says what an overlay shows: each shape of one image, with its style and its tag."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from detect_eval.arrays import Floats, Ints, rounded_down
from detect_eval.data import ragged
from detect_eval.data.plan import Paired
from detect_eval.data.table import Table
from detect_eval.data.tracks import ids_of
from detect_eval.data.void import PANOPTIC, regions_of_no_class
from detect_eval.matching.outcomes import Decisions
from detect_eval.render.skeletons import lines_of
from detect_eval.text import shortened

_LONGEST_CLASS = 24


@dataclass(frozen=True, eq=False)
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


def bounds_of(marks: Sequence[Mark]) -> Floats:
    points = np.concatenate([np.empty((0, 2)), *(ring for mark in marks for ring in mark.rings)])
    firsts = ragged.starts_of([sum(map(len, mark.rings)) for mark in marks])[:-1]
    return np.hstack([np.minimum.reduceat(points, firsts), np.maximum.reduceat(points, firsts)])


def extent(shapes: Iterable[Sequence[Floats]]) -> tuple[float, float]:
    """A size that holds the shapes, each given by its rings, for an image whose own is unknown."""
    corner = np.concatenate([np.zeros((1, 2)), *(ring for rings in shapes for ring in rings)]).max(axis=0) * 1.1
    return (float(corner[0]), float(corner[1])) if corner.min() > 0 else (640.0, 480.0)


def object_marks(paired: Paired, truth: Table, decisions: Decisions, image: int) -> dict[int, Mark]:
    """By row."""
    marks, is_void = {}, regions_of_no_class(truth) if truth.protocol == PANOPTIC else None
    for row, rings in _rings_in(paired, truth, image, is_truth=True):
        track = _track_of(truth, row)
        if decisions.found[row]:
            marks[row] = Mark(FOUND_TRUTH, rings, track, track)
        elif decisions.missed[row]:
            marks[row] = Mark(MISSED, rings, tag_of("missed", truth, row), track)
        else:
            kind = "void" if is_void is not None and is_void[row] else "crowd" if truth.crowd[row] else "ignored"
            marks[row] = Mark(IGNORED, rings, tag_of(kind, truth, row))
    return marks


def prediction_marks(
    paired: Paired, predictions: Table, ious: Floats, measure: str, decisions: Decisions, image: int
) -> dict[int, Mark]:
    marks = {}
    for row, rings in _rings_in(paired, predictions, image, is_truth=False):
        overlap = f"{rounded_down(ious[row], 2):.2f}" if ious[row] > 0 else ""
        track = _track_of(predictions, row)
        if decisions.correct[row]:
            marks[row] = Mark(FOUND, rings, tag_of("", predictions, row, f"{measure} {overlap}"), track or overlap)
        elif decisions.false_alarm[row]:
            tag = tag_of("false alarm", predictions, row, overlap and f"{measure} only {overlap}")
            marks[row] = Mark(FALSE_ALARM, rings, tag, track or overlap)
        else:
            marks[row] = Mark(IGNORED, rings, track)
    return marks


def _rings_in(paired: Paired, table: Table, image: int, *, is_truth: bool) -> Iterable[tuple[int, list[Floats]]]:
    rows = np.flatnonzero(table.image == image)
    lines = lines_of(paired, table, rows, is_truth=is_truth)
    return zip(rows.tolist(), map(lines.rings, range(len(rows))), strict=True)


def tag_of(outcome: str, table: Table, row: int, overlap: str = "") -> str:
    label = table.label[row]
    name = shortened(table.classes[label].text, _LONGEST_CLASS) if table.classes and label >= 0 else ""
    details = ", ".join(filter(None, (f"{name} {_track_of(table, row)}".strip(), overlap)))
    return ": ".join(filter(None, (outcome, details)))


def id_texts(table: Table, rows: Ints) -> list[str]:
    """The track ids as a picture shows them, or the empty string."""
    ids = [None] * len(rows) if table.track is None else ids_of(table, table.track[rows])
    return ["" if own is None else f"#{shortened(str(own), _LONGEST_CLASS)}" for own in ids]


def _track_of(table: Table, row: int) -> str:
    return "" if table.track is None else id_texts(table, np.array([row]))[0]
