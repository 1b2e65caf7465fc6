"""The report's curves, as SVG paths in a unit square of 1,000."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from detect_eval.render.at_the_cut import whole_name
from detect_eval.render.tables import RATIOS
from detect_eval.text import Report, shown

Values = Sequence[float | None]


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    lines: Mapping[str, str]  # each one's path, by its legend
    x_limit: float = 1.0
    shows_luck: bool = False
    follows_tau: bool = False


def charts(report: Report) -> list[Chart]:
    found = []
    if sweep := report.get("sweep"):
        lines = {f"{name}, area {shown(sweep[f'{name}_auc'])}": _sweep(report, name) for name in RATIOS}
        found.append(Chart("At every IoU threshold", "IoU threshold τ", "figure at τ", lines, follows_tau=True))
    if (roc := report.get("roc")) and roc["auc"] is not None:
        label = report["settings"]["roc_label"]
        texts = ("How far ahead of luck?", "FPR: the F1 that luck would earn", "TPR: the F1")
        texts = texts if label is None else (f"Does a tighter fit mean “{label}”?", "FPR", "TPR")
        found.append(
            Chart(
                *texts,
                {f"{whole_name('roc.auc', report)} {shown(roc['auc'])}": _path(roc["fpr"], roc["tpr"])},
                shows_luck=True,
            )
        )
    if (confidence := report.get("confidence")) and confidence["pr"]["recall"]:
        pr, froc = confidence["pr"], confidence["froc"]
        steps = _path([0, *pr["recall"]], [pr["precision"][0], *pr["precision"]], "back")
        found.append(Chart("As the score falls", "recall", "precision", {f"confidence.pr.ap {shown(pr['ap'])}": steps}))
        most = float(f"{(froc['fppi'][-1] or 1) * 1.05:.2g}")
        line = _path([rate / most for rate in froc["fppi"]], froc["recall"])
        lines = {f"confidence.lamr {shown(confidence['lamr'])}": line}
        found.append(Chart("What does more recall cost?", "false alarms an image", "recall", lines, most))
    return found


def runs_charts(reports: Mapping[str, Report]) -> list[Chart]:
    lines = {name: _sweep(report, "f1") for name, report in reports.items() if "sweep" in report}
    return [Chart("F1 of each run", "IoU threshold τ", "F1 at τ", lines)] if lines else []


def _sweep(report: Report, name: str) -> str:
    return _path(report["sweep"]["tau"], report["sweep"][name], "on" if report["settings"]["strict"] else "back")


def _path(xs: Values, ys: Values, holds: str = "") -> str:
    """A value may hold "back" to the point before it, or "on" to the next. Undefined points leave a gap."""
    commands, last = [], None
    for x, y in zip(xs, ys, strict=True):
        point = None if x is None or y is None else (round(1000 * x), round(1000 - 1000 * y))
        if point is not None and point != last:
            line = {"": "L{0} {1}", "back": "V{1}H{0}", "on": "H{0}V{1}"}[holds]
            commands.append(("M{0} {1}" if last is None else line).format(*point))
        last = point
    return "".join(commands)
