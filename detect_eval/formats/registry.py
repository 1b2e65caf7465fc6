"""The table of formats."""

from typing import Protocol

from detect_eval.data.table import Table
from detect_eval.formats import coco, dlib, native, via
from detect_eval.formats.source import Source


class Format(Protocol):
    @property
    def SUFFIXES(self) -> tuple[str, ...]:
        """Of the files worth opening in a folder."""

    def recognise(self, source: Source) -> bool: ...

    def read(self, source: Source) -> Table: ...


# The first to recognise a file reads it.
FORMATS: dict[str, Format] = {
    "native": native,
    "coco": coco,
    "via": via,
    "dlib": dlib,
}
