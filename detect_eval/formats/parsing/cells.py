"""Cells and numbers as people and spreadsheets write them in text."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data.shapes import MOST_NORMALISED
from detect_eval.data.values import Converter
from detect_eval.errors import quote

_NUMBER = re.compile(r"[-+−]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_THOUSANDS, _HUNDREDS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+"), re.compile(r"-?\d{2,3}")
_INDEX = re.compile(r"(?:0|[1-9]\d{0,17})(?:[.,]0*)?|\d(?:[.,]\d+)?e\+?\d\d?", re.IGNORECASE)
_PERCENT_SIGNS = "%\uff05"
_TELLING_LINES = 200
_SEPARATORS = str.maketrans(";|", "  ", '"')


class Line(NamedTuple):
    number: int
    text: str
    cells: list[str]


def split_lines(lines: Sequence[tuple[int, str]]) -> list[Line]:
    """At spaces, tabs, semicolons, bars or commas. Where the rows come apart without them, commas are decimal ones."""

    def cells(text: str, *, at_commas: bool) -> list[str]:
        return (text.replace(",", " ") if at_commas else f"{text} ".replace(", ", " ")).translate(_SEPARATORS).split()

    def comes_apart(text: str) -> bool:
        found = cells(text, at_commas=False)
        return sum(map(is_number, found)) >= 4 and found[0].count(",") < 4

    at_commas = not any(comes_apart(text) for _, text in lines[:_TELLING_LINES])
    return [Line(number, text, found) for number, text in lines if (found := cells(text, at_commas=at_commas))]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def looks_like_a_row(cells: list[str]) -> bool:
    """Also like a broken one, which must get an error and not be passed over."""
    if len(cells) > 1 and is_number(cells[-1]) and is_number(cells[-2]):
        return True
    return sum(map(is_number, cells)) >= min(max(3, len(cells) / 2), 8)


def as_number(cell: str) -> float:
    """NaN for any other text. This is for recognising a file; ``read_numbers`` reads it."""
    return float(_plain(cell)) if is_number(cell) else np.nan


def as_index(cell: str) -> int | None:
    """A whole number from 0, however a program printed it. One with leading zeros is a name."""
    if not _INDEX.fullmatch(cell):
        return None
    number = int(cell) if cell.isdigit() else as_number(cell)
    return int(number) if number % 1 == 0 else None


def as_labels(texts: Sequence[str]) -> Sequence[int | str | None]:
    """Ids if all are whole numbers, and otherwise names."""
    ids = {text: as_index(text) for text in set(texts) if text}
    return texts if None in ids.values() else list(map(ids.get, texts))


def are_normalised(boxes: Floats, convert: Converter) -> bool:
    """Whether the rows of coordinates are shares of the image's size."""
    small = np.abs(boxes).max(axis=1) <= MOST_NORMALISED
    if 2 * np.count_nonzero(small) <= len(boxes) or not (boxes[small] % 1).any():
        return False
    for row in np.flatnonzero(~small)[:1]:
        convert.fail(row, f"the box {boxes[row].tolist()} is too large for the normalised rows around it. Correct it.")
    return True


def _plain(number: str) -> str:
    return number.replace(",", ".").replace("−", "-")


def _may_have_thousands(cells: Sequence[str]) -> bool:
    """As in 950 and 1,200."""
    return all(_THOUSANDS.fullmatch(cell) for cell in cells if "," in cell) and any(map(_HUNDREDS.fullmatch, cells))


def read_numbers(cells: Sequence[str], field: str, convert: Converter, *, at_semicolons: bool = False) -> Floats:
    """A comma is a decimal one, unless the other cells speak against that. Semicolons between them speak for it."""
    joined = "".join(cells)
    if "," in joined and ("." in joined or (not at_semicolons and _may_have_thousands(cells))):
        row = next(row for row, cell in enumerate(cells) if "," in cell)
        convert.fail(
            row, f"{field} has {quote(cells[row])}, whose comma could set off thousands. Write it without one."
        )
    if "," in joined or "−" in joined:
        cells = [_plain(cell) if is_number(cell) else cell for cell in cells]
    return convert.finite(cells, field)


def has_percent_sign(text: str) -> bool:
    return any(sign in text for sign in _PERCENT_SIGNS)


def read_scores(cells: Sequence[str], field: str, convert: Converter, *, at_semicolons: bool = False) -> Floats:
    """The same, where 80% is 0.8, as in a spreadsheet."""
    if not has_percent_sign("".join(cells)):
        return read_numbers(cells, field, convert, at_semicolons=at_semicolons)
    bare = [number if is_number(number := cell.strip(_PERCENT_SIGNS).strip()) else cell for cell in cells]
    numbers = read_numbers(bare, field, convert, at_semicolons=at_semicolons)
    is_percent = np.fromiter(map(has_percent_sign, cells), bool, len(cells))
    for row in np.flatnonzero(~is_percent & (np.abs(numbers) > 1))[:1]:
        convert.fail(row, f"{field} has {quote(cells[row])} among percentages. Write all with a % sign, or none.")
    # Dividing a float by 100 can leave 5.6% just under a threshold of 0.056.
    distinct, places = np.unique(numbers[is_percent], return_inverse=True)
    numbers[is_percent] = np.array([float(Decimal(repr(number)).scaleb(-2)) for number in distinct.tolist()])[places]
    return numbers
