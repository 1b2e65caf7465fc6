"""Puts the stand-in under the names of pycocotools and faster-coco-eval, in this process alone."""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from importlib import abc, import_module, metadata
from importlib.machinery import ModuleSpec
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

from detect_eval.integrations.pycocotools.names import widen_star
from detect_eval.integrations.pycocotools.original import NAME, spec_on_disk

_PACKAGE = __name__.rpartition(".")[0]
_MODULES = ("", ".coco", ".cocoeval", ".mask", "._mask")
# The version whose figures the stand-in gives.
_VERSION = "2.0.11"

_FASTER = "faster_coco_eval"
_OUR_FASTER = f"detect_eval.integrations.{_FASTER}"
_FASTER_MODULES = {
    "": "",
    ".core": "",
    ".core.coco": ".coco",
    ".core.faster_eval_api": ".cocoeval",
    ".core.mask": ".mask",
}


class _Distribution(metadata.Distribution):
    def __init__(self, name: str, version: str) -> None:
        self._text = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nSummary: The stand-in of detect-eval\n"

    def read_text(self, filename: str) -> str | None:
        return self._text if filename == "METADATA" else None

    def locate_file(self, path: str | PathLike[str]) -> Any:
        return Path(__file__).parent.parent / path


class _FasterLoader(abc.Loader):
    """Loads the real faster-coco-eval, which is slow to import, only when a program does. Then it changes one name."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec, self._loader = spec, spec.loader

    def exec_module(self, module: ModuleType) -> None:
        assert self._loader is not None
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        _put_our_evaluator_in(module)


class _Finder(metadata.DistributionFinder):
    """Frameworks ask ``importlib.metadata`` before they import, and some run pip if it has no answer."""

    def __init__(self) -> None:
        self.versions = {NAME: _VERSION}

    def find_spec(self, fullname: str, *_: Any, **__: Any) -> ModuleSpec | None:
        if spec := spec_on_disk(_FASTER) if fullname == _FASTER else None:
            spec.loader = _FasterLoader(spec)
        return spec

    def find_distributions(self, context: Any = None) -> Iterator[metadata.Distribution]:
        wanted = re.sub(r"[-_.]+", "-", getattr(context, "name", None) or "").lower()
        return (_Distribution(name, version) for name, version in self.versions.items() if wanted in ("", name))


def install() -> None:
    """Make ``import pycocotools`` give the stand-in. Call it before importing the framework. Nothing is written.

    ``faster_coco_eval`` then evaluates boxes and masks on the stand-in too.
    It holds for the whole process, so this example starts one of its own.

    >>> import subprocess, sys
    >>> script = '''
    ... from detect_eval.integrations.pycocotools import install
    ... install()
    ... from pycocotools.coco import COCO
    ... print(COCO.__module__)'''
    >>> subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    'detect_eval.integrations.pycocotools.coco'
    """
    if sys.modules.get(NAME) not in (None, import_module(_PACKAGE)):
        warnings.warn(
            "pycocotools is already imported. Later imports get the stand-in, but code that has imported it keeps the "
            "original. Call install() before importing the framework.",
            stacklevel=2,
        )
    for suffix in _MODULES:
        sys.modules[NAME + suffix] = import_module(_PACKAGE + suffix)
        widen_star(sys.modules[NAME + suffix])
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    sys.meta_path.insert(0, finder := _Finder())
    if imported := sys.modules.get(_FASTER):
        _put_our_evaluator_in(imported)
    elif _FASTER in sys.modules or not spec_on_disk(_FASTER):  # None there bars the import
        sys.modules.update({_FASTER + at: import_module(_OUR_FASTER + own) for at, own in _FASTER_MODULES.items()})
        vars(sys.modules[_FASTER])["core"] = sys.modules[_FASTER]
        finder.versions["faster-coco-eval"] = sys.modules[_FASTER].__version__


def _put_our_evaluator_in(package: ModuleType) -> None:
    with suppress(ImportError, AttributeError):  # a release that is laid out otherwise is left alone
        vars(package)["COCOeval_faster"] = import_module(f"{_OUR_FASTER}.with_original").COCOeval_faster
