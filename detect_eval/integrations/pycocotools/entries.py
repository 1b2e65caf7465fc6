"""``evalImgs``: the matches as one dict for each class, range and image, and the outcomes that such dicts hold."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Floats
from detect_eval.data import ragged
from detect_eval.errors import InputError
from detect_eval.integrations.pycocotools.accumulation import Outcomes
from detect_eval.integrations.pycocotools.matches import Matches, as_flags, as_words
from detect_eval.integrations.pycocotools.params import Grid
from detect_eval.integrations.pycocotools.values import Record

# Beside an object whose id is 0, dtMatches cannot tell a match from none. Only such entries have this field.
_MATCHED = "dtMatched"


def entries_of(matches: Matches, grid: Grid) -> list[Record | None]:
    """By class, range and image. None where there is neither an object nor a result."""
    images, classes, ranges, cap = len(grid.images), len(grid.classes), len(grid.ranges), max(grid.caps)
    entries: list[Record | None] = [None] * (classes * ranges * images)
    for area, ends in enumerate(grid.ranges):
        for cell, fields in _cells_in(matches, area):
            image, label = divmod(cell, classes)
            place = {"image_id": grid.images[image], "category_id": grid.classes[label], "aRng": ends, "maxDet": cap}
            entries[(label * ranges + area) * images + image] = place | fields
    return entries


def _cells_in(matches: Matches, area: int) -> Iterator[tuple[int, Record]]:
    truth, found, thresholds = matches.truth, matches.found, matches.thresholds
    level, pair = np.nonzero(as_flags(matches.won[area], thresholds))
    result, target = matches.pairs.prediction[pair], matches.pairs.truth[pair]
    of_results, of_objects = (np.zeros((len(thresholds), len(side.cell))) for side in (found, truth))
    object_numbers, is_matched = _as_numbers(truth.ids), np.zeros(of_results.shape, bool)
    of_results[level, result], is_matched[level, result] = object_numbers[target], True
    of_objects[level, target] = _as_numbers(found.ids)[result]  # a crowd keeps its last

    is_ignored = ~as_flags(matches.hits[area] | matches.alarms[area], thresholds)
    order = np.lexsort((~matches.counts[area], truth.cell))
    object_ids, of_objects = [truth.ids[row] for row in order.tolist()], of_objects[:, order]
    object_ignored, scores = (~matches.counts[area, order]).astype(np.int64), found.score.tolist()
    with_zero = set(truth.cell[object_numbers == 0].tolist())

    cells = np.union1d(truth.cell, found.cell)
    spans = (
        map(slice, side.cell.searchsorted(cells).tolist(), side.cell.searchsorted(cells + 1).tolist())
        for side in (found, truth)
    )
    for cell, results, objects in zip(cells.tolist(), *spans, strict=True):
        fields = {
            "dtIds": found.ids[results],
            "gtIds": object_ids[objects],
            "dtMatches": of_results[:, results],
            "gtMatches": of_objects[:, objects],
            "dtScores": scores[results],
            "gtIgnore": object_ignored[objects],
            "dtIgnore": is_ignored[:, results],
        }
        yield cell, fields | {_MATCHED: is_matched[:, results]} if cell in with_zero else fields


def _as_numbers(ids: list[Any]) -> Floats:
    """Ids that are no numbers all become -1, which still marks a match."""
    try:
        return np.array(ids, np.float64)
    except (TypeError, ValueError):
        return np.full(len(ids), -1.0)


def outcomes_of(entries: Sequence[Record | None], grid: Grid, area: int) -> Outcomes:
    images, classes, ranges = len(grid.images), len(grid.classes), len(grid.ranges)
    if len(entries) != classes * ranges * images:
        raise InputError(
            f"evalImgs has {len(entries):,} entries, but _paramsEval has {classes} classes × {ranges} ranges × "
            f"{images:,} images. Set both from the same evaluation, with evalImgs as a flat list."
        )
    cells, filled = [], []
    for label in range(classes):
        first = (label * ranges + area) * images
        for image, entry in enumerate(entries[first : first + images]):
            if entry is not None:
                cells.append(image * classes + label)
                filled.append(entry)

    def joined(parts: list[Any]) -> Bools:
        return np.concatenate([np.empty((len(grid.thresholds), 0), bool), *parts], axis=1).astype(bool)

    is_matched = joined([entry.get(_MATCHED, entry["dtMatches"]) for entry in filled])
    counts = ~joined([entry["dtIgnore"] for entry in filled])
    cell, starts = np.array(cells, np.int64), ragged.starts_of([len(entry["dtScores"]) for entry in filled])
    owner = ragged.owners(starts)
    object_cell = np.repeat(cell, np.array([len(entry["gtIgnore"]) for entry in filled], np.int64))
    return Outcomes(
        object_cell[np.concatenate([[], *(entry["gtIgnore"] for entry in filled)]) == 0],
        cell[owner],
        np.array([score for entry in filled for score in entry["dtScores"]], np.float64),
        (np.arange(len(owner)) - starts[owner]).astype(np.int32),
        as_words(is_matched & counts, grid.thresholds),
        as_words(~is_matched & counts, grid.thresholds),
    )
