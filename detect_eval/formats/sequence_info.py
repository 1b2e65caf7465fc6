"""MOTChallenge's seqinfo.ini, which lies in the folder of its sequence."""

import configparser
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detect_eval.data.paths import parts
from detect_eval.data.values import as_name
from detect_eval.errors import InputError, quote
from detect_eval.formats.parsing.cells import as_index
from detect_eval.formats.parsing.source import Source

_FILE = "seqinfo.ini"


class SequenceInfo(NamedTuple):
    length: int | None = None
    size: tuple[float, float] = (np.nan, np.nan)
    name: str = ""
    image_folder: str = ""  # its name alone


def has_info(home: Path) -> bool:
    return (home / _FILE).is_file()


def info_in(home: Path, encoding: str | None = None) -> SequenceInfo:
    if not has_info(home):
        return SequenceInfo()
    path = home / _FILE
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=(";", "#"))
    try:
        parser.read_string("\n".join(map(str.strip, Source(path, encoding=encoding).text.splitlines())))
    except configparser.Error:
        raise InputError(
            f"{path} cannot be read. Write [Sequence], and below it lines such as seqLength=600."
        ) from None
    stated = {key: value for section in parser.values() for key, value in section.items()}

    def number(key: str) -> int | None:
        text = stated.get(key.lower(), "")
        if text and as_index(text) is None:
            raise InputError(f"{path}: {key} is {quote(text)}, where a whole number is needed. Correct it.")
        return as_index(text) or None

    width, height = number("imWidth"), number("imHeight")
    size = (width, height) if width and height else (np.nan, np.nan)
    folder = parts(stated.get("imdir", ""))[-1]
    return SequenceInfo(number("seqLength"), size, as_name(stated.get("name", "")), folder)
