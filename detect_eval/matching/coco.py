"""The matching of the COCO protocol, which depends on the order of records with equal scores."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Bools, Bytes, Counts, Floats, Ints
from detect_eval.data.ordering import Grouped, grouped, ranked
from detect_eval.data.plan import Paired
from detect_eval.data.table import Images, Table
from detect_eval.kernels import coco as kernels
from detect_eval.kernels.precision import Ranked
from detect_eval.kernels.threads import alongside, spread, spread_groups
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.overlaps import Overlaps
from detect_eval.similarity.measure import Prepared

# As the reference makes them: the ninth is 0.8999999999999999.
THRESHOLDS = np.linspace(0.5, 0.95, kernels.THRESHOLD_COUNT)
SIZES = ("small", "medium", "large")
# Of all objects, and then of each size. Both ends are included.
AREAS = np.array([[0, 1e10], [0, 32**2], [32**2, 96**2], [96**2, 1e10]])

_ROWS_FOR_A_THREAD = 20_000
_WORK_PER_PAIR = 20


@dataclass(frozen=True)
class CocoOutcomes:
    """One row an object, then the predictions within the cap. Bit 10·a + t is range a at threshold t."""

    object_image: Ints
    object_label: Ints
    object_ranges: Bytes  # bit a: whether it counts in that range of size
    ranked: Ranked
    rows: Ints  # of the ranked predictions in their table


class Unranked(NamedTuple):
    """The same in the order of the tables, so that it concatenates over images."""

    object_ranges: Bytes
    hits: Ints
    alarms: Ints
    turn: Counts


class Rivals(NamedTuple):
    """What matching needs to know of the objects, then of the predictions. Bit a of the ranges is range a of four."""

    object_ranges: Bytes
    crowd: Bools
    tie_break: Ints  # of equal overlaps the highest wins, and then the last row
    label: Ints
    ranges: Bytes


def unranked_coco(matcher: Matcher, cap: int) -> Unranked:
    """The half that needs shapes, and only those of one image at a time."""
    with alongside(lambda: matcher.finder, is_worth_it=len(matcher.paired.predictions) > _ROWS_FOR_A_THREAD):
        in_turn, turn = _turns(matcher.paired, cap)
    return _unranked(matcher, in_turn, turn)


def rank_coco(paired: Paired, unranked: Unranked, cap: int) -> CocoOutcomes:
    """The half that needs every image, and no shapes."""
    return _in_order(paired, unranked, _ranking(paired, unranked.turn, cap))


def _unranked(matcher: Matcher, in_turn: Grouped, turn: Counts) -> Unranked:
    truth = matcher.paired.truth
    ranges = _ranges(truth, matcher.finder.truth_shapes, matcher.paired) * ~truth.is_region
    return Unranked(ranges, *_choose(matcher, in_turn, ranges), turn)


def _in_order(paired: Paired, unranked: Unranked, ranking: Grouped) -> CocoOutcomes:
    truth, (rows, starts) = paired.truth, ranking
    columns = _gathered([unranked.hits, unranked.alarms, unranked.turn], rows)
    return CocoOutcomes(truth.image, truth.label, unranked.object_ranges, Ranked(starts, *columns), rows)


def _gathered(columns: list[NDArray[Any]], rows: Ints) -> list[NDArray[Any]]:
    gathered = [np.empty(len(rows), column.dtype) for column in columns]

    def gather(start: int, stop: int) -> None:
        for column, out in zip(columns, gathered, strict=True):
            column.take(rows[start:stop], out=out[start:stop], mode="clip")  # any other mode makes a copy

    spread(gather, len(rows), least=_ROWS_FOR_A_THREAD)
    return gathered


def _turns(paired: Paired, cap: int) -> tuple[Grouped, Counts]:
    """The predictions within the cap, by image in the order in which they choose; and the turn of every one."""
    predictions, ties = paired.predictions, _by_ignored_class(paired, slice(None))
    by_score, starts = ranked(predictions.score, predictions.image, len(predictions.images), ties, as_they_come=True)
    turns = kernels.Turns(np.empty(len(by_score), np.int64), np.empty(len(by_score), np.int32))
    scratch = np.zeros((2, max(len(predictions.classes), 1)), np.int64)
    kernels.keep_within_cap.for_work(2 * len(by_score))(predictions.label, cap, by_score, starts, scratch, turns)
    return Grouped(turns.rows[: starts[-1]], starts), turns.turn


def _ranking(paired: Paired, turn: Counts, cap: int) -> Grouped:
    """By class and score. Ties go by the image's id, then by the ids of classes that are ignored, then by the file."""
    kept = slice(None) if turn.max(initial=0) < cap else np.flatnonzero(turn < cap)
    predictions, images = paired.predictions, paired.truth.images
    ties = grouped(image_ranks(images)[predictions.image[kept]], len(images), _by_ignored_class(paired, kept)).order
    order, starts = ranked(predictions.score[kept], predictions.label[kept], max(len(predictions.classes), 1), ties)
    return Grouped(order if isinstance(kept, slice) else kept[order], starts)


def _by_ignored_class(paired: Paired, kept: Ints | slice) -> Ints | None:
    if paired.class_id_ranks is None:
        return None
    ranks = paired.class_id_ranks[1][kept]
    return grouped(ranks, int(ranks.max(initial=0)) + 1).order


def _choose(matcher: Matcher, in_turn: Grouped, object_ranges: Bytes) -> tuple[Ints, Ints]:
    paired = matcher.paired
    truth, predictions = paired.truth, paired.predictions
    found = matcher.reaching(THRESHOLDS[0], in_turn.order)
    ties = paired.class_id_ranks[0] if paired.class_id_ranks else truth.image  # the same for all rivals
    ranges = _ranges(predictions, matcher.finder.predicted_shapes, paired)
    return choose(found, THRESHOLDS, in_turn, Rivals(object_ranges, truth.crowd, ties, predictions.label, ranges))


def choose(
    found: Overlaps, thresholds: Floats, in_turn: Grouped, rivals: Rivals, won: Ints | None = None
) -> tuple[Ints, Ints]:
    """Each prediction's hits and false alarms, under ten rising thresholds.

    ``won`` starts as zeros, and gets the bits under which each pair is matched.
    """
    objects, predictions, pairs = len(rivals.crowd), len(rivals.label), len(found.truth)
    won = np.empty(0, np.int64) if won is None else won
    choices = kernels.Choices(*found, np.zeros(predictions, np.int64), np.empty(pairs, np.uint8), won)
    kernels.index_choices.for_work(_WORK_PER_PAIR * pairs)(thresholds, choices)

    taken, taken_for = np.zeros(objects, np.int64), np.zeros(objects, np.int32)
    targets = kernels.Targets(rivals.object_ranges, rivals.crowd, rivals.tie_break, taken, taken_for)
    choosers = kernels.Choosers(rivals.label, rivals.ranges, *np.empty((2, predictions), np.int64))
    kernel, (rows, starts) = kernels.choose_in_turn.for_work(2 * predictions), in_turn

    def run(first: int, last: int) -> None:
        kernel(rows[starts[first] : starts[last]], choices, targets, choosers)

    spread_groups(run, starts, least=_ROWS_FOR_A_THREAD)
    return choosers.hits, choosers.alarms


def image_ranks(images: Images) -> Ints:
    """By id, and without ids by name, which is the order that paired images are in."""
    ranks = np.empty(len(images), np.int64)
    ranks[grouped(images.refs.id_ranks(), len(images)).order] = np.arange(len(images))
    return ranks


def _ranges(table: Table, shapes: Prepared, paired: Paired) -> Bytes:
    unstated = np.isnan(table.area)
    area = table.area
    if unstated.any():
        area = shapes.area if unstated.all() else np.where(unstated, shapes.area, area)
    ranges = np.zeros(len(table), np.uint8)
    kernels.mark_ranges.for_work(2 * len(table))(area, AREAS if paired.in_pixels else AREAS[:1], ranges)
    return ranges
