"""The boundaries of run-length masks: their pixels within a distance, along both axes, of one that is not set."""

from typing import Annotated

from detect_eval.arrays import Floats, Ints, Pixels
from detect_eval.kernels.bits import as_int
from detect_eval.kernels.runs import Runs
from detect_eval.kernels.runtime import Kernel


def _erode_columns(bounds: Pixels, height: int, distance: int, out: Pixels) -> int:
    """Take the distance off both ends of each stretch in a column. Returns how many bounds are left."""
    end = place = 0
    while place < len(bounds):
        start, stop, place = as_int(bounds[place]), as_int(bounds[place + 1]), place + 2
        while place < len(bounds) and bounds[place] == stop:  # a run may have no length
            stop, place = as_int(bounds[place + 1]), place + 2
        while stop - start > 2 * distance:
            foot = min((start // height + 1) * height, stop)
            if foot - start > 2 * distance:
                out[end], out[end + 1], end = start + distance, foot - distance, end + 2
            start = foot
    return end


def _meet_shifted(bounds: Pixels, shift: int, out: Pixels) -> int:
    """Keep the pixels that have another so many places before them. Returns how many bounds are left."""
    end = ours = theirs = 0
    while ours < len(bounds) and theirs < len(bounds):
        our_stop, their_stop = as_int(bounds[ours + 1]), as_int(bounds[theirs + 1]) + shift
        start, stop = max(as_int(bounds[ours]), as_int(bounds[theirs]) + shift), min(our_stop, their_stop)
        if start < stop:
            out[end], out[end + 1], end = start, stop, end + 2
        ours, theirs = ours + 2 * int(our_stop <= their_stop), theirs + 2 * int(their_stop <= our_stop)
    return end


def _hollow(bounds: Pixels, inner: Pixels, shift: int, out: Pixels) -> int:
    """Merge the bounds, with the inner ones moved back, which cuts those stretches out. Returns the area left."""
    place = area = 0
    for taken in range(len(inner)):
        bound = as_int(inner[taken]) - shift
        while bounds[place] < bound:
            out[place + taken], place = bounds[place], place + 1
        out[place + taken] = bound
    for rest in range(place, len(bounds)):
        out[rest + len(inner)] = bounds[rest]
    for first in range(0, len(bounds) + len(inner), 2):
        area += as_int(out[first + 1]) - as_int(out[first])
    return area


@Kernel
def trace_boundaries(
    masks: Runs, heights: Ints, distances: Ints, scratch: Annotated[Pixels, 2], out: Runs, area: Floats
) -> None:
    """Write each mask less its erosion by a square, and the area of that. Beyond the image nothing is set.

    ``scratch`` has two rows, each with room for the bounds of any one mask's erosion.
    """
    end = 0
    for mask in range(len(heights)):
        first, height, distance = masks.first[mask], heights[mask], distances[mask]
        bounds = masks.bounds[first : first + (masks.last[mask] - first) // 2 * 2]
        count, turn, columns = _erode_columns(bounds, height, distance, scratch[0]), 0, 1
        # What is left is set in so many columns up to its own. Each step can double them.
        while columns <= 2 * distance:
            step = min(columns, 2 * distance + 1 - columns)
            count = _meet_shifted(scratch[turn][:count], step * height, scratch[1 - turn])
            turn, columns = 1 - turn, columns + step
        area[mask] = _hollow(bounds, scratch[turn][:count], distance * height, out.bounds[end:])
        out.first[mask], end = end, end + len(bounds) + count
        out.last[mask] = end
