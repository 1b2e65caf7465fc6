"""Confusion matrices, and the figures of a 2×2 one, which has true negatives."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from detect_eval.frozen import frozen
from detect_eval.metrics.counts import Counts, fbeta, ratios
from detect_eval.metrics.curve import ratio
from detect_eval.metrics.section import ErrorRate, FalseAlarmRate, Section, Share, Specificity, TrueNegatives

MOST_CLASSES_IN_A_MATRIX = 2000
TOO_MANY_CLASSES = f"there are over {MOST_CLASSES_IN_A_MATRIX:,} classes"


@frozen
class Matrix(Counts):
    """``accuracy`` is the share that is right."""

    tn: TrueNegatives
    fbeta: Share
    tpr: Share
    tnr: Specificity
    fpr: FalseAlarmRate
    fnr: ErrorRate


@frozen
class Confusion(Section):
    """``matrix`` has a row for each true class, and a column for each predicted one."""

    classes: list[str]
    matrix: list[list[int]]


def matrix_figures(tp: ArrayLike, fp: ArrayLike, fn: ArrayLike, tn: ArrayLike, beta: float) -> dict[str, Any]:
    """The fields of ``Matrix``, for any number of matrices at once."""
    positives, negatives = np.add(tp, fn), np.add(fp, tn)
    return {
        **{name: np.asarray(count) for name, count in (("tp", tp), ("fp", fp), ("fn", fn), ("tn", tn))},
        **ratios(tp, fp, fn),
        "accuracy": ratio(np.add(tp, tn), positives + negatives),
        "fbeta": fbeta(tp, fp, fn, beta),
        "tpr": ratio(tp, positives),
        "tnr": ratio(tn, negatives),
        "fpr": ratio(fp, negatives),
        "fnr": ratio(fn, positives),
    }
