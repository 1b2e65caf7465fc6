"""Shapes that lie far outside their image, which is a sign of a misreading."""

import numpy as np

from detect_eval.arrays import Bools, Floats
from detect_eval.data.table import Table
from detect_eval.errors import counted, examples, option
from detect_eval.kernels.boxes import mark_far_outside

# Far outside is mostly outside, and also beyond the border by this share of the image.
_OVERSHOOT = 0.1


def far_outside(table: Table, sizes: Floats) -> Bools:
    beyond, sizes = np.empty(len(table), bool), np.ones_like(sizes) if table.normalised else sizes
    mark_far_outside(table.shapes.around(), table.image, sizes, _OVERSHOOT, beyond)
    return beyond


def outside_warnings(table: Table, side: str, beyond: Bools, tolerated_share: float = 0) -> list[str]:
    if np.count_nonzero(beyond) <= tolerated_share * len(table):
        return []
    return [
        f"{described(table, beyond, side)} far outside the image. Check the order of a box's numbers "
        f"({option('box_format')}), the stated width and height, and whether the images were resized or rotated."
    ]


def described(table: Table, chosen: Bools, side: str) -> str:
    count = int(np.count_nonzero(chosen))
    shapes = f"{counted(count, 'shape')} of {side} (in {examples(table.image_names(chosen))})"
    return f"{shapes} {'is' if count == 1 else 'are'}"
