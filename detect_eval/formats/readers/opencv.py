"""OpenCV's list of a cascade's samples, info.dat: a line an image, with its path, a count and that many boxes."""

from collections.abc import Sequence
from itertools import dropwhile

from detect_eval.data import ragged
from detect_eval.data.paths import is_image_name
from detect_eval.data.refs import Ref
from detect_eval.data.table import Images, Table
from detect_eval.data.values import as_name
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.cells import Line, as_index
from detect_eval.formats.parsing.rows import Rows
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.parsing.titles import may_be_a_title, names_an_image
from detect_eval.formats.registry import SHEET, SUFFIXES


def _count_place(cells: list[str]) -> int:
    """A path may have spaces, so it runs up to the extension."""
    return 1 + next((place for place, cell in enumerate(cells) if is_image_name(cell)), 0)


def _adds_up(cells: list[str]) -> bool:
    count, *numbers = cells[_count_place(cells) :] or [""]
    return as_index(count) == len(numbers) / 4


def _lines(source: Source) -> list[Line]:
    """Without a title."""

    def is_title(line: Line) -> bool:
        return may_be_a_title(line, source.lines[-1]) and not names_an_image(line)

    return list(dropwhile(is_title, source.lines))


def recognise(source: Source) -> bool:
    if source.suffix in SUFFIXES[SHEET]:
        return False
    rows = [line.cells for line in _lines(source)[:20]]
    fitting = sum(any(map(is_image_name, cells)) and _adds_up(cells) for cells in rows)
    return 2 * fitting >= max(len(rows), 1)


def read(sources: Sequence[Source], _: Reading) -> Table:
    layout = "A line is a path, a count, and for each box x y width height."
    rows = Rows(sources, layout, list(map(_lines, sources)))
    for row in (row for row, cells in enumerate(rows.cells) if not _adds_up(cells)):
        rows.refuse(row, "does not have as many boxes as it counts")
    places = list(map(_count_place, rows.cells))
    refs = tuple(Ref(as_name(" ".join(cells[:place]))) for cells, place in zip(rows.cells, places, strict=True))
    numbers, starts = rows.lists([cells[place + 1 :] for cells, place in zip(rows.cells, places, strict=True)])
    shapes = rows.convert.over(starts // 4).in_format(numbers.reshape(-1, 4), "xywh")
    return Table.of(sources[0].name, Images.without_sizes(refs), ragged.owners(starts // 4), shapes)
