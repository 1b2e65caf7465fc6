"""What predictions score by chance: set against the truth of other images."""

from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval import progress
from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.ordering import grouped
from detect_eval.data.plan import Paired
from detect_eval.data.table import Table
from detect_eval.kernels.threads import ROWS_FOR_A_THREAD, for_each, in_order
from detect_eval.matching import rules
from detect_eval.matching.overlaps import OverlapFinder
from detect_eval.matching.piles import PILES_AT_A_TIME, piles_in
from detect_eval.similarity.measure import Similarity

_MOST_SHIFTS = 8


def shifts_for(images: int) -> list[int]:
    """The predictions of image i are set against the truth of image i + shift, going round."""
    count = min(images - 1, _MOST_SHIFTS)
    return [k * images // (count + 1) for k in range(1, count + 1)]


def portable(paired: Paired, among: Bools, *, sized: bool) -> Paired:
    """The shapes that take part, so that they can be set on any image."""

    def side(table: Table) -> Table:
        shapes = table.shapes.without_masks()
        if sized:
            shapes = shapes.divided_by(table.images.sizes.take(table.image, axis=0))
        return replace(table, shapes=shapes, normalised=sized)

    return Paired(side(paired.truth.where(~paired.truth.is_region)), side(paired.predictions.where(among)))


def matched_ious(finder: OverlapFinder, image: Ints) -> Floats:
    """Of the pairs that form if each prediction is in the given image."""

    def among(rows: Ints | None) -> Floats:
        graph = finder.graph(finder.against(image, rows=rows))
        return graph.edges.iou[rules.by_iou(graph)]

    group, images = piles_in(finder.paired, image), len(finder.paired.truth.images)
    if group is None:
        return among(None)
    by_group = grouped(group[image], int(group.max()) + 1, grouped(image, images).order)
    return np.concatenate(for_each(among, by_group.split(), most_threads=PILES_AT_A_TIME))


def chance_ious(paired: Paired, similarity: Similarity[Any]) -> Floats:
    """Of the pairs of portable shapes, under every shift."""
    image, images = paired.predictions.image, len(paired.truth.images)
    if images < 2:
        return np.empty(0)
    finder, shifts = OverlapFinder(paired, similarity), shifts_for(images)

    def shifted(shift: int) -> Floats:
        return matched_ious(finder, np.roll(np.arange(images), -shift)[image])

    ious: list[Floats] = []
    for matched in in_order(shifted, shifts, most_threads=len(image) // ROWS_FOR_A_THREAD):
        ious.append(matched)
        progress.report("Matching against other images", len(ious), len(shifts))
    return np.concatenate(ious)
