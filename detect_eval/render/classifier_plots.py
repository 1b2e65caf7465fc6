"""Plots of a classifier."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from detect_eval.metrics.classification import BestThreshold, MeanPrecisionRecall, MeanRoc, ThresholdSweep
from detect_eval.metrics.matrix import Confusion, Matrix
from detect_eval.metrics.pr import PrecisionRecall
from detect_eval.metrics.roc_curve import ScoreRoc
from detect_eval.render.axes import (
    BLUE,
    GREY,
    MOST_CLASSES,
    ORANGE,
    SQUARE,
    draw_chance,
    draw_point,
    draw_pr,
    draw_sweep,
    legend_below,
    literal,
    lowest,
    new_plot,
    roc_plot,
)
from detect_eval.text import figure

_MOST_NAMED, _MOST_NUMBERED = 40, 15
_FPR, _TPR = "FPR: share of the negatives that pass", "TPR: share of the positives that pass"

Settings = Mapping[str, Any]


def plot_confusion(confusion: Confusion, onto: Axes | None = None) -> Figure:
    matrix, names = np.array(confusion.matrix), list(map(literal, confusion.classes))
    plot, axes = new_plot(
        "Confusion matrix, shaded by share of the row", "predicted", "truth", SQUARE, has_own_ticks=True, onto=onto
    )
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set(xlim=(-0.5, len(names) - 0.5), ylim=(len(names) - 0.5, -0.5))
    axes.grid(visible=False)
    if len(names) <= _MOST_NAMED:
        size = 10 if len(names) <= _MOST_NUMBERED else 7
        axes.set_xticks(range(len(names)), names, fontsize=size, rotation=90 if sum(map(len, names)) > 40 else 0)
        axes.set_yticks(range(len(names)), names, fontsize=size)
    if len(names) <= _MOST_NUMBERED:
        for (row, column), count in np.ndenumerate(matrix):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour, size=min(12, 100 / len(names)))
    return plot


def plots_of_one(
    now: Matrix, best: BestThreshold, sweep: ThresholdSweep, roc: ScoreRoc, pr: PrecisionRecall, settings: Settings
) -> dict[str, Figure]:
    positive = literal(settings["positive"])
    within = " within the limits" if settings["limit"] else ""
    labels = f"threshold {settings['threshold']:.4g}", f"best {settings['best']}{within}, at {best.threshold:.4g}"

    points = (best.fpr, best.tpr, labels[1], "o"), (now.fpr, now.tpr, labels[0], "x")
    of_roc = roc_plot((f"ROC of “{positive}”", _FPR, _TPR), roc, "roc.auc", points)

    of_pr, axes = new_plot(f"Precision and recall of “{positive}” as the threshold falls", "recall", "precision")
    draw_pr(axes, pr, "pr.ap", color=BLUE, linewidth=2)
    draw_point(axes, best.recall, best.precision, labels[1])
    draw_point(axes, now.recall, now.precision, labels[0], "x")
    legend_below(of_pr, 3)

    of_sweep, axes = new_plot(
        f"Figures of “{positive}” at every threshold", "threshold on the score", "figure", has_own_ticks=True
    )
    draw_sweep(axes, sweep.threshold, sweep, strict=settings["strict"])
    axes.axvline(settings["threshold"], color=GREY, linestyle=":", label=labels[0])
    if not math.isnan(best.threshold):
        axes.axvline(best.threshold, color=ORANGE, linestyle=":", label=labels[1])
    axes.autoscale(axis="x")
    legend_below(of_sweep, 3)
    return {"roc": of_roc, "pr": of_pr, "sweep": of_sweep}


def plots_of_many(roc: MeanRoc, pr: MeanPrecisionRecall) -> dict[str, Figure]:
    which = "each class" if len(roc.classes) <= MOST_CLASSES else f"the {MOST_CLASSES} worst classes"
    of_roc, axes = new_plot(f"ROC of {which}; mean roc.auc {figure(roc.auc)}", _FPR, _TPR, SQUARE)
    draw_chance(axes)
    for name in lowest({name: curve.auc for name, curve in roc.classes.items()}):
        curve = roc.classes[name]
        axes.plot(curve.fpr, curve.tpr, label=f"{literal(name)} {figure(curve.auc)}")
    axes.legend(loc="lower right")

    of_pr, axes = new_plot(f"Precision and recall of {which}; mean pr.ap {figure(pr.ap)}", "recall", "precision")
    for name in lowest({name: curve.ap for name, curve in pr.classes.items()}):
        draw_pr(axes, pr.classes[name], literal(name))
    legend_below(of_pr, 3)
    return {"roc": of_roc, "pr": of_pr}
