"""``evalImgs``: the matches as one dict for each class, range and image, and the outcomes that such dicts hold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.plan import Paired
from detect_eval.errors import InputError
from detect_eval.integrations.pycocotools.params import Grid
from detect_eval.integrations.pycocotools.values import Record
from detect_eval.kernels.coco import THRESHOLD_COUNT
from detect_eval.matching.coco import Matches
from detect_eval.matching.overlaps import Overlaps

# Beside an object whose id is 0, dtMatches cannot tell a match from none. Only such entries have this field.
_MATCHED = "dtMatched"
_BITS = 1 << np.arange(THRESHOLD_COUNT, dtype=np.int16)[:, None]


class Matched(NamedTuple):
    """The records of a cell are together: its objects by class and then as in the file, its results best first."""

    grid: Grid
    paired: Paired
    matches: Matches


def entries_of(matched: Matched, pairs: Overlaps) -> list[Record | None]:
    """By class, range and image. None where there is neither an object nor a result. The cells must rise."""
    grid = matched.grid
    images, classes, ranges, cap = len(grid.images), len(grid.classes), len(grid.ranges), max(grid.caps)
    entries: list[Record | None] = [None] * (classes * ranges * images)
    for area, ends in enumerate(grid.ranges):
        for cell, fields in _cells_in(matched, pairs, area):
            image, label = divmod(cell, classes)
            place = {"image_id": grid.images[image], "category_id": grid.classes[label], "aRng": ends, "maxDet": cap}
            entries[(label * ranges + area) * images + image] = place | fields
    return entries


def _cells_in(matched: Matched, pairs: Overlaps, area: int) -> Iterator[tuple[int, Record]]:
    grid, paired, matches = matched
    sides = found, truth = grid.cells(paired.predictions), grid.cells(paired.truth)
    truth_ids, found_ids = (table.attributes["id"].tolist() for table in (paired.truth, paired.predictions))
    level, pair = np.nonzero(_as_flags(matches.won, grid, area))
    result, target = pairs.prediction[pair], pairs.truth[pair]
    of_results, of_objects = (np.zeros((len(grid.thresholds), len(side))) for side in sides)
    object_numbers, is_matched = _as_numbers(truth_ids), np.zeros(of_results.shape, bool)
    of_results[level, result], is_matched[level, result] = object_numbers[target], True
    of_objects[level, target] = _as_numbers(found_ids)[result]  # a crowd keeps its last

    is_ignored = ~_as_flags(list(map(np.bitwise_or, matches.hits, matches.alarms)), grid, area)
    left_out = ~matches.counts(grid, area)
    order = np.lexsort((left_out, truth))
    object_ids, of_objects = [truth_ids[row] for row in order.tolist()], of_objects[:, order]
    object_ignored, scores = left_out[order].astype(np.int64), paired.predictions.score.tolist()
    with_zero = set(truth[object_numbers == 0].tolist())

    cells = np.union1d(truth, found)
    spans = (map(slice, side.searchsorted(cells).tolist(), side.searchsorted(cells + 1).tolist()) for side in sides)
    for cell, results, objects in zip(cells.tolist(), *spans, strict=True):
        fields = {
            "dtIds": found_ids[results],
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


def _as_flags(blocks: Sequence[Ints], grid: Grid, area: int) -> Bools:
    """A row for each threshold."""
    places = grid.bits_of(area)
    return np.concatenate([(blocks[at] >> first).astype(np.int16) & _BITS[:count] != 0 for at, first, count in places])


def matches_in(entries: Sequence[Record | None], grid: Grid) -> Iterator[Matched]:
    """For each range apart, as an edit may have left them with different results."""
    images, classes, ranges = len(grid.images), len(grid.classes), len(grid.ranges)
    if len(entries) != classes * ranges * images:
        raise InputError(
            f"evalImgs has {len(entries):,} entries, but _paramsEval has {classes} classes × {ranges} ranges × "
            f"{images:,} images. Set both from the same evaluation, with evalImgs as a flat list."
        )
    for area, ends in enumerate(grid.ranges):
        cells, filled = [], []
        for label in range(classes):
            first = (label * ranges + area) * images
            for image, entry in enumerate(entries[first : first + images]):
                if entry is not None:
                    cells.append(image * classes + label)
                    filled.append(entry)
        yield _matched(np.array(cells, np.int64), filled, replace(grid, ranges=[ends]))


def _matched(cell: Ints, entries: list[Record], grid: Grid) -> Matched:
    def joined(parts: list[Any]) -> Bools:
        return np.concatenate([np.empty((len(grid.thresholds), 0), bool), *parts], axis=1).astype(bool)

    def as_bits(flags: Bools) -> tuple[Ints, ...]:
        bits = np.zeros((len(grid.blocks), flags.shape[1]), np.int16)
        for level, row in enumerate(flags):
            bits[level // THRESHOLD_COUNT] |= row.astype(np.int16) << level % THRESHOLD_COUNT
        return tuple(bits.astype(np.int64))

    is_matched = joined([entry.get(_MATCHED, entry["dtMatches"]) for entry in entries])
    counts = ~joined([entry["dtIgnore"] for entry in entries])
    starts = ragged.starts_of([len(entry["dtScores"]) for entry in entries])
    owner, score = ragged.owners(starts), np.array([each for entry in entries for each in entry["dtScores"]], float)
    truth = grid.table(np.repeat(cell, np.array([len(entry["gtIgnore"]) for entry in entries], np.int64)))
    counted = (np.concatenate([[], *(entry["gtIgnore"] for entry in entries)]) == 0).astype(np.uint8)
    rank = (np.arange(len(owner)) - starts[owner]).astype(np.int32)
    matches = Matches((counted,) * len(grid.blocks), rank, as_bits(is_matched & counts), as_bits(~is_matched & counts))
    return Matched(grid, Paired(truth, grid.table(cell[owner], score=score)), matches)
