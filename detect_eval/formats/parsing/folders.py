"""Lists the files of a folder, and finds the folders around it."""

import os
from collections.abc import Container, Sequence
from itertools import filterfalse
from pathlib import Path

from detect_eval.data.paths import is_absolute, parts, split_suffix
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
        folders[:] = sorted(filterfalse(_is_hidden, folders))
        found += [Path(parent, name) for name in names if not _is_hidden(name) and split_suffix(name)[1] in suffixes]
    # Paths themselves sort otherwise on Windows.
    return sorted(filterfalse(is_own_picture, found), key=lambda path: path.parts)


def files_called(names: Sequence[str], folder: Path, suffixes: Container[str]) -> list[Path]:
    """Without a search, if each name is the whole path of one that ``files_in`` would find. Otherwise none."""
    files = []
    for name in dict.fromkeys(names):
        file = folder / name
        is_within = not is_absolute(name) and not Path(name).drive and not any(map(_is_hidden, parts(name)))
        is_listed = is_within and split_suffix(name)[1] in suffixes and os.path.isfile(file)  # noqa: PTH113
        if not is_listed or is_own_picture(file):
            return []
        files.append(file)
    return files


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"


def absolute(path: Path) -> Path:
    """Without following links, as a data set is laid out where its links are."""
    return Path(os.path.normpath(path.absolute()))


def above(folder: Path, levels: int) -> Path:
    """Relative if the folder is, so that messages name it as the user would."""
    return Path(os.path.normpath(folder.joinpath(*[".."] * levels)))
