"""Why each false alarm and each miss happened. The first kind that fits is its cause."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Bytes, Floats, Ints
from detect_eval.kernels.assign import Edges
from detect_eval.matching import rules
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import Outcomes, reaches
from detect_eval.matching.overlaps import Overlaps, greatest

FALSE_ALARM_KINDS = {
    "duplicate": "fits an object that is already found",
    "misread": "fits an object, but reads otherwise",
    "wrong_class": "fits an object of another class",
    "spanning": "covers several objects",
    "inside": "lies inside its object",
    "around": "lies around its object",
    "loosely_placed": "is near its object, but off",
    "background": "is near no object of its class",
}
MISS_KINDS = {
    "misread": "is found, but read otherwise",
    "wrong_class": "is found under another class",
    "below_min_score": "is found only with too low a score",
    "taken": "loses its prediction to another object",
    "merged": "shares a prediction with a neighbour",
    "split": "is found in parts",
    "loosely_found": "has a prediction that fits too loosely",
    "unseen": "has no prediction of its class near it",
}
# A kind's code is its place from 1, so that 0 is no error.
ALARM = {kind: code for code, kind in enumerate(FALSE_ALARM_KINDS, start=1)}
MISS = {kind: code for code, kind in enumerate(MISS_KINDS, start=1)}

# TIDE's bound between a loose box and background.
LEAST_NEAR = 0.1
_MOST_OUTSIDE, _LEAST_HELD = 0.2, 0.5
# A share of an area that is exactly at its bound needs room for rounding.
_ROUNDING = 1e-9


class ErrorKinds(NamedTuple):
    of_objects: Bytes
    of_predictions: Bytes
    near_misses: Edges  # false alarms, each with the missed object that it would find if it were right

    def across_classes(self, outcomes: Outcomes) -> Edges:
        """The near misses whose classes differ."""
        prediction, truth, iou = self.near_misses
        differ = outcomes.objects.label[truth] != outcomes.predictions.label[prediction]
        return Edges(prediction[differ], truth[differ], iou[differ])


class _Contacts(NamedTuple):
    """Predictions and objects of one class that touch enough to explain an error."""

    prediction: Ints
    truth: Ints
    iou: Floats
    inside: Bools
    around: Bools
    holds: Bools  # the prediction covers half of the object

    def near(self, missed: Bools) -> Bools:
        """A speck in an object that is found anyway has nothing to do with it."""
        return (self.iou >= LEAST_NEAR) | ((self.inside | self.around) & missed[self.truth])


class ErrorClassifier:
    """Measures once what any threshold from ``least`` up needs."""

    def __init__(self, matcher: Matcher, least: float) -> None:
        self._finder, self._least, self._best_dropped = matcher.finder, least, matcher.best_dropped(least)
        self._truth, self._predictions = matcher.paired.truth, matcher.paired.predictions
        alike, shared = matcher.intersections
        of_its_class = alike
        if self._truth.text is not None:
            of_its_class, shared = self._finder.regardless(of_class=False).intersections()
        self._alike = self._on_objects(alike, alike.overlap >= least)
        self._contacts = self._contacts_in(of_its_class, shared)
        of_any_class = of_its_class
        if len(self._truth.classes) > 1:
            finder = self._finder.regardless(of_class=True)
            of_any_class = finder.against(self._predictions.image, least=least)
        self._rivals = self._rivals_in(of_any_class)

    def at(self, outcomes: Outcomes, tau: float, *, strict: bool, among: Bools | None = None) -> ErrorKinds:
        """Predictions that are not ``among`` the chosen count as below ``min_score``."""
        decisions, contacts = outcomes.at(tau, strict=strict), self._contacts
        kept = np.ones(len(self._predictions), bool) if among is None else among
        wrong, missed = decisions.false_alarm & kept, decisions.missed
        alike = self._alike.where(reaches(self._alike.overlap, tau, strict=strict))
        fitting_rivals = self._rivals.where(reaches(self._rivals.overlap, tau, strict=strict))
        rivals = fitting_rivals.where(wrong[fitting_rivals.prediction])
        crossed = self._paired_up(rivals.where(missed[rivals.truth]))
        misread, is_misread = self._of_one_class(crossed), self._of_one_class(rivals)

        near = contacts.near(missed)
        of_predictions = self._by_place(near)
        of_predictions[fitting_rivals.prediction] = ALARM["wrong_class"]
        of_predictions[rivals.prediction[is_misread]] = ALARM["misread"]
        of_predictions[alike.prediction] = ALARM["duplicate"]
        fits_nothing = kept & (of_predictions >= ALARM["spanning"])
        of_predictions[crossed.prediction] = np.where(misread, ALARM["misread"], ALARM["wrong_class"])

        stray, is_kept = fits_nothing[contacts.prediction], kept[contacts.prediction]
        fitting = contacts.truth[is_kept & reaches(contacts.iou, tau, strict=strict)]
        dropped = np.flatnonzero(reaches(self._best_dropped, tau, strict=strict))
        causes: dict[str, Ints | Bools] = {
            "misread": crossed.truth[misread],
            "wrong_class": crossed.truth[~misread],
            "below_min_score": np.append(dropped, alike.truth[~kept[alike.prediction]]),
            "taken": np.append(fitting, rivals.truth),
            "merged": contacts.truth[is_kept & contacts.holds & self._spans[contacts.prediction]],
            "split": np.bincount(contacts.truth[stray & contacts.inside], minlength=len(missed)) > 1,
            "loosely_found": contacts.truth[stray & near],
        }
        of_objects = _first_that_fits(causes, MISS, len(missed)) * missed
        of_predictions *= wrong
        loose = self._loose_pairs(outcomes, of_objects, of_predictions)
        return ErrorKinds(of_objects, of_predictions, _joined(crossed, loose))

    @cached_property
    def closest(self) -> Floats:
        """Each prediction's greatest IoU with an object of any class, if that reaches ``least``."""
        prediction, _, iou = _joined(self._alike, self._rivals)
        return greatest(prediction, iou, len(self._predictions))

    def _on_objects(self, found: Overlaps, keep: Bools) -> Overlaps:
        return found.where(keep & ~self._truth.is_region[found.truth])

    def _of_one_class(self, pairs: Overlaps | Edges) -> Bools:
        same: Bools = self._predictions.label[pairs.prediction] == self._truth.label[pairs.truth]
        return same

    def _rivals_in(self, found: Overlaps) -> Overlaps:
        """The pairs that only their classes or their texts keep apart."""
        found = self._on_objects(found, found.overlap >= self._least)
        return found.where(~(self._of_one_class(found) & self._finder.read_alike(found)))

    def _contacts_in(self, found: Overlaps, shared: Floats) -> _Contacts:
        prediction, truth, iou = found
        ours, theirs = self._finder.predicted_shapes.area[prediction], self._finder.truth_shapes.area[truth]
        holds = shared >= theirs * (_LEAST_HELD - _ROUNDING)
        # A shape that lies in another shares most of its area with it.
        touches = holds | (shared >= ours * _LEAST_HELD) | (iou >= min(self._least, LEAST_NEAR))
        rows = np.flatnonzero(touches & ~self._truth.is_region[truth])
        ours, theirs, shared = ours[rows], theirs[rows], shared[rows]
        inside, around = _lies_in(ours, theirs, shared), _lies_in(theirs, ours, shared)
        return _Contacts(prediction[rows], truth[rows], iou[rows], inside, around, holds[rows])

    def _paired_up(self, rivals: Overlaps) -> Edges:
        if not len(rivals.truth):
            return Edges(*rivals)
        graph = replace(self._graph_with_classes, edges=Edges(*rivals))
        return graph.take(rules.by_iou(graph)).edges

    @cached_property
    def _graph_with_classes(self) -> rules.Graph:
        """Copies of a shape under different classes must not be told apart by their order in the file."""
        graph = self._finder.graph(self._rivals)
        ours, theirs = graph.predictions, graph.truth
        return rules.Graph(
            graph.edges,
            ours._replace(fingerprint=ours.fingerprint + self._predictions.label),
            theirs._replace(fingerprint=theirs.fingerprint + self._truth.label),
        )

    @cached_property
    def _row_at(self) -> Ints:
        """Of the prediction at each position."""
        return self._predictions.rows_at(np.arange(self._predictions.position.max(initial=-1) + 1))

    @cached_property
    def _spans(self) -> Bools:
        return np.bincount(self._contacts.prediction[self._contacts.holds], minlength=len(self._predictions)) > 1

    def _by_place(self, near: Bools) -> Bytes:
        """Each prediction's kind if it should fit no object, from the one that it comes nearest to fitting."""
        prediction, _, iou, inside, around, _ = self._contacts
        rows = np.flatnonzero(near)
        own, fit = prediction[rows], iou[rows]
        nearest = rows[np.flatnonzero(fit == greatest(own, fit, len(self._predictions))[own])]
        own = prediction[nearest]
        causes: dict[str, Ints | Bools] = {
            "spanning": self._spans,
            "inside": own[inside[nearest]],
            "around": own[around[nearest]],
            "loosely_placed": own,
        }
        return _first_that_fits(causes, ALARM, len(self._predictions))

    def _loose_pairs(self, outcomes: Outcomes, of_objects: Bytes, of_predictions: Bytes) -> Edges:
        """The pairs below the threshold, where both shapes fail by their fit alone."""
        side = outcomes.objects
        truth = np.flatnonzero((of_objects >= MISS["merged"]) & (of_objects < MISS["unseen"]) & (side.iou > 0))
        prediction = self._row_at[side.partner[truth]]
        kinds = of_predictions[prediction]
        loose = (kinds >= ALARM["spanning"]) & (kinds < ALARM["background"])
        return Edges(prediction[loose], truth[loose], side.iou[truth[loose]])


def classify_errors(matcher: Matcher, *, rule: str, tau: float, strict: bool) -> ErrorKinds:
    return ErrorClassifier(matcher, tau).at(matcher.outcomes(rule=rule, tau=tau, strict=strict), tau, strict=strict)


def _joined(first: Edges | Overlaps, second: Edges | Overlaps) -> Edges:
    return Edges(np.append(first[0], second[0]), np.append(first[1], second[1]), np.append(first[2], second[2]))


def _lies_in(area: Floats, other: Floats, shared: Floats) -> Bools:
    """What sticks out is little, both of the shape itself and beside what it leaves uncovered of the other."""
    return area - shared < _MOST_OUTSIDE * np.minimum(area, other - shared) - _ROUNDING * area


def _first_that_fits(causes: Mapping[str, Ints | Bools], codes: Mapping[str, int], count: int) -> Bytes:
    """The last kind of all fits whatever is left."""
    kinds = np.full(count, len(codes), np.uint8)
    for kind in reversed(list(causes)):
        kinds[causes[kind]] = codes[kind]
    return kinds
