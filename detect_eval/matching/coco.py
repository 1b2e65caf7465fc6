"""COCO's ``evaluate``, under any parameters. It depends on the order of records with equal scores."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Bytes, Counts, Floats, Ints
from detect_eval.data.ordering import Grouped, grouped, ranked
from detect_eval.data.plan import Paired
from detect_eval.data.table import Images, Table
from detect_eval.kernels import coco as kernels
from detect_eval.kernels.threads import ROWS_FOR_A_THREAD, alongside, spread_groups
from detect_eval.matching.coco_params import CocoParams
from detect_eval.matching.groups import Rows
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.overlaps import OverlapFinder, Overlaps
from detect_eval.similarity.measure import Prepared

# So that rounding cannot keep a shape from matching its copy.
_HIGHEST_THRESHOLD = 1 - 1e-10


class Matches(NamedTuple):
    """In the order of the tables, so that it concatenates over images. A tuple has an array for each block."""

    counted: tuple[Bytes, ...]  # bit a: whether the object counts in the block's range a
    rank: Counts  # how many of its image and class come before each prediction
    hits: tuple[Ints, ...]  # bit 10·a + t is range a at threshold t
    alarms: tuple[Ints, ...]
    won: tuple[Ints, ...] = ()  # likewise whether each pair is matched, if that was asked for

    def counts(self, params: CocoParams, area: int) -> Bools:
        """Whether each object does, in this range."""
        return self.counted[params.bits_of(area)[0][0]] >> area % kernels.RANGE_COUNT & 1 > 0


# What each member of ``Matches`` has a row for.
MATCHES = Rows.OBJECTS, Rows.PREDICTIONS, Rows.PREDICTIONS, Rows.PREDICTIONS, Rows.ANY


def evaluate(matcher: Matcher, params: CocoParams) -> Matches:
    """The half that needs shapes, and only those of one image at a time."""
    predictions, ties = matcher.paired.predictions, matcher.paired.class_id_ranks
    with alongside(lambda: matcher.finder, is_worth_it=len(predictions) > ROWS_FOR_A_THREAD):
        order, rank = within_cap(predictions, max(params.caps), None if ties is None else ties[1])
    return match(measured(matcher.finder), matcher.reaching(least_overlap(params), order.order), order, rank, params)


def within_cap(predictions: Table, cap: int, class_ranks: Ints | None) -> tuple[Grouped, Counts]:
    """The best of each class in each image, by image in the order in which they match; and the rank of every one."""
    ties = None if class_ranks is None else _in_order(class_ranks)
    by_score, starts = ranked(predictions.score, predictions.image, len(predictions.images), ties, as_they_come=True)
    kept = kernels.WithinCap(np.empty(len(by_score), np.int64), np.empty(len(by_score), np.int32))
    scratch = np.zeros((2, max(len(predictions.classes), 1)), np.int64)
    kernels.keep_within_cap(predictions.label, cap, by_score, starts, scratch, kept)
    return Grouped(kept.rows[: starts[-1]], starts), kept.rank


def least_overlap(params: CocoParams) -> float:
    """Negative if a threshold is 0, which shapes that are apart reach too."""
    return min(*params.thresholds, _HIGHEST_THRESHOLD) or -1.0


def measured(finder: OverlapFinder) -> Paired:
    """As ``match`` takes the tables: crowds are ignored, and a record that states no area has that of its shape."""
    truth, predictions = finder.paired.truth, finder.paired.predictions
    truth = replace(truth, area=areas_of(truth, finder.truth_shapes), ignore=truth.is_region)
    predictions = replace(predictions, area=areas_of(predictions, finder.predicted_shapes))
    return replace(finder.paired, truth=truth, predictions=predictions)


def match(
    paired: Paired, found: Overlaps, order: Grouped, rank: Counts, params: CocoParams, *, with_pairs: bool = False
) -> Matches:
    """Each prediction in the order takes the best object that is free, under each threshold and in each range."""
    truth, predictions, pairs = paired.truth, paired.predictions, len(found.truth)
    ties = paired.class_id_ranks[0] if paired.class_id_ranks else truth.image  # the same for all that could tie

    def in_block(areas: range, levels: range) -> tuple[Bytes, Ints, Ints, Ints]:
        thresholds, ends = np.full(kernels.THRESHOLD_COUNT, np.inf), np.array([params.ranges[a] for a in areas], float)
        thresholds[: len(levels)] = [min(params.thresholds[level], _HIGHEST_THRESHOLD) for level in levels]
        won = np.zeros(pairs if with_pairs else 0, np.int64)
        candidates = kernels.Candidates(*found, np.zeros(len(rank), np.int64), np.empty(pairs, np.int16), won)
        kernels.index_candidates(thresholds, candidates)

        free = np.zeros(len(truth), np.int64), np.zeros(len(truth), np.int32)
        objects = kernels.Objects(_in_ranges(truth.area, ends) * ~truth.ignore, truth.crowd, ties, *free)
        outcomes = np.empty((2, len(rank)), np.int64)
        detections = kernels.Detections(predictions.label, _in_ranges(predictions.area, ends), *outcomes)
        rows, starts = order

        def run(first: int, last: int) -> None:
            kernels.match_detections(rows[starts[first] : starts[last]], candidates, objects, detections)

        spread_groups(run, starts, least=ROWS_FOR_A_THREAD)
        return objects.ranges, detections.hits, detections.alarms, won

    counted, *bits = zip(*(in_block(*block) for block in params.blocks), strict=True)
    return Matches(counted, rank, *bits)


def ranking(paired: Paired, kept: Ints | slice, image_rank: Ints) -> Grouped:
    """These predictions by class and score. Ties go by the image, then by ignored classes, then by the file."""
    predictions = paired.predictions
    ties = _in_order(paired.class_id_ranks[1][kept]) if paired.class_id_ranks else None
    ties = grouped(image_rank[predictions.image[kept]], int(image_rank.max(initial=0)) + 1, ties).order
    order, starts = ranked(predictions.score[kept], predictions.label[kept], max(len(predictions.classes), 1), ties)
    return Grouped(order if isinstance(kept, slice) else kept[order], starts)


def image_ranks(images: Images) -> Ints:
    """By id, and without ids by name, which is the order that paired images are in."""
    ranks = np.empty(len(images), np.int64)
    ranks[grouped(images.refs.id_ranks(), len(images)).order] = np.arange(len(images))
    return ranks


def _in_order(ranks: Ints) -> Ints:
    return grouped(ranks, int(ranks.max(initial=0)) + 1).order


def areas_of(table: Table, shapes: Prepared) -> Floats:
    """As the records state them, or else those of their shapes."""
    unstated = np.isnan(table.area)
    if not unstated.any():
        return table.area
    return shapes.area if unstated.all() else np.where(unstated, shapes.area, table.area)


def _in_ranges(area: Floats, ends: Floats) -> Bytes:
    ranges = np.zeros(len(area), np.uint8)
    kernels.mark_ranges(area, ends, ranges)
    return ranges
