"""Tells our reports and pictures by how they start, so that nothing else is replaced, and none is read as an input."""

import re
import unicodedata
import zlib
from contextlib import suppress
from enum import Enum
from pathlib import Path

SOFTWARE = "detect-eval"
_HEAD_BYTES = 256
_JSON = r'\{\s*"format_version":\s*\d+,\s*'
_SETTINGS = rf'{_JSON}"settings":\s*\{{\s*'
# Plots, and numbered overlays. No other photo is opened just to be listed.
_PICTURE_NAME = re.compile(r"(?:[a-z_]+|\d{3,}-.*)\.png", re.DOTALL)


class Kind(Enum):
    """Each with its name in a message, and its start."""

    EVAL = "the JSON of eval", rf'{_SETTINGS}"iou"'
    COMPARE = "the JSON of compare", rf'{_SETTINGS}"reference"'
    CLASSIFY = "the JSON of classify", rf'{_SETTINGS}"positive"'
    GATE = "the JSON of gate", rf'{_JSON}"status"'
    BASELINE = "a baseline", rf'\{{\s*"kind":\s*"{SOFTWARE} baseline"'
    JUNIT = "a gate's JUnit report", rf'<\?xml[^>]*>\s*<testsuites name="{SOFTWARE}"'
    MARKDOWN = "a gate's Markdown report", f"### {SOFTWARE} gate"
    HTML = "an HTML report", f'<!.*<meta name="generator" content="{SOFTWARE}">'
    PICTURE = "a plot or an overlay", rf"\x89PNG.*tEXtSoftware\x00{SOFTWARE}"

    def __init__(self, title: str, start: str) -> None:
        self.title, self.start = title, re.compile(rb"(?:\xef\xbb\xbf)?" + start.encode(), re.DOTALL)


def head_of(path: Path) -> bytes:
    """Empty for what is no file, or cannot be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_HEAD_BYTES)
    return b""


def kind_of(path: Path) -> Kind | None:
    head = head_of(path)
    if b"tEXtComment" in head and mark_of_name(path).encode() not in head:
        return None
    return next((kind for kind in Kind if kind.start.match(head)), None)


def mark_of_name(path: Path) -> str:
    """A picture carries it, as a copy under another name is the user's."""
    name = unicodedata.normalize("NFC", path.name).casefold()
    return f"name {zlib.crc32(name.encode(errors='surrogatepass')):08x}"


def is_own_picture(folder: Path, name: str) -> bool:
    """``name`` is a path within the folder."""
    return _PICTURE_NAME.fullmatch(name.rpartition("/")[2]) is not None and kind_of(folder / name) is Kind.PICTURE


def is_own_output(path: Path) -> bool:
    """A file of any kind, or a folder of nothing else."""
    if not path.is_dir() or path.is_symlink():
        return kind_of(path) is not None
    return any(path.iterdir()) and all(map(is_own_output, path.iterdir()))
