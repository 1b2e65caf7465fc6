"""Where faster-coco-eval is installed: its own evaluator, with boxes, masks and keypoints matched on our kernels."""

import copy
from contextlib import suppress
from functools import cache, cached_property
from importlib import import_module
from typing import Any

from detect_eval.errors import InputError
from detect_eval.integrations.faster_coco_eval import cocoeval
from detect_eval.integrations.pycocotools.params import KEYPOINTS

_EVALUATOR = "COCOeval_faster"
_SETTINGS = "imgIds", "catIds", "iouThrs", "recThrs", "maxDets", "areaRng", "useCats"
# What the original's ``evaluate`` fills besides ``eval``.
_BY_PRODUCTS = "ious", "gt_dataset", "dt_dataset"


class _Arrays(dict[str, Any]):
    """``eval``. For a key that ours lacks, such as ``matched``, the original evaluates once more."""

    def __init__(self, arrays: dict[str, Any], run: Any) -> None:
        super().__init__(arrays, params=run._paramsEval)
        self._sides = run.cocoGt, run.cocoDt

    @cached_property
    def original(self) -> Any:
        run = _original()(*self._sides, self["params"].iouType, print_function=str)
        run.params = copy.deepcopy(self["params"])
        run.evaluate()
        return run

    def __missing__(self, key: str) -> Any:
        return self.original.eval[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else self.original.eval.get(key, default)


class _OnOurKernels:
    """It comes before the original among the bases."""

    _arrays: _Arrays | None = None

    def evaluate(self: Any) -> None:
        if _is_served(self):
            with suppress(InputError):  # the original scores some records that we refuse
                _evaluate(self)
                return
        _original().evaluate(self)

    def __getattr__(self, name: str) -> Any:
        if name not in _BY_PRODUCTS or self._arrays is None:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return vars(self).setdefault(name, getattr(self._arrays.original, name))


def _is_served(run: Any) -> bool:
    """An option that this release of the original lacks counts as set, since it then works in another way."""
    params = run.params
    return (
        type(run) is _evaluator()
        and not {"_prepare", "computeIoU", "computeOks"} & vars(run).keys()
        and not any(getattr(run, option, True) for option in ("lvis_style", "extra_calc", "separate_eval"))
        and (params.iouType, getattr(params, "compute_rle", None))
        in (("bbox", False), ("segm", True), (KEYPOINTS, False))
        and not getattr(params, "compute_boundary", True)
        and (params.iouType != KEYPOINTS or _are_usual_poses(run))
    )


def _are_usual_poses(run: Any) -> bool:
    """The original matches no pose without classes, and ignores one that does not state its count of points."""
    are_counted = all("num_keypoints" in record for record in run.cocoGt.anns.values())
    return bool(are_counted and run.params.useCats and getattr(run, "use_area", False))


def _evaluate(run: Any) -> None:
    ours = cocoeval.COCOeval_faster(iouType=run.params.iouType)
    ours.cocoGt, ours.cocoDt = run.cocoGt, run.cocoDt
    vars(ours.params).update({name: getattr(run.params, name) for name in _SETTINGS})
    ours.params.kpt_oks_sigmas = getattr(run.params, "kpt_oks_sigmas", None)
    ours.evaluate()
    if not ours.params.useCats:
        ours.params.catIds = run.params.catIds  # where ours has left the one pooled class
    vars(run.params).update({name: getattr(ours.params, name) for name in _SETTINGS})
    run._paramsEval = copy.deepcopy(run.params)
    run.eval = run._arrays = _Arrays(ours.eval, run)
    for name in _BY_PRODUCTS:
        vars(run).pop(name, None)


def _original() -> Any:
    return getattr(import_module("faster_coco_eval.core.faster_eval_api"), _EVALUATOR)


@cache
def _evaluator() -> type:
    return type(_EVALUATOR, (_OnOurKernels, _original()), {"__module__": __name__})


def __getattr__(name: str) -> type:
    """The class needs the original to exist, and pickle needs to find it by name."""
    if name != _EVALUATOR:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _evaluator()
