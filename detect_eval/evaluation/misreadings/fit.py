"""How far beyond chance the boxes of a few images fit their objects."""

from dataclasses import replace

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.plan import Paired
from detect_eval.data.table import Table
from detect_eval.frozen import frozen
from detect_eval.matching.overlaps import OverlapFinder, Overlaps
from detect_eval.similarity.boxes import BOXES

TAU = 0.5
# This bounds the work, which a wrong reading can make quadratic.
_MOST_OBJECTS_AN_IMAGE = 30
# Closer than this, two boxes may agree because their numbers are round.
_GRAIN_PIXELS, _NOMINAL_PIXELS = 2, 1000
# A coincidence of 1 in 160,000, beyond what chance gives each object.
_LEAST_SURPRISE, _SURPRISE_AN_OBJECT = 12, 1


@frozen
class Fit:
    """Classes do not count here."""

    truth: Table
    predictions: Table
    pairs: Overlaps  # that reach TAU
    best: Overlaps  # of those, one for each object
    surprise: float  # minus the logarithm of the chance that boxes thrown at random would fit as well
    possible: float  # how many objects so many predictions could find

    @property
    def found(self) -> int:
        return len(self.best.truth)

    def is_beyond_chance(self, *, is_likely: bool = False) -> bool:
        """Half the evidence will do for a reading that is likely to begin with."""
        return self.surprise >= _LEAST_SURPRISE / (1 + is_likely) + _SURPRISE_AN_OBJECT * self.possible


def fit_of(truth: Table, predictions: Table) -> Fit:
    truth, predictions = (replace(side, shapes=side.shapes.as_boxes()) for side in (truth, predictions))
    truth = truth.where(~truth.is_region)
    objects = np.bincount(truth.image, minlength=len(truth.images))
    truth, predictions = _thinned(truth, objects), _strongest(predictions, objects)
    ours, theirs = (replace(side, label=np.zeros(len(side), np.int64)) for side in (truth, predictions))
    pairs = OverlapFinder(Paired(ours, theirs), BOXES).against(predictions.image, least=TAU)
    order = np.lexsort((-pairs.overlap, pairs.truth))
    rows = order[np.unique(pairs.truth[order], return_index=True)[1]]
    best = Overlaps(pairs.prediction[rows], pairs.truth[rows], pairs.overlap[rows])
    tries = np.bincount(predictions.image, minlength=len(objects))
    chances = tries[truth.image[best.truth]] * _chances(truth, best)
    possible = np.minimum(tries[truth.image] / objects[truth.image], 1).sum()
    return Fit(truth, predictions, pairs, best, float(-np.log(np.minimum(chances, 1)).sum()), float(possible))


def _chances(truth: Table, best: Overlaps) -> Floats:
    """At most so likely are the four edges of a random box to come as near those of each object."""
    corners, sizes = truth.shapes.envelopes(), truth.images.sizes[truth.image[best.truth]]
    extent = np.ones(2) if truth.normalised else np.ptp(np.vstack([corners.reshape(-1, 2), [0, 0]]), axis=0)
    sides = corners[best.truth, 2:] - corners[best.truth, :2]
    share = np.minimum(sides / np.where(np.isnan(sizes) | truth.normalised, extent, sizes), 1).prod(axis=1)
    grain = _GRAIN_PIXELS / (_NOMINAL_PIXELS if truth.normalised else 1)
    slack = np.maximum((1 / best.overlap - 1)[:, None], np.minimum(grain / sides, 1))
    chances: Floats = np.maximum(3 * share * (slack**2).prod(axis=1), 1e-12)
    return chances


def _thinned(truth: Table, objects: Ints) -> Table:
    if objects.max(initial=0) <= _MOST_OBJECTS_AN_IMAGE:
        return truth
    # By their place, as the order of a file must not decide.
    order = np.lexsort((truth.label, *truth.shapes.envelopes().T, truth.image))
    steps, image = -(-objects // _MOST_OBJECTS_AN_IMAGE), truth.image[order]
    return truth.take(order[(np.arange(len(order)) - ragged.starts_of(objects)[image]) % steps[image] == 0])


def _strongest(predictions: Table, objects: Ints) -> Table:
    """About two for each object, as a hundred weak boxes find anything. Ties stay together."""
    if not predictions.has_scores:
        return predictions
    counts = np.bincount(predictions.image, minlength=len(objects))
    order = np.lexsort((-predictions.score, predictions.image))
    last = ragged.starts_of(counts)[:-1] + np.minimum(counts, 2 * objects + 2) - 1
    return predictions.where(predictions.score >= predictions.score[order[last[predictions.image]]])
