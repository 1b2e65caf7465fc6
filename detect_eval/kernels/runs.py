"""Run-length masks: packing, unpacking, measuring and intersecting them. No bitmap is ever made."""

from typing import NamedTuple

from detect_eval.arrays import Bytes, FloatGrid, Floats, Ints, Pixels
from detect_eval.kernels.bits import WORD, as_int, lowest_bit, word_at
from detect_eval.kernels.runtime import Kernel

MOST_PIXELS = 2**31 - 1

# In place of the number of pixels that a string's runs cover.
NO_LENGTH, NOT_PACKED = -1, -2

_FIRST_CHARACTER = 48
_MORE, _SIGN, _DIGITS = 32, 16, 31
MOST_CHARACTERS = 7  # of a run
_MOST_BITS = 5 * MOST_CHARACTERS


class Runs(NamedTuple):
    """Pixel (x, y) has the index x·height + y. A mask is set from its first bound to its second, and so on in turns."""

    bounds: Pixels
    first: Ints  # where each mask's bounds begin
    last: Ints  # and end; one that is left over at the end opens nothing


class Strings(NamedTuple):
    """Runs as COCO packs them: five bits a character, and from the fourth run on, less the last but one."""

    characters: Bytes
    first: Ints
    last: Ints


def _is_packed(string: Bytes) -> bool:
    every_bit = 0
    for place in range(len(string)):
        every_bit |= as_int(string[place]) - _FIRST_CHARACTER
    is_cut = len(string) > 0 and as_int(string[-1]) - _FIRST_CHARACTER & _MORE != 0
    return not is_cut and 0 <= every_bit < 2 * _MORE


def _unpack(string: Bytes, bounds: Pixels) -> tuple[int, int]:
    """How many bounds it has written, which is at most one a character, and the pixels that they cover."""
    run = value = bits = total = previous = before_that = 0
    for character in string:
        group = as_int(character) - _FIRST_CHARACTER
        value, bits = value | (group & _DIGITS) << bits, bits + 5
        if group & _MORE:
            if bits == _MOST_BITS:
                return 0, NO_LENGTH
            continue
        length = value - ((group & _SIGN) << bits - 4) + (before_that if run > 2 else 0)
        if not 0 <= length <= MOST_PIXELS:
            return 0, NO_LENGTH
        total += length
        bounds[run] = min(total, MOST_PIXELS)
        run, value, bits, previous, before_that = run + 1, 0, 0, length, previous
    return run, total


@Kernel
def unpack_strings(text: Strings, out: Runs) -> int:
    """Write the bounds of one mask after another, and return how many they are."""
    end = 0
    for mask in range(len(text.first)):
        out.first[mask] = end
        end += _unpack(text.characters[text.first[mask] : text.last[mask]], out.bounds[end:])[0]
        out.last[mask] = end
    return end


def _pack(value: int, out: Bytes, end: int) -> int:
    while not -_SIGN <= value < _SIGN:
        out[end] = _FIRST_CHARACTER + _MORE + (value & _DIGITS)
        value, end = value >> 5, end + 1
    out[end] = _FIRST_CHARACTER + (value & _DIGITS)
    return end + 1


@Kernel
def pack_runs(runs: Runs, are_lengths: int, out: Strings) -> int:
    """Write their strings, from the bounds or from the runs' lengths. Returns the end, or -1 for want of room."""
    end = 0
    for mask in range(len(runs.first)):
        own, bound, previous, before_that = runs.bounds[runs.first[mask] : runs.last[mask]], 0, 0, 0
        out.first[mask] = end
        for run in range(len(own)):
            if end + MOST_CHARACTERS > len(out.characters):
                return -1
            length, bound = as_int(own[run]) - (0 if are_lengths else bound), as_int(own[run])
            end = _pack(length - (before_that if run > 2 else 0), out.characters, end)
            previous, before_that = length, previous
        out.last[mask] = end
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


class Measures(NamedTuple):
    """They start as 0."""

    envelope: FloatGrid  # xyxy
    area: Floats
    fingerprint: Ints
    covered: Ints  # the pixels of all its runs, set or not


def _measure(bounds: Pixels, height: int, out: Measures, mask: int) -> None:
    envelope, area, fingerprint, _ = out
    pixels = mixed = left = right = bottom = 0
    top, reciprocal = height, 1 / max(height, 1)
    for stretch in range(len(bounds) >> 1):
        start, stop = int(bounds[2 * stretch]), int(bounds[2 * stretch + 1])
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
def measure_masks(text: Strings, heights: Ints, bounds: Pixels, out: Measures) -> None:
    """``bounds`` is as long as the longest string."""
    for mask in range(len(heights)):
        string = text.characters[text.first[mask] : text.last[mask]]
        count, out.covered[mask] = _unpack(string, bounds) if _is_packed(string) else (0, NOT_PACKED)
        _measure(bounds[:count], int(heights[mask]), out, mask)


@Kernel
def measure_runs(runs: Runs, heights: Ints, out: Measures) -> None:
    """All but ``covered``."""
    for mask in range(len(heights)):
        _measure(runs.bounds[runs.first[mask] : runs.last[mask]], int(heights[mask]), out, mask)


def _first_to_reach(bounds: Pixels, first: int, last: int, pixel: int) -> int:
    """Where the first stretch starts that does not stop before the pixel."""
    low, high = 0, last - first + 1 >> 1
    while low < high:
        middle = low + high >> 1
        low, high = (middle + 1, high) if bounds[first + 2 * middle + 1] < pixel else (low, middle)
    return first + 2 * low


@Kernel
def intersect_masks(a: Runs, rows_a: Ints, b: Runs, rows_b: Ints, out: Floats) -> None:
    """Write how many pixels each pair shares."""
    ours, theirs = a.bounds, b.bounds
    for pair in range(len(out)):
        i, last_i = int(a.first[rows_a[pair]]), int(a.last[rows_a[pair]]) - 1
        j, last_j = int(b.first[rows_b[pair]]), int(b.last[rows_b[pair]]) - 1
        shared = 0
        if i < last_i and j < last_j:
            i, j = _first_to_reach(ours, i, last_i, int(theirs[j])), _first_to_reach(theirs, j, last_j, int(ours[i]))
        while i < last_i and j < last_j:
            our_stop, their_stop = ours[i + 1], theirs[j + 1]
            shared += max(min(our_stop, their_stop) - max(ours[i], theirs[j]), 0)
            if our_stop < their_stop:
                i += 2
            else:
                j += 2
        out[pair] = shared
