"""A stand-in for pycocotools, for boxes and masks. ``install()`` makes ``import pycocotools`` find it."""

from detect_eval.integrations.pycocotools import _mask, mask  # noqa: F401 (the original has both)
from detect_eval.integrations.pycocotools.coco import COCO
from detect_eval.integrations.pycocotools.cocoeval import COCOeval
from detect_eval.integrations.pycocotools.installing import install
from detect_eval.integrations.pycocotools.names import add_names
from detect_eval.integrations.pycocotools.params import Params

__all__ = ["COCO", "COCOeval", "Params", "install", "mask"]
add_names(globals())
