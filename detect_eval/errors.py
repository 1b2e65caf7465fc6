"""The exceptions, and the wording that errors and warnings share.

A warning is a remark on a figure that is right, which a result carries in ``warnings``. A doubt is a reason to think
that an input was meant otherwise than it reads. It stops the run, unless the user says to take the input as written.
"""

import re
import warnings
from collections.abc import Callable, Iterable, Sequence

Spell = Callable[[str], str]  # as_flags or as_keywords

_LONGEST_QUOTE = 80
# No path can hold a NUL, and ``quote`` escapes it, so users' text is never taken for an option.
_OPTION = re.compile(r"\0(?:(\w+)\.)?(\w+)\0([^\0]*)\0( (?=\0))?")
_SWITCH = "True"
_NEEDS_NO_QUOTES = re.compile(r"[A-Z]*|\{.*|True|[-+.\d][-+.\de]*|['\"].*")


class DetectEvalError(Exception):
    """Base of every error that detect-eval raises on purpose."""

    def __init__(self, message: str = "") -> None:
        super().__init__(as_keywords(message))
        self.message = message  # with its options not yet spelled


class InputError(DetectEvalError, ValueError):
    """A file, an array or an option cannot be used. The message says where, why and what to do."""


class LeftOutError(InputError, AttributeError):
    """A figure was asked for that these inputs cannot give, such as AP without scores. ``hasattr`` says False."""


class EmptyInputError(InputError):
    """A file or a folder holds nothing at all, so not even its format is known."""

    def __init__(self, message: str, path: str = "") -> None:
        super().__init__(message)
        self.path = path


class OutputError(DetectEvalError, OSError):
    """A file could not be written. What was there before is untouched."""


class ClusterError(DetectEvalError):
    """A Dask cluster cannot be reached, or could not finish the work."""


class DetectEvalWarning(UserWarning):
    """One of the sentences in a result's ``warnings``."""


def warn(remarks: Iterable[str]) -> None:
    """For a public function to call, so that the warnings point at its caller."""
    for remark in dict.fromkeys(map(as_keywords, remarks)):
        warnings.warn(remark, DetectEvalWarning, stacklevel=3)


def refuse_doubts(doubts: Iterable[str], *, as_written: bool) -> None:
    """Each doubt names its file, its cause and its cure. They are not even looked for under ``as_written``."""
    for doubt in () if as_written else doubts:
        raise InputError(f"{doubt} If it is right as it stands, give {option('as_written', True)}.")


def option(name: str, value: object = None) -> str:
    """Marks an option in a sentence, for the command or Python to spell.

    Its value is a choice, a number, a PLACEHOLDER, or True for a switch. ``load.classes`` is one of another function.
    """
    return f"\0{name}\0{'' if value is None else value}\0"


def as_flags(sentence: str) -> str:
    """With its options as the command has them, and as files that get shared do."""

    def flag(found: re.Match[str]) -> str:
        _, name, value, gap = found.groups("")
        return f"--{name.replace('_', '-')}" + ("" if value in ("", _SWITCH) else f" {value}") + gap

    return _OPTION.sub(flag, sentence)


def as_keywords(sentence: str) -> str:
    """With its options as Python has them."""

    def keyword(found: re.Match[str]) -> str:
        function, name, value, gap = found.groups("")
        # A placeholder for a pair, such as CLASS=COLUMN, is for a dict.
        value = re.sub(r"^([A-Z]+)=([A-Z]+)$", r"{\1: \2}", value)
        value = value if _NEEDS_NO_QUOTES.fullmatch(value) else f'"{value}"'
        spelled = f"{function}({name}={value})" if function else f"{name}={value}"
        return "to_dict()" if name == "json" else spelled + (gap and ", ")

    return _OPTION.sub(keyword, sentence)


def quote(value: object) -> str:
    """A user's value, short enough for a message and with its control characters escaped."""
    text = repr(value)
    if len(text) <= _LONGEST_QUOTE:
        return text
    return f"{text[: _LONGEST_QUOTE // 2]}...{text[-_LONGEST_QUOTE // 2 :]}"


def examples(values: Iterable[str], most: int = 3) -> str:
    """The first few of the values, sorted so that a message does not depend on the order of a file."""
    return first_few(sorted(set(values)), most, word=quote) or "none"


def first_few(texts: Sequence[str], most: int, between: str = ", ", word: Callable[[str], str] = str) -> str:
    shown = between.join(map(word, texts[:most]))
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def suggestion(name: str, known: Iterable[str]) -> str:
    import difflib

    nearest = difflib.get_close_matches(name, list(known), n=1)
    return f" Did you mean {quote(nearest[0])}?" if nearest else ""


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} is {quote(value)}. Use one of: {', '.join(choices)}.")
