"""A result as gates and comparisons see it: figures by name, and a snapshot."""

from functools import cache

import numpy as np

from detect_eval.analysis.examiner import LocalExaminer
from detect_eval.analysis.figures import SLICES, Figures
from detect_eval.analysis.slices import slice_keys
from detect_eval.analysis.snapshot import Snapshot, snapshot_of
from detect_eval.api.classification import Classification
from detect_eval.api.result import Result
from detect_eval.api.sections import FIGURES, SCORED, Wanted
from detect_eval.data.shapes import corners_of

_DEPEND_ON_ORDER = ("coco", "voc")


def snapshot(result: Result) -> Snapshot:
    with result._runtime.in_use():
        nested = result._local.nested
        return snapshot_of(result._plan, result._given_truth, result._paired, result._judged, nested)


def figures_of(result: Result | Classification, *, ties_as_in: Snapshot | None = None) -> Figures:
    """With a snapshot, COCO and VOC break their ties by the shapes, so that the order of the files does not count."""
    if isinstance(result, Classification):
        with_objects = [name for name, counts in result.classes.items() if counts.tp + counts.fn]
        return Figures(lambda _: result.to_dict(), ["all"], result.left_out, list(result.classes), with_objects, None)

    @cache
    def in_fixed_order() -> Result:
        return result if ties_as_in is None else _reordered(result, ties_as_in)

    truth, classes = result._paired.truth, result._plan.classes
    labels = np.unique(truth.label[~truth.is_region]).tolist() if classes.names else []
    return Figures(
        lambda section: (in_fixed_order() if section in _DEPEND_ON_ORDER else result)._report_of(section),
        [*FIGURES, "inputs", "errors", "bias"],
        dict.fromkeys((*SCORED, "presence.roc"), result._unscored) if result._unscored else {},
        classes.names,
        [classes.names[label] for label in labels],
        classes.why_ignored,
        ["costs", "intervals", *(SLICES + key for key in (*result._wanted.by, *slice_keys(result._paired)))],
    )


def _reordered(result: Result, run: Snapshot) -> Result:
    shapes = result._local.finder.predicted_shapes
    objects = np.argsort(run.ids)
    predictions = np.lexsort(
        (shapes.fingerprint, *corners_of(shapes.envelopes).T[::-1], run.outcomes.predictions.image)
    )
    examiner = LocalExaminer(result._paired.take(objects, predictions))
    return Result(result._plan, result._given_truth.take(objects), examiner, Wanted(), None, result._runtime)
