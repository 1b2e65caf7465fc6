"""The array types that every layer passes around, and columns that take no memory."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Counts = NDArray[np.int32]  # of the records in one image, where the width matters
Places = NDArray[np.uint32]  # indices that a kernel need not test for being negative
Bools = NDArray[np.bool_]
Objects = NDArray[np.object_]
Bytes = NDArray[np.uint8]
Pixels = NDArray[np.int32]  # indices into an image; masks have so many that the width matters
# A kernel is compiled from its annotations, so they give the number of axes where it is not one.
FloatGrid = Annotated[Floats, 2]
IntGrid = Annotated[Ints, 2]


class Growing:
    """Takes room for all that is still expected. Memory that is never written costs nothing."""

    def __init__(self, dtype: DTypeLike, *row_shape: int) -> None:
        self._array: NDArray[Any] = np.empty((0, *row_shape), dtype)
        self.length = 0

    def more(self, count: int, growth: float) -> NDArray[Any]:
        """The next rows, to be filled. All so far may yet become ``growth`` times as many."""
        start, stop = self.length, self.length + count
        if stop > len(self._array):
            room = max(int(1.1 * growth * stop), 2 * len(self._array) if growth > 1 else stop)
            old, self._array = self._array, np.empty((room, *self._array.shape[1:]), self._array.dtype)
            self._array[:start] = old[:start]
        self.length = stop
        return self._array[start:stop]

    def finished(self) -> NDArray[Any]:
        self._array.resize((self.length, *self._array.shape[1:]), refcheck=False)
        return self._array


def all_zero(count: int) -> Ints:
    return np.ndarray(count, np.int64, bytes(8), strides=(0,))  # ``broadcast_to`` takes ten times as long


def no_numbers(count: int) -> Floats:
    return np.broadcast_to(np.nan, count)


def rounded_down(iou: ArrayLike, decimals: int) -> Floats:
    """So that a near miss never reads as the threshold itself."""
    floors: Floats = np.floor(np.add(iou, 1e-11) * 10**decimals) / 10**decimals
    return floors


def hashed(seeds: Ints, columns: Iterable[ArrayLike]) -> NDArray[np.uint64]:
    """A hash of each row."""
    mixed = seeds.astype(np.uint64)
    for column in columns:
        # Adding 0 turns -0 into 0.
        bits = (np.asarray(column, np.float64) + 0.0).view(np.uint64)
        mixed = (mixed ^ bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return mixed
