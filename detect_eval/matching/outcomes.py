"""What matching found, as columns."""

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.plan import Paired
from detect_eval.frozen import frozen
from detect_eval.kernels.assign import Edges

NO_PARTNER = -1


def reaches(iou: Floats, tau: float, *, strict: bool) -> Bools:
    """An IoU of 0 is no pair, and so reaches no threshold."""
    return iou > tau if strict or tau == 0 else iou >= tau


def count_reached(iou: Floats, taus: list[float], *, strict: bool) -> Ints:
    """How many of these rising thresholds each reaches."""
    return np.searchsorted(taus, iou, side="left" if strict else "right") * (iou > 0)


@frozen
class Side:
    """One row a shape. The rows of an image depend on that image alone, so they concatenate over images."""

    image: Ints
    label: Ints
    iou: Floats  # the matched IoU
    partner: Ints  # the other shape's position in its input, or NO_PARTNER


@frozen
class ObjectOutcomes(Side):
    ignored: Bools


@frozen
class PredictionOutcomes(Side):
    cover: Floats  # the greatest overlap with an ignored object or a crowd
    score: Floats


@frozen
class Decisions:
    """The outcomes at one threshold. What is in neither mask of its side is left out of the counts."""

    found: Bools
    missed: Bools
    correct: Bools
    false_alarm: Bools


@frozen
class Outcomes:
    objects: ObjectOutcomes
    predictions: PredictionOutcomes

    @staticmethod
    def of(paired: Paired, pairs: Edges, cover: Floats) -> "Outcomes":
        truth, predictions = paired.truth, paired.predictions

        def columns(count: int, rows: Ints, partners: Ints) -> tuple[Floats, Ints]:
            matched_iou, partner = np.zeros(count), np.full(count, NO_PARTNER)
            matched_iou[rows], partner[rows] = pairs.iou, partners
            return matched_iou, partner

        of_objects = columns(len(truth), pairs.truth, predictions.positions_of(pairs.prediction))
        of_predictions = columns(len(predictions), pairs.prediction, truth.positions_of(pairs.truth))
        return Outcomes(
            ObjectOutcomes(truth.image, truth.label, *of_objects, ignored=truth.is_region),
            PredictionOutcomes(predictions.image, predictions.label, *of_predictions, cover, predictions.score),
        )

    def at(self, tau: float, *, strict: bool, among: Bools | None = None) -> Decisions:
        """A prediction that is not ``among`` those that were matched is no false alarm."""
        found = reaches(self.objects.iou, tau, strict=strict)
        correct = reaches(self.predictions.iou, tau, strict=strict)
        covered = reaches(self.predictions.cover, tau, strict=False)
        false_alarm = ~correct & ~covered
        return Decisions(
            found, ~found & ~self.objects.ignored, correct, false_alarm if among is None else false_alarm & among
        )


@frozen
class Sample:
    """Values of which many may be the lowest possible, such as an IoU of 0. Those are only counted."""

    above_floor: Floats
    size: int
    copies: int = 1  # of each value above the floor

    @staticmethod
    def of(ious: Floats) -> "Sample":
        return Sample(ious[ious > 0], len(ious))

    @staticmethod
    def of_pairs(ious: Floats, shapes: int) -> "Sample":
        """A pair gives its IoU to both of its shapes."""
        return Sample(ious, shapes, copies=2)
