"""What one run did with each true track, in a form that can be set against another run."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data import ragged
from detect_eval.data.table import NO_TRACK
from detect_eval.data.tracks import TrackId
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.metrics.following import followed, rows_by_track, spans, tracks_named, true_tracks, video
from detect_eval.metrics.metric import once
from detect_eval.metrics.section import Section

TrackKey = tuple[str, str | None, TrackId]  # its sequence, its class and its id


class Course(NamedTuple):
    boxes: int
    found: int
    followed: tuple[int, ...]  # the first frame that it is found in and the last, or nothing
    switches: tuple[int, ...]  # their frames
    breaks: tuple[int, ...]
    spans: range


@dataclass(frozen=True)
class TrackDifference(Section):
    """A true track, with the frames that it is found in, its switches and its breaks in each of two runs."""

    sequence: str
    label: str | None
    track: TrackId
    before: Mapping[str, int]
    after: Mapping[str, int]


@once
def span_frames(run: Evaluation) -> tuple[list[int], list[int]]:
    """The first of each span, and the last."""
    return frames_of(run, spans(run).first).tolist(), frames_of(run, spans(run).last).tolist()


@once
def missed_rows(run: Evaluation) -> list[Ints]:
    """Of each true track, in order of time."""
    (order, starts), is_missed = rows_by_track(run), np.ones(len(run.paired.truth), bool)
    is_missed[followed(run).hits.truth] = False
    return [rows[is_missed[rows]] for rows in np.split(order, starts[1:-1])[1:]]


def frames_of(run: Evaluation, rows: Ints) -> Ints:
    frames: Ints = video(run).frame[run.paired.truth.image[rows]]
    return frames


@once
def courses(run: Evaluation) -> dict[TrackKey, Course]:
    """In the order of ``true_tracks``."""
    own, count, (firsts, lasts) = spans(run), len(true_tracks(run).firsts), span_frames(run)
    starts, is_found = ragged.starts_of(np.bincount(own.track, minlength=count)), own.follower != NO_TRACK
    marks, boxes, found = (is_found.tolist(), own.is_switch.tolist(), own.is_break.tolist()), own.boxes.tolist(), {}
    keys = zip(*tracks_named(run, own.first[starts[:-1]]).values(), strict=True)
    for key, (start, stop) in zip(keys, pairwise(starts.tolist()), strict=True):
        hits, switches, breaks = (list(compress(range(start, stop), marked[start:stop])) for marked in marks)
        found[key] = Course(
            sum(boxes[start:stop]),
            sum(boxes[span] for span in hits),
            (firsts[hits[0]], lasts[hits[-1]]) if hits else (),
            tuple(firsts[span] for span in switches),
            tuple(firsts[span] for span in breaks),
            range(start, stop),
        )
    return found


def track_differences(before: Evaluation, after: Evaluation) -> tuple[TrackDifference, ...]:
    """The largest first. A switch weighs as much as half of a track's frames, and a break as a tenth."""

    def counts(own: Course) -> dict[str, int]:
        return {"found": own.found, "switches": len(own.switches), "breaks": len(own.breaks)}

    weighed, earlier = [], courses(before)
    for key, course in courses(after).items():
        then, now = counts(earlier.get(key, course)), counts(course)
        found, switches, breaks = (abs(now[name] - then[name]) for name in now)
        if then != now:
            weighed.append((found / course.boxes + switches / 2 + breaks / 10, TrackDifference(*key, then, now)))
    return tuple(own for _, own in sorted(weighed, key=lambda pair: -pair[0]))
