"""``evalImgs``: the matches as one dict for each class, range and image, and the outcomes that such dicts hold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat, starmap
from operator import is_not, itemgetter
from typing import Any, NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.plan import Paired
from detect_eval.errors import InputError
from detect_eval.integrations.pycocotools.params import Grid
from detect_eval.integrations.pycocotools.values import Record
from detect_eval.kernels.coco import RANGE_COUNT, THRESHOLD_COUNT
from detect_eval.matching.coco import Matches
from detect_eval.matching.overlaps import Overlaps

# Beside an object whose id is 0, dtMatches cannot tell a match from none. Only such entries have this field.
_MATCHED = "dtMatched"
_BITS = 1 << np.arange(RANGE_COUNT * THRESHOLD_COUNT).reshape(RANGE_COUNT, THRESHOLD_COUNT, 1)
_ALL = slice(None)


class Matched(NamedTuple):
    """The records of a cell are together: its objects by class and then as in the file, its results best first."""

    grid: Grid
    paired: Paired
    matches: Matches


def entries_of(matched: Matched, pairs: Overlaps) -> list[Record | None]:
    """By class, range and image. None where there is neither an object nor a result."""
    grid = matched.grid
    images, classes, ranges = len(grid.images), len(grid.classes), len(grid.ranges)
    entries: list[Record | None] = [None] * (classes * ranges * images)
    cells, by_range = filled_entries(matched, pairs)
    image, label = np.divmod(cells, max(classes, 1))
    for area, filled in enumerate(by_range):
        for place, entry in zip(((label * ranges + area) * images + image).tolist(), filled, strict=True):
            entries[place] = entry
    return entries


def filled_entries(matched: Matched, pairs: Overlaps) -> tuple[Ints, list[list[Record]]]:
    """The cells that have an object or a result, and for each range their entries. The records' cells must rise."""
    grid, paired, matches = matched
    sides = found, truth = grid.cells(paired.predictions), grid.cells(paired.truth)
    truth_ids, found_ids = paired.truth.attributes["id"], paired.predictions.attributes["id"].tolist()
    area, level, pair = np.nonzero(_as_flags(matches.won, grid))
    result, target = pairs.prediction[pair], pairs.truth[pair]
    of_results, of_objects = (np.zeros((len(grid.ranges), len(grid.thresholds), len(side))) for side in sides)
    object_numbers, is_matched = _as_numbers(truth_ids.tolist()), np.zeros(of_results.shape, bool)
    of_results[area, level, result], is_matched[area, level, result] = object_numbers[target], True
    of_objects[area, level, target] = _as_numbers(found_ids)[result]  # a crowd keeps its last
    is_ignored = ~_as_flags(list(map(np.bitwise_or, matches.hits, matches.alarms)), grid)

    cells, scores, cap = _distinct(truth, found), paired.predictions.score.tolist(), max(grid.caps)
    spans = [
        list(map(slice, side.searchsorted(cells).tolist(), side.searchsorted(cells + 1).tolist())) for side in sides
    ]
    rows = list(zip(grid.keys(cells), *spans, *([(_ALL, span) for span in side] for side in spans), strict=True))
    with_zero = cells.searchsorted(truth[object_numbers == 0]).tolist()

    def in_range(area: int, ends: Sequence[float]) -> list[Record]:
        left_out = ~matches.counts(grid, area)
        order = np.lexsort((left_out, truth))
        object_ids, object_ignored = truth_ids[order].tolist(), left_out[order].astype(np.int64)
        partners, taken_by, ignored = of_results[area], of_objects[area].take(order, axis=1), is_ignored[area]
        entries = [
            {
                "image_id": image,
                "category_id": label,
                "aRng": ends,
                "maxDet": cap,
                "dtIds": found_ids[results],
                "gtIds": object_ids[objects],
                "dtMatches": partners[result_columns],
                "gtMatches": taken_by[object_columns],
                "dtScores": scores[results],
                "gtIgnore": object_ignored[objects],
                "dtIgnore": ignored[result_columns],
            }
            for (image, label), results, objects, result_columns, object_columns in rows
        ]
        for place in with_zero:
            entries[place][_MATCHED] = is_matched[area, :, spans[0][place]]
        return entries

    return cells, list(starmap(in_range, enumerate(grid.ranges)))


def _distinct(*parts: Ints) -> Ints:
    """``np.union1d`` takes several times as long on a batch."""
    values: Ints = np.sort(np.concatenate([[-1], *parts]))
    return values[1:].compress(values[1:] != values[:-1])


def _as_numbers(ids: list[Any]) -> Floats:
    """Ids that are no numbers all become -1, which still marks a match."""
    try:
        return np.array(ids, np.float64)
    except (TypeError, ValueError):
        return np.full(len(ids), -1.0)


def _as_flags(blocks: Sequence[Ints], grid: Grid) -> Bools:
    """By range, threshold and record."""
    flags = np.empty((len(grid.ranges), len(grid.thresholds), len(blocks[0])), bool)
    for (areas, levels), bits in zip(grid.blocks, blocks, strict=True):
        own = flags[areas.start : areas.stop, levels.start : levels.stop]
        np.bitwise_and(bits, _BITS[: len(areas), : len(levels)], out=own, casting="unsafe")
    return flags


def matches_in(entries: Sequence[Record | None], grid: Grid) -> Iterator[Matched]:
    """For each range apart, as an edit may have left them with different results."""
    images, classes, ranges = len(grid.images), len(grid.classes), len(grid.ranges)
    if len(entries) != classes * ranges * images:
        raise InputError(
            f"evalImgs has {len(entries):,} entries, but _paramsEval has {classes} classes × {ranges} ranges × "
            f"{images:,} images. Set both from the same evaluation, with evalImgs as a flat list."
        )
    every = np.fromiter(entries, object, len(entries)).reshape(classes, ranges, images)
    is_filled = np.fromiter(map(is_not, entries, repeat(None)), bool, len(entries)).reshape(every.shape)
    for area, ends in enumerate(grid.ranges):
        # By image, which is how they were made and so how they lie in memory.
        image, label = np.nonzero(is_filled[:, area].T)
        yield _matched(image * classes + label, every[label, area, image].tolist(), replace(grid, ranges=[ends]))


def _matched(cell: Ints, entries: list[Record], grid: Grid) -> Matched:
    def column(field: str) -> list[Any]:
        return list(map(itemgetter(field), entries))

    def joined(parts: list[Any]) -> Bools:
        return np.concatenate([np.empty((len(grid.thresholds), 0), bool), *parts], axis=1).astype(bool, copy=False)

    def lengths(parts: list[Any]) -> Ints:
        return np.fromiter(map(len, parts), np.int64, len(parts))

    def as_bits(flags: Bools) -> tuple[Ints, ...]:
        bits = np.zeros((len(grid.blocks), flags.shape[1]), np.int16)
        for level, row in enumerate(flags):
            bits[level // THRESHOLD_COUNT] |= row.astype(np.int16) << level % THRESHOLD_COUNT
        return tuple(bits.astype(np.int64))

    is_matched = joined([entry.get(_MATCHED, entry["dtMatches"]) for entry in entries])
    counts, scores, left_out = ~joined(column("dtIgnore")), column("dtScores"), column("gtIgnore")
    starts, objects = ragged.starts_of(lengths(scores)), lengths(left_out)
    owner, score = ragged.owners(starts), np.fromiter(chain.from_iterable(scores), float, starts[-1])
    truth = grid.table(np.repeat(cell, objects))
    counted = (np.concatenate([[], *filter(len, left_out)]) == 0).astype(np.uint8)
    rank = (np.arange(len(owner)) - starts[owner]).astype(np.int32)
    matches = Matches((counted,) * len(grid.blocks), rank, as_bits(is_matched & counts), as_bits(~is_matched & counts))
    return Matched(grid, Paired(truth, grid.table(cell[owner], score=score)), matches)
