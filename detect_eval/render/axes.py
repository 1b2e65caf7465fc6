"""What the plots share. They use no global state of Matplotlib, and need no display."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import cast

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy
from PIL import Image

from detect_eval.arrays import Bools, Floats
from detect_eval.metrics.pr import PrecisionRecall
from detect_eval.metrics.roc_curve import Roc
from detect_eval.metrics.section import Section
from detect_eval.text import figure, shortened

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#777777"
WIDE, SQUARE = (7.2, 5.2), (6.2, 6.6)
MOST_CLASSES = 9
SHARES = (-0.01, 1.01)
_RATIO_STYLES = {"precision": (BLUE, "--"), "recall": (ORANGE, "-."), "f1": (None, "-")}
# In inches, for text of 10 points: the left, bottom, right and top margins, and how far off the labels stand.
_MARGINS, _X_LABEL_AT, _Y_LABEL_AT = (0.56, 0.5, 0.1, 0.26), 0.29, 0.37
_LINE_HEIGHT, _PADDING = 0.125, 0.06
_CELLS = 8000  # along an axis, so about ten to a pixel


def new_plot(
    title: str,
    x_label: str,
    y_label: str,
    inches: tuple[float, float] = WIDE,
    *,
    has_own_ticks: bool = False,
    onto: Axes | None = None,
) -> tuple[Figure, Axes]:
    """Both axes run from 0 to 1. Fitting the margins takes longer than drawing, so only other ticks get that.

    ``onto`` is a user's axes, whose figure and style stay as they are.
    """
    if onto is not None:
        onto.set(
            title=title, xlabel=x_label, ylabel=y_label, **({} if onto.lines else {"xlim": SHARES, "ylim": SHARES})
        )
        return cast("Figure", onto.figure), onto
    plot = Figure(figsize=inches, dpi=130, layout="constrained" if has_own_ticks else None)
    axes = plot.add_subplot(xlim=SHARES, ylim=SHARES, xlabel=x_label, ylabel=y_label)
    axes.set_title(title, y=1)
    axes.grid(alpha=0.25)
    if not has_own_ticks:
        plot.set_layout_engine("none")  # whatever the user's settings say
        scale = rcParams["font.size"] / 10
        (left, bottom, right, top), (width, height) = _MARGINS, np.divide(inches, scale)
        plot.subplots_adjust(left / width, bottom / height, 1 - right / width, 1 - top / height)
        axes.xaxis.set_label_coords(0.5, 0, offset_copy(axes.transAxes, plot, y=-_X_LABEL_AT * scale))
        axes.yaxis.set_label_coords(0, 0.5, offset_copy(axes.transAxes, plot, x=-_Y_LABEL_AT * scale))
    return plot, axes


def literal(text: str, longest: int = 24) -> str:
    """A user's text, which Matplotlib must not take for a formula, nor leave out of a legend."""
    text = shortened(text, longest).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def ink() -> str:
    """Black, unless the user's style is dark."""
    return str(to_hex(rcParams["text.color"]))


def legend_below(plot: Figure, columns: int, onto: Axes | None = None) -> None:
    """On a user's axes it goes inside."""
    if onto is not None:
        onto.legend(loc="best")
        return
    legend = plot.legend(loc="outside lower center", ncols=columns, frameon=False, fontsize=9)
    _make_room_below(plot, math.ceil(len(legend.texts) / columns) * 1.5 + 0.3)


def note_below(plot: Figure, text: str) -> None:
    plot.supxlabel(text, fontsize=9)
    _make_room_below(plot, 1.2)


def _make_room_below(plot: Figure, lines: float) -> None:
    if not plot.get_constrained_layout():
        plot.subplots_adjust(bottom=plot.subplotpars.bottom + (_PADDING + lines * _LINE_HEIGHT) / plot.get_figheight())


def visible(*shares: Floats) -> Bools:
    """The points of a curve that show: of a stretch that stays in one speck of the plot, the first and the last.

    Each coordinate is given as a share of its axis.
    """
    shows = np.zeros(len(shares[0]), bool)
    shows[:1] = shows[-1:] = True
    for share in shares:
        cells = np.floor(share * _CELLS)
        moves = cells[1:] != cells[:-1]
        shows[1:] |= moves
        shows[:-1] |= moves
    return shows


def draw_sweep(
    axes: Axes, thresholds: Floats, sweep: Section, *, strict: bool, label: Callable[[str], str] = str
) -> None:
    """Precision, recall and F1 as steps. A value holds up to its threshold, or if ``strict``, from it on."""
    where = "steps-post" if strict else "steps-pre"
    finite = thresholds[np.isfinite(thresholds)]
    span = (np.ptp(finite) if len(finite) else 0) or 1
    for name, (colour, line) in _RATIO_STYLES.items():
        shows = visible(thresholds / span, values := getattr(sweep, name))
        axes.plot(thresholds[shows], values[shows], line, drawstyle=where, color=colour or ink(), label=label(name))


def roc_plot(
    texts: tuple[str, str, str],
    roc: Roc,
    name: str,
    points: Iterable[tuple[float, float, str, str]] = (),
    *,
    needs: str = "both positives and negatives",
    with_chance: bool = True,
    onto: Axes | None = None,
) -> Figure:
    """``texts`` are the title and the axes' labels, and ``points`` the arguments of ``draw_point``."""
    plot, axes = new_plot(*texts, SQUARE, onto=onto)
    if with_chance:
        draw_chance(axes)
    shows = visible(roc.fpr, roc.tpr)
    axes.plot(roc.fpr[shows], roc.tpr[shows], color=BLUE, linewidth=2, label=f"{name} {figure(roc.auc)}")
    if math.isnan(roc.auc):
        axes.text(0.5, 0.6, f"undefined: it needs {needs}", ha="center")
    for point in points:
        draw_point(axes, *point)
    axes.legend(loc="lower right")
    return plot


def draw_chance(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], ":", color=GREY, label="luck alone, 0.5")


def draw_pr(axes: Axes, pr: PrecisionRecall, name: str, **style: str | float) -> None:
    """As the steps whose area is ``ap``."""
    precision = np.append(pr.precision[:1], pr.precision)
    recall = np.append(0, pr.recall)[: len(precision)]
    shows, label = visible(recall, precision), f"{name} {figure(pr.ap)}"
    axes.plot(recall[shows], precision[shows], drawstyle="steps-pre", label=label, **style)  # type: ignore[arg-type]


def lowest(areas: Mapping[str, float]) -> list[str]:
    """The classes worth a line of their own."""
    return sorted((name for name, area in areas.items() if not np.isnan(area)), key=areas.__getitem__)[:MOST_CLASSES]


def draw_point(axes: Axes, x: float, y: float, label: str, marker: str = "o") -> None:
    if not math.isnan(x + y):
        axes.plot(x, y, marker, color=ORANGE if marker == "o" else "black", label=label, clip_on=False)


def as_picture(plot: Figure) -> Image.Image:
    canvas = FigureCanvasAgg(plot)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a user's names may be in any script
        canvas.draw()  # type: ignore[no-untyped-call]
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]
