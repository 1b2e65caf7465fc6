"""Reads the JSON, XML and CSV files of a folder. Those with a file an image become one table for a whole batch."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from detect_eval import progress
from detect_eval.data.table import Table
from detect_eval.errors import InputError
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.batches import UnalikeError
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.recognition import read_with, recognise
from detect_eval.formats.registry import Reader
from detect_eval.formats.scanned_reading import scanned

# What is parsed takes ten times the room of its text, and is fastest while it fits the processor's cache.
_CHARACTERS_A_BATCH = 1 << 19
_PARTS = 8


def read_document(source: Source, reading: Reading) -> tuple[Reader, Table] | None:
    """One file of a folder. None if it holds no labels, or is in another format than the wanted."""
    if found := scanned(source, reading):
        return found
    reader = _wanted_reader(source, reading)
    return None if reader is None else (reader, read_with(reader, [source], reading))


def _wanted_reader(source: Source, reading: Reading) -> Reader | None:
    reader = recognise(source)
    return reader if reader and reading.format in (None, reader.format) else None


def _have_the_same_keys(source: Source, other: Source) -> bool:
    """Those of its outermost object tell a JSON file's format."""
    theirs = other.first_json
    return isinstance(theirs, dict) and isinstance(own := source.first_json, dict) and own.keys() == theirs.keys()


class Documents:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self.tables: list[Table] = []
        self.readers: dict[Reader, str] = {}  # each with one of its files
        self.passed_over: list[Path] = []
        self._batch: list[Source] = []
        self._batching: Reader | None = None  # the last file's reader, if it takes several
        self._characters = 0

    def read(self, sources: list[Source], stage: str) -> None:
        """It empties the list, so that each file is let go once it is read."""
        sources.reverse()
        for _ in progress.track(stage, range(len(sources))):
            try:
                self._add(sources.pop())
            except InputError:
                self._end_batch()  # a fault in an earlier file is told first
                raise
        self._end_batch()

    def _add(self, source: Source) -> None:
        if self._batching is None:
            reader, table = read_document(source, self._reading) or (None, None)
        elif self._batch and _have_the_same_keys(source, self._batch[-1]):
            reader, table = self._batching, None
        else:
            reader, table = _wanted_reader(source, self._reading), None
        if reader is None:
            self.passed_over.append(source.path)
            return
        if reader is not self._batching:
            self._end_batch()
            self.readers.setdefault(reader, source.name)
            self._batching = reader if reader.takes_several else None
        if table is not None or self._batching is None:
            self.tables.append(read_with(reader, [source], self._reading) if table is None else table)
            return
        self._batch.append(source)
        self._characters += len(source.text)
        if self._characters > _CHARACTERS_A_BATCH:
            self._end_batch()

    def _end_batch(self) -> None:
        batch, self._batch, self._characters = self._batch, [], 0
        if batch and self._batching:
            self.tables += self._tables_of(self._batching, batch)

    def _tables_of(self, reader: Reader, batch: Sequence[Source]) -> Iterator[Table]:
        """A file that needs a reading of its own, or has a fault or a doubt, ends up alone."""
        if len(batch) == 1:
            yield read_with(reader, batch, self._reading)
            return
        with suppress(UnalikeError, InputError):
            table = read_with(reader, batch, self._reading)
            if not table.doubts:
                yield table
                return
        step = -(-len(batch) // _PARTS)
        for start in range(0, len(batch), step):
            yield from self._tables_of(reader, batch[start : start + step])
