"""YOLO's data.yaml: which splits it has, and where on this machine each lies."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from detect_eval.data.paths import Parts, is_absolute, parts, split_of
from detect_eval.errors import InputError, examples, first_few, option, quote, refuse_doubts
from detect_eval.formats.class_files import YAML_SUFFIXES, yaml_in
from detect_eval.formats.parsing.folders import absolute
from detect_eval.formats.parsing.source import Source

_VAL = ("val", "valid", "validation")
_NO_SPLITS = ("path", "names", "nc", "download", "kpt_shape", "kpt_names", "kpt_oks_sigmas", "flip_idx", "channels")
_NOTHING: tuple[object, ...] = ("", "~", "null", "Null", "NULL", [])
_DOWNLOADS = "datasets"  # the folder in which Ultralytics keeps data sets, unless it is set up otherwise
_MOST_SHOWN = 6


def is_data_yaml(given: object) -> bool:
    return isinstance(given, str | os.PathLike) and Path(given).suffix.lower() in YAML_SUFFIXES


def check_split(truth: object, split: object) -> None:
    """A split is never without effect."""
    if split is not None and not isinstance(split, str):
        raise InputError(f"{option('split')} is {quote(split)}. Give the name of one split, such as val.")
    if split is None or is_data_yaml(truth):
        return
    is_a_path = isinstance(truth, str | os.PathLike)
    problem, cure = (f"{truth} is none", "give that file") if is_a_path else ("the truth is no file", "give it to load")
    raise InputError(f"{option('split')} chooses from a YOLO data.yaml, and {problem}. Drop it, or {cure}.")


class DataYaml:
    def __init__(self, path: Path, here: Path = Path()) -> None:
        """``here`` is the user's working folder."""
        self.path, self._here = path, here
        document = yaml_in(Source(path))
        items = document.items() if isinstance(document, dict) else ()
        self._keys: dict[str, Any] = {key.lower(): value for key, value in items if value not in _NOTHING}
        self.splits = [key for key in self._keys if split_of([key.removeprefix("mini")])]

    @property
    def has_names(self) -> bool:
        return "names" in self._keys

    def check_count_of_names(self, *, as_written: bool) -> None:
        names, count = self._keys.get("names"), self._keys.get("nc")
        if isinstance(names, list | dict) and isinstance(count, str) and count.removesuffix(".0") != str(len(names)):
            doubt = (
                f"{self.path}: nc is {quote(count)} and names has {len(names):,}, so the ids may be off. Correct one."
            )
            refuse_doubts([doubt], as_written=as_written)

    def key_of(self, split: str | None) -> str:
        name = _VAL[0] if split is None else split.lower()
        if name in self._keys and name not in _NO_SPLITS:
            return name
        keys = [key for key in _VAL if key in self._keys and name in _VAL]
        if len(keys) == 1:
            return keys[0]
        if not self.splits:
            raise InputError(
                f"{self.path} names no split of a YOLO data set. Add a line such as 'val: images/val', or give the "
                "folder of the labels, such as labels/val."
            )
        raise InputError(
            f"{self.path} has no split {quote(name)}. It has {examples(self.splits, 8)}. Choose one with "
            f"{option('split', 'NAME')}."
        )

    def places_of(self, key: str) -> dict[Path, bool]:
        """The folders and lists of a split, each with whether it is where the file says."""
        value, root = self._keys[key], self._keys.get("path", ".")
        entries = value if isinstance(value, list) else [value]
        if not isinstance(root, str):
            raise InputError(f"{self.path}: path is not one folder. Write it as 'path: datasets/cats', or remove it.")
        if not all(isinstance(entry, str) and entry.strip() for entry in entries):
            raise InputError(f"{self.path}: {key} is not a path or a list of paths. Write it as '{key}: images/{key}'.")
        found: dict[Path, tuple[Parts, bool]] = {}
        for entry in dict.fromkeys(entries):
            place, is_as_written = self._find(key, root, entry)
            if found.setdefault(place, (parts(entry), is_as_written))[0] != parts(entry):
                raise InputError(f"{self.path}: two paths of {key} would both be '{place}'. Correct them.")
        return {place: is_as_written for place, (_, is_as_written) in found.items()}

    def _find(self, key: str, root: str, entry: str) -> tuple[Path, bool]:
        if "://" in entry:
            raise InputError(f"{self.path}: {key} is an address, and nothing is downloaded. Write the folder's path.")
        written, moved = self._as_written(root, entry), list(self._as_moved(root, entry))
        for places in (written, moved):
            found = list({os.path.realpath(place): place for place in places[::-1] if exists(place)}.values())[::-1]
            if len(found) > 1:
                raise InputError(
                    f"{self.path}: {key} could be {_listed(found, ' or ')}. Write the absolute path of the data set "
                    "under 'path'."
                )
            if found:
                return found[0], places is written
        unrun = " Its 'download' is never run." if "download" in self._keys else ""
        raise InputError(
            f"{self.path}: the images of {key} are not found. Looked for {_listed([*written, *moved], ', ')}.{unrun} "
            "Write the folder of the data set under 'path', or give the folder of the labels."
        )

    def _as_written(self, root: str, entry: str) -> list[Path]:
        """Ultralytics starts a relative ``path`` from the working folder, and people mean the file's."""
        starts = [self.path.parent, *[self._here] * ("path" in self._keys)]
        return [joined(start, root, entry) for start in starts]

    def _as_moved(self, root: str, entry: str) -> Iterator[Path]:
        """Where the data would be if the file was written on another machine, or for another working folder."""
        home, steps = self.path.parent, _without_start(entry)
        if is_absolute(entry):
            # A lone "images" could be those of any split.
            yield from endings_under(home, steps, fewest=1 if entry.lower().endswith(".txt") else 2)
            return
        roots = [*endings_under(home, _without_start(root), fewest=0)]
        if "path" in self._keys:
            roots += [joined(start, root) for start in (home, self._here, home / _DOWNLOADS, self._here / _DOWNLOADS)]
        # Roboflow writes ../valid/images for a folder beside the file, or starts with the name of the file's folder.
        yield from (joined(folder, *way) for folder in roots for way in ([entry], steps))
        own = absolute(home).parts
        yield from (joined(home, *steps[depth:]) for depth in range(1, len(steps)) if own[-depth:] == steps[:depth])


def joined(folder: Path, *paths: str) -> Path:
    """The paths may be of any system. One that is absolute starts afresh."""
    for path in paths:
        folder = Path(path.replace("\\", "/")) if is_absolute(path) else folder / path.replace("\\", "/")
    return Path(os.path.normpath(folder))


def endings_under(folder: Path, steps: Parts, *, fewest: int) -> Iterator[Path]:
    """The longest first."""
    return (joined(folder, *steps[start:]) for start in range(len(steps) - fewest + 1))


def exists(path: Path | str) -> bool:
    """Unlike Path's, this takes a name that is too long, or a folder that is closed, for one that is not there."""
    return os.path.exists(path)  # noqa: PTH110


def _without_start(path: str) -> Parts:
    return tuple(step for step in parts(path) if step not in ("", os.pardir) and not step.endswith(":"))


def _listed(places: Sequence[Path], between: str) -> str:
    """In quotes, by which a report knows a path of any machine."""
    return first_few(list(map(str, dict.fromkeys(places))), _MOST_SHOWN, between, repr)
