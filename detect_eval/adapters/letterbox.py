"""Masks of a network's input, which is the image scaled to fit and padded on both sides, brought back to the image."""

from typing import Any, NamedTuple

import numpy as np

from detect_eval.adapters.packed import Columns, mask_columns
from detect_eval.adapters.shapes import MASK_THRESHOLD
from detect_eval.adapters.values import as_array
from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.masks import stretches_of


class _Axis(NamedTuple):
    """For each of the image's rows or columns, the two of the input that it lies between."""

    before: Ints
    after: Ints
    weight: Floats  # of the one after

    @staticmethod
    def of(length: int, padded: int, scale: float) -> "_Axis":
        scaled = max(round(length * scale), 1)
        padding = (padded - scaled) // 2  # an odd pixel goes to the bottom or the right
        places = np.clip((np.arange(length) + 0.5) * scaled / length - 0.5, 0, scaled - 1)
        return _Axis(
            np.floor(places).astype(np.int64) + padding, np.ceil(places).astype(np.int64) + padding, places % 1
        )

    def around(self, is_set: Bools) -> slice:
        near = np.flatnonzero(is_set[self.before] | is_set[self.after])
        return slice(near[0], near[-1] + 1) if len(near) else slice(0, 0)

    def resized(self, levels: Any, part: slice) -> Any:
        """Along the first axis."""
        before, weight = levels[self.before[part]], self.weight[part, None].astype(np.float32)
        return before + (levels[self.after[part]] - before) * weight


def masks(stack: Any, size: tuple[int, int]) -> Columns:
    """From (N, H, W), as Ultralytics draws them: without the padding, resized bilinearly, and cut at a half."""
    (width, height), (count, padded_height, padded_width) = size, stack.shape
    scale = min(padded_width / width, padded_height / height)
    across, down = _Axis.of(width, padded_width, scale), _Axis.of(height, padded_height, scale)

    def stretches(bitmap: Any) -> Ints:
        # Only the patch around the object is resized, as the image may be many times the input.
        columns, rows = across.around(bitmap.any(axis=0)), down.around(bitmap.any(axis=1))
        patch = across.resized(down.resized(bitmap.astype(np.float32), rows).T, columns).T
        return stretches_of(patch > MASK_THRESHOLD, size, columns.start, rows.start)

    return mask_columns([stretches(as_array(stack[row]) > MASK_THRESHOLD) for row in range(count)], size)
