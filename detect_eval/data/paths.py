"""The parts of an image's path, however its system writes it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import PurePath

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
VIDEO_SUFFIX = re.compile(r"\.(?:mp4|avi|mov|mkv|webm|m4v|mpe?g|wmv|flv|mts|h26[45])$", re.IGNORECASE)
# Only a known extension is taken off, so that scan.v2 and frame.001 keep stems of their own.
_EXTENSIONS = IMAGE_SUFFIXES | {".txt", ".xml", ".json"}
_SPLIT = re.compile(r"(train|val|test)(?:ing|id|idation)?[-_]?\d*", re.IGNORECASE)
_ABSOLUTE = re.compile(r"(?:[A-Za-z]:|file:)?[/\\]")


def parts(name: str) -> Parts:
    """A path's folders and file name, however its system writes them."""
    return tuple(part for part in as_name(name).replace("\\", "/").split("/") if part not in ("", ".")) or ("",)


def plain_paths(names: Sequence[str]) -> list[str]:
    """The parts of each with slashes between them, which is how nearly all names are written anyway."""
    joined = f"/{'/'.join(names)}/"
    if as_name(joined) == joined and not any(mark in joined for mark in ("\\", "//", "/./")):
        return list(names)
    return ["/".join(parts(name)) for name in names]


def without_extension(path: str) -> str:
    head, dot, tail = path.rpartition(".")
    return head if (dot + tail).lower() in _EXTENSIONS and head and head[-1] != "/" else path


def is_image_name(name: str) -> bool:
    _, dot, tail = name.rpartition(".")
    return (dot + tail).lower() in IMAGE_SUFFIXES


def is_video_name(name: str) -> bool:
    return VIDEO_SUFFIX.search(name) is not None


def stem(name: str) -> str:
    return without_extension(parts(name)[-1] if "/" in name or "\\" in name or name == "." else as_name(name))


def unpadded_stem(name: str) -> str:
    """Ultralytics writes the stem 000139 as the id 139."""
    text = stem(name)
    return text.lstrip("0") or "0" if text.isdigit() else text


def split_suffix(name: str) -> tuple[str, str]:
    """A file's name without its suffix, and the suffix in lower case. That of gzip does not count."""
    file = PurePath(name).name if "/" in name or "\\" in name else name
    head, _, tail = file.rpartition(".")
    if head and tail.lower() == "gz":
        file = head
        head, _, tail = file.rpartition(".")
    return (head, f".{tail.lower()}") if head and tail else (file, "")


def stem_of_file(name: str) -> str:
    """Unlike an image's name, that of a label file always ends in a suffix."""
    return as_name(split_suffix(name)[0])


def shared_depth(paths: Sequence[Parts]) -> int:
    """How many folders all the paths start with."""
    return common_length({path[:-1] for path in paths})


def common_length(sequences: Iterable[Sequence[str]]) -> int:
    """Of the start that they all share."""
    return len(list(takewhile(lambda items: len(set(items)) == 1, zip(*sequences, strict=False))))


def split_of(folders: Sequence[str]) -> str | None:
    """train, val or test, from the last folder that is named so."""
    return next((found[1].lower() for found in map(_SPLIT.fullmatch, reversed(folders)) if found), None)


def is_absolute(name: str) -> bool:
    return _ABSOLUTE.match(name) is not None


def folders_of(names: Sequence[str]) -> list[str]:
    """Absolute paths lose the folders that all share, which differ between machines."""
    paths = list(map(parts, names))
    shared = shared_depth(paths) if all(map(is_absolute, names)) else 0
    return ["/".join(path[shared:-1]) for path in paths]


def without_roots(names: Sequence[str]) -> list[str]:
    """An absolute path keeps what sets it apart, and no folder that all share. Other names stay as they are."""
    if not any(map(is_absolute, names)):
        return list(names)
    paths = list(map(parts, names))
    shared = shared_depth(paths)
    forms = zip(names, paths, shortest_endings(paths), strict=True)
    return ["/".join(ending[shared - len(path) :]) if is_absolute(name) else name for name, path, ending in forms]


def shortest_endings(paths: Sequence[Parts]) -> list[Parts]:
    """Of each path, as little as sets it apart from the others."""
    uses = Counter(path[start:] for path in set(paths) for start in range(len(path)))
    endings = ((path[start:] for start in reversed(range(len(path)))) for path in paths)
    return [next((end for end in ends if uses[end] == 1), path) for ends, path in zip(endings, paths, strict=True)]
