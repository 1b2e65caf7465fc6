"""Which true tracks a run follows worse than its baseline did, and in which frames."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from detect_eval.analysis.courses import Course, TrackKey, courses, frames_of, missed_rows, span_frames
from detect_eval.analysis.identity import like_the_stored, track_fingerprints
from detect_eval.arrays import Ints
from detect_eval.data.paths import without_roots
from detect_eval.data.table import NO_TRACK
from detect_eval.data.tracks import TrackId, ids_of
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.gating.tolerances import LOST, NEW_BREAKS, NEW_SWITCHES
from detect_eval.gating.track_baseline import TrackBaseline, TrackRecord
from detect_eval.gating.track_events import NewEvents, added_stretch
from detect_eval.gating.track_noise import by_a_hair, margins
from detect_eval.metrics.following import spans
from detect_eval.metrics.section import PYTHON_ONLY, Section

SWITCH, BREAK = "switch", "break"

_DRIFT = 2  # frames by which a switch or a break may come sooner or later


@dataclass(frozen=True)
class TrackChange(Section):
    """A true track has a new "switch" or "break" in ``frame``, or is "lost" from there on for some frames.

    ``before`` and ``after`` count its switches, its breaks or the frames that it is found in. The fields from ``frame``
    to ``to_id`` are as in ``tracks.switches``. Where the baseline cannot tell the frame, it is one up to ``until``.
    """

    sequence: str
    label: str | None
    track: TrackId
    change: str
    frame: int
    image: str
    last_frame: int | None
    from_id: TrackId | None
    to_id: TrackId | None
    missed_from: int | None  # the frame in which the gap opens
    until: int | None
    before: int
    after: int
    borderline: bool
    _rows: tuple[int, int] = field(metadata=PYTHON_ONLY, repr=False, compare=False)  # its objects before and at it


class TrackChanges:
    """Each track is held against its own line, so no gain in one makes up for a loss in another."""

    def __init__(self, before: TrackBaseline, run: Evaluation) -> None:
        self._run, self._spans, (self._firsts, self._lasts) = run, spans(run), span_frames(run)
        self._is_found: list[bool] = (self._spans.follower != NO_TRACK).tolist()
        self._has_margins = any(own.borderline or own.near for own in before.tracks.values())
        self._varies = before.noise is not None
        self.worse: list[TrackChange] = []
        self.counting, self.borderline, self.has_gains = Counter[str](), Counter[str](), False  # by a check's name
        self.slips = 0  # the boxes that were only just found, and are only just missed
        now, (hashes, ignored) = courses(run), track_fingerprints(run)
        stored = {name: before.sequences.get(name) for name in (*ignored, *before.sequences)}
        regions = {name for name, digits in stored.items() if like_the_stored(ignored.get(name), digits) != digits}
        self.relabelled = [key for key in before.tracks if key not in now]
        for place, ((key, course), digits) in enumerate(zip(now.items(), hashes, strict=True)):
            if (record := before.tracks.get(key)) is None or record.truth != digits:
                self.relabelled.append(key)
            else:
                self.worse += self._changes(key, place, record, course)
        self.changed_sequences = sorted(regions | {key[0] for key in self.relabelled})
        self.worse.sort(key=lambda own: (own.borderline, own.sequence, own.frame))

    def _changes(self, key: TrackKey, place: int, record: TrackRecord, course: Course) -> Iterator[TrackChange]:
        gains = record.switches.total > len(course.switches) or record.breaks.total > len(course.breaks)
        self.has_gains |= (course.found > record.found or gains) and not (
            record.near or record.borderline or record.worst
        )
        if not record.found:  # whatever becomes of it is a gain
            return
        least_found, most_switches, most_breaks = record.worst or (record.found, 0, 0)
        lost = max(record.found - course.found, 0)
        firmly_lost = max(least_found - course.found, 0)
        if firmly_lost and record.borderline:
            slips = min(max(margins(self._run).just_missed[place] - record.near, 0), record.borderline, firmly_lost)
            firmly_lost, self.slips = firmly_lost - slips, self.slips + slips
        if firmly_lost and self._has_margins:  # a neighbour may have kept the prediction
            rows = missed_rows(self._run)[place]
            start = added_stretch(frames_of(self._run, rows).tolist(), lost, record.missed)
            rows = rows[:0] if start is None else rows[start : start + lost]
            if len(rows) and (by_a_hair(self._run)[rows] & ~margins(self._run).is_just_missed[rows]).all():
                firmly_lost, self.slips = 0, self.slips + firmly_lost
        self._count(LOST, lost, firmly_lost)

        span_at = {self._firsts[span]: span for span in course.spans}
        first, last = record.followed
        # To find it earlier or later than before, if with a gap between, is a gain.
        breaks = [own for own in course.breaks if own > first and self._lasts[self._hit_before(span_at[own])] < last]
        # A gap that grows or shrinks moves its end. Between repeated runs, only the counts can be expected to stay.
        reach = math.inf if self._varies else abs(course.found - record.found) + _DRIFT
        shows_the_loss = False
        for change, events, frames, most in (
            (SWITCH, record.switches, course.switches, most_switches),
            (BREAK, record.breaks, breaks, most_breaks),
        ):
            found = events.new_among(frames, record.followed, reach)
            are_more = len(frames) > events.total
            may_slip = not firmly_lost and self._has_margins and (change == SWITCH or bool(lost or record.near))
            slipped = [
                min(own.many, sum(may_slip and self._is_a_slip(change, span_at[one], are_more) for one in own.frames))
                for own in found
            ]
            more = max(len(frames) - events.total, 0) if events.parts else len(found)
            firm = max(min(more - sum(slipped), len(frames) - most), 0)
            self._count(NEW_SWITCHES if change == SWITCH else NEW_BREAKS, more, firm)
            counts = events.total, len(course.switches if change == SWITCH else course.breaks)
            for own, slips in zip(found, slipped, strict=True):
                yield self._event(key, change, span_at[own.frames[0]], own, counts, not firm or slips == own.many)
            shows_the_loss |= change == BREAK and bool(found) and (bool(firm) or not firmly_lost)
        if lost and not (shows_the_loss and course.followed[0] <= first and course.followed[1] >= last):
            yield self._loss(key, place, record, course, borderline=not firmly_lost)

    def _count(self, name: str, total: int, firm: int) -> None:
        self.counting[name] += firm
        self.borderline[name] += total - firm

    def _hit_before(self, span: int) -> int:
        """For a span that is a switch or a break."""
        return next(own for own in range(span - 1, -1, -1) if self._is_found[own])

    def _is_on_loan(self, span: int) -> bool:
        """Whether an id takes over by a hair, and the track's next stretch has the earlier id again."""
        own = self._spans
        after = next((later for later in range(span + 1, len(self._is_found)) if self._is_found[later]), span)
        hands_back = own.track[after] == own.track[span] and own.follower[after] == own.follower[self._hit_before(span)]
        return bool(hands_back and by_a_hair(self._run)[own.first[span]])

    def _is_a_slip(self, change: str, span: int, are_more: bool) -> bool:
        """Whether it comes of boxes at the threshold."""
        near, own, before = margins(self._run), self._spans, self._hit_before(span)
        if change == SWITCH and not are_more:
            return bool(by_a_hair(self._run)[[own.last[before], own.first[span]]].any())
        if change == SWITCH:
            return self._is_on_loan(span) or (bool(own.is_switch[before]) and self._is_on_loan(before))
        ends = [*own.first[before + 1 : span], *own.last[before + 1 : span]]
        if near.is_just_found[own.first[span]] or near.is_just_found[own.last[before]]:
            return True
        return bool(ends) and bool((near.is_just_missed[ends] | by_a_hair(self._run)[ends]).all())

    def _event(
        self, key: TrackKey, change: str, span: int, new: NewEvents, counts: tuple[int, int], borderline: bool
    ) -> TrackChange:
        own, before = self._spans, self._hit_before(span)
        gap = before + 1 if before + 1 < span else None
        rows = int(own.last[before]), int(own.first[gap if change == BREAK and gap else span])
        from_id, to_id = ids_of(self._run.paired.predictions, own.follower[[before, span]])
        frames = self._firsts[span], self._image(int(own.first[span])), self._lasts[before]
        until = new.frames[-1] if len(new.frames) > 1 else None
        return TrackChange(
            *key, change, *frames, from_id, to_id, gap and self._firsts[gap], until, *counts, borderline, rows
        )

    def _loss(self, key: TrackKey, place: int, record: TrackRecord, course: Course, *, borderline: bool) -> TrackChange:
        rows, own = missed_rows(self._run)[place], self._spans
        frames = frames_of(self._run, rows)
        first, until = _first_lost(frames, record, course)
        frame, row = int(frames[first]), int(rows[first])
        hit = next(
            (span for span in reversed(course.spans) if self._is_found[span] and self._lasts[span] < frame), None
        )
        last_frame, from_id, earlier = None, None, row
        if hit is not None:
            last_frame, earlier = self._lasts[hit], int(own.last[hit])
            (from_id,) = ids_of(self._run.paired.predictions, own.follower[[hit]])
        frames_and_ids = frame, self._image(row), last_frame, from_id, None, frame, until
        fields: tuple[Any, ...] = (*key, LOST, *frames_and_ids, record.found, course.found, borderline, (earlier, row))
        return TrackChange(*fields)

    def _image(self, row: int) -> str:
        return self._names[int(self._run.paired.truth.image[row])]

    @cached_property
    def _names(self) -> Sequence[str]:
        return without_roots(self._run.paired.truth.images.names)


def _first_lost(missed: Ints, record: TrackRecord, course: Course) -> tuple[int, int | None]:
    """Its place among the frames that a track is now missed in. If that is unsure, also the last that it could be."""
    (first, last), lost = record.followed, record.found - course.found
    could_be = np.flatnonzero((missed >= first) & (missed <= last)).tolist() or [0]
    if not course.found or course.followed[0] > first:
        return could_be[0], None
    if (start := added_stretch(missed.tolist(), lost, record.missed)) is not None:
        return start, None
    if course.followed[1] < last:
        return int(np.searchsorted(missed, course.followed[1])), None
    return could_be[0], int(missed[could_be[-1]]) if len(could_be) > lost else None
