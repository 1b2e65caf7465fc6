"""Track ids: how a table holds them, and the tracks that they make."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data.ordering import grouped
from detect_eval.data.table import NO_TRACK, Table
from detect_eval.data.video import Video
from detect_eval.errors import quote
from detect_eval.kernels.tracks import number_pairs

TRACK_ID = "track_id"  # the attribute that shows them to users
_FIRST_TEXT = 2**62
_CODES_AT_FIRST = 1 << 12

TrackId = int | str


class Numbered(NamedTuple):
    """Things that several rows share, such as tracks."""

    code: Ints  # each row's
    firsts: Ints  # each code's first row


def numbered(a: Ints, b: Ints) -> Numbered:
    """The distinct pairs of two columns, as they come. The table stays small enough for the cache while it can."""
    code, room = np.empty(len(a), np.int64), _CODES_AT_FIRST
    while (count := number_pairs(a, b, np.full(2 * room, -1), code, firsts := np.empty(room, np.int64))) < 0:
        room *= 4
    return Numbered(code, firsts[:count])


def code_of(name: str) -> int:
    """For an id that is a text. It is the same in every file and on every worker."""
    from hashlib import blake2b

    return _FIRST_TEXT + int.from_bytes(blake2b(name.encode(errors="surrogatepass"), digest_size=7).digest(), "big")


def ids_of(table: Table, codes: Ints) -> list[TrackId | None]:
    """Values of ``track`` as the user wrote them."""
    names: dict[int, TrackId | None] = {NO_TRACK: None, **table.track_names}
    listed = codes.tolist()
    return list(map(names.get, listed, listed))


def has_tracks(table: Table) -> bool:
    return table.track is not None and bool((table.track != NO_TRACK).any())


def with_tracks(table: Table, ids: Ints, locate: Callable[[int], str], names: Iterable[str] = ()) -> Table:
    """An id below 0 is none. ``names`` are the texts whose codes are among them."""
    if not (ids >= 0).any():
        return table
    texts = {code_of(name): name for name in names}
    table = replace(table, track=np.maximum(ids, NO_TRACK), track_names=texts)
    return replace(table, track_fault=repeated_id(table, locate))


def repeated_id(table: Table, locate: Callable[[int], str]) -> str | None:
    """An error's message, if an id is twice in a frame. Each class may have ids of its own."""
    assert table.track is not None
    rows = np.flatnonzero((table.track != NO_TRACK) & ~table.is_region)
    track = numbered(table.label[rows], table.track[rows])
    order = grouped(table.image[rows], len(table.images), grouped(track.code, len(track.firsts)).order).order
    code, rows = track.code[order], rows[order]
    repeats = np.flatnonzero((np.diff(code) == 0) & (np.diff(table.image[rows]) == 0))
    if not len(repeats):
        return None
    first, again = rows[repeats[rows[repeats + 1].argmin()] :][:2].tolist()
    (name,), image = ids_of(table, table.track[[again]]), table.images.refs[table.image[again]].text
    return (
        f"{locate(again)}: the id {quote(name)} is twice in the frame {quote(image)}, as {locate(first)} has it too. "
        "Give each object of a frame an id of its own."
    )


def tracks_in(table: Table, video: Video) -> Numbered:
    """Of a paired table, by sequence, class and id. A region, or a record without an id, has the code NO_TRACK."""
    ids = np.full(len(table), NO_TRACK) if table.track is None else np.where(table.is_region, NO_TRACK, table.track)
    kind = video.sequence[table.image] * (len(table.classes) + 1) + table.label
    code, firsts = numbered(kind, ids)
    order = np.lexsort((ids[firsts], kind[firsts]))
    order = order[ids[firsts[order]] != NO_TRACK]
    rank = np.full(len(firsts), NO_TRACK)
    rank[order] = np.arange(len(order))
    return Numbered(rank[code], firsts[order])
