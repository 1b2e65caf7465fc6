"""Five numbers after a label are a box and a score, in either order. This says when only the other order fits."""

from itertools import accumulate

import numpy as np

from detect_eval.arrays import Bools, Floats
from detect_eval.data.table import Table
from detect_eval.data.values import Converter
from detect_eval.errors import option
from detect_eval.formats.options import Reading

# Fewer boxes may well lie outside the image by chance.
_FEWEST_ROWS = 10
_PARTS = 32


def doubted_score_place(table: Table, numbers: Floats, convert: Converter, reading: Reading) -> list[str]:
    """A named format fixes the place."""
    place, like_yolo = table.layout.score_place, table.normalised and table.layout.box_format == "cxcywh"
    if place is None or reading.format is not None:
        return []
    if like_yolo:
        as_read, otherwise = (numbers[:, :4], numbers[:, 1:5])[:: 1 if place == "last" else -1]
        # A part of the rows nearly always shows that too many would lie outside.
        outside = accumulate(np.count_nonzero(~_are_inside(part)) for part in np.array_split(otherwise, _PARTS))
        if any(count > 0.051 * len(numbers) for count in outside):
            return []
        own, other = float(np.mean(_are_inside(as_read))), float(np.mean(_are_inside(otherwise)))
        is_doubted = len(numbers) >= _FEWEST_ROWS and other >= 0.95 and own <= 1 / 3
        cause = f"only {own:.0%} of the boxes lie inside the image, against {other:.0%}"
    else:
        is_doubted = place == "second" and _only_the_last_are_like_scores(numbers)
        cause = f"its {numbers[0, 0]:g} looks like a coordinate, and {numbers[0, 4]:g} like a score"
    if place == "last":
        cure = f"with the score second. If it is second, give {option('box_format', 'cxcywh')}"
    elif like_yolo:
        cure = f"with the score last. If it is last, give {reading.option('format', 'yolo')}"
    else:
        cure = f"at the end. If the rows have the score last, move it; if not, give {reading.option('format', 'text')}"
    return [f"{convert.locate(0)} was read with the score {place}, but {cause} {cure}."] * is_doubted


def _are_inside(boxes: Floats) -> Bools:
    x, y, width, height = boxes.T
    return np.asarray((np.abs(x - 0.5) + width / 2 <= 0.51) & (np.abs(y - 0.5) + height / 2 <= 0.51))


def _only_the_last_are_like_scores(numbers: Floats) -> bool:
    is_share = (numbers >= 0) & (numbers <= 1)
    if is_share[:, 0].mean() >= 0.5:
        return False
    is_whole = numbers == np.floor(numbers)
    only_last_has_fractions = is_whole[:, :-1].all() and is_whole[:, -1].mean() <= 0.5
    return bool(is_share[:, -1].all() or only_last_has_fractions)
