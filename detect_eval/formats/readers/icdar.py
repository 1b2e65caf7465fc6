"""ICDAR: gt_img_N.txt with rows of a shape and its text, or res_img_N.txt with a shape and perhaps a score.

The shape is a box in 2013, and a quad from 2015. MLT has a script before the text.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints, Objects
from detect_eval.data.refs import objects_of
from detect_eval.data.table import Layout, Table
from detect_eval.errors import quote
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.bare_numbers import Fit, are_like_quads, most, sample_of, widths_of
from detect_eval.formats.parsing.cell_numbers import numbers_in
from detect_eval.formats.parsing.cells import Line, as_number, is_number, looks_like_a_row
from detect_eval.formats.parsing.lines import Lines
from detect_eval.formats.parsing.rows import Rows, are_numbers
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.parsing.words import Cells
from detect_eval.formats.readers.dota import has_header
from detect_eval.kernels.text.cells import POINTED

_LAYOUT = "A row is x1,y1,...,x4,y4 or left,top,right,bottom, and then the text, or in results perhaps a score."
_PREFIX, _OWN_NAME = re.compile(r"^(gt|res)_(?=.)", re.IGNORECASE), re.compile(r"(gt|res)_img", re.IGNORECASE)
_QUAD, _BOX = 8, 4
_AT_COMMAS, _AT_OTHERS = (
    {count: re.compile(pattern.replace("N", str(count - 1))) for count in (_QUAD, _BOX)}
    for pattern in (
        r'((?:"?[-+−\d.eE]+"?\s*,\s*){N}"?[-+−\d.eE]+"?)\s*(?:,(.*))?',
        r"((?:[^\s;|]+[\s;|]+){N}[^\s;|]+)(?:[\s;|](.*))?",
    )
)
_SCRIPTS = "arabic|bangla|chinese|hindi|japanese|korean|latin|mixed|none|symbols"
_SCRIPT_FIRST = re.compile(rf'"?({_SCRIPTS})"?\s*[,;|\t](.*)', re.IGNORECASE)
_SCORE_FIRST = re.compile(r"(0?\.\d+|[01](?:\.0*)?|\d(?:\.\d+)?e[-+]\d+)\s*[,;|\t](.*)", re.IGNORECASE)
# Other sets have a column of their own before the text too.
_UNREADABLE = re.compile(r'(?:\w+\s*,\s*)?"?###"?')
_QUOTED = re.compile(r'"(.*)"[,; \t]*')
_BOX_AND_TEXT = re.compile(r'(?:[-+\d.]+[,;\s]+){4}"(?:[^"\\]|\\.)*"')
_DOTA_ENDING = r"(?:[012](?:\.0+)?|0?\.\d+)"


class _Row(NamedTuple):
    cells: list[str]  # of its shape
    text: str
    is_quoted: bool = False
    has_commas: bool = False


def _split(line: Line) -> _Row:
    """The text may hold any separator. A row that is broken keeps its cells."""
    for count in (_BOX,) if _BOX_AND_TEXT.fullmatch(line.text) else (_QUAD, _BOX):
        found = _AT_COMMAS[count].fullmatch(line.text)
        has_commas = found is not None
        if found:
            cells = [cell.strip(' \t"') for cell in found[1].split(",")]
        elif found := _AT_OTHERS[count].fullmatch(line.text):
            cells = found[1].translate(str.maketrans(';|"', "   ")).split()
        if found and are_numbers(cells, count):
            rest = (found[2] or "").strip()
            row = _Row(cells, _plain(rest), _QUOTED.fullmatch(rest) is not None, has_commas)
            # More numbers after four are the rest of a broken quad.
            if count == _QUAD or row.is_quoted or _SCORE_FIRST.match(rest) or sum(map(is_number, line.cells[4:])) < 2:
                return row
    return _Row(line.cells[:_QUAD], "")


def _plain(text: str) -> str:
    text = text.strip()
    if quoted := _QUOTED.fullmatch(text):
        return re.sub(r'\\(["\\])', r"\1", quoted[1])
    # A spreadsheet may end the row with separators. After other text, they are part of it.
    bare = text.rstrip(",; \t")
    return bare if bare.endswith("###") or is_number(bare) else text


def fit(sources: Sequence[Source]) -> Fit:
    """For rows of bare numbers."""
    if _OWN_NAME.match(sources[0].stem):
        return Fit.NAMED
    sample = sample_of(sources)
    are_alike = _are_likely_quads(sample[:, :_QUAD]) & (widths_of(sample) <= _QUAD + 1)
    return Fit.LIKELY if len(sample) and are_alike.mean() >= 0.9 else Fit.POSSIBLE


def _are_likely_quads(numbers: Floats) -> Bools:
    """Other formats fill their last columns with -1."""
    return np.asarray(are_like_quads(numbers) & (numbers[:, 6:] != -1).any(axis=1))


def recognise(source: Source) -> bool:
    lines = [line for line in source.lines[:25] if looks_like_a_row(line.cells) or are_numbers(line.cells[:4], 4)]
    rows, is_prefixed = list(map(_split, lines)), _PREFIX.match(source.stem) is not None
    quads = [row for row in rows if are_numbers(row.cells, _QUAD)]
    boxes = [row for row in rows if are_numbers(row.cells, _BOX) and _is_own_box(row, source)]
    if not rows or 2 * (len(quads) + len(boxes)) < len(rows) or has_header(source):
        return False
    texts, has_commas = [row.text for row in quads], bool(quads) and quads[0].has_commas
    is_named = has_commas and source.stem.lower().startswith("gt_img")
    if boxes or is_named or _have_marks(texts, np.arange(len(texts))) or not any(texts):
        return True
    ending = rf".+,\s*{_DOTA_ENDING}" if has_commas else r".+[\s;|][012];?"
    like_dota = all(re.fullmatch(ending, text) for text in texts)
    # Nine numbers could as well start with a class.
    undecided = all(is_number(text) and not 0 <= as_number(text) <= 1 for text in texts)
    return not like_dota and (is_prefixed or (has_commas and not undecided))


def _is_own_box(row: _Row, source: Source) -> bool:
    """Five numbers could as well be plain text, which starts with a class."""
    if row.is_quoted and not is_number(row.text):
        return True
    if not is_number(row.text) or row.is_quoted:
        return _PREFIX.match(source.stem) is not None
    return source.stem.lower().startswith("res_") and 0 <= as_number(row.text) <= 1


def _have_marks(texts: Sequence[str], codes: Ints) -> bool:
    """``codes`` are each row's place among the texts."""
    return any(map(_UNREADABLE.fullmatch, texts)) or _have_scripts(texts, codes)


def _have_scripts(texts: Sequence[str], codes: Ints) -> bool:
    has_script = np.array([_SCRIPT_FIRST.match(text) is not None for text in texts], bool)
    return bool(2 * np.count_nonzero(has_script[codes]) > len(codes))


class _Split(NamedTuple):
    """Rows that differ only in the digits of their first cells are split as one."""

    rows: list[_Row]
    codes: Ints  # each line's place among them
    is_masked: bool

    def holds(self, values: Iterable[object]) -> Bools:
        """For each line, from a value for each of these rows."""
        return np.fromiter(map(bool, values), bool, len(self.rows))[self.codes]

    def column(self, values: Iterable[object]) -> Objects:
        return objects_of(list(values))[self.codes]


def _split_masked(lines: Lines, masked: Ints, *, with_scores: bool) -> _Split | None:
    """None unless the masked cells turn out to be just the shape of each row, and perhaps its score."""
    words = lines.texts(masked + with_scores).words()
    firsts = np.unique(words.codes, return_index=True)[1]
    cells = lines.take(firsts).cells(0, lines.counts[firsts]).tolist()
    rows = [_split(Line(0, text, own.split(" "))) for text, own in zip(words.distinct, cells, strict=True)]
    if not masked.any():
        return _Split(rows, words.codes, is_masked=False)
    if any("," in "".join(row.cells) or (with_scores and (row.is_quoted or not is_number(row.text))) for row in rows):
        return None
    is_sound = (np.array([len(row.cells) for row in rows])[words.codes] == masked).all()
    return _Split(rows, words.codes, is_masked=True) if is_sound else None


def _numbers_in(rows: Rows, split: _Split, cells: Sequence[Sequence[str]], width: int) -> Floats:
    """From so many cells of each distinct row, which must not be masked."""
    for row in np.flatnonzero(split.holds(len(own) != width for own in cells))[:1]:
        rows.refuse(row, "is too short")
    convert = rows.convert.within(lambda cell: int((split.codes == cell // width).argmax()))
    at_semicolons = any(";" in line.text for line in rows.lines[:1])
    numbers = numbers_in(Cells.of(chain.from_iterable(cells)), "the row", convert, at_semicolons=at_semicolons)
    return numbers.reshape(-1, width)[split.codes]


def read(sources: Sequence[Source], reading: Reading) -> Table:
    rows = Rows(sources, _LAYOUT)
    lines, stem = rows.lines, sources[0].stem.lower()
    are_plain = [lines.kinds_at(place) <= POINTED for place in range(_QUAD + 1)]
    masked = _BOX * np.all(are_plain[:_BOX], axis=0) + _BOX * np.all(are_plain[:_QUAD], axis=0)
    # Scores are mostly all different, so they are masked too where nothing else can follow the shape.
    last = np.where((lines.counts == masked + 1) & (lines.kinds_at(masked) <= POINTED), lines.values_at(masked), np.nan)
    with_scores = bool(not stem.startswith("gt_") and not np.isnan(last).any() and (last % 1).any())
    split = _split_masked(lines, masked, with_scores=with_scores) if masked.all() else None
    split = split or _split_masked(lines, masked * 0, with_scores=False)
    assert split is not None
    are_boxes = _are_boxes(split.rows)
    is_box, texts = split.holds(are_boxes), [row.text for row in split.rows]
    if split.is_masked:
        for row in np.flatnonzero((masked == _BOX) & ~is_box)[:1]:
            rows.refuse(row, "is too short")
        numbers = lines.padded(_QUAD)
        numbers[is_box, _BOX:] = numbers[is_box, :_BOX]
    else:
        cells = [row.cells * 2 if has_box else row.cells for row, has_box in zip(split.rows, are_boxes, strict=True)]
        numbers = _numbers_in(rows, split, cells, _QUAD)
    names = [str(source.subfolder / _PREFIX.sub("", source.stem)) for source in sources]
    counts = np.where(is_box, _BOX, _QUAD)
    shapes = rows.shapes(numbers[np.arange(_QUAD) < counts[:, None]], counts, "xyxy")
    columns = {"score": last} if with_scores and split.is_masked else _last_columns(rows, split, reading)
    table = rows.table_by_file(shapes, names, **columns)
    if (
        reading.format
        or not rows
        or any(_PREFIX.match(source.stem) for source in sources)
        or _have_marks(texts, split.codes)
    ):
        return table

    first = sources[rows.file[0]].name
    is_cornered = np.abs(numbers[:, 6:]).max() <= 0.1 * np.abs(numbers).max()
    if is_cornered and not is_box.any() and not most(_are_likely_quads(numbers)):
        return table.doubting(
            f"{first}: rows such as {quote(rows.lines[0].text)} were read as icdar, but their first eight numbers make "
            f"no likely quad. Name their format with {reading.option('format')}, such as icdar, mot or visdrone."
        )
    as_dota, as_icdar = reading.option("format", "dota"), reading.option("format", "icdar")
    cure = "add a header and save the files as CSV" if is_box.any() else f"give {as_dota}"
    doubt = f"{first} was read as icdar, whose rows end in a text. If that is the class, {cure}; if not, {as_icdar}."
    return replace(table, layout=replace(table.layout, if_classes=doubt)) if "text" in table.attributes else table


def _are_boxes(split: Sequence[_Row]) -> Bools:
    """Among quads, four numbers could be one that was cut short. Datumaro mixes the two, with spaces in a box."""
    quads = [row for row in split if len(row.cells) == _QUAD]
    at_commas = bool(quads) and quads[0].has_commas
    marked = (not quads or row.is_quoted or (at_commas and not (row.has_commas or row.text)) for row in split)
    return np.array([len(row.cells) == _BOX and is_marked for row, is_marked in zip(split, marked, strict=True)], bool)


def _last_columns(rows: Rows, split: _Split, reading: Reading) -> dict[str, Any]:
    """A text may be a number too."""
    texts, stem = [row.text for row in split.rows], rows.sources[0].stem.lower()
    is_result = stem.startswith("res_") or (reading.is_truth is False and not stem.startswith("gt_"))
    if any(texts) and not stem.startswith("gt_") and all(map(is_number, filter(None, texts))):
        is_text = any(row.is_quoted and len(row.cells) == _BOX for row in split.rows)
        if (is_result and not is_text) or any(as_number(text) % 1 > 0 for text in texts):
            return {"score": _numbers_in(rows, split, [[text] for text in texts], 1).ravel()}

    columns: dict[str, Any] = {"attributes": {}}
    scored = list(filter(None, map(_SCORE_FIRST.match, texts)))
    if is_result and len(scored) == len(texts) and any("." in found[1] for found in scored):
        columns["score"] = _numbers_in(rows, split, [[found[1]] for found in scored], 1).ravel()
        columns["layout"], texts = Layout(("score before the text",)), [_plain(found[2]) for found in scored]
    if _have_scripts(texts, split.codes):
        parted = [found.groups() if (found := _SCRIPT_FIRST.match(text)) else (None, text) for text in texts]
        columns["attributes"]["script"] = split.column(script for script, _ in parted)
        columns["layout"], texts = Layout(("script before the text",)), [_plain(text) for _, text in parted]
    if any(texts):
        columns["attributes"]["text"] = split.column(text or None for text in texts)
    return columns | {"crowd": split.holds(map(_UNREADABLE.fullmatch, texts))}
