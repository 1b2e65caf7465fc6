"""Reads one split of a data.yaml. Its images are the list, and one without a label file is background."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from detect_eval import progress
from detect_eval.data.paths import common_length
from detect_eval.data.refs import Refs, objects_of
from detect_eval.data.table import Images, Layout, Table
from detect_eval.data.values import as_name
from detect_eval.errors import InputError, counted, examples, first_few
from detect_eval.formats.class_search import with_names_from
from detect_eval.formats.data_yaml import DataYaml
from detect_eval.formats.options import Reading
from detect_eval.formats.own_outputs import is_own_output
from detect_eval.formats.parsing.folders import Listing, above, absolute, prefix_of
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.recognition import read_with, readers_of
from detect_eval.formats.split_files import Part, part_at
from detect_eval.formats.text_sorting import is_companion

_FORMAT = "yolo"
_MOST_NAMED = 4


def read_split(path: Path, reading: Reading) -> Table:
    if reading.format not in (None, _FORMAT):
        raise InputError(f"{path} leads to YOLO's labels, not to {reading.format}. Drop {reading.option('format')}.")
    data = DataYaml(path, reading.here)
    key = data.key_of(reading.split)
    places = data.places_of(key)
    data.check_count_of_names(as_written=reading.as_written or reading.has_names)
    parts = [part_at(place, path, reading.here, reading.encoding) for place in places]
    label_folders = [folder for part in parts for folder in part.label_folders]
    listings = {folder: Listing(folder) for folder in label_folders if folder.is_dir()}
    for listing in listings.values():
        listing.refuse_unfinished()

    # One image may be reached in two ways.
    labels = {image: file for part in parts for image, file in part.labels.items()}
    labelled = {image: file for image, file in labels.items() if file}
    table = _read(list(labelled.values()), replace(reading, name_file=path if data.has_names else None))
    root = _around([folder for part in parts for folder in part.image_folders])
    images = _images([*labelled, *(image for image in labels if image not in labelled)], absolute(root))

    where = f"split {key}: images {'in' if all(map(Path.is_dir, places)) else 'from'} {_named(places)}"
    moved = ["not where the file says"] * (not all(places.values()))
    backgrounds = [f"{counted(len(labels) - len(labelled), 'image')} without a label file as background"]
    notes = (where, *moved, f"labels in {_named(label_folders)}", *table.layout.notes)
    table = replace(
        table,
        source=str(path),
        images=images,
        lists_images=True,
        named_after_files=False,
        image_folder=root,
        led_to=tuple(dict.fromkeys(str(own) for part in parts for own in part.paths)),
        # The file says that the rows are YOLO's, so they are never plain text.
        layout=replace(table.layout, notes=notes, open_to=table.layout.open_to if reading.format else ()),
    )
    table = table.noting(*backgrounds * (len(labelled) < len(labels)), *_left_out(parts, listings))
    return table.doubting(*_doubts(path, key, parts))


def _read(files: Sequence[str], reading: Reading) -> Table:
    """With an image for each file, in their order."""
    sources = [Source(file, encoding=reading.encoding) for file in files]
    for source in progress.track("Reading text", sources):
        _ = source.text
    if sources:
        return read_with(readers_of(_FORMAT)[0], sources, reading)
    table = replace(Table.empty(""), format=_FORMAT, layout=Layout(first_class_id=0))
    return with_names_from([Source(reading.name_file)] if reading.name_file else [], table, reading)


def _around(folders: Sequence[Path]) -> Path:
    steps = [absolute(folder).parts for folder in folders]
    if not (shared := common_length(steps)):
        raise InputError(f"The images in {_named(folders)} are on different drives. Move them, or link them, to one.")
    return above(folders[0], len(steps[0]) - shared)


def _images(files: Sequence[str], root: Path) -> Images:
    """Ultralytics saves the predictions for a/1.jpg and b/1.jpg as a_1.txt and b_1.txt, so those are second names."""
    split = [file.rpartition(os.sep) for file in files]
    steps = {folder: Path(folder + os.sep).parts for folder in {folder for folder, _, _ in split}}
    shared = common_length(steps.values())
    within = {folder: "".join(f"{step}/" for step in own[len(root.parts) :]) for folder, own in steps.items()}
    joined = {folder: "".join(f"{step}_" for step in own[shared:]) for folder, own in steps.items()}
    names = [as_name(within[folder] + name) for folder, _, name in split]
    seconds = [as_name(joined[own] + name.rpartition(".")[0]) if joined[own] else None for own, _, name in split]
    return Images.without_sizes(Refs(objects_of(names), objects_of(seconds)))


def _left_out(parts: Sequence[Part], listings: Mapping[Path, Listing]) -> Iterator[str]:
    """The other label files beside those of a list are of other splits."""
    read = {file for part in parts for file in part.labels.values() if file}
    folders = (folder for part in parts if part.place.is_dir() for folder in part.label_folders if folder in listings)
    named = ((prefix_of(folder), listings[folder].named({".txt"})) for folder in folders)
    if unread := {prefix + name for prefix, names in named for name in names} - read:
        # A file may have been read under another spelling of its path.
        unread = set(map(os.path.abspath, unread)) - set(map(os.path.abspath, read))
    others = map(Path, unread)
    if names := [file.name for file in others if not is_companion(file) and not is_own_output(file)]:
        yield f"left out {counted(len(names), 'label file')} without an image ({examples(names)})"
    if absent := list(chain.from_iterable(part.absent for part in parts)):
        yield f"left out {counted(len(absent), 'listed image')} without a file"


def _doubts(path: Path, key: str, parts: Sequence[Part]) -> Iterator[str]:
    for part in (part for part in parts if part.absent):
        yield (
            f"{part.place}: no image file is found for {counted(len(part.absent), 'line')} ({examples(part.absent)}), "
            "so objects could be left out. Restore the images, or correct the list."
        )
    if not any(file for part in parts for file in part.labels.values()):
        folders = [folder for part in parts for folder in part.label_folders]
        yield (
            f"{path}: no image of {key} has a label file in {_named(folders)}, so all would be background. Put a "
            "STEM.txt there for each image."
        )


def _named(paths: Iterable[Path]) -> str:
    return first_few(list(dict.fromkeys(map(str, paths))), _MOST_NAMED, " and ")
