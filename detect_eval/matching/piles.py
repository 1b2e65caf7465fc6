"""Finds the images whose shapes nearly all overlap, so that their pairs can be held a few images at a time."""

import numpy as np

from detect_eval.arrays import Bools, Ints
from detect_eval.data import ragged
from detect_eval.data.capacity import ALL_PAIRS
from detect_eval.data.ordering import grouped
from detect_eval.data.plan import Paired
from detect_eval.data.table import NO_CLASS
from detect_eval.kernels.search import Queries
from detect_eval.similarity.search import CandidateSearch

PILES_AT_A_TIME = 2
_PAIRS_WORTH_SAVING, _PAIRS_A_GROUP = 500_000, 200_000
# With fewer, an image's pairs take memory in proportion to its records.
_PAIRS_A_RECORD = 32
_MOST_USUAL_PAIRS_A_RECORD = 100
_STRIDE, _PROBES = 17, 32


def piles_in(paired: Paired, image: Ints, *, limits_pairs: bool = False) -> Ints | None:
    """Each image's group, if each prediction were in the given image. The ordinary images are group 0.

    None where groups would save little memory, as nearly always.
    """
    images = len(paired.truth.images)
    if images < 2 or len(image) * len(paired.truth) <= _PAIRS_WORTH_SAVING or not _may_have_piles(paired, image):
        return None
    (order, starts), objects = grouped(image, images), np.bincount(paired.truth.image, minlength=images)
    predictions, rows = np.diff(starts), order[::_STRIDE]
    rows = rows[_is_pile(predictions * objects, predictions, objects)[image[rows]]]
    pairs = _STRIDE * np.bincount(image[rows], _objects_met(paired, image, rows), images).astype(np.int64)
    piles = np.flatnonzero(_is_pile(pairs, predictions, objects))
    if pairs[piles].sum() - pairs[piles].max(initial=0) <= _PAIRS_WORTH_SAVING:
        return None
    if limits_pairs and (pairs - _MOST_USUAL_PAIRS_A_RECORD * (predictions + objects)).clip(0).sum() > ALL_PAIRS.most:
        raise ALL_PAIRS.refusal(
            f"{paired.predictions.source}: in {len(piles):,} images, nearly every prediction overlaps very many "
            f"objects of {paired.truth.source}"
        )
    group = np.zeros(images, np.int64)
    group[piles] = 1 + ragged.owners(np.array(ragged.batches(pairs[piles], _PAIRS_A_GROUP)))
    return group


def _is_pile(pairs: Ints, predictions: Ints, objects: Ints) -> Bools:
    return pairs > _PAIRS_A_RECORD * (predictions + objects)


def _may_have_piles(paired: Paired, image: Ints) -> bool:
    """Every run asks this, so it tries only a few predictions, where most pairs could be."""
    sampled, images = image[::_STRIDE].copy(), len(paired.truth.images)
    predictions = _STRIDE * np.bincount(sampled, minlength=images)
    objects = _STRIDE * np.bincount(paired.truth.image[::_STRIDE], minlength=images)
    possible = _STRIDE * np.cumsum((objects * _is_pile(predictions * objects, predictions, objects))[sampled])
    if possible[-1] <= _PAIRS_WORTH_SAVING:
        return False
    probes = _STRIDE * possible.searchsorted(np.linspace(1, possible[-1], _PROBES).astype(np.int64))
    return bool(_objects_met(paired, image, probes).max() > _PAIRS_A_RECORD)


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
