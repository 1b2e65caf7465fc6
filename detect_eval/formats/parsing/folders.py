"""Lists the files of a folder, and finds the folders around it."""

import os
from collections.abc import Container
from itertools import filterfalse
from pathlib import Path

from detect_eval.data.paths import split_suffix
from detect_eval.errors import InputError
from detect_eval.formats.own_outputs import is_own_picture


def files_in(folder: Path, suffixes: Container[str]) -> list[Path]:
    """Those at any depth with one of the suffixes, in any case, sorted. Not hidden or lock files, nor our pictures."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be listed: {error.strerror}. Check the path.")

    found: list[Path] = []
    visited: set[Path] = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        # A link may lead back up the tree.
        real = Path(parent).resolve()
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__MACOSX")
        found += [Path(parent, n) for n in names if not n.startswith((".", "~$")) and split_suffix(n)[1] in suffixes]
    # Paths themselves sort otherwise on Windows.
    return sorted(filterfalse(is_own_picture, found), key=lambda path: path.parts)


def absolute(path: Path) -> Path:
    """Without following links, as a data set is laid out where its links are."""
    return Path(os.path.normpath(path.absolute()))


def above(folder: Path, levels: int) -> Path:
    """Relative if the folder is, so that messages name it as the user would."""
    return Path(os.path.normpath(folder.joinpath(*[".."] * levels)))
