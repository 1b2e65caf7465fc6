"""FDDB: blocks of ellipses, or of a detector's boxes."""

from collections.abc import Sequence

import numpy as np

from detect_eval.data.geometry.ellipses import ellipse_ring
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Table
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.blocks import Blocks, first_block
from detect_eval.formats.parsing.source import Source

_ELLIPSE = 6


def recognise(source: Source) -> bool:
    return first_block(source) is not None


def read(sources: Sequence[Source], _: Reading) -> Table:
    blocks = Blocks(sources, "A row is two radii, an angle, the centre and 1; or x y width height and a score.")
    rows, numbers = blocks.rows, blocks.rows.grid((4, 5, _ELLIPSE))
    if numbers.shape[1] != _ELLIPSE:
        return blocks.boxes(numbers)
    for row in np.flatnonzero((numbers[:, :2] < 0).any(axis=1))[:1]:
        rows.refuse(row, "has a negative radius")
    rings = np.array([ellipse_ring(x, y, major, minor, turn) for major, minor, turn, x, y in numbers[:, :5].tolist()])
    # The truth has a 1 where a detector has its score.
    score = np.full(len(rows), np.nan) if (numbers[:, 5] == 1).all() else numbers[:, 5].copy()
    return blocks.table(Shapes.from_polygons(rings), score=score)
