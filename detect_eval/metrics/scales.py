"""The types of figures. Each has a scale: its range, and which way is better."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Annotated, Any, NamedTuple, get_args, get_origin

HIGHER, LOWER, NEITHER = 1, -1, 0


class Scale(NamedTuple):
    better: int
    least: float = 0
    most: float = 1
    is_class_mean: bool = False
    counts_false_alarms: bool = False  # so it has a value, and can get worse, where the truth has no objects


Share = Annotated[float, Scale(HIGHER)]
ClassMean = Annotated[float, Scale(HIGHER, is_class_mean=True)]
ErrorRate = Annotated[float, Scale(LOWER)]
Loss = Annotated[float, Scale(LOWER, most=math.inf)]
Hits = Annotated[int, Scale(HIGHER, most=math.inf)]
Misses = Annotated[int, Scale(LOWER, most=math.inf)]
FalseAlarms = Annotated[int, Scale(LOWER, most=math.inf, counts_false_alarms=True)]
TrueNegatives = Annotated[int, Scale(HIGHER, most=math.inf, counts_false_alarms=True)]
FalseAlarmRate = Annotated[float, Scale(LOWER, counts_false_alarms=True)]
Specificity = Annotated[float, Scale(HIGHER, counts_false_alarms=True)]
Size = Annotated[int, Scale(NEITHER, most=math.inf)]
Measurement = Annotated[float, Scale(NEITHER, -math.inf, math.inf)]  # such as a threshold on the score


def scales_in(kind: Any, path: str = "") -> Iterator[tuple[str, Scale]]:
    """Of each figure in a section's type, by its path. A ``*`` stands for any key of a mapping."""
    origin, prefix = get_origin(kind), path and f"{path}."
    if origin is Annotated:
        yield path, get_args(kind)[1]
    elif origin is Mapping:
        yield from scales_in(get_args(kind)[1], f"{prefix}*")
    elif origin is UnionType:
        yield from (found for member in get_args(kind) for found in scales_in(member, path))
    elif is_dataclass(kind):
        yield from (found for own in fields(kind) for found in scales_in(own.type, prefix + own.name))
