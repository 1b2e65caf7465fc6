"""What ``install()`` offers as faster-coco-eval where that is not installed: as much as Ultralytics uses."""

from detect_eval.integrations.faster_coco_eval import mask
from detect_eval.integrations.faster_coco_eval.coco import COCO
from detect_eval.integrations.faster_coco_eval.cocoeval import COCOeval_faster

__all__ = ["COCO", "COCOeval_faster", "init_as_pycocotools", "mask"]
# The version whose figures it gives.
__version__ = "1.8.1"


def init_as_pycocotools() -> None:
    """``install()`` has seen to that."""
