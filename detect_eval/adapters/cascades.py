"""The (boxes, numbers) of OpenCV's cascades and HOG, told from a user's tuple of the same number types.

Types cannot tell neighbours from labels, nor xywh from corners. But these detectors slide one window over the image,
so their boxes share its shape, and their columns keep rules that labels do not.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from detect_eval.adapters import shapes
from detect_eval.adapters.facts import described
from detect_eval.adapters.packed import Packed
from detect_eval.adapters.values import AmbiguousError
from detect_eval.arrays import Floats
from detect_eval.data.refs import Ref
from detect_eval.errors import option

# Width over height, of the cascades that come with OpenCV.
_USUAL_ASPECTS = np.array([1, 14 / 28, 19 / 23, 22 / 18, 36 / 18, 60 / 20, 64 / 16])
_CASCADE_SLACK = 0.1  # of the aspect: sizes are rounded, and the image's edge may cut off a little
_USUAL_NEIGHBOURS = 3  # the default of minNeighbors, which a count must exceed
_FEWEST_STAGES = 10
_LEAST_HOG_HEIGHT = 96

_FROM_OPENCV = "If OpenCV returned it, give Detections.from_opencv(returned)."
_FROM_BOXES = "Otherwise give Detections.from_boxes(boxes, box_format, scores=..., labels=...)."


def have_opencvs_types(value: Any) -> bool:
    """Those of detectMultiScale2, detectMultiScale3 or HOG."""
    if not isinstance(value, tuple) or len(value) not in (2, 3):
        return False
    boxes, *columns = value
    if not all(isinstance(part, np.ndarray) for part in value) or boxes.dtype != np.int32 or boxes.shape[1:] != (4,):
        return False
    types = [column.dtype for column in columns if column.size == len(boxes)]
    return len(types) == len(columns) and types in ([np.int32], [np.float64], [np.int32, np.float64])


def read(value: tuple[Any, ...]) -> Packed:
    """The last is the neighbours of detectMultiScale2, or the weights of detectMultiScale3 and of HOG."""
    return described(shapes.boxes(value[0], "xywh"), scores=value[-1])


def read_if_sure(value: tuple[Any, ...], box_format: str | None) -> Packed:
    if len(value[0]) and (doubt := _doubt(value[0].astype(np.float64), value[1:], box_format)):
        raise AmbiguousError(f"the tuple has the number types of OpenCV's, but {doubt}. {_FROM_OPENCV} {_FROM_BOXES}")
    return read(value)


def check_against_classes(value: Any, truth: Packed, known: Sequence[Ref]) -> None:
    """Whole numbers that reach down among the truth's class ids, or to one above them, are more likely labels."""
    if not have_opencvs_types(value) or value[1].dtype != np.int32 or not len(value[0]):
        return
    bare = [] if truth.classes else np.frombuffer(truth.label, np.int64).tolist()
    ids = [*bare, *(ref.id for ref in (*truth.classes, *known) if isinstance(ref.id, int))]
    if ids and value[1].min() <= max(ids) + 1:
        raise AmbiguousError(
            f"the tuple's whole numbers, such as {value[1].min()}, could be labels, as the truth has class ids up to "
            f"{max(ids)}. {_FROM_OPENCV} {_FROM_BOXES}"
        )


def _doubt(boxes: Floats, columns: tuple[Any, ...], box_format: str | None) -> str | None:
    if box_format not in (None, "xywh"):
        return f'its boxes would then be xywh, and box_format is "{box_format}"'
    first, last = columns[0], columns[-1]
    may_be_corners = box_format is None and bool((boxes[:, 2:] > boxes[:, :2]).all())
    corners = f"its boxes could be corners, unless {option('box_format', 'xywh')} says otherwise"
    if last.dtype == np.float64 and (last == last.round()).all():
        return "its last column has whole numbers, which could be labels"
    if first.dtype == np.float64:
        return corners if may_be_corners and not _are_of_hog(boxes) else None

    labels = f"its whole numbers, such as {first.min()}, could be labels"
    # Every hit has passed all the stages, and a group has two hits or more.
    is_possible = first.min() == first.max() >= _FEWEST_STAGES if len(columns) == 2 else first.min() >= 2
    if not is_possible or (boxes[:, 2:] <= 0).any():
        return labels
    aspects = np.log(boxes[:, 2] / boxes[:, 3])
    is_usual = (np.abs(aspects[:, None] - np.log(_USUAL_ASPECTS)) <= _CASCADE_SLACK).all(axis=0).any()
    is_strong = first.max() > _USUAL_NEIGHBOURS
    if np.ptp(aspects) > 2 * _CASCADE_SLACK or not (is_usual or is_strong):
        return labels
    return corners if may_be_corners and not (is_usual and is_strong) else None


def _are_of_hog(boxes: Floats) -> bool:
    """Twice as high as wide, as both of its people detectors are, but for what ``padding`` puts outside the image."""
    x, y, width, height = boxes.T
    excess, bottom = height - 2 * width, y + height
    is_cut = np.where(excess > 0, (x == 0) | (x + width == (x + width).max()), (y == 0) | (bottom == bottom.max()))
    # Only a left or a top of 0 is surely the image's edge.
    slack = np.where((x == 0) | (y == 0), 0.5, 0.15) * height * is_cut
    return bool(((np.abs(excess) <= slack + 2) & (height >= _LEAST_HOG_HEIGHT)).all())
