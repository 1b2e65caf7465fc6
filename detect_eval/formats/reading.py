"""Reads files or folders, in whichever format they have."""

import os
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from detect_eval import progress
from detect_eval.data.capacity import OverCapacityError
from detect_eval.data.merging import merge
from detect_eval.data.table import Table
from detect_eval.errors import InputError, counted, refuse_doubts
from detect_eval.formats.class_files import PathLike
from detect_eval.formats.options import Reading, related_to_each_other
from detect_eval.formats.parsing.rows import first_rows
from detect_eval.formats.parsing.source import Source, paused_gc
from detect_eval.formats.parsing.turns import unapplied_turns
from detect_eval.formats.recognition import kinds_of, read_with, readers_of, recognise, unrecognised
from detect_eval.formats.registry import IMAGE, ROWS, SHEET, SUFFIXES, Reader
from detect_eval.formats.scanned_reading import scanned

_IF_NO_OTHER_TAKES_IT, _POSSIBLE, _NEEDED = 1, 2, 3


class _Side:
    """Can be read again, even from a pipe. Only the bytes of a pipe are kept, not what was parsed from them."""

    def __init__(self, given: PathLike, reading: Reading) -> None:
        if not os.fspath(given):
            raise InputError("The path is empty. Give a file or a folder.")
        source = Source.at(given, reading.encoding)
        self._path, self._piped, self._reading = source.path, source.piped, reading
        if reading.box_format and self._piped is None and (self._path.is_fifo() or self._path.is_char_device()):
            self._piped = source.read_bytes()

    def _read(self, reading: Reading) -> Table:
        with paused_gc(), _blaming_for_memory(self._path):
            if self._piped is None and self._path.is_dir():
                from detect_eval.formats.folder_reading import read_folder

                table = read_folder(self._path, reading)
            else:
                table = read_file(Source(self._path, piped=self._piped, encoding=reading.encoding), reading)
        return with_last_remarks(table)

    def without_box_format(self) -> Table | None:
        """None where the side cannot be read without it."""
        try:
            return self._read(replace(self._reading, box_format=None))
        except InputError as error:
            if self._reading.box_format is None or isinstance(error, OverCapacityError):
                raise
            return None

    def claim(self, table: Table | None) -> int:
        """How surely --box-format is meant for this side, from what it gave without it."""
        reading = self._reading
        if table is None:
            return _NEEDED
        if reading.box_format not in table.layout.open_to:
            return 0
        if table.format == "yolo" and reading.format is not None:
            return _IF_NO_OTHER_TAKES_IT
        # cxcywh is what YOLO has anyway, so it can only be meant to say that the score is second.
        return _NEEDED if (table.format, reading.box_format) == ("yolo", "cxcywh") else _POSSIBLE

    def with_box_format(self, table: Table | None) -> Table:
        is_text = table is not None and table.format == "yolo" and self._reading.format is None
        return self._read(replace(self._reading, format="text") if is_text else self._reading)


@contextmanager
def _blaming_for_memory(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        traceback.clear_frames(error.__traceback__)  # they hold what was parsed
        raise OverCapacityError(f"{path} does not fit in memory. Split it, or allow more memory.") from None


def read_sides(given: Sequence[tuple[PathLike, Reading]], box_format: str | None) -> list[Table]:
    """One ``--box-format`` serves all. It goes to the sides with the best claim to it."""
    check_one_pipe([path for path, _ in given])
    given = related_to_each_other(given)
    sides = [_Side(path, replace(reading, box_format=box_format)) for path, reading in given]
    tables = [side.without_box_format() for side in sides]
    claims = [side.claim(table) for side, table in zip(sides, tables, strict=True)]
    read = [
        side.with_box_format(table) if table is None or claim == max(claims) > 0 else table
        for side, table, claim in zip(sides, tables, claims, strict=True)
    ]
    if box_format is not None and read and all(len(table) and table.layout.box_format != box_format for table in read):
        formats = " and ".join(dict.fromkeys(table.format for table in read))
        read[-1] = read[-1].warning(f"--box-format has no effect: the order of a box's numbers is fixed in {formats}.")
    for table, (_, reading) in zip(read, given, strict=True):
        refuse_doubts(table.doubts, as_written=reading.as_written)
    return read


def with_last_remarks(table: Table) -> Table:
    """Those on a side as a whole."""
    table = table.warning(*unapplied_turns(table))
    skipped = counted(table.skipped, "point or line", "points or lines")
    return table.warning(f"{table.source}: skipped {skipped}, which have no area.") if table.skipped else table


def check_one_pipe(paths: Sequence[object]) -> None:
    if list(paths).count("-") > 1:
        raise InputError("Only one input can be -, which stands for standard input. Give files for the others.")


def read_file(source: Source, reading: Reading) -> Table:
    progress.report(f"Reading {Path(source.name).name}")
    if found := scanned(source, reading):
        return merge([found[1]], source.name)
    recognised = recognise(source)
    chosen = recognised if recognised and reading.format in (None, recognised.format) else _last_resort(source, reading)
    try:
        return merge([read_with(chosen, [source], reading)], source.name)
    except InputError as error:
        if recognised is None or recognised.format == chosen.format:
            raise
        raise InputError(f"{error} It was read as {chosen.format}, but looks like {recognised.format}.") from None


def _last_resort(source: Source, reading: Reading) -> Reader:
    """The reader that the user insists on, or else the one that can best say what is wrong with the file."""
    if reading.format is not None:
        readers = readers_of(reading.format, kinds_of(source)) or readers_of(reading.format)
        return recognise(source, readers) or readers[0]
    for kind, name in ((SHEET, "csv"), (ROWS, "text"), (IMAGE, "masks")):
        if kind in kinds_of(source) and source.suffix in SUFFIXES[kind]:
            (reader,) = readers_of(name)
            if kind != ROWS or first_rows(source):
                return reader
    raise unrecognised(source)
