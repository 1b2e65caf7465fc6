"""Masks that are named after their photos, with an ending, as Cellpose saves them among its other files."""

import re
from collections.abc import Sequence

from detect_eval.data.refs import Ref
from detect_eval.formats.parsing.source import Source

_ENDING = re.compile(r"(?<=[^/])(_cp_masks|_masks?)\Z", re.IGNORECASE)
_PREDICTED = "_cp_masks"
_COMPANION = re.compile(r"(?:_img|_flows|_outlines|_cp_output|_dp|_cellprob)\Z", re.IGNORECASE)


def ending_of(name: str) -> str:
    found = _ENDING.search(name)
    return found[0].lower() if found else ""


def is_from_cellpose(source: Source) -> bool:
    return ending_of(source.stem) == _PREDICTED


def without_companions(sources: Sequence[Source], *, is_truth: bool | None) -> list[Source]:
    """Without the photos and plots of the masks that have an ending.

    Where labels and Cellpose's results lie side by side, each side takes its own.
    """
    marked = [source for source in sources if ending_of(source.stem)]
    images = set(map(_image_of, marked))
    own = [source for source in marked if is_from_cellpose(source) == (is_truth is False)] or marked
    others = set(marked) - set(own)
    return [
        source
        for source in sources
        if source not in others and (ending_of(source.stem) or _image_of(source) not in images)
    ]


def images_of(sources: Sequence[Source]) -> list[Ref]:
    """An ending that every mask has is no part of the image's name. The file's own name is a second one."""
    if not all(ending_of(source.stem) for source in sources):
        return [Ref(source.image_name) for source in sources]
    if sources[0].folder is None:  # two single files are of one image, whatever they are called
        return [Ref(source.image_name, _image_of(source)) for source in sources]
    return [Ref(_ENDING.sub("", source.image_name), source.image_name) for source in sources]


def _image_of(source: Source) -> str:
    return _COMPANION.sub("", _ENDING.sub("", source.image_name))
