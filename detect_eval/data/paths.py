"""Decides which names in one list of images mean which in another."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product, takewhile
from pathlib import PurePath

from detect_eval.data.refs import AMBIGUOUS, UNKNOWN, places_of
from detect_eval.data.values import as_name

Parts = tuple[str, ...]

STANDARD_INPUT = "standard input"

IMAGE_SUFFIXES = frozenset(
    (
        *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif", ".jp2"),
        *(".heic", ".heif", ".jxl", ".pgm", ".ppm", ".pbm", ".pnm", ".tga", ".mpo", ".exr", ".hdr", ".dng"),
        *(".cr2", ".nef", ".arw", ".raw", ".dcm", ".dicom", ".nii", ".fits", ".svs", ".ndpi", ".npy", ".pdf"),
    )
)
# Only a known extension is taken off, so that scan.v2 and frame.001 keep stems of their own.
_EXTENSIONS = IMAGE_SUFFIXES | {".txt", ".xml", ".json"}
_ABSOLUTE = re.compile(r"(?:[A-Za-z]:|file:)?[/\\]")


def parts(name: str) -> Parts:
    """A path's folders and file name, however its system writes them."""
    return tuple(part for part in as_name(name).replace("\\", "/").split("/") if part not in ("", ".")) or ("",)


def without_extension(path: Parts) -> Parts:
    head, dot, tail = path[-1].rpartition(".")
    return (*path[:-1], head) if head and (dot + tail).lower() in _EXTENSIONS else path


def is_image_name(name: str) -> bool:
    _, dot, tail = name.rpartition(".")
    return (dot + tail).lower() in IMAGE_SUFFIXES


def stem(name: str) -> str:
    return without_extension(parts(name))[-1]


def split_suffix(name: str) -> tuple[str, str]:
    """A file's name without its suffix, and the suffix in lower case. That of gzip does not count."""
    path = PurePath(name)
    if path.suffix.lower() == ".gz":
        path = PurePath(path.stem)
    return path.stem, path.suffix.lower()


def stem_of_file(name: str) -> str:
    """Unlike an image's name, that of a label file always ends in a suffix."""
    return as_name(split_suffix(name)[0])


def shared_depth(paths: Sequence[Parts]) -> int:
    """How many folders all the paths start with."""
    levels = zip(*{path[:-1] for path in paths}, strict=False)
    return len(list(takewhile(lambda level: len(set(level)) == 1, levels)))


def is_absolute(name: str) -> bool:
    return _ABSOLUTE.match(name) is not None


def folders_of(names: Sequence[str]) -> list[str]:
    """Absolute paths lose the folders that all share, which differ between machines."""
    paths = list(map(parts, names))
    shared = shared_depth(paths) if all(map(is_absolute, names)) else 0
    return ["/".join(path[shared:-1]) for path in paths]


def shortest_endings(paths: Sequence[Parts]) -> list[Parts]:
    """Of each path, as little as sets it apart from the others."""
    uses = Counter(path[start:] for path in set(paths) for start in range(len(path)))
    endings = ((path[start:] for start in reversed(range(len(path)))) for path in paths)
    return [next((end for end in ends if uses[end] == 1), path) for ends, path in zip(endings, paths, strict=True)]


def pair_paths(wanted: Sequence[str], known: Sequence[str]) -> list[int]:
    """For each wanted name its place among the known ones, or UNKNOWN, or AMBIGUOUS.

    Whole paths pair first. Then ever shorter endings do, down to the stem, where each side has the ending once.
    """
    wanted_paths, known_paths = ([parts(plain_spaces(name)) for name in names] for names in (wanted, known))
    whole = places_of(known_paths)
    found = [whole.get(path, UNKNOWN) for path in wanted_paths]
    if UNKNOWN not in found:
        return found

    wanted_stems, known_stems = list(map(without_extension, wanted_paths)), list(map(without_extension, known_paths))
    # The last two are for a.png.txt, the labels of a.png.jpg.
    forms = (
        (wanted_paths, known_paths),
        (wanted_stems, known_stems),
        (wanted_paths, known_stems),
        (wanted_stems, known_paths),
    )
    deepest = min(max(map(len, wanted_paths)), max(map(len, known_paths), default=0))
    for depth, (ours, theirs) in product(range(deepest, 0, -1), forms):
        _pair_unique([path[-depth:] for path in ours], [path[-depth:] for path in theirs], found)
        if UNKNOWN not in found:
            return found
    _mark_ambiguous(wanted_stems, known_stems, found)
    return found


def plain_spaces(name: str) -> str:
    """Spreadsheets, and macOS in the names of screenshots, put in spaces that do not break."""
    return name.replace("\u00a0", " ").replace("\u202f", " ")


def _pair_unique(wanted: list[Parts], known: list[Parts], found: list[int]) -> None:
    places, uses, taken = places_of(known), Counter(wanted), set(found)
    for row, ending in enumerate(wanted):
        place = places.get(ending, UNKNOWN)
        if found[row] == UNKNOWN and place >= 0 and uses[ending] == 1 and place not in taken:
            found[row] = place


def _mark_ambiguous(wanted: list[Parts], known: list[Parts], found: list[int]) -> None:
    """A name that is left over is ambiguous if it could still be a longer or shorter form of a free one."""
    taken = set(found)
    free = defaultdict(list)
    for place, path in enumerate(known):
        if place not in taken:
            free[path[-1]].append(path)
    for row, path in enumerate(wanted):
        if found[row] == UNKNOWN and any(path[-len(other) :] == other[-len(path) :] for other in free[path[-1]]):
            found[row] = AMBIGUOUS
