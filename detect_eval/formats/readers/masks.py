"""Mask images: binary, or with a value for each object. The objects have no class."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect_eval import progress
from detect_eval.data import ragged
from detect_eval.data.capacity import check_all_runs
from detect_eval.data.geometry.components import regions_of
from detect_eval.data.masks import Masks
from detect_eval.data.paths import stem_of_file
from detect_eval.data.refs import Ref, Refs
from detect_eval.data.table import Images, Layout, Table
from detect_eval.errors import InputError, counted, examples
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.drawn import undrawn
from detect_eval.formats.parsing.pixels import HALF, Pixels, pixels_of
from detect_eval.formats.parsing.shading import FAINT, FLAT, PHOTO, SOFT, cut, shading_of
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.mask_values import BINARY, Mask, Meaning, meaning_of
from detect_eval.formats.registry import IMAGE, SUFFIXES

# Masks may be named after their photos, with an ending, as Cellpose saves them among its other files.
_ENDING = re.compile(r"(?<=[^/])(_cp_masks|_masks?)\Z", re.IGNORECASE)
_PREDICTED = "_cp_masks"
_COMPANION = re.compile(r"(?:_img|_flows|_outlines|_cp_output|_dp|_cellprob)\Z", re.IGNORECASE)


class _File(NamedTuple):
    source: Source
    mask: Mask
    size: tuple[int, int]
    shading: str
    is_dim: bool  # it is not blank, and nothing in it is above half
    is_lossy: bool
    frame: int  # the value that lies all around something else, or 0
    doubt: str | None


def recognise(source: Source) -> bool:
    """The first image of a folder may be a photo beside its mask."""
    if shading_of(pixels_of(source.read_bytes(), source.name)) != PHOTO:
        return True
    beside = source.listing.named(SUFFIXES[IMAGE]) if source.folder else []
    return any(_ending_of(stem_of_file(name)) for name in beside)


def read(sources: Sequence[Source], reading: Reading) -> Table:
    files = list(_files(_without_companions(sources, is_truth=reading.is_truth), reading))
    kept = [file.source for file in files]
    if any(file.shading == SOFT for file in files):
        meaning = _as_soft(files, reading)
    else:
        meaning = meaning_of(
            [file.mask for file in files], are_ids=all(map(_is_from_cellpose, kept)), is_truth=reading.is_truth
        )

    image = ragged.owners(ragged.starts_of([len(found.values) for found in meaning.objects]))
    masks = Masks.concatenate([found.masks for found in meaning.objects]) if len(image) else None
    table = Table.of(
        kept[0].name,
        Images(Refs.of(_images_of(kept)), np.array([file.size for file in files], np.float64)),
        image,
        replace(undrawn(len(image)), masks=masks),
        named_after_files=True,
        layout=Layout(meaning.notes),
        doubts=(*(file.doubt for file in files if file.doubt), *_inverted(files, meaning, reading), *meaning.doubts),
    )
    others = [source.path.name for source in set(sources) - set(kept)]
    note = f"left out {counted(len(others), 'image')} beside the masks ({examples(others)})"
    return table.noting(note) if others else table


def _files(sources: Sequence[Source], reading: Reading) -> Iterator[_File]:
    have_endings = any(_ending_of(source.stem) for source in sources)
    for source in progress.track("Reading masks", sources):
        pixels = pixels_of(data := source.read_bytes(), source.name)
        shading = FLAT if _is_from_cellpose(source) else shading_of(pixels)
        if have_endings and not _ending_of(source.stem) and shading in (SOFT, PHOTO):
            continue  # a photo that got no mask
        if shading == PHOTO and reading.format is None:
            cure = f"Give a folder of the masks alone, or insist with {reading.option('format', 'masks')}."
            raise InputError(f"{source.name} looks like a photo, not like a mask. {cure}")
        yield _file(source, pixels, SOFT if shading == PHOTO else shading, len(data))


def _file(source: Source, pixels: Pixels, shading: str, file_size: int) -> _File:
    values, has_shades = cut(pixels) if shading == SOFT else (pixels.values, False)
    flaw = pixels.flaw
    if has_shades:
        flaw = (
            "has several shades or colours with blurred edges, so objects that touch are joined and dark ones are "
            "lost. Save the masks as PNG without smoothing, or in black and white."
        )
    is_dim = not values.any() if shading == SOFT else pixels.levels.max() <= HALF
    regions = regions_of(values, source.name)
    check_all_runs(regions.masks.run_count, lambda: source.name, file_size=file_size)
    return _File(
        source,
        Mask(source.name, pixels.kind, regions),
        (values.shape[1], values.shape[0]),
        shading,
        bool(is_dim and pixels.values.min() < pixels.values.max()),
        pixels.is_lossy,
        _frame(values),
        flaw and f"{source.name} {flaw}",
    )


def _frame(values: NDArray[Any]) -> int:
    corner = values[0, 0]
    is_framed = corner and (values[[0, -1]] == corner).all() and (values[:, [0, -1]] == corner).all()
    return int(corner) if is_framed and (values != corner).any() else 0


def _as_soft(files: Sequence[_File], reading: Reading) -> Meaning:
    """Among masks with soft edges, values are brightness and nothing more."""
    soft = next(file for file in files if file.shading == SOFT)
    doubts = [
        f"{file.source.name} has flat shades or ids, but {soft.source.name} has soft edges or is a photo, so not all "
        "are masks of one kind. Save them all in the same way, and keep other images apart."
        for file in files
        if file.shading == FLAT and (file.is_dim or len(np.unique(file.mask.regions.values)) > 1)
    ]
    objects = [file.mask.regions.where(np.full(len(file.mask.regions.values), file.shading != FAINT)) for file in files]
    if not any(len(found.values) for found in objects):
        # A weak detector's probabilities may all be low.
        doubts += [
            f"{file.source.name} has only dim and blurred values, and no mask has a pixel above half its range, so "
            "there is no object. Save the masks as PNG, in black and white."
            for file in files
            if file.is_dim and (file.is_lossy or reading.is_truth is not False)
        ]
    return Meaning(objects, (BINARY, "soft edges cut at half"), tuple(doubts))


def _inverted(files: Sequence[_File], meaning: Meaning, reading: Reading) -> list[str]:
    """A bad detector may flood a few of its images."""
    framed = [file.source for file in files if file.frame not in (0, meaning.void)]
    drawn = sum(len(found.values) > 0 for found in meaning.objects)
    if not framed or (reading.is_truth is False and 2 * len(framed) < drawn):
        return []
    return [
        f"{framed[0].name} is white, or of one colour, all around its border ({counted(len(framed), 'such mask')} in "
        "all). That is read as an object. If it is the background, invert the masks, or make it black."
    ]


def _ending_of(name: str) -> str:
    found = _ENDING.search(name)
    return found[0].lower() if found else ""


def _is_from_cellpose(source: Source) -> bool:
    return _ending_of(source.stem) == _PREDICTED


def _without_companions(sources: Sequence[Source], *, is_truth: bool | None) -> list[Source]:
    """Without the photos and plots of the masks that have an ending.

    Where labels and Cellpose's results lie side by side, each side takes its own.
    """
    marked = [source for source in sources if _ending_of(source.stem)]
    images = set(map(_image_of, marked))
    own = [source for source in marked if _is_from_cellpose(source) == (is_truth is False)] or marked
    others = set(marked) - set(own)
    return [
        source
        for source in sources
        if source not in others and (_ending_of(source.stem) or _image_of(source) not in images)
    ]


def _images_of(sources: Sequence[Source]) -> list[Ref]:
    """An ending that every mask has is no part of the image's name. The file's own name is a second one."""
    if not all(_ending_of(source.stem) for source in sources):
        return [Ref(source.image_name) for source in sources]
    if sources[0].folder is None:  # two single files are of one image, whatever they are called
        return [Ref(source.image_name, _image_of(source)) for source in sources]
    return [Ref(_ENDING.sub("", source.image_name), source.image_name) for source in sources]


def _image_of(source: Source) -> str:
    return _COMPANION.sub("", _ENDING.sub("", source.image_name))
