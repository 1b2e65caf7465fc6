"""OpenCV's list of a cascade's samples, info.dat: a line an image, with its path, a count and that many boxes."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from detect_eval.arrays import Bools, Ints
from detect_eval.data import ragged
from detect_eval.data.paths import is_image_name
from detect_eval.data.table import Table
from detect_eval.data.values import as_name
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.cells import Line, as_index
from detect_eval.formats.parsing.lines import Lines
from detect_eval.formats.parsing.rows import Rows, images_called, lines_of
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.parsing.titles import may_be_a_title, names_an_image
from detect_eval.formats.registry import SHEET, SUFFIXES
from detect_eval.kernels.text.cells import WORD


def _count_places(lines: Lines) -> Ints:
    """A path may have spaces, so it runs up to the extension."""
    _, cells = ragged.gather(lines.first, lines.counts)
    words = cells[lines.kinds[cells] >= WORD]
    names = np.append(words[lines.words_in(words).holds(is_image_name)], len(lines.kinds))
    places = names[np.searchsorted(names, lines.first)] - lines.first
    return 1 + np.where(places < lines.counts, places, 0)


def _add_up(lines: Lines, places: Ints) -> Bools:
    counts = lines.cells(places, places + 1).words().objects(as_index)
    return np.asarray(counts == (lines.counts - places - 1) / 4, bool)


def _count_titles(lines: Lines) -> int:
    last = lines[-1:]

    def is_title(line: Line) -> bool:
        return may_be_a_title(line, line if line.number == last[0].number else last[0]) and not names_an_image(line)

    return sum(1 for _ in takewhile(is_title, lines))


def recognise(source: Source) -> bool:
    if source.suffix in SUFFIXES[SHEET] or not source.lines.has_words:
        return False
    start = _count_titles(source.lines)
    are_named = [any(map(is_image_name, line.cells)) for line in source.lines[start : start + 20]]
    if not any(are_named):
        return False
    lines = source.lines.take(slice(start, start + 20))
    return bool(2 * np.count_nonzero(_add_up(lines, _count_places(lines)) & are_named) >= len(lines))


def read(sources: Sequence[Source], _: Reading) -> Table:
    lines, titles = lines_of(sources), np.array([_count_titles(source.lines) for source in sources])
    lines = lines.where(np.arange(len(lines)) >= (lines.file_starts[:-1] + titles)[lines.file])
    rows = Rows(sources, "A line is a path, a count, and for each box x y width height.", lines)
    places = _count_places(lines)
    for row in np.flatnonzero(~_add_up(lines, places))[:1]:
        rows.refuse(row, "does not have as many boxes as it counts")
    images = images_called(list(map(as_name, lines.cells(0, places).tolist())))
    numbers, starts = rows.lists(places + 1)
    shapes = rows.convert.over(starts // 4).in_format(numbers.reshape(-1, 4), "xywh")
    return Table.of(sources[0].name, images, ragged.owners(starts // 4), shapes)
