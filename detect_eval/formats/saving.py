"""Writes a table in another format."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from detect_eval import progress
from detect_eval.data.capacity import locating
from detect_eval.data.outside import far_outside, outside_warnings
from detect_eval.data.paths import split_suffix
from detect_eval.data.refs import Ref, Refs
from detect_eval.data.table import Table
from detect_eval.data.units import with_units
from detect_eval.disk import holds_data, is_a_stream, write_atomically, writing
from detect_eval.errors import InputError, OutputError, check_choice, counted, examples, option, quote, refuse_doubts
from detect_eval.formats.class_files import PathLike
from detect_eval.formats.class_search import lists_at
from detect_eval.formats.earlier_ids import clashes
from detect_eval.formats.folder_writing import replace_folder
from detect_eval.formats.image_folder import ImageFolder, checked_folder
from detect_eval.formats.older_labels import stale_files
from detect_eval.formats.overwriting import refuse_to_overwrite
from detect_eval.formats.parsing.folders import absolute
from detect_eval.formats.recognition import readers_of
from detect_eval.formats.registry import ROWS, SAVED_GEOMETRIES, SETUPS, SUFFIXES, WRITERS, writer_of
from detect_eval.formats.writers.fitting import UNNAMED_CLASS, fitted
from detect_eval.formats.writers.output import Output
from detect_eval.frozen import frozen


@frozen
class Saved:
    format: str
    shapes: int
    warnings: list[str]
    setup: Path | None = None  # the file beside it, for a labelling tool


def checked_target(path: PathLike, to: str | None, inputs: Sequence[str | None], *, force: bool) -> str:
    """The format. This can refuse before anything is read."""
    if not os.fspath(path):
        raise InputError("The path to write is empty. Give a file or a folder.")
    target = Path(path)
    suffix = split_suffix(target.name)[1]
    to = to or next((name for name, own in WRITERS.items() if own == suffix), None)
    if to is None:
        raise InputError(f"{target} does not tell its format. Give {option('to')} with one of: {', '.join(WRITERS)}.")
    check_choice(option("to"), to, list(WRITERS))
    is_folder = WRITERS[to] is None
    if path == "-":
        if is_folder:
            raise InputError(f"{to} is a folder of files, so it cannot go to standard output. Give a folder.")
        return to
    refuse_to_overwrite(target, inputs)
    names_a_folder = target.is_dir() or os.fspath(path).endswith(("/", os.sep))
    if (target.exists() or names_a_folder) and names_a_folder != is_folder:
        kinds = ("file", "folder")
        raise OutputError(
            f"{target} is a {kinds[names_a_folder]}, and {to} is a {kinds[is_folder]}. Give another path."
        )
    if setup := _setup_beside(path, to):
        refuse_to_overwrite(setup, inputs)
    for file in (file for file in (target, setup) if file and not force and _is_taken(file)):
        raise OutputError(f"{file} already exists. Give {option('force', True)} to write over it, or another path.")
    return to


def _setup_beside(path: PathLike, to: str) -> Path | None:
    if to not in SETUPS or path == "-" or is_a_stream(Path(path)):
        return None
    return Path(path).with_name(Path(Path(path).name.removesuffix(".gz")).stem + SETUPS[to])


def _is_taken(target: Path) -> bool:
    with writing(target):
        if target.is_dir():
            return any(target.iterdir())
        return holds_data(target) or (target.is_symlink() and not target.exists())


def save(
    table: Table,
    path: PathLike,
    to: str | None,
    *,
    force: bool,
    images: PathLike | None,
    geometry: str,
    as_written: bool,
    has_given_ids: bool,
) -> Saved:
    """``has_given_ids`` says that the user has listed the classes, whose ids are then written as they are."""
    check_choice(option("geometry"), geometry, SAVED_GEOMETRIES)
    inputs = [table.source, *table.name_files, *table.led_to]
    to = checked_target(path, to, inputs, force=force)
    writer = writer_of(to)
    warnings = [] if path == "-" else inside_the_inputs(table, Path(path), to)
    table, unmeasured = _measured(table, checked_folder(images) or table.image_folder, to)
    warnings += unmeasured
    if has_given_ids:
        table = replace(table, layout=replace(table.layout, first_class_id=0))
    (table,) = with_units(table, has_photos=False, as_written=as_written)
    warnings += outside_warnings(table, "the input", far_outside(table, table.images.sizes))
    if geometry == "box":
        table = replace(table, shapes=table.shapes.without_keypoints().as_boxes())
    elif geometry != "auto":
        table = replace(table, shapes=table.shapes.preferring_outlines())
    progress.report(f"Writing {to}")
    with locating(lambda _: inputs[0]):
        table = fitted(table, to, writer.HOLDS)
        output = writer.write(table)
    if has_given_ids and output.class_ids == "made up":
        raise InputError(
            f"{table.source}: {to} needs a class for every shape, and {option('load.classes')} has no "
            f"{quote(UNNAMED_CLASS)} for those without one. Add it to the list, or give each shape a class."
        )
    warnings += [*table.warnings, *output.losses]
    if path != "-":
        warnings += _checked_ids(output, Path(path), to, are_given=has_given_ids, as_written=as_written)
    if output.class_ids == "made up" and set(output.class_names.values()) - {UNNAMED_CLASS}:
        warnings.append(
            f"{to} needs class ids, so they were made up from the names. For the same ids in every split, and in the "
            f"truth and the predictions, give {option('load.classes', 'FILE')}."
        )

    if isinstance(output.text, str):
        write_file(path, output.text)
    else:
        warnings += _write_folder(Path(path), {name: _encoded(text) for name, text in output.text.items()}, to, inputs)
        warnings += _other_lists(Path(path), output.class_names) if to == "yolo" else []
    if setup := _setup_beside(path, to):
        write_file(setup, output.setup)
    return Saved(to, len(table), warnings, setup)


def inside_the_inputs(table: Table, target: Path, to: str) -> list[str]:
    folders = (table.source, *table.led_to)
    return [warning for folder in folders for warning in _inside_the_input(table, folder, target, to)][:1]


def _inside_the_input(table: Table, folder: str, target: Path, to: str) -> list[str]:
    """A folder that mixes formats is refused when it is read, but not one that has more of the same, or masks."""
    source, real = Path(folder).resolve(), target.resolve()
    if not source.is_dir() or not real.is_relative_to(source):
        return []
    is_read = WRITERS[to] is None or any(split_suffix(real.name)[1] in own for own in SUFFIXES.values())
    if not is_read or any(step.startswith(".") for step in real.relative_to(source).parts):
        return []
    are_rows = all(readers_of(name)[0].kind == ROWS for name in (table.format, to))
    where = f"{target} is {'one of the inputs' if real == source else f'inside {folder}'}"
    if are_rows or table.format in (to, "masks"):
        raise OutputError(f"{where}, so the next run would read the output as input. Write outside that folder.")
    return [f"{where}, which then mixes formats. To read that again, name its format."]


def _checked_ids(output: Output, target: Path, to: str, *, are_given: bool, as_written: bool) -> list[str]:
    """The user's own list wins over an earlier output, with a warning."""
    names = output.class_names if set(output.class_names.values()) - {UNNAMED_CLASS} else {}
    found = clashes(names, target, to, splits_only=are_given or output.class_ids == "kept")
    if are_given:
        return [f"{clash} Convert that again with the same {option('load.classes')}." for clash in islice(found, 1)]
    cure = f"For the same ids in both, give {option('load.classes', 'FILE')}, such as that one."
    refuse_doubts((f"{clash} {cure}" for clash in found), as_written=as_written)
    return []


def _measured(table: Table, folder: Path | None, to: str) -> tuple[Table, list[str]]:
    """Sizes that the labels state are kept. A labelling tool gets the names of the files."""
    if folder is None:
        return table, []
    from detect_eval.formats.photos import Photos

    photos = Photos(ImageFolder(folder), table.images)
    sizes = photos.sizes
    lacking = table.images.take(np.flatnonzero(np.isnan(sizes[:, 0]))).names
    warning = f"No file in {folder} gives the size of {counted(len(lacking), 'image')} ({examples(lacking)})."
    images = replace(table.images, sizes=sizes)
    if to in SETUPS:
        # Label Studio's local storage must be a folder under its document root.
        start = absolute(folder).name * (to == "label-studio")
        files = map(photos.file, range(len(images)))
        refs = (
            ref if file is None else Ref(Path(start, file.relative_to(folder)).as_posix(), ref.id)
            for ref, file in zip(images.refs, files, strict=True)
        )
        images = replace(images, refs=Refs.of(refs))
    return replace(table, images=images), photos.warnings() + [warning] * bool(lacking)


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def write_file(path: PathLike, text: str) -> None:
    data = _encoded(text)
    if path == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    elif Path(path).suffix.lower() == ".gz":
        import gzip

        write_atomically(Path(path), gzip.compress(data, mtime=0))
    else:
        write_atomically(Path(path), data)


def _write_folder(folder: Path, files: Mapping[str, bytes], to: str, inputs: Sequence[str]) -> list[str]:
    stale, remarks = stale_files(folder, files, to, inputs)
    replace_folder(folder, files, stale)
    return remarks


def _other_lists(folder: Path, names: Mapping[str, str]) -> list[str]:
    """A classes.txt is the user's, so it stays."""
    return [
        f"{file} would be read with the new labels, and is not their list of classes. Check it, or remove it."
        for file, listed in lists_at(folder).items()
        if listed != names
    ]
