"""Mask images: each connected region is one object, of no class."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval import progress
from detect_eval.arrays import Bools
from detect_eval.data import ragged
from detect_eval.data.masks import Masks
from detect_eval.data.refs import Ref, Refs
from detect_eval.data.table import Images, Layout, Table
from detect_eval.errors import InputError, counted, examples
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.bitmaps import levels_of, set_pixels
from detect_eval.formats.parsing.drawn import undrawn
from detect_eval.formats.parsing.source import Source
from detect_eval.geometry.components import regions_of

_MOST_CLASSES = 32
_MID_TONES = (24, 232)
_SHADES = (
    "with several shades. Shades are no classes here: all above 127 is set, or all above 0 where none is higher. Save "
    "the masks in black and white."
)
_INVERTED = "with white all around the border, read as one object. If white is the background, invert the masks."


def recognise(source: Source) -> bool:
    return not _is_a_photo(levels_of(source.read_bytes(), source.name))


def read(sources: Sequence[Source], reading: Reading) -> Table:
    regions, sizes, doubted = [], [], defaultdict(list)
    for source in progress.track("Reading masks", sources):
        levels = levels_of(source.read_bytes(), source.name)
        if reading.format is None and _is_a_photo(levels):
            cure = f"Give a folder of the masks alone, or insist with {reading.format_flag} masks."
            raise InputError(f"{source.name} looks like a photo, not like a mask. {cure}")
        bitmap = set_pixels(levels)
        regions.append(regions_of(bitmap, source.name))
        sizes.append(levels.shape[::-1])
        if doubt := _doubt(levels, bitmap):
            doubted[doubt].append(source.image_name)

    image = ragged.owners(ragged.starts_of([len(found.sizes) for found in regions]))
    return Table.of(
        sources[0].name,
        Images(Refs.of(Ref(source.image_name) for source in sources), np.array(sizes, np.float64)),
        image,
        replace(undrawn(len(image)), masks=Masks.concatenate(regions) if len(image) else None),
        named_after_files=True,
        layout=Layout(("one object a connected region",)),
        warnings=tuple(
            f"{counted(len(names), 'mask')} ({examples(names)}) {doubt}" for doubt, names in doubted.items()
        ),
    )


def _doubt(levels: NDArray[Any], bitmap: Bools) -> str | None:
    """A soft edge has many shades, and a map of classes a few."""
    shades = levels[levels != 0]
    if len(shades) and shades.min() < shades.max() and len(np.unique(shades)) <= _MOST_CLASSES:
        return _SHADES
    is_framed = bitmap[[0, -1]].all() and bitmap[:, [0, -1]].all()
    return _INVERTED if is_framed and not bitmap.all() else None


def _is_a_photo(levels: NDArray[Any]) -> bool:
    sample = levels[::4, ::4]
    is_mid_tone = (sample > _MID_TONES[0]) & (sample < _MID_TONES[1])
    return bool(is_mid_tone.mean() > 0.25 and len(np.unique(sample)) > _MOST_CLASSES)
