"""A classifier's figures: at one threshold, over all of them, and of its probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.classifier.examples import Examples
from detect_eval.data.goals import Goal
from detect_eval.frozen import frozen, frozen_entity
from detect_eval.kernels.curves import Curve
from detect_eval.metrics.counts import Averages, average, plain
from detect_eval.metrics.curve import mean_of_defined, trace
from detect_eval.metrics.matrix import Confusion, Matrix, matrix_figures
from detect_eval.metrics.pr import PrecisionRecall, best_points, precision_recall
from detect_eval.metrics.roc_curve import ScoreRoc, roc_of_curve
from detect_eval.metrics.section import (
    ErrorRate,
    FalseAlarmRate,
    Loss,
    Measurement,
    Section,
    Share,
    Specificity,
    undefined,
)

# As scikit-learn clips a probability, so that a sure and wrong answer costs 36.04 and not infinity.
_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


@frozen
class MatrixAverages(Averages):
    fbeta: Share
    tpr: Share
    tnr: Specificity
    fpr: FalseAlarmRate
    fnr: ErrorRate


@frozen
class Classified(Matrix):
    """The figures of the positive class, or without one ``micro``. Each of ``classes`` is set against the rest."""

    classes: Mapping[str, Matrix] = field(repr=False)
    micro: Matrix = field(repr=False)
    macro: MatrixAverages = field(repr=False)
    weighted: MatrixAverages = field(repr=False)


@frozen
class BestThreshold(Matrix):
    """All is NaN where no threshold keeps the limits."""

    threshold: Measurement


@frozen_entity
class ThresholdSweep(Section):
    """The figures at every threshold at which they change, rising."""

    threshold: Floats
    tp: Ints
    fp: Ints
    fn: Ints
    tn: Ints
    precision: Floats
    recall: Floats
    f1: Floats
    accuracy: Floats
    fbeta: Floats
    tpr: Floats
    tnr: Floats
    fpr: Floats
    fnr: Floats


@frozen_entity
class MeanRoc(Section):
    """Each class against the rest, and the mean of the areas that are defined."""

    auc: Share
    classes: Mapping[str, ScoreRoc] = field(repr=False)

    def tpr_at(self, fpr: float) -> float:
        """The mean of the classes' own."""
        return mean_of_defined([roc.tpr_at(fpr) for roc in self.classes.values()])


@frozen_entity
class MeanPrecisionRecall(Section):
    ap: Share
    classes: Mapping[str, PrecisionRecall] = field(repr=False)


def predicted(examples: Examples, threshold: float, *, strict: bool) -> Ints:
    if examples.pred is not None:
        return examples.pred
    assert examples.score is not None and examples.positive is not None
    passes = examples.score > threshold if strict else examples.score >= threshold
    return np.where(passes, examples.positive, 1 - examples.positive)


def classified(examples: Examples, pred: Ints, beta: float) -> Classified:
    truth, count = examples.truth, len(examples.classes)
    tp = np.bincount(truth[truth == pred], minlength=count)
    fp, fn = np.bincount(pred, minlength=count) - tp, np.bincount(truth, minlength=count) - tp
    tn = len(truth) - tp - fp - fn
    by_class = matrix_figures(tp, fp, fn, tn, beta)
    micro = plain(matrix_figures(tp.sum(), fp.sum(), fn.sum(), tn.sum(), beta))
    # The share that is right. The pooled tn counts an example once for each class that it has nothing to do with.
    micro["accuracy"] = micro["recall"]

    present = np.flatnonzero(tp + fp + fn)
    ratios = {name: by_class[name][present] for name in MatrixAverages.__dataclass_fields__}
    return Classified(
        **(micro if examples.positive is None else plain(by_class, examples.positive)),
        classes={examples.classes[label]: Matrix(**plain(by_class, label)) for label in present.tolist()},
        micro=Matrix(**micro),
        macro=MatrixAverages(**average(ratios, np.ones_like(present))),
        weighted=MatrixAverages(**average(ratios, (tp + fn)[present])),
    )


def confusion(classes: Sequence[str], truth: Ints, pred: Ints) -> Confusion:
    count = len(classes)
    return Confusion(
        list(classes), np.bincount(truth * count + pred, minlength=count**2).reshape(count, count).tolist()
    )


def log_loss(of_the_truth: Floats) -> float:
    """From the probability that each example's true class was given."""
    return float(-np.mean(np.log(np.clip(of_the_truth, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))))


def curves_of_one(positive: Bools, score: Floats, goal: Goal, *, strict: bool) -> dict[str, Section]:
    curve = trace(score[positive], score[~positive], strict=strict)
    positives, negatives = curve.hits[-1], curve.alarms[-1]
    figures = matrix_figures(curve.hits, curve.alarms, positives - curve.hits, negatives - curve.alarms, goal.beta)
    rising = np.flatnonzero(np.isfinite(curve.threshold))[::-1]
    return {
        "best": _best(curve, figures, goal),
        "sweep": ThresholdSweep(curve.threshold[rising], **{name: values[rising] for name, values in figures.items()}),
        "roc": roc_of_curve(curve),
        "pr": precision_recall(curve, int(positives)),
    }


def curves_of_many(classes: Sequence[str], truth: Ints, table: Floats) -> dict[str, Section]:
    rocs, prs = {}, {}
    for label, name in enumerate(classes):
        curve = trace(table[truth == label, label], table[truth != label, label])
        rocs[name], prs[name] = roc_of_curve(curve), precision_recall(curve, int(curve.hits[-1]))
    return {
        "roc": MeanRoc(mean_of_defined([roc.auc for roc in rocs.values()]), rocs),
        "pr": MeanPrecisionRecall(mean_of_defined([pr.ap for pr in prs.values()]), prs),
    }


def _best(curve: Curve, figures: dict[str, Any], goal: Goal) -> BestThreshold:
    points = best_points(curve, figures, goal)
    if not len(points):
        return undefined(BestThreshold)
    return BestThreshold(**plain(figures | {"threshold": curve.threshold}, points[0]))


# The type of each, by its path.
CLASSIFIER_SECTIONS = {
    "": Classified,
    "log_loss": Loss,
    "best": BestThreshold,
    "roc": ScoreRoc | MeanRoc,
    "pr": PrecisionRecall | MeanPrecisionRecall,
}
