"""Reads the files that ``hierarchy`` and ``image_labels`` name."""

import os
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np

from detect_eval.data.capacity import ANCESTORS
from detect_eval.data.open_images import Hierarchy, ImageLabels, SideFiles
from detect_eval.data.refs import Ref, Refs
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Table
from detect_eval.data.values import as_id, as_name, letters_of
from detect_eval.errors import InputError, option, quote
from detect_eval.formats.parsing.delimited import Delimited
from detect_eval.formats.parsing.records import field_of, keys_of
from detect_eval.formats.parsing.rows import mentioned_images
from detect_eval.formats.parsing.source import Source
from detect_eval.text import shortened

_EXAMPLE = '{"LabelName": "root", "Subcategory": [{"LabelName": "animal", "Subcategory": [{"LabelName": "cat"}]}]}'
_COLUMNS = "ImageID", "LabelName", "Confidence"


def read_side_files(hierarchy: object, labels: object, encoding: str | None) -> SideFiles:
    return SideFiles(
        None if hierarchy is None else _hierarchy(hierarchy), None if labels is None else _labels(labels, encoding)
    )


def _hierarchy(given: object) -> Hierarchy:
    where, tree = option("hierarchy"), given
    if isinstance(given, str | os.PathLike):
        source = Source(Path(given))
        where, tree = source.name, source.json
    parents = _parents(dict(tree) if isinstance(tree, Mapping) else tree, where)
    ancestors, count = dict[str, tuple[str, ...]](), 0
    try:
        for name in TopologicalSorter(parents).static_order():
            ancestors[name] = tuple(sorted(parents[name].union(*map(ancestors.__getitem__, parents[name]))))
            if (count := count + len(ancestors[name])) > ANCESTORS.most:
                raise ANCESTORS.refusal(f"{where} is too deep")
    except CycleError as error:
        cycle = shortened(" > ".join(map(quote, error.args[1])), 200)
        raise InputError(f"{where} has a cycle, so a class is its own ancestor: {cycle}. Remove one step.") from None
    return Hierarchy(where, ancestors)


def _parents(root: Any, where: str) -> dict[str, set[str]]:
    """The root is no class, and ``Part`` is not followed."""
    if "subcategory" not in keys_of(root):
        raise InputError(f"{where} has no 'Subcategory' at its top. Give a tree such as {_EXAMPLE}.")
    parents: dict[str, set[str]] = {}
    waiting: list[tuple[Any, str | None]] = [(root, None)]
    seen, top = set[tuple[int, str | None]](), field_of(root, "labelname")
    while waiting:
        node, parent = waiting.pop()
        children, under = (
            field_of(node, "subcategory") or [],
            "at its top" if parent is None else f"under {quote(parent)}",
        )
        if not isinstance(children, list):
            raise InputError(f"{where}: the 'Subcategory' {under} is no list. Give a tree such as {_EXAMPLE}.")
        for child in children:
            if (name := as_id(field_of(child, "labelname"))) in (None, ""):
                raise InputError(f"{where}: a class {under} has no 'LabelName'. Give a tree such as {_EXAMPLE}.")
            if name == top:
                raise InputError(f"{where} has a cycle: its root, {quote(top)}, is also {under}. Remove it there.")
            name = as_name(str(name).strip())
            parents.setdefault(name, set()).update([] if parent is None else [parent])
            if (id(child), name) not in seen:  # a dict in memory may hold itself
                seen.add((id(child), name))
                waiting.append((child, name))
    return parents


def _labels(path: object, encoding: str | None) -> ImageLabels:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{option('image_labels')} is a {type(path).__name__}. Give the path of a CSV file.")
    source = Source(Path(path), encoding=encoding)
    file, wanted = Delimited(source), set(map(letters_of, _COLUMNS))
    header = file.best_row(lambda cells: len(wanted.intersection(map(letters_of, cells))))
    spelled = {letters_of(cell): cell for cell in header.cells}
    columns = of_image, of_class, of_confidence = [spelled.get(letters_of(name), name) for name in _COLUMNS]
    sheet = file.read_under(header, columns)
    (images, image), names = mentioned_images(sheet.image_names(of_image), sheet.convert), sheet.texts(of_class)
    names.by_text(sheet.convert).require(names.distinct, bool, "the row has no LabelName. Add it, or remove the row.")
    confidence = sheet.numbers(of_confidence)
    for row in np.flatnonzero((confidence != 0) & (confidence != 1))[:1]:
        sheet.convert.fail(
            row,
            f"Confidence is {confidence[row]:g}. Give the labels that people verified, with 1 for a class that is "
            "there and 0 for one that is not.",
        )
    names = names.changed(as_name)
    table = Table.of(
        source.name,
        Images.without_sizes(Refs.of(Ref(None, name) for name in images.names)),
        image,
        Shapes.from_boxes(np.broadcast_to(np.nan, (len(image), 4))),
        classes=tuple(map(Ref, names.distinct)),
        label=names.codes,
    )
    return ImageLabels(table, confidence == 1)
