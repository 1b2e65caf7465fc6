"""Lists the files of a folder, and finds the folders around it."""

import os
from collections.abc import Container, Iterable, Sequence
from functools import cache
from itertools import compress, filterfalse
from pathlib import Path

from detect_eval.data.paths import is_absolute, parts, split_suffix
from detect_eval.errors import InputError, option
from detect_eval.formats.own_outputs import is_own_picture

UNFINISHED = ".detect-eval-unfinished"  # lies in a folder while its files are replaced one by one
FOR_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_HIDDEN = (".", "~$")


class Listing:
    """The files of a folder at any depth, from one walk. Not hidden or lock files, nor our pictures.

    They are columns of text, sorted, as making a ``Path`` takes as long as reading a small file.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._unfinished: list[Path] = []
        self.names = in_order(self._walk())  # their paths within the folder
        split = [split_suffix(name.rpartition("/")[2]) for name in self.names]
        self.stems, self.suffixes = [stem for stem, _ in split], [suffix for _, suffix in split]
        self._present = set(self.suffixes)

    def rows(self, suffixes: Container[str]) -> list[int]:
        """Of the files with one of the suffixes, in any case."""
        wanted = {suffix for suffix in self._present if suffix in suffixes}
        rows = list(compress(range(len(self.names)), map(wanted.__contains__, self.suffixes))) if wanted else []
        if ".png" not in wanted:
            return rows
        return [row for row in rows if not is_own_picture(self.folder, self.names[row])]

    def named(self, suffixes: Container[str]) -> list[str]:
        return list(map(self.names.__getitem__, self.rows(suffixes)))

    def paths(self, suffixes: Container[str]) -> list[Path]:
        return list(map(self.folder.joinpath, self.named(suffixes)))

    def refuse_unfinished(self) -> None:
        for marked in self._unfinished:
            raise InputError(
                f"{marked} may mix old and new labels: it holds {UNFINISHED}, so convert was killed while it replaced "
                f"them, or still runs. Convert again with {option('force', True)}."
            )

    def _walk(self) -> list[str]:
        def refuse(error: OSError) -> None:
            raise InputError(f"{error.filename} cannot be listed: {error.strerror}. Check the path.")

        found: list[str] = []
        visited: set[Path] = set()
        for top, folders, names in os.walk(self.folder, onerror=refuse, followlinks=True):
            # A link may lead back up the tree.
            real = (parent := Path(top)).resolve()
            if real in visited:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(filterfalse(_is_hidden, folders))
            self._unfinished += [parent] * (UNFINISHED in names)
            within = "".join(f"{step}/" for step in parent.relative_to(self.folder).parts)
            found += [within + name for name in names if not name.startswith(_HIDDEN)]
        return found


def in_order(paths: Iterable[str]) -> list[str]:
    """As their parts would sort, on every system."""
    return sorted(paths, key=lambda path: path.replace("/", "\0"))


def files_in(folder: Path, suffixes: Container[str]) -> list[Path]:
    return Listing(folder).paths(suffixes)


def prefix_of(folder: Path) -> str:
    """What stands before a name in ``str(folder / name)``."""
    return str(folder / "_")[:-1]


def are_files_in(folder: Path, names: Sequence[str], suffixes: Container[str]) -> bool:
    """Without a search, whether each name is the whole path of a file that a ``Listing`` would have."""
    prefix = prefix_of(folder)

    @cache
    def is_within(path: str) -> bool:
        return not is_absolute(path) and not Path(path).drive and not any(map(_is_hidden, parts(path)))

    def is_listed(name: str) -> bool:
        within, slash, file = name.rpartition("/")
        is_plain = "\\" not in file and ":" not in file and not file.startswith(_HIDDEN)
        if not is_within(within + slash if is_plain else name) or (suffix := split_suffix(file)[1]) not in suffixes:
            return False
        return os.path.isfile(prefix + name) and not (suffix == ".png" and is_own_picture(folder, name))  # noqa: PTH113

    return all(map(is_listed, names))


def _is_hidden(name: str) -> bool:
    return name.startswith(_HIDDEN) or name == "__MACOSX"


def absolute(path: Path) -> Path:
    """Without following links, as a data set is laid out where its links are."""
    return Path(os.path.normpath(path.absolute()))


def above(folder: Path, levels: int) -> Path:
    """Relative if the folder is, so that messages name it as the user would."""
    return Path(os.path.normpath(folder.joinpath(*[".."] * levels)))
