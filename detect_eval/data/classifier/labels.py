"""A classifier's labels as people write them: numbers, true and false in many spellings, or words."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data.refs import coded
from detect_eval.data.values import Converter, as_flag, as_name, folded, letters_of
from detect_eval.errors import examples, quote
from detect_eval.frozen import frozen

NO, YES = "0", "1"

# These mean no and yes only in their own company: "n" and "t" may well be two letters of an alphabet.
_PAIRS = (("-1", "1"), ("n", "y"), ("f", "t"), ("negative", "positive"), ("neg", "pos"))
_GAPS = {"na", "n/a", "#n/a", "null", "none", "?", "-"}
_WHOLE = re.compile(r"\+?(-?(?:0|[1-9]\d*))(?:[.,]0*)?")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_EXPONENT = re.compile(r"[-+]?\d(?:\.\d+)?e\+\d\d", re.IGNORECASE)


def spelling(value: object) -> str:
    """A label as text, in which 1, 1.0 and "1" are alike. Empty if there is no label."""
    if hasattr(value, "item"):  # a number of NumPy's, or a tensor of one
        value = value.item()
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    text = "" if value is None else as_name(str(value).strip()).replace("−", "-")
    if text.lower() in ("nan", "<na>"):
        return ""
    whole = _WHOLE.fullmatch(str(float(text)) if _EXPONENT.fullmatch(text) else text)
    return whole[1] if whole else text


@frozen
class LabelColumn:
    spellings: list[str]
    places: Ints  # each example's, among the spellings
    is_text: bool
    field: str
    convert: Converter

    @staticmethod
    def of(values: Any, field: str, convert: Converter) -> "LabelColumn":
        """From a list, or an array of one dimension."""
        is_typed = isinstance(values, np.ndarray) and values.dtype != object
        distinct, places = np.unique(values, return_inverse=True) if is_typed else coded(values)
        column = LabelColumn(list(map(spelling, distinct)), places, isinstance(distinct[0], str), field, convert)
        others = [text for text in column.spellings if text and text.lower() not in _GAPS]
        # Among words, "NA" and "none" could be classes.
        only_codes = all(_WHOLE.fullmatch(text) or as_flag(text) is not None for text in others) and bool(others)
        gaps = {text for text in column.spellings if not text or (only_codes and text not in others)}
        column.refuse(gaps, "where a label is needed. Complete or remove the row.")
        return column

    def refuse(self, spellings: set[str], problem: str) -> None:
        if spellings:
            row = int(np.array([text in spellings for text in self.spellings])[self.places].argmax())
            found = self.spellings[self.places[row]]
            self.convert.fail(row, f"{self.field} has {quote(found) if found else 'no value'} {problem}")


class Vocabulary:
    """Says which spellings are one class. Each class has a key; those of a yes-or-no question are "0" and "1"."""

    def __init__(self, columns: Sequence[LabelColumn]) -> None:
        self._spellings = [text for column in columns for text in sorted(column.spellings)]
        self._answers = _answers({text.casefold() for text in self._spellings})

    @property
    def is_yes_or_no(self) -> bool:
        return self._answers is not None

    def key(self, text: str) -> str:
        if self._answers is not None and text:
            flag = self._answers.get(text.casefold(), as_flag(text))
            if flag is not None:
                return YES if flag else NO
        # "a" and "A" are different classes to a reader of letters.
        return folded(text) if len(text) > 1 else text

    def used_keys(self) -> set[str]:
        return set(map(self.key, self._spellings))

    def names(self, columns: Sequence[str] = ()) -> dict[str, str]:
        """From key to name, in the order of the classes: as numbers if all are, and otherwise as text."""
        names: dict[str, str] = {}
        for text in (*self._spellings, *(columns or ((NO, YES) if self.is_yes_or_no else ()))):
            names.setdefault(self.key(text), text)
        numbers = all(map(_NUMBER.fullmatch, names))
        return dict(sorted(names.items(), key=lambda item: (float(item[0]) if numbers else 0, item[1])))

    def warnings(self) -> list[str]:
        if self.is_yes_or_no:
            return []
        names = self.names()
        respelled = [text for text in self._spellings if text != names[self.key(text)]]
        words = [name for name in names.values() if len(name) > 1 and not _WHOLE.fullmatch(name)]
        uses = Counter(map(letters_of, words))
        alike = [name for name in words if uses[letters_of(name)] > 1]
        nearly_yes_or_no = len(names) == 3 and {as_flag(name) for name in names.values()} == {True, False, None}
        others = [name for name in words if nearly_yes_or_no and as_flag(name) is None]
        remarks = {
            "Labels that differ only in letter case or spacing count as one class: {}.": respelled,
            "Labels that differ only in punctuation count as different classes: {}. Respell any that are one.": alike,
            "Beside yes and no there is a third class, {}. If that is a slip, correct or remove its rows.": others,
        }
        return [remark.format(examples(labels, most=6)) for remark, labels in remarks.items() if labels]


def _answers(words: set[str]) -> dict[str, bool] | None:
    """The meaning of the words that ``as_flag`` does not know, if all the words mean yes or no."""
    unusual = {word for word in words if as_flag(word) is None}
    for no, yes in _PAIRS:
        if unusual <= {no, yes} and not {"-1", "0"} <= words:
            return {no: False, yes: True} if unusual else {}
    return None
