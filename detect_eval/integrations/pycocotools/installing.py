"""Puts the stand-in under the name of pycocotools, in this process alone."""

import sys
import warnings
from collections.abc import Iterator
from importlib import import_module, metadata
from os import PathLike
from pathlib import Path
from typing import Any

_NAME = "pycocotools"
_PACKAGE = __name__.rpartition(".")[0]
_MODULES = ("", ".coco", ".cocoeval", ".mask")
# The version is the one whose figures the stand-in gives.
_METADATA = f"Metadata-Version: 2.1\nName: {_NAME}\nVersion: 2.0.11\nSummary: The stand-in of detect-eval\n"


class _Distribution(metadata.Distribution):
    def read_text(self, filename: str) -> str | None:
        return _METADATA if filename == "METADATA" else None

    def locate_file(self, path: str | PathLike[str]) -> Any:
        return Path(__file__).parent.parent / path


class _Finder(metadata.DistributionFinder):
    """Frameworks ask ``importlib.metadata`` before they import, and some run pip if it has no answer."""

    def find_spec(self, *_: Any, **__: Any) -> None:
        return None

    def find_distributions(self, context: Any = None) -> Iterator[metadata.Distribution]:
        if (getattr(context, "name", None) or _NAME).lower() == _NAME:
            yield _Distribution()


def install() -> None:
    """Make ``import pycocotools`` give the stand-in. Call it before importing the framework. Nothing is written.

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
    if sys.modules.get(_NAME) not in (None, import_module(_PACKAGE)):
        warnings.warn(
            "pycocotools is already imported. Later imports get the stand-in, but code that has imported it keeps the "
            "original. Call install() before importing the framework.",
            stacklevel=2,
        )
    sys.modules.update({_NAME + module: import_module(_PACKAGE + module) for module in _MODULES})
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())
