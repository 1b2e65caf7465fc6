"""The errors by kind, and by the classes that they mix up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from detect_eval.analysis.causes import FALSE_ALARM_KINDS, MISS_KINDS, Diagnosis
from detect_eval.arrays import Bytes, Ints
from detect_eval.matching.outcomes import Decisions, Outcomes
from detect_eval.metrics.matrix import Confusion
from detect_eval.metrics.section import Section

_BACKGROUND, _ANY_OBJECT = "background", "object"


@dataclass(frozen=True)
class Errors(Section):
    """How many false alarms and misses there are of each kind."""

    fp: Mapping[str, int]
    fn: Mapping[str, int]


@dataclass(frozen=True)
class Cells:
    """Where each shape counts in the confusion matrix: the class of its other side, or -1 for background."""

    of_objects: Ints
    of_predictions: Ints


def count_errors(diagnosis: Diagnosis) -> Errors:
    def by_kind(codes: Bytes, kinds: Mapping[str, str]) -> dict[str, int]:
        return dict(zip(kinds, np.bincount(codes, minlength=len(kinds) + 1)[1:].tolist(), strict=True))

    return Errors(by_kind(diagnosis.of_predictions, FALSE_ALARM_KINDS), by_kind(diagnosis.of_objects, MISS_KINDS))


def cells_of(outcomes: Outcomes, decisions: Decisions, diagnosis: Diagnosis) -> Cells:
    """Only hits lie on the diagonal, so a misread pair is a miss and a false alarm."""
    ours, theirs = outcomes.objects.label, outcomes.predictions.label
    prediction, truth, _ = diagnosis.across_classes(outcomes)
    cells = Cells(np.where(decisions.found, ours, -1), np.where(decisions.correct, theirs, -1))
    cells.of_objects[truth], cells.of_predictions[prediction] = theirs[prediction], ours[truth]
    return cells


def confusion(outcomes: Outcomes, decisions: Decisions, diagnosis: Diagnosis, class_names: Sequence[str]) -> Confusion:
    """Of the classes that have any counts, and last the background."""
    names, cells = class_names or [_ANY_OBJECT], cells_of(outcomes, decisions, diagnosis)
    size, counted = len(names) + 1, ~outcomes.objects.ignored
    matrix = np.zeros((size, size), np.int64)
    np.add.at(matrix, (outcomes.objects.label[counted], cells.of_objects[counted]), 1)
    on_nothing = decisions.false_alarm & (cells.of_predictions < 0)
    matrix[-1] = np.bincount(outcomes.predictions.label[on_nothing], minlength=size)

    present = np.flatnonzero((matrix + matrix.T)[:-1].any(axis=1)).tolist()
    background = _BACKGROUND
    while background in names:
        background = f"({background})"
    kept = [*present, -1]
    return Confusion([*(names[label] for label in present), background], matrix[np.ix_(kept, kept)].tolist())
