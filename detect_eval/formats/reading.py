"""Reads files or folders, in whichever format they have."""

import os
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING

from detect_eval import progress
from detect_eval.data.capacity import OverCapacityError, as_one_input
from detect_eval.data.merging import merge
from detect_eval.data.table import Table
from detect_eval.data.texts import doubted_texts
from detect_eval.data.track_fields import with_track_ids
from detect_eval.errors import InputError, counted, option, refuse_doubts
from detect_eval.formats.class_files import PathLike
from detect_eval.formats.data_yaml import is_data_yaml
from detect_eval.formats.held import Held
from detect_eval.formats.options import Reading, related_to_each_other
from detect_eval.formats.parsing.rotation import doubted_turns
from detect_eval.formats.parsing.source import Source, paused_gc
from detect_eval.formats.recognition import kinds_of, read_with, readers_of, recognise, unrecognised
from detect_eval.formats.registry import IMAGE, ROWS, SHEET, SUFFIXES, Reader
from detect_eval.formats.scanned_reading import scanned

if TYPE_CHECKING:
    from detect_eval.formats.folder_reading import Folder

# Their readers have looked for track ids, as they know each record's line.
_WITH_OWN_IDS = ("native", "coco", "csv", "supervision", "mot")


class _Claim(IntEnum):
    """How surely ``box_format`` is meant for a side."""

    NONE = 0
    LAST_RESORT = 1
    OVER_ITS_FORMAT = 2
    INSISTED_YOLO = 3
    POSSIBLE = 4
    NEEDED = 5


class _Side:
    """Can be read again, even from a pipe. A pipe's bytes are kept for that, and a folder's list and text files."""

    def __init__(self, given: PathLike | Held, reading: Reading) -> None:
        if not isinstance(given, Held) and not os.fspath(given):
            raise InputError("The path is empty. Give a file or a folder.")
        self._held = given if isinstance(given, Held) else None
        source = Source(given.name(reading)) if isinstance(given, Held) else Source.at(given, reading.encoding)
        self._path, self._piped, self._reading = source.path, source.piped, reading
        self._folder: Folder | None = None
        # TrackEval writes its figures beside a tracker's data.
        if self._held is None and (self._path / "data").is_dir() and any(self._path.glob("*_summary.txt")):
            self._path /= "data"
        if reading.box_format and self._piped is None and (self._path.is_fifo() or self._path.is_char_device()):
            self._piped = source.read_bytes()

    def _read(self, reading: Reading) -> Table:
        with paused_gc(), as_one_input(), _blaming_for_memory(self._path):
            if self._held is not None:
                table = self._held.reader(str(self._path), reading)
            elif self._piped is None and self._path.is_dir():
                from detect_eval.formats.folder_reading import Folder

                folder = self._folder or Folder(self._path, reading.encoding)
                self._folder = folder if self._reading.box_format else None
                table = folder.read(reading)
            elif is_data_yaml(self._path):
                from detect_eval.formats.split_reading import read_split

                table = read_split(self._path, reading)
            else:
                table = read_file(Source(self._path, piped=self._piped, encoding=reading.encoding), reading)
        return with_last_remarks(table)

    def beside(self, truth: Table) -> None:
        """Beside tracks, files that show no format are MOTChallenge's."""
        is_open = self._reading.format is None and self._held is None and self._piped is None
        if is_open and truth.track is not None and truth.images.sequences is not None:
            from detect_eval.formats.sequences import are_named_after, may_be_bare_results

            path = self._path
            if may_be_bare_results(path, self._reading.encoding) and are_named_after(path, set(truth.images.sequences)):
                self._reading = replace(self._reading, format="mot")

    def without_box_format(self) -> Table | None:
        """None where the side cannot be read without it."""
        try:
            return self._read(replace(self._reading, box_format=None))
        except InputError as error:
            if self._reading.box_format is None or isinstance(error, OverCapacityError):
                raise
            return None

    def claim(self, table: Table | None, *, another_yields: bool) -> _Claim:
        """From what the side gave without it."""
        reading = self._reading
        if table is None:
            return _Claim.NEEDED
        layout = table.layout
        if reading.box_format not in layout.open_to:
            return _Claim.OVER_ITS_FORMAT if layout.yields and reading.box_format else _Claim.NONE
        if table.format != "yolo":
            is_idle = reading.is_truth and reading.box_format == layout.box_format
            return _Claim.LAST_RESORT if is_idle else _Claim.POSSIBLE
        if reading.format is not None:
            return _Claim.INSISTED_YOLO
        # cxcywh is what YOLO has anyway, so it can only be meant to say that the score is second.
        if reading.box_format == "cxcywh":
            return _Claim.NEEDED
        return _Claim.LAST_RESORT if reading.is_truth and another_yields else _Claim.POSSIBLE

    def with_box_format(self, table: Table | None, *, is_sure: bool) -> Table:
        """A truth may get it only by default, where the predictions could have taken it too."""
        is_text = table is not None and table.format == "yolo" and self._reading.format is None
        if table is None or is_text or table.layout.box_format != self._reading.box_format:
            table = self._read(replace(self._reading, format="text") if is_text else self._reading)
        is_told = is_sure or not self._reading.is_truth
        return replace(table, layout=replace(table.layout, is_told=is_told, is_named=self._reading.format is not None))


@contextmanager
def _blaming_for_memory(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        traceback.clear_frames(error.__traceback__)  # they hold what was parsed
        raise OverCapacityError(f"{path} does not fit in memory. Split it, or allow more memory.") from None


def read_sides(given: Sequence[tuple[PathLike | Held, Reading]], box_format: str | None) -> list[Table]:
    """One ``box_format`` serves all. It goes to the sides with the best claim to it."""
    if [path for path, _ in given].count("-") > 1:
        raise InputError("Only one input can be -, which stands for standard input. Give files for the others.")
    given = related_to_each_other(given)
    sides = [_Side(path, replace(reading, box_format=box_format)) for path, reading in given]
    tables: list[Table | None] = []
    for side in sides:
        if tables and tables[0] is not None:
            side.beside(tables[0])
        tables.append(side.without_box_format())
    is_taken = box_format is not None and _give_box_format(sides, tables)
    read = [table for table in tables if table is not None]
    if box_format is not None and not is_taken:
        read = [table.doubting(*doubted_box_format(read, box_format)) for table in read]
    for table, (_, reading) in zip(read, given, strict=True):
        refuse_doubts(table.doubts, as_written=reading.as_written)
    return read


def _give_box_format(sides: Sequence[_Side], tables: list[Table | None]) -> bool:
    """Whether any table was replaced. A side that is impossible in that order passes it on, unless it needs it."""
    another_yields = any(table is not None and table.layout.yields for table in tables)
    claims = [side.claim(table, another_yields=another_yields) for side, table in zip(sides, tables, strict=True)]
    errors: list[InputError] = []
    for best in sorted(set(claims) - {_Claim.NONE}, reverse=True):
        places, failures = [place for place, claim in enumerate(claims) if claim == best], len(errors)
        is_sure = best in (_Claim.NEEDED, _Claim.INSISTED_YOLO) or sum(map(bool, claims)) == 1
        for place in places:
            try:
                tables[place] = sides[place].with_box_format(tables[place], is_sure=is_sure)
            except InputError as error:
                if best == _Claim.NEEDED:
                    raise
                errors.append(error)
        if len(errors) - failures < len(places):
            return True
    if errors:
        raise errors[0]
    return False


def doubted_box_format(tables: Sequence[Table], box_format: str) -> list[str]:
    """For sides none of which took it."""

    def agrees(table: Table) -> bool:
        return not len(table) or (table.box_format == box_format and bool(table.shapes.has_box.any()))

    sides = " and ".join(f"{table.source} ({table.format})" for table in tables)
    doubt = (
        f"{option('box_format', box_format)} can have no effect, as the order of the numbers is fixed in {sides}. "
        "Drop it, correct the file so that it names what its numbers are, or in Python give it to load."
    )
    return [doubt] if tables and not any(map(agrees, tables)) else []


def with_last_remarks(table: Table) -> Table:
    """Those on a side as a whole."""
    if table.track is None and table.track_fault is None and table.format not in _WITH_OWN_IDS:
        table = with_track_ids(table, table.locate)
    table = table.doubting(*doubted_turns(table), *doubted_texts(table))
    if not table.skipped:
        return table
    skipped = f"skipped {counted(table.skipped, 'point or line', 'points or lines')}"
    return table.noting(skipped).warning(f"{table.source}: {skipped}, which have no area.")


def read_file(source: Source, reading: Reading) -> Table:
    progress.report(f"Reading {Path(source.name).name}")
    if reading.format == "mot" and reading.is_truth is False and not source.first_character:
        return replace(Table.empty(source.name), format="mot")  # as the benchmark has it for a sequence without finds
    if found := scanned(source, reading):
        return merge([found[1]], source.name)
    recognised = recognise(source)
    chosen = recognised if recognised and reading.format in (None, recognised.format) else _last_resort(source, reading)
    try:
        return merge([read_with(chosen, [source], reading)], source.name)
    except InputError as error:
        if recognised is None or recognised.format == chosen.format:
            raise
        raise InputError(
            f"{error.message} It was read as {chosen.format}, but looks like {recognised.format}."
        ) from None


def _last_resort(source: Source, reading: Reading) -> Reader:
    """The reader that the user insists on, or else the one that can best say what is wrong with the file."""
    from detect_eval.formats.parsing.rows import first_rows

    if reading.format is not None:
        readers = readers_of(reading.format, kinds_of(source)) or readers_of(reading.format)
        return recognise(source, readers) or readers[0]
    for kind, name in ((SHEET, "csv"), (ROWS, "text"), (IMAGE, "masks")):
        if kind in kinds_of(source) and source.suffix in SUFFIXES[kind]:
            (reader,) = readers_of(name)
            if kind != ROWS or first_rows(source):
                return reader
    raise unrecognised(source)
