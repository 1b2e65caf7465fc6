"""Numbers as people and spreadsheets write them in text."""

import re
from collections.abc import Sequence

from detect_eval.arrays import Floats
from detect_eval.data.values import Converter
from detect_eval.errors import quote

_NUMBER = re.compile(r"[-+−]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_THOUSANDS, _HUNDREDS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+"), re.compile(r"-?\d{2,3}")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _may_have_thousands(cells: Sequence[str]) -> bool:
    """As in 950 and 1,200."""
    return all(_THOUSANDS.fullmatch(cell) for cell in cells if "," in cell) and any(map(_HUNDREDS.fullmatch, cells))


def read_numbers(cells: Sequence[str], field: str, convert: Converter) -> Floats:
    """A comma is a decimal one, unless the other cells speak against that."""
    joined = "".join(cells)
    if "," in joined and ("." in joined or _may_have_thousands(cells)):
        row = next(row for row, cell in enumerate(cells) if "," in cell)
        convert.fail(
            row, f"{field} has {quote(cells[row])}, whose comma could set off thousands. Write it without one."
        )
    if "," in joined or "−" in joined:
        cells = [cell.replace(",", ".").replace("−", "-") if is_number(cell) else cell for cell in cells]
    return convert.finite(cells, field)
