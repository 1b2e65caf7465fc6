"""Panoptic quality (Kirillov et al., 2019), by the rules of panopticapi."""

from collections.abc import Callable, Mapping
from dataclasses import field
from functools import partial
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Counts, Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.plan import Paired
from detect_eval.data.table import Table
from detect_eval.data.void import IS_THING, regions_of_no_class
from detect_eval.data.void import PANOPTIC as PROTOCOL
from detect_eval.errors import InputError, counted, examples, option, quote, refuse_doubts
from detect_eval.frozen import frozen, frozen_entity
from detect_eval.matching.backend import Rows
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.overlaps import OverlapFinder, Overlaps
from detect_eval.metrics.class_means import Figures, each_once, means_of, statistic_from
from detect_eval.metrics.curve import ratio
from detect_eval.metrics.metric import Evaluated, Metric, Need, Statistic, once
from detect_eval.metrics.section import ByClass, ClassMean, FalseAlarms, Hits, Misses, Section, Share
from detect_eval.text import Report, listed

_QUALITIES = "pq", "sq", "rq"
_GROUPS = {"things": True, "stuff": False}


@frozen
class PanopticClass(Section):
    pq: Share
    sq: Share
    rq: Share
    tp: Hits
    fp: FalseAlarms
    fn: Misses


@frozen_entity
class Qualities(Section):
    """Each is a mean over the classes with a hit, a false alarm or a miss, so ``pq`` is not ``sq`` times ``rq``."""

    pq: ClassMean
    sq: ClassMean
    rq: ClassMean


@frozen_entity
class Panoptic(Qualities):
    """Of all classes, of those that the truth marks as things or as stuff, and of each."""

    things: Qualities
    stuff: Qualities
    classes: Mapping[str, PanopticClass] = field(repr=False)


class _Judged(NamedTuple):
    hit: Ints  # the object of each hit
    iou: Floats
    missed: Bools
    is_stale: Bools  # the object's stated area is not that of its mask
    false_alarm: Bools
    is_on_nothing: Bools  # the prediction is excused only because the truth has no mask there


_GIVES = Rows.OF_OBJECTS, Rows.ANY, Rows.OBJECTS, Rows.OBJECTS, Rows.PREDICTIONS, Rows.PREDICTIONS


def _judge(matcher: Matcher) -> _Judged:
    truth, finder = matcher.paired.truth, matcher.finder
    pixels, is_panoptic = finder.predicted_shapes.area, truth.protocol == PROTOCOL
    found, shared = matcher.intersections if is_panoptic else finder.regardless(of_class=True).intersections()

    def pixels_on(objects: Bools, pairs: Bools | bool = True) -> Floats:
        rows = np.flatnonzero(objects[found.truth] & pairs)
        return np.bincount(found.prediction[rows], shared[rows], len(pixels)).astype(np.float64, copy=False)

    # Another truth's void is all that has no mask.
    unmarked = 0.0 if is_panoptic else pixels - pixels_on(np.ones(len(truth), bool))
    is_void, is_alike = regions_of_no_class(truth), finder.read_alike(found)
    is_alike &= truth.label[found.truth] == matcher.paired.predictions.label[found.prediction]
    on_void = pixels_on(is_void) + unmarked
    excused = on_void + pixels_on(_excusing(truth, is_void), is_alike)
    is_false, is_false_but_for_nothing = 2 * excused <= pixels, 2 * (excused - unmarked) <= pixels

    is_stale = (np.abs(truth.area - finder.truth_shapes.area) > 0) & ~truth.is_region & is_panoptic
    iou = (pixels - on_void)[found.prediction] - shared
    iou += np.where(is_stale & (truth.area > 0), truth.area, finder.truth_shapes.area)[found.truth]
    is_alike &= ~truth.is_region[found.truth]
    hits = is_alike & (np.divide(shared, iou, out=iou, where=is_alike) > 0.5)
    is_left = ~ragged.holding(found.prediction[hits], len(pixels))
    missed = ~truth.is_region & ~ragged.holding(found.truth[hits], len(truth))
    is_on_nothing = is_left & ~is_false & is_false_but_for_nothing
    return _Judged(found.truth[hits], iou[hits], missed, is_stale, is_left & is_false, is_on_nothing)


def _excusing(truth: Table, is_void: Bools) -> Bools:
    """The ignored objects, and of an image's crowds of one class the last."""
    crowds = np.flatnonzero(truth.crowd & ~is_void)[::-1]
    groups = truth.image[crowds] * (len(truth.classes) + 1) + truth.label[crowds]
    excusing = truth.ignore & ~is_void
    excusing[crowds[np.unique(groups, return_index=True)[1]]] = True
    return excusing


def _overlapping(matcher: Matcher, *, of_truth: bool) -> Bools:
    """The records that share a pixel with another of their side."""
    side = matcher.paired.truth if of_truth else matcher.paired.predictions
    finder = OverlapFinder(Paired(side, side, canvases=matcher.paired.canvases), matcher.similarity)
    found: Overlaps = finder.regardless(of_class=True).intersections()[0]
    return ragged.holding(found.prediction[found.prediction != found.truth], len(side))


@once
def _why_overlapping(run: Evaluated) -> str | None:
    for side, rows in ((run.paired.truth, Rows.OBJECTS), (run.paired.predictions, Rows.PREDICTIONS)):
        if side.format != PROTOCOL and len(side):
            marks = run.backend.map("Looking for overlaps", partial(_overlapping, of_truth=rows is Rows.OBJECTS), rows)
            if marks.any():
                whose = "true" if rows is Rows.OBJECTS else "predicted"
                return f"{marks.sum():,} {whose} masks overlap (in {examples(side.image_names(marks))})"
    return None


def _why_no_segments(run: Evaluated) -> str | None:
    truth, predictions = run.paired.truth, run.paired.predictions
    if run.plan.geometry not in ("auto", "mask", "polygon"):
        return f"{option('geometry', run.plan.geometry)} compares something else"
    if run.paired.canvases is None and (len(truth) or len(predictions)):
        return f"the shapes are compared as masks only with {option('geometry', 'mask')}"
    if truth.shapes.has_box.any() or predictions.shapes.has_box.any():
        return "some shapes are only boxes"
    if truth.protocol == PROTOCOL:
        return _why_overlapping(run)
    return "the classes that are left out would pass for void" if any(run.plan.all_classes.unwanted[0]) else None


_SEGMENTS = Need(_why_no_segments, "{name} needs masks that give each pixel to one segment at most, and {reason}.")


@once
def _judged(run: Evaluated) -> _Judged:
    truth, predictions, classes = run.paired.truth, run.paired.predictions, run.plan.classes
    if reason := _why_overlapping(run):  # no need, as every gate on masks would then look for them
        raise InputError(_SEGMENTS.refusal.format(name=PROTOCOL, reason=reason))
    if truth.protocol == PROTOCOL and classes.names:
        is_defined = ragged.holding(np.array(classes.defined, np.int64), len(classes.names))
        for row in np.flatnonzero(~is_defined[predictions.label])[:1]:
            raise InputError(
                f"{predictions.locate(row)}: the class {quote(classes.names[predictions.label[row]])} is not among the "
                f"categories of {truth.source}. Pair it with one, or leave it out, with {option('class_map', 'FILE')}."
            )
    judged = run.backend.map("Matching segments", _judge, _GIVES)
    doubts = (
        f"{truth.locate(row)}: its area is {truth.area[row]:.15g}, which is not the number of its pixels in the PNG, "
        f"and {counted(int(judged.is_stale.sum()), 'segment has', 'segments have')} such an area. Panoptic quality "
        "would trust it, and get a wrong IoU. Correct or remove the areas."
        for row in np.flatnonzero(judged.is_stale)[:1]
    )
    refuse_doubts(doubts, as_written=run.plan.settings.as_written)
    return judged


def _figures_of(run: Evaluated) -> Callable[[Counts], Figures]:
    truth, predictions, judged = run.paired.truth, run.paired.predictions, _judged(run)
    labels = max(len(truth.classes), 1)
    # In the order of the objects, so that no sum depends on how the work was cut.
    order = np.argsort(judged.hit, kind="stable")
    hit, iou = judged.hit[order], judged.iou[order]
    marked = (truth, hit), (predictions, judged.false_alarm), (truth, judged.missed)
    outcomes = [(side.image[rows], side.label[rows]) for side, rows in marked]
    kinds = [truth.class_facts.get(ref, {}).get(IS_THING) for ref in truth.classes] or [None]
    groups = {name: np.array([kind is wanted for kind in kinds]) for name, wanted in _GROUPS.items()}

    def figures_in(times: Counts) -> Figures:
        tp, fp, fn = (np.bincount(label, times[image], labels) for image, label in outcomes)
        total, weight = np.bincount(outcomes[0][1], iou * times[outcomes[0][0]], labels), tp + fp / 2 + fn / 2
        sq = np.where(weight > 0, total / np.maximum(tp, 1), np.nan)
        by_label = {"pq": ratio(total, weight), "sq": sq, "rq": ratio(tp, weight), "tp": tp, "fp": fp, "fn": fn}
        means = means_of(by_label, _QUALITIES)
        for group, own in groups.items():
            of_group = means_of({name: by_label[name][own] for name in _QUALITIES}, _QUALITIES)
            means |= {f"{group}.{name}": mean for name, mean in of_group.items()}
        return means, by_label

    return figures_in


def _panoptic(run: Evaluated) -> Panoptic:
    (means, by_label), classes = _figures_of(run)(each_once(run)), run.plan.classes
    strangers = np.flatnonzero(by_label["fp"]).tolist()
    labels = list(dict.fromkeys((*classes.defined, *strangers))) if classes.names else []
    columns = {
        name: own[labels] if name in _QUALITIES else own[labels].astype(np.int64) for name, own in by_label.items()
    }
    things, stuff = (Qualities(*(means[f"{group}.{name}"] for name in _QUALITIES)) for group in _GROUPS)
    by_class = ByClass.of(PanopticClass, classes.names_of(labels), columns)
    return Panoptic(means["pq"], means["sq"], means["rq"], things, stuff, by_class)


def _statistic(run: Evaluated, of_classes: str) -> Statistic:
    return statistic_from(PROTOCOL, _figures_of(run), of_classes)


def _warnings(run: Evaluated) -> list[str]:
    if run.paired.truth.protocol == PROTOCOL or not (excused := _judged(run).is_on_nothing).any():
        return []
    return [
        f"panoptic.* takes pixels without a true mask for void, and so excuses "
        f"{counted(int(excused.sum()), 'prediction')} (in {examples(run.paired.predictions.image_names(excused))}). To "
        "count them as false, give the background a mask and a class."
    ]


def _remarks(report: Report) -> dict[str, str]:
    own = report[PROTOCOL]
    groups = {
        f"panoptic.{group}.pq": listed(own[group], _QUALITIES[1:]) for group in _GROUPS if own[group]["pq"] is not None
    }
    return {"panoptic.pq": listed(own, _QUALITIES[1:]), **groups}


PANOPTIC = Metric(
    PROTOCOL,
    _panoptic,
    Panoptic,
    needs={PROTOCOL: _SEGMENTS},
    by_default=False,
    is_protocol=True,
    headlines=("panoptic.pq", "panoptic.things.pq", "panoptic.stuff.pq"),
    remarks=_remarks,
    meanings={
        "panoptic.pq": "Panoptic quality (PQ), as a mean over the classes: the IoUs of the hits, summed, over the hits "
        "and half of the false alarms and misses. A hit has an IoU above 0.5.",
        "panoptic.things.pq": "The same over the classes that can be counted, such as people and cars.",
        "panoptic.stuff.pq": "The same over the classes that cannot, such as sky and road.",
    },
    class_columns=(*_QUALITIES, "tp", "fp", "fn"),
    ranks_by="panoptic.pq",
    tolerances={"panoptic.pq": 0.005},
    statistic=_statistic,
    warnings=_warnings,
)
