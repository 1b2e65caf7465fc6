"""Writes a table in another format."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from detect_eval import progress
from detect_eval.analysis.mix_ups import misplaced
from detect_eval.api.image_folder import checked_folder
from detect_eval.data.capacity import locating
from detect_eval.data.paths import split_suffix
from detect_eval.data.table import Table
from detect_eval.data.units import with_units
from detect_eval.errors import InputError, OutputError, check_choice, counted, examples, refuse_doubts
from detect_eval.formats.class_files import PathLike
from detect_eval.formats.disk import is_a_stream, refuse_to_overwrite, write_atomically, write_folder_atomically
from detect_eval.formats.earlier_ids import doubted_ids
from detect_eval.formats.parsing.folders import files_in
from detect_eval.formats.registry import SAVED_GEOMETRIES, WRITERS, writer_of
from detect_eval.formats.writers.fitting import UNNAMED_CLASS, fitted

_LABEL_SUFFIXES = (".txt", ".xml", ".yaml", ".yml", ".names")


@dataclass(frozen=True)
class Saved:
    format: str
    shapes: int
    warnings: list[str]


def checked_target(path: PathLike, to: str | None, inputs: Sequence[str | None], *, force: bool) -> str:
    """The format. This can refuse before anything is read."""
    if not os.fspath(path):
        raise InputError("The path to write is empty. Give a file or a folder.")
    target = Path(path)
    suffix = split_suffix(target.name)[1]
    to = to or next((name for name, own in WRITERS.items() if own == suffix), None)
    if to is None:
        raise InputError(f"{target} does not tell its format. Give --to with one of: {', '.join(WRITERS)}.")
    check_choice("--to", to, list(WRITERS))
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
    is_taken = any(target.iterdir()) if target.is_dir() else os.path.lexists(target) and not is_a_stream(target)
    if is_taken and not force:
        raise OutputError(f"{target} already exists. Give --force to write over it, or another path.")
    return to


def save(
    table: Table,
    path: PathLike,
    to: str | None,
    *,
    force: bool,
    images: PathLike | None,
    geometry: str,
    as_written: bool,
) -> Saved:
    check_choice("--geometry", geometry, SAVED_GEOMETRIES)
    inputs = [table.source, *table.name_files]
    to = checked_target(path, to, inputs, force=force)
    writer = writer_of(to)
    table, warnings = _measured(table, checked_folder(images) or table.image_folder)
    (table,) = with_units(table, has_photos=False, as_written=as_written)
    warnings += misplaced(table, "the input", table.images.sizes)
    if geometry != "auto":
        table = replace(
            table, shapes=table.shapes.as_boxes() if geometry == "box" else table.shapes.preferring_outlines()
        )
    progress.report(f"Writing {to}")
    with locating(lambda _: inputs[0]):
        table = fitted(table, to, writer.HOLDS)
        output = writer.write(table)
    warnings += [*table.warnings, *output.losses]
    if set(output.made_up_ids.values()) - {UNNAMED_CLASS}:
        refuse_doubts(() if path == "-" else doubted_ids(output.made_up_ids, Path(path), to), as_written=as_written)
        warnings.append(
            f"{to} needs class ids, so they were made up from the names. For the same ids in every split, and in the "
            "truth and the predictions, give --classes FILE."
        )

    if isinstance(output.text, str):
        _write_file(path, _encoded(output.text))
    else:
        warnings += _write_folder(Path(path), {name: _encoded(text) for name, text in output.text.items()}, inputs)
    return Saved(to, len(table), warnings)


def _measured(table: Table, folder: Path | None) -> tuple[Table, list[str]]:
    """Sizes that the labels state are kept."""
    if folder is None:
        return table, []
    from detect_eval.formats.photos import OF_SIZE, Photos

    photos = Photos(folder, table.images)
    sizes = photos.sizes
    lacking = table.images.take(np.flatnonzero(np.isnan(sizes[:, 0]))).names
    warning = f"No file in {folder} gives the size of {counted(len(lacking), 'image')} ({examples(lacking)})."
    return replace(table, images=replace(table.images, sizes=sizes)), photos.warnings(OF_SIZE) + [warning] * bool(
        lacking
    )


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _write_file(path: PathLike, data: bytes) -> None:
    if path == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    elif Path(path).suffix.lower() == ".gz":
        import gzip

        write_atomically(Path(path), gzip.compress(data, mtime=0))
    else:
        write_atomically(Path(path), data)


def _write_folder(folder: Path, files: dict[str, bytes], inputs: Sequence[str]) -> list[str]:
    """Older label files are not ours to delete, but they would be read with the new ones."""
    paths = {folder / name for name in files}
    older = set(files_in(folder, _LABEL_SUFFIXES)) if folder.is_dir() else set()
    given = [Path(name).resolve() for name in inputs]
    for path in older & paths:
        if any(map(path.resolve().is_relative_to, given)):
            raise OutputError(f"{path} is one of the inputs, and would be lost. Write to another folder.")
    write_folder_atomically(folder, files)
    left = [path.relative_to(folder).as_posix() for path in older - paths]
    warning = f"{folder} still has {counted(len(left), 'older file')} ({examples(left)}). Remove any that are labels."
    return [warning] if left else []
