"""Machine code on disk. An entry that is damaged, or was made from other sources, counts as absent."""

import os
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from detect_eval.disk import replace_file

KERNELS = Path(__file__).parent.parent
SHIPPED = KERNELS / "shipped"  # filled when the package is built
_SEAL_BYTES = 8

# For each kernel that this process has compiled or loaded, the folder that holds it now.
places: dict[object, Path | None] = {}


def folders() -> list[Path]:
    """Entries are looked for in each, and written to the first that takes them."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "detect-eval")]
    found = [KERNELS / "__pycache__"]
    with suppress(RuntimeError):  # there is no home
        usual = {"darwin": "Library/Caches", "win32": "AppData/Local"}.get(sys.platform, ".cache")
        found.append(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / usual, "detect-eval"))
    return found


def entry_name(kernel: Callable[..., Any], target: object) -> str:
    variant = _checksum(f"{kernel.__module__} {target}".encode()).hex()
    return f"{kernel.__name__}-{variant}.kernel"


def read(name: str, folders: list[Path]) -> tuple[bytes, Path] | None:
    for folder in folders:
        with suppress(OSError):
            entry = (folder / name).read_bytes()
            seal, code = entry[:_SEAL_BYTES], entry[_SEAL_BYTES:]
            if seal == _seal(name, code):
                return code, folder
    return None


def write(name: str, code: bytes, folders: list[Path]) -> Path | None:
    """The folder that took it."""
    for folder in folders:
        with suppress(OSError):
            replace_file(folder / name, _seal(name, code) + code)
            return folder
    return None


def _checksum(data: bytes) -> bytes:
    """Against accidents, as any hash without a key is. ``hashlib`` would load OpenSSL, which takes 4 MB."""
    return (zlib.crc32(data) << 32 | zlib.adler32(data)).to_bytes(_SEAL_BYTES, "big")


def _seal(name: str, code: bytes) -> bytes:
    return _checksum(sources() + name.encode() + code)


@cache
def sources() -> bytes:
    """A hash of all of them, so that a kernel may call a helper in any file; and of the types of their arrays."""
    paths = sorted(path for pattern in ("*.py", "*/*.py", "../arrays.py") for path in KERNELS.glob(pattern))
    # An install without sources has nothing to tell its entries from another version's.
    return _checksum(b"".join(map(Path.read_bytes, paths))) if paths else os.urandom(_SEAL_BYTES)
