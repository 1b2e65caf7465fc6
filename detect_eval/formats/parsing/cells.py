"""Cells and numbers as people and spreadsheets write them in text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data.shapes import MOST_NORMALISED
from detect_eval.data.values import Converter

_NUMBER = re.compile(r"[-+−]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?|(?a:nan|inf|infinity))", re.IGNORECASE)
_INDEX = re.compile(r"(?:0|[1-9]\d{0,17})(?:[.,]0*)?|\d(?:[.,]\d+)?e\+?\d\d?", re.IGNORECASE)
# People add comment lines, and paste the fences of a Markdown block.
COMMENT_MARKS = ("#", "//", "```")


class Line(NamedTuple):
    number: int
    text: str
    cells: list[str]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def looks_like_a_row(cells: list[str]) -> bool:
    """Also like a broken one, which must get an error and not be passed over."""
    if len(cells) > 1 and is_number(cells[-1]) and is_number(cells[-2]):
        return True
    return sum(map(is_number, cells)) >= min(max(3, len(cells) / 2), 8)


def as_number(cell: str) -> float:
    """NaN for any other text."""
    return float(with_ascii_marks(cell)) if is_number(cell) else np.nan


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
    small = np.logical_and.reduce([np.abs(column) <= MOST_NORMALISED for column in boxes.T])
    if 2 * np.count_nonzero(small) <= len(boxes) or not (small[:, None] & (boxes != np.floor(boxes))).any():
        return False
    for row in np.flatnonzero(~small)[:1]:
        convert.fail(row, f"the box {boxes[row].tolist()} is too large for the normalised rows around it. Correct it.")
    return True


def with_ascii_marks(number: str) -> str:
    return number.replace(",", ".").replace("−", "-")
