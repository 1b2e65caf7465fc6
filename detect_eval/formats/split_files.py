"""The image files of one split of a data.yaml, and their label files, as Ultralytics finds them."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from detect_eval.data.paths import parts
from detect_eval.errors import InputError, examples
from detect_eval.formats.data_yaml import DataYaml, endings_under, exists, is_data_yaml, joined
from detect_eval.formats.image_lists import IMAGES, LABELS, mirrored
from detect_eval.formats.parsing.folders import Listing, absolute, in_order, prefix_of
from detect_eval.formats.parsing.source import Source
from detect_eval.frozen import frozen

_Images = list[tuple[Path, list[str]]]  # in order, as runs of the files of one folder

# Those that Ultralytics runs a model on. Its cache puts a .npy beside each.
_SUFFIXES = {
    *(".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif"),
    *(".jp2", ".heic", ".heif", ".mpo", ".dng"),
}
# From a folder of images to that of their labels. Ultralytics follows links first, and most people mean the link.
_WAYS_TO_LABELS: tuple[Callable[[Path], Path], ...] = (
    lambda folder: mirrored(folder, IMAGES, LABELS) or folder,
    lambda folder: mirrored(folder.resolve(), IMAGES, LABELS) or folder,
    lambda folder: folder,
)


@frozen
class Part:
    """What one path of a split leads to."""

    place: Path  # a folder, or a list of images
    labels: dict[str, str | None]  # of each image, by its absolute path
    image_folders: list[Path]
    label_folders: list[Path]
    absent: list[str]  # the lines of a list that are no image file

    @property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys([self.place, *self.image_folders, *self.label_folders]))


def part_at(place: Path, data: Path, here: Path, encoding: str | None) -> Part:
    """``data`` is the data.yaml, and ``here`` the user's working folder."""
    is_folder = place.is_dir()
    images, absent = (_found_in(place), []) if is_folder else _listed(place, data, here, encoding)
    if not images:
        found = f" Its lines, such as {examples(absent, 1)}, are no image files on this machine." if absent else ""
        raise InputError(f"{data}: '{place}' has no image.{found} Correct the path, or give the folder of the labels.")
    folders = {folder for folder, _ in images}
    outermost = [place] if is_folder else _outermost(folders)

    def by(way: Callable[[Path], Path]) -> Part:
        homes = {folder: way(folder) for folder in folders}
        labels: dict[str, str | None] = {}
        for folder, names in images:
            own, home = prefix_of(absolute(folder)), prefix_of(homes[folder])
            files = [f"{home}{name.rpartition('.')[0]}.txt" for name in names]
            labels |= {own + name: file if exists(file) else None for name, file in zip(names, files, strict=True)}
        return Part(place, labels, outermost, _outermost({*map(way, outermost), *homes.values()}), absent)

    labelled = (part for part in map(by, _WAYS_TO_LABELS) if any(part.labels.values()))
    return next(labelled, None) or by(_WAYS_TO_LABELS[0])


def led_to(inputs: Iterable[str | None]) -> list[str]:
    """The folders and lists of every split, for those of the inputs that are a data.yaml, as far as they are found."""
    found: list[Path] = []
    for path in (Path(given) for given in inputs if given and is_data_yaml(given)):
        with suppress(InputError):
            data = DataYaml(path)
            for key in data.splits:
                with suppress(InputError):
                    for place in data.places_of(key):
                        found.append(place)
                        found += part_at(place, path, Path(), None).paths
    return list(map(str, dict.fromkeys(found)))


def _found_in(place: Path) -> _Images:
    return [(place / folder, names) for folder, names in _by_folder(Listing(place).named(_SUFFIXES))]


def _by_folder(paths: Iterable[str]) -> list[tuple[str, list[str]]]:
    runs = groupby((path.rpartition("/") for path in paths), itemgetter(0, 1))
    return [("".join(folder), [name for *_, name in run]) for folder, run in runs]


def _listed(file: Path, data: Path, here: Path, encoding: str | None) -> tuple[_Images, list[str]]:
    """The images that a list names, and the lines that name none."""
    names = defaultdict(list)
    for line in Source(file, encoding=encoding).lines.texts().tolist():
        folder, slash, name = line.strip("\"',;").replace("\\", "/").rpartition("/")
        names[folder + slash].append(name)
    images, absent = [], []
    for written, own in names.items():
        # Ultralytics starts ./ from the list, and any other path from the working folder.
        starts = [file.parent] if written.startswith("./") else [here, file.parent]
        moved = (end for home in (file.parent, data.parent) for end in endings_under(home, parts(written), fewest=1))
        folders = (*(joined(start, written) for start in starts), *moved)
        folder_found = next((folder for folder in folders if any(exists(folder / name) for name in own)), None)
        prefix = None if folder_found is None else prefix_of(folder_found).replace(os.sep, "/")
        for name in own:
            stem, dot, suffix = name.rpartition(".")
            if prefix is not None and stem and (dot + suffix).lower() in _SUFFIXES and exists(prefix + name):
                images.append(prefix + name)
            else:
                absent.append(written + name)
    return [(Path(folder), own) for folder, own in _by_folder(in_order(set(images)))], absent


def _outermost(folders: set[Path]) -> list[Path]:
    return sorted((folder for folder in folders if folders.isdisjoint(folder.parents)), key=os.fspath)
