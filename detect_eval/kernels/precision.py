"""Precision down a ranked list, as COCO and Pascal VOC trace it: with a point for each record."""

from typing import NamedTuple

from detect_eval.arrays import Floats, Ints
from detect_eval.kernels.runtime import Kernel, helper


class Ranked(NamedTuple):
    """The predictions of each class, best first. Bit t of a record is its outcome at threshold t."""

    starts: Ints
    hits: Ints
    alarms: Ints


@helper
def _make_falling(precision: Floats, level: int, first: int, count: int) -> None:
    for slot in range(first + count - 2, first - 1, -1):
        precision[level, slot] = max(precision[level, slot], precision[level, slot + 1])


@Kernel
def trace_precision(ranked: Ranked, slots: Ints, padding: float, precision: Floats, tp: Ints, fp: Ints) -> None:
    """Write, from each class's slot on, the highest precision with one hit or more, two or more, and so on.

    ``tp`` and ``fp`` have a row for each threshold and a column for each class, and start as 0.
    """
    levels = len(tp)
    everywhere = (1 << levels) - 1
    for label in range(len(slots)):
        # Most records are false alarms at every threshold, and are counted once for all.
        common = 0
        for row in range(ranked.starts[label], ranked.starts[label + 1]):
            hit, alarm = int(ranked.hits[row]), int(ranked.alarms[row])
            if alarm == everywhere:
                common += 1
            elif hit or alarm:
                for level in range(levels):
                    if hit >> level & 1:
                        found = tp[level, label] = tp[level, label] + 1
                        made = fp[level, label] + common + found
                        precision[level, slots[label] + found - 1] = found / (made + padding)
                    elif alarm >> level & 1:
                        fp[level, label] += 1
        for level in range(levels):
            _make_falling(precision, level, slots[label], tp[level, label])
