"""Pascal VOC's results: comp4_det_test_CLASS.txt, one file a class, with rows of an image, a score and a shape."""

import re
from collections.abc import Sequence

import numpy as np

from detect_eval.data.paths import STANDARD_INPUT
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Layout, Table
from detect_eval.errors import InputError
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.cells import are_normalised
from detect_eval.formats.parsing.rows import Rows, mentioned_images
from detect_eval.formats.parsing.source import Source

_PREFIX = re.compile(r"^(?:comp\d.*?_det_[^_]+|det_(?:train)?val|det_train|det_test)_(?=.)", re.IGNORECASE)


def recognise(source: Source) -> bool:
    return _PREFIX.match(source.stem) is not None


def read(sources: Sequence[Source], _: Reading) -> Table:
    return read_by_class(sources, _PREFIX, 4, "A row is an image, a score, and xmin ymin xmax ymax.")


def read_by_class(sources: Sequence[Source], prefix: re.Pattern[str], coordinates: int, layout: str) -> Table:
    """The class is the file's stem, after the prefix. Four coordinates are a box's corners, and eight a quad."""
    if sources[0].name == STANDARD_INPUT:
        raise InputError("Standard input has no name, and these results tell their class by the file's. Give the file.")
    rows, width = Rows(sources, layout), 1 + coordinates
    places = (rows.lines.counts - width).clip(min=1)
    numbers = rows.numbers(places, width)
    # A name may have spaces, but a score must not pass for the end of one.
    before = rows.lines.values_at(places - 1)
    for row in np.flatnonzero((places > 1) & (before > np.floor(before)))[:1]:
        rows.refuse(row, "has a number too many")
    images, image = mentioned_images(rows.lines.first_words(places), rows.convert)
    classes, label = rows.convert.labels([prefix.sub("", source.stem, count=1) for source in sources], "the class")
    if coordinates == 4:
        shapes = rows.convert.in_format(numbers[:, 1:], "xyxy")
    else:
        shapes = Shapes.from_polygons(numbers[:, 1:].reshape(-1, 4, 2))
    return Table.of(
        sources[0].name,
        images,
        image,
        shapes,
        classes=classes,
        label=label[rows.file],
        score=np.ascontiguousarray(numbers[:, 0]),
        lists_images=False,
        holds_whole_images=False,
        normalised=are_normalised(numbers[:, 1:], rows.convert),
        layout=Layout(("one file a class",)),
    )
