"""Finds track ids among the fields of a file's records, which stay attributes too."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from detect_eval.arrays import Ints, Objects
from detect_eval.data.attributes import Attributes, Deferred
from detect_eval.data.frames import keys_among, whole_number
from detect_eval.data.table import NO_TRACK, Images, Table
from detect_eval.data.tracks import TRACK_ID, code_of, numbered, repeated_id, with_tracks
from detect_eval.data.values import as_name
from detect_eval.errors import quote

# In letters alone. Of two that a file has, the earlier counts.
TRACK_KEYS = ("track", "trackid", "trackerid")
_NO_ID = -2  # for a value that cannot be one


def with_track_ids(table: Table, locate: Callable[[int], str], keys: Sequence[str] = TRACK_KEYS) -> Table:
    """From the first attribute that holds them. A fault in an id or a frame stops only the figures of tracks."""
    images = table.images
    for key in keys_among(table.attributes, (*keys, *["instanceid"] * (images.frames is not None))):
        column = table.attributes[key]
        ids, names = _ids_in(column)
        if np.count_nonzero(ids >= 0) <= np.count_nonzero(ids == _NO_ID):
            continue
        tracked = with_tracks(table, ids, table.locate, names)
        if tracked.track_fault and _often_repeat(table, ids):  # as a lane's name does
            if not (ids > 0).any():  # a detector may fill the field with 0
                continue
            return replace(
                table, track_fault=tracked.track_fault if images.frames is None else repeated_id(tracked, locate)
            )
        faults = [
            *(
                f"{locate(row)}: {key} is {quote(column[row])}. Give a whole number or a text."
                for row in np.flatnonzero(ids == _NO_ID)[:1].tolist()
            ),
            *islice(_bad_frames(images), 1),
            table.track_fault,
            tracked.track_fault and repeated_id(tracked, locate),
        ]
        attributes = _showing(table.attributes, None if images.frames is None else key)
        return replace(tracked, track_fault=next(filter(None, faults), None), attributes=attributes)
    return table


def _bad_frames(images: Images) -> Iterator[str]:
    if images.frames is not None and images.origins is not None:
        for origin in filter(None, images.origins[np.equal(images.frames, np.array(None))]):
            yield f"{origin}: the frame is not a whole number from 0 up. Give its number."
        if images.sequences is not None and images.sequences.any():
            for origin in filter(None, images.origins[np.equal(images.sequences, np.array(None))]):
                yield f"{origin}: the frame has no sequence, where others have one. Add it."


def _showing(attributes: Attributes, key: str | None) -> Attributes:
    """With the ids under the name that they have in every format."""
    if key is None or TRACK_ID in attributes:
        return attributes
    return Deferred([*attributes, TRACK_ID], lambda wanted: attributes[key if wanted == TRACK_ID else wanted])


def _ids_in(column: Objects) -> tuple[Ints, list[str]]:
    """With the texts among them."""
    values = column.tolist()
    if not set(map(type, values)) <= {int, float, str, type(None)}:
        values = [np.inf if isinstance(value, bool | list | dict) else value for value in values]
    codes, names = dict.fromkeys(values, NO_TRACK), []
    for value in codes:
        if (number := whole_number(value)) is not None:
            codes[value] = max(number, NO_TRACK)
        elif isinstance(value, float):
            codes[value] = NO_TRACK if value != value else _NO_ID
        elif value is not None and (name := as_name(str(value).strip())):
            codes[value] = code_of(name)
            names.append(name)
    return np.fromiter(map(codes.__getitem__, values), np.int64, len(values)), names


def attributes_of_ids(table: Table) -> list[str]:
    """The attributes that say no more than its ``track`` does."""
    keys = [] if table.track is None or table.track_fault else keys_among(table.attributes, TRACK_KEYS)
    return [key for key in keys if (_ids_in(table.attributes[key])[0] == table.track).all()]


def has_repeats(table: Table, field: str) -> bool:
    return any(len(set(table.attributes[key])) < len(table) for key in keys_among(table.attributes, [field]))


def _often_repeat(table: Table, ids: Ints) -> bool:
    rows = np.flatnonzero(ids >= 0)
    repeats = len(rows) - len(numbered(table.image[rows], numbered(table.label[rows], ids[rows]).code).firsts)
    return repeats > max(2, len(rows) // 4)
