"""The frames of a track's switches or breaks, in little room however many there are."""

import hashlib
import math
import re
from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import accumulate, combinations
from operator import xor
from typing import Any, NamedTuple

_MOST_LISTED, _PARTS, _CHECKSUM_BYTES = 12, 8, 3
_MOST_TRIES = 5000  # of which one fits by chance once in 3,000 times
_HEX = f"0{2 * _CHECKSUM_BYTES}x"
CHECKSUM = f"[0-9a-f]{{{2 * _CHECKSUM_BYTES}}}"
_DIGEST = re.compile(" ".join([rf"\d{{1,12}}:{CHECKSUM}"] * _PARTS))


class NewEvents(NamedTuple):
    """So many of these frames are new."""

    many: int
    frames: Sequence[int]


class Events(NamedTuple):
    """A few are listed. Of more, each eighth of the time that the track was followed has their count and a checksum.

    A later run has the frames, so those that it added are the ones without which the checksum fits.
    """

    frames: tuple[int, ...] = ()
    parts: tuple[tuple[int, int], ...] = ()

    @staticmethod
    def of(frames: Sequence[int], followed: Sequence[int]) -> "Events":
        if len(frames) <= _MOST_LISTED:
            return Events(tuple(frames))
        return Events(parts=tuple((len(own), _checksum(own)) for own in _in_parts(frames, followed)[1:-1]))

    @staticmethod
    def from_json(value: Any) -> "Events | None":
        if type(value) is list and all(type(frame) is int for frame in value):
            return Events(tuple(value))
        if type(value) is str and _DIGEST.fullmatch(value):
            parts = (part.split(":") for part in value.split())
            return Events(parts=tuple((int(count), int(checksum, 16)) for count, checksum in parts))
        return None

    def to_json(self) -> list[int] | str:
        return " ".join(f"{count}:{checksum:{_HEX}}" for count, checksum in self.parts) or list(self.frames)

    @property
    def total(self) -> int:
        return len(self.frames) + sum(count for count, _ in self.parts)

    def new_among(self, frames: Sequence[int], followed: Sequence[int], reach: float) -> list[NewEvents]:
        """One that moved by at most ``reach`` frames is not new. Checksums tell only if there are more in all."""
        if not self.parts:
            new, gone = set(frames) - set(self.frames), set(self.frames) - set(frames)
            for distance, now, then in sorted((abs(now - then), now, then) for now in new for then in gone):
                if distance <= reach and now in new and then in gone:
                    new, gone = new - {now}, gone - {then}
            return [NewEvents(1, [frame]) for frame in sorted(new)]
        if len(frames) <= self.total:
            return []
        found = []
        for own, (count, checksum) in zip(_in_parts(frames, followed), ((0, 0), *self.parts, (0, 0)), strict=True):
            if (more := len(own) - count) > 0:
                tries = combinations(own, more) if math.comb(len(own), more) <= _MOST_TRIES else ()
                wanted = _checksum(own) ^ checksum
                added = next((some for some in tries if _checksum(some) == wanted), ())
                found += [NewEvents(1, [frame]) for frame in added] or [NewEvents(more, own)]
        return found


def checksum_text(frames: Sequence[int]) -> str:
    return f"{_checksum(frames):{_HEX}}" if frames else ""


def added_stretch(frames: Sequence[int], length: int, before: str) -> int | None:
    """Where those start, of so many in a row, without which the frames have the checksum that they had before."""
    sums = [0, *accumulate(map(_hash, frames), xor)]
    wanted = sums[-1] ^ int(before or "0", 16)
    return next((start for start in range(len(sums) - length) if sums[start] ^ sums[start + length] == wanted), None)


def _in_parts(frames: Sequence[int], followed: Sequence[int]) -> list[list[int]]:
    """With one more at each end, for those before and after."""
    (first, last), parts = followed, [list[int]() for _ in range(_PARTS + 2)]
    for frame in frames:
        parts[1 + min(max((frame - first) * _PARTS // (last - first + 1), -1), _PARTS)].append(frame)
    return parts


def _checksum(frames: Sequence[int]) -> int:
    return reduce(xor, map(_hash, frames), 0)


@lru_cache(1 << 16)
def _hash(frame: int) -> int:
    return int.from_bytes(hashlib.sha256(b"%d" % frame).digest()[:_CHECKSUM_BYTES], "big")
