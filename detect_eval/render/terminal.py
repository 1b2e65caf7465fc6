"""The summary that fits one screen. It reads the result's JSON form, so the two cannot disagree."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from detect_eval.errors import counted
from detect_eval.metrics.counts import Counts
from detect_eval.render.text import figure, printable, shortened, threshold

TAUS = (0.1, 0.25, 0.5, 0.75, 0.9)
WORST_IMAGES = 5
_MOST_CLASSES = 6
_LONGEST_NAME = 30
_RATIOS = ("precision", "recall", "f1")


@dataclass(frozen=True)
class Summary:
    report: Mapping[str, Any]  # what ``Result.to_dict`` gives
    sources: tuple[str, str]
    why_classes_are_ignored: str | None
    over_tau: Mapping[float, Counts]
    worst_images: Sequence[tuple[str, int, int, int]]  # name, tp, fp, fn
    compiled: bool


def warning_lines(warnings: Iterable[str]) -> list[Text]:
    """Not wrapped, so that a name can be searched for and copied."""
    return [Text.assemble(("Warning: ", "bold yellow"), printable(warning)) for warning in warnings]


def summary_lines(summary: Summary) -> list[Text]:
    report = summary.report
    blocks = [
        warning_lines(report["warnings"]),
        _inputs(summary),
        _counts(report),
        _areas(report),
        _side_by_side(_over_tau(summary), _worst_images(summary)),
    ]
    return [line for block in blocks if block for line in (*block, Text())][:-1]


def _figure(value: float | None) -> str:
    return figure(math.nan if value is None else value)


def _inputs(summary: Summary) -> list[Text]:
    inputs, settings = summary.report["inputs"], summary.report["settings"]
    gt, pred = inputs["gt"], inputs["pred"]
    ignored = f" and {gt['ignored']:,} ignored" if gt["ignored"] else ""
    truth = f"{counted(gt['objects'], 'object')}{ignored} in {counted(inputs['images'], 'image')}"
    predictions = counted(pred["objects"], "prediction")
    if settings["min_score"] is not None:
        predictions += f" with score >= {settings['min_score']:g}"
    elif pred["objects"] and not pred["has_scores"]:
        predictions += ", no scores"
    notes = [f"match by {settings['match']}", "JIT on (compiled)" if summary.compiled else "JIT off (plain Python)"]
    if settings["geometry"] != "auto":
        notes.append(f"{settings['geometry']} geometry")
    lines = [
        f"Truth:       {truth} ({gt['format']}: {printable(summary.sources[0])})",
        f"Predictions: {predictions} ({pred['format']}: {printable(summary.sources[1])})",
        f"Mode:        {', '.join(notes)}",
    ]
    if summary.why_classes_are_ignored:
        lines.append(f"Classes:     ignored ({summary.why_classes_are_ignored})")
    if pred["has_scores"] and settings["min_score"] is None:
        lines.append("Scores:      every prediction counts; --min-score S drops the weak ones")
    return list(map(Text, lines))


def _table(rows: Sequence[Sequence[str]]) -> list[Text]:
    """The first row is the header. The first column is set left, and the others right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for name, *cells in rows:
        padded = [cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True)]
        lines.append(Text("  ".join([name + " " * (widths[0] - cell_len(name)), *padded])))
    lines[0].stylize("underline")
    return lines


def _counts(report: Mapping[str, Any]) -> list[Text]:
    def row(name: str, counts: Mapping[str, Any]) -> list[str]:
        tallies = [f"{counts[key]:,}" if key in counts else "" for key in ("tp", "fp", "fn")]
        return [name, *tallies, *(_figure(counts[key]) for key in (*_RATIOS, "accuracy"))]

    settings, classes = report["settings"], report["classes"]
    heading = f"At {threshold(settings['iou'], strict=settings['strict'])}"
    rows = [[heading, "tp", "fp", "fn", *_RATIOS, "accuracy"], row("all", report)]
    worst = sorted(classes, key=lambda name: -classes[name]["fp"] - classes[name]["fn"])[:_MOST_CLASSES]
    rows += [row(f"  {shortened(name, _LONGEST_NAME - 6)}", classes[name]) for name in worst]
    if len(classes) > 1:
        rows.append(row("macro average", report["macro"]))
    lines = _table(rows)
    lines[1].stylize("bold")
    if len(classes) > len(worst):
        note = f"  (those with most errors, of {len(classes):,} classes; --json has them all)"
        lines.insert(-1, Text(note, "dim"))
    return lines


def _areas(report: Mapping[str, Any]) -> list[Text]:
    roc, label = report["roc"], report["settings"]["roc_label"]
    if label is not None:
        meaning = f"does a tighter fit mean '{shortened(label, 20)}'? 0.5 is no"
        if roc["auc"] is None:
            meaning = f"undefined: '{shortened(label, 20)}' must be both true and false"
    elif roc["auc"] is None:
        meaning = "undefined: it needs two images or more, and some shapes"
    else:
        meaning = "how far ahead of luck? 0.5 is luck"
        meaning += " (size-normalised)" if roc["normalised"] else ""
    rows = (
        ("sweep.f1_auc", report["sweep"]["f1_auc"], "how complete and tight? F1 over all thresholds; gate on it"),
        ("roc.auc", roc["auc"], meaning),
    )
    return [Text.assemble((f"{name:<13}{_figure(value):>5}", "bold"), f"  {text}") for name, value, text in rows]


def _over_tau(summary: Summary) -> list[Text]:
    rows = [[f"{tau:g}", *(figure(getattr(at, key)) for key in _RATIOS)] for tau, at in summary.over_tau.items()]
    return _table([["IoU", *_RATIOS], *rows])


def _worst_images(summary: Summary) -> list[Text]:
    rows = [
        [shortened(name, _LONGEST_NAME), f"{tp:,}", f"{fp:,}", f"{fn:,}"]
        for name, tp, fp, fn in summary.worst_images
        if fp or fn
    ]
    return _table([["Worst images", "tp", "fp", "fn"], *rows]) if rows else [Text("No image has an error.")]


def _side_by_side(left: list[Text], right: list[Text]) -> list[Text]:
    width = left[0].cell_len
    left = left + [Text(" " * width)] * (len(right) - len(left))
    return [Text.assemble(line, "    ", right[row]) if row < len(right) else line for row, line in enumerate(left)]
