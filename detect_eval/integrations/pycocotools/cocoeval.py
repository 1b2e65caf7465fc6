"""``COCOeval``: its three steps, and the smaller ones that frameworks call or replace."""

import copy
import datetime
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np  # noqa: F401 (the original has it)

from detect_eval.arrays import Floats
from detect_eval.errors import InputError
from detect_eval.formats.parsing.source import paused_gc
from detect_eval.integrations.pycocotools import mask as maskUtils
from detect_eval.integrations.pycocotools.accumulation import arrays_of, summary_of
from detect_eval.integrations.pycocotools.batch import Batch
from detect_eval.integrations.pycocotools.coco import COCO
from detect_eval.integrations.pycocotools.entries import Matched, entries_of, matches_in
from detect_eval.integrations.pycocotools.evaluation import Evaluation, cell_entry, cell_ious, evaluate
from detect_eval.integrations.pycocotools.names import add_names
from detect_eval.integrations.pycocotools.params import (
    KEYPOINTS,
    POOLED,
    Grid,
    Params,
    caps_of,
    check_kind,
    in_order,
    levels_of,
    ranges_of,
)
from detect_eval.integrations.pycocotools.records import OBJECT, RESULT, Annotations
from detect_eval.integrations.pycocotools.values import Record, listed

__all__ = ["COCOeval", "Params"]
add_names(globals())

_OWN_IOU = maskUtils.iou


class COCOeval:
    """Set ``params``, then call ``evaluate``, ``accumulate`` and ``summarize``.

    ``evalImgs``, ``ious``, ``_gts`` and ``_dts`` are made when first read, and can be assigned.

    >>> from detect_eval.integrations.pycocotools import COCO, COCOeval
    >>> truth, record = COCO(), {"id": 1, "image_id": 7, "category_id": 1, "bbox": [0, 0, 10, 10]}
    >>> truth.dataset = {"images": [{"id": 7}], "categories": [{"id": 1}], "annotations": [record]}
    >>> truth.createIndex()
    >>> run = COCOeval(truth, truth.loadRes([record | {"bbox": [0, 0, 10, 8], "score": 0.9}]), "bbox")
    >>> run.params.iouThrs = [0.5, 0.9]
    >>> run.evaluate()
    >>> run.ious[7, 1].tolist(), run.evalImgs[0]["dtMatches"].tolist()
    ([[0.8]], [[1.0], [0.0]])
    """

    # Here, as some subclasses do not call the constructor.
    _evaluation: Evaluation | None = None
    _batch: Batch | None = None
    _before_pooling: Any = None

    def __init__(self, cocoGt: COCO | None = None, cocoDt: COCO | None = None, iouType: str = "segm") -> None:
        self.cocoGt, self.cocoDt = cocoGt, cocoDt
        self.params = Params(iouType)
        self._paramsEval: Any = {}
        self.eval: dict[str, Any] = {}
        self.stats: Any = []
        if cocoGt is not None:
            self.params.imgIds, self.params.catIds = in_order(cocoGt.getImgIds()), in_order(cocoGt.getCatIds())

    def __str__(self) -> str:
        """The lines of the summary, once there is one."""
        return "\n".join(self._summary()[1]) if self.eval else repr(self)

    @cached_property
    def evalImgs(self) -> Any:
        """The matches of each class, range of area and image, in that order."""
        with paused_gc():
            return entries_of(self._evaluation.matched, self._evaluation.pairs) if self._evaluation else []

    @cached_property
    def ious(self) -> Any:
        """What ``computeIoU`` or ``computeOks`` gives, by image and class."""
        with paused_gc():
            return self._evaluation.ious() if self._evaluation else {}

    @cached_property
    def _gts(self) -> Any:
        picked = self._evaluation or self._batch
        return picked.objects.copies() if picked else defaultdict(list)

    @cached_property
    def _dts(self) -> Any:
        picked = self._evaluation or self._batch
        return picked.results.copies() if picked else defaultdict(list)

    def evaluate(self) -> None:
        """Match the results to the truth, as the parameters and the records are now.

        >>> from detect_eval.integrations.pycocotools import COCO, COCOeval
        >>> truth, record = COCO(), {"id": 1, "image_id": 7, "category_id": 1, "bbox": [0, 0, 10, 10]}
        >>> truth.dataset = {"images": [{"id": 7}], "categories": [{"id": 1}], "annotations": [record]}
        >>> truth.createIndex()
        >>> run = COCOeval(truth, truth.loadRes([record | {"bbox": [0, 0, 10, 8], "score": 0.9}]), "bbox")
        >>> run.evaluate()
        >>> run.evalImgs[0]["dtScores"]
        [0.9]
        """
        self._tidy_params()
        self._forget("evalImgs", "ious", "_gts", "_dts")
        are_own = (getattr(getattr(self, name), "__func__", None) is step for name, step in _OWN_STEPS.items())
        if all(are_own) and maskUtils.iou is _OWN_IOU:
            grid, objects = Grid.of(self.params), Annotations.of(self.cocoGt, self.params, OBJECT)
            self._evaluation = evaluate(objects, Annotations.of(self.cocoDt, self.params, RESULT), grid)
        else:
            self._evaluate_cell_by_cell()
        self._paramsEval = copy.deepcopy(self.params)

    def accumulate(self, p: Params | None = None) -> None:
        """Fill ``eval``, for these parameters or else the evaluator's own.

        >>> from detect_eval.integrations.pycocotools import COCO, COCOeval
        >>> truth, record = COCO(), {"id": 1, "image_id": 7, "category_id": 1, "bbox": [0, 0, 10, 10]}
        >>> truth.dataset = {"images": [{"id": 7}], "categories": [{"id": 1}], "annotations": [record]}
        >>> truth.createIndex()
        >>> run = COCOeval(truth, truth.loadRes([record | {"bbox": [0, 0, 10, 8], "score": 0.9}]), "bbox")
        >>> run.evaluate()
        >>> run.accumulate()
        >>> run.eval["precision"].shape
        (10, 101, 1, 4, 3)
        """
        params = self.params if p is None else p
        # Once a caller has held evalImgs, it may have been edited.
        if "evalImgs" in vars(self) and (self._paramsEval or len(self.evalImgs)):
            done = Grid.of(self._paramsEval or params)
            parts: Iterable[Matched] = matches_in(self.evalImgs, done)
        elif self._evaluation:
            done, parts = self._evaluation.matched.grid, [self._evaluation.matched]
        else:
            raise InputError("There is nothing to accumulate. Call evaluate() first.")
        arrays = arrays_of(parts, done, Grid.of(params), levels_of(params.recThrs, "recThrs"))
        if not params.useCats and listed(params.catIds) != [POOLED]:
            self._before_pooling, params.catIds = params.catIds, [POOLED]
        date = datetime.datetime.now().isoformat(" ", "seconds")
        self.eval = {"params": params, "counts": list(arrays["precision"].shape), "date": date, **arrays}

    def summarize(self) -> None:
        """Print the twelve figures, or the ten of keypoints, and keep them in ``stats``.

        >>> from detect_eval.integrations.pycocotools import COCO, COCOeval
        >>> truth, record = COCO(), {"id": 1, "image_id": 7, "category_id": 1, "bbox": [0, 0, 10, 10]}
        >>> truth.dataset = {"images": [{"id": 7}], "categories": [{"id": 1}], "annotations": [record]}
        >>> truth.createIndex()
        >>> run = COCOeval(truth, truth.loadRes([record | {"bbox": [0, 0, 10, 8], "score": 0.9}]), "bbox")
        >>> run.evaluate()
        >>> run.accumulate()
        >>> run.summarize()  # doctest: +ELLIPSIS
         Average Precision  (AP) @[ IoU=0.50:0.95 | area=   all | maxDets=100 ] = 0.700
        ...
        """
        if not self.eval:
            raise InputError("There is nothing to summarize. Call evaluate() and accumulate() first.")
        self.stats, lines = self._summary()
        print(*lines, sep="\n")

    def computeIoU(self, imgId: Any, catId: Any) -> Any:
        """The matrix of results, best first and within the cap, by objects; or ``[]``.

        >>> from detect_eval.integrations.pycocotools import COCO, COCOeval
        >>> truth, record = COCO(), {"id": 1, "image_id": 7, "category_id": 1, "bbox": [0, 0, 10, 10]}
        >>> truth.dataset = {"images": [{"id": 7}], "categories": [{"id": 1}], "annotations": [record]}
        >>> truth.createIndex()
        >>> run = COCOeval(truth, truth.loadRes([record | {"bbox": [0, 0, 10, 8], "score": 0.9}]), "bbox")
        >>> run.evaluate()
        >>> run.computeIoU(7, 1).tolist()
        [[0.8]]
        """
        return self._overlaps(imgId, catId, self.params.iouType)

    def computeOks(self, imgId: Any, catId: Any) -> Any:
        """The same for keypoints.

        >>> from detect_eval.integrations.pycocotools import COCO, COCOeval
        >>> truth, record = COCO(), {"id": 1, "image_id": 7, "category_id": 1, "bbox": [0, 0, 9, 9], "area": 50}
        >>> record["keypoints"] = [5, 5, 2]
        >>> truth.dataset = {"images": [{"id": 7}], "categories": [{"id": 1}], "annotations": [record]}
        >>> truth.createIndex()
        >>> run = COCOeval(truth, truth.loadRes([record | {"keypoints": [5, 6, 1], "score": 0.9}]), "keypoints")
        >>> run.params.kpt_oks_sigmas = [0.05]
        >>> run.evaluate()
        >>> run.computeOks(7, 1).round(3).tolist()
        [[0.368]]
        """
        return self._overlaps(imgId, catId, KEYPOINTS)

    def evaluateImg(self, imgId: Any, catId: Any, aRng: Any, maxDet: int) -> Record | None:
        """One entry of ``evalImgs``, from the overlaps in ``ious``.

        >>> from detect_eval.integrations.pycocotools import COCO, COCOeval
        >>> truth, record = COCO(), {"id": 1, "image_id": 7, "category_id": 1, "bbox": [0, 0, 10, 10]}
        >>> truth.dataset = {"images": [{"id": 7}], "categories": [{"id": 1}], "annotations": [record]}
        >>> truth.createIndex()
        >>> run = COCOeval(truth, truth.loadRes([record | {"bbox": [0, 0, 10, 8], "score": 0.9}]), "bbox")
        >>> run.evaluate()
        >>> run.evaluateImg(7, 1, [0, 1e10], 100)["dtScores"]
        [0.9]
        """
        # Most cells are empty, so even the call of a helper or a decorator would show here.
        batch, key, own = self._batch, (imgId, catId), self.__dict__
        if batch and "_gts" not in own and "_dts" not in own:
            if key not in batch.filled and self.params.useCats:
                return None
            if batch.answers and (entry := batch.answers.entry(key, aRng, maxDet, self.params, self.ious)):
                return entry
        objects, results = self._cell(imgId, catId)
        if not objects and not results:
            return None
        levels = levels_of(self.params.iouThrs, "iouThrs")
        grid = Grid(levels, ranges=ranges_of([aRng]), caps=caps_of(maxDet), images=[imgId], classes=[catId])
        return cell_entry(objects, results, self.ious[imgId, catId] if objects and results else [], grid)

    def _prepare(self) -> None:
        """Pick the records of ``_gts`` and ``_dts``."""
        check_kind(self.params.iouType)
        self._forget("evalImgs", "_gts", "_dts")
        self._batch = Batch(self.cocoGt, self.cocoDt, self.params)

    def _overlaps(self, imgId: Any, catId: Any, kind: str) -> Any:
        batch, key, own = self._batch, (imgId, catId), self.__dict__
        # Once a caller has held _gts or _dts, they may have been edited.
        if batch and "_gts" not in own and "_dts" not in own:
            if key not in batch.filled and self.params.useCats:
                return []
            answers = batch.answers if maskUtils.iou is _OWN_IOU else None
            if answers and (matrix := answers.ious(key, kind, self.params)) is not None:
                return matrix
        objects, results = self._cell(imgId, catId)
        replaced = None if maskUtils.iou is _OWN_IOU else maskUtils.iou
        return cell_ious(objects, results, kind, self.params, replaced) if objects and results else []

    def _summary(self) -> tuple[Floats, list[str]]:
        return summary_of(self.eval, self.eval.get("params", self.params))

    def _cell(self, image: Any, label: Any) -> tuple[list[Record], list[Record]]:
        if self.params.useCats:
            return self._gts.get((image, label), []), self._dts.get((image, label), [])
        keys = [(image, each) for each in dict.fromkeys(self._categories())]
        objects, results = ([record for key in keys for record in side.get(key, ())] for side in (self._gts, self._dts))
        return objects, results

    def _categories(self) -> list[Any]:
        """Without ``useCats``, ``accumulate`` leaves [-1] in ``catIds``, and a second run still needs the classes."""
        labels = listed(self.params.catIds)
        return listed(self._before_pooling) if labels == [POOLED] and self._before_pooling is not None else labels

    def _tidy_params(self) -> None:
        params = self.params
        if params.useSegm is not None:
            params.iouType = "segm" if params.useSegm == 1 else "bbox"
        check_kind(params.iouType)
        params.imgIds, params.maxDets = in_order(params.imgIds), sorted(caps_of(params.maxDets))
        params.catIds = in_order(self._categories()) if params.useCats else self._categories()

    def _forget(self, *names: str) -> None:
        self._evaluation, self._batch, self.eval = None, None, {}
        for name in names:
            vars(self).pop(name, None)

    def _evaluate_cell_by_cell(self) -> None:
        """The slow way, on which a step that was replaced has its say."""
        self._prepare()
        grid, compute = Grid.of(self.params), self.computeOks if self.params.iouType == KEYPOINTS else self.computeIoU
        self.ious = {(image, label): compute(image, label) for image in grid.images for label in grid.classes}
        self.evalImgs = [
            self.evaluateImg(image, label, ends, max(grid.caps))
            for label in grid.classes
            for ends in grid.ranges
            for image in grid.images
        ]


_OWN_STEPS = {name: vars(COCOeval)[name] for name in ("_prepare", "computeIoU", "computeOks", "evaluateImg")}
