"""Evaluate object detectors: boxes, quads, polygons and masks, with or without scores."""

from detect_eval.api.classification import Classification
from detect_eval.api.classifying import classify
from detect_eval.api.detections import Detections, load
from detect_eval.api.evaluation import evaluate
from detect_eval.api.pairwise import iou
from detect_eval.api.result import Result
from detect_eval.errors import DetectEvalError, InputError

__version__ = "0.1.0"

__all__ = [
    "Classification",
    "DetectEvalError",
    "Detections",
    "InputError",
    "Result",
    "classify",
    "evaluate",
    "iou",
    "load",
]
