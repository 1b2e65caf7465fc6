"""The table of formats."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from detect_eval.data.table import Table
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers import coco, dlib, native, text, via, voc


class Recognisable(Protocol):
    @property
    def SUFFIXES(self) -> tuple[str, ...]:
        """Of the files worth opening in a folder."""

    def recognise(self, source: Source) -> bool: ...


class FileFormat(Recognisable, Protocol):
    def read(self, source: Source) -> Table: ...


@runtime_checkable
class RowFormat(Recognisable, Protocol):
    """Bare rows, one file an image. An empty file is an image with nothing in it."""

    def read_together(self, sources: Sequence[Source], box_format: str | None) -> Table: ...


# The first to recognise a file reads it.
FORMATS: dict[str, FileFormat | RowFormat] = {
    "native": native,
    "coco": coco,
    "via": via,
    "dlib": dlib,
    "voc": voc,
    "text": text,
}
