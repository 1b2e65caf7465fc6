"""Which predicted id follows each true track, and when. The figures of tracks, the gate and the report share it."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Ints
from detect_eval.data.ordering import Grouped, grouped
from detect_eval.data.refs import objects_of
from detect_eval.data.table import NO_TRACK
from detect_eval.data.tracks import Numbered, has_tracks, ids_of, tracks_in
from detect_eval.data.video import Video, video_of
from detect_eval.errors import InputError, counted, examples, quote
from detect_eval.matching.backend import Rows
from detect_eval.matching.track_scene import refuse_for_tracks
from detect_eval.matching.tracks import FOLLOWED, Followed, Tally, follow_tracks
from detect_eval.metrics.metric import Evaluated, Need, once


class Spans(NamedTuple):
    """The stretches in which a true track is in every frame and keeps its follower, by track and then by time."""

    track: Ints  # into ``true_tracks``
    first: Ints  # the row of an object
    last: Ints
    boxes: Ints
    follower: Ints  # a value of the predictions' ``track``, or NO_TRACK where the object is missed
    is_switch: Bools  # at its first box
    is_break: Bools


@once
def _frames(run: Evaluated) -> Video | None:
    return video_of(run.paired.truth.images)


def is_a_tracker(run: Evaluated) -> bool:
    """Ids that are faulty are meant as ids all the same."""
    return has_tracks(run.paired.predictions) or run.paired.predictions.track_fault is not None


@once
def _without_ids(run: Evaluated) -> Bools:
    truth = run.paired.truth
    return ~truth.is_region & (truth.track is None or truth.track == NO_TRACK)


@once
def _why_no_true_tracks(run: Evaluated) -> str | None:
    """Against a tracker a fault in them is no reason. It stops the run, or a gate would cease to guard them."""
    truth, fault = run.paired.truth, run.paired.truth.track_fault
    if not has_tracks(truth) and not fault:
        return "the truth has no track ids"
    if not _frames(run):
        fault = fault or run.paired.predictions.track_fault or "not every image has the number of its frame"
        return fault.removesuffix(".")
    lacking = _without_ids(run)
    if not lacking.any() or (has_tracks(run.paired.predictions) and (fault or 2 * lacking.sum() <= len(truth))):
        return None
    objects = counted(int(lacking.sum()), "object has", "objects have")
    return fault.removesuffix(".") if fault else f"{objects} no track id (in {examples(truth.image_names(lacking))})"


def _check_the_truth(run: Evaluated) -> None:
    truth = run.paired.truth
    refuse_for_tracks(truth.track_fault)
    for row in np.flatnonzero(_without_ids(run))[:1].tolist():
        line = None if truth.images.origins is None else truth.images.origins[truth.image[row]]
        refuse_for_tracks(
            f"{line or truth.locate(row)}: an object has no track id, where others have one. Give it one."
        )


TRUE_TRACKS = Need(
    _why_no_true_tracks,
    "{name} needs true tracks, and {reason}. Give each object a track, and each image a sequence and a frame.",
)


@once
def video(run: Evaluated) -> Video:
    """Where ``TRUE_TRACKS`` is met."""
    frames, images = _frames(run), run.paired.truth.images
    assert frames is not None
    order = frames.in_time
    for place in np.flatnonzero((np.diff(frames.sequence[order]) == 0) & (np.diff(frames.frame[order]) == 0))[:1]:
        image, other = order[place : place + 2]
        raise InputError(
            f"The images {quote(images.refs[image].text)} and {quote(images.refs[other].text)} are both frame "
            f"{frames.frame[image]} of {quote(frames.names[frames.sequence[image]])}. Give each frame one image, "
            "and each video the name of its sequence."
        )
    return frames


@once
def true_tracks(run: Evaluated) -> Numbered:
    """Each object's, and one object of each. They are in order of sequence, class and id."""
    _check_the_truth(run)
    return tracks_in(run.paired.truth, video(run))


@once
def followed(run: Evaluated) -> Followed:
    """The tally is in order of sequence and class, so that no sum depends on how the work was cut."""
    # A reader knows the line. Ids that meet only once classes are joined or ignored show later.
    _check_the_truth(run)
    refuse_for_tracks(run.paired.predictions.track_fault)
    follow = partial(follow_tracks, tau=run.plan.settings.iou, strict=run.plan.settings.strict)
    sequence, label, tally, hits = run.backend.map_sequences(
        "Following the tracks", follow, FOLLOWED, (Rows.IMAGES, video(run).sequence)
    )
    order = np.lexsort((label, sequence))
    return Followed(sequence[order], label[order], Tally._make(own[order] for own in tally), hits)


@once
def rows_by_track(run: Evaluated) -> Grouped:
    """The truth's in order of time, in groups: first the regions, and then each true track."""
    (track, firsts), truth = true_tracks(run), run.paired.truth
    return grouped(track + 1, len(firsts) + 1, grouped(video(run).moment[truth.image], len(truth.images)).order)


def followers(run: Evaluated) -> Ints:
    """For each object a value of the predictions' ``track``, or NO_TRACK where it is missed."""
    follower, ids, hits = np.full(len(run.paired.truth), NO_TRACK), run.paired.predictions.track, followed(run).hits
    if ids is not None:
        follower[hits.truth] = ids[hits.prediction]
    return follower


def tracks_named(run: Evaluated, rows: Ints) -> dict[str, list[Any]]:
    """The sequence, the class and the id of these objects. The class is the truth's own, even if it is ignored."""
    truth, frames = run.paired.truth, video(run)
    assert truth.track is not None
    classes, label = truth.own_classes
    return {
        "sequence": objects_of(frames.names)[frames.sequence[truth.image[rows]]].tolist(),
        "label": objects_of([*classes, None])[label[rows]].tolist(),
        "track": ids_of(truth, truth.track[rows]),
    }


@once
def spans(run: Evaluated) -> Spans:
    truth, hits, follower = run.paired.truth, followed(run).hits, followers(run)
    is_switch, is_break = np.zeros((2, len(truth)), bool)
    is_switch[hits.truth], is_break[hits.truth] = hits.is_switch, hits.is_break
    track, moment, (order, starts) = true_tracks(run).code, video(run).moment[truth.image], rows_by_track(run)
    order = order[starts[1] :]
    goes_on = (np.diff(track[order]) == 0) & (np.diff(moment[order]) == 1) & (np.diff(follower[order]) == 0)
    cuts = np.flatnonzero(np.concatenate([[True], ~goes_on, [True]])[: len(order) + 1])
    first, last = order[cuts[:-1]], order[cuts[1:] - 1]
    return Spans(track[first], first, last, np.diff(cuts), follower[first], is_switch[first], is_break[first])
