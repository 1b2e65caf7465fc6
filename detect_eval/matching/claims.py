"""The rule of Pascal VOC and Open Images: a prediction claims its best object, and has no second choice."""

import numpy as np

from detect_eval.arrays import Counts, Ints
from detect_eval.kernels.boxes import Pairs
from detect_eval.matching.overlaps import Overlaps

_NONE = np.iinfo(np.int64).max


def claims(found: Overlaps) -> Pairs:
    """Each prediction that is in a pair, with its object. Of equal overlaps the first object wins."""
    firsts = np.flatnonzero(np.diff(found.prediction, prepend=-1))
    best = np.repeat(np.maximum.reduceat(found.overlap, firsts), np.diff(firsts, append=len(found.truth)))
    rivals = np.where(found.overlap == best, found.truth, _NONE)
    return Pairs(found.prediction[firsts], np.minimum.reduceat(rivals, firsts))


def first_claimants(claimed: Pairs, places: Ints | Counts, objects: int) -> Ints:
    """The predictions that get their objects, by each claim's place in the ranking."""
    first = np.full(objects, _NONE)
    np.minimum.at(first, claimed.b, places.astype(np.int64))
    return claimed.a.compress(first[claimed.b] == places)
