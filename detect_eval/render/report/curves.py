"""The report's curves, of all classes and of each, as SVG paths in a square of 1,000."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from detect_eval.analysis.trade_off import TradeOff, are_far_apart
from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.cut import NONE, Cut
from detect_eval.metrics.calibration import reliability
from detect_eval.metrics.confidence import CONFIDENCE, ScoreCurves
from detect_eval.metrics.curve import ratio
from detect_eval.metrics.metric import nested
from detect_eval.metrics.sweep import SWEEP, Sweep, sweep_of
from detect_eval.render.at_the_cut import whole_name
from detect_eval.render.report.run import Run
from detect_eval.render.tables import RATIOS
from detect_eval.text import Report, score_text, shown

_MOST_POINTS, _LEAST_POINTS, _POINTS_OF_ALL_CLASSES, _MOST_LOOKED_AT = 600, 24, 8000, 2000
_TICKS = np.linspace(0, 1, 5)
_TO_ONE = ("0", "0.25", "0.5", "0.75", "1")


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    x_label: str
    y_label: str
    lines: Sequence[tuple[str, str]]  # each one's legend and path
    ticks: Sequence[str] = _TO_ONE
    marks: Sequence[str] = ()  # for each stop of the score's slider
    best: tuple[str, str] = ("", "")  # the legend and the mark of the best score


@dataclass(frozen=True)
class Scatter:
    """The runs by quality and time."""

    x_label: str
    y_label: str
    x_ticks: Sequence[str]
    y_ticks: Sequence[str]
    points: Sequence[tuple[int, str, int, int, bool]]  # each one's number, name, place, and whether it is unbeaten
    front: str  # the path through the unbeaten


class Curves:
    def __init__(self, run: Run, cuts: Sequence[Cut]) -> None:
        """``cuts`` are the stops of the score's slider."""
        self._run, self._cuts, scores = run, cuts, run.shown.uncut.paired.predictions.score
        self._confidence = CONFIDENCE.of(run.shown.uncut) if "confidence" in run.report and len(scores) else None
        self._range = _range(scores) if self._confidence else (0.0, 1.0)

    def of_all(self) -> list[Chart]:
        found = [self._over_tau(SWEEP.of(self._run.shown), _MOST_POINTS)] if "sweep" in self._run.report else []
        found += self._over_scores(self._confidence, None, _MOST_POINTS) if self._confidence else ()
        return [*found, *self._roc(), *self._reliability(None)]

    def of_classes(self, names: Sequence[str], runs: int) -> Iterator[list[Chart]]:
        """The more classes and runs a page has, the fewer points each curve gets."""
        shown, labels = self._run.shown, self._run.labels
        most = min(max(_POINTS_OF_ALL_CLASSES // (len(names) * runs + 1), _LEAST_POINTS), _MOST_POINTS)
        side, truth = nested(shown).predictions, shown.paired.truth
        members = ragged.groups(side.label, max(len(labels), 1))
        objects = np.bincount(truth.label[~truth.is_region], minlength=len(labels))
        for name in names:
            rows, found = members[labels[name]], []
            if "sweep" in self._run.report:
                totals = len(rows), objects.item(labels[name])
                sweep = sweep_of(side.iou[rows], side.cover[rows], *totals, strict=shown.plan.settings.strict)
                found.append(self._over_tau(sweep, most))
            if self._confidence and name in self._confidence.classes:
                found += self._over_scores(self._confidence.classes[name], name, most)
            yield [*found, *self._reliability(labels[name])]

    def _over_tau(self, sweep: Sweep, most: int) -> Chart:
        lines = [
            (f"{name}, area {shown(getattr(sweep, f'{name}_auc'))}", _swept(self._run, sweep, name, most))
            for name in RATIOS
        ]
        measure = self._run.shown.similarity.short
        return Chart("sweep", f"At every {measure} threshold", f"{measure} threshold τ", "figure at τ", lines)

    def _roc(self) -> list[Chart]:
        report = self._run.report
        if not (roc := report.get("roc")) or roc["auc"] is None:
            return []
        label = report["settings"]["roc_label"]
        texts = ("How far ahead of luck?", "FPR: the F1 that luck would earn", "TPR: the F1")
        texts = texts if label is None else (f"Does a tighter fit mean “{label}”?", "FPR", "TPR")
        line = f"{whole_name('roc.auc', report)} {shown(roc['auc'])}", _path(roc["fpr"], roc["tpr"], _MOST_POINTS)
        return [Chart("roc", *texts, [line])]

    def _reliability(self, label: int | None) -> list[Chart]:
        if "calibration" not in self._run.report:
            return []
        own = reliability(self._run.shown.uncut, label)
        bins, used = own.bins, np.flatnonzero(own.bins.count)
        if not len(used):
            return []
        points = "".join(f"M{place}m0-12l12 12-12 12-12-12z" for place in _places_at(bins.score, bins.precision, used))
        shares = np.append(bins.count, bins.count[-1]) / bins.count.sum()
        lines = [
            (f"calibration.ece {shown(own.ece)}", _path(bins.score[used], bins.precision[used], _MOST_POINTS) + points),
            ("share of the predictions", _path(np.append(bins.low, 1), shares, _MOST_POINTS, "on")),
        ]
        return [Chart("reliability", "Right as often as scored?", "score", "share that is right", lines)]

    def _over_scores(self, curves: ScoreCurves, of_class: str | None, most: int) -> list[Chart]:
        pr, froc, best, (low, high) = curves.pr, curves.froc, curves.best, self._range
        if not len(pr.threshold):
            return []
        cuts = np.array([*(_score_of(cut, of_class) for cut in self._cuts), best.score])
        # The last point that each lets through, or -1.
        points = np.where(np.isnan(cuts), -1, len(pr.threshold) - 1 - pr.threshold[::-1].searchsorted(cuts))
        legend = "" if math.isnan(best.score) else f"best {self._run.shown.plan.settings.goal.best}"
        legend += f", at score {score_text(best.score)}" * bool(legend)

        def marked(x: Floats, y: Floats) -> tuple[list[str], tuple[str, str]]:
            *stops, top = _places_at(x, y, points)
            return [f"M{place}h0" * bool(place) for place in stops], (legend, _diamond(top))

        def across(scores: Floats) -> Floats:
            return np.clip((scores / 2 - low / 2) / (high / 2 - low / 2), 0, 1)  # halves, which cannot overflow

        x, f1 = across(pr.threshold), ratio(2 * pr.precision * pr.recall, pr.precision + pr.recall)
        figures = {"precision": pr.precision, "recall": pr.recall, "f1": np.where(pr.precision == 0, 0, f1)}
        farthest = 4 * _round_above(froc.fppi[-1] / 4 or 0.25)
        fppi, recall = froc.fppi / farthest, np.append(0, pr.recall)
        falling = _path(recall, np.append(pr.precision[0], pr.precision), most, "back")
        return [
            Chart(
                "score",
                "At every score",
                "least score",
                "figure from that score",
                [(name, _path(x, values, most, "on")) for name, values in figures.items()],
                _ticks(low, high),
                ["" if math.isnan(at) else f"M{1000 * at:.0f} 0V1000" for at in across(cuts[:-1]).tolist()],
                marked(x, figures["f1"])[1],
            ),
            Chart(
                "pr",
                "As the score falls",
                "recall",
                "precision",
                [(f"confidence.pr.ap {shown(pr.ap)}", falling)],
                _TO_ONE,
                *marked(pr.recall, pr.precision),
            ),
            Chart(
                "froc",
                "What does recall cost?",
                "false alarms an image",
                "recall",
                [(f"confidence.lamr {shown(curves.lamr)}", _path(fppi, froc.recall, most))],
                _ticks(0, farthest),
                *marked(fppi[1:], froc.recall[1:]),
            ),
        ]


def runs_charts(runs: Mapping[str, Run]) -> list[Chart]:
    swept = {name: run for name, run in runs.items() if "sweep" in run.report}
    lines = [(name, _swept(run, SWEEP.of(run.shown), "f1", _MOST_POINTS)) for name, run in swept.items()]
    measures = " or ".join(dict.fromkeys(run.shown.similarity.short for run in swept.values()))
    return [Chart("runs", "F1 of each run", f"{measures} threshold τ", "F1 at τ", lines)] if lines else []


def hota_chart(tracks: Report, measure: str) -> Chart:
    curve = tracks["curve"]
    lines = [
        (f"{name} {shown(tracks[name])}", _path(curve["alpha"], curve[name], _MOST_POINTS))
        for name in curve
        if name != "alpha"
    ]
    return Chart("hota", f"HOTA at every {measure} threshold", f"{measure} threshold alpha", "figure at alpha", lines)


def trade_off_chart(trade_off: TradeOff, ranking: Sequence[str]) -> Scatter | None:
    runs = {name: own for name, own in trade_off.runs.items() if math.isfinite(own.quality)}
    if not runs:
        return None
    times, quality = np.array([(own.time, own.quality) for own in runs.values()]).T
    x_label, step = trade_off.time, _round_above(np.ptp(quality) / 3 or abs(quality[0]) / 4 or 0.25)
    low = step * math.floor(quality.min() / step)
    low = min(low, max(1 - 4 * step, 0)) if quality.max() <= 1 else low  # a share ends at 1
    high = low + 4 * step
    if are_far_apart(times.tolist()):
        first = math.floor(math.log10(times.min()))
        span = 2 * math.ceil((math.log10(times.max()) - first) / 2)  # so that a tick is a power of 10, or 3 times one
        x, x_ticks = (np.log10(times) - first) / span, [f"{float(f'{10**at:.1g}'):g}" for at in first + span * _TICKS]
        x_label += " (log scale)"
    else:
        slowest = 4 * _round_above(times.max() / 4 or 0.25)
        x, x_ticks = times / slowest, _ticks(0, slowest)
    spots = np.rint(1000 * np.column_stack([x, 1 - (quality - low) / (high - low)])).astype(int).tolist()
    places = dict(zip(runs, spots, strict=True))
    points = [(ranking.index(name) + 1, name, x, y, not runs[name].beaten_by) for name, (x, y) in places.items()]
    (left, top), *others = (places[name] for name in trade_off.unbeaten if name in places)
    front = f"M{left} {top}" + "".join(f"H{x}V{y}" for x, y in others) + "H1000"
    return Scatter(
        x_label, trade_off.quality, x_ticks, [f"{at:g}" for at in np.linspace(low, high, 5).round(12)], points, front
    )


def _swept(run: Run, sweep: Sweep, name: str, most: int) -> str:
    return _path(sweep.tau, getattr(sweep, name), most, "on" if run.shown.plan.settings.strict else "back")


def _score_of(cut: Cut, of_class: str | None) -> float:
    """All classes together have none where each has its own."""
    score = math.nan if cut.named and of_class is None else dict(cut.named).get(of_class or "", cut.score)
    return -math.inf if score == NONE else float(score)


def _range(scores: Floats) -> tuple[float, float]:
    """Round numbers that hold the scores."""
    low, high = float(scores.min()), float(scores.max())
    if low >= 0 and high <= 1 and not 0 < high - low < 0.3:
        return 0.0, 1.0
    unit = 10 ** math.floor(math.log10(high / 2 - low / 2 or abs(low)))
    return math.floor(low / unit) * unit, max(math.ceil(high / unit), math.floor(low / unit) + 1) * unit


def _round_above(value: float) -> float:
    unit: float = 10 ** math.floor(math.log10(value))
    return math.ceil(value / unit) * unit


def _ticks(low: float, high: float) -> list[str]:
    """With as many digits as tell them apart."""
    values = (low * (1 - _TICKS) + high * _TICKS).tolist()
    spellings = [[f"{value:.{digits}g}" for value in values] for digits in range(3, 18)]
    return next((texts for texts in spellings if len(set(texts)) == len(texts)), spellings[0])


def _places_at(x: Floats, y: Floats, points: Ints) -> list[str]:
    """The point -1 has none, nor has one that is undefined."""
    pairs = zip(np.where(points < 0, np.nan, x[points]).tolist(), y[points].tolist(), strict=True)
    return ["" if math.isnan(x + y) else f"{1000 * x:.0f} {1000 - 1000 * y:.0f}" for x, y in pairs]


def _diamond(place: str) -> str:
    return f"M{place}m0-38l38 38-38 38-38-38z" * bool(place)


def _path(xs: ArrayLike, ys: ArrayLike, most: int, holds: str = "") -> str:
    """A value may hold "back" to the point before it, or "on" to the next. Undefined points leave a gap."""
    x, y = np.asarray(xs, np.float64), np.asarray(ys, np.float64)
    if len(x) > _MOST_LOOKED_AT:  # a curve over the score moves most at its start
        rows = np.rint((len(x) - 1) * np.linspace(0, 1, _MOST_LOOKED_AT) ** 2).astype(np.int64)
        x, y = x[rows], y[rows]
    points = np.rint(1000 * np.column_stack([x, 1 - y]))
    is_defined = ~np.isnan(points).any(axis=1)
    ends = np.flatnonzero(np.diff(is_defined, prepend=False, append=False)).reshape(-1, 2)
    return "".join(_stretch(points[start:stop].astype(np.int64), most, holds) for start, stop in ends.tolist())


def _stretch(points: Ints, most: int, holds: str) -> str:
    """About so many of the points, evenly along the line, and both ends of each leap."""
    way = np.append(0, np.abs(np.diff(points, axis=0)).sum(axis=1).cumsum())
    strides = np.diff(way // max(way[-1] // most, 1))
    is_kept = np.append(True, strides > 0) | np.append(strides > 1, True)
    (x, y), steps = points[0].tolist(), np.diff(points[is_kept], axis=0)
    step = {"": "l%d %d", "back": "v%dh%d", "on": "h%dv%d"}[holds]
    return f"M{x} {y}" + (step * len(steps)) % tuple(steps[:, :: -1 if holds == "back" else 1].ravel().tolist())
