"""Finds the connected regions of a mask from its stretches."""

from detect_eval.arrays import Ints
from detect_eval.kernels.runtime import Kernel


def _root(region: Ints, stretch: int) -> int:
    while region[stretch] != stretch:
        region[stretch] = region[region[stretch]]
        stretch = int(region[stretch])
    return stretch


@Kernel
def join_stretches(first: Ints, last: Ints, value: Ints, region: Ints) -> None:
    """Each stretch touches those from ``first`` to before ``last``, and joins those of its own value.

    Write the first stretch of each one's region.
    """
    for stretch in range(len(region)):
        region[stretch] = stretch
        for neighbour in range(first[stretch], last[stretch]):
            if value[neighbour] == value[stretch]:
                ours, theirs = _root(region, stretch), _root(region, neighbour)
                region[max(ours, theirs)] = min(ours, theirs)
    for stretch in range(len(region)):
        region[stretch] = _root(region, stretch)
