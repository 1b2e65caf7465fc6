"""Turns the packed rows of PNGs whose colours are ids into a run-length mask for each id.

A mask's runs go down the columns, so they end where a pixel differs from the one above. PNG's filters turn nearly all
other pixels into zeros, which are passed over by the word.
"""

from typing import NamedTuple

from detect_eval.arrays import Bytes, Ints, Pixels
from detect_eval.kernels.bits import WORD, as_int, lowest_bit, put_word, word_at
from detect_eval.kernels.inflate import Codes, inflate
from detect_eval.kernels.runs import Runs
from detect_eval.kernels.runtime import Kernel

# What became of an image. From 0 up it is an id that the image has and its list lacks.
TRACED, DAMAGED, TOO_MANY_RUNS = -1, -2, -3
ID_BITS = 0xFF_FFFF
_AS_IT_IS, _SUB, _UP, _AVERAGE, _PAETH = range(5)
_FREE = -1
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

    place: Pixels  # x·height + y
    mask: Pixels


class Room(NamedTuple):
    codes: Codes
    filtered: Bytes
    row: Bytes  # from the second word on
    slots: Ints  # a hash table of masks by id; its length is a power of two, and above the number of ids
    columns: Ints  # how many changes each has, and then where they go
    column: Pixels  # of each change
    by_row: Changes
    by_column: Changes


def _slot_of(value: int, slots: Ints) -> int:
    """Its own, or else a free one."""
    slot = value * 0x9E37_79B1 >> 24 & len(slots) - 1
    while slots[slot] != _FREE and slots[slot] & ID_BITS != value:
        slot = slot + 1 & len(slots) - 1
    return slot


def _signs(filtered: Bytes, start: int, row: Bytes, place: int, kind: int, channels: int) -> int:
    """A word that is 0 where each pixel must equal the one above, given that its left neighbour does."""
    rest = word_at(filtered, start + place)
    if kind == _UP:
        return rest
    above = word_at(row, WORD + place)
    return rest ^ above if kind == _AS_IT_IS else rest | above ^ word_at(row, WORD + place - channels)


def _next_sign(filtered: Bytes, start: int, row: Bytes, place: int, size: int, kind: int, channels: int) -> int:
    while place < size:
        signs = 0
        for word in range(8):
            signs |= _signs(filtered, start, row, place + word * WORD, kind, channels)
        if signs:
            words = 0
            for word in range(8):
                words |= as_int(_signs(filtered, start, row, place + word * WORD, kind, channels) != 0) << word
            place += lowest_bit(words) * WORD
            return place + (lowest_bit(_signs(filtered, start, row, place, kind, channels)) >> 3)
        place += 8 * WORD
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
        return above if left == corner else left if above == corner else _nearest(left, above, corner)
    if kind == _AVERAGE:
        return (left & above) + ((left ^ above) >> 1 & _LOW_BITS)
    return left if kind == _SUB else 0


def _find_changes(width: int, height: int, channels: int, room: Room, counts: Ints) -> tuple[int, int]:
    """The outcome, and how many there are. ``counts`` gets those of each mask."""
    _, filtered, row, slots, columns, column, changes, _ = room
    size, found = width * channels, 0
    for place in range(WORD + size):
        row[place] = 0
    for y in range(height):
        start = y * (size + 1) + 1
        kind, x, left, corner = as_int(filtered[start - 1]), 0, 0, 0
        if kind > _PAETH:
            return DAMAGED, 0
        while x < width:
            if left == corner and y:
                # With a constant kind, each is compiled for its own.
                if kind in (_UP, _PAETH):
                    place = _next_sign(filtered, start, row, x * channels, size, _UP, channels)
                elif kind == _AS_IT_IS:
                    place = _next_sign(filtered, start, row, x * channels, size, _AS_IT_IS, channels)
                else:
                    place = _next_sign(filtered, start, row, x * channels, size, _SUB, channels)
                if place >= size:
                    break
                x = place // 3 if channels == 3 else place >> 2
                left = corner = word_at(row, WORD + (x - 1) * channels) & ID_BITS
            word, rest = word_at(row, WORD + x * channels), word_at(filtered, start + x * channels)
            above = word & ID_BITS  # alpha is never worked out, as no other channel depends on it
            guess = _guess(kind, left, above, corner)
            left, corner = (guess & _LOW_BITS) + (rest & _LOW_BITS) ^ (guess ^ rest) & _HIGH_BITS, above
            if left != above or not y:
                put_word(row, WORD + x * channels, word ^ above ^ left)
                entry = as_int(slots[_slot_of(left, slots)])
                if entry == _FREE:
                    return left, 0
                if found == len(column):
                    return TOO_MANY_RUNS, 0
                column[found], changes.place[found], changes.mask[found] = x, x * height + y, entry >> 24
                columns[x] += 1
                counts[entry >> 24] += 1
                found += 1
            x += 1
    return TRACED, found


def _by_columns(width: int, found: int, room: Room) -> None:
    columns, total = room.columns, 0
    for x in range(width):
        columns[x], total = total, total + columns[x]
    for change in range(found):
        to = columns[room.column[change]]
        room.by_column.place[to], room.by_column.mask[to] = room.by_row.place[change], room.by_row.mask[change]
        columns[room.column[change]] = to + 1


def _write_bounds(changes: Changes, found: int, pixels: int, bounds: Pixels, ends: Ints) -> None:
    """Each change ends a run of one mask, and starts one of another."""
    current = as_int(changes.mask[0])
    bounds[ends[current]] = 0
    end = as_int(ends[current]) + 1
    for change in range(1, found):
        mask = as_int(changes.mask[change])
        if mask != current:  # a run may go on into the next column
            bounds[end], ends[current] = changes.place[change], end + 1
            current, end = mask, as_int(ends[mask]) + 1
            bounds[end - 1] = changes.place[change]
    bounds[end], ends[current] = pixels, end + 1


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
        first, last, found = out.first[own], out.last[own], 0
        _start(images.ids[own], width, room, last)
        start, stop = as_int(images.starts[image]), as_int(images.starts[image + 1])
        if inflate(images.streams, start, stop, room.codes, room.filtered, height * (width * channels + 1)):
            outcomes[image], found = _find_changes(width, height, channels, room, last)
        else:
            outcomes[image] = DAMAGED
        if used + 2 * found > len(out.bounds):
            return image
        for mask in range(len(first)):
            first[mask], used = used, used + (2 * as_int(last[mask]) if found else 0)
            last[mask] = first[mask]
        if found:
            _by_columns(width, found, room)
            _write_bounds(room.by_column, found, width * height, out.bounds, last)
    return len(outcomes)
