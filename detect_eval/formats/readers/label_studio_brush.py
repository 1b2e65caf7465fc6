"""Label Studio's brush: the RGBA bytes of the whole image, in runs, packed bit by bit."""

from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Bytes, Floats
from detect_eval.errors import InputError
from detect_eval.formats.parsing.bitmaps import check_pixels
from detect_eval.formats.parsing.pixels import set_pixels

_CHANNELS = 4


class _Bits:
    def __init__(self, packed: bytes) -> None:
        self._digits = bin(int.from_bytes(b"\1" + packed, "big"))[3:]
        self._place = 0

    def take(self, count: int) -> int:
        self._place += count
        if self._place > len(self._digits):
            raise ValueError
        return int(self._digits[self._place - count : self._place], 2)


def brush_bitmap(packed: Any, size: Floats, where: str) -> Bools:
    width, height = map(round, size)
    check_pixels(width, height, f"{where}: the brush's image")
    try:
        if not isinstance(packed, list):
            raise TypeError
        channels = _unpacked(_Bits(bytes(packed)), _CHANNELS * width * height)
    except (TypeError, ValueError, OverflowError):
        problem = f"the brush's rle is damaged, or not of an image of {width}x{height}."
        raise InputError(f"{where}: {problem} Export the file again.") from None
    return set_pixels(channels.reshape(height, width, _CHANNELS)[:, :, -1])


def _unpacked(bits: _Bits, count: int) -> Bytes:
    """After a header come stretches, each of one value that repeats or of values as they are."""
    if bits.take(32) != count:
        raise ValueError
    value_bits = bits.take(5) + 1
    length_bits = [bits.take(4) + 1 for _ in range(4)]
    values, lengths, done = [], [], 0
    while done < count:
        repeats = bits.take(1)
        length = bits.take(length_bits[bits.take(2)]) + 1
        values += [bits.take(value_bits) for _ in range(1 if repeats else length)]
        lengths += [length] if repeats else [1] * length
        done += length
    channels: Bytes = np.repeat(np.minimum(values, 255).astype(np.uint8), lengths)
    return channels[:count]
