"""What matching found, as columns. Metrics read nothing else."""

from dataclasses import dataclass

from detect_eval.arrays import Bools, Floats, Ints

NO_PARTNER = -1


def reaches(iou: Floats, tau: float, *, strict: bool) -> Bools:
    """An IoU of 0 is no pair, and so reaches no threshold."""
    return iou > tau if strict or tau == 0 else iou >= tau


@dataclass(frozen=True)
class Side:
    """One row a shape. The rows of an image depend on that image alone, so they concatenate over images."""

    image: Ints
    label: Ints
    iou: Floats  # the matched IoU
    partner: Ints  # the other shape's position in its input, or NO_PARTNER


@dataclass(frozen=True)
class ObjectOutcomes(Side):
    ignored: Bools


@dataclass(frozen=True)
class PredictionOutcomes(Side):
    cover: Floats  # the greatest overlap with an ignored object or a crowd
    score: Floats


@dataclass(frozen=True)
class Decisions:
    """The outcomes at one threshold. What is in neither mask of its side is left out of the counts."""

    found: Bools
    missed: Bools
    correct: Bools
    false_alarm: Bools


@dataclass(frozen=True)
class Outcomes:
    objects: ObjectOutcomes
    predictions: PredictionOutcomes

    def at(self, tau: float, *, strict: bool) -> Decisions:
        found = reaches(self.objects.iou, tau, strict=strict)
        correct = reaches(self.predictions.iou, tau, strict=strict)
        covered = reaches(self.predictions.cover, tau, strict=False)
        return Decisions(found, ~found & ~self.objects.ignored, correct, ~correct & ~covered)


@dataclass(frozen=True)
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
