"""The class of a barcode whose reader could not know it. The tables are paired."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from detect_eval.arrays import Bools
from detect_eval.data import ragged
from detect_eval.data.symbologies import as_ean13, symbology_of
from detect_eval.data.table import NO_CLASS, Table
from detect_eval.data.texts import are_retail, text_key, texts_of


def with_retail_classes(truth: Table, predictions: Table) -> Table:
    """Readers call a UPC an EAN-13. So a read that could be either gets the class that its image has it under."""
    if sum(map(bool, map(symbology_of, truth.own_classes[0]))) < 2 or not truth.classes:
        return predictions
    objects, rows = (np.flatnonzero(are_retail(side)[0]) for side in (truth, predictions))
    if len(np.unique(truth.label[objects])) < 2:
        return predictions
    classes: dict[tuple[int, str | None], set[int]] = {}
    for image, text, label in zip(truth.image[objects], texts_of(truth)[objects], truth.label[objects], strict=True):
        for code in (as_ean13(text) or None, None):
            classes.setdefault((image, code), set()).add(label)
    labels = predictions.label.copy()
    for row, image, code in zip(rows, predictions.image[rows], map(as_ean13, texts_of(predictions)[rows]), strict=True):
        fitting = classes.get((image, code)) or classes.get((image, None), set())
        if code[:1] in ("", "0") and len(fitting) == 1:
            (labels[row],) = fitting
    return replace(predictions, label=labels)


def are_a_readers(predictions: Table) -> bool:
    """Whether they have texts, and symbologies for classes."""
    return text_key(predictions) is not None and all(symbology_of(ref.text) for ref in predictions.used_classes)


def has_unread_codes(predictions: Table) -> bool:
    """Whether these are a reader's that names the symbology of all but the codes that it could not read."""
    if not are_a_readers(predictions):
        return False
    bare = predictions.label == NO_CLASS
    return bool(bare.any()) and not any(texts_of(predictions)[bare])


def of_classes(names: Collection[str], truth: Table, predictions: Table, *, by_text: bool) -> tuple[Bools, Bools]:
    """The records of each side that count for them. A wrong read has a wrong symbology, so it goes by its object."""
    # NO_CLASS is -1, which picks the entry at the end.
    is_kept, every = np.array([*(ref.text in names for ref in truth.classes), True]), np.ones(len(predictions), bool)
    placed = predictions if by_text else with_classes_of_objects(truth, predictions, every)
    return is_kept[truth.label], is_kept[predictions.label] | is_kept[placed.label]


def with_classes_of_objects(truth: Table, predictions: Table, chosen: Bools) -> Table:
    """Each of the chosen predictions gets the class of the object whose box its own fits best, if it meets any."""
    objects, rows, label = np.flatnonzero(truth.label != NO_CLASS), np.flatnonzero(chosen), predictions.label.copy()
    ours, theirs = truth.shapes.envelopes()[objects], predictions.shapes.envelopes()[rows]
    for own, other in ragged.pairs_within(predictions.image[rows], truth.image[objects], len(truth.images)):
        a, b = theirs[own], ours[other]
        shared = (np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2])).clip(0).prod(axis=1)
        met = np.flatnonzero(shared)
        dice = 2 * shared[met] / sum((box[met, 2:] - box[met, :2]).prod(axis=1) for box in (a, b))
        classes = truth.label[objects[other[met]]]
        best = ragged.best_of_each(own[met], len(rows), (classes, dice))
        label[rows[best >= 0]] = classes[best[best >= 0]]
    return replace(predictions, label=label)
