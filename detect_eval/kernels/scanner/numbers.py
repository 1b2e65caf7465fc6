"""JSON's numbers, rounded exactly as ``float()`` rounds them."""

import numpy as np

from detect_eval.arrays import Bytes
from detect_eval.kernels.bits import WORD, byte_at, low_product, lowest_bit, word_at

# In place of a position in the text, for what is not valid or not handled.
FAILED = -1

MINUS, PLUS, POINT, ZERO, NINE, LOWER_E = b"-+.09e"

_MOST_DIGITS = 18
_LONGEST = 400
_TENS = 10 ** np.arange(_MOST_DIGITS + 1, dtype=np.int64)
_ZEROS, _NINES, _SEVEN_BITS = 0x3030303030303030, 0x0909090909090909, 0x7F7F7F7F7F7F7F7F

# Down to the least, no step of a product underflows. The readers refuse numbers not much above the largest.
_LEAST_EXPONENT, _MOST_EXPONENT, LARGEST = -250, 49, 1e49
_EXACT_MANTISSA, _EXACT_EXPONENT = 10**15, 22
_SPLITTER = 2.0**27 + 1
_PRODUCT_ERROR = 2.0**-96


def _power_of_ten(exponent: int) -> tuple[float, float]:
    """The nearest float, and what that leaves over."""
    above, below = 10 ** max(exponent, 0), 10 ** max(-exponent, 0)
    near_above, near_below = (above / below).as_integer_ratio()
    return above / below, (above * near_below - near_above * below) / (below * near_below)


_POWERS, _LEFT_OVER = np.array(list(map(_power_of_ten, range(_LEAST_EXPONENT, _MOST_EXPONENT + 1)))).T.copy()


def _others_in(word: int) -> int:
    """Of bytes that are each less ``ZERO``: the top bit of the first that is no digit, and perhaps of some after it."""
    return (_NINES - (word & _SEVEN_BITS) | word) & ~_SEVEN_BITS


def _digits_in(word: int) -> int:
    """How many of those bytes are digits before any that is not."""
    return lowest_bit(_others_in(word)) >> 3


def _value_of(word: int, count: int) -> int:
    # In two steps, as a shift by all 64 bits is undefined.
    half_gap = 4 * (WORD - count)
    return _value_of_all(word << half_gap << half_gap)


def _value_of_all(word: int) -> int:
    # Each product joins neighbours, into pairs, fours and then all eight.
    word = low_product(word, 10 << 8 | 1) >> 8 & 0x00FF00FF00FF00FF
    word = low_product(word, 100 << 16 | 1) >> 16 & 0x0000FFFF0000FFFF
    return low_product(word, 10_000 << 32 | 1) >> 32 & 0xFFFFFFFF


def eight_digits(text: Bytes, place: int) -> tuple[int, int]:
    """How many of the next eight bytes are digits before any that is not, and their value."""
    word = word_at(text, place) ^ _ZEROS
    return _digits_in(word), _value_of(word, _digits_in(word))


def more_digits(text: Bytes, place: int, mantissa: int) -> tuple[int, int, int]:
    """Where the digits end, the mantissa with them added, and how many found no room in it."""
    count, value = eight_digits(text, place)
    while mantissa < _TENS[_MOST_DIGITS - count]:
        mantissa, place = mantissa * int(_TENS[count]) + value, place + count
        if count < WORD:
            return place, mantissa, 0
        count, value = eight_digits(text, place)
    dropped = 0
    while ZERO <= byte_at(text, place) <= NINE:
        if mantissa < _TENS[_MOST_DIGITS - 1]:
            mantissa = 10 * mantissa + byte_at(text, place) - ZERO
        else:
            dropped += 1
        place += 1
    return place, mantissa, dropped


def exponent_at(text: Bytes, place: int) -> tuple[int, int]:
    sign = byte_at(text, place)
    place += int((sign == MINUS) | (sign == PLUS))
    count, value = eight_digits(text, place)
    return (place + count if 0 < count < WORD else FAILED), (-value if sign == MINUS else value)


def decimal_at(text: Bytes, start: int) -> tuple[int, int, int, bool]:
    """A number without its sign: where it ends, its mantissa and exponent, and whether digits were dropped."""
    place, mantissa, dropped = more_digits(text, start, 0)
    is_valid = (place == start + 1) | ((place > start) & (byte_at(text, start) != ZERO))
    exponent = dropped
    if byte_at(text, place) == POINT:
        first = place + 1
        place, mantissa, dropped = more_digits(text, first, mantissa)
        is_valid &= place > first
        exponent -= place - first - dropped
    if byte_at(text, place) | 32 == LOWER_E:
        place, stated = exponent_at(text, place + 1)
        exponent += stated
    return (place if is_valid and place - start < _LONGEST else FAILED), mantissa, exponent, dropped > 0


def _halves(number: float) -> tuple[float, float]:
    """Two floats of 26 bits that add up to it, so that their products are exact (Dekker, 1971)."""
    scaled = _SPLITTER * number
    upper = scaled - (scaled - number)
    return upper, number - upper


def _long_product(mantissa: int, exponent: int, is_cut: bool) -> float:
    """mantissa·10^exponent in about 100 bits, then rounded. NaN if it is too near halfway between floats to be sure."""
    power, left_over = _POWERS[exponent - _LEAST_EXPONENT], _LEFT_OVER[exponent - _LEAST_EXPONENT]
    rough = float(mantissa)
    product = rough * power
    (a, b), (c, d) = _halves(rough), _halves(power)
    error = (((a * c - product) + a * d + b * c) + b * d) + (rough * left_over + (mantissa - int(rough)) * power)
    doubt = product * _PRODUCT_ERROR
    low, high = product + (error - doubt), product + (error + (doubt + power if is_cut else doubt))
    return float(low) if low == high else np.nan


def nearest_float(mantissa: int, exponent: int, is_cut: bool) -> float:
    """To mantissa·10^exponent, or NaN where only ``float()`` can tell."""
    if mantissa < _EXACT_MANTISSA and -_EXACT_EXPONENT <= exponent <= 0:
        return mantissa / float(_POWERS[-exponent - _LEAST_EXPONENT])
    return _long_product(mantissa, exponent, is_cut) if _LEAST_EXPONENT <= exponent <= _MOST_EXPONENT else np.nan


def usual_number_at(text: Bytes, start: int) -> tuple[int, float]:
    """Where it ends, and its value; NaN with a sign or an exponent, or with eight digits before the point.

    The end never waits for the value, so the processor can start on the next number.
    """
    word = word_at(text, start) ^ _ZEROS
    whole = _digits_in(word)
    if not 0 < whole < WORD or (whole > 1) & (word & 0xFF == 0):
        return FAILED, np.nan
    place = start + whole
    if byte_at(text, place) != POINT:
        return place, np.nan if byte_at(text, place) | 32 == LOWER_E else float(_value_of(word, whole))
    before_point = (1 << 8 * whole) - 1
    word = word & before_point | (word_at(text, start + 1) ^ _ZEROS) & ~before_point
    second = word_at(text, start + 1 + WORD) ^ _ZEROS
    # A word that is all digits takes half the steps, and floats in full nearly always have two.
    if _others_in(word):
        digits = _digits_in(word)
        value = _value_of(word, digits) / _TENS[digits - whole & 15]
    elif _others_in(second):
        count = _digits_in(second)
        digits, mantissa = WORD + count, _value_of_all(word) * int(_TENS[count & 7]) + _value_of(second, count)
        value = mantissa / _TENS[digits - whole & 15]
    else:
        third = word_at(text, start + 1 + 2 * WORD) ^ _ZEROS
        count, mantissa = _digits_in(third), _value_of_all(word) * 10**WORD + _value_of_all(second)
        if count == WORD or mantissa >= _TENS[_MOST_DIGITS - (count & 7)]:
            return FAILED, np.nan
        digits, mantissa = 2 * WORD + count, mantissa * int(_TENS[count & 7]) + _value_of(third, count)
        value = _long_product(mantissa, whole - digits, False)
    place = start + 1 + digits
    if digits == whole or byte_at(text, place) | 32 == LOWER_E:
        return FAILED, np.nan
    return place, value


def number_at(text: Bytes, start: int) -> tuple[int, float]:
    """Where the number ends, and its value."""
    place, value = usual_number_at(text, start)
    if value == value:
        return place, value
    is_negative = byte_at(text, start) == MINUS
    place, mantissa, exponent, is_cut = decimal_at(text, start + int(is_negative))
    value = nearest_float(mantissa, exponent, is_cut)
    # -0 is a whole number, which has no sign to keep.
    if is_negative and (mantissa != 0 or place != start + 2):
        value = -value
    return (place if abs(value) <= LARGEST else FAILED), value
