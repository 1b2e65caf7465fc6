"""Joins the tables of several files, and counts an image once however often it is repeated."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.arrays import Ints, Objects
from detect_eval.data import ragged
from detect_eval.data.paths import parts
from detect_eval.data.refs import Refs
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import NO_CLASS, RECORD_COLUMNS, Images, Table
from detect_eval.data.values import index_classes
from detect_eval.errors import InputError, counted, examples, quote


def merge(tables: Sequence[Table], source: str) -> Table:
    table = replace(tables[0] if len(tables) == 1 else _concatenate(tables), source=source)
    if table.omits_zero_scores and not np.isnan(table.score).all():
        table = replace(table, score=np.nan_to_num(table.score))
    if len(tables) == 1 and table.images.refs.have_distinct_ids:
        return table
    origins = [part.source for part in tables for _ in range(len(part.images))]
    firsts = _first_mentions(table, origins)
    repeats = np.flatnonzero(firsts != np.arange(len(firsts)))
    return _without_repeats(table, origins, firsts, repeats) if len(repeats) else table


def _concatenate(tables: Sequence[Table]) -> Table:
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(table, name) for table in tables]) for name in RECORD_COLUMNS
    }
    lengths = [len(table) for table in tables]
    image_counts = [len(table.images) for table in tables]
    columns["image"] += np.repeat(ragged.starts_of(image_counts)[:-1], lengths)
    columns["taken_from"] = None
    class_starts = np.repeat(ragged.starts_of([len(table.classes) for table in tables])[:-1], lengths)
    # NO_CLASS stays -1, which picks the None at the end.
    places = np.where(columns["label"] == NO_CLASS, NO_CLASS, columns["label"] + class_starts)
    classes, columns["label"] = index_classes([*(ref for table in tables for ref in table.classes), None], places)
    # A file without records cannot show its units or its columns.
    first = next((table for table in tables if len(table)), tables[0])
    for other in (table for table in tables if len(table) and table.normalised != first.normalised):
        raise InputError(
            f"{first.source} and {other.source}: one has normalised coordinates, and one pixels. Give one of them."
        )
    return replace(
        first,
        images=Images(
            Refs.concatenate([table.images.refs for table in tables]),
            np.concatenate([table.images.sizes for table in tables]),
            _join_attributes([table.images.attributes for table in tables], image_counts),
        ),
        classes=classes,
        shapes=Shapes.concatenate([table.shapes for table in tables]),
        attributes=_join_attributes([table.attributes for table in tables], lengths),
        lists_images=all(table.lists_images for table in tables),
        holds_whole_images=all(table.holds_whole_images for table in tables),
        named_after_files=all(table.named_after_files for table in tables),
        layout=first.layout.noting(*(note for table in tables for note in table.layout.notes)),
        skipped=sum(table.skipped for table in tables),
        warnings=tuple(dict.fromkeys(warning for table in tables for warning in table.warnings)),
        **columns,
    )


def _join_attributes(pieces: list[Mapping[str, Objects]], lengths: list[int]) -> dict[str, Objects]:
    return {
        key: np.concatenate([piece.get(key, np.full(n, None)) for piece, n in zip(pieces, lengths, strict=True)])
        for key in dict.fromkeys(key for piece in pieces for key in piece)
    }


def _first_mentions(table: Table, origins: list[str]) -> Ints:
    refs = list(table.images.refs)
    seen: dict[object, int] = {}
    firsts = []
    for place, ref in enumerate(refs):
        first = seen.setdefault(str(ref.id) if ref.name is None else parts(ref.name), place)
        # Within one file, images with ids of their own are different images whatever they are called.
        distinct = origins[first] == origins[place] and str(refs[first].id) != str(ref.id)
        firsts.append(place if distinct else first)
    return np.array(firsts, np.int64)


def _without_repeats(table: Table, origins: list[str], firsts: Ints, repeats: Ints) -> Table:
    rows = ragged.groups(table.image, len(firsts))

    def contents(image: int) -> Counter[str]:
        return Counter(_signature(table, row) for row in rows[image])

    versions = {first: [contents(first)] for first in np.unique(firsts[repeats]).tolist()}
    is_copy = np.zeros(len(firsts), bool)
    sizes = table.images.sizes.copy()
    for image, first in zip(repeats.tolist(), firsts[repeats].tolist(), strict=True):
        version = contents(image)
        is_copy[image] = version in versions[first]
        sizes[first] = np.fmax(sizes[first], sizes[image])
        if not is_copy[image]:
            if table.holds_whole_images:
                places = " and ".join(dict.fromkeys((origins[first], origins[image])))
                raise InputError(
                    f"{places}: the image {quote(table.images.refs[image].text)} is there twice, with different "
                    "objects. For one image, keep one entry with all of its objects; for two, give each its own name."
                )
            versions[first].append(version)

    split = [table.images.refs[first].text for first, found in versions.items() if len(found) > 1]
    warning = (
        f"Several files hold records for the same {counted(len(split), 'image')} ({examples(split)}), and all of them "
        "count. If the files are different runs, give just one."
    )
    kept = np.unique(firsts)
    table = table.where(~is_copy[table.image])
    return replace(
        table,
        images=replace(table.images, sizes=sizes).take(kept),
        image=np.searchsorted(kept, firsts)[table.image],
        taken_from=None,
        warnings=(*table.warnings, warning) if split else table.warnings,
    )


def _signature(table: Table, row: int) -> str:
    label, masks = table.label[row], table.shapes.masks
    return json.dumps(
        [
            None if label == NO_CLASS else table.classes[label].text,
            [getattr(table, name)[row].item() for name in ("score", "ignore", "crowd", "area")],
            table.shapes.boxes[row].tolist(),
            bool(table.shapes.is_xywh[row]),
            [ring.tolist() for ring in table.shapes.outlines.rings(row)],
            masks and masks.present[row].item() and masks.stretches(row).tolist(),
            {key: column[row] for key, column in table.attributes.items()},
        ],
        sort_keys=True,
    )
