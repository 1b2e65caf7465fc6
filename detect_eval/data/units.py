"""Numbers in any format may be shares of the image's width and height."""

from dataclasses import replace

import numpy as np

from detect_eval.data.table import Table

_FEWEST_PIXELS = 8


def with_units(*sides: Table, has_photos: bool, as_written: bool = False) -> list[Table]:
    """A side with no number above about 1 is normalised, where the images or the other side are far larger."""
    small = [not side.normalised and side.shapes.look_normalised for side in sides]
    if not any(small):
        return list(sides)
    largest = max(np.nan_to_num(side.images.sizes).max(initial=0) for side in sides)
    if largest or has_photos:
        is_normalised = largest >= _FEWEST_PIXELS or not largest
    else:
        others = [side for side, is_small in zip(sides, small, strict=True) if len(side) and not is_small]
        # Beside pixels and without sizes the run is then refused, which rests on a doubt.
        is_normalised = (len(sides) > 1 and not others) or any(
            side.normalised or (side.shapes.reach >= _FEWEST_PIXELS and not as_written) for side in others
        )
    return [
        replace(side, normalised=True).noting("normalised") if is_small and is_normalised else side
        for side, is_small in zip(sides, small, strict=True)
    ]
