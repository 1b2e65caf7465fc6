"""The baseline of a tracker: a line for each true track, and none for a frame."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from detect_eval.analysis.courses import TrackKey
from detect_eval.errors import InputError, quote
from detect_eval.gating.baseline import Recorded, Spread
from detect_eval.gating.track_events import CHECKSUM, Events


class TrackRecord(NamedTuple):
    """Its fields are the keys of its line, which leaves out those that are empty."""

    truth: str  # a hash of its frames and shapes
    boxes: int
    found: int
    followed: Sequence[int] = ()  # the first frame that it is found in, and the last
    switches: Events = Events()
    breaks: Events = Events()
    missed: str = ""  # a checksum of the frames that it is missed in, which places a loss that is no new break
    borderline: int = 0  # with scores: the frames in which it is only just found
    near: int = 0  # and those in which it is only just missed
    worst: Sequence[int] = ()  # where repeated runs did worse: the least found, and the most switches and breaks


@dataclass(frozen=True)
class TrackBaseline(Recorded):
    by_class: bool
    tracks: Mapping[TrackKey, TrackRecord]
    sequences: Mapping[str, str]  # a hash of what the truth ignores in each
    noise: Spread | None = None  # None from one run


def track_lines(baseline: TrackBaseline) -> Iterator[dict[str, Any]]:
    """Each sequence ends with a line of its own, so that no comma comes or goes."""
    by_sequence: dict[str, list[TrackKey]] = {name: [] for name in sorted(baseline.sequences)}
    for key in sorted(baseline.tracks, key=lambda key: (key[1] or "", isinstance(key[2], str), key[2])):
        by_sequence[key[0]].append(key)
    for name, keys in by_sequence.items():
        for key in keys:
            record = baseline.tracks[key]
            own = record._asdict() | {"switches": record.switches.to_json(), "breaks": record.breaks.to_json()}
            label = {} if key[1] is None else {"label": key[1]}
            yield {"sequence": name, **label, "track": key[2], **{k: v for k, v in own.items() if v or k == "found"}}
        yield {"sequence": name, "truth": baseline.sequences[name]}


def read_tracks(
    lines: Sequence[Any], figures: Mapping[str, Any], file: str
) -> tuple[dict[TrackKey, TrackRecord], dict[str, str]]:
    """The tracks and the sequences. They must add up to the figures, as a line gone in a merge would hide a loss."""
    tracks: dict[TrackKey, TrackRecord] = {}
    sequences = {}
    for number, line in enumerate(lines, start=1):
        own, where = line if isinstance(line, dict) else {}, f"{file}, line {number} of its tracks"
        kinds = {"sequence": (str,), "truth": (str,), "label": (str, type(None)), "track": (int, str, type(None))}
        for name in (name for name, kind in kinds.items() if type(own.get(name)) not in kind):
            raise InputError(f"{where}: {name} is {quote(own.get(name))}.")
        if own.get("track") is None:
            sequences[own["sequence"]] = own["truth"]
        elif (key := (own["sequence"], own.get("label"), own["track"])) in tracks:
            raise InputError(f"{where}: the track {quote(own['track'])} is there twice.")
        else:
            tracks[key] = _record(own, where)
    for name in {key[0] for key in tracks} - sequences.keys():
        raise InputError(f"{file}: the sequence {quote(name)} lacks its last line.")
    totals = {
        "tracks.true_tracks": len(tracks),
        "tracks.tp": sum(own.found for own in tracks.values()),
        "tracks.id_switches": sum(own.switches.total for own in tracks.values()),
        "tracks.fragmentations": sum(own.breaks.total for own in tracks.values()),
    }
    for name in (name for name, total in totals.items() if figures.get(name) != total):
        raise InputError(f"{file}: {name} is {figures.get(name)}, but its tracks give {totals[name]}.")
    parts = ["tracks", *(f"tracks.sequences.{name}" for name in sequences)]
    for name in ("inputs.pred.objects", *(f"{part}.{count}" for part in parts for count in ("tp", "fp", "fn"))):
        if figures.get(name) is None or not float(figures[name]).is_integer():
            raise InputError(f"{file}: {name} must be a whole number.")
    return tracks, sequences


def _record(line: dict[str, Any], where: str) -> TrackRecord:
    def whole(value: Any, count: int) -> bool:
        return type(value) is list and len(value) == count and all(type(own) is int for own in value)

    counts = {name: line.get(name, 0) for name in ("boxes", "found", "borderline", "near")}
    events: dict[str, Any] = {name: Events.from_json(line.get(name, [])) for name in ("switches", "breaks")}
    followed, worst, missed = line.get("followed", []), line.get("worst", []), line.get("missed", "")
    is_right = {
        **{name: whole([value], 1) and value >= 0 for name, value in counts.items()},
        **{name: own is not None and (bool(counts["found"]) or not own.total) for name, own in events.items()},
        "followed": whole(followed, 2 * bool(counts["found"])) and followed == sorted(followed),
        "missed": type(missed) is str and bool(re.fullmatch(f"({CHECKSUM})?", missed)),
        "worst": whole(worst, 3 * bool(worst)),
    }
    for name in (name for name, right in is_right.items() if not right):
        raise InputError(f"{where}: {name} is {quote(line.get(name))}.")
    return TrackRecord(line["truth"], followed=followed, missed=missed, worst=worst, **counts, **events)
