"""WIDER FACE: blocks of boxes with six attributes, or one file an image with a detector's boxes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detect_eval.data.paths import is_image_name, stem
from detect_eval.data.table import Table
from detect_eval.errors import counted
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.blocks import Blocks, first_block, name_in
from detect_eval.formats.parsing.rows import mostly
from detect_eval.formats.parsing.source import Source

_ATTRIBUTES = ("blur", "expression", "illumination", "invalid", "occlusion", "pose")
_TRUTH = 4 + len(_ATTRIBUTES)
_HIGHEST_GRADE = 2**31 - 1


def recognise(source: Source) -> bool:
    place = first_block(source)
    if place is None or mostly(source, lambda cells: len(cells) == 6):
        return False
    name = name_in(source.lines[place].text)
    return is_image_name(name) or stem(name) == source.stem or mostly(source, lambda cells: len(cells) == _TRUTH)


def read(sources: Sequence[Source], _: Reading) -> Table:
    blocks = Blocks(sources, "A row is x y width height, and then six attributes or a score.")
    rows, numbers = blocks.rows, blocks.rows.grid((4, 5, _TRUTH))
    if numbers.shape[1] != _TRUTH:
        return replace(blocks.boxes(numbers), lists_images=sources[0].folder is None)
    grades = numbers[:, 4:]
    for row in np.flatnonzero(((grades % 1 != 0) | (np.abs(grades) > _HIGHEST_GRADE)).any(axis=1))[:1]:
        rows.refuse(row, "has an attribute that is no small whole number")
    attributes = dict(zip(_ATTRIBUTES, grades.T.astype(int).astype(object), strict=True))
    del attributes["invalid"]
    invalid = grades[:, _ATTRIBUTES.index("invalid")].astype(np.int64)
    for row in np.flatnonzero((invalid != 0) & (invalid != 1))[:1]:
        rows.convert.fail(row, f"invalid, the eighth number, is {invalid[row]}. Write true or false, or 1 or 0.")
    # The benchmark's own truth has a few faces with a negative side, which nothing could find.
    is_broken = (numbers[:, 2:4] < 0).any(axis=1)
    broken = int(np.count_nonzero(is_broken))
    if 2 * broken <= len(rows):
        numbers[:, 2:4] = numbers[:, 2:4].clip(min=0)
    table = blocks.table(
        rows.convert.in_format(numbers[:, :4], "xywh"), ignore=(invalid == 1) | is_broken, attributes=attributes
    )
    return table.noting(f"ignored {counted(broken, 'face')} with a negative side") if broken else table
