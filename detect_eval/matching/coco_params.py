"""The parameters of a COCO evaluation, as data. The defaults are those for boxes and masks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data.keypoints import POSE_CAP
from detect_eval.kernels.coco import RANGE_COUNT, THRESHOLD_COUNT

# As the reference makes them: the ninth threshold is 0.8999999999999999, and k·0.01 differs from k/100 at ten points.
THRESHOLDS = tuple(np.linspace(0.5, 0.95, 10).tolist())
RECALLS = tuple(np.linspace(0, 1, 101).tolist())
SIZES = ("small", "medium", "large")
AREAS = ((0.0, 1e10), (0.0, 32.0**2), (32.0**2, 96.0**2), (96.0**2, 1e10))
# Normalised coordinates have no size, so those ranges are empty.
AREAS_WITHOUT_PIXELS = (AREAS[0], *[(np.inf, -np.inf)] * len(SIZES))
CAPS, NO_CAP = (1, 10, 100), 2**31 - 1


class Figure(NamedTuple):
    """A line of the summary: the mean of this part of the precision or the recall."""

    array: str
    cap: int | None
    area: str = "all"
    threshold: float | None = None


def twelve_figures(caps: Sequence[int]) -> dict[str, Figure]:
    third = caps[:3][-1]
    return {
        # mmdet's caps are 100, 300 and 1000, and its published mAP is at the first.
        "ap": Figure("precision", 100 if 100 in caps else caps[-1]),
        **{f"ap{level}": Figure("precision", third, threshold=level / 100) for level in (50, 75)},
        **{f"ap_{size}": Figure("precision", third, size) for size in SIZES},
        **{f"ar{usual}": Figure("recall", cap) for usual, cap in zip(CAPS, [*caps, None, None], strict=False)},
        **{f"ar_{size}": Figure("recall", third, size) for size in SIZES},
    }


def ten_figures(cap: int) -> dict[str, Figure]:
    """Those of poses."""

    def five(kind: str, array: str) -> dict[str, Figure]:
        return {
            "ar20" if kind == "ar" else kind: Figure(array, cap),
            **{f"{kind}{level}": Figure(array, cap, threshold=level / 100) for level in (50, 75)},
            **{f"{kind}_{size}": Figure(array, cap, size) for size in SIZES[1:]},
        }

    return five("ap", "precision") | five("ar", "recall")


@dataclass(frozen=True)
class CocoParams:
    thresholds: Sequence[float] = THRESHOLDS  # of the IoU, in any order
    recalls: Sequence[float] = RECALLS  # rising from 0 to 1 or beyond
    ranges: Sequence[Sequence[float]] = AREAS  # of the area, with both ends
    range_labels: Sequence[str] = ("all", *SIZES)
    caps: Sequence[int] = CAPS  # on the predictions of a class in an image
    figures: Mapping[str, Figure] = field(default_factory=twelve_figures(CAPS).copy)

    def levels_of(self, figure: Figure) -> Ints | slice:
        """The thresholds that it takes."""
        return slice(None) if figure.threshold is None else np.flatnonzero(np.equal(self.thresholds, figure.threshold))

    @cached_property
    def blocks(self) -> list[tuple[range, range]]:
        """The kernel matches under four ranges and ten thresholds at once. These are the places of each such block."""
        areas, levels = range(len(self.ranges)), range(len(self.thresholds))
        tens = [levels[first : first + THRESHOLD_COUNT] for first in levels[::THRESHOLD_COUNT]]
        return [(areas[first : first + RANGE_COUNT], ten) for first in areas[::RANGE_COUNT] for ten in tens]

    def bits_of(self, area: int) -> list[tuple[int, int, int]]:
        """Where a range's outcomes are, in the order of the thresholds: the block, its first bit, and how many."""
        first_bit = THRESHOLD_COUNT * (area % RANGE_COUNT)
        return [(block, first_bit, len(levels)) for block, (areas, levels) in enumerate(self.blocks) if area in areas]


POSE_PARAMS = CocoParams(
    ranges=(AREAS[0], *AREAS[2:]), range_labels=("all", *SIZES[1:]), caps=(POSE_CAP,), figures=ten_figures(POSE_CAP)
)
