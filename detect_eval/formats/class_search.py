"""The lists that name the class ids of a folder of text files: data.yaml, classes.txt or obj.names."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from detect_eval.data.class_lists import with_class_names
from detect_eval.data.table import Table
from detect_eval.errors import InputError, option, quote
from detect_eval.formats.class_files import YAML_SUFFIXES, read_class_names
from detect_eval.formats.image_lists import SPLITS
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.folders import Listing, above, absolute
from detect_eval.formats.parsing.rows import is_mostly_rows
from detect_eval.formats.parsing.source import Source

_SUFFIXES = (*YAML_SUFFIXES, ".names", ".labels", ".txt")
_ENDINGS = tuple(end + zipped for end in (*_SUFFIXES[:-1], "classes.txt") for zipped in ("", ".gz"))
_NAMES_KEY = re.compile(r"""(?:^|\r|[{,]\s*)["']?names["']?\s*:""", re.MULTILINE | re.IGNORECASE)


def name_files(labels: Source) -> list[Source]:
    """Those in the folder that was given, or else in the nearest around it that can be of the same data set."""
    if labels.piped is not None:
        return []
    found, arounds = [], _surroundings(labels.path.parent)
    if labels.folder:
        found, arounds = _naming(labels.folder, labels.listing.names, labels.encoding), arounds[1:]
    for around in arounds:
        if not found and os.access(around, os.R_OK):
            found = _naming(around, sorted(os.listdir(around)), labels.encoding)  # noqa: PTH208
    return found


def settings_files(labels: Source, reading: Reading) -> Iterator[Source]:
    """The YAML files of these labels, and then those of the other sides. One that cannot be read says nothing."""
    own = [] if labels.piped is not None else [labels.folder or labels.path, labels.path]
    own = [reading.name_file] if reading.name_file else own
    for given in dict.fromkeys([*own, *(Path(name) for name in reading.related if name != "-")]):
        with suppress(InputError, OSError):
            found = [given]
            if given.is_dir():
                found += (labels.listing if given == labels.folder else Listing(given)).paths(YAML_SUFFIXES)
            homes = [given, given / "labels"] if given.is_dir() else [given.parent]
            around = dict.fromkeys(folder for home in homes for folder in _surroundings(home) if folder.is_dir())
            beside = ((folder, name) for folder in around for name in sorted(os.listdir(folder)))  # noqa: PTH208
            found += [folder / name for folder, name in beside if name.lower().endswith(YAML_SUFFIXES)]
            files = (Source(path) for path in found if path.suffix.lower() in YAML_SUFFIXES and path.is_file())
            yield from (file for file in files if file.text)


def with_names_from(files: Sequence[Source], table: Table, reading: Reading) -> Table:
    if not files or reading.has_names or any(ref.name is not None for ref in table.classes):
        return table
    names, *others = (read_class_names(file.path, reading.option("classes"), file.encoding) for file in files)
    for file, other in zip(files[1:], others, strict=True):
        if other != names:
            cure = f"Choose one with {reading.option('classes')}."
            raise InputError(f"{files[0].name} and {file.name} name the classes differently. {cure}")
    named = with_class_names(table, names, files[0].name, f"Add its name, or give {reading.option('classes', 'FILE')}.")
    layout = table.layout.noting(f"names from {files[0].path.name}")
    return replace(named, name_files=tuple(file.name for file in files), layout=layout)


def _surroundings(folder: Path) -> list[Path]:
    """As far up as data.yaml is from labels/val or from val/labels, or obj.names from obj_train_data."""
    *_, parent, own = ["", *(step.lower() for step in absolute(folder).parts)]
    if parent == "labels" or (own == "labels" and parent in SPLITS):
        levels = 2
    else:
        levels = int(own == "labels" or own.startswith("obj_"))
    return [above(folder, level) for level in range(levels + 1)]


def _naming(folder: Path, names: Sequence[str], encoding: str | None) -> list[Source]:
    def names_classes(file: Source) -> bool:
        if file.suffix not in _SUFFIXES or (file.suffix == ".txt" and file.stem.lower().lstrip("_") != "classes"):
            return False
        if file.path.name.startswith(".") or not file.path.is_file():
            return False
        if file.suffix in YAML_SUFFIXES:
            return _NAMES_KEY.search(file.text) is not None
        return bool(file.first_character) and (file.suffix != ".txt" or not is_mostly_rows(file))

    likely = (folder / name for name in names if name.lower().endswith(_ENDINGS))
    return list(filter(names_classes, (Source(path, encoding=encoding) for path in likely)))


def lists_at(path: Path, encoding: str | None = None) -> dict[str, dict[str, str]]:
    """Each file that names the classes of the labels there, with its names by id."""
    lists = {}
    with suppress(InputError, OSError):
        labels = Source(path / "any", path, encoding=encoding) if path.is_dir() else Source(path, encoding=encoding)
        for file in name_files(labels) if path.is_dir() or path.is_file() else ():
            with suppress(InputError):
                lists[file.name] = read_class_names(file.path, option("classes"), encoding)
    return lists


def doubted_renaming(table: Table, names: Mapping[str, str], encoding: str | None) -> Iterator[str]:
    """Where the labels' own lists fall short or disagree, the user's names the ids. It must not swap their names."""
    ids = [ref.text for ref in table.used_classes if ref.name is None and table.format in ("yolo", "text")]
    lists = lists_at(Path(table.source), encoding) if ids else {}
    if any(all(own[key] == names.get(key) for key in ids if key in own) for own in lists.values()):
        return
    for file, own in lists.items():
        for key in (key for key in ids if key in names and own.get(key) in set(names.values()) - {names[key]}):
            yield (
                f"{table.source}: the class {key} is {quote(own[key])} in {file}, and would become {quote(names[key])} "
                f"under {option('classes')}. Leave one file beside the labels that names all their ids, and "
                f"{option('classes')} gives those names new ids."
            )
