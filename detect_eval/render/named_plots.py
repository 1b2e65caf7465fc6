"""One of a detector's plots by its name, on a user's axes or on some that show in a notebook."""

import textwrap
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import rcParams, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from detect_eval.data.cut import AUTO, Cut
from detect_eval.data.table import NO_CLASS
from detect_eval.errors import InputError, examples, option, quote, suggestion
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.metrics.calibration import reliability
from detect_eval.metrics.confidence import CONFIDENCE
from detect_eval.metrics.confusion import CONFUSION
from detect_eval.metrics.cut import AT_THE_CUT, check_cut, settled
from detect_eval.metrics.matrix import Confusion
from detect_eval.metrics.metric import why_unscored
from detect_eval.metrics.presence import PRESENCE, ScoredPresence
from detect_eval.metrics.roc import ROC
from detect_eval.metrics.sweep import SWEEP
from detect_eval.metrics.tracks import TRACKS
from detect_eval.render.axes import GREY, SQUARE, WIDE, literal
from detect_eval.render.classifier_plots import plot_confusion
from detect_eval.render.detector_curves import with_few_classes
from detect_eval.render.plots import OVER_THE_SCORE, plot_hota, plot_presence, plot_reliability, plot_roc, plot_sweep

_AT_A_CUT, _NEED_SCORES = ("sweep", "roc", "confusion"), (*OVER_THE_SCORE, "presence", "reliability")
_SQUARES = ("roc", "afroc", "presence", "reliability", "confusion")
_HOTA = "hota"
_LETTER = 0.5  # its mean width, as a share of the font's size


class _ShownFigure(Figure):
    """A notebook shows only the figures of pyplot, which would keep them all."""

    def _repr_png_(self) -> bytes:
        self.savefig(file := BytesIO(), format="png")
        return file.getvalue()


class _ShownAxes(Axes):
    def _repr_png_(self) -> bytes:
        return _ShownFigure._repr_png_(self.figure)  # type: ignore[arg-type]


def draw_plot(run: Evaluation, kind: str | None, axes: Axes | None, label: object, cut: Any) -> Axes:
    """All that can be refused is, before the user's axes are touched."""
    kind = ("sweep" if why_unscored(run) else "pr") if kind is None else kind
    if kind not in (kinds := (*_NEED_SCORES, *_AT_A_CUT, _HOTA)):
        raise InputError(f"There is no plot {quote(kind)}. They are {', '.join(kinds)}.{suggestion(str(kind), kinds)}")
    if not isinstance(axes, Axes | None):
        raise InputError(f"ax is {quote(axes)}. Give Matplotlib's axes, and a class as {option('label', 'NAME')}.")
    name = None if label is None else _checked_class(run, str(label))
    if kind in _AT_A_CUT and (why := run.plan.shapes.why_by_text):
        raise InputError(f"The plot {kind} needs shapes, and {why}.")
    counted = _at_the_cut(run, kind, cut)
    if kind == _HOTA:
        draw = _over_alpha(run, name)
    else:
        draw = _over_the_score(run, kind, name) if kind in _NEED_SCORES else _over_the_counts(counted, kind, name)
    axes = _new_axes(SQUARE if kind in _SQUARES else WIDE) if axes is None else axes
    earlier, limits = len(axes.lines), axes.get_xlim()
    draw(axes)
    if earlier:
        axes.set_xlim(right=max(limits[1], axes.get_xlim()[1]))
        _set_apart(axes, earlier)
    of_class = "" if name is None else f"{literal(name)}: "
    for line in (line for line in axes.lines[earlier:] if line.get_color() != GREY):
        line.set_label(f"{of_class}{line.get_label()}")
    if axes.get_legend():
        axes.legend(loc="best", fontsize=_unless_set("legend.fontsize", "small"))
    title = axes.get_title(rcParams["axes.titlelocation"])
    title += ", at the cut" * (kind == "confusion" and counted is not run)  # the others say so themselves
    _fit_texts(axes, title if earlier else of_class + title)
    return axes


def _checked_class(run: Evaluation, name: str) -> str:
    classes = run.plan.classes
    if not classes.names:
        raise InputError(f"{option('label')} names a class, and classes are ignored ({classes.why_ignored}). Drop it.")
    truth, predictions = run.paired.truth, run.paired.predictions
    present = [classes.names[label] for label in np.union1d(truth.label[~truth.is_region], predictions.label)]
    if name not in present:
        raise InputError(
            f"No object and no prediction has the class {quote(name)}. They have {examples(present, most=10)}."
            f"{suggestion(name, present)}"
        )
    return name


def _at_the_cut(run: Evaluation, kind: str, cut: Any) -> Evaluation:
    if isinstance(cut, str) and cut == AUTO:
        return run.shown if kind in _AT_A_CUT else run
    chosen = Cut.of(cut)
    if kind not in _AT_A_CUT and cut is not None:
        why = "takes every prediction" if kind == _HOTA else "runs over every score"
        raise InputError(f"The plot {kind} {why}, so {option('cut')} can have no effect. Drop it.")
    check_cut(run, chosen)
    return run.above(settled(run, chosen))


def _of_class(run: Evaluation, name: str | None) -> Evaluation:
    if name is None:
        return run
    paired, label = run.matcher.paired, run.plan.classes.names.index(name)
    objects = np.flatnonzero(np.isin(paired.truth.label, (label, NO_CLASS)))
    return run.on(paired.take(objects, np.flatnonzero(paired.predictions.label == label)))


def _over_the_score(run: Evaluation, kind: str, name: str | None) -> Callable[[Axes], object]:
    if reason := why_unscored(run):
        raise InputError(f"The plot {kind} needs scores, and {reason}. These need none: {', '.join(_AT_A_CUT)}.")
    if kind in OVER_THE_SCORE:
        confidence = CONFIDENCE.of(run)
        curves = with_few_classes(confidence) if name is None else confidence.classes[name]
        return partial(OVER_THE_SCORE[kind], curves, replace(run.plan.settings, geometry=run.plan.geometry))
    if kind == "reliability":
        return partial(plot_reliability, reliability(run, None if name is None else run.plan.classes.names.index(name)))
    presence = PRESENCE.of(_of_class(run, name))
    if not isinstance(presence, ScoredPresence):
        raise InputError(f"The plot {kind} needs predictions, and there are none.")
    return partial(plot_presence, presence.roc)


def _over_alpha(run: Evaluation, name: str | None) -> Callable[[Axes], object]:
    tracks = TRACKS.of(run)
    if name is not None and name not in tracks.classes:
        raise InputError(f"No track has the class {quote(name)}. They have {examples(list(tracks.classes), most=10)}.")
    curve = (tracks if name is None else tracks.classes[name]).curve
    return partial(plot_hota, curve, replace(run.plan.settings, geometry=run.plan.geometry))


def _over_the_counts(run: Evaluation, kind: str, name: str | None) -> Callable[[Axes], object]:
    settings, prefix = run.plan.settings, "" if run.uncut is run else AT_THE_CUT
    if kind == "sweep":
        return partial(plot_sweep, SWEEP.of(_of_class(run, name)), settings, prefix)
    if kind == "roc":
        return partial(plot_roc, ROC.of(_of_class(run, name)), None, settings, prefix)
    confusion = CONFUSION.of(run)
    return partial(plot_confusion, confusion if name is None else _against_the_rest(confusion, name))


def _against_the_rest(confusion: Confusion, name: str) -> Confusion:
    """The class, all others as one, and the background."""
    *classes, background = confusion.classes
    joined = np.eye(3, dtype=np.int64)[[*(int(own != name) for own in classes), 2]]
    return Confusion([name, "other classes", background], (joined.T @ np.array(confusion.matrix) @ joined).tolist())


def _unless_set(key: Any, ours: Any) -> Any:
    return ours if rcParams[key] == rcParamsDefault[key] else rcParams[key]


def _new_axes(inches: tuple[float, float]) -> Axes:
    figure = _ShownFigure(_unless_set("figure.figsize", inches), layout="constrained")
    return figure.add_subplot(axes_class=_ShownAxes)


def _set_apart(axes: Axes, earlier: int) -> None:
    """A further run or class on the same axes gets the next colour of the user's cycle. Grey lines are guides."""
    taken = {str(line.get_color()) for line in axes.lines[:earlier]}
    colour = next(f"C{place}" for place in range(2, earlier + 3) if f"C{place}" not in taken)
    for line in axes.lines[earlier:]:
        if line.get_color() != GREY:
            line.set_color(colour)
        elif line.get_label() in [other.get_label() for other in axes.lines[:earlier]]:
            line.remove()


def _fit_texts(axes: Axes, title: str) -> None:
    """The user's axes may be small."""
    width, height = np.array(axes.bbox.size) * 72 / axes.figure.dpi
    texts = axes.set_title(title), axes.xaxis.label, axes.yaxis.label
    for text, room in zip(texts, (width, width, height), strict=True):
        text.set_text(textwrap.fill(text.get_text(), max(int(room / (_LETTER * float(text.get_fontsize()))), 20)))
