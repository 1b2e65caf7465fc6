"""Finds the images whose shapes nearly all overlap, so that their pairs can be held a few images at a time."""

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data import ragged
from detect_eval.data.ordering import grouped
from detect_eval.data.plan import Paired
from detect_eval.data.table import NO_CLASS
from detect_eval.kernels.search import Queries
from detect_eval.similarity.search import CandidateSearch

_PAIRS_WORTH_SAVING, _PAIRS_A_GROUP = 500_000, 200_000
# With fewer, an image's pairs take memory in proportion to its records.
_PAIRS_A_RECORD = 32
_PROBES, _STRIDE = 128, 8


def piles_in(paired: Paired, image: Ints) -> Ints | None:
    """Each image's group, if each prediction were in the given image. The ordinary images are group 0.

    None where groups would save little memory, as nearly always.
    """
    images = len(paired.truth.images)
    if images < 2 or len(image) * len(paired.truth) <= _PAIRS_WORTH_SAVING:
        return None
    probes = np.arange(0, len(image), len(image) // _PROBES + 1)
    if _objects_met(paired, image, probes).max() <= _PAIRS_A_RECORD:
        return None
    order, starts = grouped(image, images)
    probes = order[::_STRIDE]
    pairs = _STRIDE * np.bincount(image[probes], _objects_met(paired, image, probes), images).astype(np.int64)
    is_pile = pairs > _PAIRS_A_RECORD * (np.diff(starts) + np.bincount(paired.truth.image, minlength=images))
    piles = np.flatnonzero(is_pile)
    if pairs[piles].sum() - pairs[piles].max(initial=0) <= _PAIRS_WORTH_SAVING:
        return None
    group = np.zeros(images, np.int64)
    group[piles] = 1 + ragged.owners(np.array(ragged.batches(pairs[piles], _PAIRS_A_GROUP)))
    return group


def _objects_met(paired: Paired, image: Ints, rows: Ints) -> Ints:
    """How many, of any class, each of these predictions meets by its envelope."""
    truth, met = paired.truth, np.zeros(len(rows), np.int64)
    objects = np.flatnonzero(ragged.holding(image[rows], len(truth.images))[truth.image])
    images, places = np.unique(image[rows], return_inverse=True)
    owner = images.searchsorted(truth.image[objects])
    search = CandidateSearch(truth.shapes.take(objects).around(), owner, np.full(len(owner), NO_CLASS), len(images))
    queries = Queries(paired.predictions.shapes.take(rows).around(), np.zeros_like(places), places, 0.0)
    search.find(queries, np.arange(len(rows)), lambda pairs: np.add.at(met, pairs.a, 1))
    return met
