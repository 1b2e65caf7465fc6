"""Users' names as the names of files. Earlier outputs and baselines are found by these, so they must not change."""

import hashlib
import re
import sys

from detect_eval.data.paths import stem

_REFUSED = r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]|^\.|^~(?=\$)'
_DEVICE = r"(?i)^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))|^(?=__MACOSX$)"


def safe_name(name: str) -> str:
    """For labels, which pair by it: changed only where a system would refuse it, or hide it."""
    return _replacing(name, _REFUSED, _DEVICE, most_bytes=240) or "_"


def plain_stem(name: str) -> str:
    """For a picture: the image's stem, in what the locale can spell."""
    encoding = sys.getfilesystemencoding()
    return _replacing(stem(name).encode(encoding, "replace").decode(encoding), r"[^\w.\-+ ()]", most_bytes=150)


def own_file_name(name: str) -> str:
    """A file name that no other name gets, even where letter case does not count. A changed name gets a hash."""
    safe = _replacing(name, r"[^A-Za-z0-9_.\[\]-]|^\.|\.$", most_bytes=100)
    if safe == name == name.lower():
        return name
    return f"{safe}-{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()[:8]}"


def _replacing(name: str, *unsafe: str, most_bytes: int) -> str:
    for pattern in unsafe:
        name = re.sub(pattern, "_", name)
    return name.encode()[:most_bytes].decode(errors="ignore")
