"""Users' names as the names of files."""

import hashlib
import re
import sys

from detect_eval.data.paths import stem

_LONGEST_STEM_BYTES = 150
_LONGEST_NAME = 100


def file_stem(name: str) -> str:
    """The image's stem, as a file name that every system accepts."""
    encoding = sys.getfilesystemencoding()
    safe = re.sub(r"[^\w.\-+ ()]", "_", stem(name).encode(encoding, "replace").decode(encoding))
    return safe.encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore")


def own_file_name(name: str) -> str:
    """A file name that no other name gets, even where letter case does not count. A changed name gets a hash."""
    safe = re.sub(r"[^A-Za-z0-9_.\[\]-]|^\.|\.$", "_", name)[:_LONGEST_NAME]
    if safe == name == name.lower():
        return name
    return f"{safe}-{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()[:8]}"
