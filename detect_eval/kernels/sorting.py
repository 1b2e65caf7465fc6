"""Stable sorts, and a merge, that take a time in proportion to the number of rows."""

from detect_eval.arrays import Floats, IntGrid, Ints
from detect_eval.kernels.runtime import Kernel

MOST_DIGIT_BITS, _LEAST_DIGIT_BITS = 12, 8
_SORTED_BY_TWO_DIGITS = 300_000
_CHEAP_MOVES = 512  # about what the digits cost, however few the rows
_SIGN = -(1 << 63)


def _to_starts(counts: Ints) -> None:
    total = 0
    for place in range(len(counts)):
        total, counts[place] = total + counts[place], total


def _to_starts_as_they_come(counts: Ints, group: Ints) -> None:
    """A group that has its start is marked by the inverse of it."""
    total = 0
    for owner in group:
        if counts[owner] > 0:
            total, counts[owner] = total + counts[owner], ~total
    for owner in range(len(counts)):
        counts[owner] = max(~counts[owner], 0)


@Kernel
def group_rows(group: Ints, rows: Ints, as_they_come: int, ends: Ints, order: Ints) -> None:
    """Write the rows by their group, and where each group ends. ``rows`` lists all in some order, or is empty."""
    for row in range(len(group)):
        ends[group[row]] += 1
    if as_they_come:
        _to_starts_as_they_come(ends, group)
    else:
        _to_starts(ends)
    for place in range(len(group)):
        row = rows[place] if len(rows) else place
        owner = group[row]
        slot = ends[owner]
        order[slot], ends[owner] = row, slot + 1


def _falling_key(bits: int) -> int:
    """From the bits of a float, a whole number that rises as the float falls. Both zeros get the same."""
    return -bits if bits >= 0 else bits ^ _SIGN


def _insert_each(keys: Ints, rows: Ints, moves: int) -> bool:
    """Whether so many moves were enough. If not, rows that tie are still in their order."""
    for unsorted in range(1, len(keys)):
        key, row, place = keys[unsorted], rows[unsorted], unsorted
        while place > 0 and keys[place - 1] > key:
            keys[place], rows[place] = keys[place - 1], rows[place - 1]
            place -= 1
        keys[place], rows[place], moves = key, row, moves - (unsorted - place)
        if moves < 0:
            return False
    return True


def _digit(key: int, shift: int, slots: Ints) -> int:
    return (key ^ _SIGN) >> shift & len(slots) - 1 & 0xFFFF


def _deal(keys: Ints, rows: Ints, shift: int, slots: Ints, dealt_keys: Ints, dealt_rows: Ints) -> None:
    for digit in range(len(slots)):
        slots[digit] = 0
    for place in range(len(keys)):
        slots[_digit(keys[place], shift, slots)] += 1
    _to_starts(slots)
    for place in range(len(keys)):
        key = keys[place]
        slot = slots[_digit(key, shift, slots)]
        slots[_digit(key, shift, slots)], dealt_keys[slot], dealt_rows[slot] = slot + 1, key, rows[place]


def _sort_by_digits(keys: Ints, rows: Ints, digits: int, slots: Ints, spare_keys: Ints, spare_rows: Ints) -> None:
    """By an even number of digits, down from the highest bit in which any keys differ."""
    differences, top, bits = 0, 1, _LEAST_DIGIT_BITS
    while bits < MOST_DIGIT_BITS and len(keys) >> bits:
        bits += 1
    for place in range(len(keys)):
        differences |= keys[place] ^ keys[0]
    while top < 64 and differences >> top:
        top += 1
    for digit in range(digits, 0, -1):
        _deal(keys, rows, max(top - digit * bits, 0), slots[: 1 << bits], spare_keys, spare_rows)
        keys, rows, spare_keys, spare_rows = spare_keys, spare_rows, keys, rows


@Kernel
def sort_by_falling_score(score_bits: Ints, starts: Ints, order: Ints, slots: Ints, scratch: IntGrid) -> None:
    """Sort each stretch of ``order``. ``scratch`` has three rows as long as the longest, and ``slots`` one a digit.

    Two digits nearly always leave so little to do that insertion finishes it.
    """
    for group in range(len(starts) - 1):
        rows = order[starts[group] : starts[group + 1]]
        keys, spare_keys, spare_rows = scratch[0][: len(rows)], scratch[1][: len(rows)], scratch[2][: len(rows)]
        for place in range(len(rows)):
            keys[place] = _falling_key(score_bits[rows[place]])
        digits = 0
        while not _insert_each(keys, rows, _CHEAP_MOVES + (4 * len(rows) if digits else 0)):
            digits = max(2 * digits, 2 if len(rows) < _SORTED_BY_TWO_DIGITS else 4)
            _sort_by_digits(keys, rows, digits, slots, spare_keys, spare_rows)


@Kernel
def count_below(rising: Floats, levels: Floats, or_equal: int, counts: Ints) -> None:
    """For each of the levels, which rise too, write how many values are below it."""
    below = level = 0
    while level < len(levels):
        is_below = below < len(rising) and (
            rising[below] <= levels[level] if or_equal else rising[below] < levels[level]
        )
        counts[level] = below
        below, level = below + int(is_below), level + int(not is_below)
