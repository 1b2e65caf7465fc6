"""Renaming an image and its label file leaves the old name inside the file. This tells which of the two holds."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, starmap

from detect_eval.data.paths import IMAGE_SUFFIXES, stem
from detect_eval.data.refs import Ref, Refs
from detect_eval.data.table import Table
from detect_eval.formats.parsing.folders import Listing
from detect_eval.formats.parsing.source import Source, sources_in
from detect_eval.formats.registry import ALL_SUFFIXES

_NOTE = "images named after their label files, not as these state"


def with_current_names(tables: Sequence[Table], listing: Listing) -> list[Table]:
    """Of the label files of a folder. Where an image's two names differ, the file's is the image's id."""
    are_single = [len(table.images) == len(table.files) for table in tables]
    if all(name is None for table in compress(tables, are_single) for name in table.images.refs.ids):
        return list(tables)
    by_name = {source.name: source for source in sources_in(listing, ALL_SUFFIXES)}
    beside = {source.image_name: source.path.suffix for source in sources_in(listing, IMAGE_SUFFIXES)}
    stated = [
        list(zip(map(by_name.__getitem__, table.files), table.images.refs if is_single else [Ref(None)], strict=True))
        for table, is_single in zip(tables, are_single, strict=True)
    ]
    uses = Counter((source.subfolder, ref.name) for own in stated for source, ref in own)
    stems = {source.stem for own in stated for source, _ in own}

    def current(source: Source, ref: Ref) -> Ref:
        is_shared = uses[source.subfolder, ref.name] > 1 and not _is_a_version_of(stem(ref.text), source.stem)
        if ref.id is None or not (source.image_name in beside or is_shared):
            return ref
        # The old name can still pair, unless it is now another image's.
        old = None if stem(ref.text) in stems else ref.name
        return Ref(source.image_name + beside.get(source.image_name, ""), old)

    def renamed(table: Table, own: list[tuple[Source, Ref]]) -> Table:
        refs = list(starmap(current, own))
        if all(new is old for new, (_, old) in zip(refs, own, strict=True)):
            return table
        return replace(table, images=replace(table.images, refs=Refs.of(refs))).noting(_NOTE)

    return list(map(renamed, tables, stated))


def _is_a_version_of(image: str, file: str) -> bool:
    """As a_v2.xml and "a (1).xml" may be second labels of a.jpg."""
    return image in file and re.search(rf"(?<![^\W_]){re.escape(image)}(?![^\W_])", file) is not None
