"""Plots of a detector, over the IoU threshold and over its score."""

import math

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from detect_eval.data.settings import Settings
from detect_eval.metrics.confidence import LAMR_RATES, Confidence
from detect_eval.metrics.roc import IouRoc
from detect_eval.metrics.roc_curve import ScoreRoc
from detect_eval.metrics.sweep import Sweep
from detect_eval.render.axes import (
    BLUE,
    GREY,
    draw_point,
    draw_pr,
    draw_sweep,
    legend_below,
    literal,
    lowest,
    new_plot,
    note_below,
    roc_plot,
    visible,
)
from detect_eval.text import figure, threshold


def plot_sweep(sweep: Sweep, settings: Settings, prefix: str = "") -> Figure:
    plot, axes = new_plot(
        "Precision, recall and F1 at every IoU threshold" + ", at the cut" * bool(prefix),
        "IoU threshold τ: how tightly a prediction must fit to count",
        "figure at τ",
    )

    def with_area(name: str) -> str:
        return f"{name}, area {figure(getattr(sweep, f'{name}_auc'))}"

    draw_sweep(axes, sweep.tau, sweep, strict=settings.strict, label=with_area)
    axes.axvline(settings.iou, color=GREY, linestyle=":", label=f"τ = {settings.iou:g}")
    legend_below(plot, 4)
    return plot


def plot_roc(roc: IouRoc, sweep: Sweep | None, settings: Settings, prefix: str = "") -> Figure:
    if settings.roc_label is None:
        question = "IoU ROC: how far ahead of luck is the detector?"
        x_label, y_label = "FPR: the F1 that luck would earn, on other images", "TPR: the F1 on the right images"
    else:
        label = literal(settings.roc_label)
        question = f"ROC: does a tighter fit mean “{label}”?"
        x_label = f"FPR: share of those not “{label}” whose IoU reaches τ"
        y_label = f"TPR: share of those “{label}” whose IoU reaches τ"
    best = [] if math.isnan(roc.best_tau) else [int(np.argmax(roc.tau == roc.best_tau))]
    points = [(roc.fpr[row], roc.tpr[row], f"{prefix}roc.best_tau {figure(roc.best_tau)}", "o") for row in best]
    plot = roc_plot((question, x_label, y_label), roc, f"{prefix}roc.auc", points)
    area = "" if sweep is None else f": {figure(sweep.f1_auc)}"
    note_below(plot, f"For how tightly the shapes fit, see {prefix}sweep.f1_auc{area}")
    return plot


def confidence_plots(confidence: Confidence, settings: Settings) -> dict[str, Figure]:
    at = threshold(settings.iou, strict=settings.strict)
    within = " within the limits" if settings.goal.limits else ""
    best = f"best {settings.goal.best}{within}, at a score of {confidence.best.score:.4g}"
    return {
        "pr": _plot_pr(confidence, at, best),
        "froc": _plot_froc(confidence, at, best),
        "miss_rate": _plot_miss_rate(confidence, at),
        "afroc": _plot_afroc(confidence.afroc, at),
    }


def plot_presence(roc: ScoreRoc) -> Figure:
    texts = (
        "Does an image's top score say whether it has an object?",
        "FPR: share of the images without an object that pass",
        "TPR: share of the images with an object that pass",
    )
    return roc_plot(texts, roc, "presence.roc.auc", needs="images with and without objects")


def _plot_pr(confidence: Confidence, at: str, best: str) -> Figure:
    plot, axes = new_plot(f"Precision and recall as the score falls, at {at}", "recall", "precision")
    classes = confidence.classes
    for name in lowest({name: curves.pr.ap for name, curves in classes.items()}):
        draw_pr(axes, classes[name].pr, literal(name), linewidth=1)
    draw_pr(axes, confidence.pr, "confidence.pr.ap", color="black", linewidth=2)
    draw_point(axes, confidence.best.recall, confidence.best.precision, best)
    legend_below(plot, 3)
    return plot


def _plot_froc(confidence: Confidence, at: str, best: str) -> Figure:
    plot, axes = new_plot(f"FROC: what does more recall cost, at {at}?", "false alarms an image", "recall")
    froc = confidence.froc
    most = froc.fppi[-1] or 1
    shows = visible(froc.fppi / most, froc.recall)
    axes.plot(froc.fppi[shows], froc.recall[shows], color=BLUE, linewidth=2, label="confidence.froc")
    axes.set_xlim(np.array([-0.01, 1.02]) * most)
    draw_point(axes, confidence.best.fppi, confidence.best.recall, best)
    legend_below(plot, 2)
    return plot


def _plot_miss_rate(confidence: Confidence, at: str) -> Figure:
    plot, axes = new_plot(f"Miss rate at few false alarms, at {at}", "false alarms an image", "miss rate: 1 − recall")
    froc = confidence.froc
    low, high = LAMR_RATES[0] / 2, max(froc.fppi[-1], LAMR_RATES[-1]) * 2
    axes.set(xlim=(low, high), xscale="log")
    axes.xaxis.set_major_formatter("{x:,g}")  # powers of ten would start Matplotlib's parser of formulas
    axes.xaxis.set_minor_formatter(NullFormatter())
    fppi, missed = np.append(np.maximum(froc.fppi, low), high), 1 - np.append(froc.recall, froc.recall[-1])
    shows = visible(np.log(fppi) / np.log(high / low), missed)
    axes.plot(fppi[shows], missed[shows], drawstyle="steps-post", color=BLUE, linewidth=2, label="miss rate")
    sampled = [1 - confidence.recall_at(rate) for rate in LAMR_RATES]
    axes.plot(
        LAMR_RATES, sampled, "o", color=GREY, label=f"confidence.lamr {figure(confidence.lamr)}: their geometric mean"
    )
    legend_below(plot, 2)
    return plot


def _plot_afroc(afroc: ScoreRoc, at: str) -> Figure:
    texts = f"AFROC, at {at}", "share of the images without an object that have an alarm", "recall"
    return roc_plot(texts, afroc, "confidence.afroc.auc", needs="objects, and images without any", with_chance=False)
