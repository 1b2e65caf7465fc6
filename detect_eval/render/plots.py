"""Plots over the IoU threshold: the sweep and the ROC."""

import math

import numpy as np
from matplotlib.figure import Figure

from detect_eval.data.settings import Settings
from detect_eval.metrics.roc import IouRoc
from detect_eval.metrics.sweep import Sweep
from detect_eval.render.axes import (
    GREY,
    SQUARE,
    draw_luck,
    draw_point,
    draw_roc,
    draw_sweep,
    legend_below,
    literal,
    new_plot,
)
from detect_eval.text import figure


def plot_sweep(sweep: Sweep, settings: Settings) -> Figure:
    plot, axes = new_plot(
        "Precision, recall and F1 at every IoU threshold",
        "IoU threshold τ: how tightly a prediction must fit to count",
        "figure at τ",
    )

    def with_area(name: str) -> str:
        return f"{name}, area {figure(getattr(sweep, f'{name}_auc'))}"

    draw_sweep(axes, sweep.tau, sweep, strict=settings.strict, label=with_area)
    axes.axvline(settings.iou, color=GREY, linestyle=":", label=f"τ = {settings.iou:g}")
    legend_below(plot, 4)
    return plot


def plot_roc(roc: IouRoc, sweep: Sweep | None, settings: Settings) -> Figure:
    if settings.roc_label is None:
        question = "IoU ROC: how far ahead of luck is the detector?"
        x_label, y_label = "FPR: the F1 that luck would earn, on other images", "TPR: the F1 on the right images"
    else:
        label = literal(settings.roc_label)
        question = f"ROC: does a tighter fit mean “{label}”?"
        x_label = f"FPR: share of those not “{label}” whose IoU reaches τ"
        y_label = f"TPR: share of those “{label}” whose IoU reaches τ"
    plot, axes = new_plot(question, x_label, y_label, SQUARE)
    draw_luck(axes)
    draw_roc(axes, roc, "roc.auc")
    if not math.isnan(roc.best_tau):
        best = int(np.argmax(roc.tau == roc.best_tau))
        draw_point(axes, roc.fpr[best], roc.tpr[best], f"roc.best_tau {figure(roc.best_tau)}")
    axes.legend(loc="lower right")
    area = "" if sweep is None else f": {figure(sweep.f1_auc)}"
    plot.supxlabel(f"For how tightly the shapes fit, see sweep.f1_auc{area}", fontsize=9)
    return plot
