"""Plots of a detector, over the IoU threshold and over its score."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from detect_eval.data.settings import Settings
from detect_eval.data.texts import TEXT
from detect_eval.metrics.calibration import Reliability
from detect_eval.metrics.confidence import LAMR_RATES, Confidence, ScoreCurves
from detect_eval.metrics.roc import IouRoc
from detect_eval.metrics.roc_curve import ScoreRoc
from detect_eval.metrics.sweep import Sweep
from detect_eval.metrics.tracks import HotaCurve
from detect_eval.render.axes import (
    BLUE,
    GREY,
    ORANGE,
    SQUARE,
    draw_point,
    draw_pr,
    draw_sweep,
    ink,
    legend_below,
    literal,
    lowest,
    new_plot,
    note_below,
    roc_plot,
    visible,
)
from detect_eval.text import figure, measure_for, threshold

_GREEN = "#009E73"


def plot_sweep(sweep: Sweep, settings: Settings, prefix: str = "", onto: Axes | None = None) -> Figure:
    plot, axes = new_plot(
        f"Precision, recall and F1 at every {measure_for(settings.geometry)} threshold" + ", at the cut" * bool(prefix),
        f"{measure_for(settings.geometry)} threshold τ: how tightly a prediction must fit to count",
        "figure at τ",
        onto=onto,
    )

    def with_area(name: str) -> str:
        return f"{name}, area {figure(getattr(sweep, f'{name}_auc'))}"

    draw_sweep(axes, sweep.tau, sweep, strict=settings.strict, label=with_area)
    axes.axvline(settings.iou, color=GREY, linestyle=":", label=f"τ = {settings.iou:g}")
    legend_below(plot, 4, onto)
    return plot


def plot_roc(
    roc: IouRoc, sweep: Sweep | None, settings: Settings, prefix: str = "", onto: Axes | None = None
) -> Figure:
    if settings.roc_label is None:
        question = f"{measure_for(settings.geometry)} ROC: how far ahead of luck is the detector?"
        x_label, y_label = "FPR: the F1 that luck would earn, on other images", "TPR: the F1 on the right images"
    else:
        label = literal(settings.roc_label)
        question = f"ROC: does a tighter fit mean “{label}”?"
        x_label = f"FPR: share of those not “{label}” whose {measure_for(settings.geometry)} reaches τ"
        y_label = f"TPR: share of those “{label}” whose {measure_for(settings.geometry)} reaches τ"
    best = [] if math.isnan(roc.best_tau) else [int(np.argmax(roc.tau == roc.best_tau))]
    points = [(roc.fpr[row], roc.tpr[row], f"{prefix}roc.best_tau {figure(roc.best_tau)}", "o") for row in best]
    plot = roc_plot((question, x_label, y_label), roc, f"{prefix}roc.auc", points, onto=onto)
    area = "" if sweep is None else f": {figure(sweep.f1_auc)}"
    if onto is None:
        note_below(plot, f"For how tightly the shapes fit, see {prefix}sweep.f1_auc{area}")
    return plot


def plot_presence(roc: ScoreRoc, onto: Axes | None = None) -> Figure:
    texts = (
        "Does an image's top score say whether it has an object?",
        "FPR: share of the images without an object that pass",
        "TPR: share of the images with an object that pass",
    )
    return roc_plot(texts, roc, "presence.roc.auc", needs="images with and without objects", onto=onto)


def plot_reliability(reliability: Reliability, onto: Axes | None = None) -> Figure:
    title = "Is a prediction right as often as its score says?"
    plot, axes = new_plot(title, "score: the mean of each bin", "share that is right", SQUARE, onto=onto)
    bins, label = reliability.bins, f"calibration.ece {figure(reliability.ece)}"
    used, shares = bins.count > 0, bins.count / max(bins.count.sum(), 1)
    axes.plot([0, 1], [0, 1], ":", color=GREY, label="calibrated; below it, scores are too high")
    axes.plot(bins.score[used], bins.precision[used], "o-", color=BLUE, linewidth=2, label=label, zorder=3)
    steps = np.append(bins.low, 1), np.append(shares, shares[-1])
    axes.plot(*steps, drawstyle="steps-post", color=ORANGE, linewidth=1, label="share of the predictions in each bin")
    legend_below(plot, 2, onto)
    return plot


def plot_hota(curve: HotaCurve, settings: Settings, onto: Axes | None = None) -> Figure:
    measure = measure_for(settings.geometry)
    title, x_label = f"HOTA and its parts at every {measure} threshold", f"{measure} threshold alpha"
    plot, axes = new_plot(title, x_label, "figure at alpha", onto=onto)
    styles = {"hota": (ink(), "-"), "det_a": (BLUE, "--"), "ass_a": (ORANGE, "-."), "loc_a": (_GREEN, ":")}
    for name, (colour, dashes) in styles.items():
        values = getattr(curve, name)
        axes.plot(
            curve.alpha, values, dashes, color=colour, linewidth=2, label=f"tracks.{name} {figure(values.mean())}"
        )
    legend_below(plot, 4, onto)
    return plot


def _at(settings: Settings) -> str:
    if settings.geometry == TEXT:
        return "equal texts"
    return threshold(settings.iou, strict=settings.strict, measure=measure_for(settings.geometry))


def _best(confidence: ScoreCurves, settings: Settings) -> str:
    within = " within the limits" if settings.goal.limits else ""
    return f"best {settings.goal.best}{within}, at a score of {confidence.best.score:.4g}"


def _plot_pr(confidence: ScoreCurves, settings: Settings, onto: Axes | None) -> Figure:
    at, best = _at(settings), _best(confidence, settings)
    plot, axes = new_plot(f"Precision and recall as the score falls, at {at}", "recall", "precision", onto=onto)
    classes = confidence.classes if isinstance(confidence, Confidence) else {}
    for name in lowest({name: curves.pr.ap for name, curves in classes.items()}):
        draw_pr(axes, classes[name].pr, literal(name), linewidth=1)
    draw_pr(axes, confidence.pr, "confidence.pr.ap", color=ink(), linewidth=2)
    draw_point(axes, confidence.best.recall, confidence.best.precision, best)
    legend_below(plot, 3, onto)
    return plot


def _plot_froc(confidence: ScoreCurves, settings: Settings, onto: Axes | None) -> Figure:
    at, best = _at(settings), _best(confidence, settings)
    plot, axes = new_plot(f"FROC: what does more recall cost, at {at}?", "false alarms an image", "recall", onto=onto)
    froc = confidence.froc
    most = froc.fppi[-1] or 1
    shows = visible(froc.fppi / most, froc.recall)
    axes.plot(froc.fppi[shows], froc.recall[shows], color=BLUE, linewidth=2, label="confidence.froc")
    axes.set_xlim(np.array([-0.01, 1.02]) * most)
    draw_point(axes, confidence.best.fppi, confidence.best.recall, best)
    legend_below(plot, 2, onto)
    return plot


def _plot_miss_rate(confidence: ScoreCurves, settings: Settings, onto: Axes | None) -> Figure:
    title = f"Miss rate at few false alarms, at {_at(settings)}"
    plot, axes = new_plot(title, "false alarms an image", "miss rate: 1 − recall", onto=onto)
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
    legend_below(plot, 2, onto)
    return plot


def _plot_afroc(confidence: ScoreCurves, settings: Settings, onto: Axes | None) -> Figure:
    texts = f"AFROC, at {_at(settings)}", "share of the images without an object that have an alarm", "recall"
    needs = "objects, and images without any"
    return roc_plot(texts, confidence.afroc, "confidence.afroc.auc", needs=needs, with_chance=False, onto=onto)


OVER_THE_SCORE = {"pr": _plot_pr, "froc": _plot_froc, "miss_rate": _plot_miss_rate, "afroc": _plot_afroc}
