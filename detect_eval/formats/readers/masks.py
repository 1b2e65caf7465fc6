"""Mask images: each connected region is one object, of no class."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval import progress
from detect_eval.data import ragged
from detect_eval.data.masks import Masks
from detect_eval.data.table import Images, Layout, Ref, Table
from detect_eval.errors import InputError, counted, examples
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.bitmaps import levels_of, set_pixels
from detect_eval.formats.parsing.drawn import undrawn
from detect_eval.formats.parsing.source import Source
from detect_eval.geometry.regions import regions_of

_MOST_CLASSES = 32
_MID_TONES = (24, 232)


def recognise(source: Source) -> bool:
    return not _is_a_photo(levels_of(source.read_bytes(), source.name))


def read(sources: Sequence[Source], reading: Reading) -> Table:
    regions, sizes, with_several = [], [], []
    for source in progress.track("Reading masks", sources):
        levels = levels_of(source.read_bytes(), source.name)
        if reading.format is None and _is_a_photo(levels):
            cure = f"Give a folder of the masks alone, or insist with {reading.format_flag} masks."
            raise InputError(f"{source.name} looks like a photo, not like a mask. {cure}")
        regions.append(regions_of(set_pixels(levels)))
        sizes.append(levels.shape[::-1])
        if 2 <= np.count_nonzero(_tones(levels)) <= _MOST_CLASSES:
            with_several.append(source.image_name)

    image = ragged.owners(ragged.starts_of(list(map(len, regions))))
    masks = Masks.from_stretches([region for found in regions for region in found], np.array(sizes, np.int64)[image])
    warning = (
        f"{counted(len(with_several), 'mask')} ({examples(with_several)}) with several shades. Shades are no classes "
        "here: all above 127 is set, or all above 0 where none is higher. Save the masks in black and white."
    )
    return Table.of(
        sources[0].name,
        Images(tuple(Ref(source.image_name) for source in sources), np.array(sizes, np.float64)),
        image,
        replace(undrawn(len(image)), masks=masks if len(image) else None),
        named_after_files=True,
        layout=Layout(("one object a connected region",)),
        warnings=(warning,) if with_several else (),
    )


def _tones(levels: NDArray[Any]) -> NDArray[Any]:
    """The values that cover some area, unlike those of a soft edge."""
    values, counts = np.unique(levels[::2, ::2], return_counts=True)
    tones: NDArray[Any] = values[counts * 20 >= counts[values != 0].sum()]
    return tones


def _is_a_photo(levels: NDArray[Any]) -> bool:
    sample = levels[::4, ::4]
    is_mid_tone = (sample > _MID_TONES[0]) & (sample < _MID_TONES[1])
    return bool(is_mid_tone.mean() > 0.25 and len(np.unique(sample)) > _MOST_CLASSES)
