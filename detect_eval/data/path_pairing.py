"""Decides which names in one list of images mean which in another."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import product

from detect_eval.data.paths import (
    VIDEO_SUFFIX,
    is_video_name,
    parts,
    plain_paths,
    split_of,
    unpadded_stem,
    without_extension,
)
from detect_eval.data.refs import AMBIGUOUS, UNKNOWN, places_of
from detect_eval.errors import InputError, examples, quote, suggestion

# Label Studio puts a random prefix before an upload's name, and a hash before that of a file in storage.
_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}(?:-|__)(?=.)")
_DIGITS = re.compile(r"\d+")
_NEAR_FOLDERS = 3


def pair_paths(wanted: Sequence[str], known: Sequence[str]) -> list[int]:
    """For each wanted name its place among the known ones, or UNKNOWN, or AMBIGUOUS.

    Whole paths pair first. Then ever shorter endings do, down to the stem, where each side has the ending once.
    """
    wanted_paths, known_paths = (plain_paths(_with_plain_spaces(names)) for names in (wanted, known))
    whole = places_of(known_paths)
    found = [whole.get(path, UNKNOWN) for path in wanted_paths]

    def is_done() -> bool:
        return UNKNOWN not in found or len(set(found) - {UNKNOWN, AMBIGUOUS}) == len(known)

    if is_done():
        return found
    ours, theirs = _Paths(wanted_paths).without_video_suffixes(), _Paths(known_paths).without_video_suffixes()
    our_stems, their_stems = ours.changed(without_extension), theirs.changed(without_extension)
    are_apart = _telling_apart(ours, theirs, has_videos=_is_any_in_a_video([*wanted, *known]))

    def pair_endings(own: _Paths, others: _Paths, depth: int) -> None:
        endings, places = own.endings(depth), places_of(others.endings(depth))
        if places.keys().isdisjoint(endings):
            return
        uses, taken = Counter(endings), set(found)
        for row, ending in enumerate(endings):
            place = places.get(ending, UNKNOWN) if found[row] == UNKNOWN and uses[ending] == 1 else UNKNOWN
            if place >= 0 and place not in taken and not (are_apart and are_apart(row, place)):
                found[row] = place

    # The last two are for a.png.txt, the labels of a.png.jpg.
    forms = ((ours, theirs), (our_stems, their_stems), (ours, their_stems), (our_stems, theirs))
    depths = range(min(ours.depth, theirs.depth), 0, -1)
    for depth, form in product(depths, forms):
        pair_endings(*form, depth)
        if is_done():
            return found
    _mark_ambiguous(our_stems, their_stems, found)
    for form in _looser_forms(ours, theirs, our_stems, their_stems):
        for depth in depths:
            pair_endings(*form, depth)
        _mark_ambiguous(*form, found)
    return found


def check_found(name: str, place: int, known: Sequence[str]) -> None:
    """Of an image that a user asks for."""
    if place < 0:
        problem = "could be several images" if place == AMBIGUOUS else "is not among the images"
        raise InputError(f"{quote(name)} {problem}: {examples(known)}.{suggestion(name, known)}")


class _Paths:
    """Texts with slashes between their parts. Most lists have no folders, and are spared all work on those."""

    def __init__(self, paths: list[str]) -> None:
        self.paths = paths
        self.depth = 1 + (max(path.count("/") for path in paths) if "/" in "".join(paths) else 0)

    @cached_property
    def folders(self) -> list[str]:
        return [path.rpartition("/")[0] for path in self.paths] if self.depth > 1 else [""] * len(self.paths)

    @cached_property
    def files(self) -> list[str]:
        return [path.rpartition("/")[2] for path in self.paths] if self.depth > 1 else self.paths

    def endings(self, depth: int) -> list[str]:
        if depth >= self.depth:
            return self.paths
        return self.files if depth == 1 else ["/".join(path.split("/")[-depth:]) for path in self.paths]

    def changed(self, change: Callable[[str], str]) -> "_Paths":
        return _Paths(list(map(change, self.paths)))

    def without_video_suffixes(self) -> "_Paths":
        """The frames of a.mp4 are often kept in a folder called a."""
        plain = {own: "/".join(VIDEO_SUFFIX.sub("", step) for step in own.split("/")) for own in set(self.folders)}
        if all(own == without for own, without in plain.items()):
            return self
        return _Paths([plain[own] + path[len(own) :] for own, path in zip(self.folders, self.paths, strict=True)])


def _is_any_in_a_video(names: list[str]) -> bool:
    return any(map(is_video_name, {name.rpartition("/")[0] for name in names if "/" in name}))


def _telling_apart(wanted: _Paths, known: _Paths, *, has_videos: bool) -> Callable[[int, int], bool] | None:
    """Whether the folders of two files of one name show that they are different images, and not in other roots."""
    if min(wanted.depth, known.depth) == 1:
        return None
    ours, theirs = ({step for folder in set(side.folders) for step in folder.split("/")} for side in (wanted, known))

    @cache
    def differ(folder: str, other_folder: str) -> bool:
        own, other = (name.split("/") if name else [] for name in (folder, other_folder))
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

    return lambda row, place: differ(wanted.folders[row], known.folders[place])


def _looser_forms(
    wanted: _Paths, known: _Paths, wanted_stems: _Paths, known_stems: _Paths
) -> Iterator[tuple[_Paths, _Paths]]:
    """Without an upload's prefix on one side, and with a frame's bare number for the file 000007.jpg."""

    def unpadded(path: str) -> str:
        folder, slash, file = path.rpartition("/")
        return folder + slash + unpadded_stem(file)

    if uploads := _without_upload_prefixes(known_stems):
        yield wanted_stems, uploads
    if uploads := _without_upload_prefixes(wanted_stems):
        yield uploads, known_stems
    if any(all(map(str.isdigit, side.files)) for side in (wanted, known)):
        yield wanted.changed(unpadded), known.changed(unpadded)


def is_an_upload(name: str) -> bool:
    """Of Label Studio, where a rectangle that was dragged backwards keeps its negative side in every export."""
    return _UPLOAD_PREFIX.search(name) is not None and _UPLOAD_PREFIX.match(parts(name)[-1]) is not None


def without_upload_prefix(name: str) -> str:
    return name[found.end() :] if (found := _UPLOAD_PREFIX.match(name)) else name


def _without_upload_prefixes(side: _Paths) -> _Paths | None:
    """None unless a prefix has a letter, as eight digits may be a date. An upload's folder says nothing."""
    prefixed = [file[:8] for file in filter(_UPLOAD_PREFIX.match, side.files)]
    if not prefixed or ("".join(prefixed).isdigit() and not any("upload" in path.split("/") for path in side.paths)):
        return None
    return _Paths(list(map(without_upload_prefix, side.files)))


def _with_plain_spaces(names: Sequence[str]) -> Sequence[str]:
    return names if "".join(names).isascii() else list(map(plain_spaces, names))


def plain_spaces(name: str) -> str:
    """Spreadsheets, and macOS in the names of screenshots, put in spaces that do not break."""
    return name.replace("\u00a0", " ").replace("\u202f", " ")


def _mark_ambiguous(wanted: _Paths, known: _Paths, found: list[int]) -> None:
    """A name that is left over is ambiguous if it could still be a longer or shorter form of a free one."""
    free = defaultdict(list)
    for place in set(range(len(known.paths))).difference(found):
        free[known.files[place]].append(f"/{known.paths[place]}")
    for row in (row for row, place in enumerate(found) if place == UNKNOWN):
        path = f"/{wanted.paths[row]}"
        if any(path.endswith(other) or other.endswith(path) for other in free.get(wanted.files[row], ())):
            found[row] = AMBIGUOUS
