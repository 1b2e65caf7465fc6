"""Numbers in any format may be shares of the image's width and height."""

from dataclasses import replace

import numpy as np

from detect_eval.data.table import Table

_FEWEST_PIXELS = 8


def with_units(*sides: Table, has_photos: bool, as_written: bool = False) -> list[Table]:
    """A side with no number above about 1 is normalised, unless the images or the other side are as small."""
    small = [not side.normalised and side.shapes.look_normalised for side in sides]
    if not any(small):
        return list(sides)
    largest = max(np.nan_to_num(side.images.sizes).max(initial=0) for side in sides)
    has_sizes = bool(largest) or has_photos
    others = [side for side, is_small in zip(sides, small, strict=True) if len(side) and not is_small]
    if 0 < largest < _FEWEST_PIXELS:
        are_normalised = False
    elif not others:
        are_normalised = not as_written and (has_sizes or len(sides) > 1)
    else:
        # Beside pixels and without sizes the run is then refused, which rests on a doubt.
        beside_pixels = others[0].shapes.reach >= _FEWEST_PIXELS and (has_sizes or not as_written)
        are_normalised = others[0].normalised or beside_pixels
    return [
        replace(side, normalised=True).noting("normalised") if is_small and are_normalised else side
        for side, is_small in zip(sides, small, strict=True)
    ]
