"""Turns boxes and outlines into masks, exactly as the COCO API draws them."""

from itertools import pairwise

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data import ragged
from detect_eval.data.capacity import ALL_RUNS, RUNS, USUAL_RUNS
from detect_eval.data.masks import Masks, united
from detect_eval.data.outlines import Outlines
from detect_eval.data.shapes import Shapes
from detect_eval.kernels.raster import MIDDLE, STEPS, Sides, mark_crossings
from detect_eval.kernels.runs import Runs
from detect_eval.kernels.threads import for_each

_VERTICES_AT_A_TIME, _MARKS_AT_A_TIME = 1 << 15, 1 << 17
# The API counts steps in 32 bits, and overflows beyond this.
_FARTHEST_STEP = 2**31
# A mark is a pixel's index, with a number above it that keeps each shape's marks together when sorted.
_TAG_SHIFT, _INDEX = 32, (1 << 32) - 1


def as_masks(shapes: Shapes, sizes: Ints) -> Masks:
    """Each record's own mask, or else its box or outline on an image of its width and height."""
    given = shapes.has_mask
    if shapes.masks is not None and given.all():
        return shapes.masks
    rows = np.flatnonzero(~given)
    drawn = _draw(shapes, rows, sizes)
    if shapes.masks is None:
        return drawn
    return Masks.concatenate([shapes.masks, drawn]).take(ragged.replacing(len(shapes), rows))


def _draw(shapes: Shapes, rows: Ints, sizes: Ints) -> Masks:
    """A few at a time, so that the steps between stay in the processor's cache."""
    vertices = ragged.starts_of(np.maximum(np.diff(shapes.outlines.vertex_starts)[rows], 4))
    cuts = np.searchsorted(vertices[:-1], np.arange(_VERTICES_AT_A_TIME, vertices[-1], _VERTICES_AT_A_TIME))

    drawn, most = list[int](), ALL_RUNS.most + USUAL_RUNS * len(rows)

    def draw(chosen: Ints) -> Masks:
        outlines = shapes.take(chosen).as_outlines()
        sides = _sides(outlines, sizes[chosen][ragged.owners(outlines.record_starts)])
        mark_starts = ragged.starts_of(sides.columns)[outlines.vertex_starts]
        runs = np.diff(mark_starts) // 2
        for large in np.flatnonzero(runs > RUNS.most)[:1]:
            raise RUNS.refusal(f"as a mask, the shape has {runs[large]:,} runs of pixels", int(chosen[large]))
        drawn.append(int(runs.sum()))
        if sum(drawn) > most:
            problem = f"as a mask, the shape has {runs.max():,} runs of pixels, and all together have too many"
            raise ALL_RUNS.refusal(problem, int(chosen[runs.argmax()]))
        return _draw_outlines(outlines, sides, mark_starts, sizes[chosen])

    return Masks.concatenate(for_each(draw, np.split(rows, cuts)))


def _draw_outlines(outlines: Outlines, sides: Sides, mark_starts: Ints, sizes: Ints) -> Masks:
    record_of_part, side_starts = ragged.owners(outlines.record_starts)[~outlines.is_hole], outlines.vertex_starts
    bounds, counts = [np.empty(0, np.int32)], [np.empty(0, np.int64)]
    cuts = np.searchsorted(mark_starts, np.arange(_MARKS_AT_A_TIME, mark_starts[-1], _MARKS_AT_A_TIME))
    for start, stop in pairwise(sorted({0, *cuts.tolist(), len(sizes)})):
        marks = np.empty(mark_starts[stop] - mark_starts[start], np.int64)
        mark_crossings(Sides(*(column[side_starts[start] : side_starts[stop]] for column in sides)), marks)
        tagged = _united(marks, record_of_part)
        bounds.append(tagged.astype(np.int32))  # without the tags
        counts.append(np.diff(np.searchsorted(tagged, np.arange(start, stop + 1) << _TAG_SHIFT)))
    starts = ragged.starts_of(np.concatenate(counts))
    return Masks.of(Runs(np.concatenate(bounds), starts[:-1], starts[1:]), sizes)


def _sides(outlines: Outlines, ring_sizes: Ints) -> Sides:
    """One side from each vertex, tagged with its part: a ring with its holes."""
    ring = ragged.owners(outlines.ring_starts)
    start = np.clip(STEPS * outlines.vertices + 0.5, -_FARTHEST_STEP, _FARTHEST_STEP).astype(np.int64)
    end = start[outlines.following()]
    widths, heights = ring_sizes[ring].T.copy()
    # The first column whose middle is at or after each end.
    reached = np.clip(-((MIDDLE - np.stack([start[:, 0], end[:, 0]])) // STEPS), 0, widths)
    part = np.cumsum(~outlines.is_hole) - 1
    return Sides(start, end, reached.min(axis=0), np.ptp(reached, axis=0), heights, part[ring] << _TAG_SHIFT)


def _united(marks: Ints, record_of_part: Ints) -> Ints:
    """The bounds of the union of each record's parts, tagged with the record. A part's marks pair off when sorted."""
    marks.sort()
    if (record_of_part != np.arange(len(record_of_part))).any():
        marks = (record_of_part[marks >> _TAG_SHIFT] << _TAG_SHIFT) | (marks & _INDEX)
    filled = marks[::2] < marks[1::2]
    return united(marks[::2][filled], marks[1::2][filled]).ravel()
