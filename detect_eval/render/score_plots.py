"""Plots over a detector's score."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from detect_eval.data.settings import Settings
from detect_eval.metrics.confidence import LAMR_RATES, Confidence
from detect_eval.metrics.pr import PrecisionRecall
from detect_eval.metrics.roc import ScoreRoc
from detect_eval.render.axes import BLUE, GREY, SQUARE, draw_luck, draw_point, draw_roc, legend_below, literal, new_plot
from detect_eval.text import figure, threshold

MOST_CLASSES = 9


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
    plot, axes = new_plot(
        "Does an image's top score say whether it has an object?",
        "FPR: share of the images without an object that pass",
        "TPR: share of the images with an object that pass",
        SQUARE,
    )
    draw_luck(axes)
    draw_roc(axes, roc, "presence.roc.auc", "it needs images with and without objects")
    axes.legend(loc="lower right")
    return plot


def draw_pr(axes: Axes, pr: PrecisionRecall, name: str, **style: str | float) -> None:
    """As the steps whose area is ``ap``."""
    recall, precision = np.append(0, pr.recall), np.append(pr.precision[:1], pr.precision)
    label = f"{name} {figure(pr.ap)}"
    axes.plot(recall[: len(precision)], precision, drawstyle="steps-pre", label=label, **style)  # type: ignore[arg-type]


def lowest(areas: Mapping[str, float]) -> list[str]:
    """The classes worth a line of their own."""
    return sorted((name for name, area in areas.items() if not np.isnan(area)), key=areas.__getitem__)[:MOST_CLASSES]


def _plot_pr(confidence: Confidence, at: str, best: str) -> Figure:
    plot, axes = new_plot(f"Precision and recall as the score falls, at {at}", "recall", "precision")
    classes = confidence.classes
    if 1 < len(classes) <= MOST_CLASSES:
        for name in lowest({name: curves.pr.ap for name, curves in classes.items()}):
            draw_pr(axes, classes[name].pr, literal(name), linewidth=1)
    draw_pr(axes, confidence.pr, "confidence.pr.ap", color="black", linewidth=2)
    draw_point(axes, confidence.best.recall, confidence.best.precision, best)
    legend_below(plot, 3)
    return plot


def _plot_froc(confidence: Confidence, at: str, best: str) -> Figure:
    plot, axes = new_plot(f"FROC: what does more recall cost, at {at}?", "false alarms an image", "recall")
    froc = confidence.froc
    axes.plot(froc.fppi, froc.recall, color=BLUE, linewidth=2, label="confidence.froc")
    axes.set_xlim(np.array([-0.01, 1.02]) * (froc.fppi[-1] or 1))
    draw_point(axes, confidence.best.fppi, confidence.best.recall, best)
    legend_below(plot, 2)
    return plot


def _plot_miss_rate(confidence: Confidence, at: str) -> Figure:
    plot, axes = new_plot(f"Miss rate at few false alarms, at {at}", "false alarms an image", "miss rate: 1 − recall")
    froc = confidence.froc
    low, high = LAMR_RATES[0] / 2, max(froc.fppi[-1], LAMR_RATES[-1]) * 2
    axes.set(xlim=(low, high), xscale="log")
    fppi, missed = np.append(np.maximum(froc.fppi, low), high), 1 - np.append(froc.recall, froc.recall[-1])
    axes.plot(fppi, missed, drawstyle="steps-post", color=BLUE, linewidth=2, label="miss rate")
    sampled = [1 - confidence.recall_at(rate) for rate in LAMR_RATES]
    axes.plot(
        LAMR_RATES, sampled, "o", color=GREY, label=f"confidence.lamr {figure(confidence.lamr)}: their geometric mean"
    )
    legend_below(plot, 2)
    return plot


def _plot_afroc(afroc: ScoreRoc, at: str) -> Figure:
    plot, axes = new_plot(
        f"AFROC, at {at}", "share of the images without an object that have an alarm", "recall", SQUARE
    )
    draw_roc(axes, afroc, "confidence.afroc.auc", "it needs objects, and images without any")
    axes.legend(loc="lower right")
    return plot
