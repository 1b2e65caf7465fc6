"""The image files of one split of a data.yaml, and their label files, as Ultralytics finds them."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from detect_eval.data.paths import parts
from detect_eval.errors import InputError, examples
from detect_eval.formats.data_yaml import DataYaml, endings_under, exists, is_data_yaml, joined
from detect_eval.formats.image_lists import IMAGES, LABELS, mirrored
from detect_eval.formats.parsing.folders import files_in
from detect_eval.formats.parsing.source import Source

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


@dataclass(frozen=True)
class Part:
    """What one path of a split leads to."""

    place: Path  # a folder, or a list of images
    labels: dict[Path, Path | None]  # of each image
    image_folders: list[Path]
    label_folders: list[Path]
    absent: list[str]  # the lines of a list that are no image file

    @property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys([self.place, *self.image_folders, *self.label_folders]))


def part_at(place: Path, data: Path, here: Path, encoding: str | None) -> Part:
    """``data`` is the data.yaml, and ``here`` the user's working folder."""
    is_folder = place.is_dir()
    images, absent = (files_in(place, _SUFFIXES), []) if is_folder else _listed(place, data, here, encoding)
    if not images:
        found = f" Its lines, such as {examples(absent, 1)}, are no image files on this machine." if absent else ""
        raise InputError(f"{data}: '{place}' has no image.{found} Correct the path, or give the folder of the labels.")
    folders = {image.parent for image in images}
    outermost = [place] if is_folder else _outermost(folders)

    def by(way: Callable[[Path], Path]) -> Part:
        homes = {folder: way(folder) for folder in folders}
        files = (homes[image.parent] / f"{image.stem}.txt" for image in images)
        labels = {image: file if exists(file) else None for image, file in zip(images, files, strict=True)}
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


def _listed(file: Path, data: Path, here: Path, encoding: str | None) -> tuple[list[Path], list[str]]:
    """The images that a list names, and the lines that name none."""
    names = defaultdict(list)
    for line in Source(file, encoding=encoding).lines:
        folder, slash, name = line.text.strip("\"',;").replace("\\", "/").rpartition("/")
        names[folder + slash].append(name)
    images, absent = [], []
    for written, own in names.items():
        # Ultralytics starts ./ from the list, and any other path from the working folder.
        starts = [file.parent] if written.startswith("./") else [here, file.parent]
        moved = (end for home in (file.parent, data.parent) for end in endings_under(home, parts(written), fewest=1))
        folders = (*(joined(start, written) for start in starts), *moved)
        folder_found = next((folder for folder in folders if any(exists(folder / name) for name in own)), None)
        for name in own:
            if folder_found and PurePosixPath(name).suffix.lower() in _SUFFIXES and exists(folder_found / name):
                images.append(folder_found / name)
            else:
                absent.append(written + name)
    return sorted(set(images), key=lambda path: path.parts), absent


def _outermost(folders: set[Path]) -> list[Path]:
    return sorted((folder for folder in folders if folders.isdisjoint(folder.parents)), key=os.fspath)
