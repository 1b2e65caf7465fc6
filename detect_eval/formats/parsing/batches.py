"""Several JSON or XML files, of one image each, as one list of records.

A reader gives for them the table that merging their own tables would give. Where each file makes a choice for itself,
and they may choose differently, it raises ``UnalikeError``, and then gets fewer files.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from detect_eval.arrays import Ints
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Table
from detect_eval.data.values import Labels
from detect_eval.formats.parsing.records import SCORE_FIELDS, Records
from detect_eval.formats.parsing.source import Source


class UnalikeError(Exception):
    """It is never raised for one file."""


class Batch:
    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = sources

    def locate(self, file: int) -> str:
        return self.sources[file].name

    def split_if(self, are_unalike: object) -> None:
        if are_unalike and len(self.sources) > 1:
            raise UnalikeError

    def first_field(self, records: Records, fields: Sequence[str]) -> str | None:
        """The first of them that a file's records have."""
        present = list(filter(records.has, fields))
        self.split_if(len(present) > 1 and None in records.column(present[0]))
        return next(iter(present), None)

    def table(
        self, records: Records, images: Images, image: Ints, shapes: Shapes, labels: Labels, **more: Any
    ) -> Table:
        score = records.numbers(self.first_field(records, SCORE_FIELDS) or "score")
        table = records.table(self.locate(0), images, image, shapes, labels, score=score, lists_images=False, **more)
        return replace(table, label_files=tuple(own.name for own in self.sources)) if len(self.sources) > 1 else table
