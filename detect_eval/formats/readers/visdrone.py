"""VisDrone DET: one file an image, with rows of a box, a flag or a score, a class, truncation and occlusion."""

import re
from collections.abc import Sequence
from dataclasses import replace

from detect_eval.data.table import Table
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.bare_numbers import Fit, most, sample_of, widths_of
from detect_eval.formats.parsing.rows import Rows
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.visdrone_columns import columns_of, end_as_visdrone

_WIDTH = 8
_OWN_NAME = re.compile(r"\d{7}_\d{5}_d_\d{7}")


def fit(sources: Sequence[Source]) -> Fit:
    sample = sample_of(sources)
    if not most((widths_of(sample) == _WIDTH) & (sample[:, 2:4].max(axis=1) > 1) & end_as_visdrone(sample[:, 4:8])):
        return Fit.NONE
    return Fit.NAMED if _OWN_NAME.fullmatch(sources[0].stem) else Fit.LIKELY


def recognise(source: Source) -> bool:
    return bool(fit([source]))


def read(sources: Sequence[Source], reading: Reading) -> Table:
    rows = Rows(sources, "A row is left, top, width, height, score, class, truncation, occlusion.")
    numbers = rows.grid((_WIDTH,))
    shapes = rows.convert.in_format(numbers[:, :4], "xywh")
    columns = columns_of(rows, numbers[:, :4], numbers[:, 4:], rows.file, reading)
    return replace(rows.table_by_file(shapes, **columns.given).where(columns.keep), taken_from=None)
