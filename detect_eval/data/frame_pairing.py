"""Pairs the frames of two sides by their sequences and numbers, where their images' names do not settle it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Ints
from detect_eval.data import ragged
from detect_eval.data.frames import OF_FRAMES, frame_name, numbered_by_names
from detect_eval.data.image_finding import Found, find_images
from detect_eval.data.paths import VIDEO_SUFFIX, is_image_name, parts, stem
from detect_eval.data.refs import AMBIGUOUS, UNKNOWN, objects_of, places_of
from detect_eval.data.settings import Settings
from detect_eval.data.table import Images, Table
from detect_eval.data.tracks import has_tracks
from detect_eval.data.values import folded
from detect_eval.data.video import UNNAMED, Video, video_of
from detect_eval.errors import InputError, counted, examples, option, quote, refuse_doubts

_OF_A_VIDEO = re.compile(r"(?!(?:frame|image|img)_[0-9]+$).+_[1-9][0-9]*", re.IGNORECASE)


class _Side(NamedTuple):
    table: Table
    video: Video
    counts_from_one: bool  # by the rule of its format

    @property
    def has_zero(self) -> bool:
        return 0 in self.video.frame

    @property
    def has_own_names(self) -> bool:
        """Whether its images' names say more than their frames do."""
        named = numbered_by_names(self.table.images)
        return named is None or not np.array_equal(np.asarray(named.frames), self.video.frame)

    def locate(self, image: int) -> str:
        images = self.table.images
        origin: str | None = None if images.origins is None else images.origins[image]
        return origin or f"{self.table.source}, image {quote(images.refs[image].text)}"


class FoundFrames(NamedTuple):
    found: Found
    truth: Table  # either side may have got frames from the names of its images
    predictions: Table
    stray: str | None = None  # where the first prediction outside the truth's frames is
    is_by_frames: bool = False


def find_frames(truth: Table, predictions: Table, settings: Settings) -> FoundFrames:
    is_told = settings.pair_by or settings.image_map or not len(predictions.images) or not len(truth.images)
    ours, theirs = (None, None) if is_told else (_stated(truth), _stated(predictions))
    if ours and theirs and ours.counts_from_one and theirs.counts_from_one:
        return _refusing(_by_frames(ours, theirs, 0), settings)
    named = FoundFrames(find_images(truth, predictions, settings), truth, predictions)
    by_name = named.found.places
    is_whole = bool((by_name >= 0).all())
    for side, own, other in ((truth, ours, theirs), (predictions, theirs, ours)):
        # A bad frame is why the sides do not pair.
        if other and not own and not is_whole and side.images.origins is not None and side.track_fault:
            raise InputError(side.track_fault)
    ours, theirs = ours or _from_names(truth, theirs, is_whole), theirs or _from_names(predictions, ours, is_whole)
    if not ours or not theirs:
        return named

    shift, doubts = _shift(ours, theirs)
    framed = _by_frames(ours, theirs, shift, doubts)
    by_frame, are_tracks = framed.found.places, has_tracks(truth) and has_tracks(predictions)
    is_recounted = shift or (ours.counts_from_one and truth.format == "cvat")
    if is_recounted and not ours.has_own_names and not theirs.has_own_names:
        return _refusing(framed, settings)
    if not is_whole and _go_by_names(ours, theirs, by_name, by_frame):
        return named
    if not is_whole:
        is_as_good = (by_name >= 0).any() and (by_name >= 0).sum() >= (by_frame >= 0).sum()
        return named if is_as_good and not are_tracks else _refusing(framed, settings)
    for row in np.flatnonzero((by_name != by_frame) & are_tracks & (by_frame >= 0).all())[:1].tolist():
        names = truth.images.refs.texts
        doubt = (
            f"{theirs.locate(row)}: by its name the image is {quote(names[by_name[row]])} of {truth.source}, and by "
            f"its frame it is {quote(names[by_frame[row]])}. Count the frames of both sides alike, or give "
            f"{option('pair_by', 'name')}."
        )
        return _refusing(framed._replace(found=framed.found._replace(doubts=(doubt,))), settings)
    return named._replace(truth=ours.table, predictions=theirs.table)


def _go_by_names(ours: _Side, theirs: _Side, by_name: Ints, by_frame: Ints) -> bool:
    """Where only some names pair, or none. Each side may have numbered its own choice of the images."""
    if ours.counts_from_one or theirs.counts_from_one or AMBIGUOUS in by_name:
        return False
    if (by_name >= 0).any():
        return (ours.has_own_names or theirs.has_own_names) and not np.array_equal(by_name, by_frame)
    return not has_tracks(ours.table) and all(is_image_name(side.table.images.refs[0].text) for side in (ours, theirs))


def _refusing(framed: FoundFrames, settings: Settings) -> FoundFrames:
    """At once, as the frames that do not pair would get a cure that hides the cause."""
    refuse_doubts(framed.found.doubts, as_written=settings.as_written)
    return framed


def _stated(table: Table) -> _Side | None:
    video = video_of(table.images)
    return video and _Side(table, video, table.format in OF_FRAMES)


def _from_names(table: Table, other: _Side | None, do_names_pair: bool) -> _Side | None:
    """Where the other side's images have no names to pair by, or these are what Ultralytics saves of a video."""
    if other is None or (do_names_pair and not other.counts_from_one):
        return None
    images, others = numbered_by_names(table.images), other.table.images
    if images is None or (video := video_of(images)) is None:
        return None
    is_saved = table.format == "yolo" and all(_OF_A_VIDEO.fullmatch(stem(name)) for name in images.names)
    made = map(frame_name, others.sequence_names, other.video.frame)
    if is_saved or other.counts_from_one or others.names == list(made):
        return _Side(replace(table, images=images), video, is_saved)
    return None


def sequences_among(known: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The place of each wanted one, or UNKNOWN. clip is videos/Clip.mp4, if neither side has another such."""

    def plain(name: str) -> str:
        return folded(VIDEO_SUFFIX.sub("", parts(name)[-1]))

    if len(known) == len(wanted) == 1:
        return [0]
    exact, loose, own = places_of(known), places_of(map(plain, known)), places_of(map(plain, wanted))
    alike = {name: loose.get(plain(name), UNKNOWN) for name in wanted if own[plain(name)] >= 0}
    return [max(exact.get(name, alike.get(name, UNKNOWN)), UNKNOWN) for name in wanted]


def _in_the_truth(ours: _Side, theirs: _Side) -> Ints:
    """The sequence of each predicted frame."""
    places = sequences_among(ours.video.names, [*theirs.video.names, *theirs.table.idle_sequences])
    return np.array(places, np.int64)[theirs.video.sequence]


def _places(ours: _Side, theirs: _Side, shift: int) -> Ints:
    known = places_of(zip(ours.video.sequence.tolist(), ours.video.frame.tolist(), strict=True))
    wanted = zip(_in_the_truth(ours, theirs).tolist(), (theirs.video.frame + shift).tolist(), strict=True)
    return np.array([known.get(key, UNKNOWN) for key in wanted], np.int64)


def _shift(ours: _Side, theirs: _Side) -> tuple[int, list[str]]:
    """What makes a predicted frame the truth's, and any doubt of it. A side with a frame 0 counts from 0."""
    truth, predictions = ours.table.source, theirs.table.source
    if ours.has_zero and theirs.has_zero:
        return 0, []
    if ours.has_zero and theirs.counts_from_one and not ours.counts_from_one:
        return -1, []
    if theirs.has_zero and ours.counts_from_one and not theirs.counts_from_one:
        return 1, []
    cure = "so each box could meet the wrong frame. Count the frames of both sides from the same number."
    if theirs.has_zero and 1 in ours.video.frame:
        where = theirs.locate(int(theirs.video.frame.argmin()))
        return 0, [f"{where}: the frame is 0, and those of {truth} count from 1, {cure}"]
    if ours.has_zero:
        beyond = np.flatnonzero(_places(ours, theirs, 0) < 0)
        if len(beyond) and 1 in theirs.video.frame and (_places(ours, theirs, -1) >= 0).all():
            where = f"{theirs.locate(beyond[0])}: {truth} has no frame {theirs.video.frame[beyond[0]]}"
            return 0, [f"{where}. It counts from 0, and the predictions from 1, {cure}"]
    if ours.table.format != "cvat" or not ours.counts_from_one or theirs.counts_from_one:
        return 0, []
    # The predictions may have CVAT's own numbers.
    as_one, as_zero = (np.count_nonzero(_places(ours, theirs, shift) < 0) for shift in (0, 1))
    if as_one != as_zero and not min(as_one, as_zero):
        return int(as_zero < as_one), []
    if as_zero and as_one:  # then the frames that do not pair are refused, unless they are to be skipped
        return 0, []
    return 0, [
        f"{predictions} has neither the first nor the last frame of {truth}, so nothing tells whether it counts from "
        "0, as CVAT does, or from 1. List its first frame, even with nothing in it, or give "
        f"{option('as_written', True)} if it counts from 1."
    ]


def _by_frames(ours: _Side, theirs: _Side, shift: int, doubts: Sequence[str] = ()) -> FoundFrames:
    places, truth, predictions = _places(ours, theirs, shift), ours.table, theirs.table
    notes = {1: ("frames from 0",), -1: ("frame 1 as the truth's 0",)}.get(shift, ())
    strays = np.flatnonzero(places < 0)
    if len(strays) and len(held := strays[ragged.holding(predictions.image, len(places))[strays]]):
        strays = held
    stray = _stray(ours, theirs, int(strays[0]), shift) if len(strays) else None
    return FoundFrames(Found(places, notes, tuple(doubts)), truth, predictions, stray, is_by_frames=True)


def _stray(ours: _Side, theirs: _Side, image: int, shift: int) -> str:
    where, truth, sequence = theirs.locate(image), ours.table.source, _in_the_truth(ours, theirs)[image]
    if sequence < 0:
        name = theirs.video.names[theirs.video.sequence[image]]
        problem = f"{truth} has no sequence {quote(name)}. It has"
        problem = f"the frame names no sequence, and {truth} has" if name == UNNAMED else problem
        return f"{where}: {problem} {examples(ours.video.names)}."
    frames, frame = ours.video.frame[ours.video.sequence == sequence] - shift, theirs.video.frame[image]
    some = "the frames" if len(frames) == np.ptp(frames) + 1 else f"{len(frames):,} of the frames"
    return (
        f"{where}: the frame {frame} is outside the sequence {quote(ours.video.names[sequence])} of {truth}, which has "
        f"{some} {frames.min()} to {frames.max()}."
    )


def doubted_sequences(framed: FoundFrames, is_run: Bools) -> Iterator[str]:
    """A tracker that crashed leaves no file. ``is_run`` marks the truth's images that the predictions have."""
    truth, predictions = framed.truth, framed.predictions
    if not framed.is_by_frames and not (has_tracks(truth) and has_tracks(predictions)):
        return
    if is_run.all() or truth.format == predictions.format == "mot" or not (video := video_of(truth.images)):
        return
    is_missing = ~ragged.holding(video.sequence[is_run], len(video.names))
    is_missing[[place for place in sequences_among(video.names, predictions.idle_sequences) if place >= 0]] = False
    if missing := objects_of(video.names)[is_missing].tolist():
        yield (
            f"{predictions.source} lacks {counted(len(missing), 'sequence')} of {truth.source} ({examples(missing)}), "
            f"whose objects would all be misses. Give {option('missing_images', 'miss')} if nothing was found there, "
            f"or {option('missing_images', 'skip')} to leave out every frame that it does not list."
        )


def with_frames_of_both(listed: Images, framed: FoundFrames, found: Ints) -> tuple[Images, tuple[str, ...]]:
    """The truth's images and those added to them, with the frames that either side gives; and any note on that."""
    truth, predictions = framed.truth, framed.predictions
    if listed.frames is not None and None not in listed.frames.tolist():
        return listed, ()
    if theirs := video_of(predictions.images):
        sequences, frames = (
            np.full(len(listed), None) if own is None else own.copy() for own in (listed.sequences, listed.frames)
        )
        rows = np.flatnonzero(found >= 0)
        is_known = np.not_equal(frames[found[rows]], np.array(None))
        known, new = rows[is_known], rows[~is_known]
        # An added frame joins the sequence of those that paired, and counts as they do.
        names, shifts = objects_of(theirs.names), np.zeros(len(theirs.names), np.int64)
        names[theirs.sequence[known]] = sequences[found[known]]
        shifts[theirs.sequence[known]] = frames[found[known]].astype(np.int64) - theirs.frame[known]
        sequences[found[new]] = names[theirs.sequence[new]]
        frames[found[new]] = (theirs.frame + shifts[theirs.sequence])[new].astype(object)
        listed = replace(listed, sequences=sequences, frames=frames)
        if None not in frames.tolist():
            return listed, ()
    is_sound = truth.images.frames is None and not (truth.track_fault or predictions.track_fault)
    if is_sound and has_tracks(truth) and (named := numbered_by_names(listed)):
        return named, ("frames by the numbers in the images' names",)
    return listed, ()
