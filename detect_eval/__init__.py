"""Evaluate object detectors: boxes, quads, polygons and masks, with or without scores.

The public names are those of ``__all__``, and the members of what they return. Every error that is raised on purpose
is a ``DetectEvalError``: an ``InputError``, an ``OutputError`` or a ``ClusterError``. Every warning is a
``DetectEvalWarning``.

>>> import detect_eval as de
>>> de.iou([[0, 0, 2, 2]], [[0, 0, 2, 1]]).tolist()
[[0.5]]
>>> try:
...     de.Evaluator(match="best")
... except de.InputError as error:
...     print(error)
match= is 'best'. Use one of: iou, score, optimal.
>>> [issubclass(kind, de.DetectEvalError) for kind in (de.InputError, de.OutputError, de.ClusterError)]
[True, True, True]
>>> issubclass(de.DetectEvalWarning, UserWarning)
True
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from detect_eval.api.classification import Classification, classify
    from detect_eval.api.comparing import Comparison, compare
    from detect_eval.api.detecting import detect
    from detect_eval.api.detections import Detections
    from detect_eval.api.evaluation import evaluate
    from detect_eval.api.evaluator import Evaluator
    from detect_eval.api.gating import GateResult, gate
    from detect_eval.api.loading import load
    from detect_eval.api.pairwise import iou
    from detect_eval.api.result import Result
    from detect_eval.errors import ClusterError, DetectEvalError, DetectEvalWarning, InputError, OutputError

__version__ = "0.2.0"

__all__ = [
    "Classification",
    "ClusterError",
    "Comparison",
    "DetectEvalError",
    "DetectEvalWarning",
    "Detections",
    "Evaluator",
    "GateResult",
    "InputError",
    "OutputError",
    "Result",
    "classify",
    "compare",
    "detect",
    "evaluate",
    "gate",
    "iou",
    "load",
]

# pytest imports this package for the plugin in every suite, so a name is loaded, and NumPy with it, only when used.
_MODULES = {
    "api.classification": ("Classification", "classify"),
    "api.comparing": ("Comparison", "compare"),
    "api.detecting": ("detect",),
    "api.detections": ("Detections",),
    "api.loading": ("load",),
    "api.evaluation": ("evaluate",),
    "api.evaluator": ("Evaluator",),
    "api.gating": ("GateResult", "gate"),
    "api.pairwise": ("iou",),
    "api.result": ("Result",),
    "errors": ("ClusterError", "DetectEvalError", "DetectEvalWarning", "InputError", "OutputError"),
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"{__name__}.{module}"), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
