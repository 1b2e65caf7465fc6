"""The interpolated precision that the APs of COCO and Pascal VOC are made of."""

from dataclasses import dataclass

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.kernels.precision import Ranked, trace_precision


@dataclass(frozen=True)
class Interpolated:
    """A row for each threshold, and a column for each object: the highest precision once that many are found."""

    precision: Floats
    slots: Ints  # where the columns of each class begin
    found: Ints  # by threshold and class

    @property
    def objects(self) -> Ints:
        return np.diff(self.slots)

    def at(self, recalls: Floats) -> Floats:
        """By threshold, recall and class: the highest precision with that recall or more; NaN without objects."""
        wanted, objects = recalls[:, None], np.maximum(self.objects, 1)
        # The fewest hits whose recall, as it rounds, reaches the wanted one.
        hits = np.ceil(wanted * objects).astype(np.int64)
        hits -= (hits - 1) / objects >= wanted
        hits += hits / objects < wanted
        return np.where(self.objects > 0, self.precision[:, self.slots[:-1] + np.maximum(hits, 1) - 1], np.nan)


def interpolate(label: Ints, hits: Ints, alarms: Ints, objects: Ints, levels: int, padding: float) -> Interpolated:
    """The predictions come by class and best first, with one bit of ``hits`` and ``alarms`` for each threshold."""
    slots = ragged.starts_of(objects)
    # A class without objects looks at one column past its own.
    precision = np.zeros((levels, slots[-1] + 1))
    tp, fp = np.zeros((2, levels, len(objects)), np.int64)
    ranked = Ranked(np.searchsorted(label, np.arange(len(objects) + 1)), hits, alarms)
    work = len(label) // 2 + levels * (2 * int(np.count_nonzero(hits)) + len(objects))
    trace_precision.for_work(work)(ranked, slots[:-1], padding, precision, tp, fp)
    return Interpolated(precision, slots, tp)
