"""The arrays of ``eval``: precision, the score at which it is read, and recall."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from detect_eval.arrays import Counts, Floats, Ints
from detect_eval.data.ordering import grouped, ranked
from detect_eval.integrations.pycocotools.matches import Matches, Words, places_of
from detect_eval.integrations.pycocotools.params import Grid
from detect_eval.kernels.coco import THRESHOLD_COUNT
from detect_eval.kernels.precision import Ranked, Selection
from detect_eval.metrics.coco import PADDING
from detect_eval.metrics.ranking import at_recalls, hits_needed

UNDEFINED = -1


class Outcomes(NamedTuple):
    """In one range of size: the objects that count, then the results, those of a cell best first."""

    object_cell: Ints
    cell: Ints
    score: Floats
    turn: Counts
    hits: Words
    alarms: Words

    @staticmethod
    def of(matches: Matches, area: int) -> "Outcomes":
        found, object_cell = matches.found, matches.truth.cell[matches.counts[area]]
        return Outcomes(object_cell, found.cell, found.score, found.turn, matches.hits[area], matches.alarms[area])


def accumulate(outcomes_in: Callable[[int], Outcomes], done: Grid, wanted: Grid, recalls: Floats) -> dict[str, Floats]:
    """What is wanted is looked up among what was evaluated, and is undefined if it is not there."""
    levels, classes = len(done.thresholds), len(done.classes)
    # With a threshold and a class to spare, which a failed look-up picks.
    shape = levels + 1, len(recalls), classes + 1, len(wanted.ranges), len(wanted.caps)
    precision, scores, recall = (np.full(size, float(UNDEFINED)) for size in (shape, shape, (shape[0], *shape[2:])))
    image_rank = _places(done.images, wanted.images)
    for place, area in enumerate(_places(list(map(tuple, wanted.ranges)), list(map(tuple, done.ranges))).tolist()):
        if area < 0:
            continue
        objects, score, blocks = _in_rank(outcomes_in(area), image_rank, max(classes, 1))
        defined = np.flatnonzero(objects)
        for block, records in enumerate(blocks):
            first, last = THRESHOLD_COUNT * block, min(THRESHOLD_COUNT * (block + 1), levels)
            for column, cap in enumerate(wanted.caps):
                if cap <= max(done.caps):
                    curves = _curves(records, Selection(0, last - first, cap, PADDING), score, objects, recalls)
                    for array, curve in zip((precision, scores, recall), curves, strict=True):
                        array[first:last, ..., place, column][..., defined] = curve[..., defined]

    level = np.append(places_of(done.thresholds), -1)[_places(wanted.thresholds.tolist(), done.thresholds.tolist())]
    label = _places(wanted.classes, done.classes)
    arrays = {"precision": precision, "recall": recall, "scores": scores}
    return {name: array[level].take(label, axis=-3) for name, array in arrays.items()}


def _places(keys: Sequence[Any], among: Sequence[Any]) -> Ints:
    """-1 for one that is not there."""
    if keys == among:
        return np.arange(len(keys))
    places = {key: place for place, key in enumerate(among)}
    return np.array([places.get(key, -1) for key in keys], np.int64)


def _in_rank(outcomes: Outcomes, image_rank: Ints, classes: int) -> tuple[Ints, Floats, list[Ranked]]:
    """Of the images that have a rank: how many objects each class has, and the results by class and score."""
    image, label = np.divmod(outcomes.object_cell, classes)
    objects = np.bincount(label[image_rank[image] >= 0], minlength=classes)
    image, label = np.divmod(outcomes.cell, classes)
    kept = np.flatnonzero(image_rank[image] >= 0)
    ties = grouped(image_rank[image[kept]], int(image_rank.max(initial=0)) + 1).order
    order, starts = ranked(outcomes.score[kept], label[kept], classes, ties)
    rows = kept[order]
    hits, alarms = (words.take(rows, axis=1).astype(np.int64) for words in (outcomes.hits, outcomes.alarms))
    blocks = [Ranked(starts, *bits, outcomes.turn[rows]) for bits in zip(hits, alarms, strict=True)]
    return objects, outcomes.score[rows], blocks


def _curves(records: Ranked, selection: Selection, score: Floats, objects: Ints, recalls: Floats) -> list[Floats]:
    """Precision and its score by threshold, recall and class; and recall by threshold and class."""
    rising, places = np.unique(np.append(np.clip(recalls, 0, 1), [0, 1]), return_inverse=True)
    precision, found = at_recalls(records, selection, objects, rising)
    curves = precision, _scores(records, selection, score, hits_needed(objects, rising))
    within_reach = (np.where(recalls <= 1, curve[:, :, places[:-2]], 0).transpose(0, 2, 1) for curve in curves)
    return [*within_reach, found / np.maximum(objects, 1)]


def _scores(records: Ranked, selection: Selection, score: Floats, needed: Ints) -> Floats:
    """The score of the hit that brings so many, or 0. Where none is needed it is that of the class's best result."""

    def of_nth(rows: Ints, nth: Ints) -> Floats:
        starts = np.searchsorted(rows, records.starts)[:, None]
        places = starts[:-1] + nth
        return np.append(score[rows], 0)[np.where(places < starts[1:], places, -1)]

    within_cap = records.turn < selection.cap
    best = of_nth(np.flatnonzero(within_cap), np.zeros((1, 1), np.int64))
    rows = np.flatnonzero(within_cap & (records.hits != 0))
    hits = records.hits[rows]
    by_level = [of_nth(rows[hits >> level & 1 > 0], needed - 1) for level in range(selection.levels)]
    return np.where(needed > 0, by_level, best)
