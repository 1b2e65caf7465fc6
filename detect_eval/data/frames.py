"""Finds sequences and frames among a file's fields, or in the names of its images.

The fields stay attributes. One that cannot be what its name suggests is nothing more, and its file opens as any other.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath

from detect_eval.arrays import Objects
from detect_eval.data.attributes import Attributes
from detect_eval.data.paths import parts, stem, stem_of_file
from detect_eval.data.refs import Refs, objects_of
from detect_eval.data.table import Images, Table
from detect_eval.data.tracks import has_tracks
from detect_eval.data.values import as_id, as_name, letters_of
from detect_eval.errors import quote

# In letters alone. Of two that a file has, the earlier counts.
FRAME_KEYS = tuple(f"frame{how}" for how in ("", "id", "number", "num", "no", "nr", "index", "idx", "name"))
_ENDINGS = ("", "name", "id", "file", "path")
VIDEO_KEYS = (*(f"{what}{how}" for what in ("video", "sequence", "seq", "clip") for how in _ENDINGS), "vid")
# The formats whose frames count from 1 once they are read, and whose images have no names but those.
OF_FRAMES = ("mot", "visdrone", "cvat")

_BEYOND = 2**62
_WHOLE = re.compile(r"([-+]?[0-9]{1,18})(?:\.0*)?")
_NUMBERED = re.compile(r"(.*?)(?:(?:^|[-_. ])(?:frame|image|img))?[-_. ]?(?<![0-9])([0-9]{1,15})", re.IGNORECASE)
_PLAIN_FOLDERS = ("img1", "img", "imgs", "images", "labels", "frames", "..")


def frame_name(sequence: str | None, frame: int) -> str:
    """For a frame whose image has no name of its own."""
    return f"{sequence}/{frame:06d}" if sequence else f"{frame:06d}"


def whole_number(value: object) -> int | None:
    """7, 7.0 and "7" are one."""
    if isinstance(value, str):
        return int(found[1]) if (found := _WHOLE.fullmatch(value.strip())) else None
    return number if isinstance(number := as_id(value), int) and abs(number) < _BEYOND else None


def frame_number(value: object) -> int | None:
    return None if (number := whole_number(value)) is None or number < 0 else number


def sequence_name(value: object) -> str | None:
    return None if (known := as_id(value)) is None else as_name(str(known).strip()) or None


def keys_among(fields: Iterable[str], usual: Sequence[str]) -> list[str]:
    return sorted((key for key in fields if letters_of(key) in usual), key=lambda key: usual.index(letters_of(key)))


def frames_in(fields: Attributes) -> Objects | None:
    """Each one's number, or None."""
    for key in keys_among(fields, FRAME_KEYS):
        numbers = list(map(frame_number, fields[key]))
        if numbers.count(None) < len(numbers):
            return objects_of(numbers)
    return None


def sequences_in(fields: Attributes) -> Objects | None:
    for key in keys_among(fields, ("sequence", *VIDEO_KEYS)):
        names = list(map(sequence_name, fields[key]))
        if any(names):
            return objects_of(names)
    return None


def bad_frame(value: object) -> str:
    return f"the frame is {quote(value)}. Give its number, which is whole and not negative."


def with_frames(images: Images, fields: Attributes, locate: Callable[[int], str]) -> Images:
    """``fields`` and ``locate`` are of the images."""
    if (frames := frames_in(fields)) is None:
        return images
    given = fields[keys_among(fields, FRAME_KEYS)[0]]
    origins = [None if value in (None, "") else locate(row) for row, value in enumerate(given)]
    return replace(images, sequences=sequences_in(fields), frames=frames, origins=objects_of(origins))


def _are_distinct(*columns: Iterable[object]) -> bool:
    rows = list(zip(*columns, strict=True))
    return len(set(rows)) == len(rows)


def _folder_of(name: str) -> str | None:
    return next((folder for folder in parts(name)[-2::-1] if folder.lower() not in _PLAIN_FOLDERS), None)


def with_distinct_frames(table: Table, files: Sequence[str]) -> Table:
    """Of a whole side, with each image's file. No two frames then share a name, and no two images a frame."""
    images = table.images
    if images.frames is None or None in (frames := images.frames.tolist()):
        return table
    names, sequences = images.names, images.sequence_names
    if not any(sequences) and not _are_distinct(frames):
        folders = list(map(_folder_of, names))
        if all(folders) and _are_distinct(folders, frames):
            sequences = folders
        elif len(set(files)) > 1 and (has_tracks(table) or names == [frame_name(None, own) for own in frames]):
            sequences, table = _file_names(files), table.noting("a file a sequence")
        images = replace(images, sequences=objects_of(sequences))

    mentions = set(zip(names, sequences, frames, strict=True))
    if len({mention[1:] for mention in mentions}) < len(mentions):
        return replace(table, images=replace(images, frames=None), track_fault=_shared_frame(images, sequences, frames))
    if len(set(names)) < len(mentions) and not images.refs.have_distinct_ids:
        renamed = [f"{own}/{name}" if own else name for own, name in zip(sequences, names, strict=True)]
        renamed = renamed if len(set(renamed)) == len(mentions) else list(map(frame_name, sequences, frames))
        images = replace(images, refs=Refs(objects_of(renamed), images.refs.ids))
    return replace(table, images=images)


def _file_names(files: Sequence[str]) -> list[str | None]:
    """Their stems, or where they share those, their folders."""
    paths = {file: PurePath(file) for file in set(files)}
    names = {file: stem_of_file(path.name) for file, path in paths.items()}
    if not _are_distinct(names.values()):
        names = {file: as_name(path.parent.name) for file, path in paths.items()}
    return list(map(names.__getitem__, files))


def _shared_frame(images: Images, sequences: Sequence[str | None], frames: list[int]) -> str:
    names, firsts = images.names, dict[object, int]()
    rows = ((row, firsts.setdefault(key, row)) for row, key in enumerate(zip(sequences, frames, strict=True)))
    row, first = next((row, first) for row, first in rows if names[row] != names[first])
    return (
        f"{'' if images.origins is None else f'{images.origins[row]}: '}the images {quote(names[first])} and "
        f"{quote(names[row])} are both frame {frames[row]}. Give each frame one image, and each video the name of its "
        "sequence."
    )


def numbered_by_names(images: Images) -> Images | None:
    """As frames, if each name ends in a number of its own: clip_7.txt, clip/img1/000007.jpg or frame_000007.png."""
    if not images.refs.is_named.all():
        return None
    sequences, frames = [], []
    for name in images.names:
        if not (found := _NUMBERED.fullmatch(stem(name))):
            return None
        sequences.append(found[1] or _folder_of(name))
        frames.append(int(found[2]))
    if not _are_distinct(sequences, frames):
        return None
    return replace(images, sequences=objects_of(sequences), frames=objects_of(frames))
