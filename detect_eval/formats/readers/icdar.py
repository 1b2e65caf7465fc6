"""ICDAR 2015: gt_img_N.txt with rows of a quad and its text, or res_img_N.txt with a quad and perhaps a score."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Table
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.cells import Line, as_number, is_number
from detect_eval.formats.parsing.rows import Rows, are_numbers, first_rows
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.dota import has_header

_PREFIX = re.compile(r"^(gt|res)_(?=.)", re.IGNORECASE)
_AT_COMMAS = re.compile(r'((?:"?[-+−\d.eE]+"?\s*,\s*){7}"?[-+−\d.eE]+"?)\s*(?:,(.*))?')
_AT_OTHERS = re.compile(r"((?:[^\s;|]+[\s;|]+){7}[^\s;|]+)(?:[\s;|](.*))?")
_UNREADABLE = "###"


def _split(line: Line) -> tuple[list[str], str]:
    """The first eight cells, and all that follows them. The text may hold any separator."""
    if found := _AT_COMMAS.fullmatch(line.text):
        cells = [cell.strip(' \t"') for cell in found[1].split(",")]
    elif found := _AT_OTHERS.fullmatch(line.text):
        cells = found[1].translate(str.maketrans(';|"', "   ")).split()
    else:
        return line.cells[:8], ""
    text = (found[2] or "").strip()
    # A spreadsheet may end the row with separators. After other text, they are part of it.
    if (bare := text.rstrip(",; \t")) == _UNREADABLE or is_number(bare):
        text = bare
    return cells, text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


def recognise(source: Source) -> bool:
    lines = first_rows(source)
    texts = [text for cells, text in map(_split, lines) if are_numbers(cells, 8)]
    if not texts or 2 * len(texts) < len(lines) or has_header(source):
        return False
    has_commas = _AT_COMMAS.fullmatch(lines[0].text) is not None
    if (has_commas and source.stem.lower().startswith("gt_img")) or _UNREADABLE in texts or not any(texts):
        return True
    like_dota = all(re.fullmatch(r".+,\s*[012]" if has_commas else r".+[\s;|][012];?", text) for text in texts)
    # Nine numbers could as well start with a class.
    undecided = all(is_number(text) and not 0 <= as_number(text) <= 1 for text in texts)
    return not like_dota and (_PREFIX.match(source.stem) is not None or (has_commas and not undecided))


def read(sources: Sequence[Source], reading: Reading) -> Table:
    rows = Rows(sources, "A row is x1,y1,...,x4,y4, and then the text, or in results perhaps a score.")
    split = list(map(_split, rows.lines))
    quads = rows.numbers([cells for cells, _ in split], 8).reshape(-1, 4, 2)
    texts = [text for _, text in split]
    last: dict[str, Any]
    if _are_scores(texts, sources[0], reading):
        last = {"score": rows.numbers([[text] for text in texts], 1).ravel()}
    else:
        column = np.array([text or None for text in texts], object)
        last = {"crowd": column == _UNREADABLE, "attributes": {"text": column} if any(texts) else {}}
    names = [str(source.subfolder / _PREFIX.sub("", source.stem)) for source in sources]
    return rows.table_by_file(Shapes.from_polygons(quads), names, **last)


def _are_scores(texts: list[str], source: Source, reading: Reading) -> bool:
    """A text may be a number too."""
    if not texts or source.stem.lower().startswith("gt_") or not all(map(is_number, filter(None, texts))):
        return False
    is_result = source.stem.lower().startswith("res_") or reading.is_truth is False
    return any(texts) and (is_result or any(as_number(text) % 1 > 0 for text in texts))
