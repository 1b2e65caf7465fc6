"""Leaves what the stand-in lacks to the pycocotools that ``install()`` has covered, if there is one.

Its methods are plain functions of the same attributes as ours, so they run on our objects and on those of subclasses.
"""

import sys
from collections.abc import Callable
from functools import cache, wraps
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])

NAME = "pycocotools"
_PACKAGE = __name__.rpartition(".")[0]


def spec_on_disk(package: str) -> ModuleSpec | None:
    """Whatever ``sys.modules`` holds under that name. A bare folder is no package."""
    others = (finder for finder in sys.meta_path if not type(finder).__module__.startswith(_PACKAGE))
    specs = (finder.find_spec(package, None) for finder in others if hasattr(finder, "find_spec"))
    try:
        return next((spec for spec in specs if spec and spec.origin), None)
    except ImportError:
        return None


def original_method(name: str) -> Callable[..., Any] | None:
    """For a name such as ``COCO.showAnns``."""
    owner, method = name.split(".")
    module = _original_coco() if sys.modules.get(NAME) is sys.modules[_PACKAGE] else None
    return getattr(getattr(module, owner, None), method, None)


def handed_over(own: Method) -> Method:
    """The original's method runs in place of this one."""

    def either(self: Any, *given: Any, **named: Any) -> Any:
        return (original_method(own.__qualname__) or own)(self, *given, **named)

    either.__code__ = either.__code__.replace(co_name=own.__name__)  # for tracebacks and profiles
    return cast("Method", wraps(own)(either))


@cache
def _original_coco() -> ModuleType | None:
    """It stays out of ``sys.modules``, and so imports our ``mask``."""
    package = spec_on_disk(NAME)
    spec = package and PathFinder.find_spec(f"{NAME}.coco", package.submodule_search_locations or [])
    if not spec or not spec.loader:
        return None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
