"""Users' text and our figures, made safe and short for showing."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import ROUND_FLOOR, Context
from itertools import takewhile
from operator import eq
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from detect_eval.arrays import Floats, Objects, rounded_down

# Controls, surrogates and line breaks. Format characters such as joiners are part of ordinary words, so they stay.
_UNPRINTABLE = ("Cc", "Cs", "Zl", "Zp")
_REORDERING = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
_NOT_IN_XML = "\ufffe\uffff"
# GitHub Actions obeys "::" at the start of a line, after any spaces, and "##[" anywhere. Azure Pipelines has "##vso[".
_LOG_COMMAND = re.compile(r"^\s*(?=::)|##(?:vso)?(?=\[)", re.IGNORECASE)
_FEWEST_PIXELS = 2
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
    return _LOG_COMMAND.sub(r"\g<0>\\", line)


def may_command(text: str) -> bool:
    """A quick look, for a long text. It takes ``in`` several times as long to find two letters."""
    return bool(re.search("::", text) or re.search("##", text))


def inert_lines(text: str) -> str:
    return "\n".join(map(inert, text.split("\n"))) if may_command(text) else text


def inert_json(text: str) -> str:
    """The same JSON. No line of it starts with a colon, and only a string can hold a hash."""
    return re.sub(r"(?i)(##(?:vso)?)\[", r"\1\\u005b", text) if "##" in text else text


def shortened(text: str, longest: int) -> str:
    """Cut in the middle, as names tend to differ at their ends."""
    text = printable(text)
    if len(text) <= longest:
        return text
    head = (longest - 3) // 2
    return f"{text[:head]}...{text[head + 3 - longest :]}"


def contrasted(one: str, other: str, longest: int) -> tuple[str, str]:
    """Both, cut alike so that the first place at which they differ stays."""
    same = sum(takewhile(bool, map(eq, one, other)))
    start = max(min(same - longest // 2, max(len(one), len(other)) - longest), 0)

    def cut(text: str) -> str:
        stop = start + longest
        return f"{'...' * bool(start)}{printable(text[start:stop])}{'...' * (len(text) > stop)}"

    return cut(one), cut(other)


def figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"


def each_as(word: Callable[[float], str], numbers: ArrayLike) -> Objects:
    """A text for each number. Rounded ones repeat, so each is worded once."""
    values = np.asarray(numbers, np.float64) + 0.0  # which turns -0 into 0
    distinct, places = np.unique(values, return_inverse=True)
    return np.array(list(map(word, distinct.tolist())), object)[places.reshape(values.shape)]


def iou_text(iou: float) -> str:
    return figure(float(rounded_down(iou, 3)))


def score_text(score: float | None) -> str:
    """Four digits, rounded down, so that as a cut it still lets this score through."""
    if score is None or math.isnan(score):
        return "-"
    return f"{float(_FOUR_DIGITS.create_decimal(str(score))):g}"


def cut_text(cut: float, scores: Floats) -> str:
    """The same, but with as many more digits as it takes to let no other of the scores through."""
    next_lower = scores.max(initial=-math.inf, where=scores < cut)
    rounded = (float(Context(digits, ROUND_FLOOR).create_decimal(str(cut))) for digits in range(_FOUR_DIGITS.prec, 18))
    return str(next(value for value in rounded if value > next_lower)).removesuffix(".0")


def place_text(xyxy: Sequence[float]) -> str:
    """In whole pixels, unless the box is so small that they cannot be its units."""
    left, top, right, bottom = xyxy
    if right - left > _FEWEST_PIXELS or bottom - top > _FEWEST_PIXELS:
        return ", ".join(f"{round(value, 0) + 0.0:.0f}" for value in xyxy)
    return ", ".join(f"{value + 0.0:.10g}" for value in xyxy)


def place_texts(xyxy: ArrayLike) -> list[str]:
    """The same for very many."""
    boxes = np.asarray(xyxy, np.float64)
    texts = list(map(", ".join, zip(*each_as("{:.0f}".format, boxes.T.round()).tolist(), strict=True)))
    for row in np.flatnonzero(~(boxes[:, 2:] - boxes[:, :2] > _FEWEST_PIXELS).any(axis=1)).tolist():
        texts[row] = place_text(boxes[row].tolist())
    return texts


def measure_for(geometry: str) -> str:
    """What people call a pair's score."""
    return "OKS" if geometry == "keypoints" else "IoU"


def measure_of(report: Report) -> str:
    return measure_for(report["inputs"]["geometry"])


def in_terms_of(report: Report, sentence: str) -> str:
    """A sentence of ours on the IoU, for whatever stands in its place."""
    return sentence.replace("IoU", measure_of(report))


def threshold(tau: float, *, strict: bool, measure: str = "IoU") -> str:
    return f"{measure} {'>' if strict or tau == 0 else '>='} {tau:g}"


def criterion(report: Report) -> str:
    """What a pair must reach in this result."""
    settings = report["settings"]
    return (
        "equal texts"
        if report["inputs"]["geometry"] == "text"
        else threshold(settings["iou"], strict=settings["strict"], measure=measure_of(report))
    )


def shown(value: float | None) -> str:
    """A count or a ratio from the JSON."""
    return f"{value:,}" if isinstance(value, int) else figure(math.nan if value is None else value)


def listed(figures: Mapping[str, Any], names: Iterable[str]) -> str:
    return ", ".join(f"{name} {shown(figures[name])}" for name in dict.fromkeys(names))
