"""Which file shows each frame of a video: never that of another sequence, and never one that may be a frame off."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from detect_eval.data.path_pairing import pair_paths
from detect_eval.data.paths import VIDEO_SUFFIX, Parts, is_image_name, parts, stem, stem_of_file
from detect_eval.data.refs import AMBIGUOUS, UNKNOWN
from detect_eval.data.table import Images
from detect_eval.data.values import as_name
from detect_eval.errors import InputError
from detect_eval.formats.parsing.folders import absolute
from detect_eval.formats.sequence_info import has_info, info_in

MAY_BE_OFF = -3  # beside UNKNOWN and AMBIGUOUS

_NUMBERED = re.compile(r"(.*?)([0-9]{1,18})")
_OF_CVAT, _OF_MOT = "frame_", "img1"
_OF_NO_SEQUENCE = re.compile(r"img\d*|imgs|images?|jpegimages|frames?|photos|data|default|train|val|test|", re.I)


class _Reel(NamedTuple):
    """The files of one folder whose names differ only in a number at the end."""

    folder: Path
    prefix: str
    places: dict[int, int]  # by that number
    home: Path | None  # its sequence's folder, where MOTChallenge's layout shows that
    names: Parts  # of the folders that lead to it, and its prefix
    is_anyones: bool  # nothing gives it to a sequence


def files_of_frames(folder: Path, files: Sequence[str], images: Images, labels: Path | None) -> list[int]:
    """Each image's place among the files. ``labels`` is where the truth lies, which tells for a nameless sequence."""
    assert images.frames is not None
    names, frames, reels = images.names, images.frames.tolist(), _reels(absolute(folder), files)
    members = defaultdict(list)
    for image, (name, frame) in enumerate(zip(images.sequence_names, frames, strict=True)):
        if frame is not None:
            members[_steps(name or "")].append(image)
    # A name that was made from the number says nothing of the file.
    is_made = [
        not is_image_name(name) and stem(name).lstrip("0") == str(frame).lstrip("0")
        for name, frame in zip(names, frames, strict=True)
    ]
    found = [UNKNOWN] * len(names) if all(is_made) else pair_paths(names, files)
    owned, owner_of = defaultdict(list), dict[int, Parts]()
    for reel in reels:
        if owner := _owner(reel, members):
            owned[owner].append(reel)
            owner_of |= dict.fromkeys(reel.places.values(), owner)

    for sequence, own in members.items():
        chosen = _of_photos(owned[sequence] or (_nameless(reels, sequence, labels) if len(members) == 1 else []))
        shift = _shift({frames[image] for image in own}, chosen[0]) if len(chosen) == 1 else None
        for image in own:
            if not is_made[image] and found[image] >= 0 and owner_of.get(found[image], sequence) == sequence:
                continue
            if len(chosen) == 1:
                found[image] = _place(chosen[0], None if is_made[image] else names[image], frames[image], shift)
            else:
                found[image] = AMBIGUOUS if chosen or found[image] == AMBIGUOUS else UNKNOWN
    return found


def _owner(reel: _Reel, sequences: Collection[Parts]) -> Parts:
    """The sequence whose name comes last on the way to the files. A name may have several folders."""
    stretches = (reel.names[start:end] for end in range(len(reel.names), 0, -1) for start in range(end))
    return next(filter(sequences.__contains__, stretches), ())


def _place(reel: _Reel, name: str | None, frame: int, shift: int | None) -> int:
    if name is not None:
        numbered = _NUMBERED.fullmatch(stem(name))
        if numbered and numbered[1] == reel.prefix:
            return reel.places.get(int(numbered[2]), UNKNOWN)
        if is_image_name(name):
            return UNKNOWN
    return MAY_BE_OFF if shift is None else reel.places.get(frame + shift, UNKNOWN)


def _steps(path: str) -> Parts:
    """The frames of a.mp4 are often kept in a folder called a."""
    return tuple(VIDEO_SUFFIX.sub("", step) for step in parts(path) if step)


def _reels(root: Path, files: Sequence[str]) -> list[_Reel]:
    groups: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for place, file in enumerate(files):
        if numbered := _NUMBERED.fullmatch(stem(file)):
            places, number = groups[file.rpartition("/")[0], numbered[1]], int(numbered[2])
            places[number] = AMBIGUOUS if number in places else place

    def reel(below: str, prefix: str, places: dict[int, int]) -> _Reel:
        folder, word = root / below, prefix.rstrip("-_. ")
        is_laid_out = folder.name == _OF_MOT or has_info(folder.parent)
        # Above the user's folder a name may be anything, such as that of a project.
        steps = (*root.parts[-2 if _OF_NO_SEQUENCE.fullmatch(root.name) or is_laid_out else -1 :], *parts(below), word)
        is_anyones = all(map(_OF_NO_SEQUENCE.fullmatch, (*parts(below), word)))
        return _Reel(
            folder, prefix, places, folder.parent if is_laid_out else None, _steps("/".join(steps)), is_anyones
        )

    return [reel(*key, places) for key, places in groups.items()]


def _nameless(reels: list[_Reel], sequence: Parts, labels: Path | None) -> list[_Reel]:
    """For the only sequence, where no folder has its name."""
    if labels is not None:
        labels = absolute(labels)
        hints = {
            as_name(stem_of_file(labels.name)),
            as_name(labels.parent.parent.name) * (labels.parent.name == "gt"),
        } - {"", "gt"}
        if near := [reel for reel in reels if reel.home in labels.parents] or [
            reel for reel in reels if hints.intersection(reel.names)
        ]:
            return near
        # Frames that have a truth of their own are not those of another tree's.
        if labels.parent.name == "gt" and has_info(labels.parent.parent):
            return [reel for reel in reels if reel.is_anyones and not (reel.home and has_info(reel.home))]
    if not sequence:
        return reels
    return [reel for reel in reels if reel.is_anyones and not (reel.home and labels and labels.is_dir())]


def _of_photos(reels: list[_Reel]) -> list[_Reel]:
    """A sequence may have other frames beside them, such as masks."""

    def is_stated(reel: _Reel) -> bool:
        with suppress(InputError, OSError):
            return reel.folder.name == (info_in(reel.folder.parent).image_folder or _OF_MOT)
        return reel.folder.name == _OF_MOT

    return reels if len(reels) < 2 else list(filter(is_stated, reels)) or reels


def _shift(frames: set[int], reel: _Reel) -> int | None:
    """What to add to a frame for its file's number. None unless it shows where each side starts to count."""
    numbers, is_of_cvat = reel.places.keys(), reel.prefix == _OF_CVAT
    if frames == numbers or (0 in frames and 0 in numbers):
        return 0
    if is_of_cvat and (numbers == {frame - 1 for frame in frames} or (0 in numbers and 1 in frames)):
        return -1
    is_whole = min(frames) <= 1 and max(frames) - min(frames) + 1 == len(frames)
    if 0 in numbers:  # with one file too many, the first may be that one
        return -1 if is_whole and max(numbers) != max(frames) else None
    if 0 in frames:
        is_from_one = reel.home is not None or (min(numbers) == 1 and max(numbers) == max(frames) + 1)
        return 1 if is_from_one else None
    return None if is_of_cvat and not (min(numbers) == 1 and max(numbers) >= max(frames)) else 0
