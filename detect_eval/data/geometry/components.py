"""Splits an image into its connected regions of one value."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Bools, Ints
from detect_eval.data.capacity import RUNS
from detect_eval.data.masks import Masks
from detect_eval.data.ordering import grouped
from detect_eval.kernels.regions import join_stretches
from detect_eval.kernels.runs import Runs


class Regions(NamedTuple):
    masks: Masks
    values: Ints

    def where(self, keep: Bools) -> "Regions":
        return Regions(self.masks.take(np.flatnonzero(keep)), self.values[keep])

    def by_value(self) -> "Regions":
        """With all the regions of a value as one."""
        values, places = np.unique(self.values, return_inverse=True)
        if len(values) == len(places):
            return Regions(self.masks.take(np.argsort(places)), values)
        runs = self.masks.runs()
        stretches = runs.bounds.reshape(-1, 2).astype(np.int64)
        order = np.argsort(stretches[:, 0])
        owners = np.repeat(places, (runs.last - runs.first) // 2)
        return Regions(_masks(stretches[order], owners[order], len(values), self.masks.sizes[0]), values)


def regions_of(image: NDArray[Any], where: str = "") -> Regions:
    """The regions of each value but 0. Pixels that meet at a corner are connected."""
    height, width = image.shape
    stretches, values = _stretches(image, where)
    if not len(stretches):
        return Regions(Masks.none(0), values)
    # Were the columns a pixel longer, none of their ends would touch the start of the next.
    starts, stops = (stretches + stretches[:, :1] // height).T
    first = np.searchsorted(stops, starts - (height + 1), side="left")
    last = np.searchsorted(starts, stops - (height + 1), side="right")
    region = np.empty(len(stretches), np.int64)
    join_stretches(first, last, values, region)
    firsts, places = np.unique(region, return_inverse=True)
    return Regions(_masks(stretches, places, len(firsts), np.array([width, height])), values[firsts])


def _stretches(image: NDArray[Any], where: str) -> tuple[Ints, Ints]:
    """The start and stop of each run of one value down a column, and that value."""
    height, width = image.shape
    is_start = np.ones((height, width), bool)
    np.not_equal(image[1:], image[:-1], out=is_start[1:])
    runs = np.count_nonzero(np.logical_and(is_start, image))
    if runs > RUNS.most:
        raise RUNS.refusal(f"{where}: the mask has {runs:,} runs of pixels")
    rows, columns = np.divmod(np.flatnonzero(is_start), width)
    bounds = np.append(np.sort(columns * height + rows), image.size)
    values = image[bounds[:-1] % height, bounds[:-1] // height].astype(np.int64)
    filled = np.flatnonzero(values)
    return np.stack([bounds[filled], bounds[filled + 1]], axis=1), values[filled]


def _masks(stretches: Ints, owners: Ints, count: int, size: Ints) -> Masks:
    order, starts = grouped(owners, count)
    bounds = stretches[order].astype(np.int32).ravel()
    return Masks.of(Runs(bounds, 2 * starts[:-1], 2 * starts[1:]), np.full((count, 2), size, np.int64))
