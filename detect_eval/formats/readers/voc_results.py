"""Pascal VOC's results: comp4_det_test_CLASS.txt."""

import re
from collections.abc import Sequence

from detect_eval.data.table import Table
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.by_class import read_by_class
from detect_eval.formats.parsing.source import Source

_PREFIX = re.compile(r"^(?:comp\d.*?_det_[^_]+|det_(?:train)?val|det_train|det_test)_(?=.)", re.IGNORECASE)


def recognise(source: Source) -> bool:
    return _PREFIX.match(source.stem) is not None


def read(sources: Sequence[Source], _: Reading) -> Table:
    return read_by_class(sources, _PREFIX, 4, "A row is an image, a score, and xmin ymin xmax ymax.")
