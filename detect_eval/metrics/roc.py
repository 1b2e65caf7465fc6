"""The IoU ROC: what the predictions score on their own images, against what they score by chance on others."""

from dataclasses import field, replace
from typing import Annotated

import numpy as np

from detect_eval.arrays import Bools, Floats
from detect_eval.data.plan import Paired
from detect_eval.frozen import frozen_entity
from detect_eval.matching.backend import Rows
from detect_eval.matching.chance import chance_ious, portable, shifts_for
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import Sample
from detect_eval.metrics.metric import Evaluated, Metric
from detect_eval.metrics.roc_curve import Roc, roc_of_samples
from detect_eval.metrics.section import NEITHER, Scale
from detect_eval.similarity.boxes import BOXES
from detect_eval.text import Report, shortened

# Fixed, so that the ROC depends on no setting of the threshold.
_TAU = 0.5
_PROBED_IMAGES = 64
_CHANCE_WORTH_A_WARNING = 0.5
# Dividing by the image's size moves an IoU's last digits. That must not turn a tie into a win or a loss.
_TIE = 1e-12


@frozen_entity
class IouRoc(Roc):
    best_tau: Annotated[float, Scale(NEITHER)]
    normalised: bool = field(repr=False)
    tau: Floats = field(repr=False)


def _roc(run: Evaluated) -> IouRoc:
    paired, images = run.paired, run.paired.truth.images
    taking_part, ious = run.backend.map("Matching", _taking_part, (Rows.PREDICTIONS, Rows.ANY))
    if paired.roc_labels is None:
        shapes = int(np.count_nonzero(~paired.truth.is_region)) + int(np.count_nonzero(taking_part))
        by_chance = run.backend.map_shifted(taking_part, sized=images.have_sizes)
        negatives = Sample.of_pairs(by_chance, len(shifts_for(len(images))) * shapes)
        positives, normalised = Sample.of_pairs(ious, shapes), images.have_sizes or not paired.in_pixels
    else:
        ious = run.outcomes("iou", _TAU, taking_part).predictions.iou[taking_part]
        labels = paired.roc_labels[taking_part]
        positives, negatives, normalised = Sample.of(ious[labels]), Sample.of(ious[~labels]), False
    roc = roc_of_samples(positives, negatives, 0.0, _TIE)
    return IouRoc(roc.auc, roc.tpr, roc.fpr, roc.best_threshold, normalised, roc.threshold)


def _taking_part(matcher: Matcher) -> tuple[Bools, Floats]:
    """The hits and the false alarms, and the IoUs of the pairs that form among those."""
    pairs, among = matcher.pairs(rule="iou", tau=0, strict=False), matcher.cover < _TAU
    among[pairs.prediction[pairs.iou >= _TAU]] = True
    return among, (pairs if among.all() else matcher.pairs(among, rule="iou", tau=0, strict=False)).iou


def _same_place_warnings(run: Evaluated) -> list[str]:
    """Tries a few images' objects, as boxes, against each other. So the warning needs no ROC to be computed."""
    if run.plan.settings.roc_label is not None:
        return []
    images = run.paired.truth.images
    is_probed = np.zeros(len(images), bool)
    is_probed[np.linspace(0, len(images) - 1, _PROBED_IMAGES if images else 0).astype(np.int64)] = True
    probed = run.sample(np.flatnonzero(is_probed)).truth
    sample = replace(probed, shapes=probed.shapes.as_boxes()).where(~probed.is_region)
    ious = chance_ious(portable(Paired(sample, sample), np.ones(len(sample), bool), sized=images.have_sizes), BOXES)
    share = np.count_nonzero(ious >= _TAU) / max(len(shifts_for(len(sample.images))) * len(sample), 1)
    if share < _CHANCE_WORTH_A_WARNING:
        return []
    return [
        f"Objects sit in much the same place in every image, so luck scores well: one image's labels find {share:.0%} "
        "of another's. That can keep roc.auc low even for a good detector. Judge by sweep.f1_auc."
    ]


def _remarks(report: Report) -> dict[str, str]:
    roc, label = report["roc"], report["settings"]["roc_label"]
    if label is None:
        meaning = "how far ahead of luck? 0.5 is luck" + (" (size-normalised)" if roc["normalised"] else "")
        need = "it needs two images or more, and some shapes"
    else:
        meaning = f"does a tighter fit mean '{shortened(label, 20)}'? 0.5 is no"
        need = f"'{shortened(label, 20)}' must be both true and false"
    return {"roc.auc": f"undefined: {need}" if roc["auc"] is None else meaning}


ROC = Metric(
    "roc",
    _roc,
    IouRoc,
    headlines=["roc.auc"],
    remarks=_remarks,
    meanings={"roc.auc": "The area under the IoU ROC among the curves. Luck gets 0.5."},
    warnings=_same_place_warnings,
    follows_the_cut=True,
    matches_anew=True,
    has_long_curves=True,
)
