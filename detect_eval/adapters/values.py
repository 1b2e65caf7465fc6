"""Arrays and tensors of any library, as NumPy's and Python's own values."""

from collections.abc import Mapping
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Floats
from detect_eval.data.shapes import LARGEST_COORDINATE
from detect_eval.data.values import Converter
from detect_eval.errors import InputError, quote

BY_OBJECT = Converter(lambda row: f"object {row + 1}")

MAPPINGS = (dict, Mapping)  # a dict is told far sooner than by the abstract class

PLAIN = {str, int, float, bool, type(None)}
_LARGEST_SQUARE = LARGEST_COORDINATE**2


class AmbiguousError(InputError):
    """The value's kind is at fault, not its numbers, so every image would fail alike."""


def as_array(value: Any) -> NDArray[Any]:
    """It may share the value's memory. Sequences of unequal length give an array of objects."""
    if type(value) is np.ndarray:
        return value
    if hasattr(value, "detach"):
        return _of_tensor(value)
    if hasattr(value, "__cuda_array_interface__") and hasattr(value, "get"):
        return np.asarray(value.get())
    if not isinstance(value, list | tuple):
        return np.asarray(value)
    try:
        return np.asarray(value)
    except (TypeError, ValueError, RuntimeError):  # tensors that NumPy cannot read, or unequal lengths
        items = list(map(as_array, value))
    if len({item.shape for item in items}) == 1:
        return np.stack(items)
    return np.fromiter(items, object, len(items))


def _of_tensor(tensor: Any) -> NDArray[Any]:
    try:
        array: NDArray[Any] = tensor.numpy(force=True)  # off its device and its graph, in one call
        return array
    except TypeError:
        tensor = tensor.detach().cpu()
    try:
        return np.asarray(tensor.numpy())
    except TypeError:  # NumPy lacks its type, as with bfloat16, or it is sparse
        dense = tensor.to_dense()
        return np.asarray((dense.double() if dense.is_floating_point() else dense).numpy())


def as_floats(value: Any, field: str) -> Floats:
    """Widened before any arithmetic, as the area of a box overflows in float16 and int32."""
    array = as_array(value)
    if array.dtype.kind in "fiuOV":
        try:
            return np.asarray(array, np.float64)
        except (TypeError, ValueError, OverflowError):
            pass
    raise InputError(f"{field} must be an array of numbers, and got {quote(plain(array))}.")


def are_finite(numbers: Floats) -> bool:
    """And small enough to multiply. Their sum of squares nearly always settles it, in a fifth of the time."""
    return bool(np.vdot(numbers, numbers) < _LARGEST_SQUARE or np.abs(numbers).max() <= LARGEST_COORDINATE)


def one_a_row(array: NDArray[Any], rows: int, field: str) -> NDArray[Any]:
    if array.ndim == 1 and len(array) == rows:
        return array
    if array.size != rows or array.shape[:1] not in ((), (rows,)):
        raise InputError(f"{field} has the shape {array.shape}, and the shapes number {rows}. Give one for each.")
    return array.reshape(rows)


def plain(value: Any) -> Any:
    """A copy that JSON could hold. Shapely geometries stay, as they cannot change."""
    if type(value) in PLAIN or hasattr(value, "geom_type"):
        return value
    if isinstance(value, list | tuple | range):
        return list(value) if set(map(type, value)) <= PLAIN else list(map(plain, value))
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Enum):
        return value.name
    if hasattr(value, "__array__") or hasattr(value, "detach"):
        array = as_array(value)
        return plain((array.astype(np.float64) if array.dtype.kind in "fV" else array).tolist())
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return next((kind(value) for kind in (int, float) if isinstance(value, kind)), str(value))


def kind_of(value: Any) -> str:
    """For messages."""
    if hasattr(value, "shape") and hasattr(value, "dtype"):
        return f"an array of {str(value.dtype).removeprefix('torch.')} with the shape {tuple(value.shape)}"
    return f"a value of the type {type(value).__name__}"
