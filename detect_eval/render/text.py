"""Users' text and our figures, made safe and short for showing."""

import math
import re
import unicodedata

from detect_eval.data.paths import stem

# Controls, surrogates and line breaks. Format characters such as joiners are part of ordinary words, so they stay.
_UNPRINTABLE = ("Cc", "Cs", "Zl", "Zp")
_REORDERING = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
_LONGEST_STEM_BYTES = 150


def printable(text: str) -> str:
    """The text with escapes in place of whatever could move a terminal's cursor or reorder a line."""
    return "".join(
        ascii(letter)[1:-1] if letter in _REORDERING or unicodedata.category(letter) in _UNPRINTABLE else letter
        for letter in text
    )


def shortened(text: str, longest: int) -> str:
    """Cut in the middle, as names tend to differ at their ends."""
    text = printable(text)
    if len(text) <= longest:
        return text
    head = (longest - 3) // 2
    return f"{text[:head]}...{text[head + 3 - longest :]}"


def file_stem(name: str) -> str:
    """The image's stem, as a file name that every system accepts."""
    safe = re.sub(r"[^\w.\-+ ()]", "_", stem(name))
    return safe.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore")


def figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"


def threshold(tau: float, *, strict: bool) -> str:
    return f"IoU {'>' if strict or tau == 0 else '>='} {tau:g}"
