"""faster-coco-eval's ``COCO``, which also takes the data set itself."""

import copy
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from detect_eval.integrations.pycocotools import coco


class COCO(coco.COCO):
    def __init__(
        self, annotation_file: Any = None, use_deepcopy: bool = False, print_function: Callable[..., Any] | None = None
    ) -> None:
        is_loaded = isinstance(annotation_file, dict)
        super().__init__(None if is_loaded else annotation_file)
        if is_loaded:
            self.dataset = copy.deepcopy(annotation_file) if use_deepcopy else dict(annotation_file)
            self.createIndex()

    def createIndex(self) -> None:
        """An image id of digits is its number there."""
        for section, field in (("images", "id"), ("annotations", "image_id")):
            if isinstance(self.dataset.get(section), list):
                self.dataset[section] = [_numbered(record, field) for record in self.dataset[section]]
        super().createIndex()

    def loadRes(self, resFile: Any, min_score: float = 0.0) -> coco.COCO:
        loaded = super().loadRes(resFile)
        if min_score:
            return super().loadRes([record for record in loaded.anns.values() if record.get("score", 1) >= min_score])
        return loaded


def _numbered(record: Any, field: str) -> Any:
    if isinstance(record, dict) and isinstance(record.get(field), str):
        with suppress(ValueError):
            return record | {field: int(record[field])}
    return record
