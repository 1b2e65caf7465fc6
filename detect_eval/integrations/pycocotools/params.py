"""The settings that callers edit, and the checked copy of them that a run works from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from detect_eval.adapters.values import plain
from detect_eval.arrays import Floats
from detect_eval.errors import InputError, check_choice, quote
from detect_eval.integrations.pycocotools.original import handed_over
from detect_eval.integrations.pycocotools.values import listed
from detect_eval.matching.coco import AREAS, THRESHOLDS
from detect_eval.metrics.coco import RECALLS

# The one class that there is without ``useCats``.
POOLED = -1
NO_KEYPOINTS = "The stand-in does not evaluate keypoints, only boxes and masks. Use pycocotools itself for them."


class Params:
    """What ``COCOeval`` evaluates: its images, classes, thresholds, caps and ranges of area.

    >>> from detect_eval.integrations.pycocotools import Params
    >>> params = Params("bbox")
    >>> params.maxDets, params.areaRngLbl
    ([1, 10, 100], ['all', 'small', 'medium', 'large'])
    """

    def __init__(self, iouType: str = "segm") -> None:
        if iouType == "keypoints":
            self.setKpParams()
        else:
            check_kind(iouType)
            self.setDetParams()
        self.iouType = iouType
        self.useSegm: int | None = None

    def setDetParams(self) -> None:
        """Go back to the defaults of the COCO protocol.

        >>> from detect_eval.integrations.pycocotools import Params
        >>> params = Params("bbox")
        >>> params.maxDets = [300]
        >>> params.setDetParams()
        >>> params.maxDets
        [1, 10, 100]
        """
        self.imgIds: Any = []
        self.catIds: Any = []
        self.iouThrs: Any = THRESHOLDS.copy()
        self.recThrs: Any = RECALLS.copy()
        self.maxDets: Any = [1, 10, 100]
        self.areaRng: Any = AREAS.tolist()
        self.areaRngLbl = ["all", "small", "medium", "large"]
        self.useCats = 1

    @handed_over()
    def setKpParams(self) -> NoReturn:
        """Refused, unless ``install()`` has covered the original: the stand-in has no keypoints."""
        raise InputError(NO_KEYPOINTS)


@dataclass(frozen=True)
class Grid:
    """A cell is an image and a class, numbered image · len(classes) + class."""

    images: list[Any]
    classes: list[Any]
    thresholds: Floats
    ranges: list[list[float]]
    caps: list[int]

    @staticmethod
    def of(params: Params) -> "Grid":
        classes = listed(params.catIds) if params.useCats else [POOLED]
        thresholds = levels_of(params.iouThrs, "iouThrs")
        return Grid(listed(params.imgIds), classes, thresholds, ranges_of(params.areaRng), caps_of(params.maxDets))


def check_kind(kind: str) -> None:
    if kind == "keypoints":
        raise InputError(NO_KEYPOINTS)
    check_choice("iouType", kind, ("bbox", "segm"))


def in_order(ids: Any) -> list[Any]:
    """Without repeats, and numbers before text."""
    return sorted(set(listed(ids)), key=lambda value: (isinstance(value, str), value))


def levels_of(given: Any, name: str) -> Floats:
    levels = listed(given)
    if not _are_numbers(levels):
        raise InputError(f"params.{name} is {quote(levels)}. Give one or more numbers.")
    return np.array(levels, np.float64)


def ranges_of(given: Any) -> list[list[float]]:
    ranges = listed(given)
    if not ranges or not all(type(ends) is list and len(ends) == 2 and _are_numbers(ends) for ends in ranges):
        raise InputError(f"params.areaRng is {quote(plain(given))}. Give one or more pairs of [least, most].")
    return ranges


def caps_of(given: Any) -> list[int]:
    caps = listed(given)
    if not _are_numbers(caps) or not all(cap >= 0 and cap % 1 == 0 for cap in caps):
        raise InputError(f"params.maxDets is {quote(caps)}. Give one or more whole numbers, none of them negative.")
    return list(map(int, caps))


def _are_numbers(values: Sequence[Any]) -> bool:
    return bool(values) and all(isinstance(value, int | float) and not math.isnan(value) for value in values)
