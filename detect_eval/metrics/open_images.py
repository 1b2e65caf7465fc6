"""The mean AP of the Open Images challenge: Pascal VOC's, on the classes that were checked, with boxes of groups."""

from collections.abc import Callable, Mapping
from dataclasses import field
from functools import partial

import numpy as np

from detect_eval.arrays import Bools, Counts, Ints
from detect_eval.data import ragged
from detect_eval.data.checked_classes import NO_EXCUSE, excuses
from detect_eval.data.checked_classes import OPEN_IMAGES as PROTOCOL
from detect_eval.data.ordering import ranked
from detect_eval.data.table import NO_CLASS
from detect_eval.errors import counted, option
from detect_eval.frozen import frozen, frozen_entity
from detect_eval.kernels.boxes import Pairs
from detect_eval.kernels.precision import Planes
from detect_eval.matching.backend import Rows
from detect_eval.matching.claims import claims, first_claimants
from detect_eval.matching.coco import within_cap
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import reaches
from detect_eval.metrics.class_means import Figures, each_once, of_each_class, statistic_from
from detect_eval.metrics.curve import mean_of_defined
from detect_eval.metrics.metric import SCORES, Evaluated, Metric, Need, Statistic, once
from detect_eval.metrics.ranking import areas_at_every_hit, plane_of
from detect_eval.metrics.section import ClassMean, Section, Share
from detect_eval.text import Report, criterion

_CAP = 10_000  # on a class in an image


@frozen
class OpenImagesClass(Section):
    ap: Share


@frozen_entity
class OpenImages(Section):
    """The mean leaves out the classes that have no object. A group is one object."""

    map: ClassMean
    classes: Mapping[str, OpenImagesClass] = field(repr=False)


def _outcomes(matcher: Matcher, is_judged: Bools, *, tau: float, strict: bool) -> tuple[Bools, Bools]:
    """Which predictions are hits, and which are false."""
    truth, predictions, finder = matcher.paired.truth, matcher.paired.predictions, matcher.finder
    order, rank = within_cap(predictions, _CAP, None)
    is_open = is_judged & (rank < _CAP) & (finder.predicted_shapes.area > 0)
    rows, is_hit = order.order[is_open[order.order]], np.zeros(len(predictions), bool)
    found = matcher.reaching(tau, rows)
    found = found.where(is_open[found.prediction] & reaches(found.overlap, tau, strict=strict))

    def best_of(claimed: Pairs) -> Ints:
        return first_claimants(claimed, rank[claimed.a], len(truth))

    single = claims(found.where(~truth.crowd[found.truth]))
    is_open[single.a[truth.ignore[single.b]]] = False
    is_hit[best_of(single)] = True
    is_hit &= is_open
    is_open &= ~is_hit
    # Even a duplicate may be one of a group.
    grouped = claims(found.where(truth.crowd[found.truth] & is_open[found.prediction]))
    counts = ~truth.ignore[grouped.b] & (truth.label[grouped.b] != NO_CLASS) & (predictions.score[grouped.a] > 0)
    is_hit[best_of(Pairs(grouped.a[counts], grouped.b[counts]))] = True
    is_open[grouped.a] = False
    return is_hit, is_open


@once
def _is_judged(run: Evaluated) -> Bools:
    """Without image labels, the challenge takes only the classes with a box in an image as checked there."""
    truth, predictions = run.paired.truth, run.paired.predictions
    excuse = predictions.excuse
    if excuse is None and truth.protocol == PROTOCOL and run.plan.classes.names:
        excuse = excuses(truth, predictions, {})
    return np.ones(len(predictions), bool) if excuse is None else excuse == NO_EXCUSE


def _figures_of(run: Evaluated) -> Callable[[Counts], Figures]:
    settings, truth, side = run.plan.settings, run.paired.truth, run.paired.predictions
    match = partial(_outcomes, tau=settings.iou, strict=settings.strict)
    is_hit, is_false = run.backend.map(
        "Matching for Open Images", match, Rows.PREDICTIONS, (Rows.PREDICTIONS, _is_judged(run))
    )
    rows, counts = np.flatnonzero(is_hit | is_false), ~truth.ignore & (truth.label != NO_CLASS)
    order, starts = ranked(side.score[rows], side.label[rows], max(len(side.classes), 1))
    image, is_hit = side.image[rows[order]], is_hit[rows[order]]
    object_image, label, defined = truth.image[counts], truth.label[counts], list(run.plan.classes.defined)

    def figures_in(times: Counts) -> Figures:
        copies, objects = times[image], np.bincount(label, times[object_image], len(starts) - 1).astype(np.int64)
        hits = is_hit.repeat(copies)
        ap = areas_at_every_hit(Planes(ragged.starts_of(copies)[starts], plane_of(hits), plane_of(~hits)), objects)
        return {"map": mean_of_defined(ap[defined])}, {"ap": ap}

    return figures_in


def _open_images(run: Evaluated) -> OpenImages:
    means, by_label = _figures_of(run)(each_once(run))
    return OpenImages(**means, classes=of_each_class(run, OpenImagesClass, by_label))


def _statistic(run: Evaluated, of_classes: str) -> Statistic:
    return statistic_from(PROTOCOL, _figures_of(run), of_classes)


@once
def _unlabelled(run: Evaluated) -> int:
    """The predictions that are not judged only for the lack of image labels."""
    return int(np.count_nonzero(~_is_judged(run))) if run.paired.predictions.excuse is None else 0


def _why_unfit(run: Evaluated) -> str | None:
    if PROTOCOL in run.asked or not _unlabelled(run):
        return None
    return f"without {option('image_labels')} it would excuse {counted(_unlabelled(run), 'prediction')}"


_FIT = Need(
    _why_unfit,
    f"There is no {{name}}, as {{reason}}. Give the labels, or to judge a class only in the images where it has a box, "
    f"{option('metrics', PROTOCOL)}.",
)


def _warnings(run: Evaluated) -> list[str]:
    warning = (
        f"open_images.* leaves out {counted(_unlabelled(run), 'prediction')} whose class has no box in that image. "
        f"Give {option('image_labels', 'FILE')}, which says where a class is absent."
    )
    return [warning] * bool(_unlabelled(run))


def _remarks(report: Report) -> dict[str, str]:
    return {"open_images.map": f"the challenge's mean AP, at {criterion(report)}"}


OPEN_IMAGES = Metric(
    PROTOCOL,
    _open_images,
    OpenImages,
    needs={PROTOCOL: SCORES},
    needs_truth=_FIT,
    by_default=False,
    is_protocol=True,
    heeds_excuses=True,
    headlines=["open_images.map"],
    remarks=_remarks,
    meanings={
        "open_images.map": "The Open Images challenge's AP, as a mean over the classes. A class counts only in the "
        "images where it was checked, and a group is found once."
    },
    class_columns=["ap"],
    ranks_by="open_images.map",
    tolerances={"open_images.map": 0.005},
    statistic=_statistic,
    warnings=_warnings,
    depends_on_order=True,
)
