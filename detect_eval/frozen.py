"""Dataclasses that are quick to import, and which mypy holds to be frozen.

``dataclass(frozen=True)`` compiles six methods for each class, which would be half of the time that importing the
package takes. This compiles ``__init__`` when it is first needed, and shares the others.
"""

from collections.abc import Callable
from dataclasses import Field, dataclass, field, fields
from functools import partial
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
    declare = partial(dataclass, repr=False, eq=False, frozen=bool(inherited and inherited.frozen))
    declare(kind, init=False)
    return _with_methods(kind, __repr__=_repr, __init__=_LazyInit(kind, declare))


class _LazyInit:
    def __init__(self, kind: type, declare: Callable[[type], Any]) -> None:
        self._kind, self._declare = kind, declare

    def __get__(self, own: object, owner: type | None = None) -> Any:
        # An heir has the same fields, and two threads may each make one.
        init = self._declare(type(self._kind.__name__, (self._kind,), {"__doc__": self._kind.__doc__})).__init__
        self._kind.__init__ = init  # type: ignore[misc]
        return init.__get__(own, owner)


def _with_methods(kind: Class, **methods: object) -> Class:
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
