"""Plots of the sweep and the ROC. They use no global state of Matplotlib, and need no display."""

import math
import warnings

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from detect_eval.data.settings import Settings
from detect_eval.metrics.roc import Roc
from detect_eval.metrics.sweep import Sweep
from detect_eval.render.text import figure, shortened

_BLUE, _ORANGE, _GREY = "#0072B2", "#D55E00", "#777777"


def plot_sweep(sweep: Sweep, settings: Settings) -> Figure:
    plot, axes = _unit_axes("Precision, recall and F1 at every IoU threshold", (7.2, 5.2))
    for name, curve, area, colour, line in (
        ("precision", sweep.precision, sweep.precision_auc, _BLUE, "--"),
        ("recall", sweep.recall, sweep.recall_auc, _ORANGE, "-."),
        ("F1", sweep.f1, sweep.f1_auc, "black", "-"),
    ):
        where = "steps-post" if settings.strict else "steps-pre"
        axes.plot(sweep.tau, curve, line, drawstyle=where, color=colour, label=f"{name}, area {figure(area)}")
    axes.axvline(settings.iou, color=_GREY, linestyle=":", label=f"τ = {settings.iou:g}")
    axes.set_xlabel("IoU threshold τ: how tightly a prediction must fit to count")
    axes.set_ylabel("figure at τ")
    plot.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    return plot


def plot_roc(roc: Roc, sweep: Sweep, settings: Settings) -> Figure:
    if settings.roc_label is None:
        question = "IoU ROC: how far ahead of luck is the detector?"
        x_label, y_label = "FPR: the F1 that luck would earn, on other images", "TPR: the F1 on the right images"
    else:
        label = shortened(settings.roc_label, 24)
        question = f"ROC: does a tighter fit mean “{label}”?"
        x_label = f"FPR: share of those not “{label}” whose IoU reaches τ"
        y_label = f"TPR: share of those “{label}” whose IoU reaches τ"
    plot, axes = _unit_axes(question, (6.2, 6.6))
    axes.set_xlabel(x_label, parse_math=False)
    axes.set_ylabel(y_label, parse_math=False)
    axes.plot([0, 1], [0, 1], ":", color=_GREY, label="luck alone, 0.5")
    axes.plot(roc.fpr, roc.tpr, color=_BLUE, linewidth=2, label=f"roc.auc {figure(roc.auc)}")
    if math.isnan(roc.auc):
        axes.text(0.5, 0.6, "undefined: it needs both positives and negatives", ha="center")
    if not math.isnan(roc.best_tau):
        best = int(np.argmax(roc.tau == roc.best_tau))
        axes.plot(roc.fpr[best], roc.tpr[best], "o", color=_ORANGE, label=f"roc.best_tau {figure(roc.best_tau)}")
    axes.legend(loc="lower right")
    plot.supxlabel(f"For how tightly the shapes fit, see sweep.f1_auc: {figure(sweep.f1_auc)}", fontsize=9)
    return plot


def _unit_axes(title: str, inches: tuple[float, float]) -> tuple[Figure, Axes]:
    plot = Figure(figsize=inches, dpi=130, layout="constrained")
    axes = plot.add_subplot(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.25)
    return plot, axes


def as_picture(plot: Figure) -> Image.Image:
    canvas = FigureCanvasAgg(plot)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a user's attribute name may be in any script
        canvas.draw()  # type: ignore[no-untyped-call]
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]
