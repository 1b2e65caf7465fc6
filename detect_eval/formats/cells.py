"""Numbers as people and spreadsheets write them in text."""

import re
from collections.abc import Sequence

from detect_eval.arrays import Floats
from detect_eval.data.values import Converter
from detect_eval.errors import quote

_NUMBER = re.compile(r"[-+−]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def read_numbers(cells: Sequence[str], field: str, convert: Converter) -> Floats:
    """A comma is a decimal one, unless other cells have points: then it could as well set off thousands."""
    joined = "".join(cells)
    if "," in joined and "." in joined:
        row = next(row for row, cell in enumerate(cells) if "," in cell)
        convert.fail(row, f"{field} has {quote(cells[row])}, where other numbers have a decimal point. Use one style.")
    if "," in joined or "−" in joined:
        cells = [cell.replace(",", ".").replace("−", "-") if is_number(cell) else cell for cell in cells]
    return convert.finite(cells, field)
