"""Stable sorts that take a time in proportion to the number of rows."""

from detect_eval.arrays import Ints
from detect_eval.kernels.bits import lowest_bit
from detect_eval.kernels.runtime import Kernel, helper

DIGIT_BITS = 11
_DIGIT = (1 << DIGIT_BITS) - 1
_FEW = 64  # rows, which are quicker to insert one by one
_SIGN = -(1 << 63)


@helper
def _to_starts(counts: Ints) -> None:
    total = 0
    for place in range(len(counts)):
        total, counts[place] = total + counts[place], total


@Kernel
def group_rows(group: Ints, rows: Ints, ends: Ints, order: Ints) -> None:
    """Write the rows by their group, and where each group ends. ``rows`` lists all in some order, or is empty."""
    for row in range(len(group)):
        ends[group[row]] += 1
    _to_starts(ends)
    for place in range(len(group)):
        row = rows[place] if len(rows) else place
        owner = group[row]
        slot = ends[owner]
        order[slot], ends[owner] = row, slot + 1


@helper
def _falling_key(bits: int) -> int:
    """From the bits of a float, a whole number that rises as the float falls. Both zeros get the same."""
    return -bits if bits >= 0 else bits ^ _SIGN


@helper
def _insert_each(keys: Ints, rows: Ints) -> None:
    for unsorted in range(1, len(keys)):
        key, row, place = keys[unsorted], rows[unsorted], unsorted
        while place > 0 and keys[place - 1] > key:
            keys[place], rows[place] = keys[place - 1], rows[place - 1]
            place -= 1
        keys[place], rows[place] = key, row


@helper
def _digit(key: int, shift: int) -> int:
    return (key ^ _SIGN) >> shift & _DIGIT


@helper
def _deal(keys: Ints, rows: Ints, shift: int, slots: Ints, dealt_keys: Ints, dealt_rows: Ints) -> None:
    for digit in range(len(slots)):
        slots[digit] = 0
    for place in range(len(keys)):
        slots[_digit(keys[place], shift)] += 1
    _to_starts(slots)
    for place in range(len(keys)):
        key = keys[place]
        slot = slots[_digit(key, shift)]
        slots[_digit(key, shift)], dealt_keys[slot], dealt_rows[slot] = slot + 1, key, rows[place]


@helper
def _sort_by_digits(keys: Ints, rows: Ints, slots: Ints, spare_keys: Ints, spare_rows: Ints) -> None:
    """From the lowest digit up, and only where the keys differ. Most scores were float32, with 29 bits to spare."""
    unsorted, result, is_in_place = 0, rows, True
    for place in range(len(keys)):
        unsorted |= keys[place] ^ keys[0]
    while unsorted:
        shift = min(lowest_bit(unsorted), 64 - DIGIT_BITS)
        _deal(keys, rows, shift, slots, spare_keys, spare_rows)
        keys, rows, spare_keys, spare_rows, is_in_place = spare_keys, spare_rows, keys, rows, not is_in_place
        unsorted = 0 if shift == 64 - DIGIT_BITS else unsorted >> shift + DIGIT_BITS << shift + DIGIT_BITS
    for place in range(0 if is_in_place else len(rows)):
        result[place] = rows[place]


@Kernel
def sort_by_falling_score(score_bits: Ints, starts: Ints, order: Ints, slots: Ints, scratch: Ints) -> None:
    """Sort each stretch of ``order``. ``scratch`` has three rows as long as the longest, and ``slots`` one a digit."""
    for group in range(len(starts) - 1):
        rows = order[starts[group] : starts[group + 1]]
        keys = scratch[0][: len(rows)]
        for place in range(len(rows)):
            keys[place] = _falling_key(score_bits[rows[place]])
        if len(rows) <= _FEW:
            _insert_each(keys, rows)
        else:
            _sort_by_digits(keys, rows, slots, scratch[1][: len(rows)], scratch[2][: len(rows)])
