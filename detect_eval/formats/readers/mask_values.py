"""Judges from all the flat masks of a folder what their values mean: ids, classes, void, or nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Ints
from detect_eval.data.geometry.components import Regions
from detect_eval.formats.parsing.pixels import COLOUR, DEEP, PALETTE, WHITE, packed
from detect_eval.formats.parsing.shading import DEEP_WHITE, FEW_VALUES

BINARY = "one object a connected region"
_BY_REGION = "one object a connected region of one value"
_BY_VALUE = "one object a value, in however many pieces"

_VOID_COLOUR = packed(224, 224, 192)  # what VOC's palette gives 255
_LEAST_STEP_OF_SHADES = 10
_CRUMB = 0.1  # of the largest region of a value
# The regions that a value has on average.
_MOST_OF_AN_ID, _LEAST_OF_A_CLASS = 2, 3


class Mask(NamedTuple):
    name: str
    kind: str
    regions: Regions


class Meaning(NamedTuple):
    objects: list[Regions]
    notes: tuple[str, ...]
    doubts: tuple[str, ...]
    void: int = 0


def meaning_of(masks: Sequence[Mask], *, are_ids: bool, is_truth: bool | None) -> Meaning:
    """``are_ids`` is for masks whose maker is known to write nothing else."""
    void, doubts = (0, ()) if are_ids else _void(masks)
    notes = (f"{WHITE if void == _VOID_COLOUR else void} as void",) if void else ()
    masks = [mask._replace(regions=mask.regions.where(mask.regions.values != void)) for mask in masks]
    pieces = [_pieces(mask.regions) for mask in masks]
    if not are_ids and max(map(len, pieces), default=0) <= 1:
        return Meaning([mask.regions for mask in masks], (BINARY, *notes), doubts, void)
    if not are_ids:
        are_ids, is_sure = _are_ids(masks, pieces)
        # A bad segmenter scatters its ids.
        is_sure |= is_truth is False and any(mask.kind == DEEP for mask in masks)
        doubts += () if is_sure else (_doubt_on_pieces(masks, pieces, are_ids=are_ids),)
    objects = [mask.regions.by_value() if are_ids else mask.regions for mask in masks]
    return Meaning(objects, (_BY_VALUE if are_ids else _BY_REGION, *notes), doubts, void)


def _void(masks: Sequence[Mask]) -> tuple[int, tuple[str, ...]]:
    """White is void where it stands far above numbers that are too close together to be shades. 0 for none."""
    values = np.unique(np.concatenate([[0], *(mask.regions.values for mask in masks)]))
    if len(values) > 2 and _VOID_COLOUR in values:
        return _VOID_COLOUR, ()
    top, steps = int(values[-1]), np.diff(values)
    if len(values) <= 2 or top not in (WHITE, DEEP_WHITE) or steps[-1] <= steps[:-1].max():
        return 0, ()
    holders = [mask for mask in masks if top in mask.regions.values]
    if len(values) == 3 and all((mask.regions.values == top).all() for mask in holders):
        if values[1] > FEW_VALUES:
            return 0, ()
        cause = f"its only value is {top}, while other masks have only {values[1]}, so it may be void or an object."
        return 0, (f"{holders[0].name}: {cause} It is read as an object. Save all objects with the same value.",)
    are_small = values[-2] <= max(FEW_VALUES, 2 * len(values)) or top > WHITE >= values[-2]
    if are_small or any(mask.kind == PALETTE for mask in holders):
        return top, ()
    if steps.min() >= _LEAST_STEP_OF_SHADES * (top // WHITE):
        return 0, ()
    cause = f"{top} stands far above the other values (up to {values[-2]}), so it may be void or an object."
    return 0, (f"{holders[0].name}: {cause} It is read as an object. If it is void, set it to 0.",)


def _pieces(regions: Regions) -> Ints:
    """How many regions each value has, without its crumbs."""
    values, places = np.unique(regions.values, return_inverse=True)
    largest = np.zeros(len(values))
    np.maximum.at(largest, places, regions.masks.area)
    counts: Bools = regions.masks.area >= _CRUMB * largest[places]
    return np.bincount(places[counts], minlength=len(values))


def _are_ids(masks: Sequence[Mask], pieces: Sequence[Ints]) -> tuple[bool, bool]:
    """Whether a value is an object and not a class, and whether the masks show that."""
    counts, kinds = np.concatenate(pieces), {mask.kind for mask in masks}
    is_mostly_split = bool((counts > 1).mean() > 0.5)
    is_scattered = bool(counts.mean() >= _LEAST_OF_A_CLASS)
    if counts.max() == 1:
        return True, True
    if DEEP in kinds or max(map(len, pieces)) > FEW_VALUES:
        return True, not is_scattered
    values = [np.unique(mask.regions.values) for mask in masks if len(mask.regions.values)]
    are_shades = COLOUR in kinds or (PALETTE not in kinds and min(found[0] for found in values) > FEW_VALUES)
    if are_shades or is_scattered:
        return False, is_scattered or is_mostly_split
    # Ids count from 1 in each image, and classes keep their numbers.
    are_counted = np.mean([found[-1] == len(found) for found in values]) >= 0.75
    return bool(are_counted), bool(are_counted and not is_mostly_split and counts.mean() <= _MOST_OF_AN_ID)


def _doubt_on_pieces(masks: Sequence[Mask], pieces: Sequence[Ints], *, are_ids: bool) -> str:
    mask, counts = max(zip(masks, pieces, strict=True), key=lambda pair: pair[1].max(initial=0))
    return (
        f"{mask.name}: one value covers {counts.max():,} separate regions, which may be the parts of one object or "
        f"objects of one class. They are read as {'one object' if are_ids else 'an object each'}. If they are classes, "
        "save the masks in 16 bits, with an id for each object."
    )
