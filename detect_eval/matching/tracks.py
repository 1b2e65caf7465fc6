"""Matches tracks in three ways, by the rules of TrackEval: for HOTA, for CLEAR and for the identity figures."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.ordering import grouped
from detect_eval.data.plan import Paired
from detect_eval.data.table import Table
from detect_eval.data.tracks import Numbered, numbered
from detect_eval.data.video import Video, video_of
from detect_eval.kernels.heaviest import Assignment
from detect_eval.kernels.threads import for_each
from detect_eval.kernels.tracks import Memory, add_shares, follow_objects
from detect_eval.matching.groups import Rows
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import reaches
from detect_eval.matching.track_scene import EPSILON, Scene, heaviest, scene_of, weighted

ALPHAS = np.arange(0.05, 0.99, 0.05)  # with TrackEval's last digits
_MOSTLY, _HARDLY = 0.8, 0.2
_RECORDS_AT_ONCE, _SCENES_AT_A_TIME = 200_000, 4


class Tally(NamedTuple):
    """What adds up over sequences and classes. The last five have a column for each alpha."""

    objects: Floats
    predictions: Floats
    true_tracks: Floats
    predicted_tracks: Floats
    tp: Floats
    iou: Floats
    id_switches: Floats
    fragmentations: Floats
    mostly_tracked: Floats
    mostly_lost: Floats
    idtp: Floats
    hits: Floats
    located: Floats  # over the hits: their IoU
    associated: Floats  # the share of their two tracks that are hits of each other
    recalled: Floats  # that of the true track
    precise: Floats  # that of the predicted track


class Hits(NamedTuple):
    """CLEAR's."""

    truth: Ints
    prediction: Ints
    before: Ints  # the object of its true track's hit before, or else its own
    is_switch: Bools
    is_break: Bools


class Followed(NamedTuple):
    """The tally has a row for each class of each sequence."""

    sequence: Ints
    label: Ints
    tally: Tally
    hits: Hits


FOLLOWED = Rows.ANY, Rows.ANY, Rows.ANY, (Rows.OF_OBJECTS, Rows.OF_PREDICTIONS, Rows.OF_OBJECTS, Rows.ANY, Rows.ANY)


def follow_tracks(matcher: Matcher, sequence: Ints, *, tau: float, strict: bool) -> Followed:
    """The group must have whole sequences. ``sequence`` has each image's number among those of all groups."""
    paired, video = matcher.paired, video_of(matcher.paired.truth.images)
    assert video is not None
    sides = [replace(side, attributes={}) for side in (paired.truth, paired.predictions)]
    sizes = np.bincount(video.sequence, sum(np.bincount(side.image, minlength=len(sequence)) for side in sides))
    cuts = np.array(ragged.batches(sizes.astype(np.int64), _RECORDS_AT_ONCE))
    batch, count = ragged.owners(cuts)[video.sequence], len(cuts) - 1
    images, objects, predictions = (
        ragged.groups(own, count) for own in (batch, *(batch[side.image] for side in sides))
    )

    def follow(place: int) -> Followed:
        own, rows = images[place], (objects[place], predictions[place])
        ours, theirs = (_of_images(side, own, its) for side, its in zip(sides, rows, strict=True))
        part = Paired(ours, theirs, canvases=None if paired.canvases is None else paired.canvases[own])
        frames = Video(
            video.names,
            sequence[own],
            video.frame[own],
            video.moment[own] - video.moment[own].min(initial=len(sequence)),
        )
        return _followed(scene_of(part, matcher.similarity, frames), *rows, tau, strict)

    longest_first = sorted(range(count), key=lambda place: -len(objects[place]))
    threads = _SCENES_AT_A_TIME if matcher.similarity.is_thread_safe else 1
    return cast("Followed", _joined(for_each(follow, longest_first, most_threads=threads)))


def _of_images(table: Table, images: Ints, rows: Ints) -> Table:
    """As ``Table.of_images``, which would look at every record for each batch."""
    own = table if len(rows) == len(table) else table.take(rows)
    return replace(own, images=table.images.take(images), image=images.searchsorted(own.image))


def summed(values: NDArray[Any], group: Ints, count: int) -> Floats:
    """The rows of each group."""
    if values.ndim > 1:
        return np.stack([summed(column, group, count) for column in values.T], axis=1)
    return np.bincount(group, values, count).astype(np.float64, copy=False)


def _joined(parts: Any) -> Any:
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    return parts[0]._make(map(_joined, zip(*parts, strict=True)))


def _followed(scene: Scene, objects: Ints, predicted: Ints, tau: float, strict: bool) -> Followed:
    """It gets the rows that its records have in the group."""
    truth, predictions, found = scene
    sequence, label = np.append(truth.sequence, predictions.sequence), np.append(truth.label, predictions.label)
    cell, firsts = numbered(sequence, label)
    of_truth, of_predictions = (
        partial(summed, group=own, count=len(firsts)) for own in np.split(cell, [len(truth.label)])
    )
    pairs = numbered(truth.records.track[found.truth], predictions.records.track[found.prediction])
    is_close = reaches(found.overlap, tau, strict=strict)
    hits, iou = _clear(scene, is_close if strict else found.overlap >= tau - EPSILON)
    of_hits = partial(summed, group=truth.records.track[hits.truth], count=len(truth.label))
    tp = of_hits(np.ones(len(iou)))
    tally = Tally(
        of_truth(truth.length),
        of_predictions(predictions.length),
        of_truth(truth.length > 0),
        of_predictions(predictions.length > 0),
        of_truth(tp),
        of_truth(of_hits(iou)),
        of_truth(of_hits(hits.is_switch)),
        of_truth(of_hits(hits.is_break)),
        of_truth(tp / truth.length > _MOSTLY),
        of_truth(tp / truth.length < _HARDLY),
        of_truth(_identity(scene, pairs, is_close)),
        *map(of_truth, _hota(scene, pairs)),
    )
    rows = (
        objects[truth.rows[hits.truth]],
        predicted[predictions.rows[hits.prediction]],
        objects[truth.rows[hits.before]],
    )
    return Followed(sequence[firsts], label[firsts], tally, Hits(*rows, hits.is_switch, hits.is_break))


def _tracks_of(scene: Scene, edges: Ints) -> tuple[Ints, Ints]:
    """The true and the predicted."""
    truth, predictions, found = scene
    return truth.records.track[found.truth[edges]], predictions.records.track[found.prediction[edges]]


def _clear(scene: Scene, is_close: Bools) -> tuple[Hits, Floats]:
    """With the IoU of each."""
    truth, predictions, found = scene
    close, objects = found.where(is_close), len(truth.rows)
    edges = weighted(close.prediction, close.truth, close.overlap.copy(), len(predictions.rows))
    classes = 1 + max(truth.label.max(initial=0), predictions.label.max(initial=0))
    memory = Memory(*np.full((2, classes), -1), *np.full((3, len(truth.label)), -1))
    pairs, before, broke = (
        Assignment.empty(len(predictions.rows), objects),
        np.full(objects, -1),
        np.zeros(objects, bool),
    )
    follow_objects(edges, truth.records, predictions.records, memory, pairs, before, broke)
    hit = np.flatnonzero(pairs.held >= 0)
    before, prediction = np.where(before[hit] < 0, hit, before[hit]), close.prediction[pairs.held[hit]]
    is_switch = predictions.records.track[prediction] != predictions.records.track[close.prediction[pairs.held[before]]]
    return Hits(hit, prediction, before, is_switch, broke[hit]), close.overlap[pairs.held[hit]]


def _identity(scene: Scene, pairs: Numbered, is_close: Bools) -> Floats:
    """For each true track, the frames that it shares with the one predicted track that it gets."""
    frames = np.bincount(pairs.code[is_close], minlength=len(pairs.firsts)).astype(np.float64)
    (true, predicted), tracks = _tracks_of(scene, pairs.firsts), len(scene.truth.label)
    order = grouped(true, tracks).order
    kept = order[heaviest(weighted(true[order], predicted[order], frames[order], tracks), len(scene.predictions.label))]
    return summed(frames[kept], true[kept], tracks)


def _hota(scene: Scene, pairs: Numbered) -> list[Floats]:
    """The last five of a tally, for each true track. Each frame is matched once, by how well the tracks align."""
    truth, predictions, found = scene
    edges, shares = weighted(*found, len(predictions.rows)), np.zeros(len(pairs.firsts))
    add_shares(edges, pairs.code, EPSILON, np.zeros(len(predictions.rows)), np.zeros(len(truth.rows)), shares)
    true, predicted = _tracks_of(scene, pairs.firsts)
    alignment = shares / (truth.length[true] + predictions.length[predicted] - shares)
    kept = heaviest(edges._replace(weight=alignment[pairs.code] * found.overlap), len(truth.rows))

    iou, code = found.overlap[kept], pairs.code[kept]
    is_matched = ragged.holding(code, len(true))
    true, predicted, levels = true[is_matched], predicted[is_matched], len(ALPHAS) + 1
    key = (np.cumsum(is_matched) - 1)[code] * levels + np.searchsorted(ALPHAS - EPSILON, iou, side="right")
    hits, located = (
        summed(own, key, len(true) * levels).reshape(-1, levels)[:, :0:-1].cumsum(axis=1)[:, ::-1]
        for own in (np.ones(len(iou)), iou)
    )
    ours, theirs = truth.length[true, None], predictions.length[predicted, None]
    of_pairs = hits, located, *(hits * (hits / whole) for whole in (ours + theirs - hits, ours, theirs))
    return [summed(own, true, len(truth.label)) for own in of_pairs]
