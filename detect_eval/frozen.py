"""Dataclasses that are quick to make, and which mypy holds to be frozen.

``dataclass(frozen=True)`` compiles six methods for each class, which was half of the time that importing the package
took. This compiles one, and shares the others. What users may inherit from is of the usual kind, and its heirs, such as
the sections of a result, are then frozen at run time too.
"""

from collections.abc import Callable
from dataclasses import Field, dataclass, field, fields
from typing import TYPE_CHECKING, Any, TypeVar

Class = TypeVar("Class", bound=type)

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**_: Any) -> Callable[[Any], Any]:
        return lambda decorator: decorator


@dataclass_transform(frozen_default=True, field_specifiers=(field, Field))
def frozen(kind: Class) -> Class:
    """Two are equal if their fields are."""
    return _with_methods(frozen_entity(kind), __eq__=_equal, __hash__=_hash)


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field, Field))
def frozen_entity(kind: Class) -> Class:
    """Each is equal only to itself."""
    kind.__doc__ = kind.__doc__ or kind.__name__  # or one is made from the signature, slowly
    inherited = getattr(kind, "__dataclass_params__", None)
    dataclass(kind, repr=False, eq=False, frozen=bool(inherited and inherited.frozen))
    return _with_methods(kind, __repr__=_repr)


def _with_methods(kind: Class, **methods: Callable[..., Any]) -> Class:
    for name in methods.keys() - vars(kind).keys():
        setattr(kind, name, methods[name])
    return kind


def _values(own: Any) -> tuple[Any, ...]:
    return tuple(getattr(own, each.name) for each in fields(own) if each.compare)


def _equal(own: Any, other: Any) -> bool:
    return type(own) is type(other) and _values(own) == _values(other)


def _hash(own: Any) -> int:
    return hash(_values(own))


def _repr(own: Any) -> str:
    shown = (f"{each.name}={getattr(own, each.name)!r}" for each in fields(own) if each.repr)
    return f"{type(own).__name__}({', '.join(shown)})"
