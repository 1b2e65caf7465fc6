"""Turns the packed rows of PNGs whose colours are ids into a run-length mask for each id.

A mask's runs go down the columns, so they end where a pixel differs from the one above. PNG's filters turn nearly all
other pixels into zeros, which are passed over by the block.
"""

from typing import NamedTuple

from detect_eval.arrays import Bytes, Ints, Pixels
from detect_eval.kernels.bits import BLOCK, WORD, as_int, equal_bytes, lowest_bit, word_at, zero_bytes
from detect_eval.kernels.inflate import Codes, inflate
from detect_eval.kernels.runs import Runs
from detect_eval.kernels.runtime import Kernel

# What became of an image. From 0 up it is an id that the image has and its list lacks.
TRACED, DAMAGED, TOO_MANY_RUNS = -1, -2, -3
ID_BITS = 0xFF_FFFF
_AS_IT_IS, _SUB, _UP, _AVERAGE, _PAETH = range(5)
_FREE = -1
_INDEX = 0xFFFF_FFFF  # an index under this mask is not tested for being negative
_LOW_BITS, _HIGH_BITS = 0x7F_7F7F, 0x80_8080


class Packed(NamedTuple):
    """A row for each image."""

    streams: Bytes  # of deflate, one after another
    starts: Ints
    widths: Ints
    heights: Ints
    channels: Ints  # 3, or 4 with alpha
    ids: Ints  # each image's distinct ids, one image after another
    id_starts: Ints


class Changes(NamedTuple):
    """The pixels that differ from the one above, and all of the top row."""

    x: Pixels
    y: Pixels
    value: Pixels


class Room(NamedTuple):
    codes: Codes
    filtered: Bytes  # all 0 between images
    row: Bytes  # the last pixel of each column so far, after a word of zeros
    slots: Ints  # a hash table of masks by id; its length is a power of two, and above the number of ids
    columns: Ints  # how many changes each has, and then where they go
    by_row: Changes
    by_column: Ints  # each one's pixel in the upper half, and its mask in the lower


def _slot_of(value: int, slots: Ints) -> int:
    """Its own, or else a free one."""
    slot = value * 0x9E37_79B1 >> 24 & len(slots) - 1
    while slots[slot] != _FREE and slots[slot] & ID_BITS != value:
        slot = slot + 1 & len(slots) - 1
    return slot


def _next_sign(room: Room, start: int, place: int, size: int, kind: int, channels: int) -> int:
    """The pixels before this byte equal those above them, given that the one before ``place`` does."""
    filtered, row = room.filtered, room.row
    while place < size:
        if kind == _AS_IT_IS:
            same = equal_bytes(filtered, start + place, row, WORD + place)
        elif kind in (_SUB, _AVERAGE):
            same = zero_bytes(filtered, start + place) & equal_bytes(row, WORD + place, row, WORD + place - channels)
        else:
            same = zero_bytes(filtered, start + place)
        if same != -1:
            return place + lowest_bit(~same)
        place += BLOCK
    return place


def _nearest(left: int, above: int, corner: int) -> int:
    guess = 0
    for channel in range(3):
        a, b, c = left >> 8 * channel & 0xFF, above >> 8 * channel & 0xFF, corner >> 8 * channel & 0xFF
        from_a, from_b, from_c = abs(b - c), abs(a - c), abs(a + b - 2 * c)
        other = b if from_b <= from_c else c
        guess |= (a if from_a <= min(from_b, from_c) else other) << 8 * channel
    return guess


def _guess(kind: int, left: int, above: int, corner: int) -> int:
    if kind == _UP:
        return above
    if kind == _PAETH:
        if (left != corner) & (above != corner):
            return _nearest(left, above, corner)
        return left ^ above ^ corner  # the one that is not the corner
    if kind == _AVERAGE:
        return (left & above) + ((left ^ above) >> 1 & _LOW_BITS)
    return left if kind == _SUB else 0


def _unfilter(room: Room, start: int, size: int, kind: int, channels: int, y: int, found: int) -> int:
    """Adds a row's changes, and visits few other pixels."""
    filtered, row, (columns, rows, values) = room.filtered, room.row, room.by_row
    place = x = left = corner = 0
    reciprocal = 0xAAAA_AAAB if channels == 3 else 1 << 31  # quicker than dividing, and as exact below 2^31
    while place < size:
        if left == corner:
            place = _next_sign(room, start, place, size, kind, channels)
            if place >= size:
                break
            x = place * reciprocal >> 33
            place = x * channels
            left = corner = word_at(row, WORD + place - channels) & ID_BITS
        # Alpha is never worked out, as no other channel depends on it.
        above, rest = word_at(row, WORD + place) & ID_BITS, word_at(filtered, start + place)
        guess = _guess(kind, left, above, corner)
        left, corner = (guess & _LOW_BITS) + (rest & _LOW_BITS) ^ (guess ^ rest) & _HIGH_BITS, above
        if left != above:
            columns[found & _INDEX], rows[found & _INDEX], values[found & _INDEX], found = x, y, left, found + 1
            for channel in range(3):
                row[(WORD + place & _INDEX) + channel] = left >> 8 * channel & 0xFF
        x, place = x + 1, place + channels
    return found


def _clear(own: Bytes) -> None:
    for place in range(len(own)):
        own[place] = 0


def _find_changes(width: int, height: int, channels: int, room: Room) -> int:
    """How many there are, or what went wrong. ``by_row`` gets their ids."""
    row, changes, size, found = room.row, room.by_row, width * channels, 0
    _clear(row[: WORD + size])
    for y in range(height):
        start = y * (size + 1) + 1
        kind = as_int(room.filtered[start - 1])
        if kind > _PAETH:
            return DAMAGED
        if found + width >= len(changes.x):
            return TOO_MANY_RUNS
        # Each usual kind is compiled apart.
        if kind == _UP:
            found = _unfilter(room, start, size, _UP, channels, y, found)
        elif kind == _SUB:
            found = _unfilter(room, start, size, _SUB, channels, y, found)
        elif kind == _PAETH:
            found = _unfilter(room, start, size, _PAETH, channels, y, found)
        else:
            found = _unfilter(room, start, size, kind, channels, y, found)
        _clear(room.filtered[start - 1 : start + size])  # for the next image, while it is in the cache
        if y == 0:
            for x in range(width):
                changes.x[x], changes.y[x], changes.value[x] = x, 0, word_at(row, WORD + x * channels) & ID_BITS
            found = width
    return found


def _count(found: int, room: Room, counts: Ints) -> int:
    """The changes of each column and of each mask, whose number takes the place of its id. Returns the outcome."""
    x, _, values = room.by_row
    for change in range(found):
        entry = as_int(room.slots[_slot_of(as_int(values[change]), room.slots)])
        if entry == _FREE:
            return as_int(values[change])
        mask = entry >> 24 & _INDEX
        values[change] = mask
        room.columns[as_int(x[change]) & _INDEX] += 1
        counts[mask] += 1
    return TRACED


def _by_columns(width: int, height: int, found: int, room: Room) -> None:
    (x, y, masks), columns, total = room.by_row, room.columns, 0
    for column in range(width):
        columns[column], total = total, total + columns[column]
    for change in range(found):
        column = as_int(x[change]) & _INDEX
        to = as_int(columns[column]) & _INDEX
        room.by_column[to], columns[column] = column * height + as_int(y[change]) << 32 | as_int(masks[change]), to + 1


def _write_bounds(changes: Ints, pixels: int, bounds: Pixels, ends: Ints) -> None:
    """Each change ends a run of one mask, and starts one of another, unless the run goes on into the next column."""
    current = as_int(changes[0]) & _INDEX
    end = as_int(ends[current]) & _INDEX
    bounds[end] = 0
    for change in changes:
        mask, place = as_int(change) & _INDEX, as_int(change) >> 32
        if mask != current:
            bounds[end + 1], ends[current] = place, end + 2
            current, end = mask, as_int(ends[mask]) & _INDEX
            bounds[end] = place
    bounds[end + 1], ends[current] = pixels, end + 2


def _start(ids: Ints, width: int, room: Room, counts: Ints) -> None:
    for slot in range(len(room.slots)):
        room.slots[slot] = _FREE
    for mask in range(len(ids)):
        room.slots[_slot_of(as_int(ids[mask]), room.slots)], counts[mask] = mask << 24 | ids[mask], 0
    for x in range(width):
        room.columns[x] = 0


@Kernel
def trace_images(images: Packed, room: Room, out: Runs, outcomes: Ints) -> int:
    """Writes a mask for each id. Returns how many images it has done, which is at least one.

    ``out`` has room for two bounds for each change that ``room`` can hold.
    """
    used = 0
    for image in range(len(outcomes)):
        width, height = as_int(images.widths[image]), as_int(images.heights[image])
        channels, own = as_int(images.channels[image]), slice(images.id_starts[image], images.id_starts[image + 1])
        first, last = out.first[own], out.last[own]
        _start(images.ids[own], width, room, last)
        start, stop = as_int(images.starts[image]), as_int(images.starts[image + 1])
        found = DAMAGED
        if inflate(images.streams, start, stop, room.codes, room.filtered, height * (width * channels + 1)):
            found = _find_changes(width, height, channels, room)
        if found < 0:
            _clear(room.filtered)
        outcomes[image] = found if found < 0 else _count(found, room, last)
        found = found if outcomes[image] == TRACED else 0
        if used + 2 * found > len(out.bounds):
            return image
        for mask in range(len(first)):
            first[mask], used = used, used + (2 * as_int(last[mask]) if found else 0)
            last[mask] = first[mask]
        if found:
            _by_columns(width, height, found, room)
            _write_bounds(room.by_column[:found], width * height, out.bounds, last)
    return len(outcomes)
