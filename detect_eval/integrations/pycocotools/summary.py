"""The twelve figures, and the line that is printed for each."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from detect_eval.integrations.pycocotools.accumulation import UNDEFINED
from detect_eval.integrations.pycocotools.params import Params, caps_of, levels_of
from detect_eval.matching.coco import SIZES

_TITLES = {"precision": "Average Precision  (AP)", "recall": "Average Recall     (AR)"}
_USUAL_CAP = 100


class Figure(NamedTuple):
    array: str
    cap: int | None
    size: str = "all"
    threshold: float | None = None


def summary_of(
    arrays: Mapping[str, Any], params: Params, figures: Iterable[Figure] = ()
) -> Iterator[tuple[float, str]]:
    """Of these figures, or else of the usual twelve."""
    thresholds, caps = levels_of(params.iouThrs, "iouThrs"), caps_of(params.maxDets)
    for array, cap, size, threshold in figures or _figures(caps):
        values = np.asarray(arrays[array])
        sizes = [place for place, name in enumerate(params.areaRngLbl[: values.shape[-2]]) if name == size]
        values = values[..., sizes, :][..., [place for place, other in enumerate(caps) if other == cap]]
        values = values if threshold is None else values[thresholds == threshold]
        defined = values[values > UNDEFINED]
        mean = float(defined.mean()) if len(defined) else UNDEFINED
        span = f"{thresholds[0]:.2f}:{thresholds[-1]:.2f}" if threshold is None else f"{threshold:.2f}"
        where = f"IoU={span:<9} | area={size:>6} | maxDets={'-' if cap is None else cap:>3}"
        yield mean, f" {_TITLES[array]} @[ {where} ] = {mean:.3f}"


def _figures(caps: list[int]) -> list[Figure]:
    third = caps[:3][-1]
    return [
        # mmdet's caps are 100, 300 and 1000, and its published mAP is at the first.
        Figure("precision", _USUAL_CAP if _USUAL_CAP in caps else caps[-1]),
        *(Figure("precision", third, threshold=threshold) for threshold in (0.5, 0.75)),
        *(Figure("precision", third, size) for size in SIZES),
        *(Figure("recall", cap) for cap in [*caps, None, None][:3]),
        *(Figure("recall", third, size) for size in SIZES),
    ]
