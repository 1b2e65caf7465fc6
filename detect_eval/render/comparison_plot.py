"""Runs as points: of recall against false alarms, which is the ROC of a detector without scores, or against time."""

import math
from itertools import cycle, product

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from detect_eval.analysis.trade_off import are_far_apart
from detect_eval.metrics.cut import AT_THE_CUT
from detect_eval.render.axes import BLUE, GREY, ORANGE, legend_below, literal, new_plot
from detect_eval.text import Report

_COLOURS = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "black")
_STYLES = tuple(product("osD^", _COLOURS))
# Beyond this, a spray of false alarms would squeeze the other runs against the axis.
_WIDEST_LINEAR = 100


def plot_runs(report: Report) -> Figure:
    rows = math.ceil((len(report["ranking"]) + 1) / 2)
    title, inches = "Recall against false alarms, with 95% intervals", (7.2, 4.8 + rows / 5)
    plot, axes = new_plot(title, "false alarms (fp)", "recall", inches, has_own_ticks=True)
    figures = [(name, report["intervals"][name]) for name in report["ranking"]]
    prefix = AT_THE_CUT * (f"{AT_THE_CUT}fp" in figures[0][1])
    runs = [(name, own[f"{prefix}fp"], own[f"{prefix}recall"]) for name, own in figures]
    axes.set_ylabel("recall" + ", at each run's cut" * bool(prefix))
    drawn = [(name, fp, recall) for name, fp, recall in runs if recall["value"] is not None]
    if not drawn:
        axes.text(0.5, 0.6, "undefined: the truth has no objects", ha="center")
        return plot

    most = max(fp["high"] or fp["value"] for _, fp, _ in drawn) or 1
    is_wide = most > _WIDEST_LINEAR and min(fp["value"] for _, fp, _ in drawn) < most / 20
    if is_wide:
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.set_xlabel("false alarms (fp), on a logarithmic scale")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set_xlim((-0.1, most * 1.5) if is_wide else (-0.02 * most, most * 1.05))
    axes.set_ylim(max(min(recall["low"] or 0 for _, _, recall in drawn) - 0.05, -0.01), 1.01)

    styles = cycle(_STYLES)
    for rank, ((name, fp, recall), (marker, colour)) in enumerate(zip(drawn, styles, strict=False), start=1):
        x, y = fp["value"], recall["value"]
        if recall["low"] is not None:
            bars = [fp["low"], fp["high"], math.nan, x, x], [y, y, math.nan, recall["low"], recall["high"]]
            axes.plot(*bars, color=colour, alpha=0.35)
        axes.plot(x, y, marker, color=colour, label=literal(f"{rank}. {name}", 44), zorder=3, clip_on=False)
        axes.annotate(str(rank), (x, y), (5, 5), textcoords="offset points", color=colour, weight="bold")

    best: list[tuple[float, float]] = []
    for x, y in sorted(((fp["value"], recall["value"]) for _, fp, recall in drawn), key=lambda at: (at[0], -at[1])):
        if not best or y > best[-1][1]:
            best.append((x, y))
    if len(best) > 1:
        label = "the best recall within so many false alarms"
        axes.plot(*zip(*best, strict=True), ":", drawstyle="steps-post", color=GREY, label=label)
    legend_below(plot, 2)
    return plot


def plot_trade_off(report: Report) -> Figure:
    """Each run has the number and the look that it has in ``plot_runs``."""
    trade_off, inches = report["trade_off"], (7.2, 4.8 + (len(report["ranking"]) + 1) / 5)
    runs, x_label = trade_off["runs"], f"{trade_off['time']}, the time an image"
    plot, axes = new_plot(
        "Quality against time", x_label, literal(trade_off["quality"], 60), inches, has_own_ticks=True
    )
    for rank, (name, (marker, colour)) in enumerate(zip(report["ranking"], cycle(_STYLES)), start=1):
        if name in runs and runs[name]["quality"] is not None:
            at, fill = (runs[name]["time"], runs[name]["quality"]), "none" if runs[name]["beaten_by"] else "full"
            axes.plot(*at, marker, color=colour, fillstyle=fill, ms=8, label=literal(f"{rank}. {name}", 90), zorder=3)
            axes.annotate(str(rank), at, (6, 6), textcoords="offset points", color=colour, weight="bold")
    best = [(runs[name]["time"], runs[name]["quality"]) for name in trade_off["unbeaten"]]
    best = [at for at in best if at[1] is not None]
    if not best:
        axes.text(0.5, 0.6, "undefined for every run", ha="center")
        return plot
    times = [own["time"] for own in runs.values()]
    label = "the best within so much time; a filled run is unbeaten"
    axes.plot(*zip(*best, (max(times), best[-1][1]), strict=True), ":", drawstyle="steps-post", color=GREY, label=label)
    if are_far_apart(times):
        axes.set_xscale("log")
        axes.set_xlabel(f"{x_label}, on a logarithmic scale")
        axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    axes.margins(0.1)
    axes.autoscale()
    if not are_far_apart(times):
        axes.set_xlim(0, 1.1 * max(times) or 1)
    legend_below(plot, 1)
    return plot
