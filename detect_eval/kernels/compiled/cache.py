"""Machine code on disk. An entry that is damaged, or was made from other sources, counts as absent."""

import hashlib
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from detect_eval.disk import replace_file

_KERNELS = Path(__file__).parent.parent
_SEAL_BYTES = hashlib.sha256().digest_size

# For each kernel and signature that this process has compiled or loaded, the folder that holds it now.
places: dict[object, Path | None] = {}


def folders() -> list[Path]:
    """Entries are looked for in each, and written to the first that takes them."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "detect-eval")]
    found = [_KERNELS / "__pycache__"]
    with suppress(RuntimeError):  # there is no home
        usual = {"darwin": "Library/Caches", "win32": "AppData/Local"}.get(sys.platform, ".cache")
        found.append(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / usual, "detect-eval"))
    return found


def entry_name(kernel: str, variant: str) -> str:
    return f"{kernel}-{hashlib.sha256(variant.encode()).hexdigest()[:16]}.kernel"


def read(name: str) -> tuple[bytes, Path] | None:
    for folder in folders():
        with suppress(OSError):
            entry = (folder / name).read_bytes()
            seal, code = entry[:_SEAL_BYTES], entry[_SEAL_BYTES:]
            if seal == _seal(name, code):
                return code, folder
    return None


def write(name: str, code: bytes) -> Path | None:
    """The folder that took it."""
    for folder in folders():
        with suppress(OSError):
            replace_file(folder / name, _seal(name, code) + code)
            return folder
    return None


def _seal(name: str, code: bytes) -> bytes:
    return hashlib.sha256(sources() + name.encode() + code).digest()


@cache
def sources() -> bytes:
    """A hash of all of them, so that a kernel may call a helper in any file."""
    paths = sorted(path for pattern in ("*.py", "*/*.py") for path in _KERNELS.glob(pattern))
    # An install without sources has nothing to tell its entries from another version's.
    return hashlib.sha256(b"".join(map(Path.read_bytes, paths))).digest() if paths else os.urandom(_SEAL_BYTES)
