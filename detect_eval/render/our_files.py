"""Pictures and reports carry a mark, so that only those are ever replaced or removed."""

import io
import unicodedata
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from detect_eval.errors import OutputError
from detect_eval.formats.disk import write_atomically, writing

if TYPE_CHECKING:
    from PIL.Image import Image

_SOFTWARE = "detect-eval"
_SIGNATURES = (f"tEXtSoftware\0{_SOFTWARE}".encode(), f'<meta name="generator" content="{_SOFTWARE}">'.encode())


def write_picture(path: Path, picture: "Image") -> None:
    from PIL.PngImagePlugin import PngInfo

    signature, data = PngInfo(), io.BytesIO()
    signature.add_text("Software", _SOFTWARE)
    signature.add_text("Comment", _mark_of_name(path))
    picture.save(data, "PNG", pnginfo=signature, compress_level=3)
    write_atomically(path, data.getvalue())


def refuse_to_replace_others(paths: Iterable[Path]) -> None:
    for path in paths:
        with writing(path):
            is_in_the_way = path.is_file() and path.stat().st_size > 0 and not _is_ours(path, "")
        if is_in_the_way:
            raise OutputError(
                f"{path} is not from detect-eval, and would be lost. Move it, or give --out another folder."
            )


def remove_our_files(paths: Iterable[Path], saying: str = "") -> int:
    """Remove and count those that we wrote, and that say this near their start. Any other file stays."""
    ours = [path for path in paths if _is_ours(path, saying)]
    for path in ours:
        with writing(path):
            path.unlink()
    return len(ours)


def _is_ours(path: Path, saying: str) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(256)
    except OSError:
        return False
    if b"tEXtComment" in start and _mark_of_name(path).encode() not in start:
        return False
    return saying.encode() in start and any(signature in start for signature in _SIGNATURES)


def _mark_of_name(path: Path) -> str:
    """A copy under another name is the user's."""
    name = unicodedata.normalize("NFC", path.name).casefold()
    return f"name {zlib.crc32(name.encode(errors='surrogatepass')):08x}"
