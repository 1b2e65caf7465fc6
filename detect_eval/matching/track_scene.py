"""Whole sequences, made ready for the figures of tracks: in order of time, and with only what counts."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.checked_classes import NO_EXCUSE
from detect_eval.data.merging import stacked
from detect_eval.data.ordering import grouped
from detect_eval.data.plan import Paired
from detect_eval.data.shapes import Shapes, corners_of
from detect_eval.data.table import NO_TRACK, Table
from detect_eval.data.tracks import tracks_in
from detect_eval.data.video import Video
from detect_eval.kernels.heaviest import Assignment, Weighted, take_heaviest
from detect_eval.kernels.tracks import InTime
from detect_eval.matching.overlaps import OverlapFinder, Overlaps, greatest
from detect_eval.similarity.measure import Similarity

EPSILON = float(np.finfo(np.float64).eps)  # by which TrackEval lets an IoU fall short
_ON_A_REGION = 0.5


class Tracked(NamedTuple):
    """One side. Its tracks are numbered by sequence, class and id."""

    rows: Ints  # in the whole table, by frame and track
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


def scene_of(paired: Paired, similarity: Similarity[Any], video: Video, chosen: Bools) -> Scene:
    """Of the chosen images. The order of the files' rows does not show in it, so no tie depends on that."""
    sides = [replace(side, attributes={}) for side in (paired.truth, paired.predictions)]
    uncounted, is_distractor = _uncounted(sides[0], chosen)
    # The uncounted boxes include what the table ignores.
    is_listed = ragged.holding(uncounted.image, len(chosen))[sides[0].image] & sides[0].ignore
    truth, objects = _in_time(sides[0], video, chosen[sides[0].image] & ~is_listed)
    predictions, predicted = _in_time(sides[1], video, chosen[sides[1].image] & (sides[1].track != NO_TRACK))
    excusing = np.append(truth.ignore, is_distractor)
    truth = stacked([truth, uncounted], truth) if len(uncounted) else truth
    if paired.form == "box":
        truth, predictions = _by_corners(truth), _by_corners(predictions)

    finder = OverlapFinder(Paired(truth, predictions, canvases=paired.canvases), similarity)
    found = finder.against(predictions.image)
    predicted.records.track[_excused(truth, predictions, found, excusing)] = NO_TRACK
    found = found.where(~truth.is_region[found.truth] & (predicted.records.track != NO_TRACK)[found.prediction])
    return Scene(_measured(objects), _measured(predicted), found)


def _uncounted(truth: Table, chosen: Bools) -> tuple[Table, Bools]:
    """MOTChallenge's, and which of them are distractors."""
    given = truth.images.uncounted
    images = [] if given is None else [image for image in np.flatnonzero(chosen).tolist() if given[image] is not None]
    own = [] if given is None else given[images].tolist()
    boxes, image = np.concatenate([np.empty((0, 5)), *own]), np.repeat(np.array(images, np.int64), list(map(len, own)))
    shapes = Shapes.from_boxes(boxes[:, :4], xywh=True)
    return Table.of(truth.source, truth.images, image, shapes, ignore=np.ones(len(image), bool)), boxes[:, 4] > 0


def _in_time(table: Table, video: Video, keep: Bools) -> tuple[Table, Tracked]:
    rows = np.flatnonzero(keep)
    own = table.where(keep)
    track, firsts = tracks_in(own, video)
    order, starts = grouped(video.moment[own.image], len(video.moment), grouped(track + 1, len(firsts) + 1).order)
    records = InTime(track[order], own.label[order], starts)
    return own.take(order), Tracked(rows[order], records, video.sequence[own.image[firsts]], own.label[firsts], firsts)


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
