"""The arrays of ``eval`` for parameters that may have changed since ``evaluate``, and the lines of their summary."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.integrations.pycocotools.entries import Matched
from detect_eval.integrations.pycocotools.params import KEYPOINTS, Grid, Params, caps_of, levels_of
from detect_eval.matching.coco import ranking
from detect_eval.matching.coco_params import POSE_PARAMS, CocoParams, Figure, twelve_figures
from detect_eval.metrics.coco_curves import accumulate, summarize

_UNDEFINED = -1.0
_TITLES = {"precision": "Average Precision  (AP)", "recall": "Average Recall     (AR)"}


def arrays_of(parts: Iterable[Matched], done: Grid, wanted: Grid, recalls: list[float]) -> dict[str, Floats]:
    """The parts have the ranges of ``done`` between them. What is wanted and was not evaluated is undefined."""
    # No recall above 1 is reached, however high.
    rising, points = np.unique([*np.clip(recalls, 0, 2), 0, 1], return_inverse=True)
    image_rank, classes = _places(done.images, wanted.images), list(range(max(len(done.classes), 1)))

    def of_part(part: Matched) -> dict[str, Floats]:
        params, paired = replace(part.grid, recalls=rising.tolist(), caps=wanted.caps), part.paired
        is_wanted = image_rank[paired.truth.image] >= 0
        matches = part.matches._replace(counted=tuple(bits * is_wanted for bits in part.matches.counted))
        by_score = ranking(paired, np.flatnonzero(image_rank[paired.predictions.image] >= 0), image_rank)
        curves = accumulate(paired, matches, by_score, params, classes)
        return replace(curves, score=paired.predictions.score[by_score.order]).arrays

    each = list(map(of_part, parts))
    by_axis = {
        0: _places(wanted.thresholds, done.thresholds),
        -3: _places(wanted.classes, done.classes),
        -2: _places(list(map(tuple, wanted.ranges)), list(map(tuple, done.ranges))),
        -1: np.array([place if cap <= max(done.caps) else -1 for place, cap in enumerate(wanted.caps)]),
    }
    arrays = {}
    for name in each[0]:
        array = np.concatenate([part[name] for part in each], axis=-2)
        for axis, places in (by_axis if name == "recall" else by_axis | {1: points[:-2]}).items():
            if not np.array_equal(places, range(array.shape[axis])):
                array = array.take(places, axis)
                array.swapaxes(0, axis)[places < 0] = np.nan
        np.copyto(array, _UNDEFINED, where=np.isnan(array))
        arrays[name] = array
    return arrays


def _places(keys: Sequence[Any], among: Sequence[Any]) -> Ints:
    """-1 for one that is not there."""
    if keys == among:
        return np.arange(len(keys))
    places = {key: place for place, key in enumerate(among)}
    return np.array([places.get(key, -1) for key in keys], np.int64)


def summary_of(
    arrays: Mapping[str, Any], params: Params, figures: Mapping[str, Figure] | None = None
) -> tuple[Floats, list[str]]:
    """``stats`` and their lines, of these figures or else of the usual twelve, or ten."""
    thresholds, caps = levels_of(params.iouThrs, "iouThrs"), caps_of(params.maxDets)
    figures, values = figures or (POSE_PARAMS.figures if params.iouType == KEYPOINTS else twelve_figures(caps)), {}
    for name, (array, cap, size, _) in figures.items():
        whole = np.asarray(arrays[array])
        sizes = [place for place, label in enumerate(params.areaRngLbl[: whole.shape[-2]]) if label == size]
        values[name] = whole[..., sizes, :][..., [place for place, other in enumerate(caps) if other == cap]]
    stats = np.nan_to_num(list(summarize(CocoParams(thresholds, figures=figures), values).values()), nan=_UNDEFINED)
    lines = []
    for (array, cap, size, threshold), mean in zip(figures.values(), stats, strict=True):
        span = f"{thresholds[0]:.2f}:{thresholds[-1]:.2f}" if threshold is None else f"{threshold:.2f}"
        where = f"IoU={span:<9} | area={size:>6} | maxDets={'-' if cap is None else cap:>3}"
        lines.append(f" {_TITLES[array]} @[ {where} ] = {mean:.3f}")
    return stats, lines
