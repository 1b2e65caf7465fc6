"""The report's part on tracks: its tables and its curve, and the data that the script draws the timelines from."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data import ragged
from detect_eval.data.table import NO_TRACK, Table
from detect_eval.data.tracks import ids_of
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.metrics.following import spans, true_tracks, video
from detect_eval.render.report.clips import Clips
from detect_eval.render.report.curves import hota_chart
from detect_eval.render.report.run import Run
from detect_eval.render.report.scenes import Album
from detect_eval.text import Report, printable

_MOST_SPANS = 150_000  # of the whole page
_MOST_ROWS = 400
_TILES = "hota", "det_a", "ass_a", "mota", "idf1", "id_switches", "fragmentations"
_COLUMNS = ("hota", "det_a", "ass_a", "loc_a", "mota", "idf1", "id_switches", "fragmentations", "true_tracks")


def tracks_view(run: Run, album: Album, runs: int) -> dict[str, Any]:
    """``runs`` share the page's room."""
    tracks = run.report["tracks"]
    return {
        "tiles": _TILES,
        "columns": _COLUMNS,
        "sequences": _lowest_first(tracks["sequences"]),
        "classes": _lowest_first(tracks["classes"]),
        "chart": hota_chart(tracks, run.shown.similarity.short),
        "data": _data(run.shown.uncut, run.leading_images, album, runs),
    }


def events_shown(data: Report) -> set[tuple[str, str, int]]:
    """The sequence, the true track and the frame of each that has its frames in the page."""
    sequences, clips = data["sequences"], data["clips"] or {"track": [], "at": []}
    starts = ragged.starts_of([own["length"] for own in sequences]).tolist()

    def event(track: int, moment: int) -> tuple[str, str, int]:
        sequence, _, number, _ = data["tracks"][track]
        frames, place = sequences[sequence]["frames"], moment - starts[sequence]
        return (
            sequences[sequence]["name"],
            data["ids"][number],
            frames[place] if place < len(frames) else frames[0] + place,
        )

    return set(map(event, clips["track"], clips["at"]))


def _lowest_first(parts: Report) -> list[str]:
    return sorted(parts, key=lambda name: parts[name]["hota"])[:_MOST_ROWS]


class _Ids(dict[str, int]):
    """The page has each id once, as text."""

    def numbers(self, table: Table, codes: Ints) -> Ints:
        distinct, place = np.unique(codes, return_inverse=True)
        found = [
            NO_TRACK if own is None else self.setdefault(printable(str(own)), len(self))
            for own in ids_of(table, distinct)
        ]
        return np.array(found, np.int64)[place]


def _data(run: Evaluation, leading_images: Sequence[int], album: Album, runs: int) -> dict[str, Any]:
    """Time is in moments. A span is its distance from the one before, its length, its follower, and its events."""
    truth, own, frames, ids = run.paired.truth, spans(run), video(run), _Ids()
    firsts, moment = true_tracks(run).firsts, frames.moment[truth.image[own.first]]
    assert truth.track is not None
    sequence, counts = frames.sequence[truth.image[firsts]], np.bincount(own.track, minlength=len(firsts))
    tracks = _worst_first(run, sequence)
    tracks = tracks[: ragged.starts_of(counts[tracks])[:-1].searchsorted(_MOST_SPANS // runs)]
    starts, rows = ragged.take(ragged.starts_of(counts), tracks)
    gaps = np.where(np.diff(own.track, prepend=-1), moment, moment - np.roll(moment + own.boxes, 1))
    followers = ids.numbers(run.paired.predictions, own.follower[rows])
    flat = np.column_stack([gaps[rows], own.boxes[rows], followers, (own.is_switch + 2 * own.is_break)[rows]])
    heads = np.column_stack(
        [sequence[tracks], truth.label[firsts[tracks]], ids.numbers(truth, truth.track[firsts[tracks]])]
    )

    events = np.flatnonzero((own.is_switch | own.is_break)[rows])
    is_leading = np.isin(truth.image[own.first[rows[events]]], leading_images)
    events = events[np.lexsort((~own.is_switch[rows[events]], ~is_leading))]
    clips = None
    if len(events) and run.can_be_drawn:
        hits = np.flatnonzero(own.follower != NO_TRACK)
        objects = np.column_stack([own.last[hits[hits.searchsorted(rows[events]) - 1]], own.first[rows[events]]])
        clips = Clips(run, ids.numbers).data(objects, album, runs)
        events = events[: len(clips["at"])]
        clips |= {"track": ragged.owners(starts)[events].tolist()}
    numbers = np.split(frames.frame[frames.in_time], ragged.starts_of(np.bincount(frames.sequence))[1:-1])
    return {
        "sequences": list(map(_sequence, frames.names, numbers)),
        "classes": [printable(ref.text) for ref in truth.classes],
        "tracks": [
            [*head, flat[first:last].ravel().tolist()]
            for head, (first, last) in zip(heads.tolist(), pairwise(starts.tolist()), strict=True)
        ],
        "clips": clips,
        "ids": list(ids),
        "events": int(np.count_nonzero(own.is_switch | own.is_break)),
        "switchesWithClips": int(own.is_switch[rows[events]].sum()) if clips else 0,
    }


def _worst_first(run: Evaluation, sequence: Ints) -> Ints:
    """The worst track of each sequence, then the second of each, and so on: by switches, breaks and misses."""
    own = spans(run)
    faults = own.boxes * (own.follower == NO_TRACK), own.is_break, own.is_switch
    order = np.lexsort((*(-np.bincount(own.track, fault, len(sequence)) for fault in faults), sequence))
    return order[np.argsort(np.arange(len(order)) - sequence[order].searchsorted(sequence[order]), kind="stable")]


def _sequence(name: str, frames: Ints) -> dict[str, Any]:
    """Frames in a row are given by the first."""
    is_in_a_row = bool((np.diff(frames) == 1).all())
    return {"name": printable(name), "length": len(frames), "frames": frames[: 1 if is_in_a_row else None].tolist()}
