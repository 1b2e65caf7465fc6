"""The other ways in which a side's keypoints could have been meant, whatever its boxes are."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data.plan import Paired
from detect_eval.data.table import Table
from detect_eval.evaluation.misreadings.fit import TAU
from detect_eval.matching.overlaps import OverlapFinder
from detect_eval.similarity.measure import Similarity

# Another reading must find half of what could be found, and so many times what is.
_FAR_MORE = 5


def doubted_points(sample: Paired, similarity: Similarity[Any]) -> Iterator[str]:
    truth, predictions = sample.truth.where(~sample.truth.is_region), sample.predictions
    counts = (np.bincount(side.image, minlength=len(truth.images)) for side in (truth, predictions))
    possible, written = int(np.minimum(*counts).sum()), _found(truth, predictions, similarity)
    if _FAR_MORE * written >= possible:
        return
    for table in (predictions, truth):
        for places, what, cure in _other_readings(table):
            moved = _with_places(table, places)
            found = _found(*((moved, predictions) if table is truth else (truth, moved)), similarity)
            if 2 * found >= possible and found > _FAR_MORE * written:
                yield (
                    f"{table.source} fits far better with its keypoints {what}: of {len(truth):,} objects tried, "
                    f"{found:,} would be found at OKS {TAU:g}, and {written:,} are now. {cure}"
                )
                return


def _other_readings(table: Table) -> Iterator[tuple[Floats, str, str]]:
    assert table.shapes.keypoints is not None
    places, sizes = table.shapes.keypoints[..., :2], np.nan_to_num(table.images.sizes[table.image], nan=1)[:, None]
    units = "Write them in the units of the boxes."
    if table.layout.was_normalised:
        yield places / sizes, "read as pixels", units
        yield (places / sizes)[..., ::-1] * sizes, "read as y and x", "Write x before y."
    else:
        yield places * sizes, "read as shares of the image", units
        yield places[..., ::-1], "read as y and x", "Write x before y."


def _with_places(table: Table, places: Floats) -> Table:
    assert table.shapes.keypoints is not None
    return replace(table, shapes=replace(table.shapes, keypoints=np.dstack([places, table.shapes.keypoints[..., 2]])))


def _found(truth: Table, predictions: Table, similarity: Similarity[Any]) -> int:
    """How many objects a prediction of any class fits."""
    finder = OverlapFinder(Paired(truth, predictions), similarity).regardless(of_class=True)
    return int(np.count_nonzero(np.bincount(finder.against(predictions.image, least=TAU).truth)))
