"""Which files of a folder must go when new labels are written there, so that the two are never read as one."""

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from detect_eval.disk import writing
from detect_eval.errors import InputError, OutputError, counted, examples, option
from detect_eval.formats.class_files import read_class_names
from detect_eval.formats.folder_writing import places_of
from detect_eval.formats.image_lists import LABELS
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.folders import files_in
from detect_eval.formats.parsing.rows import is_mostly_rows
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.recognition import read_with, readers_of, recognise
from detect_eval.formats.registry import JSON, READERS, ROWS, SHEET, SUFFIXES, XML
from detect_eval.formats.text_sorting import is_companion
from detect_eval.formats.writers.yolo import SETTINGS, is_our_settings

_SUFFIXES = {suffix for kind in (JSON, XML, SHEET, ROWS) for suffix in SUFFIXES[kind]}
_LOOSE = {"text", *(reader.format for reader in READERS if reader.bare_numbers)}  # a camera's matrix fits them too
# A file of any other format is no earlier output, and may be a whole data set or a run.
_A_FILE_AN_IMAGE = {reader.format for reader in READERS if reader.file_an_image and reader.kind != JSON}
_EMPTY = "empty"  # in place of a format


def stale_files(
    folder: Path, files: Mapping[str, bytes], to: str, inputs: Sequence[str]
) -> tuple[list[Path], list[str]]:
    """Those to remove, by their paths in the folder, and remarks. Refuses where one can neither go nor stay.

    The first of the inputs is the labels that were read.
    """
    if not folder.is_dir():
        return [], []
    with writing(folder):
        places, given = places_of(folder, files), _Inputs(folder, inputs)
        lost = [
            name
            for name in sorted(filter(given.hold, places))
            if not (folder / name).is_file() or (folder / name).read_bytes() != files.get(name.as_posix())
        ]
    if lost:
        raise OutputError(f"{folder / lost[0]} is one of the inputs, and would be lost. Write to another folder.")

    labels = _labels_in(folder, files, places, to)
    # Beside the input, labels of other formats are rather its other splits than an earlier output.
    source = Path(inputs[0])
    around = (path.resolve() for path in (source, source.parent) if source.exists())
    holds_the_input = any(path.is_relative_to(folder.resolve()) for path in around)
    stale = [name for name, kind in labels.items() if kind == to or (kind in _A_FILE_AN_IMAGE and not holds_the_input)]
    uses = Counter(labels.values())
    stale = [name for name in stale if labels[name] not in _LOOSE or uses[labels[name]] > 1 or name.parts[0] == LABELS]
    ours = {Path(), *(Path(name).parent for name in files), *[Path(LABELS)] * is_our_settings(folder / SETTINGS)}
    for problem, names in (
        ("that are inputs", list(filter(given.hold, stale))),
        ("behind links", [name for name in stale if _is_behind_a_link(folder, name)]),
        ("in folders that the new ones do not go to", [name for name in stale if name.parent not in ours]),
    ):
        if names:
            raise OutputError(
                f"{folder} has labels {problem} ({_examples(names)}). They would be lost, or read with the new "
                "ones. Move them away, or write to another folder."
            )

    staying = list(labels.keys() - set(stale))
    of_theirs = [name for name in _made_from_labels(folder, ours, places) if not given.hold(name)]
    of_theirs = [name for name in of_theirs if to == "yolo" or not holds_the_input]
    remarks = (
        (stale, f"Removed {counted(len(stale), 'older label file')} from {folder} ({_examples(stale)})."),
        (of_theirs, f"Removed what described the older labels of {folder} ({_examples(of_theirs)})."),
        (staying, f"{folder} also has what reads as other formats ({_examples(staying)}). To read it, name its own."),
    )
    return stale + of_theirs, [remark for names, remark in remarks if names]


class _Inputs:
    def __init__(self, folder: Path, inputs: Sequence[str]) -> None:
        self._folder = folder.resolve()
        given = list(map(Path, inputs))
        given += [file for path in given if path.is_dir() for file in files_in(path, _SUFFIXES)]
        # Each step that leads to an input may be a link.
        steps = {step for path in given for step in (path, *path.parents)}
        self._paths = {*map(Path.resolve, given), *(step.parent.resolve() / step.name for step in steps)}

    def hold(self, name: Path) -> bool:
        """Whether an input would be gone with the file or the link of this name."""
        return self._folder / name in self._paths and os.path.lexists(self._folder / name)


def _labels_in(folder: Path, files: Collection[str], places: Collection[Path], to: str) -> dict[Path, str]:
    """Those that no new file replaces, each with its format."""
    names = (path.relative_to(folder) for path in files_in(folder, _SUFFIXES))
    others = (name for name in names if not any(step in places for step in (name, *name.parents)))
    found = {name: kind for name in others if (kind := _format_of(folder / name))}
    # An empty file is an image with nothing in it, but only where rows lie, and then it is of their format.
    written = {**{name: kind for name, kind in found.items() if kind != _EMPTY}, **dict.fromkeys(map(Path, files), to)}
    homes = {name.parent: kind for name, kind in written.items() if name.suffix.lower() == ".txt"}
    for name in found.keys() - written.keys():
        found[name] = homes.get(name.parent, "yolo" if name.parts[0] == LABELS else _EMPTY)
    return {name: kind for name, kind in found.items() if kind != _EMPTY}


def _format_of(path: Path) -> str | None:
    """None unless it surely holds labels."""
    source = Source(path)
    with suppress(InputError):
        if not path.is_file():
            return None
        is_text = source.suffix in SUFFIXES[ROWS]
        if is_text and not source.text.strip():
            return None if is_companion(path) else _EMPTY
        if is_text and source.text.startswith("imagesource:"):
            return "dota"
        if is_text and not is_mostly_rows(source):
            return None
        # Trying every reader on each of a data set's files is slow.
        if (reader := recognise(source, readers_of("yolo")) or recognise(source)) is None:
            return None
        if reader.kind == SHEET:  # any table of numbers looks like one at first
            read_with(reader, [source], Reading())
        return reader.format
    return None


def _is_behind_a_link(folder: Path, name: Path) -> bool:
    return any((folder / step).is_symlink() for step in (name, *name.parents[:-1]))


def _made_from_labels(folder: Path, homes: Collection[Path], places: Collection[Path]) -> list[Path]:
    """The names of the old labels' classes, and what Ultralytics has cached of each folder of them."""
    names = sorted(Path(f"{home}.cache") for home in {Path(LABELS), *homes} if home.name)
    with suppress(InputError):
        if Path(SETTINGS) not in places and read_class_names(folder / SETTINGS, option("classes")):
            names.append(Path(SETTINGS))
    return [name for name in names if (folder / name).is_file() and not _is_behind_a_link(folder, name)]


def _examples(names: Sequence[Path]) -> str:
    return examples(name.as_posix() for name in names)
