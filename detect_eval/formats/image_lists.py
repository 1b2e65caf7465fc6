"""Completes a folder of label files, one an image, from the image files beside it or from a list such as train.txt."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import takewhile
from pathlib import Path

import numpy as np

from detect_eval.data.path_pairing import pair_paths
from detect_eval.data.paths import IMAGE_SUFFIXES, is_image_name, parts, plain_paths, stem
from detect_eval.data.refs import UNKNOWN, Ref, Refs, objects_of
from detect_eval.data.table import Table
from detect_eval.data.values import as_name
from detect_eval.errors import counted, examples
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.folders import Listing, above, absolute
from detect_eval.formats.parsing.source import Source

IMAGES, LABELS = "images", "labels"
SPLITS = {"train", "val", "valid", "test"}


def listed_names(source: Source) -> list[str]:
    """The paths in a file that holds nothing but paths of images."""
    if not all(is_image_name(line.text.strip('",;')) for line in source.excerpt.lines[:1]):
        return []
    names = list(takewhile(is_image_name, (text.strip('",;') for text in source.lines.texts().tolist())))
    return list(map(as_name, names)) if len(names) == len(source.lines) else []


def with_listed_images(table: Table, listing: Listing, listed: Sequence[str], reading: Reading) -> Table:
    """An image without a label file is background, unless the folder holds predictions."""
    root, files = _image_files(listing, is_yolo=table.format == "yolo")
    names = list(map(as_name, files))
    places = _places(names, table)
    if max(places, default=UNKNOWN) >= 0:
        table = replace(table, image_folder=root)
    else:
        names = list(dict.fromkeys(listed))
        places = _places(names, table)

    is_truth = not table.has_scores if reading.is_truth is None else reading.is_truth
    labelled = {place: name for name, place in zip(names, places, strict=True) if place >= 0}
    if not labelled:
        return table
    refs = table.images.refs
    if table.named_after_files:
        refs, rows = Refs(refs.names.copy(), refs.ids.copy()), np.fromiter(labelled, np.int64)
        refs.names[rows], refs.ids[rows] = objects_of(list(labelled.values())), None
    bare = _unlabelled(names, places, table) if is_truth else []
    images = replace(table.images, refs=refs).adding(Refs.of(map(Ref, bare)))
    table = replace(table, images=images, lists_images=True)
    warning = (
        f"{table.source} has no label file for {counted(len(bare), 'image')} ({examples(bare)}), counted as "
        "background. If they were never labelled, move them away."
    )
    return table.warning(warning) if bare else table


def mirrored(folder: Path, old: str, new: str) -> Path | None:
    """A YOLO label's path is its image's, with the last ``images`` changed to ``labels``."""
    steps = absolute(folder).parts
    if old not in steps:
        return None
    below = steps[len(steps) - steps[::-1].index(old) :]
    return above(folder, len(below) + 1).joinpath(new, *below)


def _image_files(listing: Listing, *, is_yolo: bool) -> tuple[Path, list[str]]:
    files, mirror = listing.named(IMAGE_SUFFIXES), mirrored(listing.folder, LABELS, IMAGES)
    if files or not is_yolo or mirror is None:
        return listing.folder, files
    return mirror, Listing(mirror).named(IMAGE_SUFFIXES) if mirror.is_dir() else []


def _places(names: Sequence[str], table: Table) -> list[int]:
    @cache
    def common_form(folder: str) -> str:
        return "".join(f"{step}/" for step in folder.split("/") if step.lower() not in (IMAGES, LABELS, ""))

    def common_forms(paths: list[str]) -> list[str]:
        if "/" not in "".join(paths):
            return paths
        return [common_form(folder) + file for folder, _, file in (path.rpartition("/") for path in paths)]

    return pair_paths(*(common_forms(plain_paths(own)) for own in (names, table.images.names))) if names else []


def _unlabelled(names: Sequence[str], places: Sequence[int], table: Table) -> list[str]:
    """Pictures elsewhere than among the labelled images, such as plots and masks, are not of the data set."""
    if UNKNOWN not in places:
        return []
    paths = (path for path, place in zip(plain_paths(names), places, strict=True) if place >= 0)
    homes = {tuple(filter(None, folder.split("/"))) for folder in {path.rpartition("/")[0] for path in paths}}
    second_names = {stem(str(name)) for name in table.images.refs.ids if name is not None}

    def is_at_home(name: str) -> bool:
        folders = parts(name)[:-1]
        return folders in homes or any(IMAGES in home and folders[: len(home)] == home for home in homes)

    rest = (name for name, place in zip(names, places, strict=True) if place == UNKNOWN)
    return [name for name in rest if is_at_home(name) and stem(name) not in second_names]
