"""Tells flat areas, whose values name them, from the shades of a soft edge, a probability map or a photo."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Bools
from detect_eval.formats.parsing.pixels import COLOUR, FRACTIONS, HALF, PALETTE, WHITE, Pixels, channels_of

FLAT, FAINT, SOFT, PHOTO = "flat", "faint", "soft", "photo"
FEW_VALUES = 32
DEEP_WHITE = 65535

_NOISE = 24  # how far compression moves a level
_GENTLE_STEP, _STEPS_OF_A_RAMP = 1.5, 8
_SHARE_OF_A_SHADE = 0.05
_OTHER_HUE = 0.5


def shading_of(pixels: Pixels) -> str:
    """FAINT is a few dim values in specks or rings, which are noise among soft masks and ids among flat ones."""
    values, top = pixels.values, pixels.values.max()
    if not (pixels.is_lossy or pixels.kind == FRACTIONS):
        if np.count_nonzero(values) == (np.count_nonzero(values == top) if top else 0):
            return FLAT
        distinct, areas = np.unique(values[values != 0], return_counts=True)
        step, is_dim = _mean_step(values), pixels.levels.max() <= HALF
        if step > _GENTLE_STEP or len(distinct) < _STEPS_OF_A_RAMP:
            if not _is_mostly_fringes(values, distinct, areas):
                return FAINT if is_dim and step == 1 else FLAT
            if is_dim and len(distinct) <= FEW_VALUES:
                return FAINT
    return PHOTO if _is_photo(pixels.levels) else SOFT


def cut(pixels: Pixels) -> tuple[Bools, bool]:
    """The pixels of a soft mask that are above half its brightness, and whether it seems to have several shades."""
    levels = pixels.levels
    white = _white_of(levels)
    noise = _NOISE * white // WHITE
    shades = _shades(levels, noise)
    is_coloured = pixels.kind in (COLOUR, PALETTE) and levels.max() > noise
    full = np.median(levels[levels > levels.max() // 2]) if len(shades) or is_coloured else white
    is_set = levels > (white if full >= white - noise else full) // 2
    has_several = len(shades) and np.ptp(shades) > 2 * noise
    return is_set, bool(has_several or (pixels.kind == COLOUR and _has_several_hues(pixels, levels > 2 * noise)))


def _white_of(levels: NDArray[Any]) -> int:
    return WHITE if levels.max() <= WHITE else DEEP_WHITE


def _mean_step(values: NDArray[Any]) -> float:
    """Between neighbours that differ. A ramp has small steps, while ids jump to the background and to each other."""
    steps = []
    for ours, theirs in ((values[1:], values[:-1]), (values[:, 1:], values[:, :-1])):
        differ = ours != theirs
        steps.append(np.abs(ours[differ].astype(np.int64) - theirs[differ]))
    return float(np.concatenate(steps).mean())


def _is_mostly_fringes(values: NDArray[Any], distinct: NDArray[Any], areas: NDArray[Any]) -> bool:
    """Whether most values below the highest lie in lines one pixel wide, beside other values."""
    is_set, is_fringe = values != 0, np.zeros(values.shape, bool)
    for ours, theirs in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        meet = (values[ours] != values[theirs]) & is_set[ours] & is_set[theirs]
        is_fringe[ours] |= meet
        is_fringe[theirs] |= meet
    is_no_corner = ~_flat_squares(values, 2)
    for rows in (np.s_[1:], np.s_[:-1]):
        for columns in (np.s_[1:], np.s_[:-1]):
            is_fringe[rows, columns] &= is_no_corner
    fringes, lengths = np.unique(values[is_fringe], return_counts=True)
    is_thin = (2 * lengths > areas[np.searchsorted(distinct, fringes)]) & (fringes != distinct[-1])
    return bool(2 * np.count_nonzero(is_thin) > len(distinct) - 1)


def _flat_squares(values: NDArray[Any], side: int) -> Bools:
    """Whether the square with its top left corner at each pixel has one value. The side is a power of 2."""
    is_flat, reach = np.ones(values.shape, bool), 1
    while reach < side:
        is_flat = is_flat[reach:] & is_flat[:-reach] & (values[reach:] == values[:-reach])
        values = values[:-reach]
        is_flat = is_flat[:, reach:] & is_flat[:, :-reach] & (values[:, reach:] == values[:, :-reach])
        values, reach = values[:, :-reach], 2 * reach
    return is_flat


def _shades(levels: NDArray[Any], noise: int) -> NDArray[Any]:
    """The levels that fill a good part of what is drawn."""
    is_drawn, is_flat = levels > noise, _flat_squares(levels, 4)
    shades, areas = np.unique(levels[:-3, :-3][is_flat & is_drawn[:-3, :-3]], return_counts=True)
    return shades[areas >= _SHARE_OF_A_SHADE * np.count_nonzero(is_drawn)]


def _has_several_hues(pixels: Pixels, is_bright: Bools) -> bool:
    hues = channels_of(pixels.values[is_bright]) / pixels.levels[is_bright][:, None]
    if not len(hues):
        return False
    return bool((np.abs(hues - np.median(hues, axis=0)).max(axis=1) > _OTHER_HUE).mean() > _SHARE_OF_A_SHADE)


def _is_photo(levels: NDArray[Any]) -> bool:
    """It has many mid tones, and they are not just one grey on black."""
    sample = levels[::4, ::4]
    mid_tones = sample[(sample > _NOISE) & (sample < _white_of(levels) * (WHITE - _NOISE) // WHITE)]
    if len(mid_tones) <= 0.25 * sample.size or len(np.unique(sample)) <= FEW_VALUES:
        return False
    is_black, is_grey = sample <= _NOISE, np.abs(sample - np.median(mid_tones)) <= _NOISE
    return bool(is_black.mean() < 0.25 or (is_black | is_grey).mean() < 0.95)
