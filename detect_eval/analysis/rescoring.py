"""An evaluation again, on records in a fixed order or on those of an earlier run."""

import numpy as np

from detect_eval.analysis.changes import Changes
from detect_eval.analysis.snapshot import ids_of
from detect_eval.data.ordering import sorted_by
from detect_eval.data.plan import Paired
from detect_eval.data.shapes import corners_of
from detect_eval.data.table import NO_CLASS, Table
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.metrics.metric import once


@once
def reordered(run: Evaluation) -> Evaluation:
    """In an order that no file decides."""
    shapes, side = run.matcher.finder.predicted_shapes, run.paired.predictions
    predictions = sorted_by(side.image, len(side.images), *corners_of(shapes.envelopes).T, shapes.fingerprint)
    return run.on(run.paired.take(np.argsort(ids_of(run)), predictions))


def earlier_run(run: Evaluation, changes: Changes) -> Evaluation | None:
    """From the records of a baseline. None if they are not of this truth."""
    before, truth = changes.before, run.paired.truth
    side = before.outcomes.predictions
    image = changes.later_image[side.image]
    if changes.truth or before.by_class != changes.after.by_class or (image < 0).any():
        return None
    places = {ref.text: label for label, ref in enumerate(truth.classes)}
    labels = np.array([places.get(name, NO_CLASS) for name in before.classes], np.int64)
    label = labels[side.label] if before.by_class else np.zeros(len(image), np.int64)
    columns = {"classes": truth.classes, "label": label, "score": side.score}
    columns["area"] = run.plan.shapes.predicted_areas(before.shapes)
    earlier = Table.of("the baseline", truth.images, image, before.shapes, **columns).where(label != NO_CLASS)
    return run.on(Paired(truth, run.plan.excusing(truth, earlier), canvases=run.paired.canvases))
