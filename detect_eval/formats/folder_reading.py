"""Tells the label files of a folder from the others, and reads them."""

import re
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from detect_eval import progress
from detect_eval.data.merging import merge
from detect_eval.data.paths import split_suffix, stem
from detect_eval.data.refs import Refs
from detect_eval.data.table import Layout, Table
from detect_eval.errors import EmptyInputError, InputError, counted, examples, option
from detect_eval.formats.folder_writing import refuse_unfinished
from detect_eval.formats.image_lists import SPLITS, listed_names, with_listed_images
from detect_eval.formats.options import Reading
from detect_eval.formats.own_outputs import is_own_output
from detect_eval.formats.parsing.cells import is_number
from detect_eval.formats.parsing.decoding import WORKBOOK_SUFFIXES
from detect_eval.formats.parsing.folders import files_in
from detect_eval.formats.parsing.rows import first_rows, is_mostly_rows
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.recognition import read_with, readers_of, recognise, recognise_together
from detect_eval.formats.registry import FORMATS, IMAGE, JSON, ROWS, SHEET, SUFFIXES, XML, Reader
from detect_eval.formats.scanned_reading import scanned
from detect_eval.formats.sequences import may_be_a_sequence, sequence_files
from detect_eval.formats.stale_names import with_current_names

# Files that data sets bring along, and that need no warning. An image may have such a name too.
_PROSE = re.compile(r"(?:readme|licen[cs]e)(?:\..*)?|notes|_?classes|labels|names|labelmap", re.IGNORECASE)
_COMPANION = re.compile(rf"{_PROSE.pattern}|{'|'.join(SPLITS)}", re.IGNORECASE)


def read_folder(folder: Path, reading: Reading) -> Table:
    refuse_unfinished(folder)
    return _Folder(folder, reading).read()


def documents_alone_in(folder: Path, reading: Reading) -> list[Path]:
    """The folder's JSON and CSV files, unless any other file could hold labels."""
    return _Folder(folder, reading).documents_alone()


def read_document(source: Source, reading: Reading) -> tuple[Reader, Table] | None:
    """One JSON, XML or CSV file of a folder. None if it holds no labels, or is in another format than the wanted."""
    if found := scanned(source, reading):
        return found
    reader = recognise(source)
    if reader is None or reading.format not in (None, reader.format):
        return None
    return reader, read_with(reader, [source], reading)


def with_passed_over(table: Table, folder: Path, paths: list[Path], own_suffixes: Container[str]) -> Table:
    """A file with one of the labels' own suffixes may hold labels too."""
    names = [path.relative_to(folder).as_posix() for path in paths if _is_worth_a_word(path)]
    if alike := [name for name in names if split_suffix(name)[1] in own_suffixes]:
        table = table.doubting(
            f"{folder}: {counted(len(alike), 'file')} with the suffix of the others cannot be read as {table.format} "
            f"({examples(alike)}), so objects could be left out. Correct or move such files, or leave them out on "
            f"purpose with {option('gt_format', table.format)} or {option('pred_format', table.format)} (for convert, "
            f"{option('format')})."
        )
    note = f"left out {counted(len(names), 'file')} in another format ({examples(names)})"
    return table.noting(note) if names else table


def suffixes_of(tables: Sequence[Table], reading: Reading) -> set[str]:
    """Those of the files that were read. With a format insisted on, any other file is left out on purpose."""
    return set() if reading.format else {split_suffix(table.source)[1] for table in tables}


class _Folder:
    def __init__(self, folder: Path, reading: Reading) -> None:
        self._folder, self._reading = folder, reading
        self._paths = files_in(folder, {suffix for suffixes in SUFFIXES.values() for suffix in suffixes})
        self._tables: list[Table] = []
        self._readers: dict[Reader, str] = {}  # each with one of its files
        self._passed_over: list[Path] = []
        self._listed: list[str] = []  # the images that files such as train.txt name

    def read(self) -> Table:
        if (sequences := self._read_sequences()) is not None:
            return sequences
        self._read_documents()
        self._read_rows()
        if len({reader.format for reader in self._readers}) > 1:
            found = ", ".join(f"{name} is {reader.format}" for reader, name in self._readers.items())
            cure = f"Give one file, or choose with {self._reading.option('format')}."
            raise InputError(f"{self._folder} mixes formats: {found}. {cure}")
        if not self._tables:
            self._read_masks()
        if not self._tables:
            return self._nothing()

        is_a_file_an_image = all(reader.file_an_image for reader in self._readers)
        table = self._merged(with_current_names(self._tables, self._folder) if is_a_file_an_image else self._tables)
        if is_a_file_an_image:
            table = with_listed_images(table, self._folder, self._listed, self._reading)
        return with_passed_over(table, self._folder, self._passed_over, suffixes_of(self._tables, self._reading))

    def documents_alone(self) -> list[Path]:
        has_others = self._files(XML) or not all(map(is_companion, self._files(ROWS)))
        return [] if has_others else self._files(JSON, SHEET)

    def _merged(self, tables: list[Table]) -> Table:
        try:
            return merge(tables, str(self._folder))
        except InputError:
            if {reader.module_name for reader in self._readers} != {"voc"}:
                raise
        # A VOC file names its image without the folder, so different images may seem to be one.
        return merge([_in_its_folder(table, self._folder) for table in tables], str(self._folder))

    def _files(self, *kinds: str) -> list[Path]:
        """Those of the kinds that the format, if one is insisted on, can have."""
        wanted = {suffix for reader in readers_of(self._reading.format, kinds) for suffix in SUFFIXES[reader.kind]}
        return [path for path in self._paths if split_suffix(path.name)[1] in wanted]

    def _source(self, path: Path) -> Source:
        return Source(path, self._folder, encoding=self._reading.encoding)

    def _names(self, paths: list[Path]) -> list[str]:
        return [path.relative_to(self._folder).as_posix() for path in paths]

    def _read(self, reader: Reader, sources: list[Source]) -> None:
        self._readers.setdefault(reader, sources[0].name)
        groups = [[source] for source in sources] if reader.kind == SHEET else [sources]
        self._tables += [read_with(reader, group, self._reading) for group in groups]

    def _read_sequences(self) -> Table | None:
        """A tree as MOTChallenge has it holds both sides, and lists and names beside them."""
        reading, texts = self._reading, self._files(ROWS)
        if reading.format not in (None, "mot", "visdrone") or not any(map(may_be_a_sequence, texts)):
            return None
        paths = sequence_files(texts, reading.encoding, is_truth=reading.is_truth is not False)
        sources = list(map(self._source, paths))
        readers = readers_of(reading.format or "mot", (ROWS,)) + readers_of("visdrone") * (reading.format is None)
        reader = recognise_together([source for source in sources if source.lines], readers)
        if not sources or not (reader or reading.format):
            return None
        self._read(reader or readers[-1], sources)
        others = set(self._files(JSON, XML, SHEET, ROWS)) - set(paths)
        left_out = self._names(list(filter(_is_worth_a_word, others)))
        note = f"left out {counted(len(left_out), 'other file')} ({examples(left_out)})"
        return self._merged(self._tables).noting(*[note] * bool(left_out))

    def _read_documents(self) -> None:
        """Each file is let go before the next is parsed."""
        for path in progress.track(f"Reading {self._folder.name}", self._files(JSON, XML, SHEET)):
            source = self._source(path)
            if found := read_document(source, self._reading):
                self._readers.setdefault(found[0], source.name)
                self._tables.append(found[1])
            else:
                self._passed_over.append(path)

    def _read_rows(self) -> None:
        readers = readers_of(self._reading.format, (SHEET, ROWS))
        named = [path for path in self._paths if split_suffix(path.name)[1] in SUFFIXES[ROWS]]
        paths = progress.track("Reading text", named if readers else [])
        texts = list(filter(self._may_be_labels, map(self._source, paths)))
        with_rows = list(filter(_has_rows, texts))
        written = with_rows or [source for source in texts if source.lines]
        reader = recognise_together(written, readers)
        if self._tables:
            if reader is not None:
                self._readers.setdefault(reader, written[0].name)
                self._passed_over += [source.path for source in written]
            return

        @cache
        def first_cells() -> set[str]:
            return {line.cells[0] for source in with_rows for line in source.lines}

        def is_labels(source: Source) -> bool:
            if not source.lines:
                return not is_companion(source.path) or not (with_rows or self._files(IMAGE))
            is_insisted = self._reading.format and all(is_number(cell) for line in source.lines for cell in line.cells)
            if is_insisted and not is_companion(source.path):
                return True
            return _is_cut_short(source, first_cells()) or (reader is not None and reader.module.recognise(source))

        labels = {*with_rows, *filter(is_labels, set(texts) - set(with_rows))}
        self._passed_over += [source.path for source in texts if source not in labels and source.lines]
        if sources := [source for source in texts if source in labels]:
            # Files that are empty or broken may still tell by their names.
            named_by = (other for other in readers if other.kind == ROWS and other.module.recognise(sources[0]))
            last_resort = readers_of(self._reading.format or "text", (SHEET, ROWS))[0]
            self._read(reader or next(named_by, last_resort), sources)

    def _may_be_labels(self, source: Source) -> bool:
        """Text beside labels of another format need not even be readable, and a .dat file may be a model."""
        try:
            listed = listed_names(source)
        except InputError:
            if self._tables or source.suffix != ".txt" or is_companion(source.path):
                return False
            raise
        self._listed += listed
        if source.is_json or source.is_xml or (source.text.startswith("#") and is_own_output(source.path)):
            self._passed_over.append(source.path)
            return False
        return not listed

    def _read_masks(self) -> None:
        sources = [Source(path, self._folder) for path in self._files(IMAGE)]
        for reader in readers_of(self._reading.format, (IMAGE,)):
            if sources and (self._reading.format or reader.module.recognise(sources[0])):
                self._read(reader, sources)

    def _nothing(self) -> Table:
        folder, reading = self._folder, self._reading
        is_empty = all(path.name.startswith(".") or is_own_output(path) for path in folder.iterdir())
        if is_empty and reading.format and reading.is_truth is False:
            layout = Layout(first_class_id=0 if reading.format == "yolo" else None)
            return replace(Table.empty(str(folder)), format=reading.format, layout=layout)
        wanted = f"the format {reading.format}" if reading.format else f"any of the formats {', '.join(FORMATS)}"
        problem = f"{folder} holds no file in {wanted}"
        if is_empty:
            cure = f"Check the path; or if the detector found nothing, name its format with {reading.option('format')}."
            raise EmptyInputError(f"{problem}: it is empty. {cure}", str(folder))
        found = examples(self._names(self._passed_over or self._paths or list(folder.iterdir())))
        photos = " Its images look like photos, not masks." if self._files(IMAGE) else ""
        for workbook in files_in(folder, WORKBOOK_SUFFIXES)[:1]:
            raise InputError(f"{problem}, and {workbook} is a workbook. Open it in a spreadsheet, and save it as CSV.")
        raise InputError(f"{problem}. It has {found}.{photos} Check the path, or give one file to see what it lacks.")


def _in_its_folder(table: Table, folder: Path) -> Table:
    subfolder = Source(Path(table.source), folder).subfolder
    refs = Refs.of(ref._replace(name=str(subfolder / ref.text)) for ref in table.images.refs)
    return replace(table, images=replace(table.images, refs=refs))


def is_companion(path: Path) -> bool:
    return _COMPANION.fullmatch(split_suffix(path.name)[0]) is not None


def _is_worth_a_word(left_out: Path) -> bool:
    return not is_companion(left_out) and not is_own_output(left_out)


def _has_rows(source: Source) -> bool:
    return is_mostly_rows(source) if _PROSE.fullmatch(source.stem) else bool(first_rows(source, most=1))


def _is_cut_short(source: Source, first_cells: set[str]) -> bool:
    """Whether a file without a whole row has the start of one, or of a block, like the files beside it."""
    (first, *rest), *later = (line.cells for line in source.lines)
    if not first_cells or is_companion(source.path):
        return False
    if (stem(first) == source.stem or all(map(is_number, (first, *rest)))) and later:
        return all(is_number(cell) for cells in later for cell in cells)
    return not later and (is_number(first) or (first in first_cells and bool(rest))) and all(map(is_number, rest))
