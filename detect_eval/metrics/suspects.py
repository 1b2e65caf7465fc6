"""Places where the detector may be right, and the label wrong or missing."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.paths import is_absolute, without_roots
from detect_eval.data.plan import Paired
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Table
from detect_eval.frozen import frozen
from detect_eval.matching.backend import PAIRS, Rows
from detect_eval.matching.disputes import FITS, Disputes, boxes_of, disputes
from detect_eval.matching.overlaps import OverlapFinder
from detect_eval.matching.reads import LOOSE, READ
from detect_eval.metrics.metric import Evaluated, Metric, once
from detect_eval.metrics.reading import READING, reads
from detect_eval.metrics.section import Section, as_json
from detect_eval.metrics.trust import trust_in
from detect_eval.similarity.boxes import BOXES

REASONS = UNLABELLED, WRONG_CLASS, BADLY_DRAWN, ON_NOTHING = "unlabelled", "wrong_class", "badly_drawn", "on_nothing"
_FIXES = "add {}", "change the class to {}", "redraw as predicted", "remove"

_LEAST_SUSPICION = 0.04
_SHORTEST_LIMIT, _LABELS_A_SUSPECT, _LONGEST_LIMIT = 90, 20, 1000
_PRIOR = 4  # a group's own mean counts as much as the overall one when it has so many members
_SIZES = 4
_USUAL_IOU = 0.9  # of a detector that has yet to show its own
_WELL_DRAWN, _ILL_DRAWN = 0.88, 0.63  # as shares of the usual IoU
_LEAST_RECALL = 0.6
_DIGITS = 6  # as sums depend on the order of the records


@frozen
class Suspect(Section):
    """``xyxy`` is around the prediction, or around the label where there is no prediction."""

    reason: str
    image: str
    label: str | None
    predicted: str | None
    score: float
    iou: float
    xyxy: tuple[float, ...]
    label_xyxy: tuple[float, ...] | None
    fix: str
    suspicion: float


class Suspected(NamedTuple):
    """Suspects as columns. A row is -1, and a box NaN, where there is no such shape."""

    reason: Ints  # into REASONS
    truth: Ints
    prediction: Ints
    iou: Floats
    suspicion: Floats
    label_xyxy: Floats
    xyxy: Floats

    @staticmethod
    def of(reason: str, suspicion: Floats, truth: Any = -1, prediction: Any = -1, iou: Any = np.nan) -> "Suspected":
        """The likeliest first, and as yet without their boxes."""
        rows = np.flatnonzero(suspicion >= _LEAST_SUSPICION)
        rows = rows[np.argsort(-suspicion[rows])]

        def column(values: Any) -> Any:
            return values[rows] if np.ndim(values) else np.broadcast_to(values, len(rows))

        columns = map(column, (REASONS.index(reason), truth, prediction, iou))
        return Suspected._make([*columns, suspicion[rows].round(_DIGITS), *np.broadcast_to(np.nan, (2, len(rows), 4))])

    def discounted(self, halved_at: float, most: int) -> "Suspected":
        """Of one reason: the more there are, the more they say of the detector, and the less of the labels."""
        rank = (-self.suspicion).searchsorted(-self.suspicion, "right") - 1
        suspicion = (self.suspicion / (1 + rank / halved_at)).round(_DIGITS)
        # Those that tie with the last stay until their places are known.
        least = suspicion[:most].min(initial=1)
        kept = suspicion >= max(least, _LEAST_SUSPICION)
        return self._replace(suspicion=suspicion).take(np.flatnonzero(kept))

    def take(self, rows: Ints) -> "Suspected":
        return Suspected._make(column[rows] for column in self)

    def images(self, paired: Paired) -> Ints:
        return np.maximum(_at(paired.truth.image, self.truth), _at(paired.predictions.image, self.prediction))

    def classes(self, paired: Paired) -> tuple[Ints, Ints]:
        return _at(paired.truth.label, self.truth), _at(paired.predictions.label, self.prediction)


@once
def suspected(run: Evaluated) -> Suspected:
    """The likeliest first. The order of the files decides nothing."""
    truth, predictions, trust = run.paired.truth, run.paired.predictions, trust_in(run)
    gives = PAIRS, Rows.OF_PREDICTIONS, Rows.ANY, Rows.ANY, Rows.OBJECTS, Rows.OBJECTS, Rows.OBJECTS, Rows.OBJECTS
    found = run.backend.map("Looking for wrong labels", disputes, gives, (Rows.PREDICTIONS, trust))
    is_read = np.zeros(len(truth), bool)
    if not READING.why_left_out(run):
        # A reader outlines only the lines that it scanned, so the texts say more than the shapes.
        is_read = np.isin(reads(run).verdict, (READ, LOOSE))
        found = found._replace(novelty=found.novelty * reads(run).is_phantom[found.strays])
    most = int(np.clip(len(truth) // _LABELS_A_SUSPECT, _SHORTEST_LIMIT, _LONGEST_LIMIT))
    parts = [
        _unlabelled(run.paired, found, trust).discounted(most / 3, 2 * most),  # some will turn out to be copies
        *(part.discounted(most / 3, most) for part in _of_pairs(run.paired, found, trust, is_read)),
        _unseen(run.paired, found).discounted(most / 3, most // 4),
    ]
    listed = _located(run, Suspected._make(map(np.concatenate, zip(*parts, strict=True))))
    image, classes = listed.images(run.paired), listed.classes(run.paired)
    order = np.lexsort((*classes, *listed.label_xyxy.T[::-1], *listed.xyxy.T[::-1], image, -listed.suspicion))
    listed = listed.take(order[: 2 * most])
    return listed.take(np.flatnonzero(~_are_copies(predictions, listed))[:most])


def _at(column: Ints, rows: Ints) -> Ints:
    """-1 stays -1."""
    return np.where(rows < 0, -1, column[rows]) if len(column) else rows


def _among_its_like(values: Floats | Bools, group: Ints, prior: float, members: Ints | Bools) -> Floats:
    """For each of these members, the mean of the others in its group, drawn towards the prior where they are few."""
    sums, sizes, own = np.bincount(group, values), np.bincount(group), group[members]
    mean: Floats = (sums[own] - values[members] + _PRIOR * prior) / (sizes - 1 + _PRIOR)[own]
    return mean


def _size_classes(area: Floats) -> Ints:
    """Each has about as many shapes."""
    return np.searchsorted(np.quantile(area, np.arange(1, _SIZES) / _SIZES) if len(area) else area, area)


def _of_pairs(paired: Paired, found: Disputes, trust: Floats, is_read: Bools) -> Iterator[Suspected]:
    """A disagreement that is the rule in its class is a habit of the detector, or of the data set."""
    prediction, truth, iou = found.pairs
    label = paired.truth.label[truth]
    differs = label != paired.predictions.label[prediction]

    def strength(rows: Ints) -> Floats:
        """The root, since a prediction that lies on a label is likelier to be real than its score says."""
        own: Floats = np.sqrt(trust[prediction[rows]]) - np.sqrt(found.doubt[truth[rows]]) / 2
        return own

    rows = np.flatnonzero(differs)
    predicted = paired.predictions.label[prediction[rows]]
    mix_up = np.unique(label[rows] * len(paired.truth.classes) + predicted, return_inverse=True)[1]
    habit = (np.bincount(mix_up)[mix_up] - 1) / (np.bincount(label)[label[rows]] + _PRIOR)
    suspicion = strength(rows) * (1 - habit) ** 2 * np.sqrt(iou[rows])
    yield Suspected.of(WRONG_CLASS, suspicion, truth[rows], prediction[rows], iou[rows])

    # What is usual is at most 1, so a closer fit has no shortfall.
    rows = np.flatnonzero(~differs & ~is_read[truth] & (iou <= _WELL_DRAWN))
    overall = float(np.median(np.append(iou, [_USUAL_IOU] * _PRIOR)))
    of_class, of_size = (_among_its_like(iou, own, overall, rows) for own in (label, _size_classes(found.area[truth])))
    usual = np.minimum(of_class, (of_class + of_size) / 2)
    # Never above 0.75, as the prediction may be the one that is off.
    shortfall = np.interp(iou[rows] / usual, (_ILL_DRAWN, _WELL_DRAWN), (0.75, 0))
    yield Suspected.of(BADLY_DRAWN, strength(rows) * shortfall, truth[rows], prediction[rows], iou[rows])


def _unlabelled(paired: Paired, found: Disputes, trust: Floats) -> Suspected:
    """A class or a size counts for less if it strays more often than others, as does a class that the truth lacks."""
    label = paired.predictions.label[np.append(found.strays, found.pairs.prediction)]
    is_paired = np.arange(len(label)) >= len(found.strays)
    overall = (len(found.pairs.iou) + 1) / (len(label) + 1)
    size = _size_classes(np.append(found.stray_area, found.area[found.pairs.truth]))
    shares = [_among_its_like(is_paired, group, overall, ~is_paired) / overall for group in (label, size)]
    weight = np.minimum(shares, 1).prod(axis=0)
    weight *= np.where(np.isin(label[~is_paired], paired.truth.label), 1, 0.5)
    return Suspected.of(UNLABELLED, trust[found.strays] * found.novelty * weight, prediction=found.strays)


def _unseen(paired: Paired, found: Disputes) -> Suspected:
    """A miss speaks against a label only if the detector sees most others of its class, its size and its image."""
    truth, counted = paired.truth, ~paired.truth.is_region
    is_unseen = counted & (found.glimpse < FITS)
    is_unseen[found.pairs.truth] = False
    is_seen = ~is_unseen[counted]

    def seen_of(group: Ints) -> Floats:
        return _among_its_like(is_seen, group, np.count_nonzero(is_seen) / max(len(is_seen), 1), ~is_seen)

    recall = seen_of(_size_classes(found.area[counted]))
    recall += (of_class := seen_of(truth.label[counted]))
    recall += seen_of(truth.image[counted])
    recall, rows = np.minimum(recall / 3, of_class + 0.1), np.flatnonzero(is_unseen)
    rows, recall = rows[recall > _LEAST_RECALL], recall[recall > _LEAST_RECALL]
    is_known = np.bincount(paired.predictions.label, minlength=len(truth.classes) + 1)[truth.label[rows]] > 0
    blank = (is_known & ~found.has_text[rows]) * (1 - found.glimpse[rows] / FITS)
    return Suspected.of(ON_NOTHING, blank**2 * np.interp(recall, (_LEAST_RECALL, 1), (0, 0.8)), rows)


def _located(run: Evaluated, listed: Suspected) -> Suspected:
    sides = (
        (Rows.OBJECTS, run.paired.truth, listed.truth),
        (Rows.PREDICTIONS, run.paired.predictions, listed.prediction),
    )
    chosen = [(kind, np.bincount(rows[rows >= 0], minlength=len(table)) > 0) for kind, table, rows in sides]
    located = run.backend.map(
        "Locating", boxes_of, ((Rows.OF_OBJECTS, Rows.ANY), (Rows.OF_PREDICTIONS, Rows.ANY)), *chosen
    )
    for (own, corners), rows, boxes in zip(located, listed[1:3], listed[-2:], strict=True):
        order = np.argsort(own)
        boxes[rows >= 0] = corners[order[own[order].searchsorted(rows[rows >= 0])]]
    return listed


def _are_copies(predictions: Table, listed: Suspected) -> Bools:
    """The unlabelled ones that lie on the prediction of an earlier suspect."""
    rows = np.flatnonzero(listed.prediction >= 0)
    image, shapes = predictions.image[listed.prediction[rows]], Shapes.from_boxes(listed.xyxy[rows])
    boxes = Table.of("", predictions.images, image, shapes, label=np.zeros(len(rows), np.int64))
    later, earlier, _ = OverlapFinder(Paired(boxes, boxes), BOXES, limits_pairs=False).against(image, least=FITS)
    return np.isin(np.arange(len(listed.truth)), rows[later[later > earlier]]) & (listed.truth < 0)


def _suspects(run: Evaluated) -> tuple[Suspect, ...]:
    listed, paired = suspected(run.uncut), run.uncut.paired
    # Where classes are ignored each label is 0, so that too picks the None.
    names, has_prediction = np.array([*(ref.text for ref in paired.truth.classes), None]), listed.prediction >= 0
    label, predicted = (names[own].tolist() for own in listed.classes(paired))
    score = np.full(len(label), np.nan)
    score[has_prediction] = paired.predictions.score[listed.prediction[has_prediction]]
    columns = (
        [REASONS[reason] for reason in listed.reason],
        paired.truth.images.refs.take(listed.images(paired)).texts,
        label,
        predicted,
        score.tolist(),
        listed.iou.tolist(),
        map(tuple, np.where(has_prediction[:, None], listed.xyxy, listed.label_xyxy).tolist()),
        [None if row < 0 else tuple(box) for row, box in zip(listed.truth, listed.label_xyxy.tolist(), strict=True)],
        [_FIXES[reason].format(name or "a label") for reason, name in zip(listed.reason, predicted, strict=True)],
        listed.suspicion.tolist(),
    )
    return tuple(Suspect(*row) for row in zip(*columns, strict=True))


def _without_roots(run: Evaluated, suspects: tuple[Suspect, ...]) -> dict[str, Any]:
    if any(is_absolute(suspect.image) for suspect in suspects):
        names = run.paired.truth.images.names
        short = dict(zip(names, without_roots(names), strict=True))
        suspects = tuple(replace(suspect, image=short[suspect.image]) for suspect in suspects)
    return {"suspects": as_json(suspects)}


SUSPECTS = Metric("suspects", _suspects, explains=True, to_json=_without_roots, matches_anew=True)
