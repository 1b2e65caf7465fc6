"""What a kernel calls, and its arguments as words of 64 bits: an array's address and lengths, or a tuple's items."""

from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np


class ArrayType(NamedTuple):
    dtype: np.dtype[Any]
    dimensions: int


class TupleType(NamedTuple):
    name: type
    items: tuple["ArgumentType", ...]


ArgumentType = ArrayType | TupleType | type[int] | type[float]
Words = list[int | float]


def callees(function: Callable[..., Any]) -> dict[str, FunctionType]:
    """By the names that it knows them by."""
    known = function.__globals__
    return {name: known[name] for name in function.__code__.co_names if isinstance(known.get(name), FunctionType)}


def flatten(value: Any, words: Words, held: list[Any]) -> ArgumentType:
    """Add the value to ``words``, and give its type. ``held`` keeps the arrays alive while the kernel runs."""
    if isinstance(value, np.ndarray):
        array = np.ascontiguousarray(value)
        held.append(array)
        words += array.ctypes.data, *array.shape
        return ArrayType(array.dtype, array.ndim)
    if isinstance(value, tuple):
        return TupleType(type(value), tuple([flatten(item, words, held) for item in value]))
    kind = float if isinstance(value, float) else int
    words.append(kind(value))
    return kind


def unified(value: Any) -> Any:
    """With the types that ``flatten`` gives it, so that Numba computes in the same ones."""
    if isinstance(value, np.ndarray):
        return np.ascontiguousarray(value)
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(unified, value))
    return float(value) if isinstance(value, float) else int(value)


def word_formats(argument: ArgumentType) -> str:
    """Its words, for ``struct``."""
    if isinstance(argument, ArrayType):
        return "Q" + "q" * argument.dimensions
    if isinstance(argument, TupleType):
        return "".join(map(word_formats, argument.items))
    return "d" if argument is float else "q"
