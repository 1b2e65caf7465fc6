"""What a kernel calls, and its arguments as words of 64 bits: an array's address and lengths, or a tuple's items."""

from collections.abc import Callable
from types import FunctionType
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import numpy as np


class ArrayType(NamedTuple):
    dtype: np.dtype[Any]
    dimensions: int


class TupleType(NamedTuple):
    name: type[tuple[Any, ...]]
    items: tuple["ArgumentType", ...]


ArgumentType = ArrayType | TupleType | type[int] | type[float]
Words = list[int | float]


def callees(function: Callable[..., Any]) -> dict[str, FunctionType]:
    """By the names that it knows them by."""
    known = function.__globals__
    return {name: known[name] for name in function.__code__.co_names if isinstance(known.get(name), FunctionType)}


def signature_of(kernel: Callable[..., Any]) -> TupleType:
    return TupleType(tuple, tuple(_type_of(kind) for name, kind in kernel.__annotations__.items() if name != "return"))


def _type_of(annotation: Any) -> ArgumentType:
    if annotation in (int, float):
        return float if annotation is float else int
    if hasattr(annotation, "_fields"):
        return TupleType(annotation, tuple(map(_type_of, annotation.__annotations__.values())))
    annotation, dimensions = get_args(annotation) if get_origin(annotation) is Annotated else (annotation, 1)
    while inner := get_args(annotation):
        annotation = inner[-1]
    return ArrayType(np.dtype(annotation), dimensions)


def flatten(values: tuple[Any, ...], signature: TupleType, words: Words, held: list[Any]) -> None:
    """Add the values to ``words``. ``held`` keeps the arrays alive while the kernel runs."""
    for value, kind in zip(values, signature.items, strict=True):
        if isinstance(kind, ArrayType):
            array = np.ascontiguousarray(value, kind.dtype)
            held.append(array)
            words += array.ctypes.data, *array.shape
        elif isinstance(kind, TupleType):
            flatten(value, kind, words, held)
        else:
            words.append(kind(value))


def unified(value: Any, kind: ArgumentType) -> Any:
    """With the types that ``flatten`` gives it, so that Numba computes in the same ones."""
    if isinstance(kind, ArrayType):
        return np.ascontiguousarray(value, kind.dtype)
    return tuple.__new__(kind.name, map(unified, value, kind.items)) if isinstance(kind, TupleType) else kind(value)


def example(kind: ArgumentType) -> Any:
    if isinstance(kind, ArrayType):
        return np.zeros([1] * kind.dimensions, kind.dtype)
    return tuple.__new__(kind.name, map(example, kind.items)) if isinstance(kind, TupleType) else kind()


def word_formats(argument: ArgumentType) -> str:
    """Its words, for ``struct``."""
    if isinstance(argument, ArrayType):
        return "Q" + "q" * argument.dimensions
    if isinstance(argument, TupleType):
        return "".join(map(word_formats, argument.items))
    return "d" if argument is float else "q"
