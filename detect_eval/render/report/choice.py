"""Which images the report embeds, when it has no room for all."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from detect_eval.arrays import Bools, Ints
from detect_eval.render.report.run import NO_CELL, Explorable

_EXAMPLES_OF_A_KIND, _MOST_SUSPECTS, _MOST_CHANGED, _MOST_FOR_CELLS = 3, 12, 50, 60


class Choice:
    def __init__(self, run: Explorable) -> None:
        self._run = run
        self._image = np.append(run.outcomes.objects.image, run.outcomes.predictions.image)
        self._rank = np.argsort(run.worst_first)

    @cached_property
    def in_gallery_order(self) -> list[int]:
        """Every image: those that a gate lists, and then the worst."""
        return list(dict.fromkeys([*self._changed, *self._run.worst_first.tolist()]))

    def by_priority(self, with_suspects: Iterable[int]) -> list[int]:
        """Every image. Examples of everything that the page leads to come before the other bad ones."""
        of_objects, of_predictions, *_ = self._run.kinds
        kinds = np.append(of_objects, np.where(of_predictions, of_predictions + 100, 0))
        of_kinds = [self._worst_of(kinds == kind) for kind in np.unique(kinds[kinds > 0])]
        examples = [
            *self._changed[:_MOST_CHANGED],
            *self._run.worst_first[:_EXAMPLES_OF_A_KIND].tolist(),
            *(images[turn] for turn in range(_EXAMPLES_OF_A_KIND) for images in of_kinds if turn < len(images)),
            *list(dict.fromkeys(with_suspects))[:_MOST_SUSPECTS],
            *list(dict.fromkeys(self.example_of_cell.values()))[:_MOST_FOR_CELLS],
        ]
        return list(dict.fromkeys([*examples, *self.in_gallery_order]))

    @cached_property
    def example_of_cell(self) -> dict[int, int]:
        """The worst image of each cell of the confusion matrix, the fullest cell first."""
        rows = np.flatnonzero(self._run.cells != NO_CELL)
        cells, places, counts = np.unique(self._run.cells[rows], return_inverse=True, return_counts=True)
        ranks = np.full(len(cells), len(self._rank))
        np.minimum.at(ranks, places, self._rank[self._image[rows]])
        order = np.argsort(-counts, kind="stable")
        return dict(zip(cells[order].tolist(), self._run.worst_first[ranks[order]].tolist(), strict=True))

    @cached_property
    def _changed(self) -> list[int]:
        return [] if self._run.changes is None else self._run.changes.worst_images(with_looser=False)

    def _worst_of(self, chosen: Bools) -> list[int]:
        """The images with most of these shapes."""
        counts: Ints = np.bincount(self._image[chosen], minlength=len(self._rank))
        order = np.lexsort((self._rank, -counts))[:_EXAMPLES_OF_A_KIND]
        images: list[int] = order[counts[order] > 0].tolist()
        return images
