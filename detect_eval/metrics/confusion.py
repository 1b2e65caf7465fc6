"""The classes that a detector mixes up."""

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.errors import option
from detect_eval.frozen import frozen
from detect_eval.matching.error_kinds import ErrorKinds
from detect_eval.matching.outcomes import Decisions, Outcomes
from detect_eval.metrics.counts import tally
from detect_eval.metrics.errors import error_kinds
from detect_eval.metrics.matrix import MOST_CLASSES_IN_A_MATRIX, TOO_MANY_CLASSES, Confusion
from detect_eval.metrics.metric import Evaluated, Metric, Need, matched

_BACKGROUND, _ANY_OBJECT = "background", "object"


@frozen
class Cells:
    """Where each shape counts in the confusion matrix: the class of its other side, or -1 for background."""

    of_objects: Ints
    of_predictions: Ints


def cells_of(outcomes: Outcomes, decisions: Decisions, kinds: ErrorKinds) -> Cells:
    """Only hits lie on the diagonal, so a misread pair is a miss and a false alarm."""
    ours, theirs = outcomes.objects.label, outcomes.predictions.label
    prediction, truth, _ = kinds.across_classes(outcomes)
    cells = Cells(np.where(decisions.found, ours, -1), np.where(decisions.correct, theirs, -1))
    cells.of_objects[truth], cells.of_predictions[prediction] = theirs[prediction], ours[truth]
    return cells


def _confusion(run: Evaluated) -> Confusion:
    """Of the classes that have any counts, and last the background."""
    (outcomes, decisions), names = matched(run), run.plan.classes.names or [_ANY_OBJECT]
    ours, theirs = outcomes.objects.label, outcomes.predictions.label
    prediction, truth, _ = error_kinds(run).across_classes(outcomes)
    tp, fp, fn = tally(ours, theirs, decisions, len(names) + 1)
    matrix = np.zeros((len(tp), len(tp)), np.int64)
    np.add.at(matrix, (ours[truth], theirs[prediction]), 1)
    matrix[:, -1], matrix[-1] = fn - matrix.sum(axis=1), fp - matrix.sum(axis=0)
    np.fill_diagonal(matrix, tp)

    present = np.flatnonzero((matrix + matrix.T)[:-1].any(axis=1)).tolist()
    background = _BACKGROUND
    while background in names:
        background = f"({background})"
    kept = [*present, -1]
    return Confusion([*(names[label] for label in present), background], matrix[np.ix_(kept, kept)].tolist())


def _why_too_large(run: Evaluated) -> str | None:
    return TOO_MANY_CLASSES if len(run.plan.classes.names) > MOST_CLASSES_IN_A_MATRIX else None


_FEW_CLASSES = Need(
    _why_too_large, f"There is no confusion matrix, as {{reason}}. Merge some with {option('class_map')}."
)
CONFUSION = Metric("confusion", _confusion, needs={"confusion": _FEW_CLASSES}, explains=True, follows_the_cut=True)
