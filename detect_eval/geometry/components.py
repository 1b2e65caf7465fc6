"""Splits a bitmap into its connected regions."""

import numpy as np

from detect_eval.arrays import Bools
from detect_eval.data.capacity import RUNS
from detect_eval.data.masks import Masks, stretches_of
from detect_eval.data.ordering import grouped
from detect_eval.kernels.regions import join_stretches
from detect_eval.kernels.runs import Runs

_WORK_PER_STRETCH = 4


def regions_of(bitmap: Bools, where: str = "") -> Masks:
    """A mask for each region. Pixels that meet at a corner are connected."""
    height, width = bitmap.shape
    runs = np.count_nonzero(bitmap[1:] > bitmap[:-1]) + np.count_nonzero(bitmap[:1])
    if runs > RUNS.most:
        raise RUNS.refusal(f"{where}: the mask has {runs:,} runs of pixels")
    stretches = stretches_of(bitmap, (width, height))
    if not len(stretches):
        return Masks.none(0)
    # Were the columns a pixel longer, none of their ends would touch the start of the next.
    starts, stops = (stretches + stretches[:, :1] // height).T
    first = np.searchsorted(stops, starts - (height + 1), side="left")
    last = np.searchsorted(starts, stops - (height + 1), side="right")
    region = np.empty(len(stretches), np.int64)
    join_stretches.for_work(_WORK_PER_STRETCH * len(region))(first, last, region)
    firsts, places = np.unique(region, return_inverse=True)
    order, starts = grouped(places, len(firsts))
    bounds = stretches[order].astype(np.int32).ravel()
    return Masks.of(Runs(bounds, 2 * starts[:-1], 2 * starts[1:]), np.full((len(firsts), 2), (width, height), np.int64))
