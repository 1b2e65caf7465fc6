"""The names that the modules of pycocotools have besides its interface. Frameworks import them from there."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_PACKAGE = __name__.rpartition(".")[0]


def _is_array_like(value: object) -> bool:
    return all(hasattr(value, name) for name in ("__iter__", "__len__"))


_PYTHON = {"PYTHON_VERSION": sys.version_info.major}
_VALUES: dict[str, dict[str, Any]] = {
    "coco": {**_PYTHON, "__version__": "2.0", "_isArrayLike": _is_array_like},
    "_mask": _PYTHON,
}
# Each is imported when it is first asked for, from a module or from a name in one.
_IMPORTS = {
    "coco": {name: name for name in ("itertools", "json", "sys", "time")}
    | {"urlretrieve": "urllib.request:urlretrieve"},
    "cocoeval": {"time": "time"},
    "mask": {"_mask": f"{_PACKAGE}._mask"},
    "_mask": {"sys": "sys"},
}
# Older releases have these too. They are not listed, or a look through the module would import Matplotlib.
_UNLISTED = {
    "coco": {
        "plt": "matplotlib.pyplot",
        "PatchCollection": "matplotlib.collections:PatchCollection",
        "Polygon": "matplotlib.patches:Polygon",
    }
}
# The original's modules have no ``__all__``, so a star brings in these too.
_STARRED = {
    "pycocotools": "coco cocoeval",
    "coco": "PYTHON_VERSION copy defaultdict itertools json maskUtils np os sys time urlretrieve",
    "cocoeval": "copy datetime defaultdict maskUtils np time",
    "_mask": "Masks PYTHON_VERSION RLEs frBbox frPoly frUncompressedRLE np sys",
}


def add_names(namespace: dict[str, Any]) -> None:
    """To the globals of a module of the stand-in."""
    module = namespace["__name__"].rpartition(".")[2]
    listed = _IMPORTS.get(module, {})
    imports = listed | _UNLISTED.get(module, {})

    def imported(name: str) -> Any:
        if name not in imports:
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        source, _, member = imports[name].partition(":")
        return getattr(import_module(source), member) if member else import_module(source)

    namespace.update(_VALUES.get(module, {}), __author__="detect-eval")
    namespace.update(__getattr__=imported, __dir__=lambda: {*namespace, *listed})


def widen_star(module: ModuleType) -> None:
    """Only under the original's name, since those names are no part of our own interface."""
    more = _STARRED.get(module.__name__.rpartition(".")[2], "").split()
    vars(module)["__all__"] = sorted({*module.__all__, *more})
