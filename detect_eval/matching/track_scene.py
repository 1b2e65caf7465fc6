"""Whole sequences, made ready for the figures of tracks: in order of time, and with only what counts."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.capacity import PAIRS, SLOW_PAIR
from detect_eval.data.checked_classes import NO_EXCUSE
from detect_eval.data.merging import stacked
from detect_eval.data.ordering import grouped
from detect_eval.data.plan import Paired
from detect_eval.data.shapes import Shapes, corners_of
from detect_eval.data.table import NO_TRACK, Table
from detect_eval.data.tracks import repeated_id, tracks_in
from detect_eval.data.video import Video
from detect_eval.errors import InputError, option, quote
from detect_eval.kernels.heaviest import Assignment, Weighted, take_heaviest
from detect_eval.kernels.tracks import InTime
from detect_eval.matching.overlaps import OverlapFinder, Overlaps, greatest
from detect_eval.similarity.measure import Similarity

EPSILON = float(np.finfo(np.float64).eps)  # by which TrackEval lets an IoU fall short
_ON_A_REGION = 0.5
_WEIGHTS = 1009, 1511, 2003, 2503


class Tracked(NamedTuple):
    """One side. Its tracks are numbered by sequence, class and id."""

    rows: Ints  # in its table, by frame and track
    records: InTime
    sequence: Ints  # of each track
    label: Ints
    length: Ints  # its records that count


class Scene(NamedTuple):
    truth: Tracked
    predictions: Tracked
    overlaps: Overlaps  # by rising prediction


def weighted(row: Ints, column: Ints, weight: Floats, rows: int) -> Weighted:
    return Weighted(row, column, weight, ragged.starts_of(np.bincount(row, minlength=rows)))


def heaviest(edges: Weighted, columns: int) -> Ints:
    """The edges of the one-to-one pairing with the greatest total weight."""
    pairs = Assignment.empty(len(edges.starts) - 1, columns)
    take_heaviest(edges, pairs)
    return pairs.held[pairs.held >= 0]


def refuse_for_tracks(fault: str | None) -> None:
    if fault:
        raise InputError(f"{fault} To score each frame alone, give {option('metrics', 'counts,coco')}.")


def scene_of(paired: Paired, similarity: Similarity[Any], video: Video) -> Scene:
    """Neither the order of the files' rows nor the predicted ids show in it, so no tie depends on those."""
    uncounted, is_distractor = _uncounted(paired.truth)
    # The uncounted boxes include what the table ignores.
    is_listed = ragged.holding(uncounted.image, len(video.frame))[paired.truth.image] & paired.truth.ignore
    truth, objects = _in_time(paired.truth, video, ~is_listed)
    predictions, predicted = _in_time(paired.predictions, video, None)
    excusing = np.append(truth.ignore, is_distractor)
    truth = stacked([truth, uncounted], truth) if len(uncounted) else truth
    if paired.form == "box":
        truth, predictions = _by_corners(truth), _by_corners(predictions)

    finder = OverlapFinder(Paired(truth, predictions, canvases=paired.canvases), similarity)
    found = finder.against(predictions.image)
    if SLOW_PAIR * len(found.truth) > PAIRS.most:
        for image in np.flatnonzero(SLOW_PAIR * np.bincount(truth.image[found.truth]) > PAIRS.most)[:1].tolist():
            raise PAIRS.refusal(
                f"{predictions.source}: too many predictions overlap the objects of the frame "
                f"{quote(truth.images.refs[image].text)} (a pair of tracked shapes counts as {SLOW_PAIR})"
            )
    predicted.records.track[_excused(truth, predictions, found, excusing)] = NO_TRACK
    found = found.where(~truth.is_region[found.truth] & (predicted.records.track != NO_TRACK)[found.prediction])
    return Scene(_measured(objects), _measured(predicted), found)


def _uncounted(truth: Table) -> tuple[Table, Bools]:
    """MOTChallenge's, and which of them are distractors."""
    given = () if truth.images.uncounted is None else truth.images.uncounted
    own = {image: boxes for image, boxes in enumerate(given) if boxes is not None}
    boxes = np.concatenate([np.empty((0, 5)), *own.values()])
    image = np.repeat(np.array(list(own), np.int64), list(map(len, own.values())))
    shapes = Shapes.from_boxes(boxes[:, :4], xywh=True)
    return Table.of(truth.source, truth.images, image, shapes, ignore=np.ones(len(image), bool)), boxes[:, 4] > 0


def _in_time(table: Table, video: Video, keep: Bools | None) -> tuple[Table, Tracked]:
    """Without ``keep`` these are the predictions, and those are kept that have an id."""
    track, firsts = tracks_in(table, video)
    moment = video.moment[table.image]
    rank = track + 1 if keep is not None else _by_course(table, track + 1, moment, len(firsts) + 1)
    order = grouped(moment, len(video.moment), grouped(rank, len(firsts) + 1).order).order
    order = order[(track != NO_TRACK if keep is None else keep)[order]]
    own, track = table.take(order), track[order]
    if (track[1:][(np.diff(track) == 0) & (np.diff(own.image) == 0)] != NO_TRACK).any():
        refuse_for_tracks(repeated_id(table, table.locate))
    records = InTime(
        track, own.label, ragged.starts_of(np.bincount(video.moment[own.image], minlength=len(video.moment)))
    )
    return own, Tracked(order, records, video.sequence[table.image[firsts]], table.label[firsts], firsts)


def _by_course(table: Table, track: Ints, moment: Ints, count: int) -> Ints:
    """Ranks each record's track by where and when it is, so that renumbering the ids decides no tie.

    Sums of whole numbers are the same in any order.
    """
    place = np.rint(sum(side * weight for side, weight in zip(table.shapes.around().numbers.T, _WEIGHTS, strict=True)))
    keys = (np.bincount(track, own, count) for own in (place, moment, None))
    ranks: Ints = np.argsort(np.lexsort(tuple(keys)))[track]
    return ranks


def _measured(side: Tracked) -> Tracked:
    return side._replace(length=np.bincount(side.records.track + 1, minlength=len(side.label) + 1)[1:])


def _by_corners(table: Table) -> Table:
    """TrackEval takes areas from the corners, which moves the last digit of an IoU."""
    return replace(table, shapes=Shapes.from_boxes(corners_of(table.shapes.around())))


def _excused(truth: Table, predictions: Table, found: Overlaps, excusing: Bools) -> Bools:
    """The predictions that pair with an ignored object, or that pair with nothing and lie mostly on a crowd."""
    on_crowd, count = found.where(truth.crowd[found.truth]), len(predictions)
    excused = greatest(on_crowd.prediction, on_crowd.overlap, count) > _ON_A_REGION + EPSILON
    if predictions.excuse is not None:
        excused |= predictions.excuse != NO_EXCUSE
    if excusing.any() or excused.any():
        close = found.where((found.overlap >= _ON_A_REGION - EPSILON) & ~truth.crowd[found.truth])
        kept = heaviest(weighted(*close, count), len(truth))
        excused[close.prediction[kept]] = excusing[close.truth[kept]]
    return excused
