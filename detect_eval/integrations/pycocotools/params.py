"""The settings that callers edit, and the checked copy of them that a run works from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from detect_eval.adapters.values import plain
from detect_eval.arrays import Ints
from detect_eval.data.keypoints import COCO_POSE
from detect_eval.data.refs import Ref, Refs
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Table
from detect_eval.errors import InputError, check_choice, quote
from detect_eval.integrations.pycocotools.copying import with_copied_attributes
from detect_eval.integrations.pycocotools.values import listed
from detect_eval.matching.coco_params import POSE_PARAMS, CocoParams

Key = tuple[Any, Any]  # the ids of an image and a class

# The one class that there is without ``useCats``.
POOLED = -1
KEYPOINTS = "keypoints"
_NO_SHAPES = Shapes.from_boxes(np.empty((0, 4)))


class Params:
    """What ``COCOeval`` evaluates: its images, classes, thresholds, caps and ranges of area.

    >>> from detect_eval.integrations.pycocotools import Params
    >>> params = Params("bbox")
    >>> params.maxDets, params.areaRngLbl
    ([1, 10, 100], ['all', 'small', 'medium', 'large'])
    """

    def __init__(self, iouType: str = "segm") -> None:
        check_kind(iouType)
        if iouType == KEYPOINTS:
            self.setKpParams()
        else:
            self.setDetParams()
        self.iouType = iouType
        self.useSegm: int | None = None

    def __deepcopy__(self, memo: dict[int, Any]) -> "Params":
        """Loops copy it for each batch."""
        return with_copied_attributes(self, memo)

    def setDetParams(self) -> None:
        """Go back to the defaults of the COCO protocol.

        >>> from detect_eval.integrations.pycocotools import Params
        >>> params = Params("bbox")
        >>> params.maxDets = [300]
        >>> params.setDetParams()
        >>> params.maxDets
        [1, 10, 100]
        """
        self._set(CocoParams())

    def setKpParams(self) -> None:
        """Go back to its defaults for keypoints.

        >>> from detect_eval.integrations.pycocotools import Params
        >>> params = Params("bbox")
        >>> params.setKpParams()
        >>> params.maxDets, len(params.kpt_oks_sigmas)
        ([20], 17)
        """
        self._set(POSE_PARAMS)
        self.kpt_oks_sigmas: Any = np.array(COCO_POSE.sigmas)

    def _set(self, usual: CocoParams) -> None:
        self.imgIds: Any = []
        self.catIds: Any = []
        self.iouThrs: Any = np.array(usual.thresholds)
        self.recThrs: Any = np.array(usual.recalls)
        self.maxDets: Any = list(usual.caps)
        self.areaRng: Any = list(map(list, usual.ranges))
        self.areaRngLbl = list(usual.range_labels)
        self.useCats = 1


@dataclass(frozen=True, kw_only=True)
class Grid(CocoParams):
    """With the ids to evaluate. A cell is an image and a class, numbered image · len(classes) + class."""

    images: list[Any]
    classes: list[Any]

    @staticmethod
    def of(params: Params) -> "Grid":
        return Grid(
            thresholds=levels_of(params.iouThrs, "iouThrs"),
            ranges=ranges_of(params.areaRng),
            caps=caps_of(params.maxDets),
            images=listed(params.imgIds),
            classes=listed(params.catIds) if params.useCats else [POOLED],
        )

    def table(self, cell: Ints, shapes: Shapes = _NO_SHAPES, **columns: Any) -> Table:
        """Of records in these cells. It names no image or class, and a column that is not given is 0."""
        image, label = np.divmod(cell, max(len(self.classes), 1))
        zero, false = np.zeros(len(cell)), np.zeros(len(cell), bool)
        columns = {"score": zero, "area": zero, "ignore": false, "crowd": false} | columns
        images, classes = _nameless(len(self.images)), (Ref(None),) * len(self.classes)
        return Table("", "", images, classes, shapes, image, label, **columns)

    def cells(self, table: Table) -> Ints:
        return table.image * len(self.classes) + table.label

    def keys(self, cells: Ints) -> list[Key]:
        image, label = (places.tolist() for places in np.divmod(cells, max(len(self.classes), 1)))
        return list(zip(map(self.images.__getitem__, image), map(self.classes.__getitem__, label), strict=True))


@lru_cache(maxsize=1)  # a replaced step asks for each cell
def _nameless(count: int) -> Images:
    return Images.without_sizes(Refs.of_ids([None] * count))


def check_kind(kind: str) -> None:
    check_choice("iouType", kind, ("bbox", "segm", KEYPOINTS))


def sigmas_of(params: Params, kind: str) -> tuple[float, ...]:
    """None are needed but for keypoints."""
    if kind != KEYPOINTS:
        return ()
    sigmas = listed(getattr(params, "kpt_oks_sigmas", None))
    if not _are_numbers(sigmas) or not 0 < min(sigmas) <= max(sigmas) < math.inf:
        raise InputError(
            f"params.kpt_oks_sigmas is {quote(sigmas)}. Give a number above 0 for each keypoint, or make the "
            "evaluator with iouType='keypoints' for COCO's."
        )
    return tuple(sigmas)


def in_order(ids: Any) -> list[Any]:
    """Without repeats, and numbers before text."""
    return sorted(set(listed(ids)), key=lambda value: (isinstance(value, str), value))


def levels_of(given: Any, name: str) -> list[float]:
    levels = listed(given)
    if not _are_numbers(levels):
        raise InputError(f"params.{name} is {quote(levels)}. Give one or more numbers.")
    return list(map(float, levels))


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
