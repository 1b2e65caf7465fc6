"""A section of figures: the types that give each its range and its better way, and the way into JSON."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import Field, FrozenInstanceError, fields, is_dataclass
from functools import cache, cached_property, partial, reduce
from operator import getitem
from types import UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    NamedTuple,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np
from numpy.typing import NDArray

FORMAT_VERSION = 1
MOST_JSON_POINTS = 1001
EVERY_CLASS = "classes.*."

# As the metadata of a field.
PYTHON_ONLY, UNLESS_NONE = {"json": False}, {"json": None}

Kind = TypeVar("Kind", bound="Section")
HIGHER, LOWER, NEITHER = 1, -1, 0


class Section:
    """Figures under one path, as a dataclass that users cannot change. Each field has the same name in JSON."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    if not TYPE_CHECKING:  # or a type checker would accept any name

        def __setattr__(self, name: str, value: object) -> None:
            if name in self.__dict__ or name not in self.__dataclass_fields__:
                raise FrozenInstanceError(f"cannot assign to field {name!r}")
            self.__dict__[name] = value

        def __delattr__(self, name: str) -> None:
            raise FrozenInstanceError(f"cannot delete field {name!r}")

    def to_dict(self) -> dict[str, Any]:
        """NaN becomes None. Curves keep at most 1,001 points, and those of single classes are left out."""
        report: dict[str, Any] = as_json(self)
        return report


class ByClass(Mapping[str, Kind]):
    """A section for each class. The figures are held as columns, and a section is made when it is asked for."""

    def __init__(self, names: Sequence[str], columns: Mapping[str, Any], make: Callable[[int], Kind]) -> None:
        """``columns`` are nested as the JSON of a section is, and ``make`` gets the place of a name."""
        self._names, self._columns, self._make, self._made = names, columns, make, dict[str, Kind]()

    @staticmethod
    def of(kind: type[Kind], names: Sequence[str], columns: Mapping[str, NDArray[Any]]) -> "ByClass[Kind]":
        """For sections of single numbers."""
        return ByClass(names, columns, partial(section_at, kind, columns))

    def __getitem__(self, name: str) -> Kind:
        if name not in self._made:
            self._made[name] = self._make(self._places[name])
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return repr(dict(self))

    def to_dict(self) -> dict[str, Any]:
        return dict(zip(self._names, _json_rows(self._columns), strict=True)) if self._names else {}

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self._names)}


class Entries(Sequence[Kind]):
    """A list of sections that can be long. Like ``ByClass`` it holds columns, here of plain values."""

    def __init__(self, kind: type[Kind], columns: Mapping[str, list[Any]]) -> None:
        self._kind, self._columns = kind, columns

    def __getitem__(self, place: Any) -> Any:
        own = {name: column[place] for name, column in self._columns.items()}
        return Entries(self._kind, own) if isinstance(place, slice) else self._kind(**own)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def __repr__(self) -> str:
        return repr(list(self))

    def to_dict(self) -> list[dict[str, Any]]:
        return _rows_of(self._columns)


def section_at(kind: type[Kind], columns: Mapping[str, NDArray[Any]], place: int) -> Kind:
    return kind(**{name: values.item(place) for name, values in columns.items()})


def _rows_of(columns: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    blank = dict.fromkeys(columns)
    rows = [blank.copy() for _ in next(iter(columns.values()))]
    for name, values in columns.items():
        for row, value in zip(rows, values, strict=True):
            row[name] = value
    return rows


def _json_rows(columns: Mapping[str, Any] | NDArray[Any]) -> list[Any]:
    if isinstance(columns, Mapping):
        return _rows_of({name: _json_rows(own) for name, own in columns.items()})
    numbers: list[Any] = np.where(np.isfinite(columns.astype(np.float64)), columns, np.array(None)).tolist()
    return numbers


def undefined(kind: type[Kind]) -> Kind:
    """With NaN in every field."""
    return kind(**{field.name: math.nan for field in fields(kind)})


@cache
def _json_fields(kind: type) -> dict[str, bool]:
    """Each with whether it is there even if it is None."""
    return {field.name: field.metadata != UNLESS_NONE for field in fields(kind) if field.metadata != PYTHON_ONLY}


def as_json(value: Any, *, curves: bool = True) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, Section):
        kind: type = type(value)
        always = _json_fields(kind)
        given = {name: item for name in always if (item := getattr(value, name)) is not None or always[name]}
        kept = {name: item for name, item in given.items() if curves or not isinstance(item, np.ndarray)}
        converted = {name: as_json(item, curves=curves) for name, item in kept.items()}
        return {name: item for name, item in converted.items() if item != {} or isinstance(kept[name], Mapping)}
    if isinstance(value, ByClass | Entries):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {name: as_json(item, curves=False) for name, item in value.items()}
    if isinstance(value, tuple):
        return list(map(as_json, value))
    if isinstance(value, np.ndarray):
        # Curves of equal length are thinned at the same points, and both ends stay.
        points = np.linspace(0, len(value) - 1, min(len(value), MOST_JSON_POINTS)).round().astype(np.int64)
        return list(map(as_json, value[points].tolist()))
    return value


def numbers_in(report: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], float]]:
    """The single numbers of a JSON report, each with its keys, and with NaN for null."""
    for key, value in report.items():
        if isinstance(value, Mapping):
            yield from (((key, *path), number) for path, number in numbers_in(value))
        elif value is None or type(value) in (int, float):
            yield (key,), math.nan if value is None else value


def flattened(report: Mapping[str, Any]) -> dict[str, float]:
    return {".".join(path): value for path, value in numbers_in(report)}


def figure_at(report: Mapping[str, Any], path: str) -> Any:
    """The path must name no class."""
    return reduce(getitem, path.split("."), report)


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
    if origin is Annotated or kind in (int, float):
        # Nobody has said which way a bare number is better, so a tolerance guards it both ways.
        yield path, get_args(kind if origin else Measurement)[1]
    elif origin in (Mapping, dict):
        yield from scales_in(get_args(kind)[1], f"{prefix}*")
    elif origin in (Union, UnionType):
        yield from (found for member in get_args(kind) for found in scales_in(member, path))
    elif is_dataclass(kind):
        types = get_type_hints(kind, include_extras=True)
        yield from (found for own in fields(kind) for found in scales_in(types[own.name], prefix + own.name))
