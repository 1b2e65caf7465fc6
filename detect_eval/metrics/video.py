"""Whether each true track is found, or read, at least once, and how soon. The predictions need no track ids."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any, NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Counts, Floats, Ints
from detect_eval.data.paths import without_roots
from detect_eval.data.refs import objects_of
from detect_eval.data.table import NO_TRACK
from detect_eval.data.tracks import TrackId, repeated_id
from detect_eval.errors import LeftOutError, counted
from detect_eval.frozen import frozen, frozen_entity
from detect_eval.matching.reads import MISREAD, NO_TEXT, READ
from detect_eval.metrics.class_means import Figures, statistic_from
from detect_eval.metrics.curve import ratio
from detect_eval.metrics.following import TRUE_TRACKS, tracks_named, true_tracks, video
from detect_eval.metrics.metric import Evaluated, Metric, Need, Statistic, matched, once
from detect_eval.metrics.reading import TEXTS, reads
from detect_eval.metrics.section import ByClass, Entries, Hits, Loss, Misses, Section, Share, Size, section_at
from detect_eval.text import Report

_NEVER = np.iinfo(np.int64).max
_PARTS = "found", "read"


@frozen
class AtLeastOnce(Section):
    """The frames are those from a track's first until it first succeeds, among the tracks that ever do."""

    rate: Share
    tracks: Hits
    never: Misses
    median_frames: Loss
    mean_frames: Loss
    p95_frames: Loss


@frozen
class ReadAtLeastOnce(AtLeastOnce):
    """Of the tracks that have a text."""

    misread: Misses  # in any frame, even if another is read right


@frozen
class LostTrack(Section):
    """``image`` is its first frame."""

    sequence: str
    label: str | None
    track: TrackId
    first_frame: int
    last_frame: int
    image: str
    text: str | None


@frozen_entity
class FoundFigures(Section):
    true_tracks: Size
    found: AtLeastOnce

    def __getattr__(self, name: str) -> Any:
        if name in ("read", "never_read"):
            raise LeftOutError(f"video.{name} needs a text on both sides.")
        raise AttributeError(f"video has no figure {name!r}")


@frozen_entity
class ReadFigures(FoundFigures):
    read: ReadAtLeastOnce


@frozen_entity
class FoundOnVideo(FoundFigures):
    sequences: Mapping[str, FoundFigures] = field(repr=False)
    classes: Mapping[str, FoundFigures] = field(repr=False)
    never_found: Sequence[LostTrack] = field(repr=False)


@frozen_entity
class ReadOnVideo(FoundOnVideo):
    sequences: Mapping[str, ReadFigures] = field(repr=False)
    classes: Mapping[str, ReadFigures] = field(repr=False)
    read: ReadAtLeastOnce
    never_read: Sequence[LostTrack] = field(repr=False)


class _Fates(NamedTuple):
    """A row for each true track."""

    first: Ints  # the row of its earliest object
    last_frame: Ints
    found: Floats  # the frames until then, or NaN for never
    read: Floats
    with_text: Ints  # the row of its first object that has one, or _NEVER
    is_misread: Bools


@once
def _fates(run: Evaluated) -> _Fates:
    (track, firsts), truth = true_tracks(run), run.paired.truth
    frame, rows, has_track = video(run).frame[truth.image], np.arange(len(truth)), track != NO_TRACK

    def least(values: Ints, among: Bools) -> Ints:
        lowest, chosen = np.full(len(firsts), _NEVER), among & has_track
        np.minimum.at(lowest, track[chosen], values[chosen])
        return lowest

    def frames_until(succeeds: Bools) -> Floats:
        when = least(frame, succeeds)
        return np.where(when == _NEVER, np.nan, when - start)

    start = least(frame, has_track)
    verdict = np.full(len(truth), NO_TEXT, np.uint8) if TEXTS.why_unmet(run) else reads(run).verdict
    return _Fates(
        least(rows, frame == np.append(start, 0)[track]),
        -least(-frame, has_track),
        frames_until(matched(run)[1].found),
        frames_until(verdict == READ),
        least(rows, verdict != NO_TEXT),
        least(rows, verdict == MISREAD) != _NEVER,
    )


def _how_soon(frames: Floats, group: Ints, groups: int) -> dict[str, Any]:
    """The percentiles are NumPy's, for all groups at once."""
    succeeds = ~np.isnan(frames)
    total, frames, group = np.bincount(group, minlength=groups), frames[succeeds], group[succeeds]
    count, rising = np.bincount(group, minlength=groups), np.append(frames[np.lexsort((frames, group))], np.nan)

    def percentile(share: float) -> Floats:
        below, part = np.divmod(share * (count - 1), 1)
        place = np.where(count > 0, np.cumsum(count) - count + below.astype(np.int64), -1)
        return np.asarray(rising[place] + part * (rising[place + ((part > 0) & (count > 0))] - rising[place]))

    return {
        "rate": ratio(count, total),
        "tracks": count,
        "never": total - count,
        "median_frames": percentile(0.5),
        "mean_frames": ratio(np.bincount(group, frames, groups), count),
        "p95_frames": percentile(0.95),
    }


def _figures(run: Evaluated, fates: _Fates, group: Ints, groups: int) -> dict[str, Any]:
    figures = {"true_tracks": np.bincount(group, minlength=groups), "found": _how_soon(fates.found, group, groups)}
    if not TEXTS.why_unmet(run):
        has_text, misread = fates.with_text != _NEVER, np.bincount(group[fates.is_misread], minlength=groups)
        figures["read"] = _how_soon(fates.read[has_text], group[has_text], groups) | {"misread": misread}
    return figures


def _row(columns: Mapping[str, Any], place: int) -> dict[str, Any]:
    kinds = zip(_PARTS, (AtLeastOnce, ReadAtLeastOnce), strict=True)
    parts: dict[str, Section] = {
        name: section_at(kind, columns[name], place) for name, kind in kinds if name in columns
    }
    return {"true_tracks": columns["true_tracks"].item(place), **parts}


def _by_name(names: Sequence[str], columns: Mapping[str, Any]) -> ByClass[Any]:
    kind = ReadFigures if "read" in columns else FoundFigures
    return ByClass(names, columns, lambda place: kind(**_row(columns, place)))


def _video(run: Evaluated) -> FoundOnVideo:
    fates, truth, frames = _fates(run), run.paired.truth, video(run)
    sequence = frames.sequence[truth.image[fates.first]]
    labels, label = np.unique(truth.label[fates.first], return_inverse=True)
    figures: dict[str, Any] = {
        **_row(_figures(run, fates, np.zeros_like(label), 1), 0),
        "sequences": _by_name(frames.names, _figures(run, fates, sequence, len(frames.names))),
        "classes": _by_name(run.plan.classes.names_of(labels), _figures(run, fates, label, len(labels))),
        "never_found": _lost(run, np.isnan(fates.found)),
    }
    if TEXTS.why_unmet(run):
        return FoundOnVideo(**figures)
    return ReadOnVideo(**figures, never_read=_lost(run, np.isnan(fates.read) & (fates.with_text != _NEVER)))


def _lost(run: Evaluated, chosen: Bools) -> Entries[LostTrack]:
    """By sequence, class and id."""
    fates, truth, frames = _Fates._make(own[chosen] for own in _fates(run)), run.paired.truth, video(run)
    image = truth.image[fates.first]
    columns = {
        **tracks_named(run, fates.first),
        "first_frame": frames.frame[image].tolist(),
        "last_frame": fates.last_frame.tolist(),
        "image": objects_of(without_roots(truth.images.names))[image].tolist(),
        "text": [None if row == _NEVER else reads(run).expected[row] for row in fates.with_text.tolist()],
    }
    return Entries(LostTrack, columns)


def _statistic(run: Evaluated, of_classes: str) -> Statistic:
    """A track comes as often as its sequence, all of whose images are drawn together."""
    fates, truth = _fates(run), run.paired.truth

    def figures_in(times: Counts) -> Figures:
        drawn = _Fates._make(own.repeat(times[truth.image[fates.first]]) for own in fates)
        total = _figures(run, drawn, np.zeros_like(drawn.first), 1)
        return {f"{part}.{name}": own[0] for part in _PARTS for name, own in total.get(part, {}).items()}, {}

    return statistic_from("video", figures_in, of_classes)


def _remarks(report: Report) -> dict[str, str]:
    def remark(own: Report) -> str:
        tracks = f"{own['tracks']:,} of {counted(own['tracks'] + own['never'], 'track')}"
        wrong = f", {own['misread']:,} misread" if own.get("misread") else ""
        soon = "; frames: median {median_frames:g}, p95 {p95_frames:.1f}" if own["tracks"] else ""
        return tracks + wrong + soon.format_map(own)

    return {f"video.{part}.rate": remark(report["video"][part]) for part in _PARTS if part in report["video"]}


@once
def _why_ids_repeat(run: Evaluated) -> str | None:
    """Each class may have ids of its own, which meet once classes are ignored."""
    truth = run.paired.truth
    may_meet = truth.track is not None and len(truth.ignored_classes) > 1
    return truth.track_fault or (repeated_id(truth, truth.locate) if may_meet else None)


VIDEO: Metric[FoundOnVideo] = Metric(
    "video",
    _video,
    ReadOnVideo,
    needs={"video": Need(_why_ids_repeat, "{reason}"), "video.read": TEXTS},
    needs_truth=TRUE_TRACKS,
    needs_shapes=False,
    is_expected=False,
    headlines=[f"video.{part}.rate" for part in _PARTS],
    remarks=_remarks,
    meanings={
        "video.found.rate": "The share of the true tracks that are found in at least one frame.",
        "video.read.rate": "The share of the true tracks with a text that are read right in at least one frame.",
    },
    statistic=_statistic,
    follows_the_cut=True,
)
