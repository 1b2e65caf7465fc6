"""The metrics, in the order of the JSON."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from detect_eval.errors import InputError, option, quote, suggestion
from detect_eval.metrics.metric import Metric
from detect_eval.text import Report

# Each file holds its metric under its own name in capitals.
_FILES = [
    "counts",
    "sweep",
    "roc",
    "presence",
    "speed",
    "confidence",
    "coco",
    "voc",
    "lvis",
    "open_images",
    "panoptic",
    "lrp",
    "ultralytics",
    "calibration",
    "keypoints",
    "tracks",
    "reading",
    "video",
    "cut",
    "errors",
    "confusion",
    "bias",
    "suspects",
    "findings",
    "costs",
    "intervals",
    "slices",
]

METRICS: dict[str, Metric[Any]] = {
    file: getattr(import_module(f"{__package__}.{file}"), file.upper()) for file in _FILES
}
# Slices are asked for by their keys.
CHOICES = [name for name in METRICS if name != "slices"]


def chosen_metrics(names: str | Sequence[str]) -> tuple[str, ...]:
    """From names in a list or between commas."""
    given = (names if isinstance(names, str) else ",".join(map(str, names))).lower().replace(",", " ").split()
    for name in given or [""]:
        if name not in CHOICES:
            raise InputError(
                f"{option('metrics')} has {quote(name)}. Use any of: {', '.join(CHOICES)}.{suggestion(name, CHOICES)}"
            )
    return tuple(name for name in METRICS if name in given)


def leading(report: Report) -> Metric[Any] | None:
    """The family whose figure a summary gives first, and for each class: an AP, or what stands for one."""
    ranking = (metric for metric in reversed(METRICS.values()) if metric.ranks_by and metric.class_columns)
    return next((metric for metric in ranking if metric.name in report), None)


def headlines() -> list[str]:
    return [name for metric in METRICS.values() for name in metric.headlines]
