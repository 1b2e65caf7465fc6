"""The sequences of a tracking benchmark: which files of a tree hold them, what they are called, and their frames."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from detect_eval.arrays import Bools, Floats
from detect_eval.data.paths import stem_of_file
from detect_eval.data.shapes import MOST_NORMALISED
from detect_eval.data.values import as_name
from detect_eval.data.video import UNNAMED
from detect_eval.errors import InputError, counted, examples, option
from detect_eval.formats.class_files import YAML_SUFFIXES
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.bare_numbers import are_whole, most, sample_of, widths_of
from detect_eval.formats.parsing.folders import Listing, above, absolute, files_in
from detect_eval.formats.parsing.rows import first_rows
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.registry import ROWS, SHEET, SUFFIXES
from detect_eval.formats.sequence_info import SequenceInfo, has_info, info_in

_TRUTH, _DETECTIONS = "gt", "det"
_BARE = 6
_OF_A_BENCHMARK = re.compile(r"MOT\d\d-\d\d(?:-[A-Z]+)?|dancetrack\d{4}|uav\d{7}_\d{5}_v")


def start_with_frames(sample: Floats) -> Bools:
    """Whether each row starts with a frame, a track's id and a box."""
    in_pixels = (sample[:, 4:6] > 1).all(axis=1)
    normalised = (np.abs(sample[:, 2:6]) <= MOST_NORMALISED).all(axis=1) & (sample[:, 8] == -1)
    return np.asarray(are_whole(sample[:, 0], 0) & are_whole(sample[:, 1], -1) & (in_pixels | normalised))


def may_hold_sequences(listing: Listing) -> bool:
    return not {_TRUTH, _DETECTIONS}.isdisjoint(map(str.lower, listing.stems))


def is_in_a_tree(path: Path) -> bool:
    """As gt/gt.txt and det/det.txt are."""
    return _role(path) is not None and absolute(path).parent.name.lower() == _role(path)


def sequence_files(paths: Sequence[Path], encoding: str | None, *, is_truth: bool) -> list[Path]:
    """Those of a folder's text files that hold this side's sequences. None unless it is laid out as MOTChallenge's."""
    truths, detections = ([path for path in paths if _role(path) == role] for role in (_TRUTH, _DETECTIONS))
    if not _hold_frames(truths + detections, encoding):
        return []
    if is_truth and truths:
        return truths
    own_folders = {path.parent for path in truths + detections if is_in_a_tree(path)}
    others = [path for path in paths if _role(path) is None and path.parent not in own_folders]
    results = [path for path in others if _is_empty(path) or _hold_frames([path], encoding)]
    return results if any(not _is_empty(path) for path in results) else detections or truths


def may_be_bare_results(path: Path, encoding: str | None) -> bool:
    """Text files that are empty, or have frames with only six numbers a row. Only the truth can tell what they are."""

    def is_bare(file: Path) -> bool:
        sample = sample_of([Source(file, encoding=encoding)])
        return _is_empty(file) or most(start_with_frames(sample) & (widths_of(sample) == _BARE))

    with suppress(InputError, OSError):
        if not path.is_dir():
            return path.suffix.lower() == ".txt" and _is_empty(path)
        files = [file for file in path.iterdir() if not file.name.startswith(".")]
        return bool(files) and all(file.suffix.lower() == ".txt" and is_bare(file) for file in files)
    return False


def are_named_after(path: Path, sequences: set[str]) -> bool:
    """A lone file needs no name for a lone sequence."""
    if not path.is_dir():
        return len(sequences) == 1
    return all(file.stem in sequences for file in path.iterdir() if not file.name.startswith("."))


def info_of(source: Source) -> SequenceInfo:
    """From the seqinfo.ini of the file's sequence."""
    if source.piped is not None or _role(source.path) is None:
        return SequenceInfo()
    return info_in(_home(source.path), source.encoding)


def sequence_of(source: Source, name: str) -> str:
    """A file given alone has no name for its images, but its figures need one. The working folder must not show."""
    if name or (_role(source.path) is None and source.piped is None):
        return name or source.stem
    folder = source.path.parent.parent.name if is_in_a_tree(source.path) else ""
    return info_of(source).name or as_name(folder.strip(".")) or UNNAMED


def names_and_doubts(sources: Sequence[Source], reading: Reading) -> tuple[list[str], list[str]]:
    """Each file's sequence. A file given alone has none, unless the other side is a folder to find it in."""
    own, related = sources[0].folder or sources[0].path, list(map(Path, reading.related))
    other = next((path for path in related if path != own and path.suffix.lower() not in YAML_SUFFIXES), own)
    theirs = _sequences_in(other, reading) if other != own else {}
    names = _names(sources, set(theirs) - {""})
    for name in (name for name, uses in Counter(names).items() if uses > 1):
        alike = [source for source, own_name in zip(sources, names, strict=True) if own_name == name]
        files = [source.name for source in sources if source.stem == alike[0].stem]
        files = files if len(files) > 1 and _role(alike[0].path) is None else [source.name for source in alike]
        raise InputError(f"{files[0]} and {files[1]} are of the same sequence. Give the folder of one run.")
    is_comparable = reading.is_truth is False and related[:1] == [other] and theirs and "" not in (*names, *theirs)
    doubts = _doubted_sequences(own, set(names), other, theirs, reading) if is_comparable else []
    if reading.is_truth is False and is_in_a_tree(sources[0].path) and _role(sources[0].path) == _TRUTH:
        doubts[:0] = _doubted_order(own, other, reading)
    return names, doubts


def _doubted_order(results: Path, truth: Path, reading: Reading) -> list[str]:
    """For results that lie in gt/gt.txt."""
    paths = files_in(truth, SUFFIXES[ROWS]) if truth.is_dir() else [truth] * (truth.suffix.lower() == ".txt")
    doubt = (
        f"The predictions, {results}, are laid out as MOTChallenge's truth, and the truth, {truth}, as its results. "
        "They may be swapped. Give the truth first."
    )
    return [doubt] * (_TRUTH not in map(_role, paths) and _hold_frames(paths, reading.encoding))


def _doubted_sequences(
    results: Path, names: set[str], truth: Path, theirs: dict[str, bool], reading: Reading
) -> list[str]:
    # The CSV files of a folder are read one by one.
    sheets = {stem_of_file(path.name) for path in files_in(results, SUFFIXES[SHEET])} if results.is_dir() else set()
    if (missing := set(theirs) - names - sheets) and not reading.may_lack_images:
        return [
            f"{results} has no file for {counted(len(missing), 'sequence')} of {truth} ({examples(missing)}), whose "
            f"objects would all be misses; it has {examples(names)}. Name each file after its sequence, give the truth "
            f"of just those, or give {option('missing_images', 'miss')}."
        ]
    # A truth that states its frames refuses any others by itself.
    strays = set() if all(theirs.values()) else names - set(theirs)
    doubt = (
        f"{truth} lacks {counted(len(strays), 'sequence')} of {results} ({examples(strays)}). Move those files away."
    )
    return [doubt] * bool(strays)


def _sequences_in(folder: Path, reading: Reading) -> dict[str, bool]:
    """Those of the other side, each with whether it has a seqinfo.ini."""
    with suppress(InputError):
        paths = files_in(folder, SUFFIXES[ROWS]) if folder.is_dir() else []
        chosen = sequence_files(paths, reading.encoding, is_truth=not reading.is_truth)
        if not chosen and _hold_frames(paths, reading.encoding):
            chosen = [path for path in paths if _is_empty(path) or _hold_frames([path], reading.encoding)]
        names = _names([Source(path, folder) for path in chosen], set()) if chosen else []
        return {name: has_info(_home(path)) for name, path in zip(names, chosen, strict=True)}
    return {}


def _names(sources: Sequence[Source], known: set[str]) -> list[str]:
    stems = Counter(source.stem for source in sources)

    def name(source: Source) -> str:
        home = _home(source.path)
        folder = as_name(absolute(home).name)
        is_below = source.folder is not None and absolute(source.folder) in absolute(home).parents
        by_folder = _role(source.path) or stems[source.stem] > 1 or (folder in known and source.stem not in known)
        found = folder if by_folder else source.stem
        if found in known or (known and _OF_A_BENCHMARK.fullmatch(found)):
            return found
        if _role(source.path):
            return found if is_below or (has_info(home) and bool(source.folder or known)) else ""
        return found if source.folder else ""

    return list(map(name, sources))


def _role(path: Path) -> str | None:
    name = stem_of_file(path.name).lower()
    return name if name in (_TRUTH, _DETECTIONS) else None


def _home(path: Path) -> Path:
    """The folder of the file's sequence."""
    return above(path.parent, 1) if is_in_a_tree(path) else path.parent


def _is_empty(path: Path) -> bool:
    return path.is_file() and not path.stat().st_size


def _hold_frames(paths: Sequence[Path], encoding: str | None) -> bool:
    """By the first of them that has rows."""
    with suppress(InputError):
        for source in (Source(path, encoding=encoding) for path in paths):
            if first_rows(source, most=1):
                return most(start_with_frames(sample_of([source])))
    return False
