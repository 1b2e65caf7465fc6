"""Tells which text files of a folder hold labels, and in which format."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import filterfalse
from pathlib import Path

from detect_eval import progress
from detect_eval.data.paths import split_suffix, stem
from detect_eval.errors import InputError
from detect_eval.formats.image_lists import SPLITS, listed_names
from detect_eval.formats.own_outputs import is_own_output
from detect_eval.formats.parsing.cells import is_number
from detect_eval.formats.parsing.folders import Listing
from detect_eval.formats.parsing.rows import Texts, first_rows, is_mostly_rows, lines_of
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.recognition import readers_of, recognise_together
from detect_eval.formats.registry import IMAGE, ROWS, SHEET, SUFFIXES, Reader

# Files that data sets bring along, and that need no warning. An image may have such a name too.
_PROSE = re.compile(r"(?:readme|licen[cs]e)(?:\..*)?|notes|_?classes|labels|names|labelmap", re.IGNORECASE)
_COMPANION = re.compile(rf"{_PROSE.pattern}|{'|'.join(SPLITS)}", re.IGNORECASE)


class SortedTexts:
    """Beside documents that hold labels, its ``labels`` are those that surely do too."""

    def __init__(self, listing: Listing, sources: list[Source], format: str | None, has_documents: bool) -> None:
        self._listing, self._format, self._has_documents = listing, format, has_documents
        self.passed_over: list[Path] = []
        self.listed: list[str] = []  # the images that files such as train.txt name
        readers = readers_of(format, (SHEET, ROWS))
        self._readable: list[Source] = []
        usual = Texts.split_as_read(self._usual_among(sources), len(sources)) if readers and sources else Texts()
        plain = usual.with_plain_rows() if usual else set()
        texts = {own: found for own in self._readable if (found := own in plain or self._has_rows(own)) is not None}
        written = [source for source, has_rows in texts.items() if has_rows]
        written = written or [source for source in texts if source.has_lines]
        self.reader: Reader | None = recognise_together(written, readers)
        labels = (written if self.reader else []) if has_documents else self._labels_among(texts)
        self.labels = usual if labels == usual else Texts(labels)
        if self.labels and self.reader is None:
            # Files that are empty or broken may still tell by their names.
            named_by = (other for other in readers if other.kind == ROWS and other.module.recognise(self.labels[0]))
            self.reader = next(named_by, readers_of(format or "text", (SHEET, ROWS))[0])

    def _labels_among(self, texts: dict[Source, bool]) -> list[Source]:
        """Each comes with whether it has rows."""
        with_rows, reader = [source for source, has_rows in texts.items() if has_rows], self.reader

        @cache
        def first_cells() -> set[str]:
            return set(lines_of(with_rows).first_words().distinct)

        def is_labels(source: Source) -> bool:
            if not source.has_lines:
                return not _COMPANION.fullmatch(source.stem) or not (with_rows or self._has_masks())
            is_insisted = self._format and all(is_number(cell) for line in source.lines for cell in line.cells)
            if is_insisted and not is_companion(source.path):
                return True
            is_cut_short = bool(with_rows) and _is_cut_short(source, first_cells)
            return is_cut_short or (reader is not None and reader.module.recognise(source))

        strays = [source for source, has_rows in texts.items() if not has_rows and not is_labels(source)]
        self.passed_over += [source.path for source in strays if source.has_lines]
        return list(filterfalse(set(strays).__contains__, texts))

    def _has_masks(self) -> bool:
        return bool(readers_of(self._format, (IMAGE,)) and self._listing.rows(SUFFIXES[IMAGE]))

    def _usual_among(self, sources: list[Source]) -> Iterator[Source]:
        """Reads them, and gives those whose name and start do not say that they are something other than rows."""
        for source in progress.track("Reading text", sources):
            try:
                text = source.text
            except InputError:
                # Text beside labels of another format need not even be readable, and a .dat file may be a model.
                if self._has_documents or source.suffix != ".txt" or is_companion(source.path):
                    continue
                raise
            self._readable.append(source)
            is_plain = text[:1].isalnum() or not (source.first_character in ("{", "[", "<") or text.startswith("###"))
            if is_plain and not _COMPANION.fullmatch(source.stem):
                yield source

    def _has_rows(self, source: Source) -> bool | None:
        """None for a file that cannot hold labels."""
        text, is_prose = source.text, _PROSE.fullmatch(source.stem)
        if not text or text.isspace():
            return False
        listed = listed_names(source)
        self.listed += listed
        if source.is_json or source.is_xml or (text.startswith("#") and is_own_output(source.path)):
            self.passed_over.append(source.path)
            return None
        return None if listed else is_mostly_rows(source) if is_prose else bool(first_rows(source, most=1))


def is_companion(path: Path) -> bool:
    return _COMPANION.fullmatch(split_suffix(path.name)[0]) is not None


def _is_cut_short(source: Source, first_cells: Callable[[], set[str]]) -> bool:
    """Whether a file without a whole row has the start of one, or of a block, like the files beside it."""
    (first, *rest), *later = (line.cells for line in source.lines)
    if is_companion(source.path):
        return False
    if (stem(first) == source.stem or all(map(is_number, (first, *rest)))) and later:
        return all(is_number(cell) for cells in later for cell in cells)
    return not later and all(map(is_number, rest)) and (is_number(first) or (bool(rest) and first in first_cells()))
