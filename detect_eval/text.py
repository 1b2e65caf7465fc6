"""Users' text and our figures, made safe and short for showing."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from decimal import ROUND_FLOOR, Context
from functools import lru_cache
from typing import Any

from detect_eval.arrays import rounded_down

# Controls, surrogates and line breaks. Format characters such as joiners are part of ordinary words, so they stay.
_UNPRINTABLE = ("Cc", "Cs", "Zl", "Zp")
_REORDERING = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_NOT_IN_XML = "\ufffe\uffff"
# GitHub Actions obeys "::" at the start of a line, after any spaces, and "##[" anywhere. Azure Pipelines has "##vso[".
_LOG_COMMAND = re.compile(r"^\s*(?=::)|##(?:vso)?(?=\[)", re.IGNORECASE)
_FOUR_DIGITS = Context(prec=4, rounding=ROUND_FLOOR)

Report = Mapping[str, Any]  # a result in its JSON form


def printable(text: str) -> str:
    """The text with escapes in place of whatever could move a terminal's cursor or reorder a line."""
    if text.isprintable():
        return text
    return "".join(
        ascii(letter)[1:-1]
        if letter in _REORDERING + _NOT_IN_XML or unicodedata.category(letter) in _UNPRINTABLE
        else letter
        for letter in text
    )


def inert(line: str) -> str:
    """The line with a backslash in whatever a CI service would take for a command of its own."""
    return _LOG_COMMAND.sub(r"\g<0>\\", line) if "::" in line or "##" in line else line


def inert_json(text: str) -> str:
    """The same JSON. No line of it starts with a colon, and only a string can hold a hash."""
    return re.sub(r"(?i)(##(?:vso)?)\[", r"\1\\u005b", text)


def shortened(text: str, longest: int) -> str:
    """Cut in the middle, as names tend to differ at their ends."""
    text = printable(text)
    if len(text) <= longest:
        return text
    head = (longest - 3) // 2
    return f"{text[:head]}...{text[head + 3 - longest :]}"


def figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"


def iou_text(iou: float) -> str:
    return "-" if math.isnan(iou) else _iou_text(iou)


@lru_cache(maxsize=1 << 14)  # a gate's IoUs have four decimals
def _iou_text(iou: float) -> str:
    return figure(float(rounded_down(iou, 3)))


def score_text(score: float | None) -> str:
    """Four digits, rounded down, so that as a cut it still lets this score through."""
    if score is None or math.isnan(score):
        return "-"
    return f"{float(_FOUR_DIGITS.create_decimal(str(score))):g}"


def place_text(xyxy: Sequence[float]) -> str:
    """In whole pixels, unless the box is so small that they cannot be its units."""
    left, top, right, bottom = xyxy
    if right - left > 2 or bottom - top > 2:
        return f"{round(left)}, {round(top)}, {round(right)}, {round(bottom)}"
    return ", ".join(f"{value:.10g}" for value in xyxy)


def threshold(tau: float, *, strict: bool) -> str:
    return f"IoU {'>' if strict or tau == 0 else '>='} {tau:g}"


def shown(value: float | None) -> str:
    """A count or a ratio from the JSON."""
    return f"{value:,}" if isinstance(value, int) else figure(math.nan if value is None else value)


def listed(figures: Mapping[str, Any], names: Iterable[str]) -> str:
    return ", ".join(f"{name} {shown(figures[name])}" for name in dict.fromkeys(names))
