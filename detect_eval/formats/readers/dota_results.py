"""DOTA's results: Task1_CLASS.txt with quads, or Task2_CLASS.txt with boxes."""

import re
from collections.abc import Sequence

from detect_eval.data.table import Table
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.cells import is_number
from detect_eval.formats.parsing.rows import mostly, numbers_at_the_end
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.voc_results import read_by_class

_PREFIX = re.compile(r"^task[12]_(?=.)", re.IGNORECASE)


def recognise(source: Source) -> bool:
    is_named = _PREFIX.match(source.stem) is not None
    return is_named or mostly(source, lambda cells: not is_number(cells[0]) and numbers_at_the_end(cells) == 9)


def read(sources: Sequence[Source], _: Reading) -> Table:
    coordinates = 4 if sources[0].stem.lower().startswith("task2_") else 8
    return read_by_class(sources, _PREFIX, coordinates, f"A row is an image, a score, and {coordinates} coordinates.")
