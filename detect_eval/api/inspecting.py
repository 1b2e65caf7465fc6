"""A result as gates and comparisons see it: figures by name, and a snapshot."""

from functools import cache

import numpy as np

from detect_eval.analysis.changes import Changes
from detect_eval.analysis.examiner import LocalExaminer
from detect_eval.analysis.figures import SLICES, Figures
from detect_eval.analysis.slices import slice_keys
from detect_eval.analysis.snapshot import Snapshot, snapshot_of
from detect_eval.api.classification import Classification
from detect_eval.api.result import Result
from detect_eval.api.sections import FIGURES, SCORED, Wanted
from detect_eval.api.workings import Places
from detect_eval.data.plan import Paired
from detect_eval.data.shapes import corners_of
from detect_eval.data.table import NO_CLASS, Table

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


def earlier_ap(result: Result, changes: Changes) -> dict[str, float]:
    """``coco.ap`` from the records of a baseline that did not store it. Nothing if they are not of this truth."""
    before, truth = changes.before, result._paired.truth
    side = before.outcomes.predictions
    image = changes.later_image[side.image]
    if changes.truth or before.by_class != changes.after.by_class or (image < 0).any():
        return {}
    places = {ref.text: label for label, ref in enumerate(truth.classes)}
    labels = np.array([places.get(name, NO_CLASS) for name in before.classes], np.int64)
    label = labels[side.label] if before.by_class else np.zeros(len(image), np.int64)
    columns = {"classes": truth.classes, "label": label, "score": side.score}
    columns["area"] = result._plan.shapes.predicted_areas(before.shapes)
    earlier = Table.of("the baseline", truth.images, image, before.shapes, **columns).where(label != NO_CLASS)
    examiner = LocalExaminer(Paired(truth, earlier, canvases=result._paired.canvases))
    again = Result(result._plan, result._given_truth, examiner, Wanted(), Places(), result._runtime)
    return {"coco.ap": _reordered(again, changes.after).coco.ap}


def _reordered(result: Result, run: Snapshot) -> Result:
    shapes = result._local.finder.predicted_shapes
    objects = np.argsort(run.ids)
    predictions = np.lexsort(
        (shapes.fingerprint, *corners_of(shapes.envelopes).T[::-1], result._paired.predictions.image)
    )
    examiner = LocalExaminer(result._paired.take(objects, predictions))
    return Result(result._plan, result._given_truth.take(objects), examiner, Wanted(), Places(), result._runtime)
