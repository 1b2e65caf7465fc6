"""Refuses an image in which too many pairs overlap, before any of them is measured."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data.capacity import PAIRS, SLOW_PAIR
from detect_eval.data.plan import Paired
from detect_eval.errors import quote
from detect_eval.kernels.boxes import Pairs
from detect_eval.kernels.search import Queries
from detect_eval.similarity.overlap import need_shapely
from detect_eval.similarity.prepared import Prepared
from detect_eval.similarity.search import CandidateSearch


@dataclass(frozen=True)
class Crowding:
    paired: Paired
    predicted: Prepared
    truth: Prepared

    def check(self, search: CandidateSearch, queries: Queries, rows: Ints, most_in_an_image: int) -> None:
        """Listing pairs is quick, so where there could be too many they are counted first."""
        weight = SLOW_PAIR if self._has_outlines else 1
        if most_in_an_image * search.largest * weight <= PAIRS.most:
            return
        images = queries.image[rows]
        possible = np.bincount(images, minlength=len(search.sizes)) * search.sizes * weight
        for image in np.flatnonzero(possible > PAIRS.most).tolist():
            search.find(queries, rows[images == image], partial(self._count, image, []))

    @property
    def _has_outlines(self) -> bool:
        return self.predicted.outlined is not None or self.truth.outlined is not None

    def _count(self, image: int, batches: list[int], pairs: Pairs) -> None:
        slow = int(np.count_nonzero(need_shapely(self.predicted, self.truth, pairs))) if self._has_outlines else 0
        batches.append(len(pairs.a) + (SLOW_PAIR - 1) * slow)
        if sum(batches) > PAIRS.most:
            truth, predictions = self.paired.truth, self.paired.predictions
            weighing = f" (a pair with a concave or round shape counts as {SLOW_PAIR})" if slow else ""
            raise PAIRS.refusal(
                f"{predictions.source}: too many predictions overlap the objects of the image "
                f"{quote(truth.images.refs[image].text)} in {truth.source}{weighing}"
            )
