"""The texts that objects bear and predictions read, and records that have a text and no shape."""

import re
import zlib
from collections.abc import Sequence

import numpy as np

from detect_eval.arrays import Bools, Objects
from detect_eval.data import ragged
from detect_eval.data.refs import coded, objects_of
from detect_eval.data.shapes import Shapes
from detect_eval.data.symbologies import RETAIL, as_ean13, has_its_check_digit, symbology_of
from detect_eval.data.table import Table
from detect_eval.data.values import as_texts, letters_of
from detect_eval.errors import examples, quote

TEXT = "text"

_PROBED_VALUES = 100
_NUMBER = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?")
_NUMBERS = re.compile(r"[-0-9.,; ]+")
# As a spreadsheet writes a long number, and pandas one in a column with gaps.
_AS_A_NUMBER = re.compile(r"[0-9][.,][0-9]{1,10}E\+[12][0-9]|[0-9]{8,}\.0")
_MOST_EXACT = 2**53
_TRIMMING = ("csv", "cvat")  # these formats lose the white space around a text


def text_key(table: Table) -> str | None:
    """The attribute that holds its texts, in any letter case."""
    return (
        TEXT if TEXT in table.attributes else next((key for key in table.attributes if letters_of(key) == TEXT), None)
    )


def texts_of(table: Table) -> Objects:
    """Empty where a record has none."""
    key = text_key(table)
    return as_texts(None if key is None else table.attributes[key], len(table))


def has_texts(table: Table) -> bool:
    return text_key(table) is not None and any(texts_of(table))


def comparable(sides: Sequence[Table], texts: Sequence[Objects]) -> list[Objects]:
    """The texts of paired tables, with one form for a retail code that an image has in several.

    Digits are a retail code where a class says so, or where none says otherwise and their check digit fits.
    """
    if any(side.format in _TRIMMING for side in sides):
        texts = [objects_of(list(map(str.strip, own))) for own in texts]
    distinct, codes = coded(np.concatenate(texts).tolist())
    longest = objects_of(list(map(as_ean13, distinct)))
    is_short = longest != objects_of(distinct)
    if not is_short.any():
        return list(texts)
    forms, form = coded(longest.tolist())
    image = np.concatenate([side.image for side in sides])
    is_retail, is_other = map(np.concatenate, zip(*map(are_retail, sides), strict=True))
    groups, group = np.unique(image * len(forms) + form[codes], return_inverse=True)

    def any_of(marked: Bools) -> Bools:
        return ragged.holding(group[marked], len(groups))

    first = np.zeros(len(groups), np.int64)
    first[group] = codes
    varied = np.flatnonzero(any_of(codes != first[group]) & ~any_of(is_other))
    is_one = np.zeros(len(groups), bool)
    is_one[varied] = any_of(is_retail)[varied] | np.array(list(map(has_its_check_digit, longest[first[varied]])), bool)
    return np.split(np.where(is_one[group], longest[codes], np.concatenate(texts)), [len(texts[0])])


def are_retail(table: Table) -> tuple[Bools, Bools]:
    """The records of a retail symbology, and those of another."""
    names, label = table.own_classes
    # NO_CLASS is -1, which picks the None at the end.
    kinds = [*map(symbology_of, names), None]
    is_retail = np.array([kind in RETAIL for kind in kinds])
    return is_retail[label], (np.array(list(map(bool, kinds))) & ~is_retail)[label]


def stand_ins(texts: Objects) -> Shapes:
    """A square for each text, in a place of its own, so that the search for pairs finds the equal ones alone."""
    distinct, codes = coded(texts.tolist())
    places = [2.0 * zlib.crc32(as_ean13(text.strip()).encode(errors="surrogatepass")) for text in distinct]
    return Shapes.from_boxes(np.array(places)[codes, None] * [1, 0, 1, 0] + [2, 0, 3, 1])


def doubted_texts(table: Table) -> list[str]:
    """A shape under an unknown name would go unused, and a long number that a spreadsheet has rounded is lost."""
    key = text_key(table)
    if key is None:
        return []
    doubts = []
    if not table.shapes.has_any.any():
        numbers = {name: _numbers_in(table.attributes[name]) for name in table.attributes if name != key}
        if sum(numbers.values()) >= 4:
            doubts.append(
                f"{table.source} has texts and no shape that is known, so it would be matched by text alone, but it "
                f"has numbers under {examples(filter(numbers.get, numbers), most=8)}. If they are shapes, call them "
                "xyxy, xywh or points, or in CSV xmin, ymin, xmax and ymax."
            )
    if table.format == "csv":
        values = table.attributes[key].tolist()
        if (row := next((row for row, value in enumerate(values) if _is_spoilt(value)), None)) is not None:
            doubts.append(
                f"{table.locate(row)}: the text {quote(values[row])} was taken for a number by a spreadsheet or by "
                "pandas, and has changed. Import the column as text (in pandas, dtype=str), and save it again."
            )
    return doubts


def _is_spoilt(value: object) -> bool:
    return (
        bool(_AS_A_NUMBER.fullmatch(value))
        if isinstance(value, str)
        else isinstance(value, float) and value >= _MOST_EXACT
    )


def _numbers_in(column: Objects) -> int:
    """One for a column of numbers, and for one of lists as many as the shortest has."""
    values = column[:_PROBED_VALUES]
    texts = list(filter(None, as_texts(values, len(values))))
    if all(map(_NUMBER.fullmatch, texts)):
        return int(bool(texts))
    are_lists = all(re.search(r"[\[({]", text) or _NUMBERS.fullmatch(text) for text in texts)
    return min(len(_NUMBER.findall(text.replace(",", " "))) for text in texts) * are_lists
