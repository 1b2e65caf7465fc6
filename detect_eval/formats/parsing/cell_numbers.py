"""The numbers of many cells. The kernels read the usual ones, and Python each distinct text of the rest."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal

import numpy as np

from detect_eval.arrays import Bytes, Floats, Ints
from detect_eval.data.shapes import LARGEST_COORDINATE
from detect_eval.data.values import Converter
from detect_eval.errors import quote
from detect_eval.formats.parsing.cells import as_number, is_number, with_ascii_marks
from detect_eval.formats.parsing.words import Cells, Words
from detect_eval.kernels.text.cells import DIGITS, INDEX, POINTED, UNPOINTED, UNREAD, UNUSABLE, WITH_COMMA, WORD

_THOUSANDS, _HUNDREDS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+"), re.compile(r"-?\d{2,3}")
_PERCENT_SIGNS = "%\uff05"
_TELLING_COMMAS = 100

WordsIn = Callable[[Ints], Words]  # the texts of the cells at some places


def settle(values: Floats, kinds: Bytes, words_in: WordsIn) -> None:
    """Fills in the cells that the kernel left unread."""
    if len(cells := np.flatnonzero(kinds == UNREAD)):
        words = words_in(cells)
        numbers = list(map(as_number, words.distinct))
        values[cells] = np.array(numbers)[words.codes]
        kinds[cells] = np.array(list(map(_kind_of, words.distinct, numbers)), np.uint8)[words.codes]


def _kind_of(cell: str, number: float) -> int:
    if not abs(number) <= LARGEST_COORDINATE:
        return UNUSABLE if is_number(cell) else WORD
    return WITH_COMMA if "," in cell else POINTED if "." in cell else DIGITS if cell.isdecimal() else UNPOINTED


def numbers_in(cells: Cells, field: str, convert: Converter, *, at_semicolons: bool, percent: bool = False) -> Floats:
    def words_in(places: Ints) -> Words:
        return cells.take(places).words()

    values, kinds = cells.values_and_kinds()
    settle(values, kinds, words_in)
    return checked(values, kinds, words_in, field, convert, at_semicolons=at_semicolons, percent=percent)


def checked(
    values: Floats,
    kinds: Bytes,
    words_in: WordsIn,
    field: str,
    convert: Converter,
    *,
    at_semicolons: bool,
    percent: bool = False,
) -> Floats:
    """Finite numbers, or an error. ``percent`` lets 80% stand for 0.8, which is right for scores and not for pixels."""
    highest = kinds.max(initial=INDEX)
    if highest < WITH_COMMA:
        return values
    if highest == WITH_COMMA and not (kinds == POINTED).any():
        some = words_in(np.flatnonzero(kinds == WITH_COMMA)[:_TELLING_COMMAS])
        if at_semicolons or not all(map(_THOUSANDS.fullmatch, some.distinct)):
            return values
    words, read = words_in(np.arange(len(kinds))), _read_scores if percent else _read_numbers
    return read(words.distinct, field, words.by_text(convert), at_semicolons=at_semicolons)[words.codes]


def _may_have_thousands(cells: Sequence[str]) -> bool:
    """As in 950 and 1,200."""
    return all(_THOUSANDS.fullmatch(cell) for cell in cells if "," in cell) and any(map(_HUNDREDS.fullmatch, cells))


def _read_numbers(cells: Sequence[str], field: str, convert: Converter, *, at_semicolons: bool) -> Floats:
    """A comma is a decimal one, unless the other cells speak against that. Semicolons between them speak for it."""
    joined = "".join(cells)
    if "," in joined and ("." in joined or (not at_semicolons and _may_have_thousands(cells))):
        row = next(row for row, cell in enumerate(cells) if "," in cell)
        convert.fail(
            row, f"{field} has {quote(cells[row])}, whose comma could set off thousands. Write it without one."
        )
    if "," in joined or "−" in joined:
        cells = [with_ascii_marks(cell) if is_number(cell) else cell for cell in cells]
    return convert.finite(cells, field)


def has_percent_sign(text: str) -> bool:
    return any(sign in text for sign in _PERCENT_SIGNS)


def _read_scores(cells: Sequence[str], field: str, convert: Converter, *, at_semicolons: bool) -> Floats:
    """The same, where 80% is 0.8, as in a spreadsheet."""
    if not has_percent_sign("".join(cells)):
        return _read_numbers(cells, field, convert, at_semicolons=at_semicolons)
    bare = [number if is_number(number := cell.strip(_PERCENT_SIGNS).strip()) else cell for cell in cells]
    numbers = _read_numbers(bare, field, convert, at_semicolons=at_semicolons)
    is_percent = np.fromiter(map(has_percent_sign, cells), bool, len(cells))
    for row in np.flatnonzero(~is_percent & (np.abs(numbers) > 1))[:1]:
        convert.fail(row, f"{field} has {quote(cells[row])} among percentages. Write all with a % sign, or none.")
    # Dividing a float by 100 can leave 5.6% just under a threshold of 0.056.
    distinct, places = np.unique(numbers[is_percent], return_inverse=True)
    numbers[is_percent] = np.array([float(Decimal(repr(number)).scaleb(-2)) for number in distinct.tolist()])[places]
    return numbers
