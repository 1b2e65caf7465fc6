"""Tells the label files of a folder from the others, and reads them."""

import os
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from detect_eval.data.merging import merge
from detect_eval.data.paths import split_suffix
from detect_eval.data.refs import Refs
from detect_eval.data.table import Layout, Table
from detect_eval.errors import EmptyInputError, InputError, counted, examples, option, refuse_doubts
from detect_eval.formats.documents import Documents
from detect_eval.formats.image_lists import with_listed_images
from detect_eval.formats.options import Reading
from detect_eval.formats.own_outputs import is_own_output
from detect_eval.formats.parsing.decoding import WORKBOOK_SUFFIXES
from detect_eval.formats.parsing.folders import Listing
from detect_eval.formats.parsing.source import Source, sources_in
from detect_eval.formats.recognition import read_with, readers_of, recognise_together
from detect_eval.formats.registry import ALL_SUFFIXES, FORMATS, IMAGE, JSON, ROWS, SHEET, SUFFIXES, XML, Reader
from detect_eval.formats.sequences import may_hold_sequences, sequence_files
from detect_eval.formats.stale_names import with_current_names
from detect_eval.formats.text_sorting import SortedTexts, is_companion


class Folder:
    """It is walked once and its text files are read and split once, in however many ways they are tried."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self._listing = Listing(path)
        self._texts = sources_in(self._listing, SUFFIXES[ROWS], encoding)
        self._sort = cache(partial(SortedTexts, self._listing, self._texts))

    def read(self, reading: Reading) -> Table:
        self._listing.refuse_unfinished()
        return _Attempt(self._listing, self._texts, self._sort, reading).read()

    def documents_alone(self, reading: Reading) -> list[Path]:
        """Its JSON and CSV files, unless any other file could hold labels."""
        xml, rows, wanted = (_suffixes(reading, *kinds) for kinds in ([XML], [ROWS], [JSON, SHEET]))
        has_others = self._listing.rows(xml) or not all(map(is_companion, self._listing.paths(rows)))
        return [] if has_others else self._listing.paths(wanted)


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
    files = (file for table in tables for file in table.files if not reading.format)
    return {split_suffix(file.rpartition(os.sep)[2])[1] for file in files}


def _suffixes(reading: Reading, *kinds: str) -> set[str]:
    """Those of the kinds that the format, if one is insisted on, can have."""
    return {suffix for reader in readers_of(reading.format, kinds) for suffix in SUFFIXES[reader.kind]}


class _Attempt:
    """One reading of a folder."""

    def __init__(
        self, listing: Listing, texts: list[Source], sort: Callable[..., SortedTexts], reading: Reading
    ) -> None:
        self._listing, self._folder, self._texts, self._reading = listing, listing.folder, texts, reading
        self._tables: list[Table] = []
        self._readers: dict[Reader, str] = {}  # each with one of its files
        self._passed_over: list[Path] = []
        self._sort = sort

    def read(self) -> Table:
        if (sequences := self._read_sequences()) is not None:
            return sequences
        self._read_documents()
        texts = self._sort(self._reading.format, bool(self._tables))
        self._read_rows(texts)
        if len({reader.format for reader in self._readers}) > 1:
            found = ", ".join(f"{name} is {reader.format}" for reader, name in self._readers.items())
            cure = f"Give one file, or choose with {self._reading.option('format')}."
            raise InputError(f"{self._folder} mixes formats: {found}. {cure}")
        if not self._tables:
            self._read_masks()
        if not self._tables:
            return self._nothing()

        is_a_file_an_image = all(reader.file_an_image for reader in self._readers)
        table = self._merged(with_current_names(self._tables, self._listing) if is_a_file_an_image else self._tables)
        if is_a_file_an_image:
            table = with_listed_images(table, self._listing, texts.listed, self._reading)
        if not self._passed_over:
            return table
        return with_passed_over(table, self._folder, self._passed_over, suffixes_of(self._tables, self._reading))

    def _merged(self, tables: list[Table]) -> Table:
        try:
            return merge(tables, str(self._folder))
        except InputError:
            if {reader.module_name for reader in self._readers} != {"voc"}:
                raise
        # A VOC file names its image without the folder, so different images may seem to be one.
        return merge([_in_its_folder(table, self._folder) for table in tables], str(self._folder))

    def _files(self, *kinds: str) -> list[Path]:
        return self._listing.paths(_suffixes(self._reading, *kinds))

    def _sources(self, *kinds: str) -> list[Source]:
        return sources_in(self._listing, _suffixes(self._reading, *kinds), self._reading.encoding)

    def _names(self, paths: list[Path]) -> list[str]:
        return [path.relative_to(self._folder).as_posix() for path in paths]

    def _read(self, reader: Reader, sources: list[Source]) -> None:
        self._readers.setdefault(reader, sources[0].name)
        groups = [[source] for source in sources] if reader.kind == SHEET else [sources]
        self._tables += [read_with(reader, group, self._reading) for group in groups]

    def _read_sequences(self) -> Table | None:
        """A tree as MOTChallenge has it holds both sides, and lists and names beside them."""
        reading = self._reading
        if reading.format not in (None, "mot", "visdrone") or not may_hold_sequences(self._listing):
            return None
        paths = sequence_files(self._files(ROWS), reading.encoding, is_truth=reading.is_truth is not False)
        by_path = {source.path: source for source in self._texts}
        sources = [by_path[path] for path in paths]
        readers = readers_of(reading.format or "mot", (ROWS,)) + readers_of("visdrone") * (reading.format is None)
        reader = recognise_together([source for source in sources if source.has_lines], readers)
        if not sources or not (reader or reading.format):
            return None
        self._read(reader or readers[-1], sources)
        others = set(self._files(JSON, XML, SHEET, ROWS)) - set(paths)
        left_out = self._names(list(filter(_is_worth_a_word, others)))
        note = f"left out {counted(len(left_out), 'other file')} ({examples(left_out)})"
        return self._merged(self._tables).noting(*[note] * bool(left_out))

    def _read_documents(self) -> None:
        documents = Documents(self._reading)
        documents.read(self._sources(JSON, XML, SHEET), f"Reading {self._folder.name}")
        self._tables, self._readers, self._passed_over = documents.tables, documents.readers, documents.passed_over

    def _read_rows(self, texts: SortedTexts) -> None:
        self._passed_over += texts.passed_over
        if texts.reader and self._tables:
            self._readers.setdefault(texts.reader, texts.labels[0].name)
            self._passed_over += [source.path for source in texts.labels]
        elif texts.reader and texts.labels:
            self._read(texts.reader, texts.labels)

    def _read_masks(self) -> None:
        sources = sources_in(self._listing, _suffixes(self._reading, IMAGE))
        for reader in readers_of(self._reading.format, (IMAGE,)):
            if sources and (self._reading.format or reader.module.recognise(sources[0])):
                from detect_eval.formats.readers.panoptic import doubted_masks

                refuse_doubts(doubted_masks(self._folder, self._reading), as_written=self._reading.as_written)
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
            cure = f"; or if the detector found nothing, name its format with {reading.option('format')}"
            cure = "" if reading.is_truth else cure
            raise EmptyInputError(f"{problem}: it is empty. Check the path{cure}.", str(folder))
        found = examples(self._names(self._passed_over or self._listing.paths(ALL_SUFFIXES) or list(folder.iterdir())))
        photos = " Its images look like photos, not masks." if self._files(IMAGE) else ""
        for workbook in self._listing.paths(WORKBOOK_SUFFIXES)[:1]:
            raise InputError(f"{problem}, and {workbook} is a workbook. Open it in a spreadsheet, and save it as CSV.")
        raise InputError(f"{problem}. It has {found}.{photos} Check the path, or give one file to see what it lacks.")


def _in_its_folder(table: Table, folder: Path) -> Table:
    files = table.label_files or [table.source] * len(table.images)
    subfolders = (Source(Path(file), folder).subfolder for file in files)
    refs = Refs.of(
        ref._replace(name=str(own / ref.text)) for ref, own in zip(table.images.refs, subfolders, strict=True)
    )
    return replace(table, images=replace(table.images, refs=refs))


def _is_worth_a_word(left_out: Path) -> bool:
    return not is_companion(left_out) and not is_own_output(left_out)
