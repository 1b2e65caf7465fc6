"""Checks the values that options give."""

import math
from numbers import Integral, Real
from typing import Any

from detect_eval.errors import InputError, option, quote
from detect_eval.kernels.runtime import Runtime


def as_list(given: object) -> list[Any]:
    """The values of an option that takes none, one or several."""
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]


def checked_number(
    name: str, value: float, wanted: str = "a finite number", lowest: float = -math.inf, highest: float = math.inf
) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and _is_finite(value) and lowest <= value <= highest):
        raise InputError(f"{name} is {quote(value)}. Give {wanted}.")
    return float(value)


def _is_finite(value: float) -> bool:
    try:
        return math.isfinite(value)
    except OverflowError:  # a whole number beyond the floats
        return False


def checked_share(name: str, value: float) -> float:
    return checked_number(name, value, "a number from 0 to 1, such as 0.5", 0, 1)


def checked_rate(name: str, value: float) -> float:
    return checked_number(name, value, "a number of false alarms an image, such as 0.1", 0)


def checked_count(name: str, value: int, lowest: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or not lowest <= value <= 10**18:
        raise InputError(f"{name} is {quote(value)}. Give a whole number of {lowest} or more.")
    return int(value)


def checked_runtime(jit: str, threads: int | None) -> Runtime:
    return Runtime(jit, None if threads is None else checked_count(option("threads"), threads))
