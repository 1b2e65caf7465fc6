"""Splits a bitmap into its connected regions."""

import numpy as np

from detect_eval.arrays import Bools, Ints
from detect_eval.data import ragged
from detect_eval.data.masks import stretches_of
from detect_eval.kernels.regions import join_stretches

_WORK_PER_STRETCH = 4


def regions_of(bitmap: Bools) -> list[Ints]:
    """The stretches of each region. Pixels that meet at a corner are connected."""
    height, width = bitmap.shape
    stretches = stretches_of(bitmap, (width, height))
    if not len(stretches):
        return []
    # Were the columns a pixel longer, none of their ends would touch the start of the next.
    starts, stops = (stretches + stretches[:, :1] // height).T
    first = np.searchsorted(stops, starts - (height + 1), side="left")
    last = np.searchsorted(starts, stops - (height + 1), side="right")
    region = np.empty(len(stretches), np.int64)
    join_stretches.for_work(_WORK_PER_STRETCH * len(region))(first, last, region)
    firsts, places = np.unique(region, return_inverse=True)
    return [stretches[rows] for rows in ragged.groups(places, len(firsts))]
