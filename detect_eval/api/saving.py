"""Writes a table in another format."""

import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from detect_eval import progress
from detect_eval.api.image_folder import checked_folder, measure
from detect_eval.data.paths import split_suffix
from detect_eval.data.table import Table
from detect_eval.errors import InputError, OutputError, check_choice, counted, examples
from detect_eval.formats.class_files import PathLike
from detect_eval.formats.parsing.folders import files_in
from detect_eval.formats.registry import SAVED_GEOMETRIES, WRITERS, writer_of
from detect_eval.formats.writers.fitting import fitted
from detect_eval.render.files import is_a_stream, refuse_to_overwrite, write_atomically, write_folder_atomically


@dataclass(frozen=True)
class Saved:
    format: str
    shapes: int
    warnings: list[str]


def checked_target(path: PathLike, to: str | None, source: str, *, force: bool) -> str:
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
    refuse_to_overwrite(target, [source])
    if target.exists() and target.is_dir() != is_folder:
        kinds = ("file", "folder")
        raise OutputError(
            f"{target} is a {kinds[target.is_dir()]}, and {to} is a {kinds[is_folder]}. Give another path."
        )
    is_taken = any(target.iterdir()) if target.is_dir() else os.path.lexists(target) and not is_a_stream(target)
    if is_taken and not force:
        raise OutputError(f"{target} already exists. Give --force to write over it, or another path.")
    return to


def save(table: Table, path: PathLike, to: str | None, *, force: bool, images: PathLike | None, geometry: str) -> Saved:
    check_choice("--geometry", geometry, SAVED_GEOMETRIES)
    to = checked_target(path, to, table.source, force=force)
    writer = writer_of(to)
    table, warnings = _measured(table, checked_folder(images) or table.image_folder)
    if geometry != "auto":
        table = replace(
            table, shapes=table.shapes.as_boxes() if geometry == "box" else table.shapes.preferring_outlines()
        )
    progress.report(f"Writing {to}")
    table = fitted(table, to, writer.HOLDS)
    output = writer.write(table)
    warnings += [*table.warnings, *output.losses]

    if isinstance(output.text, str):
        _write_file(path, _encoded(output.text))
    else:
        warnings += _write_folder(
            Path(path), {name: _encoded(text) for name, text in output.text.items()}, table.source
        )
    return Saved(to, len(table), warnings)


def _measured(table: Table, folder: Path | None) -> tuple[Table, list[str]]:
    """Sizes that the labels state are kept."""
    unknown = np.flatnonzero(np.isnan(table.images.sizes[:, 0]))
    if folder is None or not len(unknown):
        return table, []
    sizes = measure(folder, table.images)
    lacking = table.images.take(np.flatnonzero(np.isnan(sizes[:, 0]))).names
    warning = f"No file in {folder} gives the size of {counted(len(lacking), 'image')} ({examples(lacking)})."
    return replace(table, images=replace(table.images, sizes=sizes)), [warning] if lacking else []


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


def _write_folder(folder: Path, files: dict[str, bytes], source: str) -> list[str]:
    """Older label files are not ours to delete, but they would be read with the new ones."""
    paths = {folder / name for name in files}
    older = set(files_in(folder, {path.suffix for path in paths})) if folder.is_dir() else set()
    given = Path(source).resolve()
    for path in older & paths:
        if given == path.resolve() or (given.is_dir() and path.resolve().is_relative_to(given)):
            raise OutputError(f"{path} is one of the inputs, and would be lost. Write to another folder.")
    write_folder_atomically(folder, files)
    left = [path.relative_to(folder).as_posix() for path in older - paths]
    warning = f"{folder} still has {counted(len(left), 'older file')} ({examples(left)}). Remove any that are labels."
    return [warning] if left else []
