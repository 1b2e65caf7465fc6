"""Renaming an image and its label file leaves the old name inside the file. This tells which of the two holds."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from detect_eval.data.paths import IMAGE_SUFFIXES, stem
from detect_eval.data.refs import Ref, Refs
from detect_eval.data.table import Table
from detect_eval.formats.parsing.folders import files_in
from detect_eval.formats.parsing.source import Source

_NOTE = "images named after their label files, not as these state"


def with_current_names(tables: Sequence[Table], folder: Path) -> list[Table]:
    """Each table is one label file of the folder. Where its image's two names differ, the file's is the image's id."""
    stated = [table.images.refs[0] if len(table.images) == 1 else Ref(None) for table in tables]
    if all(ref.id is None for ref in stated):
        return list(tables)
    sources = [Source(Path(table.source), folder) for table in tables]
    beside = {Source(path, folder).image_name: path.suffix for path in files_in(folder, IMAGE_SUFFIXES)}
    uses = Counter((source.subfolder, ref.name) for source, ref in zip(sources, stated, strict=True))
    stems = {source.stem for source in sources}

    def current(table: Table, source: Source, ref: Ref) -> Table:
        is_shared = uses[source.subfolder, ref.name] > 1 and not _is_a_version_of(stem(ref.text), source.stem)
        if ref.id is None or not (source.image_name in beside or is_shared):
            return table
        # The old name can still pair, unless it is now another image's.
        old = None if stem(ref.text) in stems else ref.name
        refs = Refs.of([Ref(source.image_name + beside.get(source.image_name, ""), old)])
        return replace(table, images=replace(table.images, refs=refs)).noting(_NOTE)

    return list(map(current, tables, sources, stated))


def _is_a_version_of(image: str, file: str) -> bool:
    """As a_v2.xml and "a (1).xml" may be second labels of a.jpg."""
    return re.search(rf"(?<![^\W_]){re.escape(image)}(?![^\W_])", file) is not None
