"""Decides which names in one list of images mean which in another."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product

from detect_eval.data.paths import VIDEO_SUFFIX, Parts, is_video_name, parts, split_of, unpadded_stem, without_extension
from detect_eval.data.refs import AMBIGUOUS, UNKNOWN, places_of

# Label Studio puts a random prefix before an upload's name, and a hash before that of a file in storage.
_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}(?:-|__)(?=.)")
_DIGITS = re.compile(r"\d+")
_NEAR_FOLDERS = 3


def pair_paths(wanted: Sequence[str], known: Sequence[str]) -> list[int]:
    """For each wanted name its place among the known ones, or UNKNOWN, or AMBIGUOUS.

    Whole paths pair first. Then ever shorter endings do, down to the stem, where each side has the ending once.
    """
    wanted_paths, known_paths = ([parts(plain_spaces(name)) for name in names] for names in (wanted, known))
    whole = places_of(known_paths)
    found = [whole.get(path, UNKNOWN) for path in wanted_paths]
    if UNKNOWN not in found:
        return found

    wanted_paths, known_paths = _without_video_suffixes(wanted_paths), _without_video_suffixes(known_paths)
    wanted_stems, known_stems = list(map(without_extension, wanted_paths)), list(map(without_extension, known_paths))
    are_apart = _telling_apart(wanted_paths, known_paths, has_videos=any(map(_is_in_a_video, (*wanted, *known))))

    def pair_endings(ours: list[Parts], theirs: list[Parts], depth: int) -> None:
        endings = [path[-depth:] for path in ours]
        places, uses, taken = places_of(path[-depth:] for path in theirs), Counter(endings), set(found)
        for row, ending in enumerate(endings):
            place = places.get(ending, UNKNOWN) if found[row] == UNKNOWN and uses[ending] == 1 else UNKNOWN
            if place >= 0 and place not in taken and not are_apart(row, place):
                found[row] = place

    # The last two are for a.png.txt, the labels of a.png.jpg.
    forms = (
        (wanted_paths, known_paths),
        (wanted_stems, known_stems),
        (wanted_paths, known_stems),
        (wanted_stems, known_paths),
    )
    deepest = min(max(map(len, wanted_paths)), max(map(len, known_paths), default=0))
    for depth, (ours, theirs) in product(range(deepest, 0, -1), forms):
        pair_endings(ours, theirs, depth)
        if UNKNOWN not in found:
            return found
    _mark_ambiguous(wanted_stems, known_stems, found)
    for ours, theirs in _looser_forms(wanted_paths, known_paths, wanted_stems, known_stems):
        for depth in range(deepest, 0, -1):
            pair_endings(ours, theirs, depth)
        _mark_ambiguous(ours, theirs, found)
    return found


def _is_in_a_video(name: str) -> bool:
    return "/" in name and is_video_name(name.rpartition("/")[0])


def _without_video_suffixes(paths: list[Parts]) -> list[Parts]:
    """The frames of a.mp4 are often kept in a folder called a."""
    plain = {folders: tuple(VIDEO_SUFFIX.sub("", step) for step in folders) for folders in {p[:-1] for p in paths}}
    return [(*plain[path[:-1]], path[-1]) for path in paths]


def _telling_apart(wanted: list[Parts], known: list[Parts], *, has_videos: bool) -> Callable[[int, int], bool]:
    """Whether the folders of two files of one name show that they are different images, and not in other roots."""
    ours, theirs = ({step for path in paths for step in path[:-1]} for paths in (wanted, known))

    @cache
    def differ(own: Parts, other: Parts) -> bool:
        splits = {split_of(own[-_NEAR_FOLDERS:]), split_of(other[-_NEAR_FOLDERS:])}
        if len(splits - {None}) > 1:
            return True
        pairs = zip(reversed(own), reversed(other), strict=False)
        step, other_step = next(((a, b) for a, b in pairs if a != b), ("", ""))
        if not step or step in other or other_step in own or (split_of([step]) and split_of([other_step])):
            return False
        # Either is a folder that the other side has for other images, or they are two of a numbered row.
        are_numbered = _DIGITS.sub("0", step) == _DIGITS.sub("0", other_step)
        return step in theirs or other_step in ours or are_numbered or (has_videos and step == own[-1])

    return lambda row, place: differ(wanted[row][:-1], known[place][:-1])


def _looser_forms(
    wanted: list[Parts], known: list[Parts], wanted_stems: list[Parts], known_stems: list[Parts]
) -> Iterator[tuple[list[Parts], list[Parts]]]:
    """Without an upload's prefix on one side, and with a frame's bare number for the file 000007.jpg."""
    if uploads := _without_upload_prefixes(known_stems):
        yield wanted_stems, uploads
    if uploads := _without_upload_prefixes(wanted_stems):
        yield uploads, known_stems
    if any(all(path[-1].isdigit() for path in paths) for paths in (wanted, known)):
        ours, theirs = ([(*path[:-1], unpadded_stem(path[-1])) for path in paths] for paths in (wanted, known))
        yield ours, theirs


def is_an_upload(name: str) -> bool:
    """Of Label Studio, where a rectangle that was dragged backwards keeps its negative side in every export."""
    return _UPLOAD_PREFIX.match(parts(name)[-1]) is not None


def without_upload_prefix(name: str) -> str:
    return name[found.end() :] if (found := _UPLOAD_PREFIX.match(name)) else name


def _without_upload_prefixes(paths: list[Parts]) -> list[Parts]:
    """Empty unless a prefix has a letter, as eight digits may be a date. An upload's folder says nothing."""
    prefixed = [path[-1][:8] for path in paths if _UPLOAD_PREFIX.match(path[-1])]
    is_in_uploads = any("upload" in path for path in paths)
    if not prefixed or ("".join(prefixed).isdigit() and not is_in_uploads):
        return []
    return [(without_upload_prefix(path[-1]),) for path in paths]


def plain_spaces(name: str) -> str:
    """Spreadsheets, and macOS in the names of screenshots, put in spaces that do not break."""
    return name.replace("\u00a0", " ").replace("\u202f", " ")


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
