"""Run-length masks: packing, unpacking, measuring and intersecting them. No bitmap is ever made."""

from typing import NamedTuple

from detect_eval.arrays import Bytes, FloatGrid, Floats, Ints, Pixels
from detect_eval.kernels.bits import WORD, as_int, lowest_bit, word_at
from detect_eval.kernels.runtime import Kernel

MOST_PIXELS = 2**31 - 1

NOT_PACKED = -1

_FIRST_CHARACTER = 48
_MORE, _SIGN, _DIGITS = 32, 16, 31
_MOST_BITS = 35


class Runs(NamedTuple):
    """Pixel (x, y) has the index x·height + y. A mask is set from its first bound to its second, and so on in turns."""

    bounds: Pixels
    first: Ints  # where each mask's bounds begin
    last: Ints  # and end; one that is left over at the end opens nothing


class Strings(NamedTuple):
    """Runs as COCO packs them: five bits a character, and from the fourth run on, less the last but one."""

    characters: Bytes
    starts: Ints


@Kernel
def count_runs(text: Strings, start: int, stop: int, counts: Ints) -> None:
    """Write how many runs each of these strings holds, or ``NOT_PACKED``."""
    for mask in range(start, stop):
        string, unfinished, every_bit = text.characters[text.starts[mask] : text.starts[mask + 1]], 0, 0
        for place in range(len(string)):
            group = as_int(string[place]) - _FIRST_CHARACTER
            unfinished, every_bit = unfinished + (group >> 5 & 1), every_bit | group
        is_cut = len(string) > 0 and as_int(string[-1]) - _FIRST_CHARACTER & _MORE
        counts[mask] = NOT_PACKED if is_cut or not 0 <= every_bit < 2 * _MORE else len(string) - unfinished


def _unpack(string: Bytes, bounds: Pixels) -> int:
    run = value = bits = total = previous = before_that = 0
    for character in string:
        group = as_int(character) - _FIRST_CHARACTER
        value, bits = value | (group & _DIGITS) << bits, bits + 5
        if group & _MORE:
            if bits == _MOST_BITS:
                return -1
            continue
        length = value - ((group & _SIGN) << bits - 4) + (before_that if run > 2 else 0)
        if not 0 <= length <= MOST_PIXELS:
            return -1
        total += length
        bounds[run] = min(total, MOST_PIXELS)
        run, value, bits, previous, before_that = run + 1, 0, 0, length, previous
    return total


@Kernel
def unpack_strings(text: Strings, start: int, stop: int, runs: Runs, totals: Ints) -> None:
    """Write the bounds in each string that is not empty, and its total length, or -1 if a run cannot be a length."""
    for mask in range(start, stop):
        string = text.characters[text.starts[mask] : text.starts[mask + 1]]
        if len(string):
            totals[mask] = _unpack(string, runs.bounds[runs.first[mask] : runs.last[mask]])


def _pack(value: int, out: Bytes, end: int) -> int:
    while not -_SIGN <= value < _SIGN:
        out[end] = _FIRST_CHARACTER + _MORE + (value & _DIGITS)
        value, end = value >> 5, end + 1
    out[end] = _FIRST_CHARACTER + (value & _DIGITS)
    return end + 1


@Kernel
def pack_runs(lengths: Ints, out: Bytes) -> int:
    """Write their string, and return its length. ``out`` has room for eight characters a run."""
    end = 0
    for run in range(len(lengths)):
        end = _pack(as_int(lengths[run]) - (as_int(lengths[run - 2]) if run > 2 else 0), out, end)
    return end


def _next_change(pixels: Bytes, place: int) -> int:
    """The first place from this one on, which is not 0, whose pixel differs from the one before; or the end."""
    while place + 4 * WORD <= len(pixels):
        changes = 0
        for word in range(4):
            changes |= word_at(pixels, place + word * WORD) ^ word_at(pixels, place + word * WORD - 1)
        if changes:
            while word_at(pixels, place) == word_at(pixels, place - 1):
                place += WORD
            return place + lowest_bit(word_at(pixels, place) ^ word_at(pixels, place - 1)) // 8
        place += 4 * WORD
    while place < len(pixels) and pixels[place] == pixels[place - 1]:
        place += 1
    return place


@Kernel
def pack_bitmap(pixels: Bytes, out: Bytes) -> int:
    """The same from pixels, of which any but 0 is set. ``out`` has room for three characters a pixel, and one more."""
    end = run = start = place = previous = before_that = 0
    while True:
        while place < len(pixels) and (pixels[place] != 0) == (run % 2 == 1):
            place = _next_change(pixels, place + 1)
        end = _pack(place - start - (before_that if run > 2 else 0), out, end)
        if place == len(pixels):
            return end
        run, start, previous, before_that = run + 1, place, place - start, previous


@Kernel
def add_up_runs(runs: Runs, totals: Ints) -> None:
    """Turn lengths into bounds, in place. Write each mask's total length, or -1 if a run has less than none."""
    for mask in range(len(totals)):
        total = 0
        for place in range(runs.first[mask], runs.last[mask]):
            if runs.bounds[place] < 0:
                total = -1
                break
            total += int(runs.bounds[place])
            runs.bounds[place] = min(total, MOST_PIXELS)
        totals[mask] = total


@Kernel
def measure_masks(runs: Runs, heights: Ints, envelope: FloatGrid, area: Floats, fingerprint: Ints) -> None:
    """Write the tight xyxy box, the number of pixels and a hash of each mask that is not empty."""
    for mask in range(len(heights)):
        height = int(heights[mask])
        pixels = mixed = left = right = bottom = 0
        top, reciprocal = height, 1 / max(height, 1)
        for place in range(runs.first[mask], runs.last[mask] - 1, 2):
            start, stop = int(runs.bounds[place]), int(runs.bounds[place + 1])
            if start == stop:
                continue
            column = int((start + 0.5) * reciprocal)  # quicker than dividing, and as exact below 2^31
            if pixels == 0:
                left = column
            if stop > (column + 1) * height:
                top, bottom, right = 0, height, (stop - 1) // height + 1
            else:
                top, bottom, right = min(top, start - column * height), max(bottom, stop - column * height), column + 1
            pixels += stop - start
            mixed = (mixed * 1_000_003 + start * 31 + stop) & 0xFF_FFFF_FFFF
        if pixels:
            envelope[mask, 0], envelope[mask, 1], envelope[mask, 2], envelope[mask, 3] = left, top, right, bottom
            area[mask], fingerprint[mask] = pixels, mixed


@Kernel
def intersect_masks(a: Runs, rows_a: Ints, b: Runs, rows_b: Ints, out: Floats) -> None:
    """Write how many pixels each pair shares."""
    ours, theirs = a.bounds, b.bounds
    for pair in range(len(out)):
        i, last_i = int(a.first[rows_a[pair]]), int(a.last[rows_a[pair]]) - 1
        j, last_j = int(b.first[rows_b[pair]]), int(b.last[rows_b[pair]]) - 1
        shared = 0
        while i < last_i and j < last_j:
            our_stop, their_stop = ours[i + 1], theirs[j + 1]
            shared += max(min(our_stop, their_stop) - max(ours[i], theirs[j]), 0)
            if our_stop < their_stop:
                i += 2
            else:
                j += 2
        out[pair] = shared
