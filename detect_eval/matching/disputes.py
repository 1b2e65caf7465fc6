"""Sets the confident predictions against the labels of any class, to see where the two disagree."""

from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.checked_classes import NO_EXCUSE, UNCHECKED
from detect_eval.data.ordering import grouped
from detect_eval.data.texts import text_key, texts_of
from detect_eval.kernels.assign import Edges
from detect_eval.matching import rules
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.overlaps import Overlaps, greatest

NEAR, _RIVAL_FITS, FITS, _SAME_SHAPE = 0.2, 0.4, 0.5, 0.7  # of the IoU
_RIVAL_MARGIN = 1.5  # by which a prediction of another class must outdo one of the label's own
_AS_A_PART = 0.6  # what a stray loses by lying wholly in or around a label of its class


class Disputes(NamedTuple):
    pairs: Edges  # each label with the prediction that speaks for it
    strays: Ints  # the confident predictions that no label explains
    novelty: Floats  # of each stray, from 0 to 1: less if it may be a part of a labelled object, or several of them
    stray_area: Floats
    doubt: Floats  # by object: the trust in another prediction that agrees with it, or in its own if that spans two
    glimpse: Floats  # by object: the greatest IoU with a weak prediction of its class, or 1 if a confident one is near
    area: Floats  # by object
    has_text: Bools  # by object: somebody has read it, so it is there


def top_scores(matcher: Matcher, score: Floats) -> tuple[Floats, Bools]:
    """For each label, the highest score that fits it, or -inf; and the predictions that lie on a region.

    A prediction whose score is NaN takes no part.
    """
    truth, found = matcher.paired.truth, _of_any_class(matcher, ~np.isnan(score), FITS)
    top, on_region = np.full(len(truth), -np.inf), np.zeros(len(score), bool)
    np.maximum.at(top, found.truth, score[found.prediction])
    on_region[found.prediction[truth.is_region[found.truth]]] = True
    on_region[found.prediction[~truth.is_region[found.truth]]] = False
    return np.where(truth.is_region, -np.inf, top), on_region


def disputes(matcher: Matcher, trust: Floats) -> Disputes:
    """A prediction is confident if its ``trust`` is above 0."""
    truth, predictions, finder = matcher.paired.truth, matcher.paired.predictions, matcher.finder
    # A class that nobody looked for in an image says nothing against its labels.
    excuse = np.full(len(trust), NO_EXCUSE, np.uint8) if predictions.excuse is None else predictions.excuse
    found = _of_any_class(matcher, (trust > 0) & (excuse != UNCHECKED), 0.0)
    is_region = truth.is_region[found.truth]
    on_region = greatest(found.prediction[is_region], found.overlap[is_region], len(predictions))
    prediction, label, iou = found = found.where(~is_region)
    is_alike, own_trust = predictions.label[prediction] == truth.label[label], trust[prediction]

    # A prediction on an ignored object is not that of the label beside it.
    rows = np.flatnonzero(
        (iou >= np.where(is_alike, NEAR, _RIVAL_FITS)) & (iou >= np.minimum(on_region[prediction], FITS))
    )
    graph = finder.graph(found).take(rows)
    chosen = rows[rules.best_first(graph, (np.sqrt(own_trust) * iou / np.where(is_alike, 1, _RIVAL_MARGIN))[rows])]
    partner, is_paired = np.full(len(truth), -1), np.zeros(len(predictions), bool)
    partner[label[chosen]], is_paired[prediction[chosen]] = prediction[chosen], True

    is_free = partner[label] < 0
    # A second box on a labelled object, a second guess at its class, or a box on a label that nothing else fits.
    explains = iou >= np.where(is_free, NEAR, np.where(is_alike, FITS, _SAME_SHAPE))
    is_stray = (trust > 0) & ~is_paired & (on_region < NEAR) & (excuse == NO_EXCUSE)
    is_stray[prediction[explains]] = False
    strays = np.flatnonzero(is_stray)
    ours, theirs = finder.predicted_shapes.area[prediction], finder.truth_shapes.area[label]
    within = np.minimum(iou / (1 + iou) * (ours + theirs) / np.maximum(np.minimum(ours, theirs), 1e-300), 1)
    novelty = 1 - greatest(prediction, np.where(is_alike, _AS_A_PART * within**2, iou**2), len(predictions))[strays]

    agrees = is_alike & (iou >= _SAME_SHAPE) & (partner[label] != prediction)
    doubt = greatest(label[agrees], own_trust[agrees], len(truth))
    is_near = is_alike & (iou >= NEAR)
    spans = np.isin(prediction[chosen], prediction[is_near & is_free]) & is_alike[chosen]
    doubt[label[chosen[spans]]] = own_trust[chosen[spans]]

    seen, _ = matcher.intersections if truth.text is None else finder.regardless(of_class=False).intersections()
    glimpse = np.maximum(greatest(seen.truth, seen.overlap, len(truth)), matcher.best_dropped(NEAR))
    glimpse[label[is_near & (~is_paired[prediction] | (iou >= _RIVAL_FITS))]] = 1
    has_text = texts_of(truth) != "" if text_key(truth) else np.zeros(len(truth), bool)
    pairs = Edges(prediction[chosen], label[chosen], iou[chosen])
    return Disputes(
        pairs, strays, novelty, finder.predicted_shapes.area[strays], doubt, glimpse, finder.truth_shapes.area, has_text
    )


def boxes_of(matcher: Matcher, objects: Bools, predictions: Bools) -> tuple[tuple[Ints, Floats], ...]:
    """Of each side, the chosen rows and the boxes around their shapes."""
    sides = (matcher.finder.truth_shapes, objects), (matcher.finder.predicted_shapes, predictions)
    return tuple((rows := np.flatnonzero(chosen), shapes.corners(rows)) for shapes, chosen in sides)


def _of_any_class(matcher: Matcher, among: Bools, least: float) -> Overlaps:
    image, rows = matcher.paired.predictions.image, np.flatnonzero(among)
    rows = rows[grouped(image[rows], len(matcher.paired.truth.images)).order]
    return matcher.finder.regardless(of_class=True).against(image, least=least, rows=rows)
