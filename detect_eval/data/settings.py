"""The options that decide the figures."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

from detect_eval.errors import InputError, check_choice, quote

MATCH_RULES = ("iou", "score", "optimal")
GEOMETRIES = ("auto", "box", "polygon")
UNKNOWN_IMAGES = ("error", "background", "skip")


def _is_finite(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def checked_share(option: str, value: float) -> float:
    if not (_is_finite(value) and 0 <= value <= 1):
        raise InputError(f"{option} is {quote(value)}. Give a number from 0 to 1, such as 0.5.")
    return float(value)


def checked_score(value: float | None) -> float | None:
    if value is not None and not _is_finite(value):
        raise InputError(f"--min-score is {quote(value)}. Give a finite number.")
    return None if value is None else float(value)


@dataclass(frozen=True)
class Settings:
    """Files that an option names are held by their contents, so that settings mean the same on any machine."""

    iou: float = 0.5
    strict: bool = False
    min_score: float | None = None
    match: str = "iou"
    class_agnostic: bool = False
    class_map: Mapping[str, str] | None = None
    geometry: str = "auto"
    unknown_images: str | None = None
    roc_label: str | None = None
    label_key: str | None = None
    gt_classes: Mapping[str, str] | None = None
    pred_classes: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        check_choice("--match", self.match, MATCH_RULES)
        check_choice("--geometry", self.geometry, GEOMETRIES)
        if self.unknown_images is not None:
            check_choice("--unknown-images", self.unknown_images, UNKNOWN_IMAGES)

    def to_dict(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: dict(value) if isinstance(value, Mapping) else value for name, value in values.items()}
